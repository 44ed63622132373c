import type { Code } from './codes.ts';
import { asFailure, type ExitCode, exit, type Failure } from './failure.ts';

/** What a diagnostic is about: one client, one setup, one client's part of one setup, or the whole run. */
export interface Subject {
  setup?: string;
  client?: string;
}

/** Something to tell the user. Code branches on `code` and `level`, never on the text. */
export interface Diagnostic {
  code: Code;
  /** `error` rules its subject out of the run. `skip`: left out, and why. `todo`: what the user must still do. */
  level: 'error' | 'warn' | 'info' | 'skip' | 'todo';
  subject: Subject;
  message: string;
  fix?: string;
  /** The exit code that it calls for, if that is not 0. */
  exitCode?: ExitCode;
  /** The entries to paste by hand, when their file cannot be written. */
  snippet?: string;
  details?: object;
  stack?: string;
}

/** What a stage returns. */
export interface Staged<Value> {
  value: Value;
  diagnostics: Diagnostic[];
}

export function note(
  level: Exclude<Diagnostic['level'], 'error'>,
  code: Code,
  message: string,
  client?: string,
): Diagnostic {
  return { code, level, subject: { client }, message };
}

/** A warning that something is not as it should be, and that this run cannot decide it. */
export function difference(code: Code, message: string, client?: string): Diagnostic {
  return { ...note('warn', code, message, client), exitCode: exit.differs };
}

/** Converts a thrown value to an error about `subject`. An interruption is rethrown, since it ends the whole run. */
export function toDiagnostic(thrown: unknown, subject: Subject = {}): Diagnostic {
  const failure = asFailure(thrown);
  if (failure.code === 'interrupted') throw failure;
  return failureDiagnostic(failure, subject);
}

export function failureDiagnostic(failure: Failure, subject: Subject = {}): Diagnostic {
  const { code, message, fix, exitCode, details, cause, stack } = failure;
  return {
    code,
    level: 'error',
    subject,
    message,
    fix,
    exitCode,
    details,
    stack: (cause as Error | undefined)?.stack ?? stack,
  };
}

export function isError({ level }: Diagnostic): boolean {
  return level === 'error';
}

export function isDiagnostic(item: object): item is Diagnostic {
  return 'level' in item;
}

/** Splits what a stage made into its values and its diagnostics. */
export function staged<Value extends object>(items: (Value | Diagnostic)[]): Staged<Value[]> {
  return { value: items.filter((item): item is Value => !isDiagnostic(item)), diagnostics: items.filter(isDiagnostic) };
}

export type HasFailed = (subject: Subject) => boolean;

/** Tells whether one of these errors rules a subject out. */
export function failedIn(diagnostics: Diagnostic[]): HasFailed {
  const key = (setup = '', client = ''): string => `${setup}/${client}`;
  const failed = new Set(diagnostics.filter(isError).map(({ subject }) => key(subject.setup, subject.client)));
  failed.delete(key());
  return ({ setup, client }) =>
    failed.size > 0 && [key(setup), key(undefined, client), key(setup, client)].some((each) => failed.has(each));
}

/** Merges several partial results of one stage. */
export function joined<Value>(parts: Staged<Value[]>[]): Staged<Value[]> {
  return { value: parts.flatMap(({ value }) => value), diagnostics: parts.flatMap(({ diagnostics }) => diagnostics) };
}

/** One piece of a stage that may run beside others, such as the probe of one server. */
export interface Job<Value> {
  title: string;
  run: (onProgress?: (line: string) => void) => Promise<Staged<Value>>;
}
