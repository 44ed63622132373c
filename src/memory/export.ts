import fs from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { asFailure, errorCode, interruption } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { exists } from '../host/read.ts';
import { type Database, databaseFile, type Entry, memoryDatabase, memoryFailure } from './database.ts';
import { toMemory } from './entries.ts';
import { resolveWorkspaceArgument } from './projects.ts';
import { loadSqlite } from './sqlite.ts';

const BATCH_CHARACTERS = 65_536;

export async function printMemories(host: Host, workspace?: string): Promise<void> {
  if (!exists(databaseFile(host))) return;
  const database = memoryDatabase(host, await loadSqlite(), { migrates: false });
  try {
    const project = workspace === undefined ? null : resolveWorkspaceArgument(host, database, workspace).project;
    for (const text of batchLines(readExportLines(database, project))) {
      if (!(await print(text, host.signal))) return;
      await setImmediate(undefined, { signal: host.signal }); // Yields, so that Ctrl-C is handled.
    }
  } catch (error) {
    if (host.signal.aborted) throw interruption();
    throw memoryFailure(host, error);
  } finally {
    database.close();
  }
}

/** Resolves once all of the text is written; to false if the reader has gone, as `head` does. */
async function print(text: string, signal: AbortSignal): Promise<boolean> {
  try {
    // On a nearly full disk a write takes only some of the bytes, and Node's stream for a file drops the rest.
    if (fs.fstatSync(1).isFile()) fs.writeFileSync(1, text);
    else await writeToStream(text, signal);
    return true;
  } catch (error) {
    if (['EPIPE', 'ECONNRESET'].includes(errorCode(error) ?? '')) return false;
    throw asFailure(error, 'The export is incomplete');
  }
}

function writeToStream(text: string, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    // A failed write is also emitted as an event, which needs a listener.
    process.stdout.once('error', reject);
    signal.addEventListener('abort', reject);
    process.stdout.write(text, (error) => {
      if (error) return reject(error);
      process.stdout.off('error', reject);
      signal.removeEventListener('abort', reject);
      resolve();
    });
  });
}

function* batchLines(lines: Iterable<string>): Generator<string> {
  let batch = '';
  try {
    for (const line of lines) {
      batch += line;
      if (batch.length < BATCH_CHARACTERS) continue;
      yield batch;
      batch = '';
    }
  } catch (error) {
    // The export is how memories are rescued from a damaged database, so what was read still goes out.
    if (batch) yield batch;
    throw error;
  }
  if (batch) yield batch;
}

function* readExportLines(database: Database, project: string | null): Generator<string> {
  const sql = 'SELECT * FROM entries WHERE path IS NULL AND workspace = coalesce(?, workspace) ORDER BY key';
  const statement = database.open().prepare(sql);
  for (const entry of statement.iterate(project) as Iterable<unknown> as Iterable<Entry>) {
    yield `${JSON.stringify({ ...toMemory(entry), personal: undefined, workspace: entry.workspace })}\n`;
  }
}
