// Keeps a vector beside each row of `entries`.
import type { Database, Entry } from './database.ts';
import type { Embedder } from './embedder.ts';
import type { Progress } from './jobs.ts';

// Each commit costs an fsync, so rows are batched. A killed process loses at most one batch.
const BATCH_ROWS = 16;

export function countUnembedded(database: Pick<Database, 'all'>): number {
  return database.all<{ count: number }>('SELECT count(*) AS count FROM unembedded')[0]?.count ?? 0;
}

/**
 * Gives a row its vector, within the caller's transaction. Does nothing if the row no longer waits for one: it was
 * deleted, or the model was removed. The row is named by its id, since the key of a deleted row is used again.
 */
export function putVector(database: Database, { id, part }: Pick<Entry, 'id' | 'part'>, vector: Int8Array): void {
  const sql = 'DELETE FROM unembedded WHERE key = (SELECT key FROM entries WHERE id = ? AND part = ?) RETURNING key';
  for (const { key } of database.all<Entry>(sql, id, part)) {
    database.run('INSERT OR REPLACE INTO vectors (key, vector) VALUES (?, ?)', key, vector);
  }
}

/** Embeds every row that has no vector, the newest first. `embedded` counts what an earlier run of the job did. */
export async function embedBacklog(
  {
    database,
    embedder,
    signal,
    progress,
  }: { database: Database; embedder: Embedder; signal: AbortSignal; progress: Progress },
  embedded: number,
): Promise<{ embedded: number }> {
  const sql =
    'SELECT id, part, content FROM unembedded CROSS JOIN entries USING (key) ORDER BY unembedded.key DESC LIMIT ?';
  for (;;) {
    const vectors = new Map<Entry, Int8Array>();
    // One at a time, so that a search waits for one text at most.
    for (const entry of database.all<Entry>(sql, BATCH_ROWS)) {
      vectors.set(entry, await embedder.embed(entry.content));
      signal.throwIfAborted();
    }
    if (vectors.size === 0) return { embedded };
    embedded += vectors.size;
    database.write(() => {
      for (const [entry, vector] of vectors) putVector(database, entry, vector);
      progress(embedded, embedded + countUnembedded(database));
    });
  }
}
