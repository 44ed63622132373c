import fs from 'node:fs';
import path from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { decode } from '../formats/encoding.ts';
import { TextError } from '../formats/syntax.ts';
import { Failure } from '../host/failure.ts';
import { commonGitFolder, gitRoot } from '../host/git.ts';
import { type Host, variable } from '../host/host.ts';
import { runProgram } from '../host/process.ts';
import { readHead, realPath } from '../host/read.ts';
import { findSecretLine, isKeyFile, mayBeKeyFile } from '../secrets/files.ts';
import { limits } from './limits.ts';
import { privatePaths } from './private-folders.ts';

export type SkipReason =
  'ignored' | 'env or key file' | 'holds a secret' | 'link or special file' | 'binary' | 'too large' | 'unreadable';

/** The patterns of one ignore file, and the folder that they are relative to. */
interface Rules {
  base: string;
  patterns: Ignore;
}

const neverIndexed = /^(\.git|\.hg|\.svn|node_modules)$/i;

/**
 * The files that may be indexed at or below `top`, as names relative to `root`. The walk always starts at the root, so
 * naming a file does not get it past a rule about one of its folders. With `only`, it looks at just those files.
 */
export async function listFiles(
  host: Host,
  root: string,
  top: string,
  skip: (name: string, reason: SkipReason) => void,
  only?: string[],
): Promise<string[]> {
  const wanted =
    only && new Set(only.flatMap((name) => name.split('/').map((_, at, parts) => parts.slice(0, at + 1).join('/'))));
  const route = top === '' ? [] : top.split('/');
  // A project can contain a private folder: the target of a link such as ~/.aws, or a relocated mcprig folder.
  const isPrivate = privatePaths(host);
  const names: string[] = [];

  const reasonToSkip = (entry: fs.Dirent, file: string, rules: Rules[]): SkipReason | undefined => {
    if (!entry.isFile() && !entry.isDirectory()) return 'link or special file';
    if ((entry.isFile() ? mayBeKeyFile : isKeyFile)(entry.name) || isPrivate(file)) return 'env or key file';
    return neverIndexed.test(entry.name) || isIgnored(rules, file, entry.isDirectory()) ? 'ignored' : undefined;
  };

  const visit = (parts: string[], inherited: Rules[]): void => {
    const folder = path.join(root, ...parts);
    const entries = listEntries(folder);
    if (!entries) skip(parts.join('/'), 'unreadable');
    const rules = [...inherited, rulesIn(folder)];
    for (const entry of entries ?? []) {
      if (parts.length < route.length && entry.name !== route[parts.length]) continue;
      const name = [...parts, entry.name].join('/');
      if (wanted && !wanted.has(name)) continue;
      const reason = reasonToSkip(entry, path.join(folder, entry.name), rules);
      if (reason) skip(name, reason);
      else if (entry.isDirectory()) visit([...parts, entry.name], rules);
      else if (parts.length + 1 >= route.length && names.push(name) > limits.files && !only) {
        throw new Failure(
          'memory',
          `${top || root} holds over ${limits.files} files; none was indexed.`,
          'Index a smaller folder.',
        );
      }
    }
  };

  visit([], await rulesAbove(host, root));
  return names;
}

/** The text of a file that `listFiles` gave. It may have become a link or a pipe since, so that is checked again. */
export function readText(file: string): { text: string } | { skip: SkipReason } {
  let descriptor: number | undefined;
  try {
    if (realPath(file) !== file) return { skip: 'link or special file' };
    descriptor = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
    const stats = fs.fstatSync(descriptor);
    if (!stats.isFile()) return { skip: 'link or special file' };
    if (stats.size > limits.fileBytes) return { skip: 'too large' };
    const { text } = decode(fs.readFileSync(descriptor));
    return findSecretLine(text) === undefined ? { text } : { skip: 'holds a secret' };
  } catch (error) {
    return { skip: error instanceof TextError ? 'binary' : 'unreadable' };
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

function listEntries(folder: string): fs.Dirent[] | undefined {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    return undefined;
  }
}

/** The user's and the repository's exclusions, and the .gitignore files above the workspace; the weakest first. */
async function rulesAbove(host: Host, root: string): Promise<Rules[]> {
  const repository = gitRoot(host, root) ?? root;
  const config = variable(host, 'XDG_CONFIG_HOME') ?? path.join(host.home, '.config');
  const gitFolder = commonGitFolder(repository);
  const above: Rules[] = [];
  for (let folder = root; folder !== repository && folder !== path.dirname(folder); ) {
    folder = path.dirname(folder);
    above.unshift(rulesIn(folder));
  }
  // Do not start git in the repository: Windows, or a relative PATH entry, could run a `git` file from there.
  const git = ['git', '-C', repository, 'config', '--path', '--get', 'core.excludesFile'];
  const named = (await runProgram(host, git, { cwd: host.home, timeoutMs: 10_000 })).stdout.trim();
  const exclusions = [
    path.join(config, 'git', 'ignore'),
    ...(named ? [path.resolve(repository, named)] : []),
    ...(gitFolder ? [path.join(gitFolder, 'info/exclude')] : []),
  ];
  return [...exclusions.map((file) => rulesIn(repository, file)), ...above];
}

function rulesIn(base: string, file: string = path.join(base, '.gitignore')): Rules {
  return { base, patterns: ignore({ allowRelativePaths: true }).add(readHead(file, limits.fileBytes)) };
}

/** As in git, the nearest file that has a matching pattern decides. */
function isIgnored(rules: Rules[], file: string, isFolder: boolean): boolean {
  for (const { base, patterns } of rules.toReversed()) {
    const name = path.relative(base, file).split(path.sep).join('/');
    const { ignored, unignored } = patterns.test(isFolder ? `${name}/` : name);
    if (ignored || unignored) return ignored;
  }
  return false;
}
