import type { DatabaseSync } from 'node:sqlite';
import { Failure } from '../host/failure.ts';

export type Sqlite = typeof DatabaseSync;

/** Node's SQLite, if it has the full-text module that the schema needs. */
export async function loadSqlite(): Promise<Sqlite> {
  const { emitWarning } = process;
  // Some versions of Node call the module experimental on stderr, which clients show as a fault of the server.
  process.emitWarning = (warning: string | Error, ...rest: unknown[]): void => {
    if (!String(warning).includes('SQLite')) Reflect.apply(emitWarning, process, [warning, ...rest]);
  };
  try {
    const sqlite = (await import('node:sqlite')).DatabaseSync;
    const trial = new sqlite(':memory:');
    trial.exec("CREATE VIRTUAL TABLE trial USING fts5(text, content='', contentless_delete=1)");
    trial.close();
    return sqlite;
  } catch {
    throw new Failure(
      'memory',
      `The memory server needs SQLite with FTS5, which Node ${process.versions.node} does not have.`,
      'Use the standalone mcprig binary, which includes it, or run mcprig on Node 24 or newer.',
    );
  } finally {
    process.emitWarning = emitWarning;
  }
}

const resultCodes = { 5: 'busy', 8: 'read-only', 11: 'damaged', 13: 'full', 14: 'unopenable', 26: 'damaged' } as const;
export type SqliteFault = (typeof resultCodes)[keyof typeof resultCodes] | 'other';

/** What kind of error SQLite raised; undefined for an error from elsewhere. */
export function sqliteFault(error: unknown): SqliteFault | undefined {
  const code = (error as { errcode?: number } | undefined)?.errcode;
  // The low byte of an extended result code is the primary one.
  return code === undefined ? undefined : (resultCodes[(code & 0xff) as keyof typeof resultCodes] ?? 'other');
}
