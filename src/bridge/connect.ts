import { SSEClientTransport, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import type { RemoteLaunch } from '../clients/spec.ts';
import type { Host } from '../host/host.ts';
import { type Fetch, fetchFor } from '../host/network.ts';
import { MiB } from '../host/read.ts';
import { withLogin } from './tokens.ts';
/** A remote server with all its values filled in. */
export interface RemoteEndpoint extends RemoteLaunch {
  /** The URL under which its login is stored, if it may use one. */
  loginUrl?: string;
}

export interface Watching {
  /** Bytes for one message. */
  limit: number;
  signal?: AbortSignal;
  onResponse?: (response: Response) => void;
  /** `request` is the body whose answer was too large. */
  onOversized?: (request: string, cause: Error) => void;
  /** Reading waits for this, so that a slow reader slows the server down. */
  ready?: () => Promise<unknown> | undefined;
}

/** The library's transport. It follows a redirect only within the origin, so credentials go nowhere else. */
export function remoteTransport(host: Host, endpoint: RemoteEndpoint, watching: Watching): Transport {
  const { signal, onResponse } = watching;
  const { url, headers } = withoutUserInfo(endpoint);
  const watched: Fetch = async (address, init) => {
    const signals = [signal, init?.signal].filter((each) => each != null);
    const response = await fetchFor(host)(address, {
      ...init,
      signal: (signal && AbortSignal.any(signals)) || init?.signal,
    });
    onResponse?.(response);
    return new Response(response.body?.pipeThrough(bounded(response, init?.body, watching)), response);
  };
  const fetch = endpoint.loginUrl === undefined ? watched : withLogin(host, endpoint.loginUrl, watched);
  const options = { requestInit: { headers }, fetch };
  const reconnectionOptions = {
    initialReconnectionDelay: 500,
    maxReconnectionDelay: 30_000,
    reconnectionDelayGrowFactor: 2,
    maxRetries: 4,
  };
  return endpoint.transport === 'sse'
    ? new SSEClientTransport(url, options)
    : new StreamableHTTPClientTransport(url, { ...options, reconnectionOptions });
}

/** `fetch` refuses a URL with a login in it. */
function withoutUserInfo({ url: address, headers }: RemoteLaunch): { url: URL; headers: Record<string, string> } {
  const url = new URL(address);
  if (!url.username && !url.password) return { url, headers };
  const basic = Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString('base64');
  return {
    url: Object.assign(url, { username: '', password: '' }),
    headers: { Authorization: `Basic ${basic}`, ...headers },
  };
}

/** Fails a body once one message in it is too large. In an event stream, a blank line ends a message. */
function bounded(
  { headers }: Response,
  request: unknown,
  { limit, ready, onOversized }: Watching,
): TransformStream<Uint8Array> {
  const isStream = headers.get('content-type')?.includes('text/event-stream');
  let [size, tail] = [0, ''];
  return new TransformStream({
    async transform(chunk, controller) {
      const text = isStream ? tail + Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString('latin1') : '';
      tail = text.slice(-2);
      size = /\n\r?\n|\r\r/.test(text) ? 0 : size + chunk.length;
      if (size > limit) {
        const cause = new Error(`its answer is more than the limit of ${limit / MiB} MiB`);
        if (typeof request === 'string') onOversized?.(request, cause);
        return controller.error(cause);
      }
      await ready?.();
      controller.enqueue(chunk);
    },
  });
}
