import fs from 'node:fs';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { exists } from '../host/read.ts';
import { type Database, databaseFile, memoryFailure } from './database.ts';
import type { Embedder } from './embedder.ts';
import { countUnembedded, embedBacklog } from './embeddings.ts';
import { indexPlace } from './files.ts';
import { finishJob, type Job, jobKinds, lastJob, openJob, type Progress, recordProgress, submitJob } from './jobs.ts';
import { preferencesIn } from './preferences.ts';
import { type Sqlite, sqliteFault } from './sqlite.ts';
import { chosenFolder } from './workspace.ts';

export interface Runner {
  /** Looks for work now rather than at the next poll. */
  wake(): void;
  /** Resolves once nothing runs. An unfinished job stays open, for any server to resume. */
  stop(): Promise<void>;
}

interface Services {
  host: Host;
  sqlite: Sqlite;
  database: Database;
  embedder: Embedder;
}

const POLL_MS = 1000;
const EMBED_RETRY_MS = 300_000;

/** Runs queued jobs, whichever server submitted them. Jobs of one kind run in order; the two kinds run in parallel. */
export function startRunner(services: Services): Runner {
  const { host, database, embedder } = services;
  const stopping = new AbortController();
  const running = new Map<Job['kind'], Promise<unknown>>();

  const work = async (kind: Job['kind']): Promise<void> => {
    await setImmediate(undefined, { signal: stopping.signal }); // The call that woke us answers first.
    if (!exists(databaseFile(host))) return;
    if (kind === 'embed' && !preferencesIn(database).model) return embedder.unload();
    if (kind === 'embed' && isEmbeddingDue(database)) {
      database.write(() => isEmbeddingDue(database) && submitJob(database, { kind }));
    }
    if (openJob(database, kind)) await drain(services, kind, stopping.signal);
  };
  const wake = (): void => {
    for (const kind of jobKinds.filter((kind) => !running.has(kind))) {
      // Another server has the lock, or the database has a fault that every call reports. The next poll tries again.
      running.set(
        kind,
        work(kind)
          .catch(() => {})
          .then(() => running.delete(kind)),
      );
    }
  };
  const timer = setInterval(wake, POLL_MS).unref();

  return {
    wake,
    async stop() {
      clearInterval(timer);
      stopping.abort();
      embedder.unload();
      await Promise.all(running.values());
    },
  };
}

/** Indexed files, and memories stored by an older server, have no vector at first. */
function isEmbeddingDue(database: Database): boolean {
  if (countUnembedded(database) === 0) return false;
  const last = lastJob(database, 'embed');
  if (last?.state === 'failed') return Math.abs(Date.now() - Date.parse(last.finished ?? '')) > EMBED_RETRY_MS;
  return !last || last.state === 'done';
}

/**
 * Runs the jobs of one kind, or throws if another server is running them. It uses an SQLite lock on an empty file,
 * which the system frees as soon as its holder dies. A lease would need a guessed timeout.
 */
async function drain(services: Services, kind: Job['kind'], signal: AbortSignal): Promise<void> {
  const { host, sqlite, database } = services;
  const file = path.join(path.dirname(databaseFile(host)), `${kind}.lock`);
  if (!exists(file)) fs.closeSync(fs.openSync(file, 'a', 0o600));
  const lock = new sqlite(file);
  try {
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
    for (let job = openJob(database, kind); job; job = openJob(database, kind)) {
      const { id, done, total } = job;
      database.write(() => recordProgress(database, id, done, total));
      const outcome = await run(services, job, signal).then(
        (result) => ({ result }),
        (error) => {
          // A shutdown or a busy database is not the job's failure, so the job stays open.
          if (signal.aborted || sqliteFault(error) === 'busy') throw error;
          const { message, fix } = memoryFailure(host, error);
          return { error: [message, fix].filter(Boolean).join(' ') };
        },
      );
      database.write(() => finishJob(database, id, outcome));
      await setImmediate(undefined, { signal });
    }
  } finally {
    lock.close();
  }
}

async function run(services: Services, job: Job, signal: AbortSignal): Promise<object> {
  const progress: Progress = (done, total) => recordProgress(services.database, job.id, done, total);
  if (job.kind === 'embed') return embedBacklog({ ...services, signal, progress }, job.done);
  const [root, name] = [job.folder ?? '', job.path ?? ''];
  if (chosenFolder(services.host, root, "The job's workspace") !== root) {
    throw new Failure('memory', `${root} has become a link since the job was submitted.`, 'Call index again.');
  }
  return indexPlace({ ...services, signal, progress }, { root, name, given: name || '.' });
}
