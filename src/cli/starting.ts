import { consentLines } from '../commands/trials.ts';
import type { Job, Staged } from '../host/diagnostic.ts';
import { joined } from '../host/diagnostic.ts';
import type { Entry } from '../inventory/scan.ts';
import { runTasks, subtasks } from '../pipeline/tasks.ts';
import type { Invocation } from './flags.ts';
import { confirm } from './questions.ts';
import { printDiff } from './render/terminal.ts';

// Helpers for the commands that start servers but write nothing.

const AT_ONCE = 4;

/** Asks for consent to start the entries that come from a project's own files. Returns whether it was given. */
export async function askToStart({ host, terminal, flags }: Invocation, entries: Entry[]): Promise<boolean> {
  const foreign = terminal.interactive && !flags.yes ? consentLines(entries) : [];
  if (foreign.length === 0) return flags.yes ?? false;
  printDiff(terminal, ["These servers come from a project's own files:", ...foreign]);
  return confirm(host, 'Start them too?', false);
}

export async function startServers<Value>({ terminal }: Invocation, jobs: Job<Value[]>[]): Promise<Staged<Value[]>> {
  const results: Promise<Staged<Value[]>>[] = [];
  await runTasks(terminal.interactive, {}, [
    { title: 'Starting servers', task: (_, task) => subtasks(task, jobs, results, AT_ONCE) },
  ]);
  return joined(await Promise.all(results));
}
