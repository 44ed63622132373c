import path from 'node:path';
import { Failure } from '../host/failure.ts';
import { gitRoot } from '../host/git.ts';
import type { Env, Host } from '../host/host.ts';
import { variable } from '../host/host.ts';
import { exists, readHead, tryStat } from '../host/read.ts';
import { PROJECT_PREFIX, type SecretFile } from '../secrets/file.ts';
import type { BindSecrets } from './deliver.ts';
import { readForDelivery } from './deliver.ts';
import { asRunnerLine } from './installed.ts';
import { findInterpreters } from './interpreter.ts';
import { executable, findProgram, pathFolders } from './search.ts';
import { isBatchFile } from './windows.ts';
import { filledArguments, type ProcessSpec, wrappedEnvironment } from './wrapper.ts';

const forwarded: NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2'];

export interface RunHooks {
  warn: (message: string) => void;
  /** Fallback secrets for a project-scope server whose secret file is not on this machine, as in a container. */
  inPlaceOf: (host: Host, id: string) => Promise<SecretFile>;
  bind: BindSecrets;
}

/** Replaces this process with the command if possible. Otherwise runs it as a child and returns its exit code. */
export async function runWrapped(
  started: Host,
  wrapped: ProcessSpec,
  { warn, inPlaceOf, bind }: RunHooks,
): Promise<number> {
  const host = wrapped.inProject ? { ...started, cwd: rootAbove(started) } : started;
  const files = new Map<string, SecretFile>();
  for (const id of wrapped.secrets) {
    const file =
      (await readForDelivery(host, id, bind)) ?? (id.startsWith(PROJECT_PREFIX) && (await inPlaceOf(host, id)));
    if (file) files.set(id, file);
  }
  if (wrapped.envFile !== undefined && !exists(path.resolve(host.cwd, wrapped.envFile))) {
    warn(`the env file ${wrapped.envFile} does not exist; starting without it.`);
  }
  const env = wrappedEnvironment(host, wrapped, files);
  const cwd = path.resolve(host.cwd, wrapped.cwd ?? '');
  if (!tryStat(cwd)?.isDirectory())
    throw new Failure('missing-folder', `The folder ${cwd} does not exist.`, 'Run: mcprig doctor');
  const [name = '', ...args] = filledArguments(wrapped, env);
  if (variable(host, 'CLAUDECODE'))
    (await import('./denial.ts')).refuseDenied(host, { name: '', argv: asRunnerLine([name, ...args]) });
  const machine = { platform: host.platform, env };
  const command = /[\\/]/.test(name)
    ? executable(machine, path.resolve(cwd, name))
    : findProgram(machine, name, pathFolders(machine));
  if (!command)
    throw new Failure(
      'missing-launcher',
      `The command "${name}" was not found, or is not executable.`,
      'Run: mcprig doctor',
    );

  if (host.platform !== 'win32' && canReplaceUs(host, command) && process.execve) {
    if (cwd !== started.cwd) process.chdir(cwd);
    // Node ignores these two signals, and an ignored signal stays ignored after exec. A handler is reset instead.
    for (const signal of ['SIGPIPE', 'SIGXFSZ']) process.on(signal, () => {});
    process.execve(command, [command, ...args], env);
  }
  return supervise(command, args, { cwd, env });
}

/** Finds the project's root. Without `.git`, as in a container image, that is the topmost folder with a manifest. */
function rootAbove(host: Host): string {
  const folders = host.cwd.split(path.sep).map((_, up) => path.resolve(host.cwd, '../'.repeat(up)));
  return gitRoot(host, host.cwd) ?? folders.findLast((each) => exists(path.join(each, 'mcprig.json'))) ?? host.cwd;
}

/** A failed `execve` aborts the process, so it gets only a binary, or a script whose interpreter is there. */
function canReplaceUs(host: Host, command: string): boolean {
  const [interpreter] = findInterpreters(command);
  if (interpreter === undefined) return /^(?:.ELF|\ufffd)/s.test(readHead(command, 4));
  if (!interpreter.includes('/') || executable(host, interpreter)) return true;
  throw new Failure(
    'missing-interpreter',
    `${command} needs the interpreter ${JSON.stringify(interpreter)}, which was not found.`,
    'Run: mcprig doctor',
  );
}

async function supervise(command: string, args: string[], options: { cwd: string; env: Env }): Promise<number> {
  const settings = { ...options, stdio: 'inherit' } as const;
  // execa knows how to quote for cmd.exe; it is too slow to load for anything else.
  const child = isBatchFile(command)
    ? (await import('execa')).execa(command, args, { ...settings, extendEnv: false, reject: false })
    : (await import('node:child_process')).spawn(command, args, settings);
  for (const signal of forwarded) process.on(signal, () => child.kill(signal));
  return new Promise((resolve, reject) => {
    child.once('error', reject).once('exit', (code, signal) => {
      for (const each of forwarded) process.removeAllListeners(each);
      if (signal) process.kill(process.pid, signal);
      resolve(code ?? 1);
    });
  });
}
