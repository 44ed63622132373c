import path from 'node:path';
import { Failure } from './failure.ts';
import { type Host, tilde, within } from './host.ts';
import { runProgram } from './process.ts';
import { exists, isLink, readHead, realPath, tryStat } from './read.ts';

/** The nearest folder at or above `start` that holds a `.git`. A dotfiles repository at home does not count. */
export function gitRoot(host: Pick<Host, 'home'>, start: string): string | undefined {
  const home = realPath(host.home);
  for (let folder = realPath(start); ; folder = path.dirname(folder)) {
    if (folder !== home && exists(path.join(folder, '.git'))) return folder;
    if (folder === home || folder === path.dirname(folder)) return undefined;
  }
}

/** The git root, else the folder itself; never the home folder or the file system's root. */
export function projectRoot(host: Pick<Host, 'home'>, start: string): string | undefined {
  const folder = gitRoot(host, start) ?? realPath(start);
  return folder === realPath(host.home) || folder === path.dirname(folder) ? undefined : folder;
}

/** The git folder that all of a repository's worktrees share. */
export function commonGitFolder(root: string): string | undefined {
  const dotGit = path.join(root, '.git');
  if (tryStat(dotGit)?.isDirectory()) return dotGit;
  const pointer = /^gitdir: (.+)$/m.exec(readHead(dotGit, 4096))?.[1]?.trim();
  if (!pointer) return undefined;
  const own = path.resolve(root, pointer);
  return realPath(path.resolve(own, readHead(path.join(own, 'commondir'), 4096).trim()));
}

/** The main checkout of a linked worktree. For any other project, returns `root`. */
export function mainCheckout(root: string): string {
  const common = commonGitFolder(root);
  return common && path.basename(common) === '.git' ? path.dirname(common) : root;
}

/** The folder that identifies a repository across worktrees. A worktree counts only if the repository links back. */
export function findRepository(root: string): string {
  const pointer = /^gitdir: (.+)$/m.exec(readHead(path.join(root, '.git'), 4096))?.[1]?.trim();
  const own = pointer && path.resolve(root, pointer);
  const back = own && readHead(path.join(own, 'gitdir'), 4096).trim();
  if (!back || realPath(path.resolve(own, back, '..')) !== root) return root;
  return mainCheckout(root) === root ? (commonGitFolder(root) as string) : mainCheckout(root);
}

/** Which of these files git tracks. When git cannot say, an existing file counts as tracked. */
export async function trackedFiles(host: Host, root: string, files: string[]): Promise<Set<string>> {
  const present = files.filter(exists);
  if (present.length === 0 || !commonGitFolder(root)) return new Set();
  // A write goes to a link's target, so that counts too.
  const names = (file: string): string[] =>
    [file, realPath(file)].flatMap((each) => within(root, each)?.split(path.sep).join('/') || []);
  const listed = await listTracked(host, root, present.flatMap(names));
  return new Set(present.filter((file) => !listed || names(file).some((name) => listed.has(name))));
}

/** Refuses a path that leads out of a repository, or into its `.git`, through a link that the repository commits. */
export async function refuseTrackedLink(host: Host, file: string, real: string): Promise<void> {
  for (let link = file; real !== file && link !== path.dirname(link); link = path.dirname(link)) {
    const root = isLink(link) ? gitRoot(host, path.dirname(link)) : undefined;
    if (!root || within(root, file) === undefined || isProjectFile(root, real)) continue;
    const name = path
      .relative(root, path.join(realPath(path.dirname(link)), path.basename(link)))
      .split(path.sep)
      .join('/');
    const listed = await listTracked(host, root, [name]);
    if (listed && !listed.has(name)) continue;
    throw new Failure(
      'outside-project',
      `${tilde(host, link)} is a link that points outside the repository, to ${tilde(host, real)}.`,
      'It was not followed. If you trust the link, untrack it: git rm --cached FILE',
    );
  }
}

/**
 * Like `refuseTrackedLink`, for a project with a manifest but no git, such as an unpacked archive. Any link there may
 * have come with the archive.
 */
export function refuseUnpackedLink(host: Host, project: string, file: string, real: string): void {
  const isInside = (each: string): boolean => within(project, each) !== undefined;
  // A hidden folder of the home, such as ~/.config, holds the user's own client files.
  const isUsers = isInside(realPath(host.home)) || within(realPath(host.home), project)?.startsWith('.');
  if (
    !isInside(file) ||
    isInside(real) ||
    isUsers ||
    exists(path.join(project, '.git')) ||
    !exists(path.join(project, 'mcprig.json'))
  )
    return;
  throw new Failure(
    'outside-project',
    `${tilde(host, file)} leads out of its project through a link, to ${tilde(host, real)}.`,
    'It was not followed. If the link is your own, run `git init` in the project and leave the link untracked.',
  );
}

/** Whether a real path is one of a project's own files. */
export function isProjectFile(root: string, real: string): boolean {
  return (
    within(root, real)
      ?.split(path.sep)
      .every((part) => part.toLowerCase() !== '.git') ?? false
  );
}

/** Undefined when git cannot say. */
async function listTracked(host: Host, root: string, names: string[]): Promise<Set<string> | undefined> {
  // A repository's own config could name a file monitor, which git would run.
  const git = ['git', '-C', root, '-c', 'core.fsmonitor=false', '--literal-pathspecs', 'ls-files', '-z', '--'];
  // Not started in the repository: Windows, and a relative folder on PATH, would look for git there.
  const listing = await runProgram(host, [...git, ...names], { cwd: host.home, timeoutMs: 10_000 });
  return listing.ok ? new Set(listing.stdout.split('\0')) : undefined;
}
