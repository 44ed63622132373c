// The job queue's table. runner.ts works through it.

import { randomBytes } from 'node:crypto';
import { Failure } from '../host/failure.ts';
import type { Database } from './database.ts';
import type { Workspace } from './workspace.ts';

export const jobKinds = ['index', 'embed'] as const;
export const jobStates = ['queued', 'running', 'done', 'failed'] as const;

/** A row of the table `jobs`. */
export interface Job {
  id: string;
  kind: (typeof jobKinds)[number];
  /** For `index`: the workspace's real path and the place below it, as validated at submission. They never change. */
  folder: string | null;
  path: string | null;
  state: (typeof jobStates)[number];
  done: number;
  total: number | null;
  /** A JSON object. */
  result: string | null;
  error: string | null;
  created: string;
  finished: string | null;
}

export interface JobStatus extends Pick<Job, 'id' | 'kind' | 'state' | 'done' | 'created'> {
  total?: number;
  result?: Record<string, unknown>;
  error?: string;
}

/** Records a job's progress, in the same transaction as the work itself. */
export type Progress = (done: number, total: number) => void;

const KEPT_DAYS = 7;

/** Adds a job, within the caller's transaction, and returns its id. */
export function submitJob(
  database: Database,
  { kind, folder, path }: Pick<Job, 'kind'> & Partial<Pick<Job, 'folder' | 'path'>>,
): string {
  const id = randomBytes(8).toString('hex');
  database.run('DELETE FROM jobs WHERE finished < ?', new Date(Date.now() - KEPT_DAYS * 86_400_000).toISOString());
  database.run(
    'INSERT INTO jobs (id, kind, folder, path, created) VALUES (?, ?, ?, ?, ?)',
    id,
    kind,
    folder ?? null,
    path ?? null,
    new Date().toISOString(),
  );
  return id;
}

/** The oldest unfinished job of a kind. */
export function openJob(database: Database, kind: Job['kind']): Job | undefined {
  return database.all<Job>('SELECT * FROM jobs WHERE kind = ? AND finished IS NULL ORDER BY rowid LIMIT 1', kind)[0];
}

export function lastJob(database: Pick<Database, 'all'>, kind: Job['kind']): Job | undefined {
  return database.all<Job>('SELECT * FROM jobs WHERE kind = ? ORDER BY rowid DESC LIMIT 1', kind)[0];
}

export function recordProgress(database: Database, id: string, done: number, total: number | null): void {
  const sql = "UPDATE jobs SET state = 'running', done = ?, total = ? WHERE id = ? AND finished IS NULL";
  database.run(sql, done, total, id);
}

export function finishJob(
  database: Database,
  id: string,
  { result, error }: { result?: object; error?: string },
): void {
  database.run(
    'UPDATE jobs SET state = ?, result = ?, error = ?, finished = ? WHERE id = ? AND finished IS NULL',
    ...[
      result ? 'done' : 'failed',
      result ? JSON.stringify(result) : null,
      error ?? null,
      new Date().toISOString(),
      id,
    ],
  );
}

/** The status of a job in this workspace. Embedding jobs are visible to all workspaces, and reveal only counts. */
export function jobStatus(database: Database, workspace: Workspace, id: string): JobStatus {
  const sql = 'SELECT * FROM jobs WHERE id = ? AND (folder IS NULL OR folder = ?)';
  const [job] = database.all<Job>(sql, id, workspace.folder ?? null);
  if (!job) {
    throw new Failure(
      'memory',
      `This workspace has no job with the id ${id}.`,
      `Pass the workspace that the job was submitted in. A finished job is kept for ${KEPT_DAYS} days.`,
    );
  }
  const { kind, state, done, total, result, error, created } = job;
  return {
    id,
    kind,
    state,
    done,
    created,
    ...(total !== null && { total }),
    ...(result !== null && { result: JSON.parse(result) }),
    ...(error !== null && { error }),
  };
}
