import { randomBytes } from 'node:crypto';
import { Failure } from '../host/failure.ts';
import type { Database, Entry } from './database.ts';
import { putVector } from './embeddings.ts';
import { limits } from './limits.ts';
import { deriveTags, extractTerms } from './words.ts';
import type { Workspace } from './workspace.ts';

export interface Memory {
  id: string;
  content: string;
  tags: string[];
  created: string;
}

/** Commits a memory together with its vector, if it has one. */
export function storeMemory(
  database: Database,
  workspace: Workspace,
  { content, tags: ownTags = [] }: { content: string; tags?: string[] },
  vector?: Int8Array,
): Pick<Memory, 'id' | 'tags'> {
  const id = randomBytes(8).toString('hex');
  const own = new Set(ownTags.map((tag) => tag.toLowerCase()));
  const derived = deriveTags(content, limits.derivedTags, limits.tag).filter((tag) => !own.has(tag));
  const tags = [...new Set(ownTags), ...derived];
  const row = { id, part: 0, workspace: workspace.project, path: null, line: null, content };
  database.write(() => {
    insertEntry(database, { ...row, tags: JSON.stringify(tags) }, ownTags.join(' '));
    if (vector) putVector(database, row, vector);
  });
  return { id, tags };
}

export function getMemory(database: Database, workspace: Workspace, id: string): Memory {
  const entry = findEntry(database, workspace, id);
  if (entry.path === null) return memoryOf(entry);
  throw new Failure(
    'memory',
    `${id} is the indexed file ${entry.path}, not a memory.`,
    'Call read_file with that path.',
  );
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

export function memoryOf({ id, content, tags, created }: Entry): Memory {
  return { id, content, tags: JSON.parse(tags), created };
}

/** Adds a row and its terms, within the caller's transaction. `labels` is searchable besides the content. */
export function insertEntry(database: Database, entry: Omit<Entry, 'key' | 'created'>, labels: string): void {
  const { id, part, workspace, path, line, tags, content } = entry;
  const key = database.run(
    'INSERT INTO entries (id, part, workspace, path, line, created, tags, content) VALUES (?, ?, ?, ?, ?, ?, ?, ?)',
    ...[id, part, workspace, path, line, new Date().toISOString(), tags, content],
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
export const inScope = 'iif(path IS NULL, workspace = ?, workspace IN (?, ?))';

export function scopeOf(workspace: Workspace): [project: string, folder: string | null, pages: string] {
  return [workspace.project, workspace.folder ?? null, pagesOf(workspace)];
}

/** What a project's web pages are filed under. Under its folder, `index` would take them for deleted files. */
export function pagesOf({ project }: Workspace): string {
  return `pages:${project}`;
}

/** The SQL condition for the rows that have all of some tags. Its values are their JSON array, twice. */
export const hasTags = `(? = '[]' OR NOT EXISTS (
  SELECT 1 FROM json_each(?) AS wanted WHERE lower(wanted.value) NOT IN (SELECT lower(value) FROM json_each(tags))
))`;

function findEntry(database: Database, workspace: Workspace, id: string): Entry {
  const sql = `SELECT * FROM entries WHERE id = ? AND part = 0 AND ${inScope}`;
  const [entry] = database.all<Entry>(sql, id, ...scopeOf(workspace));
  if (entry) return entry;
  throw new Failure(
    'memory',
    `This workspace has no memory with the id ${id}.`,
    'Check the workspace, or call search to find the id.',
  );
}
