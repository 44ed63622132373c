import { once } from 'node:events';
import http from 'node:http';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { responder } from './witness-protocol.mjs';

const script = path.join(import.meta.dirname, 'witness.mjs');

const testimony = (events) => ({
  /** Whether a client, and not mcprig's own probe, opened a session. */
  greeted: () => events().some(({ greeted }) => greeted && greeted !== 'mcprig'),
  listed: () => events().some((event) => event.listed),
  calls: () => events().flatMap((event) => event.called ?? []),
});

/** A server or a hook for a manifest that keeps a log of how it was started and what it was asked. */
export function witness(box, name = 'witness') {
  const log = path.join(box.base, `${name}.log`);
  const launch = (role, args) => ({ command: 'node', args: [script, role, log, ...args] });
  const events = () => (box.exists(log) ? box.read(log).split('\n').filter(Boolean) : []).map((l) => JSON.parse(l));
  return {
    ...testimony(events),
    server: (...args) => launch('serve', args),
    hook: (...args) => launch('hook', args),
    starts: () => events().filter((event) => event.args),
    /** Drops what was logged so far, so that mcprig's probe is not mistaken for a client. */
    forget: () => box.write(log, ''),
  };
}

/** A remote witness on loopback, `http` or `sse`. It refuses a request that lacks one of the `required` headers. */
export async function remoteWitness(type, required = {}) {
  const events = [];
  const respond = responder((event) => events.push(event));
  const streams = [];
  const server = http.createServer(async (request, response) => {
    const { method, url, headers } = request;
    const body = await text(request);
    const wrong = Object.keys(required).filter((name) => headers[name.toLowerCase()] !== required[name]);
    if (wrong.length > 0) {
      events.push({ refused: wrong.map((name) => `${name}: ${headers[name.toLowerCase()]}`) });
      return void response.writeHead(403).end();
    }
    if (method === 'GET' && url === '/sse') {
      events.push({ opened: true });
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      return void response.write(`event: endpoint\ndata: /messages/${streams.push(response) - 1}\n\n`);
    }
    const stream = streams[url.match(/^\/messages\/(\d+)$/)?.[1]];
    if (method !== 'POST' || !(stream || url === '/mcp')) return void response.writeHead(405).end();
    const answer = respond(JSON.parse(body));
    if (answer && !stream) return void response.writeHead(200, { 'content-type': 'application/json' }).end(answer);
    if (answer) stream.write(`event: message\ndata: ${answer}\n\n`);
    response.writeHead(202).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return {
    ...testimony(() => events),
    url: `http://127.0.0.1:${server.address().port}/${type === 'sse' ? 'sse' : 'mcp'}`,
    /** Whether an SSE stream was opened, which comes before the handshake. */
    opened: () => events.some((event) => event.opened),
    refused: () => [...new Set(events.flatMap((event) => event.refused ?? []))],
    forget: () => void events.splice(0),
  };
}
