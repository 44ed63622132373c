import type { Client, Look } from '../clients/client.ts';
import { clients } from '../clients/registry.ts';
import { read } from '../formats/edit.ts';
import { projectRoot } from '../host/git.ts';
import type { Scope } from '../manifest/schema.ts';
import { containerIn, entryPath, serverPlace, where } from './places.ts';
import { note, type Run } from './run.ts';
import { type Kind, loadState, sameOwner } from './state.ts';

/** An entry can be right and still do nothing: its folder is not trusted, or another scope's entry wins. */
export interface Registered {
  name: string;
  scope: Scope;
  project?: string;
}

/** The approval that the user still owes the client. mcprig never grants it. */
export async function trustOwed(run: Run, client: Client, entry: Registered): Promise<string | undefined> {
  if (entry.scope === 'user') return undefined;
  const look: Look = (file, format, path) =>
    run
      .open({ file, format })
      .then(({ document }) => read(document, path))
      .catch(() => undefined);
  return client.trust?.(where(run.host, entry.project), look, entry);
}

/** The scope whose entry of the same name wins over this one, in its project or else the current one. */
export async function shadowedBy(run: Run, client: Client, entry: Registered): Promise<Scope | undefined> {
  const project = entry.scope === 'user' ? projectRoot(run.host, run.host.cwd) : entry.project;
  if (!project) return undefined;
  const order = client.precedence ?? ['local', 'project', 'user'];
  const spot = (scope: Scope): ReturnType<typeof serverPlace> => serverPlace(run.host, client, { scope, project });
  const identity = (scope: Scope): string => JSON.stringify([spot(scope)?.place.file, spot(scope)?.prefix]);
  for (const scope of order.slice(0, order.indexOf(entry.scope))) {
    const at = spot(scope);
    const isOwnPlace = scope !== 'local' || client.files.local;
    if (!at || !isOwnPlace || identity(scope) === identity(entry.scope)) continue;
    const found = await run
      .open(at.place)
      .then(({ document }) => read(document, entryPath(client, containerIn(document, client, at.prefix), entry.name)))
      .catch(() => undefined);
    if (found === undefined) continue;
    // Local scope may live in the project's file.
    const { setups, receipts } = run.state;
    const owner = receipts.find(({ name, place }) => name === entry.name && place.file === at.place.file)?.owners[0];
    return (scope === 'project' && setups.find(({ id }) => id === owner?.setup)?.scope) || scope;
  }
  return undefined;
}

/** A client that also runs Claude Code's hooks may be left with two or none by a run that was limited or failed in part. */
export function warnOfHookGaps(run: Run, setupIds: string[]): void {
  const { setups, receipts } = loadState(run.host);
  for (const { id, scope, manifest } of setups.filter((setup) => setupIds.includes(setup.id))) {
    const has = (kind: Kind, client: string): boolean =>
      receipts.some(
        (receipt) => receipt.kind === kind && receipt.owners.some((owner) => sameOwner(owner, { setup: id, client })),
      );
    for (const client of clients.filter((each) => each.hooks?.runsClaudeHooks?.includes(scope))) {
      const isPlain = manifest.hooks?.every(
        (hook) => hook.clients?.[client.id] === undefined && hook.clients?.['claude-code'] === undefined,
      );
      const [own, claudes] = [has('hook', client.id), has('hook', 'claude-code')];
      if (!isPlain || !manifest.hooks?.length || own !== claudes || (!own && !has('server', client.id))) continue;
      run.notes = run.notes.filter(
        (other) => other.client !== client.id || !other.text.includes("Claude Code's hooks"),
      );
      note(
        run,
        'warn',
        `It runs Claude Code's hooks too, so it now has this set-up's ${own ? 'twice' : 'in neither place'}. To mend that, run: mcprig setup`,
        client.id,
      );
    }
  }
}
