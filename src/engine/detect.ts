import type { Client } from '../clients/client.ts';
import { clientById, clients } from '../clients/registry.ts';
import { unique } from '../formats/value.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import { trackedFiles } from '../host/git.ts';
import { tilde } from '../host/host.ts';
import { exists } from '../host/read.ts';
import { isOnWindowsDrive } from '../launch/windows.ts';
import { forScope, isInstalled, serverPlace, where } from './places.ts';
import { rulesFile } from './rule-claims.ts';
import { type Ask, isSelected, note, type Run } from './run.ts';
import type { Request } from './setups.ts';
import type { Setup } from './state.ts';

export interface Audience {
  /** The clients that this run sets up. */
  clients: Client[];
  /** The clients that the manifest no longer names, whose entries go. */
  dropped: string[];
  /** At local scope: the project's files that git tracks, and that are therefore not ours to write. */
  tracked: Set<string>;
}

/** Which clients a set-up is for in this run. Updates what the set-up remembers of them. */
export async function detectClients(run: Run, { setup, before }: Request, ask?: Ask): Promise<Audience> {
  const { host, options } = run;
  const listed = setup.manifest.clients?.map((id) => clientById(id).id);
  for (const hook of setup.manifest.hooks ?? []) Object.keys(hook.clients ?? {}).forEach(clientById);
  setup.named = unique([...setup.named, ...options.clients]);
  setup.skipped = unique([...setup.skipped.filter((id) => !options.clients.includes(id)), ...options.skipClients]);
  setup.excluded = setup.excluded.filter(({ client }) => !options.clients.includes(client ?? ''));

  const isTeams = setup.scope === 'project';
  if (ask && !before && !listed && options.clients.length === 0) await pick(run, setup, ask);
  if (isTeams && !listed && setup.named.length === 0) {
    throw usageFailure(
      'Project scope writes files only for the clients that are named.',
      'List them under "clients" in the manifest, or pass --client.',
    );
  }

  const followed = !setup.follows ? [] : (listed ?? (isTeams ? [] : clients.map((client) => client.id)));
  const isWanted = (id: string): boolean => followed.includes(id) || setup.named.includes(id);
  const isInRun = (id: string): boolean => isSelected(options, id) && !setup.skipped.includes(id);
  const owned = run.state.receipts.filter((receipt) => receipt.owners.some((owner) => owner.setup === setup.id));
  const served = (id: string): boolean =>
    owned.some((receipt) => receipt.owners.some((owner) => owner.client === id) && exists(receipt.place.file));
  const present = clients.filter((client) => {
    if (!isWanted(client.id) || !isInRun(client.id)) return false;
    if (isTeams || options.clients.includes(client.id) || served(client.id) || isInstalled(host, client)) return true;
    if (listed?.includes(client.id) || setup.named.includes(client.id))
      note(run, 'skip', 'it is not installed.', client.id);
    return false;
  });

  const tracked =
    setup.scope === 'local'
      ? await trackedFiles(
          host,
          setup.project as string,
          present.flatMap((client) => projectFiles(run, setup, client)),
        )
      : new Set<string>();
  const usable = present.filter((client) => {
    const reason = unusable(run, setup, client, tracked);
    if (reason && options.clients.includes(client.id)) {
      run.problems.push({ setup: setup.id, client: client.id, failure: new Failure(`${reason[0]}.`, reason[1]) });
    } else if (reason) note(run, 'skip', `${reason[0]}.`, client.id);
    return !reason;
  });

  const owners = unique(
    owned.flatMap((receipt) => receipt.owners.filter((owner) => owner.setup === setup.id).map((owner) => owner.client)),
  );
  const dropped = owners.filter((id) => !isWanted(id) && isInRun(id));
  // A remembered set-up that `--client` leaves with nothing to do is no failure.
  const isIdle = before !== undefined && present.length === 0 && owners.length > 0;
  if (usable.length + dropped.length === 0 && options.clients.length === 0 && !isIdle) {
    if (present.length > 0)
      throw new Failure(`None of the clients has a place at ${setup.scope} scope.`, 'Try --scope user.');
    throw new Failure(
      'No client was found on this machine.',
      'Install one, or name one with --client to create its file.',
    );
  }
  return { clients: usable, dropped, tracked };
}

async function pick(run: Run, setup: Setup, ask: Ask): Promise<void> {
  const isTeams = setup.scope === 'project';
  const offered = clients.filter(
    (client) =>
      !setup.skipped.includes(client.id) &&
      serverPlace(run.host, client, setup) &&
      (isTeams || isInstalled(run.host, client)),
  );
  if (offered.length < 2) return;
  const chosen = await ask.clients(offered, !isTeams);
  if (isTeams) setup.named = chosen;
  else setup.skipped.push(...offered.map((client) => client.id).filter((id) => !chosen.includes(id)));
}

function unusable(run: Run, setup: Setup, client: Client, tracked: Set<string>): [string, string] | undefined {
  const { host } = run;
  const file = serverPlace(host, client, setup)?.place.file;
  if (!file) return [`it has no file for ${setup.scope} scope`, 'Use --scope user for this client.'];
  if (tracked.has(file))
    return [
      `git tracks ${tilde(host, file)}, so paths of this machine stay out of it`,
      'Use --scope project to change the shared file.',
    ];
  const isWindowsApp =
    isOnWindowsDrive(host.env, file) ||
    (client.id === 'claude-desktop' && host.env.WSL_DISTRO_NAME && !isInstalled(host, client));
  if (setup.scope !== 'user' || !isWindowsApp) return undefined;
  return [
    'it is a Windows app, which cannot start a program by its path in WSL',
    'Run the Windows build of mcprig, with `wsl.exe` as the command.',
  ];
}

function projectFiles(run: Run, setup: Setup, client: Client): string[] {
  const at = where(run.host, setup.project);
  const tables = [
    client.localKeys ? undefined : client.files,
    client.hooks?.files,
    client.rules?.files,
    client.allow?.files,
  ];
  const [servers, hooks, rules, allow] = tables.map((files) => forScope(files, 'local', at));
  const ownRules = rules && rulesFile(client, setup, rules);
  return [servers, hooks, ownRules, allow].filter((file) => file !== undefined);
}
