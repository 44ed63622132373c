import path from 'node:path';
import { Failure } from '../host/failure.ts';
import { gitRoot, mainCheckout } from '../host/git.ts';
import { type Host, tilde, within } from '../host/host.ts';
import { realPath, tryStat } from '../host/read.ts';
import { privatePaths } from './private-folders.ts';

export interface Workspace {
  /** The key that memories are stored under. All worktrees of one repository share it. */
  readonly project: string;
  /** The real path that indexing stays within. The shared default has none. */
  readonly folder?: string;
}

export const sharedDefault: Workspace = { project: 'default' };

/** The workspace key for memories that are visible in every workspace. */
export const PERSONAL = 'personal';

/** The workspace that a call names. A place inside the connection's pinned folder means that folder. */
export function namedWorkspace(host: Host, name: string, pinned?: Workspace): Workspace {
  if (name === sharedDefault.project) return sharedDefault;
  const folder = chosenFolder(host, name, 'workspace');
  return pinned?.folder && within(pinned.folder, folder) !== undefined ? pinned : workspaceAround(host, folder);
}

/** The project that contains the client's current folder. A private folder gets the shared default, as home does. */
export function impliedWorkspace(host: Host, folder: string): Workspace {
  return privatePaths(host)(folder) ? sharedDefault : workspaceAround(host, folder);
}

/** The project that holds a folder: its git root, else the folder itself. */
export function workspaceAround(host: Host, folder: string): Workspace {
  return workspaceAt(host, gitRoot(host, folder) ?? realPath(folder));
}

/** The workspace at exactly this real path. The home folder and its parents are not projects: they hold all others. */
export function workspaceAt(host: Host, folder: string): Workspace {
  if (folder === path.dirname(folder) || within(folder, realPath(host.home)) !== undefined) return sharedDefault;
  return { project: mainCheckout(folder), folder };
}

export function workspaceName(workspace: Workspace): string {
  return workspace.folder ?? workspace.project;
}

/** The real path of a folder that was asked for as a workspace. One that holds credentials is refused. */
export function chosenFolder(host: Host, name: string, source: string): string {
  const folder = existingFolder(name, source);
  if (!privatePaths(host)(folder)) return folder;
  throw new Failure(
    'memory',
    `${source}: ${tilde(host, folder)} is a folder for credentials or settings, so it cannot be a workspace.`,
    "Give the absolute path of the project's root folder, or `default` for the shared notes.",
  );
}

/** The real path of a folder. `source` says where the name came from. */
export function existingFolder(name: string, source: string): string {
  const fix = "Give the absolute path of the project's root folder.";
  if (!path.isAbsolute(name)) throw new Failure('memory', `${source}: ${name} is not an absolute path.`, fix);
  if (!tryStat(name)?.isDirectory()) throw new Failure('memory', `${source}: there is no folder ${name}.`, fix);
  return realPath(name);
}
