import path from 'node:path';
import { sha256 } from '../formats/sha256.ts';
import { download } from '../host/download.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { isPrivateChannel } from '../host/network.ts';
import { MiB, readBytes } from '../host/read.ts';
import { redact } from '../secrets/redact.ts';

/** A release or a pack, at its address or in its folder. */
export interface Published {
  /** The checksums from SHA256SUMS, by file name. */
  sums: Map<string, string>;
  /** Fetches a file and verifies its checksum. */
  verified: (name: string, limit: number) => Promise<Buffer>;
}

/** What is fetched will be run, so plain HTTP needs `allowHttp`. */
export async function openPublished(host: Host, base: string, allowHttp: boolean): Promise<Published> {
  const isAddress = base.includes('://');
  const where = (name: string): string =>
    isAddress ? `${base.replace(/\/+$/, '')}/${name}` : path.resolve(host.cwd, base, name);
  if (isAddress && !isPrivateChannel(base) && !allowHttp)
    throw usageFailure(
      `${redact(base)} is plain HTTP, so anyone on the network could tamper with the code that you run.`,
      'If that network is safe, add --allow-http.',
      'plain-http',
    );
  const get = async (name: string, limit: number): Promise<Buffer> => {
    const what = redact(where(name));
    const found = isAddress
      ? await download(host, where(name), { what, limit, seconds: limit > MiB ? 900 : 30 })
      : { status: 200, bytes: readBytes(where(name), limit) };
    if (found.status === 200 && found.bytes) return found.bytes;
    throw new Failure(
      'download-failed',
      `${what} ${isAddress ? `answered with HTTP ${found.status}` : 'does not exist'}.`,
      'Ask its publisher for the current address.',
    );
  };
  const lines = (await get('SHA256SUMS', MiB)).toString().matchAll(/^([\da-f]{64}) [ *](.+?)\r?$/gm);
  const sums = new Map([...lines].map(([, sum = '', name = '']) => [name, sum]));
  const verified: Published['verified'] = async (name, limit) => {
    if (!sums.has(name))
      throw new Failure(
        'damaged-release',
        `The SHA256SUMS at ${redact(base)} lists no ${name}.`,
        'Ask its publisher for it.',
      );
    const bytes = await get(name, limit);
    if (sha256(bytes) === sums.get(name)) return bytes;
    throw new Failure(
      'damaged-release',
      `${redact(where(name))} does not match its checksum.`,
      'Nothing was changed. Try again; if it still fails, tell its publisher.',
    );
  };
  return { sums, verified };
}
