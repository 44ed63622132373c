import fs from 'node:fs';
import path from 'node:path';
import { asFailure, errorCode, Failure } from './failure.ts';

export const MiB: number = 1024 * 1024;

/** A regular file's bytes, or undefined when there is no such file. Anything else in its place is refused. */
export function readBytes(file: string, limit: number, shown: string = file): Buffer | undefined {
  try {
    // Checked before opening: opening a FIFO would wait for a writer.
    const stats = fs.statSync(file);
    if (!stats.isFile()) {
      const kind = stats.isDirectory() ? 'a folder' : stats.isFIFO() ? 'a named pipe (FIFO)' : 'a device or socket';
      throw new Failure(
        'not-a-file',
        `${shown} is ${kind}, not a regular file.`,
        'Move it away, or put a file in its place.',
      );
    }
    if (stats.size > limit) {
      throw new Failure(
        'file-too-large',
        `${shown} is larger than the limit of ${limit / MiB} MiB.`,
        'Make the file smaller.',
      );
    }
    return fs.readFileSync(file);
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw asFailure(error, shown);
  }
}

/** Stats a path, following links. Undefined if it does not exist or is not accessible. */
export function tryStat(file: string): fs.Stats | undefined {
  try {
    return fs.statSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function exists(file: string): boolean {
  return fs.existsSync(file);
}

/** Whether anything exists at a path, even a broken link or something that cannot be read. */
export function isOccupied(file: string): boolean {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return true;
  }
}

export function isLink(file: string): boolean {
  try {
    return fs.lstatSync(file).isSymbolicLink();
  } catch {
    return false;
  }
}

export function namesIn(folder: string): string[] {
  try {
    return fs.readdirSync(folder).sort();
  } catch {
    return [];
  }
}

/** The path with every link followed, also where the file or a link's target does not exist yet. */
export function realPath(file: string): string {
  try {
    return fs.realpathSync.native(file);
  } catch (error) {
    const parent = path.dirname(file);
    if (errorCode(error) !== 'ENOENT' || parent === file) return file; // A later read reports the error.
    const folder = realPath(parent);
    const joined = path.join(folder, path.basename(file));
    const dangling = fs.lstatSync(joined, { throwIfNoEntry: false })?.isSymbolicLink();
    return dangling ? realPath(path.resolve(folder, fs.readlinkSync(joined))) : joined;
  }
}

/** The first bytes of a file, from `start` on, as text; empty when it cannot be read. */
export function readHead(file: string, length: number, start = 0): string {
  try {
    if (!tryStat(file)?.isFile()) return '';
    const descriptor = fs.openSync(file, 'r');
    const buffer = Buffer.alloc(length);
    const read = fs.readSync(descriptor, buffer, 0, length, start);
    fs.closeSync(descriptor);
    return buffer.toString('utf8', 0, read);
  } catch {
    return '';
  }
}

/** The whole lines among a file's last bytes; none when it cannot be read. */
export function readLastLines(file: string, length: number): string[] {
  const stats = tryStat(file);
  const start = Math.max(0, (stats?.size ?? 0) - length);
  return readHead(file, Math.min(length, stats?.size ?? 0), start)
    .split(/\r?\n/)
    .slice(start > 0 ? 1 : 0);
}

/** Whether the owner's execute bit is set. Always false on Windows, which has no such bit. */
export function isExecutable({ platform }: { platform: NodeJS.Platform }, file: string): boolean {
  return platform !== 'win32' && ((tryStat(file)?.mode ?? 0) & 0o100) !== 0;
}

/** An id for a folder that survives a rename within one file system. Undefined if there is no creation time. */
export function folderId(folder: string): string | undefined {
  const stats = tryStat(folder);
  return stats?.isDirectory() && stats.birthtimeMs > 0 ? `${stats.ino}-${stats.birthtimeMs}` : undefined;
}
