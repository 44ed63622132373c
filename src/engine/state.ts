import path from 'node:path';
import type { Format } from '../formats/document.ts';
import type { Made, Path } from '../formats/edit.ts';
import type { Json, JsonMap } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { folders } from '../host/folders.ts';
import { type Host, tilde } from '../host/host.ts';
import { MiB, readBytes, realPath } from '../host/read.ts';
import { writePrivate } from '../host/write.ts';
import type { Launcher } from '../launch/resolve.ts';
import type { Manifest, Scope } from '../manifest/schema.ts';

/** receipts.json: what mcprig has set up on this machine. It holds no secret. */
export interface State {
  version: 1;
  setups: Setup[];
  receipts: Receipt[];
  /** By file: what mcprig had to create around its values. */
  created: Record<string, Created>;
  /** The runs that `undo` can reverse, oldest first, each with the earlier journals that its receipts name. */
  history: { id: string; needs: string[] }[];
  /** The last run that was committed. A pending journal of any other run was interrupted. */
  lastRun?: string;
  /** Migration steps that the user silenced, each with the hash of its entry. */
  ignored: Record<string, string>;
}

/** One manifest, applied at one scope. */
export interface Setup {
  id: string;
  name?: string;
  source?: string;
  piped?: true;
  scope: Scope;
  project?: string;
  /** The file that `--config-file` named. */
  configFile?: string;
  folder: string;
  manifest: Manifest;
  rules?: string;
  /** Whether it follows the manifest's `clients`, or else all found; and the clients that flags added or skipped. */
  follows: boolean;
  named: string[];
  skipped: string[];
  /** Servers that were taken out of one client, or (with no client) taken over by another set-up. */
  excluded: { server: string; client?: string }[];
  /** By the list of candidates that was resolved, as JSON. */
  launchers: Record<string, Launcher>;
}

export type Kind = 'server' | 'hook' | 'rules' | 'permission' | 'exclude' | 'secret' | 'line';

export interface Owner {
  setup: string;
  client: string;
}

/** A file, and how to write it. */
export interface Place {
  file: string;
  format: Format;
  /** Take the client's `<file>.lock` while writing. */
  locked?: true;
  /** A new file is for a team, so not 0600. */
  shared?: true;
  /** It holds secrets: never shown, and its folders are 0700. */
  secret?: true;
}

/** What mcprig last wrote for one claim. */
export interface Receipt {
  kind: Kind;
  name: string;
  place: Place;
  path: Path;
  /** Tells apart the hooks of one event. */
  tag?: string;
  value: Json;
  owners: Owner[];
  /** How a hook's group is made, in a client that has groups. */
  group?: Group;
  /** The value was there before mcprig, so removal puts it back as it was. */
  adopted?: true;
  /** The run that first wrote it. Its journal holds what stood there before. */
  run?: string;
}

export interface Group {
  fields: JsonMap;
  positional?: true;
}

export interface Created {
  file?: true;
  /** The file was there, but blank. */
  blank?: true;
  folders?: string[];
  scaffold?: JsonMap;
  containers: Made[];
}

export function emptyState(): State {
  return { version: 1, setups: [], receipts: [], created: {}, history: [], ignored: {} };
}

export function loadState(host: Host): State {
  return { ...emptyState(), ...readStored<State>(host, statePath(host, 'receipts.json')) };
}

export async function saveState(host: Host, state: State): Promise<void> {
  await writePrivate(statePath(host, 'receipts.json'), `${JSON.stringify(state)}\n`);
}

export function statePath(host: Host, ...parts: string[]): string {
  return path.join(folders(host).state, ...parts);
}

/** Reads one of mcprig's own files, and refuses one that it might misread. */
export function readStored<Stored extends { version: 1 }>(host: Host, file: string): Stored | undefined {
  const shown = tilde(host, file);
  const text = readBytes(file, 512 * MiB, shown)?.toString();
  if (text === undefined) return undefined;
  let stored: Stored | undefined;
  try {
    stored = JSON.parse(text);
  } catch {
    // The parser's message might quote a secret.
  }
  if (stored?.version === 1) return stored;
  if (Number(stored?.version) > 1) throw new Failure(`${shown} was written by a newer mcprig.`, 'Upgrade mcprig.');
  throw new Failure(
    `${shown} is damaged.`,
    'Restore it, or move it away: `mcprig setup` then adopts the entries that it finds.',
  );
}

/** The same for the same part of the same real file. Not stored, because a file may become a link later. */
export function keyOf({ place, path, tag }: Pick<Receipt, 'place' | 'path' | 'tag'>): string {
  return JSON.stringify([realPath(place.file), path, tag]);
}

/** The server that a receipt is for, if it is for one. */
export function serverOf({ kind, name }: Receipt): string | undefined {
  return kind === 'server' ? name : kind === 'permission' ? name.slice(0, name.lastIndexOf('/')) : undefined;
}

export function setupLabel(host: Host, setup: Setup): string {
  return setup.name ?? tilde(host, setup.source ?? '');
}

export function sameOwner(a: Owner, b: Owner): boolean {
  return a.setup === b.setup && a.client === b.client;
}
