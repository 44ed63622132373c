import path from 'node:path';
import type { Client } from '../clients/client.ts';
import type { PathContext } from '../clients/paths.ts';
import { slug } from '../formats/ids.ts';
import { forScope } from '../inventory/config-files.ts';
import type { Setup } from '../store/state.ts';

/** The client's shared instruction file; or, where it reads a folder of them, a file of the set-up's own. */
export function rulesFile(client: Client, setup: Setup, at: PathContext): string | undefined {
  const base = forScope(client.rules?.files, setup.scope, at);
  const own = client.rules?.own;
  const isOwn = own && (own.scopes?.includes(setup.scope === 'local' ? 'project' : setup.scope) ?? true);
  return base && isOwn ? path.join(base, `mcprig-${slug(rulesName(setup))}${own.suffix}`) : base;
}

export function rulesName(setup: Setup): string {
  return setup.name ?? Object.keys(setup.manifest.mcpServers ?? {})[0] ?? slug(path.parse(setup.source ?? '').name);
}
