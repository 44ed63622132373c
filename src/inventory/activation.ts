import type { Client } from '../clients/client.ts';
import { clientById, clients } from '../clients/registry.ts';
import { read } from '../formats/path.ts';
import { equal } from '../formats/value.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import { attempt } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import type { Scope } from '../manifest/schema.ts';
import { loadState } from '../store/load.ts';
import { listSetupReceipts, setupsById } from '../store/setups.ts';
import { type KindName, makeReceiptKey, sameOwner } from '../store/state.ts';
import {
  containerIn,
  entryName,
  entryPath,
  findMainCheckout,
  lookIn,
  pathsIn,
  scopesByPrecedence,
  serverFile,
} from './config-files.ts';
import { type Context, receiptsByKey } from './context.ts';

// A valid entry can still be inactive: its folder is not trusted, or an entry at another scope overrides it.

export interface Registered {
  name: string;
  scope: Scope;
  project?: string;
}

/** The approval that the user must still give in the client, if any. mcprig never grants it. */
export async function pendingApproval(
  context: Context,
  client: Client,
  entry: Registered,
): Promise<string | undefined> {
  if (entry.scope === 'user') return undefined;
  return client.trust?.(pathsIn(context, entry.project), lookIn(context), entry);
}

/** Finds any other client setting that stops the client from using the entry in this file. */
export async function obstacleTo(
  context: Context,
  client: Client,
  entry: Registered,
  file: string,
): Promise<Diagnostic | undefined> {
  if (!client.obstacle) return undefined;
  const project = entry.scope === 'user' ? context.project : entry.project;
  const checkout = project && findMainCheckout(context, project);
  const standing = { name: entryName(client, entry.name), scope: entry.scope, file, checkout };
  const found = await client.obstacle(pathsIn(context, project), lookIn(context), standing);
  return found && { ...found, subject: {} };
}

/** Describes how the entry that `shadowedBy` found affects this one: it is merged with it, or overrides it. */
export function shadowing(client: Client, name: string, other: Scope): string {
  return client.mergesScopes
    ? `In this project ${client.name} merges it with the ${other}-scope entry "${name}", and joins their arguments.`
    : `In this project the ${other}-scope entry "${name}" wins over this one.`;
}

/** The scope whose entry of the same name wins over this one, in its project or else the current one. */
export async function shadowedBy(context: Context, client: Client, entry: Registered): Promise<Scope | undefined> {
  const project = entry.scope === 'user' ? context.project : entry.project;
  for (const { scope, place, container, document } of project
    ? await findOverridingFiles(context, client, entry.scope, project)
    : []) {
    const path = entryPath(client, container, entryName(client, entry.name));
    if (attempt(() => read(document, path)) === undefined) continue;
    // Local scope may live in the project's file.
    const owner = receiptsByKey(context).get(makeReceiptKey(context, { place, path }))?.owners[0];
    return (scope === 'project' && setupsById(context.state).get(owner?.setup ?? '')?.scope) || scope;
  }
  return undefined;
}

/** The files that a client prefers to the one for this scope, or merges with it. */
const findOverridingFiles = memoize(
  async (context: Context, client: Client, weaker: Scope, project: string) => {
    const order = scopesByPrecedence(client);
    const files = (client.mergesScopes ? order : order.slice(0, order.indexOf(weaker))).map(async (scope) => {
      const [at, own] = [scope, weaker].map((each) => serverFile(context, client, { scope: each, project }));
      const isSame = at?.place.file === own?.place.file && equal(at?.prefix, own?.prefix);
      if (!at || isSame || (scope === 'local' && !client.files.local) || !context.exists(at.place.file)) return [];
      const { document } = await context.open(at.place);
      return [{ scope, place: at.place, document, container: containerIn(document, client, at.prefix) }];
    });
    return (await Promise.all(files.map((each) => each.catch(() => [])))).flat();
  },
  (client, scope, project) => `${client.id} ${scope} ${project}`,
);

/** Some clients also run another client's hooks. A partial run can leave such a client with a hook twice, or none. */
export function hookGaps(host: Host, setupIds: string[]): Diagnostic[] {
  if (setupIds.length === 0) return [];
  const state = loadState(host);
  return setupIds.flatMap((id) => {
    const { scope = 'user', manifest } = setupsById(state).get(id) ?? {};
    const has = (kind: KindName, client: string): boolean =>
      listSetupReceipts(state, id).some(
        (receipt) => receipt.kind === kind && receipt.owners.some((owner) => sameOwner(owner, { setup: id, client })),
      );
    return clients.flatMap((client) => {
      const other = client.hooks?.alsoRuns;
      if (!other?.scopes.includes(scope) || !manifest?.hooks?.length) return [];
      const isPlain = manifest.hooks.every((hook) =>
        [client.id, other.client].every((each) => hook.clients?.[each] === undefined),
      );
      const own = has('hook', client.id);
      if (!isPlain || own !== has('hook', other.client) || (!own && !has('server', client.id))) return [];
      const message = `It runs ${clientById(other.client).name}'s hooks too, so this manifest's hooks now ${own ? 'run twice' : 'do not run at all'}.`;
      return [note('warn', 'hook-gap', `${message} To fix that, run: mcprig setup`, client.id)];
    });
  });
}
