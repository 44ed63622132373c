import fs from 'node:fs';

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
  return new Map(
    await Promise.all([...files].map(async (file) => [file, await flush(file).catch((error) => error)] as const)),
  );
}

async function flush(file: string): Promise<void> {
  // Windows syncs only what is open for writing.
  const descriptor = fs.openSync(file, process.platform === 'win32' ? 'r+' : 'r');
  const error = await new Promise((resolve) => fs.fsync(descriptor, resolve));
  fs.closeSync(descriptor);
  if (error) throw error;
}
