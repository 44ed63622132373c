import path from 'node:path';
import { version } from '../../package.json';
import { wasInterrupted } from '../apply/recover.ts';
import { clients } from '../clients/registry.ts';
import { quotePath } from '../formats/shell.ts';
import { unique } from '../formats/value.ts';
import { isError, toDiagnostic } from '../host/diagnostic.ts';
import { attempt } from '../host/failure.ts';
import { folders } from '../host/folders.ts';
import { tilde } from '../host/host.ts';
import { realPath, tryStat } from '../host/read.ts';
import { isInstalled } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { isSelected } from '../inventory/context.ts';
import { hookFaults, unreadServers } from '../inventory/file-faults.ts';
import { fault } from '../inventory/launcher-faults.ts';
import type { Inventory } from '../inventory/scan.ts';
import { findProgram, pathFolders } from '../launch/search.ts';
import { machineRequests } from '../resolve/machine.ts';
import { activeServers } from '../resolve/servers.ts';
import { describeLostJournals, lostRuns } from '../store/journal.ts';
import { isExcluded } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import type { CheckLine } from './doctor-lines.ts';
import { passed, toCheckLine } from './doctor-lines.ts';

/** Errors in the machine's file, and its servers that an installed client should have but that were never set up. */
export function machineFileChecks(context: Context, isAsked: (name: string) => boolean): CheckLine[] {
  const name = "the machine's file";
  try {
    const { value: requests, diagnostics } = machineRequests(context);
    const isWanted = (setup: Setup): boolean =>
      clients.some(
        (client) =>
          (setup.follows || setup.named.includes(client.id)) &&
          !isExcluded(setup, setup.name as string, client.id) &&
          isInstalled(context, client),
      );
    const absent = requests
      .flatMap(({ setup, before }) => (!before && isWanted(setup) ? activeServers(setup) : []))
      .filter((server) => isAsked(server.name))
      .map((server) => fault('warn', 'missing-entry', `${server.name} is not set up.`, 'Run: mcprig setup'));
    return [...diagnostics.filter(isError), ...absent].map((each) => toCheckLine(name, each));
  } catch (error) {
    return [toCheckLine(name, toDiagnostic(error))];
  }
}

export async function machineChecks(context: Context, { entries }: Inventory): Promise<CheckLine[]> {
  const installed = clients.filter((client) => isSelected(context.options, client.id) && isInstalled(context, client));
  const found = unique([...installed, ...entries.map(({ client }) => client)]).map(({ name }) => name);
  const hooks = await Promise.all(
    installed.flatMap((client) => [hookFaults(context, client), unreadServers(context, client)]),
  );
  return [
    ...ownChecks(context),
    found.length > 0
      ? passed('clients', `${found.join(', ')}.`)
      : toCheckLine('clients', fault('error', 'no-client', 'no client was found.', 'Install one, and start it once.')),
    ...hooks.flat().map(([name, each]) => toCheckLine(name, each)),
  ];
}

/** mcprig's own installation and state. */
function ownChecks({ host, state }: Context): CheckLine[] {
  const own = realPath(host.self.script ?? host.self.executable);
  const onPath = findProgram(host, 'mcprig', pathFolders(host));
  const where = `version ${version}, at ${tilde(host, own)}`;
  const another =
    onPath && realPath(onPath) !== own && host.platform !== 'win32' ? `; PATH has another, ${tilde(host, onPath)}` : '';
  const faults = onPath
    ? []
    : [
        fault(
          'warn',
          'not-on-path',
          `${where}, which is not on PATH.`,
          `Add ${tilde(host, path.dirname(own))} to PATH.`,
        ),
      ];
  if (wasInterrupted(host))
    faults.push(fault('warn', 'interrupted-run', 'a run is writing, or was interrupted.', 'Run: mcprig setup --all'));
  const lost = attempt(() => lostRuns(host, state)) ?? [];
  if (lost.length > 0)
    faults.push(
      fault(
        'warn',
        'lost-journal',
        describeLostJournals(lost),
        'Restore the journal folder from a backup. Or, to accept the loss, run: mcprig setup --all',
      ),
    );
  const { state: stateFolder, config } = folders(host);
  for (const folder of host.platform === 'win32' ? [] : [stateFolder, path.join(config, 'secrets')]) {
    const shown = tilde(host, folder);
    if ((tryStat(folder)?.mode ?? 0) & 0o077)
      faults.push(
        fault('warn', 'open-secret', `other users can access ${shown}.`, `Run: chmod -R go= ${quotePath(shown)}`),
      );
  }
  return [
    ...(onPath ? [passed('mcprig', `${where}${another}.`)] : []),
    ...faults.map((each) => toCheckLine('mcprig', each)),
  ];
}
