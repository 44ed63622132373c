import path from 'node:path';
import type { Client } from '../clients/client.ts';
import { readEntry } from '../clients/read-entry.ts';
import { clientById, clients } from '../clients/registry.ts';
import type { Json } from '../formats/value.ts';
import { isEmpty, unique, uniqueBy } from '../formats/value.ts';
import { note, toDiagnostic } from '../host/diagnostic.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import { tilde, within } from '../host/host.ts';
import { isOccupied } from '../host/read.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { isBuiltIn, scan } from '../inventory/scan.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import type { Operation } from '../pipeline/operation.ts';
import { manifestOfEntries } from './export/entries.ts';
import { foreignHooks } from './export.ts';
/** Writes a team's `mcprig.json` from the client files that the project has. It changes none of those. */
export async function initOperation(context: Context, from: Client | undefined): Promise<Operation> {
  const { host, project, options } = context;
  if (!project)
    throw usageFailure('The home folder is not a project.', "Run the command in the project's folder.", 'no-project');
  const file = path.join(project, 'mcprig.json');
  if (isOccupied(file) && !may(context, 'overwrite'))
    throw new Failure(
      'name-taken',
      `${tilde(host, file)} exists already.`,
      'To replace it, add --force. To apply it, run: mcprig setup',
    );

  const inventory = await scan(context);
  const entries = inventory.entries.filter(
    (entry) => entry.project === project && entry.inProject && entry.spec && !entry.parked && !isBuiltIn(entry),
  );
  const unread = inventory.files.flatMap(({ client, file: own, failure }) =>
    failure && within(project, own) ? [toDiagnostic(failure, { client: client.id })] : [],
  );
  if (unread[0]) throw new Failure(unread[0].code, unread[0].message, unread[0].fix);
  if (entries.length === 0)
    throw new Failure(
      'nothing-set-up',
      "This project's client files have no server.",
      'Write a mcprig.json by hand, or add a first server with: mcprig add --scope project --client ID',
    );
  // A file that several clients read does not mean that the team uses them all.
  const team = unique([
    ...uniqueBy(entries, ({ key }) => key).map(({ client }) => client),
    ...options.clients.map(clientById),
  ]);
  // A server that only this user has disabled stays enabled for the team.
  const shared = entries
    .filter(({ client }) => team.includes(client))
    .map((entry) => ({
      ...entry,
      isBlocked: false,
      spec: entry.spec && { ...entry.spec, disabled: readEntry(entry.at.dialect, entry.value)?.disabled },
    }));
  const { value: servers, diagnostics } = manifestOfEntries(context, shared, { from, team, isExact: true });
  if (isEmpty(servers.mcpServers as Json))
    throw new Failure(
      'not-exported',
      diagnostics.map(({ message }) => message).join('\n'),
      'No server is left for a manifest, so none was written.',
    );
  const manifest = {
    scope: 'project',
    clients: clients.filter((client) => team.includes(client)).map(({ id }) => id),
    ...servers,
  };

  const claim: DirectClaim = {
    kind: 'file',
    name: 'the manifest',
    clients: [],
    path: ['text'],
    place: { file, format: 'whole', shared: true },
    value: `${JSON.stringify(manifest, null, 2)}\n`,
  };
  return {
    label: 'init',
    desired: { changes: [{ id: 'init', claims: [claim] }] },
    notes: [...diagnostics, ...(await foreignHooks(context, ['project']))],
    closingNotes: [
      note(
        'todo',
        'next-step',
        'Read it, then run `mcprig setup`, and commit it with mcprig.lock and the client files.',
      ),
    ],
  };
}
