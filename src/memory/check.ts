import fs from 'node:fs';
import path from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import { pathToFileURL } from 'node:url';
import { quotePath } from '../formats/shell.ts';
import { asFailure, Failure } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import { exists, realPath, tryStat } from '../host/read.ts';
import { type Database, databaseFile, fixes, memoryFailure, schemaVersion } from './database.ts';
import { tryModel } from './embedder.ts';
import { countUnembedded } from './embeddings.ts';
import { lastJob } from './jobs.ts';
import { preferencesIn } from './preferences.ts';
import { loadSqlite, type Sqlite } from './sqlite.ts';
import type { MemoryCheck } from './types.ts';

const name = 'Memory database';

export async function checkDatabase(host: Host): Promise<MemoryCheck[]> {
  const file = databaseFile(host);
  if (!exists(file)) return [{ name, status: 'skip', detail: 'No memory has been stored yet.' }];
  // Clients may start a different mcprig than this one, so a Node without SQLite is only a warning.
  const sqlite = await loadSqlite().catch((failure: Failure) => failure);
  if (sqlite instanceof Failure) return [{ name, status: 'warn', detail: sqlite.message, fix: sqlite.fix }];

  let connection: DatabaseSync | undefined;
  try {
    fs.accessSync(file, fs.constants.R_OK | fs.constants.W_OK);
    fs.accessSync(path.dirname(file), fs.constants.W_OK);
    connection = openUntouched(sqlite, realPath(file));
    const detail = describe(host, connection, tilde(host, file));
    return [{ name, status: 'ok', detail }, ...checkModes(host, file), ...(await checkModel(host, connection))];
  } catch (error) {
    const { message, fix } = memoryFailure(host, error);
    return [{ name, status: 'fail', detail: message, fix }];
  } finally {
    connection?.close();
  }
}

/**
 * Even a read-only connection creates -wal and -shm files, and writes to the second. Without them the main file is the
 * whole database and is read as immutable; with them, `readonly_shm` reads the log and leaves its index alone.
 */
function openUntouched(sqlite: Sqlite, file: string): DatabaseSync {
  const hasLog = exists(`${file}-wal`) && exists(`${file}-shm`);
  const connection = new sqlite(`${pathToFileURL(file).href}?${hasLog ? 'readonly_shm' : 'immutable'}=1`, {
    readOnly: true,
  });
  connection.exec('PRAGMA busy_timeout = 5000');
  return connection;
}

function describe(host: Host, connection: DatabaseSync, shown: string): string {
  const version = schemaVersion(host, connection);
  if (version === 0) return `${shown} is empty.`;
  const verdict = String(connection.prepare('PRAGMA quick_check(1)').get()?.quick_check);
  if (verdict !== 'ok')
    throw new Failure('memory', `${shown} is damaged: ${verdict.split('\n').at(-1)}.`, fixes.damaged);
  const sql = 'SELECT count(*) - count(path) AS memories, count(path) AS files FROM entries WHERE part = 0';
  const { memories, files } = connection.prepare(sql).get() ?? {};
  return `${shown} is intact. Memories: ${memories}; indexed files: ${files}; schema version ${version}.`;
}

async function checkModel(host: Host, connection: DatabaseSync): Promise<MemoryCheck[]> {
  const name = 'Memory model';
  const database = { all: (sql, ...values) => connection.prepare(sql).all(...values) } as Pick<Database, 'all'>;
  // Version 1 has no settings, and this connection cannot migrate the file.
  if (schemaVersion(host, connection) < 2) return [];
  const { model } = preferencesIn(database);
  if (!model) return [];
  const waiting = countUnembedded(database);
  const error = waiting > 0 && lastJob(database, 'embed')?.error;
  const failure = await tryModel(host).catch(asFailure);
  if (failure) return [{ name, status: 'fail', detail: failure.message, fix: failure.fix }];
  const detail = `${model} matches its pinned hashes and runs. Texts still to embed: ${waiting}.`;
  if (!error) return [{ name, status: 'ok', detail }];
  return [
    {
      name,
      status: 'warn',
      detail: `${detail} The embedding job failed: ${error}`,
      fix: 'To try again now, run: mcprig memory model install',
    },
  ];
}

function checkModes(host: Host, file: string): MemoryCheck[] {
  const folder = path.dirname(file);
  const isOpen = [folder, file].some((place) => (tryStat(place)?.mode ?? 0) & 0o077);
  if (host.platform === 'win32' || !isOpen) return [];
  const detail = `${tilde(host, folder)} or its database is open to other users.`;
  return [
    { name: 'Memory privacy', status: 'warn', detail, fix: `Run: chmod -R go= ${quotePath(tilde(host, folder))}` },
  ];
}
