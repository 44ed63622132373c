import path from 'node:path';
import type { Client, Switch } from '../clients/client.ts';
import { withWrittenType } from '../clients/dialect.ts';
import { readEntry } from '../clients/read-entry.ts';
import { clients } from '../clients/registry.ts';
import type { Document } from '../formats/document.ts';
import { locate, type Path, read } from '../formats/path.ts';
import { equal, isMap, type Json, type Key, unique, uniqueBy, valueAt } from '../formats/value.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import type { Failure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { isOccupied } from '../host/read.ts';
import type { ClientEntry } from '../launch/as-client.ts';
import type { Scope } from '../manifest/schema.ts';
import { secretsIn } from '../secrets/recognise.ts';
import { setupsById } from '../store/setups.ts';
import { makeReceiptKey, type Receipt, type Setup } from '../store/state.ts';
import { obstacleTo } from './activation.ts';
import {
  containerIn,
  entryPath,
  findMainCheckout,
  forLocalCopy,
  isInstalled,
  pathsIn,
  type ServerFile,
  serverFile,
} from './config-files.ts';
import { type Context, isSelected, receiptsByKey } from './context.ts';
import { fileFailure, type Snapshot } from './files.ts';
import { type Parked, parkedEntries } from './parked.ts';
import { switchesSet, toolRules } from './switches.ts';

/** A server in a client's file, whoever put it there. */
export interface Entry extends ClientEntry {
  name: string;
  scope: Scope;
  at: ServerFile;
  path: Path;
  /** Its keys in the file as it is now. */
  keys: Key[];
  /** In a list: the names of all its items, and its own text. */
  siblings?: string[];
  spelling?: string;
  /** Identifies the entry's location. Clients that share a file, and the entry's receipt, have the same key. */
  key: string;
  /** It is in a file inside a project, so someone else may have written it. */
  inProject: boolean;
  receipt?: Receipt;
  setup?: Setup;
  /** The switches outside the entry that turn it off. */
  switches?: Switch[];
  /** It was taken out of its file to switch it off. */
  parked?: Parked;
  /** Its client has a list of allowed servers that lacks it. */
  isBlocked?: boolean;
}

export interface ScannedFile {
  client: Client;
  file: string;
  snapshot?: Snapshot;
  failure?: Failure;
}

export interface Inventory {
  entries: Entry[];
  files: ScannedFile[];
}

/** One place in a file where a client keeps servers. */
interface Container {
  scope: Scope;
  project?: string;
  at: ServerFile;
}

/** Every entry that the run's flags select: at user scope, in this project, and in each project that is known. */
export async function scan(context: Context): Promise<Inventory> {
  const { options } = context;
  const { entries, files } = await scanClients(
    context,
    clients.filter(({ id }) => isSelected(options, id)),
  );
  return { files, entries: entries.filter(({ scope }) => !options.scope || scope === options.scope) };
}

export async function scanClients(context: Context, chosen: Client[]): Promise<Inventory> {
  const parts = await Promise.all(chosen.map((client) => scanClient(context, client)));
  return { entries: parts.flatMap(({ entries }) => entries), files: parts.flatMap(({ files }) => files) };
}

/** A warning for each file that could not be read. */
export function warnOfUnreadableFiles({ files }: Inventory): Diagnostic[] {
  return files.flatMap(({ client, failure }) =>
    failure
      ? [note('warn', failure.code, `${client.name} was skipped. ${failure.message} ${failure.fix ?? ''}`.trim())]
      : [],
  );
}

/** The current project, and every project that has a setup. */
export const knownProjects: (context: Context) => string[] = memoize(({ project, state }: Context) =>
  unique([project, ...state.setups.map((setup) => setup.project)]).filter((each) => each !== undefined),
);

/** Whether a client started here would see the entry. */
export function isVisibleHere(context: Context, entry: Entry): boolean {
  const here = context.project;
  return (
    entry.scope === 'user' ||
    (here !== undefined && [here, findMainCheckout(context, here)].includes(entry.project ?? ''))
  );
}

/** Whether an entry may have come with a repository: it is in any file of a project, and mcprig did not write it. */
export function isRepositoryEntry({ inProject, receipt, at }: Entry): boolean {
  return inProject && receipt === undefined && !at.place.local;
}

export function isBuiltIn({ client, name, spec, receipt }: Entry): boolean {
  return !receipt && spec?.launch.transport === 'stdio' && client.isBuiltIn?.(name, spec.launch.command) === true;
}

/** Whether its client does not start it. */
export function isOff({ spec, isBlocked }: Entry): boolean {
  return spec?.disabled === true || isBlocked === true;
}

export function entryLabel(context: Context, { name, client, scope, project, at }: Entry): string {
  const isOther = scope === 'user' && client.alsoWrites && at.place.file !== client.files.user?.(pathsIn(context));
  const place = isOther ? at.place.file : project;
  return `${name} in ${client.name} (${scope}${place ? `, ${tilde(context.host, place)}` : ''})`;
}

/** The credentials in these entries, so that output can redact them. */
export function secretsInEntries(entries: Entry[]): string[] {
  return uniqueBy(entries, ({ value }) => JSON.stringify(value)).flatMap(({ value }) => secretsIn(value, false));
}

const scanClient = memoize(
  async (context: Context, client: Client): Promise<Inventory> => {
    const entries: Entry[][] = [];
    const files: ScannedFile[] = [];
    for (const container of findContainers(context, client)) {
      const { place } = container.at;
      try {
        const snapshot = await context.open(place);
        if (!snapshot.bytes) continue;
        for (const inner of [container, ...projectsIn(context, snapshot.document, client, container)])
          entries.push(entriesIn(context, client, inner, snapshot.document));
        files.push({ client, file: place.file, snapshot });
      } catch (error) {
        files.push({ client, file: place.file, failure: fileFailure(context.host, place, error) });
      }
    }
    const found = entries.flat();
    const parked = [...parkedEntries(context)]
      .filter(([key, { clients }]) => clients.includes(client.id) && !found.some((entry) => entry.key === key))
      .flatMap(([, record]) => parkedEntry(context, client, record));
    return { entries: await Promise.all([...found, ...parked].map((entry) => withSettings(context, entry))), files };
  },
  ({ id }) => id,
);

function findContainers(context: Context, client: Client): Container[] {
  const scopes: Scope[] = client.files.local && !client.localKeys ? ['local', 'project'] : ['project'];
  const targets = [
    { scope: 'user' as const },
    ...context.state.setups.filter((setup) => setup.configFile && setup.named.includes(client.id)),
    ...knownProjects(context).flatMap((project) => scopes.map((scope) => ({ scope, project }))),
  ] as Pick<Setup, 'scope' | 'project' | 'configFile'>[];
  const containers = targets.flatMap((target): Container[] => {
    const at = serverFile(context, client, target);
    if (!at) return [];
    const { scope } = target;
    const project = scope === 'user' ? undefined : target.project;
    const paths = pathsIn(context, project);
    const profiles = (scope === 'user' && client.alsoWrites?.(paths)) || [];
    const files = [at.place.file, ...profiles, ...(client.alsoReads?.[scope]?.(paths) ?? [])];
    return files.filter(isOccupied).map((file) => ({ scope, project, at: { ...at, place: { ...at.place, file } } }));
  });
  // Copilot reads Claude Code's .mcp.json; that file alone does not show that either is in use.
  const earlier = clients.slice(0, clients.indexOf(client));
  const isUsed = (container: Container): boolean =>
    container.scope === 'user' ||
    isInstalled(context, client) ||
    !earlier.some((other) => serverFile(context, other, container)?.place.file === container.at.place.file);
  return uniqueBy(containers, ({ at }) => context.real(at.place.file)).filter(isUsed);
}

/** Claude Code keeps each project's local servers in its user file. */
function projectsIn(context: Context, document: Document, client: Client, container: Container): Container[] {
  if (!client.localKeys || container.scope !== 'user') return [];
  const above = client.localKeys('').slice(0, -1);
  const projects = document.peek(above);
  // On macOS, both Unicode forms of a path name one folder.
  const composed = context.host.platform === 'darwin' ? knownProjects(context) : [];
  return Object.keys(isMap(projects) ? projects : {})
    .filter((key) => isMap(document.peek([...above, key])))
    .map((key) => ({
      scope: 'local',
      project:
        composed.find((each) => each.normalize() === key) ??
        path.normalize(key).replace(/^[a-z]:/, (drive) => drive.toUpperCase()),
      at: { ...container.at, prefix: [...above, key] },
    }));
}

function entriesIn(context: Context, client: Client, { scope, at, project }: Container, document: Document): Entry[] {
  const container = containerIn(document, client, at.prefix);
  locate(document, entryPath(client, container, '')); // Refuses a container of the wrong shape.
  const servers = read(document, container) ?? {};
  const members: [Key, Json][] = Array.isArray(servers) ? [...servers.entries()] : Object.entries(servers);
  const siblings = Array.isArray(servers) ? servers.map((each) => String(valueAt(each, ['name']))) : undefined;
  return members.flatMap(([member, value]): Entry[] => {
    const name = client.listed ? valueAt(value, ['name']) : member;
    const spec = readEntry(at.dialect, value);
    // Built-in extensions share the container with servers in some clients.
    const isExtension = !spec && (client.dialect.explicit || client.listed);
    if (typeof name !== 'string' || isExtension) return [];
    const path = entryPath(client, container, name);
    const keys = [...container, member];
    const span = siblings && document.itemSpan?.(keys);
    const spelling = span && document.text.slice(span.start, span.end);
    return [buildEntry(context, { client, value, spec, project, name, scope, at, path, keys, siblings, spelling })];
  });
}

function parkedEntry(context: Context, client: Client, parked: Parked): Entry[] {
  const { name, scope, project, place, path, value } = parked;
  const usual = serverFile(context, client, { scope, project });
  if (!usual) return [];
  const [at, spec] = [{ ...usual, place }, readEntry(usual.dialect, value)];
  return [{ ...buildEntry(context, { client, value, spec, project, name, scope, at, path, keys: [] }), parked }];
}

function buildEntry(context: Context, found: Omit<Entry, 'key' | 'inProject'>): Entry {
  const { name, scope, at, path } = found;
  const key = makeReceiptKey(context, { place: at.place, path });
  const receipt = receiptsByKey(context).get(key);
  const setup = setupsById(context.state).get(receipt?.owners[0]?.setup ?? '');
  const inProject = scope !== 'user' && at.prefix.length === 0;
  const written = withWrittenType(at.dialect, found.value, receipt?.value);
  const spec = written === found.value ? found.spec : readEntry(at.dialect, written);
  const entry = {
    ...found,
    spec,
    name: receipt?.name ?? name,
    scope: setup?.scope ?? scope,
    key,
    inProject,
    receipt,
    setup,
  };
  const locals = inProject && !receipt ? context.state.created[context.real(at.place.file)]?.locals : undefined;
  return locals?.some((each) => equal(each, path)) ? { ...entry, scope: 'local', at: forLocalCopy(at) } : entry;
}

/** Adds the client settings that are stored outside the entry: off switches, tool filters and the allowlist. */
async function withSettings(context: Context, entry: Entry): Promise<Entry> {
  const { client, spec, parked } = entry;
  if (!spec || !(client.switches ?? client.deny ?? parked)) return entry;
  const [switches, { denied, only }] = [await switchesSet(context, entry), await toolRules(context, entry)];
  return {
    ...entry,
    switches,
    isBlocked: (await obstacleTo(context, client, entry, entry.at.place.file))?.code === 'not-allowed',
    spec: {
      ...spec,
      ...((parked ?? switches[0]) && { disabled: true }),
      ...(only && { onlyTools: only }),
      ...(denied.length > 0 && { denyTools: unique([...(spec.denyTools ?? []), ...denied]) }),
    },
  };
}
