import type { Client } from '../clients/client.ts';
import { clientById, clients } from '../clients/registry.ts';
import { unique } from '../formats/value.ts';
import { note, type Staged, toDiagnostic } from '../host/diagnostic.ts';
import { exit, Failure, usageFailure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import { folderId } from '../host/read.ts';
import { isInstalled, serverFile } from '../inventory/config-files.ts';
import { type Context, isSelected } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { trackedIn } from '../kinds/registry.ts';
import { isOnWindowsDrive } from '../launch/windows.ts';
import { conditionsIn } from '../manifest/when.ts';
import { lockedReceipts } from '../plan/lock-file.ts';
import { isMachineServer } from '../resolve/declaration.ts';
import { takeOver } from '../resolve/other-setups.ts';
import { forClients } from '../resolve/resolve.ts';
import type { Ask, Detected, SetupRequest } from '../resolve/setup-request.ts';
import { isPersonal, LOCAL_FILE } from '../sources/overrides.ts';
import {
  clientsServed,
  hasMoreThanServers,
  isExcluded,
  listSetupReceipts,
  serverIn,
  serverNames,
  withSkippedExcluded,
} from '../store/setups.ts';
import { listOwnerClients, type Setup } from '../store/state.ts';

/** Decides which clients a setup targets in this run. */
export async function detectClients(context: Context, request: SetupRequest, ask?: Ask): Promise<Staged<Detected>> {
  const { options, state } = context;
  const { before } = request;
  if (request.isEnding) {
    const dropped = clientsServed(state, request.setup.id).filter((id) => isSelected(options, id));
    return { value: { ...forClients(request, []), dropped }, diagnostics: [] };
  }
  const listed = request.setup.manifest.clients?.map((id) => clientById(id).id);
  const { hooks = [], mcpServers = {} } = request.setup.manifest;
  for (const each of [...hooks, ...Object.values(mcpServers)]) Object.keys(each.clients ?? {}).forEach(clientById);
  Object.keys({
    ...request.setup.manifest.settings,
    ...request.setup.manifest.files,
    ...request.setup.clientRules,
  }).forEach(clientById);
  for (const { client = [] } of conditionsIn(request.setup.manifest)) client.forEach(clientById);
  const flagged = withFlags(context, request);
  const takenFrom = takeOver(context, flagged);
  const picked =
    ask &&
    !before &&
    !request.hasFixedClients &&
    !flagged.secretsKey &&
    !isPersonal(flagged) &&
    !listed &&
    options.clients.length === 0 &&
    (serverNames(flagged).length > 0 || hasMoreThanServers(flagged))
      ? await pick(context, flagged, ask)
      : flagged;
  // When a server is taken over from another setup, the clients that had it keep it.
  const inherited = takenFrom.flatMap(({ id }) =>
    listSetupReceipts(state, id).flatMap(({ name, owners }) =>
      serverIn(picked.manifest, name) ? listOwnerClients(owners) : [],
    ),
  );
  const chosen = { ...picked, named: unique([...picked.named, ...inherited]) };
  const setup = request.isGiven && isMachineServer(chosen) ? withSkippedExcluded(state, chosen) : chosen;
  const invited = unique(
    Object.values(mcpServers).flatMap(({ when }) => when?.client?.map((id) => clientById(id).id) ?? []),
  );
  const isProjectScope = setup.scope === 'project';
  const isBare = serverNames(setup).length === 0 && !hasMoreThanServers(setup) && setup.manifest.include !== undefined;
  if (isProjectScope && !isBare && !listed && setup.named.length + invited.length === 0)
    throw usageFailure(
      'Project scope writes files only for the clients that are named.',
      'List them under "clients" in the manifest, or pass --client.',
    );

  const isNamed = (id: string): boolean => setup.named.includes(id) || (setup.follows && listed?.includes(id) === true);
  const isMember = (id: string): boolean => isNamed(id) || (setup.follows && !listed && !isProjectScope);
  const isLeftOut = (id: string): boolean =>
    isMachineServer(setup) && !hasMoreThanServers(setup) && isExcluded(setup, setup.name as string, id);
  const isForeign = (id: string): boolean => clientById(id).isCustom === true && !setup.manifest.customClients?.[id];
  const isWanted = (id: string): boolean => (isMember(id) || invited.includes(id)) && !isLeftOut(id) && !isForeign(id);
  const isInRun = (id: string): boolean => isSelected(options, id) && !setup.skipped.includes(id);
  const served = listOwnerClients(
    listSetupReceipts(state, setup.id).flatMap(({ place, owners }) => (context.exists(place.file) ? owners : [])),
  );
  const wanted = clients.filter(({ id }) => isWanted(id) && isInRun(id));
  const present = wanted.filter(
    (client) =>
      isProjectScope ||
      options.clients.includes(client.id) ||
      served.includes(client.id) ||
      isInstalled(context, client),
  );
  const diagnostics = wanted
    .filter((client) => !present.includes(client) && isNamed(client.id) && !request.declaration)
    .map(({ id }) => note('skip', 'not-installed', 'it is not installed.', id));

  const tracked = await trackedIn(context, setup, present);
  const usable = present.filter((client) => {
    const failure = unusable(context, setup, client, tracked);
    if (!failure) return true;
    if (isPersonal(setup) && serverNames(setup).length === 0) return false;
    const isAskedFor = options.clients.includes(client.id) && !isPersonal(setup);
    diagnostics.push(
      isAskedFor
        ? toDiagnostic(failure, { setup: setup.id, client: client.id })
        : {
            ...note('skip', failure.code, failure.message, client.id),
            ...(losesRestriction(context, request, client) && { exitCode: exit.differs }),
          },
    );
    return false;
  });

  // A fresh clone knows of a client that the manifest has dropped only from the lock file.
  const locked = listed && setup.follows ? lockedReceipts(context, setup) : [];
  const owners = unique([
    ...clientsServed(state, setup.id),
    ...listOwnerClients(locked.flatMap((each) => each.owners)),
  ]);
  const dropped = owners.filter((id) => !isWanted(id) && isInRun(id));
  // It is not a failure when `--client` leaves a remembered setup with nothing to do.
  const isIdle =
    isBare ||
    isPersonal(setup) ||
    ((request.declaration ?? setup.included) && clients.some((client) => isInstalled(context, client))) ||
    (before !== undefined && present.length === 0 && owners.length > 0);
  if (usable.length + dropped.length === 0 && options.clients.length === 0 && !isIdle) {
    const failure =
      present.length > 0
        ? new Failure('no-client', `None of the clients supports ${setup.scope} scope.`, 'Try --scope user.')
        : new Failure(
            'no-client',
            'No client was found on this machine.',
            'Install one, or name one with --client to create its file.',
          );
    diagnostics.push(toDiagnostic(failure, { setup: setup.id }));
  }
  const guests = invited.filter((id) => !isMember(id));
  return { value: { ...request, setup, clients: usable, dropped, tracked, takenFrom, guests }, diagnostics };
}

/** Whether the user's overrides hide tools that this client goes on offering, since it reads only the team's entry. */
function losesRestriction(context: Context, { setup, hidesTools }: SetupRequest, client: Client): boolean {
  return hidesTools === true && serverFile(context, client, { ...setup, scope: 'project' }) !== undefined;
}

function withFlags(context: Context, { setup, hasFixedClients }: SetupRequest): Setup {
  const { clients: named, skipClients } = context.options;
  const flagged = {
    ...setup,
    skipped: unique([...setup.skipped.filter((id) => !named.includes(id)), ...skipClients]),
    projectId: setup.project && folderId(setup.project),
  };
  if (hasFixedClients) return flagged;
  return {
    ...flagged,
    named: unique([...setup.named, ...named]),
    excluded: setup.excluded.filter(({ client }) =>
      client === undefined ? !may(context, 'take-over') : !named.includes(client),
    ),
  };
}

async function pick(context: Context, setup: Setup, ask: Ask): Promise<Setup> {
  const isProjectScope = setup.scope === 'project';
  const offered = clients.filter(
    (client) =>
      !setup.skipped.includes(client.id) &&
      (!client.isCustom || setup.manifest.customClients?.[client.id]) &&
      serverFile(context, client, setup) &&
      (isProjectScope || isInstalled(context, client)),
  );
  if (offered.length < 2) return setup;
  const chosen = await ask.clients(offered, !isProjectScope);
  if (isProjectScope) return { ...setup, named: chosen };
  return { ...setup, skipped: [...setup.skipped, ...offered.map(({ id }) => id).filter((id) => !chosen.includes(id))] };
}

function unusable(context: Context, setup: Setup, client: Client, tracked: Set<string>): Failure | undefined {
  const { host } = context;
  const file = serverFile(context, client, setup)?.place.file;
  if (!file)
    return new Failure(
      'unsupported',
      setup.scope === 'user' ? 'it does not run on this system.' : `it has no file for ${setup.scope} scope.`,
      setup.scope === 'user' ? 'Name another client.' : 'Use --scope user for this client.',
    );
  if (isPersonal(setup) && !client.files.local)
    return new Failure('shared-file', `${LOCAL_FILE}: it reads only the team's file here, so it gets no override.`);
  if (tracked.has(file) && serverNames(setup).length > 0) {
    const message = `git tracks ${tilde(host, file)}, so mcprig does not write this machine's paths into it.`;
    return new Failure('tracked-file', message, 'Use --scope project to change the shared file.');
  }
  const isWindowsApp =
    isOnWindowsDrive(host.env, file) || (client.notInWsl && host.env.WSL_DISTRO_NAME && !isInstalled(context, client));
  if (setup.scope !== 'user' || !isWindowsApp) return undefined;
  return new Failure(
    'unsupported',
    'it is a Windows app, which cannot start a program by its path in WSL.',
    'Run the Windows build of mcprig, with `wsl.exe` as the command.',
  );
}
