import { Failure, interruption, usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { fetchFor, isPrivateChannel, networkCause } from '../host/network.ts';
import { redact } from '../secrets/redact.ts';
import { type Loaded, loadedFrom } from './load.ts';
import { readPaste } from './paste.ts';
import { withoutPastedApprovals } from './provenance.ts';
import { readLimited } from './read-text.ts';

const TIME_LIMIT_MS = 30_000;

/** A manifest or snippet at an address that the user gave. It is fetched once, and is untrusted until approved. */
export async function loadManifestUrl(host: Host, url: string): Promise<Loaded> {
  const source = redact(url);
  const isSafe = (address: string): boolean => isPrivateChannel(new URL(address).href);
  const unsafe = (): Failure =>
    usageFailure(
      `${source} would be read over plain HTTP, so anyone on the way could change what is run.`,
      'Use https, or download the file and read it first.',
    );
  if (!URL.canParse(url)) throw usageFailure(`${source} is not a valid address.`, 'Check it.');
  if (!isSafe(url)) throw unsafe();
  const forServer = 'If it is the address of a server, use: mcprig add NAME URL';
  let text: string;
  try {
    const response = await fetchFor(host)(url, {
      signal: AbortSignal.any([host.signal, AbortSignal.timeout(TIME_LIMIT_MS)]),
    });
    const type = response.headers.get('content-type') ?? '';
    const refusal = !isSafe(response.url)
      ? unsafe()
      : !response.ok
        ? new Failure(
            'download-failed',
            `${source} answered with HTTP ${response.status}.`,
            `Check the address. ${forServer}`,
          )
        : /html|event-stream/.test(type) &&
          usageFailure(
            `${source} is a web page or a stream, not a manifest.`,
            `Give the address of the raw file. ${forServer}`,
            'invalid-manifest',
          );
    if (refusal) {
      await response.body?.cancel();
      throw refusal;
    }
    text = response.body ? await readLimited(response.body, source) : '';
  } catch (error) {
    if (host.signal.aborted) throw interruption();
    if (error instanceof Failure) throw error;
    throw new Failure(
      'download-failed',
      `${source} could not be read (${redact(networkCause(error))}).`,
      'Check the address and your connection.',
    );
  }
  return { ...loadedFrom(host, withoutPastedApprovals(await readPaste(text, source)), host.cwd, source), source };
}
