import { randomBytes } from 'node:crypto';
import { Failure } from '../host/failure.ts';
import type { Database, Entry } from './database.ts';
import { putVector } from './embeddings.ts';
import { limits } from './limits.ts';
import { deriveTags, extractTerms } from './words.ts';
import type { Workspace } from './workspace.ts';
import { PERSONAL } from './workspace.ts';

export interface Memory {
  id: string;
  content: string;
  tags: string[];
  created: string;
  personal?: true;
}

export interface Note {
  content: string;
  tags?: string[];
  /** The id of the memory that it corrects. */
  replaces?: string;
  /** Default: the same as the memory that it replaces, else false. */
  personal?: boolean;
}

/** Stores a memory with its vector, and deletes the one that it replaces. A duplicate text keeps its existing id. */
export function storeMemory(
  database: Database,
  workspace: Workspace,
  note: Note,
  vector?: Int8Array,
): Pick<Memory, 'id' | 'tags' | 'personal'> {
  const { content, tags: ownTags = [], replaces, personal } = note;
  return database.write(() => {
    const old = replaces === undefined ? undefined : lookUpEntry(database, workspace, replaces);
    if (old?.path) throw notAMemory(old);
    // On a retried call, the replaced memory is already gone and the new one already exists.
    const earlier = old ?? (replaces === undefined ? undefined : findSameText(database, PERSONAL, content));
    const filed = (personal ?? earlier?.workspace === PERSONAL) ? PERSONAL : workspace.project;
    const same = findSameText(database, filed, content);
    if (replaces !== undefined && !old && !same) throw unknownId(replaces);
    if (old && old.id !== same?.id) deleteEntry(database, old.id);
    const tags = same ? addTags(database, same, ownTags) : withDerivedTags(content, ownTags);
    const row = {
      id: same?.id ?? randomBytes(8).toString('hex'),
      part: 0,
      workspace: filed,
      path: null,
      line: null,
      content,
    };
    if (!same) insertEntry(database, { ...row, tags: JSON.stringify(tags) }, ownTags.join(' '));
    if (vector) putVector(database, row, vector);
    return { id: row.id, tags, ...(filed === PERSONAL && { personal: true }) };
  });
}

export function withDerivedTags(content: string, ownTags: string[]): string[] {
  const own = new Set(ownTags.map((tag) => tag.toLowerCase()));
  return [...new Set(ownTags), ...deriveTags(content, limits.derivedTags, limits.tag).filter((tag) => !own.has(tag))];
}

export function findSameText(database: Database, filed: string, content: string): Entry | undefined {
  const sql = `SELECT * FROM entries INDEXED BY same_text WHERE path IS NULL AND workspace = ?1
    AND substr(content, 1, 32) = substr(?2, 1, 32) AND substr(content, -32) = substr(?2, -32) AND content = ?2 LIMIT 1`;
  return database.all<Entry>(sql, filed, content)[0];
}

/** Returns all the memory's tags. */
export function addTags(database: Database, entry: Entry, more: string[]): string[] {
  const tags: string[] = JSON.parse(entry.tags);
  const added = [...new Set(more)].filter((tag) => !tags.some((own) => own.toLowerCase() === tag.toLowerCase()));
  if (added.length > 0) setTags(database, entry, [...tags, ...added]);
  return [...tags, ...added];
}

export function setTags(database: Database, { key, content }: Entry, tags: string[]): void {
  database.run('UPDATE entries SET tags = ? WHERE key = ?', JSON.stringify(tags), key);
  database.run(
    'UPDATE terms SET body = ?, labels = ? WHERE rowid = ?',
    extractTerms(content),
    extractTerms(tags.join(' ')),
    key,
  );
}

export function getMemory(database: Database, workspace: Workspace, id: string): Memory {
  const entry = findEntry(database, workspace, id);
  if (entry.path !== null) throw notAMemory(entry);
  return toMemory(entry);
}

function notAMemory({ id, path }: Entry): Failure {
  return new Failure('memory', `${id} is the indexed file ${path}, not a memory.`, 'Call read_file with that path.');
}

/** Deletes a memory, or the indexed copy of a file, and erases its text from the database's files. */
export function forgetEntry(database: Database, workspace: Workspace, id: string): void {
  database.write(() => {
    deleteEntry(database, findEntry(database, workspace, id).id);
    // The full-text index only marks a row as deleted, and keeps its words until it is merged.
    database.run("INSERT INTO terms (terms) VALUES ('optimize')");
  });
  // The text is still in free pages, in the unused parts of others, and in the log.
  database.open().exec('VACUUM; PRAGMA wal_checkpoint(TRUNCATE)');
}

export function toMemory({ id, content, tags, created, workspace }: Entry): Memory {
  return { id, content, tags: JSON.parse(tags), created, ...(workspace === PERSONAL && { personal: true }) };
}

/** Adds a row and its terms, within the caller's transaction. `labels` is searchable besides the content. */
export function insertEntry(
  database: Database,
  entry: Omit<Entry, 'key' | 'created'> & { created?: string },
  labels: string,
): void {
  const { id, part, workspace, path, line, tags, content, created = new Date().toISOString() } = entry;
  const key = database.run(
    'INSERT INTO entries (id, part, workspace, path, line, created, tags, content) VALUES (?, ?, ?, ?, ?, ?, ?, ?)',
    id,
    part,
    workspace,
    path,
    line,
    created,
    tags,
    content,
  );
  database.run(
    'INSERT INTO terms (rowid, body, labels) VALUES (?, ?, ?)',
    key,
    extractTerms(content),
    extractTerms(labels),
  );
}

export function deleteEntry(database: Database, id: string): void {
  database.run('DELETE FROM terms WHERE rowid IN (SELECT key FROM entries WHERE id = ?)', id);
  database.run('DELETE FROM entries WHERE id = ?', id);
}

/** The SQL condition for the rows that a workspace may see. Its values are `scopeOf(workspace)`. */
export const inScope = `iif(path IS NULL, workspace IN (?, '${PERSONAL}'), workspace IN (?, ?))`;

export const entryKinds = { notes: 'path IS NULL', files: 'path IS NOT NULL' } as const;
export type EntryKind = keyof typeof entryKinds;

export function getScopeValues(workspace: Workspace): [project: string, folder: string | null, pages: string] {
  return [workspace.project, workspace.folder ?? null, getPagesKey(workspace)];
}

/** The workspace key for a project's web pages. Under the project's own key, `index` would drop them as deleted. */
export function getPagesKey({ project }: Workspace): string {
  return `pages:${project}`;
}

/** The SQL condition for the rows that have all of some tags. Its values are their JSON array, twice. */
export const hasTags = `(? = '[]' OR NOT EXISTS (
  SELECT 1 FROM json_each(?) AS wanted WHERE lower(wanted.value) NOT IN (SELECT lower(value) FROM json_each(tags))
))`;

function lookUpEntry(database: Database, workspace: Workspace, id: string): Entry | undefined {
  return database.all<Entry>(
    `SELECT * FROM entries WHERE id = ? AND part = 0 AND ${inScope}`,
    id,
    ...getScopeValues(workspace),
  )[0];
}

function findEntry(database: Database, workspace: Workspace, id: string): Entry {
  const entry = lookUpEntry(database, workspace, id);
  if (!entry) throw unknownId(id);
  return entry;
}

function unknownId(id: string): Failure {
  return new Failure(
    'memory',
    `This workspace has no memory with the id ${id}.`,
    'Check the workspace, or call search to find the id.',
  );
}

export function countMemories(count: number): string {
  return count === 1 ? '1 memory' : `${count} memories`;
}
