import path from 'node:path';
import { attempt, Failure, interruption } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { Finished, RunOptions } from '../host/process.ts';
import { runProgram } from '../host/process.ts';
import { toArgv } from './encode.ts';
import type { Package } from './packages.ts';
import type { Launcher } from './resolve.ts';
import { resolveLauncher } from './resolve.ts';
import { pathFolders } from './search.ts';
import { layered } from './wrapper.ts';

export const packageTools = { npm: 'npm', pypi: 'uv' } as const;

/** The user's own npm or uv. */
export function findPackageTool(host: Host, type: Package['type']): Launcher | undefined {
  return attempt(() => resolveLauncher(host, [packageTools[type]], { folder: host.home }));
}

/** Runs npm or uv with the user's environment and settings. `first` are folders to put before PATH. */
export async function runPackageTool(
  host: Host,
  { type, name }: Package,
  args: string[],
  { first = [], env = {}, ...options }: Omit<RunOptions, 'cwd'> & { first?: string[] },
): Promise<Finished> {
  const launcher = findPackageTool(host, type);
  if (!launcher)
    throw new Failure(
      'missing-launcher',
      `The package ${name} needs ${packageTools[type]}, which was not found.`,
      `Install ${type === 'npm' ? 'Node.js' : 'uv'}.`,
    );
  const PATH = [...first, ...launcher.path, ...pathFolders(host)].join(path.delimiter);
  // Not in the current folder, where a cloned repository's settings would apply.
  const finished = await runProgram(host, [...toArgv(launcher), ...args], {
    ...options,
    cwd: host.home,
    env: layered(host, host.env, env, { PATH }),
  });
  if (host.signal.aborted) throw interruption();
  return finished;
}
