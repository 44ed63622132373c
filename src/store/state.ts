import path from 'node:path';
import type { ZodMiniType } from 'zod/mini';
import type { Format, OldBlock } from '../formats/document.ts';
import type { Made } from '../formats/editor.ts';
import type { Path } from '../formats/path.ts';
import { type Json, type JsonMap, unique } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { folders } from '../host/folders.ts';
import { type Host, tilde } from '../host/host.ts';
import { MiB, readBytes } from '../host/read.ts';
import { writePrivate } from '../host/write.ts';
import type { Via } from '../launch/remote.ts';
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
  /** The home folder that these paths are for: as given, and with links followed. */
  home?: [string, string];
  /** Each time that the home folder or a project was found to have moved, oldest first. */
  moves?: Move[];
  /** Runs whose journals are lost, once the user has been told. */
  lostRuns?: string[];
  /** Hand-made servers that were removed from one client, so that `sync` leaves them out of it. See `keptOutId`. */
  keptOut?: string[];
}

/** One manifest, applied at one scope. It is stored as one flat object. */
export type Setup = SetupSource & SetupChoices & SetupCache;

/** What is set up, and where. */
interface SetupSource {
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
  /** The repository or URL that the manifest came from. It is stored only once the user has agreed to the manifest. */
  origin?: string;
  /** The registry's record that it was made from, and the way in which it runs that server. A `server.json` has its `file`. */
  record?: { name: string; version: string; way: string; file?: string };
  /** The commit that it was made from, and the branch or tag that `update` follows. */
  git?: { commit: string; ref?: string };
  /** The project's manifest that lists it under `include`, and its text there. */
  includedBy?: { file: string; as?: string };
  /** By client id: rules in place of `rules`, or false for none. */
  clientRules?: Record<string, string | false>;
  /** At project scope: the servers that mcprig.local.json switches off for this user. */
  idle?: string[];
  /** It is one server of the machine's file, and is removed when that file no longer has the server. */
  declared?: true;
  /** Its source, as listed under `include` in the machine's file. It is removed when no longer listed. */
  included?: string;
}

/** What the user chose. It outlasts a change of the manifest. */
export interface SetupChoices {
  /** `follows`: it uses the manifest's `clients`, or else all detected ones. Flags add to `named` and `skipped`. */
  follows: boolean;
  named: string[];
  skipped: string[];
  /** Servers that were taken out of one client, or (with no client) taken over by another setup. */
  excluded: { server: string; client?: string }[];
  /** Used instead of `id` to name its secret files, after it took over another source's name. */
  secretsKey?: string;
  /** By server: the id of its secret file. */
  secretIds?: Record<string, string>;
  /** The answers to its plain inputs, and the optional inputs that have none. */
  answers?: Record<string, string>;
  omitted?: string[];
  /** How its remote servers are reached, where the user has chosen: by server. */
  via?: Record<string, Via>;
  /** By remote server and name: the secrets that are stored, for all clients or only for those that use the bridge. */
  keys?: Record<string, Record<string, 'all' | 'bridge'>>;
  /** The user has agreed that its credentials go over plain HTTP. */
  allowHttp?: true;
  /** `setup --adopt` made it from the user's own entries. `gaps` are the clients that it leaves out only because they lacked it then. */
  adoption?: { gaps: string[] };
}

/** What was found on this machine, and can be found again. */
interface SetupCache {
  /** By server, from its probe: the seconds that a client must wait for its start, and the tools that `*` stands for. */
  probed?: Record<string, { startSeconds?: number; tools?: string[] }>;
  /** By the list of candidates that was resolved, as JSON. */
  launchers: Record<string, Launcher>;
  /** Identifies its project's folder, even after a rename. */
  projectId?: string;
  /** The main checkout, if its project is a linked git worktree. */
  repository?: string;
}

export interface Move {
  from: string;
  to: string;
}

export type KindName =
  | 'server'
  | 'hook'
  | 'rules'
  | 'permission'
  | 'exclude'
  | 'secret'
  | 'line'
  | 'switch'
  | 'copy'
  | 'file'
  | 'declaration'
  | 'network'
  | 'mention'
  | 'skill'
  | 'asset'
  | 'link'
  | 'setting'
  | 'pack';

export interface Owner {
  setup: string;
  client: string;
}

/** A file, and how to write it. */
export interface ConfigFile {
  file: string;
  format: Format;
  /** Take the client's `<file>.lock` while writing. */
  locked?: true;
  /** A new file is for a team, so not 0600. */
  shared?: true;
  /** It is a project's file, and the entry is a local-scope copy that no setup owns. */
  local?: true;
  /** It holds secrets: never shown, and its folders are 0700. */
  secret?: true;
  /** The first and last lines of blocks in it that another installer wrote. */
  oldBlocks?: OldBlock[];
}

/** What mcprig last wrote for one claim. */
export interface Receipt {
  kind: KindName;
  name: string;
  place: ConfigFile;
  /** For a hook, the path of its event's list. */
  path: Path;
  /** Tells apart the hooks of one event. */
  tag?: string;
  value: Json;
  owners: Owner[];
  /** How a hook's group is made, in a client that has groups. */
  group?: Group;
  /** The value was there before mcprig, so removal puts it back as it was. */
  adopted?: true;
  /** What was there before was another server, of which nothing was kept. Removal puts that back whole. */
  replaced?: true;
  /** The run that first wrote it. That run's journal holds the previous value. */
  run?: string;
  /** The server was switched off because its manifest says so, and is switched on again when that changes. */
  off?: true;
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
  /** How containers that were there, but empty, were written; with an empty path, a blank file. */
  empties?: { path: Path; text: string }[];
  /** Hook groups that were left empty, so that the groups after them keep their positions. */
  placeholders?: number;
  /**
   * The local-scope copies in this file. They have no receipt, and would otherwise be mistaken for a team's entries.
   */
  locals?: Path[];
}

export function emptyState(): State {
  return { version: 1, setups: [], receipts: [], created: {}, history: [], ignored: {} };
}

export async function saveState(host: Host, state: State, guard: () => void): Promise<void> {
  await writePrivate(statePath(host, 'receipts.json'), `${JSON.stringify(state)}\n`, guard);
}

export function statePath(host: Host, ...parts: string[]): string {
  return path.join(folders(host).state, ...parts);
}

/** Reads one of mcprig's own files, and refuses one that it might misread. */
export function readStored<Stored extends { version: 1 }>(
  host: Host,
  file: string,
  shape: ZodMiniType,
): Stored | undefined {
  const shown = tilde(host, file);
  const text = readBytes(file, 512 * MiB, shown)?.toString();
  if (text === undefined) return undefined;
  let stored: Stored | undefined;
  try {
    stored = JSON.parse(text);
    if (stored?.version === 1 && shape.safeParse(stored).success) return stored;
  } catch {
    // The parser's message might quote a secret.
  }
  if (Number(stored?.version) > 1)
    throw new Failure('newer-format', `${shown} was written by a newer mcprig.`, 'Upgrade mcprig.');
  throw new Failure(
    'damaged-state',
    `${shown} is damaged.`,
    'Restore it, or move it away: `mcprig setup` then adopts the entries that it finds.',
  );
}

/** A key that identifies one part of one real file. Not stored, because a file may become a link later. */
export function makeReceiptKey(
  disk: { real: (file: string) => string },
  { place, path, tag }: Pick<Receipt, 'place' | 'path' | 'tag'>,
): string {
  return JSON.stringify([disk.real(place.file), path, tag]);
}

export function sameOwner(a: Owner, b: Owner): boolean {
  return a.setup === b.setup && a.client === b.client;
}

export function listOwnerClients(owners: Owner[]): string[] {
  return unique(owners.map((owner) => owner.client));
}

export type Placement = Pick<Setup, 'scope' | 'project'> & Partial<Setup>;
