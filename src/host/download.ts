import { setTimeout } from 'node:timers/promises';
import { Failure, interruption } from './failure.ts';
import type { Host } from './host.ts';
import { fetchFor, isPrivateChannel, networkCause } from './network.ts';
import { MiB } from './read.ts';
export interface Download {
  /** What to call the download in messages. */
  what: string;
  limit: number;
  seconds: number;
}

const ATTEMPTS = 3;
const LONGEST_WAIT_S = 20;
const MAX_REDIRECTS = 20;

/** A GET that refuses any redirect from a private channel to plain HTTP, since that hop could be sent anywhere. */
export async function getFollowingRedirects(
  host: Host,
  url: string,
  signal: AbortSignal,
  downgrade: () => Failure,
): Promise<Response> {
  let address = url;
  for (let count = 0; count <= MAX_REDIRECTS; count++) {
    const response = await fetchFor(host)(address, { signal, redirect: 'manual' });
    const location = /^30[12378]$/.test(String(response.status)) ? response.headers.get('location') : null;
    if (location === null) return response;
    await response.body?.cancel();
    const next = new URL(location, address).href;
    if (!/^https?:/.test(next) || (isPrivateChannel(address) && !isPrivateChannel(next))) throw downgrade();
    address = next;
  }
  throw new Error('too many redirects');
}

/** One GET within limits of size and time. It waits once or twice if the server says `Retry-After`. Any status is returned. */
export async function download(
  host: Host,
  url: string,
  { what, limit, seconds }: Download,
): Promise<{ status: number; bytes: Buffer }> {
  const failure = (cause: string, fix: string): Failure => new Failure('download-failed', `${what} ${cause}.`, fix);
  for (let attempt = 1; ; attempt++) {
    const deadline = AbortSignal.timeout(seconds * 1000);
    let response: Response;
    const chunks: Uint8Array[] = [];
    try {
      response = await getFollowingRedirects(host, url, AbortSignal.any([host.signal, deadline]), () =>
        failure('redirects to plain HTTP', 'Tell its publisher.'),
      );
      let size = 0;
      for await (const chunk of response.body ?? []) {
        size += chunk.length;
        if (size > limit) throw failure(`sent more than the limit of ${limit / MiB} MiB`, 'Check the address.');
        chunks.push(chunk);
      }
    } catch (error) {
      if (host.signal.aborted) throw interruption();
      if (error instanceof Failure) throw error;
      const cause = deadline.aborted
        ? `did not answer within ${seconds} s`
        : `could not be reached (${networkCause(error)})`;
      throw failure(cause, 'Check your connection, and HTTPS_PROXY if your network needs one.');
    }
    const asked = [429, 503].includes(response.status) ? response.headers.get('retry-after') : null;
    if (asked === null) return { status: response.status, bytes: Buffer.concat(chunks) };
    const wait = Math.max(
      0,
      /^\d+$/.test(asked) ? Number(asked) : Math.ceil((Date.parse(asked) - Date.now()) / 1000) || 1,
    );
    if (attempt === ATTEMPTS || wait > LONGEST_WAIT_S)
      throw failure(`is busy (HTTP ${response.status})`, `Try again in ${wait} s.`);
    await setTimeout(wait * 1000, undefined, { signal: host.signal }).catch(() => Promise.reject(interruption()));
  }
}
