import path from 'node:path';
import { sha256 } from '../formats/sha256.ts';
import { printable } from '../formats/words.ts';
import { download } from '../host/download.ts';
import { Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { MiB } from '../host/read.ts';
import { discard } from '../host/write.ts';
import type { PlacedDownload } from '../manifest/downloads.ts';
import { fileNameIn, listDownloads } from '../manifest/downloads.ts';
import { redact } from '../secrets/redact.ts';
import { handledFolders } from '../store/kept.ts';
import type { Setup } from '../store/state.ts';
import { findEditedFile, isPlainPath, readRecord, unpack } from './unpacked.ts';

const DOWNLOAD_LIMIT = 256 * MiB;

/** The setup's downloads that are missing, or have been edited since they were unpacked. */
export function findMissingDownloads(host: Host, setup: Pick<Setup, 'manifest' | 'answers'>): PlacedDownload[] {
  return listDownloads(host, setup).filter(({ folder }) => !isIntact(host, folder));
}

const intact = memoize((_: Host) => new Set<string>());

function isIntact(host: Host, folder: string): boolean {
  if (!intact(host).has(folder) && readRecord(folder) && !findEditedFile(folder)) intact(host).add(folder);
  return intact(host).has(folder);
}

export async function fetchDownload(
  host: Host,
  { url, sha256: wanted, name, strip = 0, folder }: PlacedDownload,
): Promise<void> {
  const what = redact(url);
  const refuse = (cause: string): Failure =>
    new Failure('damaged-release', `${what} ${cause}.`, 'The download was discarded. Tell its publisher.');
  const file = fileNameIn(url);
  if (/\.(?:xz|bz2|zst|7z)$/i.test(file))
    throw refuse('is packed in a way that mcprig does not unpack; it takes .zip, .tar.gz, .tar and .gz');
  const { status, bytes } = await download(host, url, { what, limit: DOWNLOAD_LIMIT, seconds: 900 });
  if (status !== 200)
    throw new Failure(
      'download-failed',
      `${what} answered with HTTP ${status}.`,
      'Ask its publisher for the current address.',
    );
  if (sha256(bytes) !== wanted.toLowerCase())
    throw refuse(`has the SHA-256 ${sha256(bytes)}, and not the one in the manifest`);
  const { archiveLimits, readArchive } = await import('../formats/archive.ts');
  const all = await readArchive(bytes, file, name ?? file.replace(/\.gz$/i, '')).catch((error) => {
    throw refuse(
      error instanceof RangeError
        ? `unpacks to more than ${archiveLimits.bytes / MiB} MiB or ${archiveLimits.files.toLocaleString('en')} files`
        : `cannot be unpacked (${printable(error.message)})`,
    );
  });
  const named = all.map((each) => ({ ...each, path: each.path.replace(/^(?:\.\/)+/, '') }));
  const odd = named.find((each) => !isPlainPath(each.path));
  if (odd) throw refuse(`has the path ${printable(odd.path)}, which leads out of its folder`);
  const files = named
    .map((each) => ({ ...each, path: each.path.split('/').slice(strip).join('/') }))
    .filter((each) => each.path);
  discard(path.dirname(folder));
  handledFolders(host).add(folder);
  unpack(folder, files);
}
