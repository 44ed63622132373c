import { SSEClientTransport, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import type { RemoteEndpoint } from '../bridge/server-fetch.ts';
import { serverFetch } from '../bridge/server-fetch.ts';
import type { Host } from '../host/host.ts';
import type { Fetch } from '../host/network.ts';
import { MiB } from '../host/read.ts';

interface TransportOptions {
  /** Bytes for one message. */
  limit: number;
  signal: AbortSignal;
  onResponse: (response: Response) => void;
}

/** The library's transport, which is what most clients use. */
export function remoteTransport(
  host: Host,
  endpoint: RemoteEndpoint,
  { limit, signal, onResponse }: TransportOptions,
): Transport {
  const { url, send } = serverFetch(host, endpoint);
  const fetch: Fetch = async (address, init) => {
    const response = await send(address, {
      ...init,
      signal: AbortSignal.any([signal, ...(init?.signal ? [init.signal] : [])]),
    });
    onResponse(response);
    return new Response(response.body?.pipeThrough(bounded(response, limit)), response);
  };
  return endpoint.transport === 'sse'
    ? new SSEClientTransport(url, { fetch })
    : new StreamableHTTPClientTransport(url, { fetch });
}

/** Fails a body once one message in it is too large. In an event stream, a blank line ends a message. */
function bounded({ headers }: Response, limit: number): TransformStream<Uint8Array> {
  const isStream = headers.get('content-type')?.includes('text/event-stream');
  let [size, tail] = [0, ''];
  return new TransformStream({
    transform(chunk, controller) {
      const text = isStream ? tail + Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString('latin1') : '';
      tail = text.slice(-2);
      size = /\n\r?\n|\r\r/.test(text) ? 0 : size + chunk.length;
      if (size > limit) return controller.error(new Error(`its answer is more than the limit of ${limit / MiB} MiB`));
      controller.enqueue(chunk);
    },
  });
}
