import { groupBy, unique, uniqueBy, valueAt } from '../formats/value.ts';
import type { Staged } from '../host/diagnostic.ts';
import { note, staged } from '../host/diagnostic.ts';
import { exit, usageFailure } from '../host/failure.ts';
import { trackedFiles } from '../host/git.ts';
import { within } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { createContext } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { isBuiltIn } from '../inventory/scan.ts';
import { entriesNamed, selectorHere } from '../inventory/select.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import type { Operation } from '../pipeline/operation.ts';
import type { ServerChange } from '../plan/changes.ts';
import { machineManifest, machineRequests } from '../resolve/machine.ts';
import { loadNearestManifest } from '../sources/load.ts';
import { serverIn, serverNames } from '../store/setups.ts';
import { isSwitchedInManifest, teamSetup, transformServers } from '../transform/servers.ts';
import { disabledInManifest, findProjectSwitch, switchInProject } from '../transform/switch.ts';
import type { Owned, Selection } from '../transform/transform.ts';

/**
 * `enable` and `disable`, for managed and hand-made entries. A server is enabled only if it then
 * starts. With `only`, all other servers are disabled.
 */
export async function switchOperation(
  context: Context,
  typed: string[],
  enabled: boolean,
  only = false,
): Promise<Operation> {
  const label = [enabled ? 'enable' : 'disable', ...(only ? ['--only'] : []), ...typed].join(' ');
  const names = await expandProfiles(context, typed);
  const { select, servers } = await selectorHere(context);
  const absent = names.filter((name) => select(name).length === 0);
  const { value: declared, rest } = await findWithoutEntries(context, absent, enabled);
  const {
    value: inProject,
    diagnostics: skipped,
    names: switched,
  } = await switchUserServersHere(context, rest, enabled, only);
  const present = names.filter((name) => !absent.includes(name) || (rest.includes(name) && !switched.includes(name)));
  const { value: entries, diagnostics } = await entriesNamed(context, present);
  const others = [...servers.values()].flat().filter((entry) => only && !entries.includes(entry) && !isBuiltIn(entry));
  const selections = (some: Entry[], isOn: boolean): Selection[] =>
    [...groupBy(some, ({ name }) => name)].map(([name, own]) => ({ name, entries: own, transform: { enabled: isOn } }));
  const { value: desired, diagnostics: notes } = await transformServers(
    context,
    [...selections(entries, enabled), ...selections(others, false)],
    declared.filter(({ transform }) => transform.enabled === enabled),
  );
  const already = declared
    .filter(({ transform }) => transform.enabled !== enabled)
    .map(({ name }) => note('info', 'switched-off', `${name} is off already.`));
  const told = [...diagnostics, ...notes, ...skipped, ...already];
  return {
    label,
    desired: { ...desired, changes: [...desired.changes, ...inProject] },
    // Most servers are as they should be already, which is not worth a line each.
    notes: only ? told.filter(({ level }) => level !== 'info') : told,
  };
}

/** Replaces each profile name with its servers. Profiles of the same name in several manifests are merged. */
async function expandProfiles(context: Context, names: string[]): Promise<string[]> {
  const nearest = await loadNearestManifest(context.host, context.state).catch(() => undefined);
  const remembered = context.state.setups.filter(
    ({ scope, project }) => scope === 'user' || project === context.project,
  );
  const manifests = [
    machineManifest(context),
    nearest?.manifest,
    ...remembered.flatMap(({ source, manifest }) => (source === nearest?.source ? [] : [manifest])),
  ];
  const { select } = await selectorHere(context);
  return unique(
    names.flatMap((name) => {
      const lists = manifests.flatMap((manifest) =>
        valueAt(manifest?.profiles, [name]) ? [manifest?.profiles?.[name] as string[]] : [],
      );
      return lists.length === 0 ? [name] : [...(select(name).length > 0 ? [name] : []), ...lists.flat()];
    }),
  );
}

/**
 * Splits the names into servers that a manifest has and no client does, and the rest. Such a server is disabled, or is
 * in the machine's file and has not been set up.
 */
async function findWithoutEntries(
  context: Context,
  names: string[],
  enabled: boolean,
): Promise<{ value: Owned[]; rest: string[] }> {
  if (names.length === 0) return { value: [], rest: [] };
  const { state, options, project } = context;
  const setups = uniqueBy(
    [
      ...machineRequests(context).value.flatMap(({ setup, before, isEnding }) => (isEnding ? [] : [before ?? setup])),
      ...state.setups.filter((setup) => setup.scope === 'user' || setup.project === project),
      ...[(await teamSetup(context)) ?? []].flat(),
    ].filter(({ scope }) => (options.scope ?? scope) === scope),
    ({ id }) => id,
  );
  const value: Owned[] = [];
  for (const name of names)
    for (const setup of setups.filter((each) => serverNames(each).includes(name)))
      if (await isSwitchedInManifest(context, setup, name, true))
        value.push({ name, entries: [], transform: { enabled: true }, setup });
      else if (serverIn(setup.manifest, name)?.disabled) throw disabledInManifest(context, setup, name);
      else if (setup.declared && !enabled && options.clients.length + options.skipClients.length === 0)
        value.push({ name, entries: [], transform: { enabled }, setup });
  return { value, rest: names.filter((name) => !value.some((each) => each.name === name)) };
}

/** With `--scope local`, a server that exists only at user scope is switched for this project alone. */
async function switchUserServersHere(
  context: Context,
  names: string[],
  enabled: boolean,
  only: boolean,
): Promise<Staged<ServerChange[]> & { names: string[] }> {
  const { host, options, state, project } = context;
  if (options.scope !== 'local' || (names.length === 0 && !only)) return { value: [], diagnostics: [], names: [] };
  if (!project)
    throw usageFailure(
      'The local scope needs a project, but the home folder cannot be a project.',
      "Run the command in the project's folder.",
      'no-project',
    );
  const { select, servers } = await selectorHere(createContext(host, { ...options, scope: 'user' }, state));
  const named = names.flatMap(select);
  const entries = only ? [...servers.values()].flat().filter((entry) => !isBuiltIn(entry)) : named;
  const files = entries
    .flatMap((entry) => findProjectSwitch(context, entry)?.file ?? [])
    .filter((file) => within(project, file));
  const tracked = await trackedFiles(host, project, unique(files));
  const { value: claims, diagnostics } = staged<DirectClaim>(
    entries.flatMap((entry) => switchInProject(context, entry, enabled && named.includes(entry), tracked)),
  );
  const isInVain = claims.length === 0 && diagnostics.every(({ level }) => level === 'skip');
  return {
    value: [{ id: 'project switches', claims }],
    diagnostics: isInVain ? diagnostics.map((each) => ({ ...each, exitCode: exit.differs })) : diagnostics,
    names: names.filter((name) => select(name).length > 0),
  };
}
