import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';

export interface PackedFile {
  path: string;
  /** A link's bytes are its target. A submodule is never fetched. */
  kind: 'file' | 'executable' | 'link' | 'submodule';
  bytes: Buffer;
}

export const archiveLimits = { bytes: 512 * 1024 * 1024, files: 20_000 } as const;

/** The files of a .zip, .tar or .tar.gz. Any other download is treated as one executable, named by `single`. */
export async function readArchive(bytes: Buffer, name: string, single: string): Promise<PackedFile[]> {
  if (/\.zip$/i.test(name)) return readZip(bytes);
  const plain = /\.t?gz$/i.test(name) ? gunzipSync(bytes, { maxOutputLength: archiveLimits.bytes }) : bytes;
  return /\.(?:tar|tar\.gz|tgz)$/i.test(name) ? readTar(plain) : [{ path: single, kind: 'executable', bytes: plain }];
}

/** Returns a function that counts each file against `archiveLimits` before it is read. */
function budget(): (size: number) => void {
  const used = { bytes: 0, files: 0 };
  return (size) => {
    used.bytes += size;
    if (++used.files > archiveLimits.files || used.bytes > archiveLimits.bytes) throw new RangeError('too large');
  };
}

async function readTar(bytes: Buffer): Promise<PackedFile[]> {
  const archive = (await import('tar-stream')).default.extract();
  const [files, count] = [new Map<string, PackedFile>(), budget()];
  archive.end(bytes);
  for await (const entry of archive) {
    const { name: path, type, mode = 0, size = 0, linkname } = entry.header;
    const same = type === 'link' ? files.get(linkname ?? '') : undefined;
    count(same?.bytes.length ?? size);
    const content = await buffer(entry);
    if (type === 'symlink') files.set(path, { path, kind: 'link', bytes: Buffer.from(linkname ?? '') });
    if (type === 'file') files.set(path, { path, kind: mode & 0o100 ? 'executable' : 'file', bytes: content });
    if (same) files.set(path, { ...same, path });
  }
  return [...files.values()];
}

async function readZip(bytes: Buffer): Promise<PackedFile[]> {
  const { default: yauzl } = await import('yauzl');
  const zip = await yauzl.fromBufferPromise(bytes);
  const [files, count] = [[] as PackedFile[], budget()];
  for await (const entry of zip.eachEntry()) {
    count(entry.uncompressedSize);
    if (entry.fileName.endsWith('/')) continue;
    const mode = entry.externalFileAttributes >>> 16;
    // A zip file that was made on Windows has no file modes.
    const kind = (mode & 0o170000) === 0o120000 ? 'link' : mode === 0 || mode & 0o100 ? 'executable' : 'file';
    files.push({ path: entry.fileName, kind, bytes: await buffer(await zip.openReadStreamPromise(entry)) });
  }
  return files;
}
