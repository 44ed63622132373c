import fs from 'node:fs';
import path from 'node:path';
import { folders } from '../host/folders.ts';
import { type Host, variable, within } from '../host/host.ts';
import { takeOwnLock } from '../host/lock.ts';
import { readBytes, realPath } from '../host/read.ts';
import { removeLeftovers, writeAtomically } from '../host/write.ts';
import type { Launcher } from './resolve.ts';
import { findProgram, pathFolders } from './search.ts';
import { isCachePath, stableAlias } from './stable.ts';

/** How an entry starts mcprig. Run from a cache or a temporary folder, that is a copy: see `keepCopy`. */
export function selfLauncher(host: Host): Launcher {
  const { executable, script } = host.self;
  // In a preview, the installer runs mcprig from its temporary folder, so use the final install path instead.
  const installed = /[\\/]\.mcprig-install\.\w+[\\/]/.test(executable) && variable(host, 'MCPRIG_INSTALL_DIR');
  if (installed) return { command: path.join(realPath(installed), path.basename(executable)), args: [], path: [] };
  const own = realPath(script ?? executable);
  const onPath = findProgram(
    host,
    'mcprig',
    pathFolders(host).filter((folder) => !isTransient(host, `${folder}/`)),
  );
  const named = onPath && realPath(onPath) === own ? onPath : own;
  const lasting = isTransient(host, own) ? copyPath(host) : stableAlias(host, named);
  // `--` keeps Node from acting on our `--env-file`.
  return script
    ? { command: stableAlias(host, executable), args: ['--', lasting], path: [] }
    : { command: lasting, args: [], path: [] };
}

/** The launcher for the mcprig that is running now, even if it is in a temporary folder. */
export function runningSelf({ self }: Host): Launcher {
  return { command: self.executable, args: self.script ? ['--', self.script] : [], path: [] };
}

/** Makes or refreshes the stable copy, if the launcher points to it and mcprig is running from elsewhere. */
export async function keepCopy(host: Host, launcher: Launcher): Promise<void> {
  const copy = copyPath(host);
  const own = realPath(host.self.script ?? host.self.executable);
  if (![launcher.command, ...launcher.args].includes(copy) || own === realPath(copy)) return;
  const bytes = fs.readFileSync(own);
  if (readBytes(copy, Number.POSITIVE_INFINITY)?.equals(bytes)) return;
  const lock = await takeOwnLock(host);
  try {
    fs.mkdirSync(path.dirname(copy), { recursive: true, mode: 0o700 });
    removeLeftovers(copy);
    await writeAtomically(copy, bytes, { mode: 0o700 });
  } finally {
    lock.release();
  }
}

function copyPath(host: Host): string {
  const name = host.self.script ? 'mcprig.cjs' : host.platform === 'win32' ? 'mcprig.exe' : 'mcprig';
  return path.join(folders(host).data, 'bin', name);
}

function isTransient(host: Host, file: string): boolean {
  const home = realPath(host.home);
  const temporary = [
    ...['TMPDIR', 'TEMP'].map((name) => variable(host, name)),
    '/tmp',
    '/var/tmp',
    path.join(home, '.cache'),
    path.join(home, 'Downloads'),
  ];
  const holds = (folder: string): boolean => within(folder, file) !== undefined;
  // A home folder may itself be in a temporary folder; what is installed in it lasts as long as it does.
  const isOwnAffair = (folder: string): boolean => within(folder, home) !== undefined && holds(home);
  return (
    isCachePath(file) || temporary.some((folder) => folder && holds(realPath(folder)) && !isOwnAffair(realPath(folder)))
  );
}
