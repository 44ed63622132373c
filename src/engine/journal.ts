import fs from 'node:fs';
import path from 'node:path';
import type { Patch } from '../formats/edit.ts';
import { shortId, slug } from '../formats/ids.ts';
import { groupBy } from '../formats/value.ts';
import type { Host } from '../host/host.ts';
import { MiB, namesIn, statOf } from '../host/read.ts';
import { discard, stagingMark, writePrivate } from '../host/write.ts';
import { type Created, keyOf, type Receipt, readStored, type Setup, type State, statePath } from './state.ts';
import type { Step } from './step.ts';

/** All that is needed to reverse one run. It may hold secrets. */
export interface Journal {
  version: 1;
  id: string;
  /** The command, for `undo` to name. */
  label: string;
  steps: JournalStep[];
  setups: SetupChange[];
  /** By file: what the run had to create, for when it is interrupted before the receipts say so. */
  created: Record<string, Created>;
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
const BACKUPS_A_FILE = 10;
const BACKUPS_IN_ALL = 300;
const BACKUP_BYTES = 512 * MiB;

/** Sorts by time. */
export function newRunId(): string {
  return `${new Date().toISOString().replaceAll(/[-:.]/g, '')}-${process.pid}`;
}

/** The journal of the run that is writing now, or that was interrupted, has the id `pending`. */
export function journalPath(host: Host, id: string): string {
  return statePath(host, 'journal', `${id}.json`);
}

export function readJournal(host: Host, id: string): Journal | undefined {
  return readStored<Journal>(host, journalPath(host, id));
}

/** The step that first wrote what a receipt is for. */
export function firstStepOf(host: Host, receipt: Receipt): JournalStep | undefined {
  const steps = receipt.run ? readJournal(host, receipt.run)?.steps : undefined;
  return steps?.find(({ step }) => step.receipt?.after && keyOf(step.receipt.after) === keyOf(receipt));
}

/** Keeps a file's bytes as they are, and returns where. */
export async function backUp(host: Host, run: string, file: string, bytes: Buffer): Promise<string> {
  const backup = path.join(
    backupFolder(host),
    `${run}.${shortId(file)}.${slug(path.parse(file).name)}${path.extname(file)}`,
  );
  await writePrivate(backup, bytes);
  return backup;
}

function backupFolder(host: Host): string {
  return statePath(host, 'backups', 'v1');
}

/** Files the pending journal of a committed run, and drops what nothing needs any more. Callers hold the lock. */
export function tidy(host: Host, state: State): void {
  const pending = journalPath(host, 'pending');
  if (state.lastRun && fs.existsSync(pending)) fs.renameSync(pending, journalPath(host, state.lastRun));

  const needed = new Set(state.history.flatMap((run) => [run.id, ...run.needs]));
  for (const receipt of state.receipts) if (receipt.run) needed.add(receipt.run);
  const journals = path.dirname(pending);
  for (const name of namesIn(journals))
    if (!needed.has(path.basename(name, '.json'))) discard(path.join(journals, name));
  for (const name of namesIn(statePath(host))) if (name.includes(stagingMark)) discard(statePath(host, name));
  pruneBackups(backupFolder(host));
}

function pruneBackups(folder: string): void {
  const newestFirst = namesIn(folder).reverse();
  const byFile = groupBy(newestFirst, (name) => name.split('.')[1] ?? '');
  const lastRun = newestFirst.find((name) => !name.includes(stagingMark))?.split('.')[0];
  let [count, size] = [0, 0];
  for (const name of newestFirst) {
    const bytes = statOf(path.join(folder, name))?.size ?? 0;
    const rank = byFile.get(name.split('.')[1] ?? '')?.indexOf(name) ?? 0;
    const fits = rank < BACKUPS_A_FILE && count < BACKUPS_IN_ALL && size + bytes <= BACKUP_BYTES;
    if (name.includes(stagingMark) || (!fits && !name.startsWith(`${lastRun}.`))) discard(path.join(folder, name));
    else [count, size] = [count + 1, size + bytes];
  }
}
