import { groupBy, unique, uniqueBy } from '../formats/value.ts';
import { type Diagnostic, isError, joined, note, type Staged, staged, toDiagnostic } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import { type Entry, isVisibleHere, scan } from '../inventory/scan.ts';
import { entriesNamed, selectorOver, serversNamed } from '../inventory/select.ts';
import type { StoredPack } from '../packs/store.ts';
import { loadPack, newerPack, storedPacks } from '../packs/store.ts';
import type { Effect, Operation, RunState } from '../pipeline/operation.ts';
import { probeServers } from '../probe/servers.ts';
import type { ProbeResult } from '../probe/target.ts';
import { probeTargetFor } from '../probe/target.ts';
import { describeToolChanges } from '../probe/tool-changes.ts';
import type { Pack } from '../store/pack-record.ts';
import { findPackFolder, listSkillNames, serverNames } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { changeId } from '../transform/entry.ts';
import type { Transformed } from '../transform/servers.ts';
import { clonedSetup, transformServers } from '../transform/servers.ts';
import type { ServerUpdates } from './pack-install.ts';
import { packOperation } from './pack-install.ts';
import type { GitUpdate } from './update-git.ts';
import { newerCommit, shortenCommits, withGitUpdates } from './update-git.ts';
import type { FoundUpdate, Updates } from './update-lookup.ts';
import { newerServer, packageOfEntry } from './update-lookup.ts';

/** Looks for newer versions of these servers and packs, or of all if no name is given. Starts no server. */
export async function findUpdates(context: Context, names: string[]): Promise<Staged<Updates>> {
  const { host } = context;
  const isPackOf = ({ name: own, setups }: StoredPack, name: string): boolean =>
    own === name || setups.some((setup) => serversNamed(context.state, setup, [name]).length > 0);
  const packs = storedPacks(context).filter((pack) =>
    names.length === 0 ? pack.setups.length > 0 : names.some((name) => isPackOf(pack, name)),
  );
  const isCalled = (setup: Setup, name: string): boolean =>
    setup.name === name || serverNames(setup).includes(name) || listSkillNames(context.state, setup).includes(name);
  const pinned = context.state.setups.filter(
    (setup) =>
      setup.git &&
      !context.options.install &&
      (context.options.scope ?? setup.scope) === setup.scope &&
      (setup.project ?? context.project) === context.project &&
      (names.length === 0 || names.some((name) => isCalled(setup, name))),
  );
  const others = names.filter(
    (name) => !packs.some((pack) => isPackOf(pack, name)) && !pinned.some((setup) => isCalled(setup, name)),
  );
  const scanned = await Promise.all(
    (await scan(context)).entries.map(async (entry) =>
      entry.setup ? entry : { ...entry, setup: await clonedSetup(context, entry).catch(() => undefined) },
    ),
  );
  const all = scanned.filter(
    ({ setup, project }) =>
      context.exists(project ?? host.home) && !setup?.git && !(setup && findPackFolder(host, setup)),
  );
  const { select } = selectorOver(all);
  const named = (name: string): Entry[] => [...select(name), ...all.filter(({ setup }) => setup?.name === name)];
  await entriesNamed(
    context,
    others.filter((name) => named(name).length === 0),
  );
  const chosen = new Set(others.flatMap(named));
  const isAsked = (entry: Entry): boolean => names.length === 0 || chosen.has(entry);
  // Skip a repository's entries that no setup owns: the user has not agreed to them.
  const entries = all.filter(
    (entry) => isAsked(entry) && (entry.setup ?? (!entry.inProject && isVisibleHere(context, entry))),
  );
  const groups = groupBy(entries, (entry) => `${entry.name} ${entry.setup?.id ?? packageOfEntry(entry)?.word}`);

  const guarded = <Value>(name: string, task: Promise<(Value | Diagnostic)[]>): Promise<(Value | Diagnostic)[]> =>
    task.catch((error) => [toDiagnostic(error)].map((each) => ({ ...each, message: `${name}: ${each.message}` })));
  const made: (FoundUpdate | Diagnostic)[] = [];
  for (const same of groups.values())
    made.push(...(await guarded((same[0] as Entry).name, newerServer(context, same, names.length > 0))));
  const { value: found, diagnostics } = staged<FoundUpdate>(made);
  const fetched = staged<Pack>(
    (await Promise.all(packs.map((pack) => guarded(pack.name, newerPack(context, pack))))).flat(),
  );

  const commits: (GitUpdate | Diagnostic)[] = [];
  for (const setup of pinned) commits.push(...(await guarded(setup.name as string, newerCommit(context, setup))));
  const moved = staged<GitUpdate>(commits);
  const updates = [
    ...moved.value.map((each) => ({
      name: each.request.setup.name as string,
      source: each.request.setup.source as string,
      ...shortenCommits(each),
      changes: each.changes,
    })),
    ...uniqueBy(
      found.map(({ name, source, current, latest }) => ({ name, source, current, latest })),
      (each) => JSON.stringify(each),
    ),
    ...(await Promise.all(
      fetched.value.map(async (pack) => ({
        name: pack.name,
        source: pack.url,
        current: packs.find(({ name }) => name === pack.name)?.setups[0]?.manifest.version,
        latest: (await loadPack(host, pack)).manifest.version,
      })),
    )),
  ];
  const label = ['update', ...unique(updates.map(({ name }) => name))].join(' ');
  const operation = (): Promise<Operation> =>
    packOperation(context, fetched.value, {
      label,
      also: async (now) => withGitUpdates(await serverUpdates(now, found), moved.value),
    });
  return { value: { updates, operation }, diagnostics: [...diagnostics, ...fetched.diagnostics, ...moved.diagnostics] };
}

/** Updates these servers. It starts the old versions too, to report added, removed and changed tools. */
async function serverUpdates(context: Context, found: FoundUpdate[]): Promise<ServerUpdates> {
  const { value: desired, diagnostics: notes } = await transformServers(context, found);
  let before: ProbeResult[] = [];
  const probeOld: Effect = {
    stage: 'before-probes',
    preview: unique(
      found.map(({ name, source, current, latest }) => `# ${name}: ${source} ${current} becomes ${latest}`),
    ),
    async perform({ consented }) {
      const targets = found.flatMap(({ entries }) =>
        entries.flatMap((entry) => probeTargetFor(entry, entry.value, entry.spec?.disabled)).slice(0, 1),
      );
      const jobs = probeServers(
        context,
        { targets, unsaved: new Map(), preview: () => [], isAgreed: false },
        consented,
      );
      before = joined(await Promise.all(jobs.map(({ run }) => run()))).value;
      return { value: undefined, diagnostics: [] };
    },
  };
  const compare: Effect = {
    stage: 'after-verify',
    perform: async (run) => ({
      value: undefined,
      diagnostics: found.map((each) => updateNote(each, desired, before, run)),
    }),
  };
  // Pinning keeps the version that runs now, so there is nothing to compare.
  return { desired, effects: context.options.install ? [] : [probeOld, compare], notes };
}

function updateNote(
  { name, current, latest, entries }: FoundUpdate,
  { together }: Transformed,
  before: ProbeResult[],
  { diagnostics, probes }: RunState,
): Diagnostic {
  const group = together.find((ids) => ids.includes(entries[0]?.setup?.id ?? changeId(name)));
  if (diagnostics.some((each) => isError(each) && group?.includes(each.subject.setup ?? '')))
    return note('warn', 'out-of-date', `${name} stays at ${current}.`);
  const [old, now] = [before, probes].map(
    (each) => each.find(({ server, found }) => server === name && found)?.found?.tools,
  );
  const changes =
    old && now ? describeToolChanges(old, now) : { text: 'Its tools could not be compared.', isAdditive: true };
  return note(
    changes.isAdditive ? 'info' : 'warn',
    'updated',
    `${name} went from ${current} to ${latest}. ${changes.text}`,
  );
}
