import type { DatabaseSync } from 'node:sqlite';
import { memoize } from '../host/memo.ts';
import type { Database } from './database.ts';
import type { EntryKind } from './entries.ts';
import { entryKinds, getScopeValues, hasTags, inScope } from './entries.ts';
import { similarity } from './vector.ts';
import type { Workspace } from './workspace.ts';

/** A workspace's vectors by serial, up to `last`. A serial is never used again, so its vector never changes. */
interface Cache {
  last: number;
  vectors: Map<number, Int8Array>;
}

// The minimum score for a match. With MiniLM, unrelated sentences score below this.
const LEAST_SIMILARITY = 0.2;

// Cached, since reading vectors is much slower than comparing them. Keyed by connection, in case the file is replaced.
const getVectorCache = memoize((_: DatabaseSync, ..._scope: string[]): Cache => ({ last: 0, vectors: new Map() }));

/** The keys of the workspace's rows that are nearest in meaning, best first. Call it within `database.read`. */
export function nearestKeys(
  database: Database,
  among: { workspace: Workspace; kind: EntryKind; tags: string[] },
  query: Int8Array,
  count: number,
): number[] {
  const { workspace, kind, tags } = among;
  const { vectors } = refreshed(database, workspace, kind);
  const sql = `SELECT serial FROM entries CROSS JOIN vectors USING (key) WHERE ${inScope} AND ${hasTags}`;
  const wanted = JSON.stringify(tags);
  const tagged =
    tags.length > 0 ? querySerials(database, sql, [...getScopeValues(workspace), wanted, wanted]) : undefined;
  const best = rankBySimilarity(vectors, query, count, tagged);
  const rows = database.all<{ key: number }>(
    'SELECT vectors.key FROM json_each(?) AS best CROSS JOIN vectors ON serial = best.value ORDER BY best.key',
    JSON.stringify(best),
  );
  if (rows.length === best.length) return rows.map(({ key }) => key);

  // Some have been deleted since they were read.
  const live = querySerials(database, 'SELECT serial FROM vectors', []);
  for (const serial of vectors.keys()) if (!live.has(serial)) vectors.delete(serial);
  return nearestKeys(database, among, query, count);
}

function refreshed(database: Database, workspace: Workspace, kind: EntryKind): Cache {
  const cache = getVectorCache(database.open(), workspace.project, workspace.folder ?? '', kind);
  const sql = `SELECT serial, vector FROM vectors CROSS JOIN entries USING (key) WHERE serial > ? AND ${entryKinds[kind]} AND ${inScope}`;
  for (const row of database
    .open()
    .prepare(sql)
    .iterate(cache.last, ...getScopeValues(workspace))) {
    const { buffer, byteOffset, length } = row.vector as Uint8Array;
    cache.vectors.set(row.serial as number, new Int8Array(buffer, byteOffset, length));
  }
  cache.last = database.all<{ last: number | null }>('SELECT max(serial) AS last FROM vectors')[0]?.last ?? 0;
  return cache;
}

function rankBySimilarity(vectors: Cache['vectors'], query: Int8Array, count: number, only?: Set<number>): number[] {
  const best: { serial: number; score: number }[] = [];
  let least = LEAST_SIMILARITY;
  const trim = (): void => {
    best.sort((a, b) => b.score - a.score || b.serial - a.serial).splice(count);
    least = best[count - 1]?.score ?? least;
  };
  for (const [serial, vector] of vectors) {
    if (only && !only.has(serial)) continue;
    const score = similarity(query, vector);
    if (score >= least && best.push({ serial, score }) > 2 * count) trim();
  }
  trim();
  return best.map(({ serial }) => serial);
}

/** As one JSON array, since an object for each row would cost more than the query. */
function querySerials(database: Database, sql: string, values: (string | null)[]): Set<number> {
  const [row] = database.all<{ list: string }>(`SELECT json_group_array(serial) AS list FROM (${sql})`, ...values);
  return new Set(JSON.parse(row?.list ?? '[]'));
}
