import path from 'node:path';
import { nearest } from '../formats/nearest.ts';
import { groupBy, unique, uniqueBy } from '../formats/value.ts';
import { type Diagnostic, isError, note, type Staged, toDiagnostic } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { findRepository } from '../host/git.ts';
import { tilde } from '../host/host.ts';
import { exists } from '../host/read.ts';
import type { Context } from '../inventory/context.ts';
import { keptOutId } from '../inventory/kept-out.ts';
import { may } from '../inventory/permissions.ts';
import { type Entry, isVisibleHere, scan } from '../inventory/scan.ts';
import { selectorHere, selectorOver, serversNamed } from '../inventory/select.ts';
import { scanSkills } from '../inventory/skills.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { entryClaim } from '../kinds/switch.ts';
import { runScripts, scriptLines } from '../packs/scripts.ts';
import type { Effect, Operation } from '../pipeline/operation.ts';
import { planRun } from '../pipeline/plan.ts';
import type { Plan } from '../plan/plan.ts';
import type { Removal, Removals } from '../plan/removal.ts';
import { machineManifest } from '../resolve/machine.ts';
import { isForeignLayout } from '../sources/provenance.ts';
import { findPackFolder, hasMoreThanServers, serverNames, setupLabel } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { findUnadopted } from './hand-made.ts';
import { skillRemovals } from './own-skills.ts';
import { teamRemoval } from './team-remove.ts';

/** Removes the named setups and servers, or everything that mcprig set up outside project scope. */
export async function removeOperation(
  context: Context,
  names: string[] | 'all',
  label: string,
  whenWhole?: DirectClaim[],
): Promise<Operation> {
  const { options, state } = context;
  const inScope = state.setups.filter((setup) =>
    options.scope ? setup.scope === options.scope : names !== 'all' || setup.scope !== 'project',
  );
  const named = names === 'all' ? [] : names;
  const team = await teamRemoval(context, named);
  const own = names === 'all' ? inScope.map((setup) => ({ setup })) : namedRemovals(context, inScope, names);
  const setups: Removal[] = [
    ...own.filter(({ setup }) => setup.id !== team?.removal.setup.id),
    ...(team ? [team.removal] : []),
  ];
  const isEverywhere =
    options.clients.length + options.skipClients.length === 0 && (options.scope ?? 'user') === 'user';
  const declared = isEverywhere && !whenWhole ? Object.keys(machineManifest(context)?.mcpServers ?? {}) : [];
  const unrecorded = declared.filter(
    (name) =>
      (names === 'all' || names.includes(name)) && !setups.some(({ setup }) => setup.declared && setup.name === name),
  );
  const skills = await skillsNamed(context, named, setups);
  const { value: unmanaged, diagnostics: notes } = await unmanagedEntries(context, named, setups, [
    ...unrecorded,
    ...skills,
  ]);
  const adopted = names === 'all' ? [] : setups.flatMap(({ setup }) => (setup.adoption ? [setup.name] : []));
  const unadopted =
    adopted.length > 0 ? (await findUnadopted(context)).filter(({ name }) => adopted.includes(name)) : [];
  const handMade = [...unmanaged, ...unadopted];
  const removal: Removals = {
    setups,
    entries: [
      ...(team?.claims ?? []),
      ...removalClaims(context, [...handMade, ...(team?.unowned ?? [])]),
      ...skillRemovals(
        context,
        skills,
        setups.map(({ setup }) => setup),
      ),
    ],
    dropsAdopted: names !== 'all' && may(context, 'overwrite'),
    isNamed: names !== 'all',
    unrecorded,
    keptOut: options.clients.length > 0 ? handMade.map((entry) => keptOutId(entry, entry.client)) : [],
    keepsMachineFile: whenWhole !== undefined,
    whenWhole,
  };
  return { label, desired: { removal }, notes };
}

/** The names that refer to skills. A server or setup takes precedence over an unrelated skill of the same name. */
async function skillsNamed(context: Context, named: string[], setups: Removal[]): Promise<string[]> {
  const isServer = async (name: string): Promise<boolean> => (await selectorHere(context)).select(name).length > 0;
  const skills: string[] = [];
  for (const name of named) {
    const found = scanSkills(context).filter((skill) => skill.name === name);
    const ending = setups.find(({ setup }) => setup.name === name)?.setup;
    const owner = ending ? undefined : found.find(({ setup }) => setup)?.setup;
    if (found.length === 0 || (ending ? !found.some(({ setup }) => setup === ending) : await isServer(name))) continue;
    if (owner)
      throw usageFailure(
        `The skill ${name} is part of the manifest "${setupLabel(context.host, owner)}".`,
        'Remove the whole manifest, or delete the skill from it.',
        'still-in-manifest',
      );
    skills.push(name);
  }
  return skills;
}

function removalClaims(context: Context, entries: Entry[]): DirectClaim[] {
  return [...groupBy(entries, ({ key }) => key).values()].map((sharers) => ({
    ...entryClaim(context, sharers[0] as Entry, undefined),
    clients: sharers.map(({ client }) => client.id),
  }));
}

/** Adds the on-remove scripts of the packs that this operation removes. */
export async function withRemovalScripts(context: Context, operation: Operation): Promise<Operation> {
  const { host, state } = context;
  if (!state.setups.some((setup) => findPackFolder(host, setup))) return operation;
  const endedBy = ({ setups }: Plan): Setup[] =>
    setups.flatMap(({ before, after }) => (before && !after && findPackFolder(host, before) ? [before] : []));
  const ended = endedBy(await planRun(context, { operation, prepared: [] }, operation.notes ?? []));
  const preview = uniqueBy(ended, ({ folder }) => folder).flatMap((setup) => scriptLines(host, 'on-remove', setup));
  if (preview.length === 0) return operation;
  const scripts: Effect = {
    stage: 'after-commit',
    preview,
    isScript: true,
    perform: ({ plan, diagnostics }) =>
      runScripts(
        host,
        'on-remove',
        diagnostics.some(isError) ? [] : endedBy(plan).filter(({ project }) => !project || exists(project)),
      ),
  };
  return { ...operation, effects: [scripts, ...(operation.effects ?? [])] };
}

function namedRemovals(context: Context, setups: Setup[], names: string[]): Removal[] {
  const asked = new Set(names);
  const asPaths = new Set(names.map((name) => context.real(path.resolve(context.host.cwd, name))));
  // The user cannot run mcprig inside a deleted project, so its setups can be removed from anywhere.
  const repository = context.project && findRepository(context.project);
  const isShared = (setup: Setup): boolean =>
    setup.scope === 'local' && (setup.repository ?? setup.project) === repository;
  const inReach = setups.filter(
    (setup) =>
      setup.scope === 'user' ||
      isShared(setup) ||
      setup.project === context.project ||
      !context.exists(setup.project as string),
  );
  return inReach.flatMap((setup): Removal[] => {
    const { name = '', source = '' } = setup;
    const servers = serversNamed(context.state, setup, names);
    const isWhole =
      asked.has(name) ||
      asked.has(source) ||
      asPaths.has(source) ||
      (isShared(setup) && asPaths.has(source.replace(setup.project as string, () => context.project as string))) ||
      (servers.length > 0 &&
        servers.length === serverNames(setup).length &&
        !(isForeignLayout(setup) && hasMoreThanServers(setup)));
    return isWhole ? [{ setup }] : servers.length > 0 ? [{ setup, servers: new Set(servers) }] : [];
  });
}

/** A name that matches no setup may be a server that mcprig did not install. */
async function unmanagedEntries(
  context: Context,
  names: string[],
  removals: Removal[],
  declared: string[],
): Promise<Staged<Entry[]>> {
  const matched = new Set(
    removals.flatMap(({ setup, servers = [] }) => [setup.name, setup.source, ...serverNames(setup), ...servers]),
  );
  const rest = new Set(
    names.filter(
      (name) =>
        !matched.has(name) &&
        !matched.has(context.real(path.resolve(context.host.cwd, name))) &&
        !removals.some(({ setup }) => serversNamed(context.state, setup, [name]).length > 0),
    ),
  );
  if (rest.size === 0) return { value: [], diagnostics: [] };
  const { entries, files } = await scan(context);
  const visible = entries.filter((entry) => isVisibleHere(context, entry) && !entry.receipt);
  const { select, servers } = selectorOver(visible);
  const diagnostics = [
    // A file that cannot be read may still have the server, so it is an error for that client.
    ...files.flatMap(({ client, failure }) => (failure ? [toDiagnostic(failure, { client: client.id })] : [])),
    ...[...rest]
      .filter((name) => select(name).length === 0 && !declared.includes(name))
      .map((name) => unknownName(context, name, [...servers.keys()])),
  ];
  return { value: unique([...rest].flatMap(select)), diagnostics };
}

function unknownName({ host, state }: Context, name: string, present: string[]): Diagnostic {
  const elsewhere = state.setups.find((setup) => setup.name === name || serverNames(setup).includes(name));
  const meant = nearest(
    name,
    unique([...present, ...state.setups.flatMap(serverNames)]).filter((other) => other !== name),
  );
  const where =
    elsewhere?.project &&
    ` It is set up at ${elsewhere.scope} scope in ${tilde(host, elsewhere.project)}: run this there.`;
  return note(
    'warn',
    'unknown-server',
    `There is no manifest, pack, server or skill "${name}" here.${where ?? (meant ? ` Did you mean "${meant}"?` : '')}`,
  );
}
