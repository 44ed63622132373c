import type { Code } from './codes.ts';

export const exit = { ok: 0, failed: 1, usage: 2, differs: 3, interrupted: 130 } as const;
export type ExitCode = (typeof exit)[keyof typeof exit];

/** An error meant for the user: what is wrong, and the next step. */
export class Failure extends Error {
  readonly code: Code;
  readonly fix: string | undefined;
  readonly exitCode: ExitCode;
  /** More keys for this error in `--json`. */
  details?: object;

  constructor(code: Code, message: string, fix?: string, exitCode: ExitCode = exit.failed) {
    super(message);
    this.code = code;
    this.fix = fix;
    this.exitCode = exitCode;
  }
}

export function usageFailure(message: string, fix?: string, code: Code = 'usage'): Failure {
  return new Failure(code, message, fix, exit.usage);
}

export function interruption(): Failure {
  return new Failure('interrupted', 'Interrupted. No file was left half-written.', undefined, exit.interrupted);
}

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

const systemCauses: Record<string, [cause: string, fix: string]> = {
  EACCES: ['permission denied', 'Check the owner and mode of the file and its folder.'],
  EPERM: ['not permitted', 'Check the owner and attributes of the file and its folder.'],
  EROFS: ['the file system is read-only', 'Change the file at its source.'],
  ENOSPC: ['the disk is full', 'Free some space, then run the command again.'],
  EDQUOT: ['the disk quota is used up', 'Free some space, then run the command again.'],
  ELOOP: ['its links form a loop', 'Point the link at a real file.'],
  ENOTDIR: ['a file is where one of its folders should be', 'Move that file away.'],
  ENOENT: ['no such file or folder', 'Check the path.'],
};

/** Any error as a Failure. `subject` names the file or server that it concerns. */
export function asFailure(error: unknown, subject?: string): Failure {
  if (error instanceof Failure) return error;
  const known = systemCauses[errorCode(error) ?? ''];
  const cause = known?.[0] ?? (error instanceof Error ? error.message : String(error));
  const about = subject ?? (known && (error as NodeJS.ErrnoException).path);
  const failure = new Failure(
    known ? 'file-system' : 'unexpected',
    about ? `${about}: ${cause}.` : cause,
    known?.[1] ?? 'Run again with --verbose for more.',
  );
  failure.cause = error;
  return failure;
}

/** Returns a task's result, or undefined if it throws. Use it where the error is reported elsewhere. */
export function attempt<Result>(task: () => Result): Result | undefined {
  try {
    return task();
  } catch {
    return undefined;
  }
}
