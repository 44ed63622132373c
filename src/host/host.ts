import path from 'node:path';

export type Env = Record<string, string | undefined>;

/** All that mcprig knows of the machine, as one value, so that any platform's paths are testable anywhere. */
export interface Host {
  platform: NodeJS.Platform;
  env: Env;
  home: string;
  cwd: string;
  /** How this mcprig was started: the executable, and the script when it runs on a plain Node. */
  self: { executable: string; script?: string };
  /** Aborted by Ctrl-C. */
  signal: AbortSignal;
}

export function currentHost(signal: AbortSignal, env: Env = process.env): Host {
  const { platform, execPath, argv } = process;
  const home = (platform === 'win32' ? env.USERPROFILE : env.HOME)?.trim() || accountHome();
  // A single executable reports itself as the script too.
  const standalone = process.getBuiltinModule?.('node:sea')?.isSea() ?? false;
  const self = standalone ? { executable: execPath } : { executable: execPath, script: argv[1] };
  return { platform, env, home: path.resolve(home), cwd: currentFolder(home), self, signal };
}

function accountHome(): string {
  return (require('node:os') as typeof import('node:os')).userInfo().homedir;
}

function currentFolder(fallback: string): string {
  try {
    return process.cwd();
  } catch {
    return fallback; // The folder was deleted under the shell.
  }
}

/** Reads an environment variable. A blank value counts as unset, and Windows ignores the case of names. */
export function variable(host: Pick<Host, 'env' | 'platform'>, name: string): string | undefined {
  const key =
    host.platform === 'win32' ? Object.keys(host.env).find((key) => key.toUpperCase() === name.toUpperCase()) : name;
  const value = key === undefined ? undefined : host.env[key];
  return value?.trim() ? value : undefined;
}

export function isInCi(host: Host): boolean {
  return !['0', 'false', undefined].includes(variable(host, 'CI'));
}

export function selectPathModule(host: Pick<Host, 'platform'>): typeof path.posix {
  return host.platform === 'win32' ? path.win32 : path.posix;
}

/** The path from `folder` to `file` if `file` is that folder or lies below it. */
export function within(folder: string, file: string): string | undefined {
  const relative = path.relative(folder, file);
  return relative === '..' || relative.startsWith(`..${path.sep}`) || path.isAbsolute(relative) ? undefined : relative;
}

/** A path as a user writes it, which may start with `~` or be relative to `folder`. */
export function absolutePath(host: Pick<Host, 'home'>, folder: string, written: string): string {
  return path.resolve(
    folder,
    written.replace(/^~(?=$|[\\/])/, () => host.home),
  );
}

/** A path as messages show it. */
export function tilde(host: Host, file: string): string {
  const relative = path.isAbsolute(file) ? within(host.home, file) : undefined;
  return relative === undefined ? file : path.join('~', relative);
}
