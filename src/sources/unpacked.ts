import fs from 'node:fs';
import path from 'node:path';
import type { PackedFile } from '../formats/archive.ts';
import { sha256 } from '../formats/sha256.ts';
import { unique } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import { within } from '../host/host.ts';
import { exists, isOccupied, MiB, readBytes, realPath } from '../host/read.ts';
import { discard, retryWhileBusy } from '../host/write.ts';

// Folders of third-party files that mcprig keeps: a git commit or a download. A file of hashes is stored beside each.

/** By path: each file's SHA-256, or null for one that was left out. */
export type FileRecord = Record<string, string | null>;

const RECORD = '.mcprig-files.json';

/**
 * Makes `folder` with these files. Its parent is used only for this folder, and appears atomically. Nothing is
 * written outside it, and no link that leads out of it is kept.
 */
export function unpack(folder: string, files: PackedFile[]): void {
  const parent = path.dirname(folder);
  fs.mkdirSync(path.dirname(parent), { recursive: true });
  const staged = fs.mkdtempSync(path.join(parent, '../.part-'));
  try {
    const root = path.join(realPath(staged), path.basename(folder));
    const record: FileRecord = Object.fromEntries(files.map((each) => [each.path, null]));
    const safe = files.filter((each) => each.kind !== 'submodule' && isPlainPath(each.path));
    const at = (file: PackedFile): string => path.join(root, file.path);
    // Links come last, so that nothing is written through one.
    for (const each of unique([root, ...safe.map((file) => path.dirname(at(file)))]))
      fs.mkdirSync(each, { recursive: true });
    for (const file of safe.filter((each) => each.kind !== 'link' && !isOccupied(at(each)))) {
      fs.writeFileSync(at(file), file.bytes, { mode: file.kind === 'executable' ? 0o755 : 0o644 });
      record[file.path] = sha256(file.bytes);
    }
    const links = safe.filter(
      (each) => each.kind === 'link' && !isOccupied(at(each)) && !path.isAbsolute(String(each.bytes)),
    );
    for (const link of links) attempt(() => fs.symlinkSync(String(link.bytes), at(link)));
    const inside = links.filter((link) => exists(at(link)) && within(root, realPath(at(link))) !== undefined);
    for (const link of links) {
      if (inside.includes(link)) delete record[link.path];
      else fs.rmSync(at(link), { force: true });
    }
    fs.writeFileSync(path.join(staged, RECORD), JSON.stringify(record));
    // Another run may have made the same folder meanwhile.
    if (readRecord(folder)) return;
    discard(parent);
    retryWhileBusy(() => fs.renameSync(staged, parent));
  } finally {
    discard(staged);
  }
}

/** Whether a path stays below its root on every system, and is not git's own. */
export function isPlainPath(file: string): boolean {
  const isOdd = process.platform === 'win32' ? /[\\:]|[. ]$/ : /\\/;
  return file.split('/').every((part) => !/^(?:\.{0,2}|\.git)$/i.test(part) && !isOdd.test(part));
}

/** Undefined if the folder has not been made. */
export function readRecord(folder: string): FileRecord | undefined {
  return exists(folder)
    ? attempt(() => JSON.parse(String(readBytes(path.join(folder, '..', RECORD), 64 * MiB))))
    : undefined;
}

/** The part of a folder's record for the files below one of its subfolders, by their paths from there. */
export function recordBelow(folder: string, subfolder: string): FileRecord {
  const prefix =
    within(folder, subfolder)
      ?.replaceAll(path.sep, '/')
      .replace(/(?<=.)$/, '/') ?? '';
  return Object.fromEntries(
    Object.entries(readRecord(folder) ?? {}).flatMap(([file, digest]) =>
      file.startsWith(prefix) ? [[file.slice(prefix.length), digest]] : [],
    ),
  );
}

/** A file that has been edited or deleted since it was unpacked. Files that were added, as a program's caches are, do not count. */
export function findEditedFile(folder: string, subfolder = folder): string | undefined {
  return Object.entries(recordBelow(folder, subfolder))
    .map(([file, digest]) => ({ file: path.join(subfolder, file), digest }))
    .find(({ file, digest }) => digest && attempt(() => sha256(fs.readFileSync(file))) !== digest)?.file;
}
