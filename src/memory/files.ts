import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { sha256 } from '../formats/sha256.ts';
import { Failure } from '../host/failure.ts';
import { type Host, within } from '../host/host.ts';
import { exists, realPath, tryStat } from '../host/read.ts';
import type { Database, Entry } from './database.ts';
import { deleteEntry, getPagesKey, insertEntry } from './entries.ts';
import type { Progress } from './jobs.ts';
import { limits } from './limits.ts';
import { listFiles, readText, type SkipReason } from './walk.ts';
import type { Workspace } from './workspace.ts';

export interface IndexReport {
  indexed: number;
  unchanged: number;
  removed: number;
  skipped: Record<string, number>;
}

interface Chunk {
  line: number;
  text: string;
}

export interface Page {
  path: string;
  chunks: Chunk[];
  cursor?: string;
  next?: string;
}

/** A resolved path: `name` is relative to the workspace's folder `root`, with `/` separators. */
export interface Place {
  root: string;
  name: string;
  /** The path as the caller wrote it, for messages. */
  given: string;
}

// Files are committed a few at a time: a sync for each is slow, and one long transaction would hold up other clients.
const BATCH_FILES = 16;
const CLOCK_TICK_MS = 20;

interface Indexer {
  host: Host;
  database: Database;
  signal: AbortSignal;
  progress?: Progress;
}

/** Makes the index match what is now at a path: adds, replaces and removes. A file is never half indexed. */
export async function indexPlace(
  { host, database, signal, progress }: Indexer,
  { root, name: top, given }: Place,
): Promise<IndexReport> {
  const report: IndexReport = { indexed: 0, unchanged: 0, removed: 0, skipped: {} };
  let refusal: SkipReason | undefined;
  const skip = (name: string, reason: SkipReason): void => {
    report.skipped[reason] = (report.skipped[reason] ?? 0) + 1;
    if (isUnder(name, top)) refusal = reason;
  };
  const names = await listFiles(host, root, top, skip);

  const sql = 'SELECT path FROM entries WHERE workspace = ? AND path IS NOT NULL AND part = 0';
  const before = database.all<{ path: string }>(sql, root).map((row) => row.path);
  const stale = new Set(before.filter((name) => isUnder(top, name)));
  if (stale.size === 0 && !exists(path.join(root, top))) {
    throw new Failure('memory', `${given}: no such file or folder.`, "Give a path inside the workspace's folder.");
  }

  await putFiles({ database, signal, progress }, root, names, stale, (name, outcome) =>
    outcome === 'indexed' || outcome === 'unchanged' ? void report[outcome]++ : skip(name, outcome),
  );
  if (refusal && stale.size === 0) {
    throw new Failure(
      'memory',
      `${given} was not indexed: ${refusal}.`,
      'Index a text file that holds no secret and that git would not ignore.',
    );
  }
  return { ...report, removed: stale.size };
}

/** Indexes these files, and then drops those of `stale` that were not among them. */
async function putFiles(
  { database, signal, progress }: Omit<Indexer, 'host'>,
  root: string,
  names: string[],
  stale: Set<string>,
  tell: (name: string, outcome: 'indexed' | 'unchanged' | SkipReason) => void = () => {},
): Promise<void> {
  for (let start = 0; start < names.length; start += BATCH_FILES) {
    const batch = names
      .slice(start, start + BATCH_FILES)
      .map((name) => ({ name, stamp: readFileStamp(path.join(root, name)), read: readText(path.join(root, name)) }));
    database.write(() => {
      for (const { name, stamp, read } of batch) {
        if ('skip' in read) {
          tell(name, read.skip);
          continue;
        }
        const { id, outcome } = putFile(database, root, name, read.text);
        database.run(
          'INSERT OR REPLACE INTO stamps SELECT key, ? FROM entries WHERE id = ? AND part = 0',
          stamp ?? '',
          id,
        );
        tell(name, outcome);
        stale.delete(name);
      }
      progress?.(Math.min(start + BATCH_FILES, names.length), names.length);
    });
    await setImmediate(); // Yields, so that other calls and a cancellation are handled.
    signal.throwIfAborted();
  }
  database.write(() => {
    for (const name of stale) deleteEntry(database, idOfFile(database, root, name) ?? '');
  });
}

/**
 * A stamp that changes whenever the file does. Undefined if the file is gone, or was changed so recently that another
 * change could get the same timestamp.
 */
function readFileStamp(file: string): string | undefined {
  const stats = tryStat(file);
  return stats && Math.abs(Date.now() - stats.ctimeMs) > CLOCK_TICK_MS
    ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`
    : undefined;
}

/** Reads the workspace's indexed files again where they have changed, and drops those that are gone or may no longer be indexed. */
export async function refreshIndex(indexer: Indexer, { folder: root }: Workspace): Promise<void> {
  if (!root) return;
  const sql =
    'SELECT path, stamp FROM entries LEFT JOIN stamps USING (key) WHERE workspace = ? AND path IS NOT NULL AND part = 0';
  const changed = indexer.database
    .all<{ path: string; stamp: string | null }>(sql, root)
    .flatMap(({ path: name, stamp }) => (stamp === readFileStamp(path.join(root, name)) ? [] : [name]));
  if (changed.length > 0)
    await putFiles(indexer, root, await listFiles(indexer.host, root, '', () => {}, changed), new Set(changed));
}

export function readIndexedFile(database: Database, workspace: Workspace, given: string, cursor?: string): Page {
  const isPage = /^https?:\/\//i.test(given);
  const { root, name } = isPage
    ? { root: getPagesKey(workspace), name: URL.parse(given.replace(/#.*/s, ''))?.href ?? given }
    : locate(workspace, given);
  const id = idOfFile(database, root, name);
  if (!id && isPage) throw new Failure('memory', `${given} is not a stored page.`, 'Call ingest_url with it first.');
  if (!id) throw new Failure('memory', `${given} is not an indexed file.`, 'Call index with that path first.');
  const first = cursor === undefined ? 0 : Number(new RegExp(`^${id}:(\\d{1,9})$`).exec(cursor)?.[1] ?? Infinity);
  const sql = 'SELECT line, content FROM entries WHERE id = ? AND part >= ? ORDER BY part LIMIT ?';
  const rows = database.all<Entry>(sql, id, first, limits.pageChunks + 1);
  if (rows.length === 0) {
    throw new Failure(
      'memory',
      `That cursor does not match the indexed version of ${name}.`,
      'Call read_file without a cursor.',
    );
  }

  const chunks: Chunk[] = [];
  let length = 0;
  for (const { line, content } of rows.slice(0, limits.pageChunks)) {
    length += content.length;
    if (length > limits.page) break;
    chunks.push({ line: line ?? 1, text: content });
  }
  if (chunks.length === rows.length) return { path: name, chunks };
  const onward = cursorAt(id, first + chunks.length);
  const next = `More follows. Call read_file again with the same path and the cursor "${onward}".`;
  return { path: name, chunks, cursor: onward, next };
}

/** A file's id changes with its text, so a cursor cannot lead into another version of it. */
export function cursorAt(id: string, part: number): string {
  return `${id}:${part}`;
}

export function locate({ folder: root }: Workspace, given: string): Place {
  if (!root) {
    throw new Failure(
      'memory',
      'The shared default workspace has no folder, so it has no files.',
      "Pass `workspace`: the absolute path of the project's root folder, which cannot be the home folder.",
    );
  }
  const relative = within(root, realPath(path.resolve(root, given)));
  if (relative === undefined)
    throw new Failure('memory', `${given} leads outside the workspace.`, 'Give a path inside it.');
  return { root, name: relative.split(path.sep).join('/'), given };
}

function isUnder(folder: string, name: string): boolean {
  return folder === '' || name === folder || name.startsWith(`${folder}/`);
}

function idOfFile(database: Database, root: string, name: string): string | undefined {
  return database.all<Entry>('SELECT id FROM entries WHERE workspace = ? AND path = ? AND part = 0', root, name)[0]?.id;
}

/** Replaces what is indexed under a name, within the caller's transaction. */
export function putFile(
  database: Database,
  root: string,
  name: string,
  text: string,
): { id: string; outcome: 'indexed' | 'unchanged' } {
  const id = sha256(`${root}\0${name}\0${text}`).slice(0, 16);
  const old = idOfFile(database, root, name);
  if (old === id) return { id, outcome: 'unchanged' };
  if (old) deleteEntry(database, old);
  for (const [part, { line, text: content }] of splitIntoChunks(text).entries()) {
    // The name is searchable once, or a search for it would return every chunk.
    insertEntry(database, { id, part, workspace: root, path: name, line, tags: '[]', content }, part === 0 ? name : '');
  }
  return { id, outcome: 'indexed' };
}

/** Pieces that join to the text, cut after a line where possible, else after a space. */
function splitIntoChunks(text: string): Chunk[] {
  const chunks: Chunk[] = [];
  let line = 1;
  let start = 0;
  do {
    let piece = text.slice(start, start + limits.chunk);
    if (start + piece.length < text.length) {
      const whole = piece.isWellFormed() ? piece.length : piece.length - 1;
      piece = piece.slice(0, piece.lastIndexOf('\n') + 1 || piece.lastIndexOf(' ') + 1 || whole);
    }
    chunks.push({ line, text: piece });
    line += piece.split('\n').length - 1;
    start += piece.length;
  } while (start < text.length);
  return chunks;
}
