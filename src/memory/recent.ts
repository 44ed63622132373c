import { unique } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import type { Database, Entry } from './database.ts';
import type { Memory } from './entries.ts';
import { hasTags, toMemory } from './entries.ts';
import { limits } from './limits.ts';
import { interleave } from './search.ts';
import type { Workspace } from './workspace.ts';
import { PERSONAL } from './workspace.ts';

// The newest memories: a page of them, or the digest that comes with a first search.

export interface Listing {
  memories: (Omit<Memory, 'content'> & { excerpt: string })[];
  cursor?: string;
}

function newestIn(
  database: Database,
  filed: string,
  tags: string[],
  [created, key]: [string, number],
  count: number,
): Entry[] {
  const sql = `SELECT * FROM entries WHERE path IS NULL AND workspace = ? AND (created, key) < (?, ?) AND ${hasTags}
    ORDER BY created DESC, key DESC LIMIT ?`;
  return database.all<Entry>(sql, filed, created, key, JSON.stringify(tags), JSON.stringify(tags), count);
}

/** A position that sorts after every timestamp. */
const START: [string, number] = ['~', 0];

/** A page of the workspace's memories and the personal ones. The cursor is a position, so it outlasts changes. */
export function listMemories(
  database: Database,
  { project }: Workspace,
  { tags = [], limit, cursor }: { tags?: string[]; limit: number; cursor?: string },
): Listing {
  const [, created, key] = /^([\dTZ:.-]+)\/(\d{1,15})$/.exec(cursor ?? '') ?? [];
  if (cursor !== undefined && !created)
    throw new Failure(
      'memory',
      'That cursor is not from a list of memories.',
      'Leave the cursor out to start from the newest.',
    );
  const rows = database
    .read(() =>
      unique([project, PERSONAL]).flatMap((filed) =>
        newestIn(database, filed, tags, created ? [created, Number(key)] : START, limit + 1),
      ),
    )
    .sort((a, b) => Number(a.created < b.created) - Number(a.created > b.created) || b.key - a.key);
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  const memories = rows
    .slice(0, limit)
    .map(toMemory)
    .map(({ content, ...memory }) => ({ ...memory, excerpt: truncateText(content, limits.excerpt) }));
  return { memories, ...(last && { cursor: `${last.created}/${last.key}` }) };
}

export interface DigestLine {
  id: string;
  excerpt: string;
  personal?: true;
}

/** The newest of the workspace's memories and of the personal ones, taken in turns while their JSON fits the budget. */
export function makeDigest(database: Database, { project }: Workspace): DigestLine[] {
  const [own = [], personal = []] = [project, PERSONAL].map((filed) =>
    newestIn(database, filed, [], START, limits.results),
  );
  const digest: DigestLine[] = [];
  for (const entry of interleave(own, personal, 1)) {
    const { id, content, personal: isPersonal } = toMemory(entry);
    const line = {
      id,
      excerpt: truncateText(content, limits.digestExcerpt),
      ...(isPersonal && { personal: isPersonal }),
    };
    if (JSON.stringify([...digest, line]).length > limits.digest) break;
    digest.push(line);
  }
  return digest.toSorted((a, b) => Number(a.personal ?? false) - Number(b.personal ?? false));
}

function truncateText(content: string, length: number): string {
  return content.length > length ? `${content.slice(0, length - 1).replace(/\p{Surrogate}$/u, '')}…` : content;
}
