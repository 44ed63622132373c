import path from 'node:path';
import type { Client } from '../clients/client.ts';
import { slug } from '../formats/ids.ts';
import { blockBody } from '../formats/plain.ts';
import { tilde } from '../host/host.ts';
import { exists, realPath } from '../host/read.ts';
import type { Claim } from './claim.ts';
import { forScope, where } from './places.ts';
import type { Resolver } from './resolver.ts';
import { note } from './run.ts';
import type { Setup } from './state.ts';

/** The claim on a set-up's rules in one client. `readers` are the clients from which no file may be hidden. */
export function ruleClaims(
  { run, setup, portable }: Resolver,
  client: Client,
  text: string,
  readers: Client[],
): Claim[] {
  const at = where(run.host, setup.project);
  const base = forScope(client.rules?.files, setup.scope, at);
  if (!base) {
    note(run, 'skip', `rules: it has no known instruction file at ${setup.scope} scope.`, client.id);
    return [];
  }
  const file = rulesFile(client, setup, base);
  for (const reader of exists(file) ? [] : readers) {
    const order = forScope(reader.rules?.firstOf, setup.scope, at) ?? [];
    const read = order.find(exists);
    if (!read || !order.slice(0, order.indexOf(read)).includes(file) || run.state.created[realPath(read)]?.file)
      continue;
    const [created, hidden] = [file, read].map((each) => tilde(run.host, each));
    note(
      run,
      'skip',
      `rules: a new ${created} would hide your ${hidden} from ${reader.name}. Create it, or link it to that file.`,
      client.id,
    );
    return [];
  }

  const name = rulesName(setup);
  const common = { kind: 'rules', name, owner: { setup: setup.id, client: client.id }, setup } as const;
  const shared = portable || undefined;
  if (file === base)
    return [{ ...common, place: { file, format: 'blocks', shared }, path: [name], value: blockBody(text) }];
  const frontMatter = client.rules?.own?.frontMatter;
  const value = `${frontMatter ? `---\n${frontMatter}\n---\n\n` : ''}${text.replaceAll('\r\n', '\n').trim()}\n`;
  return [{ ...common, place: { file, format: 'whole', shared }, path: ['text'], value }];
}

/** `base` itself if it is a shared instruction file; else our own file in that folder. */
export function rulesFile(client: Client, setup: Setup, base: string): string {
  const own = client.rules?.own;
  const isOwn = own && (own.scopes?.includes(setup.scope === 'local' ? 'project' : setup.scope) ?? true);
  return isOwn ? path.join(base, `mcprig-${slug(rulesName(setup))}${own.suffix}`) : base;
}

function rulesName(setup: Setup): string {
  return setup.name ?? Object.keys(setup.manifest.mcpServers ?? {})[0] ?? slug(path.parse(setup.source ?? '').name);
}
