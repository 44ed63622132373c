import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { errorCode, interruption } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { exists, realPath } from '../host/read.ts';
import { type Database, databaseFile, memoryDatabase, memoryFailure } from './database.ts';
import { type Entry, memoryOf } from './entries.ts';
import { loadSqlite } from './sqlite.ts';
import { sharedDefault, workspaceAround } from './workspace.ts';

export async function printMemories(host: Host, workspace?: string): Promise<void> {
  if (!exists(databaseFile(host))) return;
  const database = memoryDatabase(host, await loadSqlite());
  try {
    const project = workspace === undefined ? null : projectNamed(host, database, workspace);
    await pipeline(linesOf(database, project), process.stdout, { end: false, signal: host.signal });
  } catch (error) {
    if (host.signal.aborted) throw interruption();
    if (errorCode(error) !== 'EPIPE') throw memoryFailure(host, error);
  } finally {
    database.close();
  }
}

function* linesOf(database: Database, project: string | null): Generator<string> {
  const sql = 'SELECT * FROM entries WHERE path IS NULL AND workspace = coalesce(?, workspace) ORDER BY key';
  const statement = database.open().prepare(sql);
  for (const entry of statement.iterate(project) as Iterable<unknown> as Iterable<Entry>) {
    yield `${JSON.stringify({ ...memoryOf(entry), workspace: entry.workspace })}\n`;
  }
}

/** The folder itself if memories are filed under it, even after its deletion; else the project around it. */
function projectNamed(host: Host, database: Database, name: string): string {
  if (name === sharedDefault.project) return name;
  const folder = realPath(path.resolve(host.cwd, name));
  const filed = database.all('SELECT 1 FROM entries WHERE workspace = ? AND path IS NULL LIMIT 1', folder);
  return filed.length > 0 ? folder : workspaceAround(host, folder).project;
}
