import { getFollowingRedirects } from '../host/download.ts';
import { Failure, interruption, usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { isPrivateChannel, networkCause } from '../host/network.ts';
import { redact } from '../secrets/redact.ts';
import { type Loaded, loadedFrom } from './load.ts';
import { readPaste } from './paste.ts';
import { withoutPastedApprovals } from './provenance.ts';
import { readLimited } from './read-text.ts';

const TIME_LIMIT_MS = 30_000;

/** A manifest or snippet at an address that the user gave. It is fetched once, and is untrusted until approved. */
export async function loadManifestUrl(host: Host, url: string): Promise<Loaded> {
  const source = redact(url);
  const unsafe = (): Failure =>
    usageFailure(
      `${source} would be read over plain HTTP, so anyone on the network could change what is run.`,
      'Use https, or download the file and read it first.',
    );
  if (!URL.canParse(url)) throw usageFailure(`${source} is not a valid address.`, 'Check it.');
  if (!isPrivateChannel(new URL(url).href)) throw unsafe();
  const forServer = 'If it is the address of a server, use: mcprig add NAME URL';
  let text: string;
  try {
    const signal = AbortSignal.any([host.signal, AbortSignal.timeout(TIME_LIMIT_MS)]);
    const response = await getFollowingRedirects(host, new URL(url).href, signal, unsafe);
    const type = response.headers.get('content-type') ?? '';
    const refusal = !response.ok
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
