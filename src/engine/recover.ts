import fs from 'node:fs';
import { groupBy } from '../formats/value.ts';
import { asFailure, Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { takeOwnLock } from '../host/lock.ts';
import { exists, namesIn, realPath } from '../host/read.ts';
import { removeEmptyFolders, removeLeftovers } from '../host/write.ts';
import { fileFailure } from './files.ts';
import { type Journal, type JournalStep, journalPath, readJournal, tidy } from './journal.ts';
import { land } from './land.ts';
import { loadState, statePath } from './state.ts';
import { reversed } from './step.ts';

/** Runs a task as the only mcprig that writes, after any interrupted run has been dealt with. */
export async function exclusively<Result>(
  host: Host,
  task: (reversedRun?: string) => Promise<Result>,
): Promise<Result> {
  const release = await takeOwnLock(host).catch((error) => Promise.reject(asFailure(error)));
  try {
    return await task(await settlePending(host));
  } finally {
    release();
  }
}

/** Cleans up after a run that was killed. Returns that run's command if its changes had to be reversed. */
export async function recover(host: Host): Promise<string | undefined> {
  if (!wasInterrupted(host) && namesIn(statePath(host, 'lock')).length === 0) return undefined;
  return exclusively(host, async (label) => {
    tidy(host, loadState(host));
    return label;
  });
}

export function wasInterrupted(host: Host): boolean {
  return exists(journalPath(host, 'pending'));
}

/** A pending journal that the receipts name was committed; any other is reversed. Callers hold the lock. */
export async function settlePending(host: Host): Promise<string | undefined> {
  const journal = readJournal(host, 'pending');
  if (!journal) return undefined;
  const state = loadState(host);
  const isCommitted = state.lastRun === journal.id;
  if (!isCommitted) {
    await rollBack(host, journal.steps, journal.created).catch((error) => {
      const { message, fix } = asFailure(error);
      throw new Failure(`The unfinished \`${journal.label}\` could not be reversed yet. ${message}`, fix);
    });
    fs.unlinkSync(journalPath(host, 'pending'));
  }
  tidy(host, state);
  return isCommitted ? undefined : journal.label;
}

/** Takes back whichever of these steps have landed, in the files as they are now. */
export async function rollBack(host: Host, steps: JournalStep[], created: Journal['created']): Promise<void> {
  // Ctrl-C is what may have brought us here; it must not cut the rollback short.
  const patient = { ...host, signal: new AbortController().signal };
  const written = steps.filter(({ step }) => step.edits.length > 0).toReversed();
  for (const [real, own] of groupBy(written, ({ step }) => realPath(step.place.file))) {
    const { place } = (own[0] as JournalStep).step;
    removeLeftovers(real);
    const work = {
      place,
      steps: own.map(({ step, patches }) => reversed(step, patches)),
      created: created[real],
      lenient: true,
    };
    await land(patient, work).catch((error) => Promise.reject(fileFailure(host, place, error)));
    if (!exists(real)) removeEmptyFolders(created[real]?.folders ?? []);
  }
}
