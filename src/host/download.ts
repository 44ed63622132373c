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
      response = await fetchFor(host)(url, { signal: AbortSignal.any([host.signal, deadline]) });
      if (isPrivateChannel(url) && !isPrivateChannel(response.url))
        throw failure('redirects to plain HTTP', 'Tell its publisher.');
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
