import fs from 'node:fs';
import path from 'node:path';
import { attempt, errorCode, Failure } from './failure.ts';
import { pause } from './pause.ts';
import { exists, namesIn, readBytes, tryStat } from './read.ts';
import { syncToDisk } from './sync.ts';

export interface WriteOptions {
  /** The mode of a new file. An existing file keeps its own mode and owner. */
  mode?: number;
  /** Sets or clears its executable bits. */
  executable?: boolean;
  /** Write only if the file still holds these bytes (undefined: is still absent). */
  expect?: { bytes: Buffer | undefined };
  /** Called right before the rename. It throws to stop the write. */
  guard?: () => void;
}

/** Replaces a file atomically and durably. Returns false, with nothing written, if `expect` no longer holds. */
export async function writeAtomically(file: string, bytes: Buffer, options: WriteOptions = {}): Promise<boolean> {
  const { default: writeFileAtomic } = await import('write-file-atomic');
  const old = tryStat(file);
  const kept = old ? old.mode & 0o7777 : options.mode;
  const readable = (kept ?? 0o644) & 0o666;
  const mode = options.executable === undefined ? kept : readable | (options.executable ? (readable & 0o444) >> 2 : 0);
  const chown = old && process.getuid ? { uid: old.uid, gid: old.gid } : undefined;
  // Write to a staging file first, so that the `expect` comparison can happen right before the rename.
  const staged = stagingPath(file);
  try {
    // The fsync is left to `syncToDisk`, where the syncs of several files overlap.
    const mayHaveAcl = old !== undefined && process.platform === 'linux' && (old.mode & 0o044) === 0o040;
    retryWhileBusy(() => writeFileAtomic.sync(staged, bytes, { mode: mayHaveAcl ? 0o600 : mode, chown, fsync: false }));
    if (mayHaveAcl) await copyAccess(file, staged, mode as number);
    await syncToDisk(staged);
    // A nearly full disk can accept part of a write without reporting an error.
    if (fs.statSync(staged).size !== bytes.length) throw Object.assign(new Error('short write'), { code: 'ENOSPC' });
    const isWritten = retryWhileBusy(() => {
      if (options.expect && !holds(file, options.expect.bytes)) return false;
      options.guard?.();
      fs.renameSync(staged, file);
      return true;
    });
    if (!isWritten) {
      fs.unlinkSync(staged);
      return false;
    }
  } catch (error) {
    removeLeftovers(file);
    throw error;
  }
  await syncFolder(path.dirname(file));
  return true;
}

/**
 * With an ACL, a mode's group bits are only the ACL's mask: on a file without that ACL they would let the whole group
 * read. Node cannot copy an ACL, so `cp` does. A system whose `cp` lacks these options gets the mode alone.
 */
async function copyAccess(from: string, to: string, mode: number): Promise<void> {
  const { execa } = await import('execa');
  const options = { env: { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' }, extendEnv: false, reject: false };
  await execa('cp', ['--attributes-only', '--preserve=mode', '--', from, to], options);
  fs.chmodSync(to, mode);
}

const BUSY_WAITS_MS = [10, 20, 40, 80, 150, 300, 600, 800];

/** Tries a change again for two seconds: on Windows' drives, a virus scanner or any reader blocks it for a moment. */
export function retryWhileBusy<Result>(change: () => Result): Result {
  const busy = ['EPERM', 'EBUSY', ...(process.platform === 'win32' ? ['EACCES'] : [])];
  for (const wait of BUSY_WAITS_MS) {
    try {
      return change();
    } catch (error) {
      if (!busy.includes(errorCode(error) ?? '')) throw error;
      pause(wait);
    }
  }
  return change();
}

/** Writes one of mcprig's own files: folders 0700, the file 0600. */
export async function writePrivate(file: string, content: Buffer | string, guard?: () => void): Promise<void> {
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  await writeAtomically(file, typeof content === 'string' ? Buffer.from(content) : content, { mode: 0o600, guard });
}

const IGNORE_ALL = '*\n# These files hold secrets, so mcprig keeps them out of git.\n';

/** Makes a private folder ignore itself, for users who keep their home or config folder in git. */
export function ignoreInGit(folder: string): void {
  const file = path.join(folder, '.gitignore');
  if (tryStat(file)?.size) return;
  const descriptor = fs.openSync(file, 'w', 0o600);
  try {
    fs.writeSync(descriptor, IGNORE_ALL);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Deletes the .gitignore written by `ignoreInGit` once the folder holds nothing else. */
export function dropUnusedIgnore(folder: string): void {
  // This runs for each deleted secret, so it reads two names and not the whole folder.
  const isUnused = attempt(() => {
    const entries = fs.opendirSync(folder, { bufferSize: 2 });
    const [only, another] = [entries.readSync(), entries.readSync()];
    entries.closeSync();
    return only?.name === '.gitignore' && !another;
  });
  if (isUnused) discard(path.join(folder, '.gitignore'));
}

/** Deletes a file unless its bytes changed meanwhile. */
export function removeIfUnchanged(file: string, bytes: Buffer | undefined): boolean {
  return retryWhileBusy(() => {
    if (!holds(file, bytes)) return false;
    fs.rmSync(file, { force: true });
    return true;
  });
}

/** Refuses a file that its owner made read-only: a rename would replace it all the same. */
export function assertWritable(file: string, shown: string): void {
  const stats = tryStat(file);
  if (stats && (stats.mode & 0o200) === 0)
    throw new Failure('read-only', `${shown} is read-only.`, 'Make it writable.');
  if (stats) fs.accessSync(file, fs.constants.W_OK);
  fs.accessSync(path.dirname(missingFolders(file).at(-1) ?? file), fs.constants.W_OK);
}

/** The folders above a file that do not exist yet, innermost first. */
export function missingFolders(file: string): string[] {
  const folder = path.dirname(file);
  return folder === file || exists(folder) ? [] : [folder, ...missingFolders(folder)];
}

export function removeEmptyFolders(folders: string[]): void {
  try {
    for (const folder of folders) if (exists(folder)) fs.rmdirSync(folder);
  } catch {
    // The folder is no longer empty, so it stays, and so do the folders above it.
  }
}

export const stagingMark = '.mcprig-tmp';

/** Removes what a failed or killed write of this file left beside it. Callers hold mcprig's lock. */
export function removeLeftovers(file: string): void {
  const folder = path.dirname(file);
  for (const name of namesIn(folder)) {
    if (name.startsWith(stagingPrefix(file))) discard(path.join(folder, name));
  }
}

/** Deletes a file and ignores errors: a leftover does no harm, and the next run tries again. */
export function discard(file: string): void {
  try {
    fs.rmSync(file, { recursive: true });
  } catch {}
}

export function stagingPath(file: string): string {
  return path.join(path.dirname(file), `${stagingPrefix(file)}${process.pid}`);
}

function stagingPrefix(file: string): string {
  return `.${path.basename(file)}${stagingMark}`;
}

function holds(file: string, bytes: Buffer | undefined): boolean {
  const now = readBytes(file, Number.POSITIVE_INFINITY);
  return now && bytes ? now.equals(bytes) : now === bytes;
}

/** Makes a rename durable. Windows and some file systems cannot sync a folder; the rename has happened anyway. */
async function syncFolder(folder: string): Promise<void> {
  try {
    await syncToDisk(folder);
  } catch (error) {
    if (errorCode(error) === undefined) throw error;
  }
}
