// Fetches a web page, with limits on its size, time and redirects.

import { addAbortListener } from 'node:events';
import { version } from '../../package.json';
import { Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { fetchFor, networkCause } from '../host/network.ts';
import { MiB } from '../host/read.ts';
import { type AddressRules, guarded } from './addresses.ts';
import { limits } from './limits.ts';
import { readableText } from './readable.ts';

interface Options extends AddressRules {
  signal: AbortSignal;
  seconds?: number;
}

const textTypes = /^(?:text\/|application\/(?:[\w.-]+\+)?(?:json|xml)\b)/i;
const headers = {
  accept: 'text/html, text/*;q=0.9, */*;q=0.1',
  'accept-encoding': 'gzip, br',
  'user-agent': `mcprig/${version}`,
};

/** A page's readable text, and the address that it came from after redirects. */
export async function fetchPage(host: Host, url: URL, options: Options): Promise<{ source: string; text: string }> {
  const { seconds = limits.downloadSeconds } = options;
  const ended = new AbortController();
  const timer = setTimeout(() => ended.abort(new Error(`it took over ${seconds} seconds`)), seconds * 1000);
  const signal = AbortSignal.any([options.signal, ended.signal]);
  // A DNS lookup cannot be aborted, so race against the signal instead.
  const aborted = new Promise<never>((_, reject) => addAbortListener(signal, () => reject(signal.reason)));
  try {
    return await Promise.race([follow(host, url, { ...options, signal }), aborted]);
  } catch (error) {
    if (error instanceof Failure) throw error;
    const fix = 'Nothing was stored. Check the address, or save the page as a file and call index.';
    throw new Failure('memory', `${url} could not be read: ${networkCause(error)}.`, fix);
  } finally {
    clearTimeout(timer);
    ended.abort(); // Drops whatever was left unread.
  }
}

/** An address that may be fetched, without its fragment. */
export function pageUrl(written: string, base?: URL): URL {
  const url = URL.parse(written, base?.href);
  const subject = base ? `The address that ${base} redirects to` : 'The address';
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new Failure('memory', `${subject} is not an http or https URL.`, 'Give one, or call index for a file.');
  }
  if (url.username || url.password) {
    throw new Failure('memory', `${subject} holds a user name or a password.`, 'Give the address of a public page.');
  }
  url.hash = '';
  return url;
}

async function follow(host: Host, first: URL, options: Options): Promise<{ source: string; text: string }> {
  const { signal } = options;
  let url = first;
  for (let hops = 0; hops <= limits.redirects; hops++) {
    const response = await guarded(url, options, () => fetchFor(host)(url, { headers, redirect: 'manual', signal }));
    const location = [301, 302, 303, 307, 308].includes(response.status) && response.headers.get('location');
    if (!location) return { source: url.href, text: await extractText(response) };
    await response.body?.cancel();
    url = pageUrl(location, url);
  }
  throw new Error(`it redirects more than ${limits.redirects} times`);
}

async function extractText(response: Response): Promise<string> {
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const type = response.headers.get('content-type') ?? 'text/html';
  if (!textTypes.test(type))
    throw new Failure(
      'memory',
      `${response.url} could not be read: it is ${type.slice(0, 64)}, not text.`,
      'Nothing was stored. The memory reads only text: convert it to a text file in the workspace, and call index with that.',
    );
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Counted after decompression.
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > limits.downloadBytes) throw new Error(`it is larger than ${limits.downloadBytes / MiB} MiB`);
    chunks.push(chunk);
  }
  const text = readableText(Buffer.concat(chunks), type, response.url);
  if (text === '') throw new Error('it has no readable text, and may need JavaScript');
  if (Buffer.byteLength(text) > limits.fileBytes) throw new Error(`it has over ${limits.fileBytes / MiB} MiB of text`);
  return text;
}
