import fs from 'node:fs';
import path from 'node:path';
import { groupBy, unique } from '../formats/value.ts';
import { asFailure, Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { type Lock, takeOwnLock } from '../host/lock.ts';
import { cached } from '../host/memo.ts';
import { exists, namesIn, realPath } from '../host/read.ts';
import { dropUnusedIgnore, removeEmptyFolders, removeLeftovers } from '../host/write.ts';
import { fileFailure } from '../inventory/files.ts';
import { type Journal, type JournalStep, journalPath, readJournal, tidy } from '../store/journal.ts';
import { loadState } from '../store/load.ts';
import { statePath } from '../store/state.ts';
import { reversed, writes } from '../store/step.ts';
import { writeSteps } from './write.ts';

/** Takes mcprig's lock, and deals with any interrupted run. `reversedRun` is that run's command, if it had to be reversed. */
export async function lockAndSettle(host: Host): Promise<{ lock: Lock; reversedRun?: string }> {
  const lock = await takeOwnLock(host).catch((error) => Promise.reject(asFailure(error)));
  try {
    return { lock, reversedRun: await settlePending(host, lock) };
  } catch (error) {
    lock.release();
    throw error;
  }
}

/** Cleans up after a run that was killed. Returns that run's command if its changes had to be reversed. */
export async function recover(host: Host): Promise<string | undefined> {
  if (!wasInterrupted(host) && namesIn(statePath(host, 'lock')).length === 0) return undefined;
  const { lock, reversedRun } = await lockAndSettle(host);
  try {
    tidy(host, loadState(host));
    return reversedRun;
  } finally {
    lock.release();
  }
}

export function wasInterrupted(host: Host): boolean {
  return exists(journalPath(host, 'pending'));
}

/** A pending journal was committed if the state has it as the last run. Otherwise it is rolled back. */
export async function settlePending(host: Host, lock: Lock): Promise<string | undefined> {
  if (!wasInterrupted(host)) return undefined;
  // Without the lock, the pending journal may be another run's.
  lock.assertHeld();
  const state = loadState(host);
  const journal = readJournal(host, state, 'pending') as Journal;
  const isCommitted = state.lastRun === journal.id;
  if (!isCommitted) {
    await rollBack(host, journal, lock).catch((error) => {
      const { code, message, fix } = asFailure(error);
      throw new Failure(code, `The unfinished \`${journal.label}\` could not be reversed yet. ${message}`, fix);
    });
    fs.unlinkSync(journalPath(host, 'pending'));
  }
  tidy(host, state);
  return isCommitted ? undefined : journal.label;
}

/** Reverts those of the steps that were written, working on the files as they are now. */
export async function rollBack(
  host: Host,
  { id, steps, created }: Pick<Journal, 'id' | 'steps' | 'created'>,
  lock: Lock,
): Promise<void> {
  // Ctrl-C may be the cause of this rollback, so use a fresh signal that cannot cut it short.
  const patient = { ...host, signal: new AbortController().signal };
  const realOf = cached(realPath);
  const written = steps.filter(({ step }) => writes(step)).toReversed();
  for (const [real, own] of groupBy(written, ({ step }) => realOf(step.place.file))) {
    const { place } = (own[0] as JournalStep).step;
    for (const file of unique([real, place.file])) removeLeftovers(file);
    const back = own.map(({ step, patches }) => reversed(step, { run: id, patches }));
    await writeSteps(patient, { place, steps: back, created: created[real], lenient: true }, { lock }).catch((error) =>
      Promise.reject(fileFailure(host, place, error)),
    );
    if (place.secret) dropUnusedIgnore(path.dirname(real));
    if (!exists(real)) removeEmptyFolders(created[real]?.folders ?? []);
  }
}
