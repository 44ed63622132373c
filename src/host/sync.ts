import fs from 'node:fs';
import { promisify } from 'node:util';

let batch: { files: Set<string>; outcomes: Promise<Map<string, unknown>> } | undefined;

/**
 * Flushes a file or folder to disk. Requests from one turn of the event loop are flushed once each and resolve
 * together, because a file created during a flush would have to wait for the file system's journal.
 */
export async function syncToDisk(file: string): Promise<void> {
  const files = new Set<string>();
  batch ??= { files, outcomes: new Promise(setImmediate).then(() => flushAll(files)) };
  batch.files.add(file);
  const error = (await batch.outcomes).get(file);
  if (error) throw error;
}

async function flushAll(files: Set<string>): Promise<Map<string, unknown>> {
  batch = undefined;
  const outcomes = [...files].map(
    async (file) => [file, await flush(file, files.size > 1).catch((error) => error)] as const,
  );
  return new Map(await Promise.all(outcomes));
}

/** A flush goes to another thread only if it can overlap with others there. */
async function flush(file: string, isOneOfSeveral: boolean): Promise<void> {
  // Windows syncs only what is open for writing.
  const descriptor = fs.openSync(file, process.platform === 'win32' ? 'r+' : 'r');
  try {
    if (isOneOfSeveral) await promisify(fs.fsync)(descriptor);
    else fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
