import type { Agent, IncomingMessage, request } from 'node:http';
import type { SecureContext } from 'node:tls';

/** Servers close an idle connection after five seconds or more, and a request that meets that is lost. */
const IDLE_MS = 4000;

/**
 * `fetch` for a request that has a text or no body, follows no redirect, and needs no proxy or compression. Node's own
 * `fetch` compiles an HTTP parser in each process, which would add a fifth to a bridge's memory.
 */
export function directFetch(
  module: { Agent: typeof Agent; request: typeof request },
  tls: { secureContext?: SecureContext },
): (url: string | URL, init?: RequestInit) => Promise<Response> {
  const agent = new module.Agent({ keepAlive: true, timeout: IDLE_MS, ...tls });
  return (url, { method, headers: given, body, signal } = {}) =>
    new Promise<Response>((resolve, reject) => {
      signal?.throwIfAborted();
      const headers = {
        'user-agent': 'node',
        'accept-encoding': 'identity',
        ...Object.fromEntries(new Headers(given)),
      };
      const outgoing = module.request(url, { agent, method, headers });
      const abort = (): unknown => outgoing.destroy(new Error('aborted'));
      signal?.addEventListener('abort', abort);
      outgoing
        .on('close', () => signal?.removeEventListener('abort', abort))
        .on('error', (cause) => reject(signal?.aborted ? signal.reason : new TypeError('fetch failed', { cause })))
        .on('response', (incoming) => resolve(toResponse(incoming)))
        .end(body ?? undefined);
    });
}

async function toResponse(incoming: IncomingMessage): Promise<Response> {
  const { statusCode: status = 0, statusMessage: statusText, headersDistinct } = incoming;
  const headers = Object.entries(headersDistinct).map(([name, values = []]) => [name, values.join(', ')]);
  const init = { status, statusText, headers } as ResponseInit;
  if ([204, 205, 304].includes(status)) {
    incoming.resume();
    return new Response(null, init);
  }
  const body = new ReadableStream({
    start(controller) {
      incoming
        .on('data', (chunk) => {
          controller.enqueue(chunk);
          if ((controller.desiredSize ?? 0) < 0) incoming.pause();
        })
        .on('end', () => controller.close())
        .on('error', (cause) => controller.error(new TypeError('terminated', { cause })));
    },
    pull: () => void incoming.resume(),
    cancel: () => void incoming.removeAllListeners('data').removeAllListeners('end').destroy(),
  });
  return new Response(body, init);
}
