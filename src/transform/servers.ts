import { groupBy, uniqueBy } from '../formats/value.ts';
import type { Diagnostic, Staged } from '../host/diagnostic.ts';
import { note } from '../host/diagnostic.ts';
import { exit, usageFailure } from '../host/failure.ts';
import { memoize } from '../host/memo.ts';
import type { Context } from '../inventory/context.ts';
import { isSelected } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { readDelivery } from '../launch/remote.ts';
import type { Desired } from '../plan/desired.ts';
import { receiptsFor } from '../plan/lock-file.ts';
import { isMachineServer } from '../resolve/declaration.ts';
import { requestFor } from '../resolve/requests.ts';
import { loadNearestManifest } from '../sources/load.ts';
import { isMachineFile } from '../sources/machine-file.ts';
import { isForClient } from '../sources/overrides.ts';
import { findPackFolder, serverIn } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { transformEntries } from './entry.ts';
import { currentRequest, manifestFile, transformManifest } from './manifest.ts';
import type { Owned, Selection, Transform } from './transform.ts';

export type Transformed = Required<Pick<Desired, 'setups' | 'changes' | 'together'>>;

/**
 * The desired state in which these servers are transformed: in their manifests where they have one, and else entry by entry.
 * `withoutEntries` are servers that a manifest has, and no client does.
 */
export async function transformServers(
  context: Context,
  selections: Selection[],
  withoutEntries: Owned[] = [],
): Promise<Staged<Transformed>> {
  const owned = [...withoutEntries];
  const handMade: Selection[] = [];
  for (const selection of selections) {
    const owners = await Promise.all(selection.entries.map((entry) => findOwner(context, entry, selection.transform)));
    const entriesOwnedBy = (id: string | undefined): Entry[] =>
      selection.entries.filter((_, at) => owners[at]?.id === id);
    for (const setup of uniqueBy(
      owners.filter((each) => each !== undefined),
      ({ id }) => id,
    ))
      owned.push({ ...selection, entries: entriesOwnedBy(setup.id), setup });
    if (entriesOwnedBy(undefined).length > 0) handMade.push({ ...selection, entries: entriesOwnedBy(undefined) });
  }

  const renamed = selections.flatMap(({ entries, transform }) => (transform.rename === undefined ? [] : entries));
  const byManifest = groupBy(owned, ({ setup }) => manifestFile(setup) ?? setup.id);
  const manifests = await Promise.all(
    [...byManifest.values()].map((same) => transformManifest(context, same, renamed)),
  );
  const direct = await Promise.all(handMade.map((selection) => transformEntries(context, selection, renamed)));
  // A manifest changes for all its clients at once, and a hand-made server should not be left in two versions.
  const isAllOrNothing = selections.some(({ transform: { route, enabled } }) => !route && enabled === undefined);
  const groups = [
    ...manifests.map(({ setups }) => setups.map(({ setup }) => setup.id)),
    ...direct.map(({ value }) => [value.id]),
  ];
  // One server with a setup and with hand-made entries gets its new launch in all of them, or in none.
  const isMixed = owned.length > 0 && selections.some(({ transform }) => transform.launch);
  const lacksKey = (each: Diagnostic): Diagnostic =>
    isMixed && each.code === 'wrong-destination' ? { ...each, exitCode: exit.differs } : each;
  return {
    value: {
      setups: manifests.flatMap(({ setups }) => setups),
      changes: [...manifests.flatMap(({ changes }) => changes), ...direct.map(({ value }) => value)],
      together: isAllOrNothing
        ? isMixed
          ? [groups.flat()]
          : groups
        : groups.slice(0, owned.some(({ transform }) => transform.enabled) ? manifests.length : 0),
    },
    diagnostics: [
      ...manifests.flatMap(({ diagnostics }) => diagnostics),
      ...direct.flatMap(({ diagnostics }) => diagnostics.map(lacksKey)),
    ],
  };
}

/**
 * Sets how a remote server is reached. A team's entries change only under `--scope project`; otherwise a
 * key that they did not get is reported as a difference.
 */
export async function routeServer(
  context: Context,
  entries: Entry[],
  route: Transform['route'],
): Promise<Staged<Transformed>> {
  const left = entries.filter(({ scope }) => scope === 'project' && context.options.scope !== 'project');
  const own = entries.filter((entry) => !left.includes(entry));
  const { name } = entries.find(({ setup }) => setup) ?? (entries[0] as Entry);
  const { value, diagnostics } = await transformServers(context, [{ name, entries: own, transform: { route } }]);
  const message = `${name} is in the team's file. To change that for everyone, add --scope project.`;
  const told = left
    .filter(({ spec }) => route?.given || readDelivery(spec)?.via !== 'bridge')
    .map(({ client }) => ({
      ...note('skip', 'shared-file', message, client.id),
      ...(route?.given && { exitCode: exit.differs }),
    }));
  return { value, diagnostics: [...diagnostics, ...told] };
}

/**
 * The setup through which an entry is changed. Undefined if the entry is changed directly,
 * as when its manifest is not an editable file.
 */
async function findOwner(context: Context, entry: Entry, transform: Transform): Promise<Setup | undefined> {
  const { setup = await clonedSetup(context, entry) } = entry;
  if (transform.enabled !== undefined)
    return setup && (await isSwitchedInManifest(context, setup, entry.name, transform.enabled)) ? setup : undefined;
  if (serverIn(setup?.manifest, entry.name)?.alternatives && !transform.route)
    throw usageFailure(
      `"${entry.name}" has a "when" or alternatives in its manifest, so mcprig cannot tell what to change.`,
      'Change that file yourself, then run: mcprig setup',
      'unsupported',
    );
  const isEditable = setup?.source === undefined || manifestFile(setup) !== undefined;
  return isEditable || transform.route ? setup : undefined;
}

/** In a fresh clone there is no receipt, but the team's manifest owns the committed entries of its servers all the same. */
export async function clonedSetup(
  context: Context,
  { scope, project, name, client, key }: Entry,
): Promise<Setup | undefined> {
  const setup = scope === 'project' && project === context.project ? await teamSetup(context) : undefined;
  const server = serverIn(setup?.manifest, name);
  const isOwned = server ? isForClient(server, client.id) : setup && receiptsFor(context, setup).has(key);
  return isOwned ? setup : undefined;
}

/** The setup of the project's own manifest at project scope, whether or not this machine has applied it. */
export const teamSetup: (context: Context) => Promise<Setup | undefined> = memoize(async (context: Context) => {
  const loaded = await loadNearestManifest(context.host, context.state);
  const isShared = context.state.setups.some(({ scope, source }) => scope === 'project' && source === loaded?.source);
  if (!loaded || (loaded.manifest.scope !== 'project' && !isShared)) return undefined;
  const { setup, before } = requestFor(context, loaded, loaded.manifest.name, {
    scope: 'project',
    project: context.project,
  });
  // Here `--client` selects entries, and does not choose the setup's clients.
  return before ? setup : { ...setup, follows: true };
});

/**
 * Whether a switch belongs in the setup's manifest, and not in the clients alone. `disable` writes it into the machine's
 * file, and into a team's manifest only under `--scope project`. `enable` takes it out wherever the user may.
 */
export async function isSwitchedInManifest(
  context: Context,
  setup: Setup,
  name: string,
  enabled: boolean,
): Promise<boolean> {
  const { clients: only, skipClients, scope } = context.options;
  const isForTeam = setup.scope === 'project' && scope === 'project' && manifestFile(setup) !== undefined;
  const isForAll = only.length + skipClients.length === 0;
  if (!enabled) return isMachineServer(setup) || (isForAll && (isMachineFile(context.host, setup.source) || isForTeam));
  const now = (await currentRequest(context, setup)).setup;
  const isOwn =
    setup.scope !== 'project' &&
    (!setup.source ||
      (manifestFile(setup) !== undefined &&
        !findPackFolder(context.host, setup) &&
        !serverIn(setup.manifest, name)?.alternatives));
  const isOff = [now, setup].some(({ manifest }) => {
    const { disabled, clients = {} } = serverIn(manifest, name) ?? {};
    return (
      disabled ||
      Object.entries(clients).some(([id, part]) => part !== false && part.disabled && isSelected(context.options, id))
    );
  });
  return isOff && serverIn(now.manifest, name) !== undefined && (isOwn || isForTeam);
}
