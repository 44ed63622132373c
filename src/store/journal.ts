import fs from 'node:fs';
import path from 'node:path';
import type { Patch } from '../formats/rewrite.ts';
import { mapValues, unique } from '../formats/value.ts';
import { plural } from '../formats/words.ts';
import { Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { namesIn } from '../host/read.ts';
import { discard, retryWhileBusy, stagingMark } from '../host/write.ts';
import { newestBackup, pruneBackups } from './backups.ts';
import { movedCreated, movedPlace, movedSetup, mover, movesOfHome } from './moves.ts';
import { journalShape } from './shapes.ts';
import { type Created, readStored, type Setup, type State, statePath } from './state.ts';
import type { Step } from './step.ts';

/** All that is needed to reverse one run. It may hold secrets. */
export interface Journal {
  version: 1;
  id: string;
  /** The command, for `undo` to name. */
  label: string;
  /** The id of the previous run, if `undo` reverses the two together. */
  joins?: string;
  steps: JournalStep[];
  setups: SetupChange[];
  /** By file: what the run had to create, for when it is interrupted before the receipts say so. */
  created: Record<string, Created>;
  /** The home folder at the time, and how many of the state's moves had happened by then. */
  home?: State['home'];
  moves?: number;
  /** The secrets that were erased from it afterwards, by name. */
  erased?: string[];
}

export interface JournalStep {
  step: Step;
  patches: Patch[];
}

export interface SetupChange {
  id: string;
  before?: Setup;
  after?: Setup;
}

export const UNDO_DEPTH = 50;

/** A run id that sorts after all earlier ones, even if the clock was set back. */
export function newRunId(host: Host, state: State): string {
  const newest = [state.lastRun ?? '', newestBackup(host)].sort().at(-1) as string;
  const [, ...parts] = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(\d{3})Z/.exec(newest) ?? [];
  const earlier = Date.parse(`${parts.slice(0, 3).join('-')}T${parts.slice(3, 6).join(':')}.${parts[6]}Z`) || 0;
  return `${new Date(Math.max(Date.now(), earlier + 1)).toISOString().replaceAll(/[-:.]/g, '')}-${process.pid}`;
}

/** The journal of the run that is writing now, or that was interrupted, has the id `pending`. */
export function journalPath(host: Host, id: string): string {
  return statePath(host, 'journal', `${id}.json`);
}

/** Reads a journal, and updates its paths for folders that have moved since. */
export function readJournal(host: Host, state: State, id: string): Journal | undefined {
  const journal = readStored<Journal>(host, journalPath(host, id), journalShape);
  return journal && movedJournal(host, journal, state);
}

/** Undefined if the journal is missing or damaged. */
export function tryReadJournal(host: Host, state: State, id: string): Journal | undefined {
  try {
    return readJournal(host, state, id);
  } catch (error) {
    if (error instanceof Failure && error.code === 'damaged-state') return undefined;
    throw error;
  }
}

/** The runs that `undo` or `remove` would need, and whose journals are gone. Those that the user knows of are left out. */
export function lostRuns(host: Host, state: State): string[] {
  const adoptions = state.receipts.flatMap(({ adopted, run }) => (adopted && run ? [run] : []));
  return unique([...state.history.map(({ id }) => id), ...adoptions]).filter(
    (id) => !state.lostRuns?.includes(id) && !tryReadJournal(host, state, id),
  );
}

/** Renames a committed run's pending journal, and prunes old journals and backups. Callers hold the lock. */
export function tidy(host: Host, state: State): void {
  const pending = journalPath(host, 'pending');
  const { lastRun } = state;
  if (lastRun && fs.existsSync(pending)) retryWhileBusy(() => fs.renameSync(pending, journalPath(host, lastRun)));

  const needed = new Set(state.history.flatMap((run) => [run.id, ...run.needs]));
  for (const receipt of state.receipts) if (receipt.run) needed.add(receipt.run);
  const journals = path.dirname(pending);
  for (const name of namesIn(journals))
    if (!needed.has(path.basename(name, '.json'))) discard(path.join(journals, name));
  for (const name of namesIn(statePath(host))) if (name.includes(stagingMark)) discard(statePath(host, name));
  pruneBackups(host);
}

export function describeLostJournals(runs: string[]): string {
  return `the journal of ${plural(runs.length, 'run')} is missing or damaged, so \`undo\` cannot reverse those changes, and \`remove\` cannot restore the entries that existed before them.`;
}

function movedJournal(host: Host, journal: Journal, state: State): Journal {
  const since = state.moves?.slice(journal.moves ?? 0) ?? [];
  // An interrupted first run leaves a journal, but no state that records a move of the home folder.
  const moves = since.length > 0 ? since : movesOfHome(host, journal.home);
  if (moves.length === 0) return journal;
  const move = mover(moves);
  const steps = journal.steps.map(({ step, patches }) => {
    const receipt = step.receipt && mapValues(step.receipt, (each) => movedPlace(each, move));
    return { step: { ...movedPlace(step, move), receipt }, patches };
  });
  const setups = journal.setups.map(({ id, before, after }) => ({
    id,
    before: before && movedSetup(before, move),
    after: after && movedSetup(after, move),
  }));
  return { ...journal, steps, setups, created: movedCreated(journal.created, move) };
}
