import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import path from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { acceptedContent, createMcpHandler, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { z } from 'zod';
import { freePort, realServer } from '../support/machine.ts';
import { root } from '../support/sandbox.ts';

// The certificate is for 127.0.0.1 and wiki.invalid, a name that only the tests' proxy knows.
const folder = path.join(root, 'test/fixtures/tls');
export const ca = path.join(folder, 'ca.pem');
export const tls = { cert: fs.readFileSync(`${folder}/server.pem`), key: fs.readFileSync(`${folder}/server.key`) };

/** A server on loopback, until the test ends. */
export async function listen(handler, tls?) {
  const server = tls ? https.createServer(tls, handler) : http.createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return Object.assign(server, { port, origin: `${tls ? 'https' : 'http'}://127.0.0.1:${port}` });
}

/** server-everything, for all the tests of a file. Returns what passes a request on to it. */
export function everything(transport = 'streamableHttp') {
  let port: number;
  let child: ReturnType<typeof spawn>;
  beforeAll(async () => {
    port = await freePort();
    child = spawn(process.execPath, [realServer('server-everything'), transport], {
      env: { PORT: String(port) },
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    await new Promise((resolve) => child.stderr.on('data', (text) => text.includes(String(port)) && resolve(port)));
  });
  afterAll(() => void child.kill('SIGKILL'));
  return ({ method, url, headers, body }, response) => {
    const path = transport === 'sse' ? url : '/mcp';
    const onward = http.request({ host: '127.0.0.1', port, method, path, headers }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.pipe(response);
    });
    response.on('close', () => onward.destroy());
    onward.on('error', () => response.destroy()).end(body);
  };
}

/** The library's server. With `legacy: 'reject'` it speaks only the new revision. */
export function library(legacy = 'stateless') {
  const events = [];
  const said = (text) => ({ content: [{ type: 'text', text }] });
  const handler = createMcpHandler(
    () => {
      const capabilities = { logging: {}, resources: { subscribe: true } };
      const server = new McpServer({ name: 'library', version: '1.2.3' }, { capabilities, instructions: 'Be brief.' });
      const inputSchema = z.object({ region: z.string().meta({ 'x-mcp-header': 'Region' }) });
      server.registerTool('locate', { inputSchema }, ({ region }) => said(region));
      server.registerTool('deploy', {}, ({ mcpReq }) => {
        const requestedSchema = z.object({ name: z.string() });
        const answer = acceptedContent(mcpReq.inputResponses, 'who', requestedSchema);
        const who = inputRequired.elicit({ message: 'Who?', requestedSchema });
        return answer ? said(`deployed by ${answer.name}`) : inputRequired({ inputRequests: { who } });
      });
      server.registerTool('wait', {}, async ({ mcpReq }) => {
        const params = { progressToken: mcpReq._meta.progressToken, progress: 1 };
        await mcpReq.log('error', 'waiting');
        await mcpReq.notify({ method: 'notifications/progress', params });
        await once(mcpReq.signal, 'abort');
        events.push('cancelled');
        return said('');
      });
      server.registerResource('page', 'wiki://page', {}, ({ href }) => ({ contents: [{ uri: href, text: 'A page' }] }));
      return server;
    },
    { legacy },
  );
  onTestFinished(() => handler.close());
  const serve = async ({ method, headers, body }, response) => {
    const abort = new AbortController();
    response.on('close', () => response.writableEnded || abort.abort());
    const init = { method, headers, body: body.length > 0 ? body : undefined, signal: abort.signal };
    const answer = await handler.fetch(new Request('http://127.0.0.1/mcp', init));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
    Readable.from(answer.body ?? [])
      .on('error', () => response.destroy())
      .pipe(response);
  };
  return Object.assign(serve, { events, notify: handler.notify });
}

/** Stands before a server and records its requests. `gate` may answer one itself, and then returns something. */
export async function front(serve, gate = (_request, _response) => undefined, tls?) {
  const seen = [];
  const server = await listen(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming).catch(() => Buffer.alloc(0));
    const request = { method, url, headers, body, message: body[0] === 0x7b ? JSON.parse(body.toString()) : {} };
    seen.push(request);
    if (!(await gate(request, response))) serve(request, response);
  }, tls);
  const sent = (method) => seen.filter(({ message }) => message.method === method);
  return Object.assign(server, { url: `${server.origin}/mcp`, seen, sent });
}

/** A server that wants `key`, wherever the request has it. */
export async function guarded(key) {
  const server = await front(library(), ({ url, headers }, response) => {
    const basic = /^Basic (.*)/.exec(headers.authorization ?? '')?.[1] ?? '';
    const given = decodeURIComponent(url) + JSON.stringify(headers) + atob(basic);
    return !given.includes(server.key) && response.writeHead(401).end();
  });
  return Object.assign(server, { key });
}

/** Leads every tunnel to this port, and answers a plain request as the server would. */
export async function proxyTo(port) {
  const proxy = await front(library());
  proxy.on('connect', ({ url, headers }, socket) => {
    proxy.seen.push({ url, headers });
    const onward = net.connect(port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    for (const end of [socket, onward]) onTestFinished(() => void end.on('error', () => {}).destroy());
    socket
      .on('error', () => {})
      .pipe(onward.on('error', () => {}))
      .pipe(socket);
  });
  return proxy;
}
