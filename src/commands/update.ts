import path from 'node:path';
import type { StdioLaunch } from '../clients/spec.ts';
import type { Pack } from '../distribute/pack-file.ts';
import { compact, groupBy, isEmpty, unique } from '../formats/value.ts';
import { isNewer } from '../formats/versions.ts';
import { type Diagnostic, isError, joined, note, type Staged, staged, toDiagnostic } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { type Context, isSelected } from '../inventory/context.ts';
import { type Entry, isVisibleHere, scan } from '../inventory/scan.ts';
import { entriesNamed, selectorOver, serversNamed } from '../inventory/select.ts';
import { entryClaim } from '../kinds/switch.ts';
import { decodeLaunch } from '../launch/encode.ts';
import type { Package } from '../launch/packages.ts';
import { isPinned, packageIn } from '../launch/packages.ts';
import { inputOf } from '../manifest/inputs.ts';
import type { Server } from '../manifest/schema.ts';
import { secretsNamedIn } from '../manifest/variables.ts';
import type { StoredPack } from '../packs/store.ts';
import { newerPack, storedPacks } from '../packs/store.ts';
import { detectedFor, probeTargetFor, type ServerChange } from '../pipeline/changes.ts';
import { type ManifestEdit, manifestEdits } from '../pipeline/manifest-edit.ts';
import type { Operation, Preparation } from '../pipeline/operation.ts';
import { withLaunch } from '../plan/migrate/with-launch.ts';
import { probeServers } from '../probe/servers.ts';
import type { ProbeResult } from '../probe/target.ts';
import type { Detected } from '../resolve/clients.ts';
import { requestAgain } from '../resolve/requests.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import { isTrusted } from '../resolve/trust.ts';
import { interpret } from '../sources/interpret.ts';
import type { Loaded } from '../sources/load.ts';
import { fetchRecord } from '../sources/registry/client.ts';
import { loadRecord } from '../sources/registry/load.ts';
import { newestVersion } from '../sources/registry/packages.ts';
import { plainText } from '../sources/registry/record.ts';
import { clientsServed, packFolderOf, serverIn, setupLabel } from '../store/setups.ts';
import { withServerName } from './load-source.ts';
import { type Alongside, packOperation } from './pack-install.ts';

/** Something that is newer than what is set up. */
interface Update {
  name: string;
  /** The package, the registry's name, or the pack's address. */
  source: string;
  current?: string;
  latest?: string;
}

/** What one server's update does: to its set-up's manifest, or else to its entries. */
interface Found extends Update {
  entries: Entry[];
  request?: SetupRequest;
  /** The argument that names its version, and its replacement. */
  words?: [string, string];
  record?: Loaded;
}

export interface Updates {
  updates: Update[];
  /** The run that makes them. */
  preparation: () => Preparation;
}

/** Looks for newer versions of these servers and packs; with no name, of all that have one. Starts no server. */
export async function findUpdates(context: Context, names: string[]): Promise<Staged<Updates>> {
  const { host } = context;
  const isPackOf = ({ name: own, setups }: StoredPack, name: string): boolean =>
    own === name || setups.some((setup) => serversNamed(context.state, setup, [name]).length > 0);
  const packs = storedPacks(context).filter((pack) =>
    names.length === 0 ? pack.setups.length > 0 : names.some((name) => isPackOf(pack, name)),
  );
  const others = names.filter((name) => !packs.some((pack) => isPackOf(pack, name)));
  const all = (await scan(context)).entries.filter(
    ({ setup, project }) => context.exists(project ?? host.home) && !(setup && packFolderOf(host, setup)),
  );
  const { select } = selectorOver(all);
  const named = (name: string): Entry[] => [...select(name), ...all.filter(({ setup }) => setup?.name === name)];
  await entriesNamed(
    context,
    others.filter((name) => named(name).length === 0),
  );
  const chosen = new Set(others.flatMap(named));
  const isAsked = (entry: Entry): boolean => names.length === 0 || chosen.has(entry);
  // A repository's entry that no set-up owns has had nobody's consent.
  const entries = all.filter(
    (entry) => isAsked(entry) && (entry.setup ?? (!entry.inProject && isVisibleHere(context, entry))),
  );
  const groups = groupBy(entries, (entry) => `${entry.name} ${entry.setup?.id ?? packageOfEntry(entry)?.word}`);

  const guarded = <Value>(name: string, task: Promise<(Value | Diagnostic)[]>): Promise<(Value | Diagnostic)[]> =>
    task.catch((error) => [toDiagnostic(error)].map((each) => ({ ...each, message: `${name}: ${each.message}` })));
  const made: (Found | Diagnostic)[] = [];
  for (const same of groups.values())
    made.push(...(await guarded((same[0] as Entry).name, newerServer(context, same, names.length > 0))));
  const { value: found, diagnostics } = staged<Found>(made);
  const fetched = staged<Pack>(
    (await Promise.all(packs.map((pack) => guarded(pack.name, newerPack(context, pack))))).flat(),
  );

  const updates = [
    ...found.map(({ name, source, current, latest }) => ({ name, source, current, latest })),
    ...fetched.value.map(({ name, url }) => ({ name, source: url })),
  ];
  const label = ['update', ...unique(updates.map(({ name }) => name))].join(' ');
  const preparation = (): Preparation =>
    packOperation(context, fetched.value, { label, also: (now) => serverUpdates(now, found) });
  return { value: { updates, preparation }, diagnostics: [...diagnostics, ...fetched.diagnostics] };
}

function packageOfEntry({ spec }: Entry): ReturnType<typeof packageIn> {
  return spec?.launch.transport === 'stdio' ? packageIn(decodeLaunch(spec.launch).argv) : undefined;
}

async function newerServer(context: Context, entries: Entry[], isNamed: boolean): Promise<(Found | Diagnostic)[]> {
  const { host } = context;
  const { name, setup } = entries[0] as Entry;
  const request = setup && (await requestAgain(context, setup));
  if (request && !isTrusted(context, request))
    return [
      note('warn', 'needs-consent', `${name} is passed over, since its manifest has changed. First run: mcprig setup`),
    ];
  const server = serverIn(request?.setup.manifest, name);
  const started = request
    ? packageIn([[server?.command ?? ''].flat()[0] as string, ...(server?.args ?? [])])
    : packageOfEntry(entries[0] as Entry);
  if (setup?.record && !setup.record.file) {
    const { name: source, version: current, way } = setup.record;
    const record = await fetchRecord(host, source);
    const told =
      record.status === 'deleted' || record.status === 'deprecated'
        ? [
            note(
              'warn',
              record.status === 'deleted' ? 'withdrawn' : 'deprecated',
              `${name}: the registry has ${source} ${plainText(record.version)} as ${record.status}.`,
            ),
          ]
        : [];
    if (record.status === 'deleted') return told;
    if (isNewer(record.version, current)) {
      const loaded = withServerName(host, await loadRecord(host, record, { use: () => way }), name);
      return [{ name, source, current, latest: plainText(record.version), entries, request, record: loaded }, ...told];
    }
    // A record that says `latest` stays the same while its package moves on.
    const own = record.packages?.find(({ identifier }) => identifier === started?.found.name);
    if (!own || told.length > 0 || isPinned({ ...(started?.found as Package), version: own.version ?? '' }))
      return told;
  }
  if (!started || !isPinned(started.found)) {
    const why = started
      ? `names no version of ${started.found.name}, so its runner decides`
      : 'is not a package with a version';
    return isNamed || (started && request) ? [note('info', 'not-pinned', `${name} ${why}.`)] : [];
  }
  const { found, word } = started;
  const [current, latest] = [found.version as string, await newestVersion(host, { ...found, version: undefined })];
  if (!isNewer(latest, current)) return [];
  if (setup?.source && !path.isAbsolute(setup.source))
    return [
      note('info', 'not-pinned', `${name} has its version from ${setup.source}; ${found.name} ${latest} is out.`),
    ];
  return [
    {
      name,
      source: found.name,
      current,
      latest,
      entries,
      request,
      words: [word, word.slice(0, -current.length) + latest],
    },
  ];
}

/** A set-up changes only if all its new versions start. */
async function serverUpdates(context: Context, found: Found[]): Promise<Alongside> {
  const detected: Detected[] = [];
  const changes = found
    .filter(({ request }) => !request)
    .map(({ name, entries, words }): ServerChange => {
      const next = entries.map((entry) => {
        const process = decodeLaunch(entry.spec?.launch as StdioLaunch);
        return {
          entry,
          value: withLaunch(context, entry, entry.value, { ...process, argv: replaced(process.argv, words) }),
        };
      });
      const targets = next.flatMap(({ entry, value }) => probeTargetFor(entry, value, entry.spec?.disabled));
      return {
        id: `update ${name}`,
        claims: next.map(({ entry, value }) => entryClaim(context, entry, value)),
        targets,
      };
    });
  for (const own of groupBy(
    found.filter(({ request }) => request),
    ({ request }) => request?.setup.id ?? '',
  ).values()) {
    const request = own.reduce(withUpdate, (own[0] as Found).request as SetupRequest);
    const { setup } = request;
    const edits = own.flatMap(({ name, words }): ManifestEdit[] =>
      words ? [{ name, set: [[['args', { like: [words[0]] }], words[1]]] }] : [],
    );
    changes.push({ id: setup.id, claims: await manifestEdits(context, setup, edits) });
    const served = clientsServed(context.state, setup.id);
    if (served.some((id) => !isSelected(context.options, id)))
      throw usageFailure(
        `"${setupLabel(context.host, setup)}" has one version for all its clients.`,
        'Leave --client out.',
      );
    detected.push(await detectedFor(context, request, served));
  }
  return { detected, changes, wrap: (operation) => withToolChanges(context, operation, found) };
}

function replaced(words: string[], [old, next]: string[] = []): string[] {
  return words.map((word, at) => (at === words.indexOf(old as string) ? (next as string) : word));
}

function withUpdate(request: SetupRequest, { name, words, record }: Found): SetupRequest {
  const { setup } = request;
  if (record) return withRecord(request, name, record);
  const old = serverIn(setup.manifest, name) as Server;
  const mcpServers = { ...setup.manifest.mcpServers, [name]: { ...old, args: replaced(old.args ?? [], words) } };
  return { ...request, setup: { ...setup, manifest: { ...setup.manifest, mcpServers } } };
}

/** What is started follows the record. The variables and other settings that the user has given it stay. */
function withRecord(request: SetupRequest, name: string, { written, style, record }: Loaded): SetupRequest {
  const { manifest } = request.setup;
  const read = interpret(written, { style, earlier: manifest });
  const [old, fresh] = [manifest, read.manifest].map((each) => serverIn(each, name)) as [Server, Server];
  const isOwn = ([key, text]: [string, string]): boolean =>
    !text.includes('${input:') &&
    !secretsNamedIn(text).some((secret) => inputOf(manifest, secret)) &&
    (fresh.env?.[key]?.includes('${') ?? true);
  const own = Object.fromEntries(Object.entries(old.env ?? {}).filter(isOwn));
  const env = { ...fresh.env, ...own };
  const secrets = unique([
    ...(fresh.secrets ?? []).filter((key) => !Object.hasOwn(own, key)),
    ...(old.secrets ?? []).filter((key) => !inputOf(manifest, key)),
  ]);
  const { command, args, url, type, headers } = fresh;
  const server = compact({
    ...{ ...old, command, args, url, type, headers },
    env: isEmpty(env) ? undefined : env,
    secrets: secrets.length > 0 ? secrets : undefined,
  });
  const next = { ...manifest, inputs: read.manifest.inputs, mcpServers: { ...manifest.mcpServers, [name]: server } };
  return {
    ...request,
    literals: [...request.literals, ...read.literals],
    setup: { ...request.setup, manifest: next, record },
  };
}

/** Starts the old versions too, and says which tools came and went. */
function withToolChanges(context: Context, operation: Operation, found: Found[]): Operation {
  let before: ProbeResult[] = [];
  return {
    ...operation,
    preface: [
      ...found.map(({ name, source, current, latest }) => `# ${name}: ${source} ${current} becomes ${latest}`),
      ...(operation.preface ?? []),
    ],
    async beforeProbes(plan, consented) {
      const targets = found.flatMap(({ entries }) =>
        entries.flatMap((entry) => probeTargetFor(entry, entry.value, entry.spec?.disabled)).slice(0, 1),
      );
      const jobs = probeServers(
        context,
        { targets, unsaved: new Map(), preview: () => [], isAgreed: false },
        consented,
      );
      before = joined(await Promise.all(jobs.map(({ run }) => run()))).value;
      return (await operation.beforeProbes?.(plan, consented)) ?? [];
    },
    async nextSteps(plan, earlier, probes) {
      const told = found.map(({ name, current, latest, request }) => {
        if (earlier.some((each) => isError(each) && each.subject.setup === (request?.setup.id ?? `update ${name}`)))
          return note('warn', 'out-of-date', `${name} stays at ${current}.`);
        const [old, now] = [before, probes].map(
          (each) => each.find(({ server, toolNames }) => server === name && toolNames)?.toolNames,
        );
        const only = (some: string[] = [], others: string[] = []): string =>
          plainText(some.filter((tool) => !others.includes(tool)).join(', '));
        const [added, gone] = old && now ? [only(now, old), only(old, now)] : [];
        const tools =
          old && now
            ? [added && `New tools: ${added}.`, gone && `Tools that are gone: ${gone}.`].filter(Boolean).join(' ') ||
              'Its tools are the same.'
            : 'Its tools could not be compared.';
        return note(gone ? 'warn' : 'info', 'updated', `${name} went from ${current} to ${latest}. ${tools}`);
      });
      return [...((await operation.nextSteps?.(plan, earlier, probes)) ?? []), ...told];
    },
  };
}
