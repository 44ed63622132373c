import { readEntry } from '../clients/read-entry.ts';
import { quotePosix } from '../formats/shell.ts';
import { groupBy, unique, uniqueBy } from '../formats/value.ts';
import { isLaterRecord, isNewer, isPreRelease } from '../formats/versions.ts';
import {
  type Diagnostic,
  difference,
  isError,
  joined,
  note,
  type Staged,
  staged,
  toDiagnostic,
} from '../host/diagnostic.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { installIn } from '../inventory/installs.ts';
import { type Entry, isOff, isVisibleHere, scan } from '../inventory/scan.ts';
import { entriesNamed, selectorOver, serversNamed } from '../inventory/select.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { dataInRunnerCache } from '../launch/package-data.ts';
import type { NamedPackage, Package } from '../launch/packages.ts';
import { isPinned, packageIn, withVersion } from '../launch/packages.ts';
import type { StoredPack } from '../packs/store.ts';
import { loadPack, newerPack, storedPacks } from '../packs/store.ts';
import type { Effect, Operation, RunState } from '../pipeline/operation.ts';
import { probeServers } from '../probe/servers.ts';
import type { ProbeResult } from '../probe/target.ts';
import { probeTargetFor } from '../probe/target.ts';
import { describeToolChanges } from '../probe/tool-changes.ts';
import { isTrusted } from '../resolve/trust.ts';
import { fetchCurrentRecord, fetchRecord } from '../sources/registry/client.ts';
import { loadRecord } from '../sources/registry/load.ts';
import { newestVersion } from '../sources/registry/packages.ts';
import type { ServerRecord } from '../sources/registry/record.ts';
import { plainText } from '../sources/registry/record.ts';
import type { Pack } from '../store/pack-record.ts';
import { findPackFolder, listSkillNames, serverIn, serverNames } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { changeId, installedEntry } from '../transform/entry.ts';
import { currentRequest, manifestFile } from '../transform/manifest.ts';
import { packagesIn } from '../transform/pin.ts';
import type { Transformed } from '../transform/servers.ts';
import { clonedSetup, transformServers } from '../transform/servers.ts';
import type { Selection } from '../transform/transform.ts';
import { withServerName } from './load-source.ts';
import type { ServerUpdates } from './pack-install.ts';
import { packOperation } from './pack-install.ts';
import type { GitUpdate } from './update-git.ts';
import { newerCommit, shortenCommits, withGitUpdates } from './update-git.ts';

/** An available update of a server, pack or repository. */
interface Update {
  name: string;
  /** The package, the registry's name, or the pack's address. */
  source: string;
  current?: string;
  latest?: string;
  /** For a repository: the added, removed and changed files. */
  changes?: string[];
}

/** An update of one server. */
interface FoundUpdate extends Update, Selection {}

export interface Updates {
  updates: Update[];
  /** Builds the operation that applies the updates. */
  operation: () => Promise<Operation>;
}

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

function packageOfEntry({ spec }: Pick<Entry, 'spec'>): NamedPackage | undefined {
  return spec?.launch.transport === 'stdio' ? packageIn(decodeLaunch(spec.launch).argv) : undefined;
}

async function newerServer(
  context: Context,
  entries: Entry[],
  isNamed: boolean,
): Promise<(FoundUpdate | Diagnostic)[]> {
  const { host } = context;
  const { name, setup } = entries[0] as Entry;
  const request = setup && (await currentRequest(context, setup));
  if (request && !isTrusted(context, request))
    return [
      difference(
        'needs-consent',
        `${name} is skipped, since you have not agreed to the current version of its manifest. Run \`mcprig setup\` first, or add --yes.`,
      ),
    ];
  const wanted = request
    ? packagesIn(serverIn(request.setup.manifest, name))
    : [packageOfEntry(entries[0] as Entry) ?? []].flat();
  if (serverIn(setup?.manifest, name)?.alternatives)
    return isNamed
      ? [note('info', 'not-pinned', `${name} has alternatives, so you must change its version in its manifest.`)]
      : [];
  if (context.options.install) return pinServer(context, entries, wanted);
  const [started] = wanted;
  // An update that failed for one client has left that entry behind its manifest.
  const written = entries.flatMap(
    ({ at, receipt }) => packageOfEntry({ spec: readEntry(at.dialect, receipt?.value) }) ?? [],
  );
  const behind = written
    .flatMap(({ found: { name: source, version: current = '' }, word }): FoundUpdate[] => {
      const latest = wanted.find(({ found }) => found.name === source)?.found.version;
      const isBehind = latest && isNewer(latest, current) && !wanted.some((each) => each.word === word);
      return isBehind ? [{ name, source, current, latest, entries, transform: { versions: {} } }] : [];
    })
    .slice(0, 1);

  if (setup?.record && !setup.record.file) {
    const { name: source, version: current, way } = setup.record;
    const [record, installed] = await Promise.all([
      fetchCurrentRecord(host, source, isPreRelease(current)),
      fetchRecord(host, source, current).catch((error) =>
        error.code === 'unknown-server' ? undefined : Promise.reject(error),
      ),
    ]);
    const isWithdrawn = installed?.status === 'deleted';
    const isUnasked = isPreRelease(record.version) && !isPreRelease(current);
    const isOffered =
      record.status !== 'deleted' && !isUnasked && (isWithdrawn || isLaterRecord(record.version, current));
    const told = uniqueBy([installed ?? record, record], ({ version }) => version).flatMap((each) =>
      statusNote(name, each, each === installed && !isOffered),
    );
    if (isOffered) {
      const loaded = withServerName(host, await loadRecord(host, record, { use: () => way }), name);
      return [
        { name, source, current, latest: plainText(record.version), entries, transform: { record: loaded } },
        ...told,
      ];
    }
    if (record.version !== current) return [...behind, ...told];
    // A registry record that says `latest` does not change when its package gets a new version.
    const own = record.packages?.find(({ identifier }) => identifier === started?.found.name);
    if (!own || told.length > 0 || isPinned({ ...(started?.found as Package), version: own.version ?? '' }))
      return [...behind, ...told];
  }

  const pinned = wanted.filter(({ found }) => isPinned(found));
  if (pinned.length === 0) {
    const why = started
      ? `is not pinned to a version of ${started.found.name}. To pin and install it, run: mcprig update --pin ${quotePosix(name)}`
      : 'is not a package with a version.';
    return isNamed || started
      ? [{ ...note('info', 'not-pinned', `${name} ${why}`), details: started && { unpinned: name } }]
      : [];
  }
  const offers = await Promise.all(
    pinned.map(async (named) => ({
      named,
      source: named.found.name,
      current: named.found.version as string,
      latest: await newestVersion(host, { ...named.found, version: undefined }, named.flags),
    })),
  );
  const newer = offers.filter(({ latest, current }) => isNewer(latest, current));
  const [first] = newer;
  if (!first) return behind;
  if (setup?.source && !manifestFile(setup))
    return [
      note(
        'info',
        'not-pinned',
        `${name} gets its version from ${setup.source}; ${first.source} ${first.latest} is available.`,
      ),
    ];
  const versions = Object.fromEntries(newer.map(({ named, latest }) => [named.word, withVersion(named, latest)]));
  return [{ ...first, name, entries, transform: { versions } }];
}

/** For `--pin`: pins an unpinned package, or installs a pinned one that is still started through npx or uvx. */
async function pinServer(
  context: Context,
  entries: Entry[],
  wanted: NamedPackage[],
): Promise<(FoundUpdate | Diagnostic)[]> {
  const { name, setup } = entries[0] as Entry;
  const unpinned = wanted.filter(({ found }) => !isPinned(found));
  if (unpinned.length > 0 && setup?.source && !manifestFile(setup))
    return [difference('not-pinned', `${name} gets its command from ${setup.source}, so it cannot be pinned here.`)];
  const [data] = entries.some(({ spec }) => !installIn(spec))
    ? wanted.flatMap(({ found }) => dataInRunnerCache(context.host, found))
    : [];
  if (data)
    return [
      difference(
        'data-in-package',
        `${name} is left as it is, since it would lose the data that it keeps in npx's cache. First move that elsewhere: ${tilde(context.host, data)}`,
      ),
    ];
  const versions = await Promise.all(unpinned.map(({ found, flags }) => newestVersion(context.host, found, flags)));
  const [{ found } = { found: undefined }] = [...unpinned, ...wanted];
  const isInstallable = (entry: Entry): boolean =>
    entry.spec?.launch.transport === 'stdio' &&
    !isOff(entry) &&
    installedEntry(context, entry, decodeLaunch(entry.spec.launch)) !== undefined;
  const isWaiting = serverIn(setup?.manifest, name)?.install !== false && entries.some(isInstallable);
  if (!found || (unpinned.length === 0 && !isWaiting)) return [];
  const transform = {
    versions: Object.fromEntries(unpinned.map((named, at) => [named.word, withVersion(named, versions[at] as string)])),
  };
  return [
    {
      name,
      source: found.name,
      current: found.version ?? 'latest',
      latest: versions[0] ?? found.version,
      entries,
      transform,
    },
  ];
}

/** `isStuck` means that this version is installed and no replacement is available. */
function statusNote(
  name: string,
  { name: source, version, status, statusMessage }: ServerRecord,
  isStuck: boolean,
): Diagnostic[] {
  const because = statusMessage ? ` It says: ${plainText(statusMessage).replace(/(?<![.!?])$/, '.')}` : '';
  const message = `${name}: the registry marks ${plainText(`${source} ${version}`)} as ${status}.${because}`;
  if (status !== 'deleted') return status === 'deprecated' ? [note('warn', 'deprecated', message)] : [];
  return isStuck
    ? [
        difference(
          'withdrawn',
          `${message} No other version is available. To remove it, run: mcprig remove ${quotePosix(name)}`,
        ),
      ]
    : [note('warn', 'withdrawn', message)];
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
