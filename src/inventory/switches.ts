import type { Client, Switch } from '../clients/client.ts';
import type { Document } from '../formats/document.ts';
import { read } from '../formats/path.ts';
import { contains } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import { scopes } from '../manifest/schema.ts';
import type { Registered } from './activation.ts';
import { entryName, findMainCheckout, pathsIn } from './config-files.ts';
import type { Context } from './context.ts';

// Client settings for a server that are stored outside its entry: off switches and tool filters.

export interface Placed extends Registered {
  client: Client;
}

/** The switches that the client has for this server, whether or not they are set. */
export function listSwitches(context: Context, { client, name, scope, project }: Placed): Switch[] {
  if (!client.switches) return [];
  const root = scope === 'user' ? context.project : project;
  const checkout = root ? findMainCheckout(context, root) : context.real(context.host.cwd);
  return client.switches(pathsIn(context, root), {
    name: entryName(client, name),
    scope,
    checkout,
    isUsersInProject: scope === 'user' && root !== undefined,
  });
}

/** The switches that currently disable this server. */
export async function switchesSet(context: Context, entry: Placed): Promise<Switch[]> {
  const set: Switch[] = [];
  for (const each of listSwitches(context, entry)) {
    const document = await settingsIn(context, each.file);
    if (document && attempt(() => contains(read(document, each.path), each.value))) set.push(each);
  }
  return set;
}

/** The tools that the client's rules deny, or exclusively allow, across all settings files that apply to the entry. */
export async function toolRules(
  context: Context,
  { client, name, scope, project }: Placed,
): Promise<{ denied: string[]; only?: string[] }> {
  const { deny } = client;
  if (!deny) return { denied: [] };
  const root = scope === 'user' ? context.project : project;
  const denied: string[] = [];
  const spared: string[] = [];
  for (const each of root ? scopes : (['user'] as const)) {
    const document = await settingsIn(context, deny.files[each]?.(pathsIn(context, root)));
    if (!document) continue;
    denied.push(...(attempt(() => deny.read(document.get, entryName(client, name))) ?? []));
    spared.push(...(attempt(() => deny.except?.read(document.get, entryName(client, name))) ?? []));
  }
  return spared.length > 0 && denied.includes('*')
    ? { denied: denied.filter((tool) => tool !== '*'), only: spared }
    : { denied };
}

/** A file that cannot be read switches nothing off, since its client cannot read it either. */
async function settingsIn(context: Context, file: string | undefined): Promise<Document | undefined> {
  if (!file || !context.exists(file)) return undefined;
  return (await context.open({ file, format: 'json' }).catch(() => undefined))?.document;
}

/** Whether a switch applies everywhere the entry does. A per-project switch on a user-scope entry does not. */
export function appliesEverywhere({ reach }: Switch, { scope }: Pick<Placed, 'scope'>): boolean {
  return scope !== 'user' || reach !== 'project';
}
