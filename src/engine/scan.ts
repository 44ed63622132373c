import path from 'node:path';
import type { Client } from '../clients/client.ts';
import { type Launch, launchOf } from '../clients/dialect.ts';
import { clients } from '../clients/registry.ts';
import type { Document } from '../formats/document.ts';
import { locate, type Path, read } from '../formats/edit.ts';
import { secretsIn } from '../formats/secrets.ts';
import { isMap, type Json, unique, valueAt } from '../formats/value.ts';
import type { Failure } from '../host/failure.ts';
import { mainCheckout, projectRoot } from '../host/git.ts';
import { exists, realPath } from '../host/read.ts';
import type { Stored } from '../launch/as-client.ts';
import type { Scope } from '../manifest/schema.ts';
import { fileFailure, type Snapshot } from './files.ts';
import { containerIn, entryPath, isInstalled, type ServerPlace, serverPlace, where } from './places.ts';
import { isSelected, note, type Run } from './run.ts';
import { keyOf, type Receipt, type Setup } from './state.ts';

/** A server in a client's file, whoever put it there. */
export interface Entry extends Stored {
  name: string;
  scope: Scope;
  at: ServerPlace;
  path: Path;
  /** Its keys in the file as it is now. */
  keys: (string | number)[];
  launch: Launch | undefined;
  /** It stands in a file inside a project, so someone else may have written it. */
  inProject: boolean;
  receipt?: Receipt;
  setup?: Setup;
}

export interface ScannedFile {
  client: Client;
  file: string;
  snapshot?: Snapshot;
  failure?: Failure;
}

export interface Scan {
  entries: Entry[];
  files: ScannedFile[];
}

interface Spot {
  scope: Scope;
  project?: string;
  at: ServerPlace;
}

/** Every entry of the selected clients: at user scope, in this project, and in each project that is known. */
export async function scan(run: Run, everyClient = false): Promise<Scan> {
  const result: Scan = { entries: [], files: [] };
  const receipts = new Map(run.state.receipts.map((receipt) => [keyOf(receipt), receipt]));
  for (const client of clients.filter((each) => everyClient || isSelected(run.options, each.id))) {
    for (const spot of spotsOf(run, client)) {
      const { place } = spot.at;
      const scanned: ScannedFile = { client, file: place.file };
      try {
        scanned.snapshot = await run.open(place);
        if (!scanned.snapshot.bytes) continue;
        const { document } = scanned.snapshot;
        for (const inner of [spot, ...projectsIn(document, client, spot)]) {
          result.entries.push(...entriesAt(run, client, inner, document, receipts));
        }
      } catch (error) {
        scanned.failure = fileFailure(run.host, place, error);
      }
      result.files.push(scanned);
    }
  }
  for (const entry of result.entries) for (const value of secretsIn(entry.value, false)) run.secrets.add(value);
  const { scope } = run.options;
  return { ...result, entries: result.entries.filter((entry) => everyClient || !scope || entry.scope === scope) };
}

/** A scan that goes on past a file that it cannot read, with a warning. */
export async function scanAndTell(run: Run): Promise<Scan> {
  const scanned = await scan(run);
  for (const { client, failure } of scanned.files) {
    if (failure) note(run, 'warn', `${client.name} was passed over. ${failure.message} ${failure.fix ?? ''}`.trim());
  }
  return scanned;
}

/** The project that the user stands in, if any. */
export function currentProject(run: Run): string | undefined {
  return projectRoot(run.host, run.host.cwd);
}

/** The current project, and each that has a set-up. */
export function knownProjects(run: Run): string[] {
  return unique([currentProject(run), ...run.state.setups.map((setup) => setup.project)]).filter(
    (each) => each !== undefined,
  );
}

/** Whether a client started here would see the entry. */
export function isVisibleHere(run: Run, entry: Entry): boolean {
  const here = currentProject(run);
  return entry.scope === 'user' || (here !== undefined && [here, mainCheckout(here)].includes(entry.project ?? ''));
}

/** The same for clients that share a file. */
export function entryKey(entry: Entry): string {
  return keyOf({ place: entry.at.place, path: entry.path });
}

function spotsOf(run: Run, client: Client): Spot[] {
  const { host, state } = run;
  const projects = knownProjects(run);
  const scopes: Scope[] = client.files.local && !client.localKeys ? ['local', 'project'] : ['project'];
  const targets = [
    { scope: 'user' as const },
    ...state.setups.filter((setup) => setup.configFile && setup.named.includes(client.id)),
    ...projects.flatMap((project) => scopes.map((scope) => ({ scope, project }))),
  ] as Pick<Setup, 'scope' | 'project' | 'configFile'>[];
  const spots = targets.flatMap((target) => {
    const at = serverPlace(host, client, target);
    const { scope } = target;
    const project = scope === 'user' ? undefined : target.project;
    const files = at ? [at.place.file, ...(client.alsoReads?.[scope]?.(where(host, project)) ?? [])] : [];
    return files.map((file) => ({ scope, project, at: { ...at, place: { ...at?.place, file } } as ServerPlace }));
  });
  // Copilot reads Claude Code's .mcp.json; that file alone does not show that either is in use.
  const isUsed = (spot: Spot): boolean =>
    spot.scope === 'user' || !sharesFile(run, client, spot) || isInstalled(host, client);
  return spots.filter(
    (spot, at) =>
      isUsed(spot) && spots.findIndex((other) => realPath(other.at.place.file) === realPath(spot.at.place.file)) === at,
  );
}

/** Whether a client earlier in the list reads the same file. */
function sharesFile(run: Run, client: Client, spot: Spot): boolean {
  const earlier = clients.slice(0, clients.indexOf(client));
  const { file } = spot.at.place;
  return exists(file) && earlier.some((other) => serverPlace(run.host, other, spot)?.place.file === file);
}

/** Claude Code keeps each project's local servers in its user file. */
function projectsIn(document: Document, client: Client, spot: Spot): Spot[] {
  if (!client.localKeys || spot.scope !== 'user') return [];
  const above = client.localKeys('').slice(0, -1);
  const projects = document.peek(above);
  return Object.keys(isMap(projects) ? projects : {})
    .filter((key) => isMap(document.peek([...above, key])))
    .map((key) => ({ scope: 'local', project: path.normalize(key), at: { ...spot.at, prefix: [...above, key] } }));
}

function entriesAt(run: Run, client: Client, spot: Spot, document: Document, receipts: Map<string, Receipt>): Entry[] {
  const { at, project } = spot;
  const container = containerIn(document, client, at.prefix);
  locate(document, entryPath(client, container, '')); // Refuses a container of the wrong shape.
  const servers = read(document, container) ?? {};
  const members: [string | number, Json][] = Array.isArray(servers) ? [...servers.entries()] : Object.entries(servers);
  return members.flatMap(([key, value]) => {
    const name = client.listed ? valueAt(value, ['name']) : key;
    const launch = launchOf(at.dialect, value);
    // Built-in extensions share the container with servers in some clients.
    const isExtension = !launch && (client.dialect.explicit || client.listed);
    if (typeof name !== 'string' || isExtension) return [];
    const own = entryPath(client, container, name);
    const receipt = receipts.get(keyOf({ place: at.place, path: own }));
    const setup = run.state.setups.find((each) => each.id === receipt?.owners[0]?.setup);
    const inProject = spot.scope !== 'user' && at.prefix.length === 0;
    const scope = setup?.scope ?? spot.scope;
    return [
      {
        client,
        dialect: at.dialect,
        value,
        project,
        name,
        scope,
        at,
        path: own,
        keys: [...container, key],
        launch,
        inProject,
        receipt,
        setup,
      },
    ];
  });
}
