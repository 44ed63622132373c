import { readEntry } from '../clients/read-entry.ts';
import { quotePosix } from '../formats/shell.ts';
import { uniqueBy } from '../formats/value.ts';
import { isLaterRecord, isNewer, isPreRelease } from '../formats/versions.ts';
import { type Diagnostic, difference, note } from '../host/diagnostic.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { installIn } from '../inventory/installs.ts';
import { type Entry, isOff } from '../inventory/scan.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { dataInRunnerCache } from '../launch/package-data.ts';
import type { NamedPackage, Package } from '../launch/packages.ts';
import { isPinned, packageIn, withVersion } from '../launch/packages.ts';
import type { Operation } from '../pipeline/operation.ts';
import { isTrusted } from '../resolve/trust.ts';
import { fetchCurrentRecord, fetchRecord } from '../sources/registry/client.ts';
import { loadRecord } from '../sources/registry/load.ts';
import { newestVersion } from '../sources/registry/packages.ts';
import type { ServerRecord } from '../sources/registry/record.ts';
import { plainText } from '../sources/registry/record.ts';
import { serverIn } from '../store/setups.ts';
import { installedEntry } from '../transform/entry.ts';
import { currentRequest, manifestFile } from '../transform/manifest.ts';
import { packagesIn } from '../transform/pin.ts';
import type { Selection } from '../transform/transform.ts';
import { withServerName } from './load-source.ts';

// Looks up the newest version of one server.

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
export interface FoundUpdate extends Update, Selection {}

export interface Updates {
  updates: Update[];
  /** Builds the operation that applies the updates. */
  operation: () => Promise<Operation>;
}

export function packageOfEntry({ spec }: Pick<Entry, 'spec'>): NamedPackage | undefined {
  return spec?.launch.transport === 'stdio' ? packageIn(decodeLaunch(spec.launch).argv) : undefined;
}

export async function newerServer(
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
