import type { Client } from '../clients/client.ts';
import { asFailure, exit, type Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { Scope } from '../manifest/schema.ts';
import { type Open, opener } from './files.ts';
import { loadState, type State } from './state.ts';

export interface Options {
  mode: 'apply' | 'dry-run' | 'check';
  clients: string[];
  skipClients: string[];
  scope?: Scope;
  configFile?: string;
  force: boolean;
  probe: boolean;
  hostCli: boolean;
  /** A probe's time limit. */
  seconds?: number;
}

/** The questions that a terminal can answer. */
export interface Ask {
  clients: (found: Client[], preselected: boolean) => Promise<string[]>;
  secret: (server: string, name: string) => Promise<string>;
}

/** `skip`: left out, and why. `todo`: what the user must still do. */
export interface Note {
  level: 'info' | 'skip' | 'warn' | 'todo';
  text: string;
  client?: string;
  /** Something is not as it should be, and this run cannot decide it. */
  differs?: true;
}

/** A failure of one client, one set-up, or one client's part of one set-up. The rest of the run goes on. */
export interface Problem {
  failure: Failure;
  client?: string;
  setup?: string;
  /** The entry to paste by hand, when the file cannot be written. */
  snippet?: string;
  /** It came to light only after the files were written. */
  landed?: boolean;
}

/** What one command reads once and gathers as it goes. */
export interface Run {
  host: Host;
  options: Options;
  state: State;
  open: Open;
  notes: Note[];
  problems: Problem[];
  /** Values that no output may show. */
  secrets: Set<string>;
}

export function startRun(host: Host, options: Options, state: State = loadState(host)): Run {
  return { host, options, state, open: opener(host), notes: [], problems: [], secrets: new Set() };
}

export function note(run: Run, level: Note['level'], text: string, client?: string): void {
  if (!run.notes.some((other) => other.text === text && other.client === client))
    run.notes.push({ level, text, client });
}

/** Runs a task; if it fails, that becomes a problem of `about`. */
export async function attempt<Result>(
  run: Run,
  about: Omit<Problem, 'failure'>,
  task: () => Result | Promise<Result>,
): Promise<Result | undefined> {
  try {
    return await task();
  } catch (error) {
    const failure = asFailure(error);
    if (failure.exitCode === exit.interrupted) throw failure;
    run.problems.push({ ...about, failure });
    return undefined;
  }
}

export function hasFailed(run: Run, { setup, client }: { setup?: string; client?: string }): boolean {
  const covers = (own: string | undefined, other: string | undefined): boolean => own === undefined || own === other;
  return run.problems.some(
    (problem) => (problem.setup ?? problem.client) && covers(problem.setup, setup) && covers(problem.client, client),
  );
}

/** Whether `--client` and `--skip-client` let this client into the run. */
export function isSelected({ clients, skipClients }: Options, id: string): boolean {
  return (clients.length === 0 || clients.includes(id)) && !skipClients.includes(id);
}
