import fs from 'node:fs';
import path from 'node:path';
import type { DatabaseSync, SQLInputValue, StatementSync } from 'node:sqlite';
import { asFailure, Failure } from '../host/failure.ts';
import { folders } from '../host/folders.ts';
import { type Host, tilde } from '../host/host.ts';
import { pause } from '../host/pause.ts';
import { folderId, tryStat } from '../host/read.ts';
import { migrations, SCHEMA_VERSION } from './schema.ts';
import { loadSqlite, type Sqlite, type SqliteFault, sqliteFault } from './sqlite.ts';

const LOCK_WAIT_MS = 20_000;

export interface Database {
  all<Row>(sql: string, ...values: SQLInputValue[]): Row[];
  /** Returns the key of the last row inserted. */
  run(sql: string, ...values: SQLInputValue[]): number | bigint;
  /** Runs `change` as one transaction, and returns once that is on disk. */
  write<Result>(change: () => Result): Result;
  /** Runs `look` on a consistent snapshot, unaffected by what other servers commit meanwhile. */
  read<Result>(look: () => Result): Result;
  /** Connects now rather than at the first statement. */
  open(): DatabaseSync;
  close(): void;
}

/**
 * The one database of all workspaces. It is created by the first statement, so a mere probe leaves no file.
 * An export passes `migrates: false`, since it must also read a file that is too damaged to migrate.
 */
export function memoryDatabase(host: Host, sqlite: Sqlite, { migrates = true } = {}): Database {
  const file = databaseFile(host);
  const statements = new Map<string, StatementSync>();
  let connection: DatabaseSync | undefined;
  let inode: number | undefined;

  const close = (): void => {
    statements.clear();
    connection?.close();
    connection = undefined;
  };
  const open = (): DatabaseSync => {
    if (connection?.isTransaction) return connection;
    // A write to a file that was deleted or replaced under us would succeed, and be lost.
    if (connection && tryStat(file)?.ino !== inode) close();
    if (!connection) {
      connection = connect(host, sqlite, file, migrates);
      inode = tryStat(file)?.ino;
    }
    return connection;
  };
  const prepared = (sql: string): StatementSync => {
    const current = open();
    const statement = statements.get(sql) ?? current.prepare(sql);
    statements.set(sql, statement);
    return statement;
  };

  return {
    all: <Row>(sql: string, ...values: SQLInputValue[]): Row[] => prepared(sql).all(...values) as Row[],
    run: (sql, ...values) => prepared(sql).run(...values).lastInsertRowid,
    write: (change) => transaction(host, open(), change),
    read(look) {
      const current = open();
      current.exec('BEGIN');
      try {
        return look();
      } finally {
        if (current.isTransaction) current.exec('ROLLBACK');
      }
    },
    open,
    close,
  };
}

/** Opens the database for one command, and closes it afterwards. */
export async function withDatabase<Result>(host: Host, task: (database: Database) => Promise<Result>): Promise<Result> {
  const database = memoryDatabase(host, await loadSqlite());
  try {
    return await task(database);
  } catch (error) {
    throw memoryFailure(host, error);
  } finally {
    database.close();
  }
}

export function databaseFile(host: Host): string {
  return path.join(folders(host).data, 'memory', 'memory.db');
}

/** The schema's version, which is 0 in a new file. One that this mcprig does not know is refused. */
export function schemaVersion(host: Host, connection: DatabaseSync): number {
  const version = Number(connection.prepare('PRAGMA user_version').get()?.user_version);
  if (version <= SCHEMA_VERSION) return version;
  throw new Failure(
    'memory',
    `${tilde(host, databaseFile(host))} has schema version ${version}; this mcprig knows only version ${SCHEMA_VERSION}.`,
    'The file was not changed. Upgrade mcprig, then restart the client.',
  );
}

const checkAccess = 'Check the owner and mode of the file and its folder.';
export const fixes: Record<SqliteFault, string> = {
  busy: `Another process has locked the database for ${LOCK_WAIT_MS / 1000} seconds. Try again.`,
  damaged: 'Save what can be read with `mcprig memory export`, then restore its folder from a backup or move it away.',
  full: 'Free some space, then try again.',
  'read-only': checkAccess,
  unopenable: checkAccess,
  other: 'Check the disk and its free space, then run: mcprig doctor',
};

/** Converts any error to a Failure. For an SQLite error, the message includes the database's path. */
export function memoryFailure(host: Host, error: unknown): Failure {
  const fault = sqliteFault(error);
  if (!fault) return asFailure(error);
  return new Failure('memory', `${tilde(host, databaseFile(host))}: ${(error as Error).message}.`, fixes[fault]);
}

function connect(host: Host, sqlite: Sqlite, file: string, migrates: boolean): DatabaseSync {
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  // SQLite would create it readable by all. Its log files take this file's mode.
  if (!tryStat(file)) fs.closeSync(fs.openSync(file, 'a', 0o600));
  const connection = new sqlite(file);
  try {
    // FULL syncs the log at every commit; macOS reaches the disk only with fullfsync.
    connection.exec(`PRAGMA busy_timeout = ${LOCK_WAIT_MS}; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON`);
    // Ranking visits every row that matches, which overflows the default of 2 MiB.
    connection.exec('PRAGMA cache_size = -32768');
    const version = schemaVersion(host, connection);
    useWriteAheadLog(connection);
    if (version === 0 || (migrates && version < SCHEMA_VERSION)) {
      connection.function('folder_id', (name) => (path.isAbsolute(String(name)) && folderId(String(name))) || null);
      transaction(host, connection, () => {
        for (const statements of migrations.slice(schemaVersion(host, connection))) connection.exec(statements);
        connection.exec(`PRAGMA user_version = ${SCHEMA_VERSION}`);
      });
    }
    return connection;
  } catch (error) {
    connection.close();
    throw error;
  }
}

/** Retries, because when several processes switch a new file to WAL at once, SQLite fails all but one immediately. */
function useWriteAheadLog(connection: DatabaseSync): void {
  for (const deadline = Date.now() + LOCK_WAIT_MS; ; ) {
    try {
      connection.exec('PRAGMA journal_mode = WAL');
      return;
    } catch (error) {
      if (sqliteFault(error) !== 'busy' || Date.now() > deadline) throw error;
      pause(10);
    }
  }
}

function transaction<Result>(host: Host, connection: DatabaseSync, change: () => Result): Result {
  connection.exec('BEGIN IMMEDIATE');
  try {
    // A newer mcprig, started by another client, may have migrated the file since we opened it.
    schemaVersion(host, connection);
    const result = change();
    connection.exec('COMMIT');
    return result;
  } catch (error) {
    if (connection.isTransaction) connection.exec('ROLLBACK');
    throw error;
  }
}

/** A row of the table `entries`. */
export interface Entry {
  key: number;
  id: string;
  part: number;
  workspace: string;
  path: string | null;
  line: number | null;
  created: string;
  /** A JSON array. */
  tags: string;
  content: string;
}
