import fs from 'node:fs';
import path from 'node:path';
import type { PackedFile } from '../../formats/archive.ts';
import { quotePosix } from '../../formats/shell.ts';
import { printable } from '../../formats/words.ts';
import { Failure, interruption, usageFailure } from '../../host/failure.ts';
import type { Host } from '../../host/host.ts';
import { isPrivateChannel } from '../../host/network.ts';
import type { RunOptions } from '../../host/process.ts';
import { runProgram } from '../../host/process.ts';
import { MiB, namesIn, tryStat } from '../../host/read.ts';
import { findProgram, pathFolders } from '../../launch/search.ts';
import { redact } from '../../secrets/redact.ts';
import type { GitAddress } from './address.ts';
import { folderPart } from './address.ts';

// Gets one commit's files with the user's git. It is a bare repository with no hooks, and the files are read as raw
// objects, so no filter, hook or submodule of the repository ever runs.

const limits = { seconds: 120, bytes: 256 * MiB, files: 50_000 } as const;

export interface Fetched {
  address: GitAddress & { commit: string };
  readFiles: () => Promise<PackedFile[]>;
}

/** `scratch` is an empty folder, which the caller deletes. */
export async function fetchCommit(host: Host, given: GitAddress, scratch: string): Promise<Fetched> {
  refuseUnsafe(given);
  const git = gitIn(host, scratch, given.url);
  await git([
    'init',
    '--quiet',
    '--bare',
    '--template=',
    ...(given.commit?.length === 64 ? ['--object-format=sha256'] : []),
  ]);
  const address =
    given.refAndPath === undefined ? given : splitRef(given, await git(['ls-remote', '--refs', '--', given.url]));
  const wanted = address.commit ?? address.ref ?? 'HEAD';
  const fetch = (...args: string[]): Promise<string> =>
    git(['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', ...args]);
  const isHash = /^[\da-f]{7,64}$/i.test(wanted);
  // Some servers cannot fetch a commit by its id, and none can by a short id, so fall back to a full fetch.
  const revision = await fetch('--depth=1', '--', address.url, wanted).then(
    () => 'FETCH_HEAD',
    (error) =>
      isHash && error.code === 'download-failed'
        ? fetch('--', address.url, '+refs/heads/*:refs/heads/*', '+refs/tags/*:refs/tags/*').then(() => wanted)
        : Promise.reject(error),
  );
  const commit = await git(['rev-parse', '--verify', '--quiet', `${revision}^{commit}`]).catch(() => '');
  if (!commit || (address.commit ?? commit) !== commit)
    throw new Failure(
      'download-failed',
      `${address.url} has no commit ${wanted}.`,
      'Check the commit id. The history may have been rewritten.',
    );
  const ref = commit.startsWith(address.ref?.toLowerCase() ?? '') ? undefined : address.ref;
  return { address: { ...address, ref, commit }, readFiles: () => readFiles(git, commit, address.url, scratch) };
}

function refuseUnsafe({ url, ref = '' }: GitAddress): void {
  const { protocol, username, password } = URL.parse(url) ?? {};
  if (password || (username && protocol !== 'ssh:'))
    throw usageFailure(
      "The repository's address contains a credential, which would be saved in plain text with the address.",
      "Remove the credential from the address, and use git's credential helper instead.",
      'exposed-secret',
    );
  const isKnown = protocol
    ? /^(?:https|ssh|file):$/.test(protocol) || isPrivateChannel(url)
    : /^\w[\w.-]*@\w[\w.-]*:/.test(url);
  if (!isKnown)
    throw usageFailure(
      `${url} is not an https, ssh or file address.`,
      'Use one of those, such as git+https://HOST/PATH.',
    );
  if (/^[-+]|[\s:*^~]/.test(ref))
    throw usageFailure(`"${ref}" is not a branch, a tag or a commit.`, 'Correct what follows the #.');
}

/** The longest branch or tag that the text starts with is the ref, and the rest is the path. */
function splitRef({ refAndPath = '', ...address }: GitAddress, listing: string): GitAddress {
  const refs = [...listing.matchAll(/\trefs\/(?:heads|tags)\/(.+)/g)].map((match) => match[1] as string);
  const [ref = refAndPath.split('/')[0] as string] = refs
    .filter((each) => `${refAndPath}/`.startsWith(`${each}/`))
    .sort((a, b) => b.length - a.length);
  const split = {
    ...address,
    ref: ref === 'HEAD' ? undefined : ref,
    path: folderPart(refAndPath.slice(ref.length + 1)),
  };
  refuseUnsafe(split);
  return split;
}

type Git = (args: string[], options?: Pick<RunOptions, 'input' | 'outputFile'>) => Promise<string>;

function gitIn(host: Host, scratch: string, url: string): Git {
  const program = findProgram(host, 'git', pathFolders(host));
  if (!program) throw new Failure('missing-launcher', 'git was not found.', 'Install it, then run the command again.');
  const repository = path.join(scratch, 'repository');
  // Inside a git hook, these variables point to the user's own repository, so they are removed.
  const own = Object.entries(host.env).filter(
    ([name]) => !/^GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|.*OBJECT.*|QUARANTINE_PATH)$/.test(name),
  );
  const env = {
    ...Object.fromEntries(own),
    GIT_DIR: repository,
    GIT_TERMINAL_PROMPT: '0',
    GIT_ALLOW_PROTOCOL: 'https:http:ssh:file',
  };
  const settings = [
    `core.hooksPath=${path.join(scratch, 'none')}`,
    'core.fsmonitor=false',
    'gc.auto=0',
    'maintenance.auto=false',
    'fetch.unpackLimit=1',
  ];
  const deadline = Date.now() + limits.seconds * 1000;
  return async (args, options) => {
    let said = '';
    const overflow = new AbortController();
    const watch = setInterval(
      () => measureFolder(path.join(repository, 'objects/pack')) > limits.bytes && overflow.abort(),
      100,
    );
    const { ok, timedOut, stdout } = await runProgram(
      { ...host, signal: AbortSignal.any([host.signal, overflow.signal]) },
      [program, ...settings.flatMap((each) => ['-c', each]), ...args],
      {
        ...options,
        cwd: scratch,
        env,
        timeoutMs: deadline - Date.now(),
        onErrorText: (text) => (said = (said + text).slice(0, 2000)),
      },
    ).finally(() => clearInterval(watch));
    if (host.signal.aborted) throw interruption();
    if (overflow.signal.aborted) throw tooLarge(url);
    if (ok) return stdout;
    const cause = timedOut
      ? `it took more than ${limits.seconds} s`
      : printable(redact(said.trim().split('\n')[0] ?? '')).replace(/^fatal: |\.$/g, '');
    throw new Failure(
      'download-failed',
      `git could not fetch ${url}: ${cause}.`,
      `Check the address, and that this command works without prompting: git ls-remote ${quotePosix(url)}`,
    );
  };
}

function measureFolder(folder: string): number {
  return namesIn(folder).reduce((sum, name) => sum + (tryStat(path.join(folder, name))?.size ?? 0), 0);
}

function tooLarge(url: string): Failure {
  return usageFailure(
    `${url} is past the limit of ${limits.bytes / MiB} MiB and ${limits.files.toLocaleString('en')} files.`,
    'Clone it yourself, then run: mcprig add FOLDER',
    'file-too-large',
  );
}

async function readFiles(git: Git, commit: string, url: string, scratch: string): Promise<PackedFile[]> {
  const kinds: Record<string, PackedFile['kind']> = { 100755: 'executable', 120000: 'link', 160000: 'submodule' };
  const listed = [
    ...(await git(['ls-tree', '-r', '-l', '-z', commit])).matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0/g),
  ].map(([, mode = '', id, size, name = '']) => ({
    path: name,
    kind: kinds[mode] ?? 'file',
    id,
    size: Number(size) || 0,
  }));
  if (listed.length > limits.files || listed.reduce((sum, { size }) => sum + size, 0) > limits.bytes)
    throw tooLarge(url);
  const outputFile = path.join(scratch, 'objects');
  const input = listed.map(({ kind, id }) => (kind === 'submodule' ? '' : `${id}\n`)).join('');
  await git(['cat-file', '--batch'], { input, outputFile });
  const all = fs.readFileSync(outputFile);
  let end = -1;
  return listed.map(({ path: name, kind, size }) => {
    if (kind === 'submodule') return { path: name, kind, bytes: Buffer.alloc(0) };
    end = all.indexOf('\n', end + 1) + 1 + size;
    return { path: name, kind, bytes: all.subarray(end - size, end) };
  });
}
