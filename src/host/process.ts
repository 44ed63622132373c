import type { ChildProcess } from 'node:child_process';
import type { Env, Host } from './host.ts';

export interface Finished {
  ok: boolean;
  exitCode: number | undefined;
  timedOut: boolean;
  stdout: string;
}

export interface RunOptions {
  cwd: string;
  timeoutMs: number;
  env?: Env;
  input?: string;
  /** A file that receives the program's standard output, which may then be binary. */
  outputFile?: string;
  /** Gets what it prints on standard error, as that arrives. */
  onErrorText?: (text: string) => void;
}

/** Runs a helper program to its end or its time limit, and leaves none of its children behind. */
export async function runProgram(host: Host, argv: string[], options: RunOptions): Promise<Finished> {
  const { execa } = await import('execa');
  const child = execa(argv[0] ?? '', argv.slice(1), {
    cwd: options.cwd,
    env: options.env ?? host.env,
    extendEnv: false,
    input: options.input ?? '',
    stdout: options.outputFile ? [{ file: options.outputFile }] : 'pipe',
    buffer: !options.outputFile,
    stderr: options.onErrorText ? 'pipe' : 'ignore',
    detached: host.platform !== 'win32',
    reject: false,
  });
  if (options.onErrorText) child.stderr?.setEncoding('utf8').on('data', options.onErrorText);
  let timedOut = false;
  const end = (): void => endGroup(child, 'SIGKILL');
  const timer = setTimeout(() => {
    timedOut = true;
    end();
  }, options.timeoutMs);
  host.signal.addEventListener('abort', end);
  child.once('exit', end);
  const { failed, exitCode, stdout } = await child;
  clearTimeout(timer);
  host.signal.removeEventListener('abort', end);
  return { ok: !failed, exitCode, timedOut, stdout: stdout ?? '' };
}

/** Signals a child that was started detached, and everything that it started. */
export function endGroup(child: Pick<ChildProcess, 'pid' | 'exitCode'>, signal: NodeJS.Signals): void {
  if (child.pid === undefined) return;
  try {
    if (process.platform !== 'win32') process.kill(-child.pid, signal);
    else if (child.exitCode === null) {
      const { spawnSync } = require('node:child_process') as typeof import('node:child_process');
      spawnSync('taskkill', ['/pid', String(child.pid), '/t', '/f'], { stdio: 'ignore', windowsHide: true });
      process.kill(child.pid, signal);
    }
  } catch {
    // The group has ended already.
  }
}

/** Under sudo, switches to the owner of the home folder, so that no root-owned files are left there. */
export function dropSudo(homeOwner: { uid: number; gid: number } | undefined): void {
  if (process.getuid?.() !== 0 || !homeOwner || homeOwner.uid === 0) return;
  process.setgroups?.([homeOwner.gid]);
  process.setgid?.(homeOwner.gid);
  process.setuid?.(homeOwner.uid);
}
