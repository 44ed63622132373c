import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { machine } from '../support/machine.ts';
import { bridge, byHand, connect, until } from './clients.ts';
import { everything, front, library } from './servers.ts';

const servers = { mcp: everything(), sse: everything('sse') };
const echo = { name: 'echo', arguments: { message: 'hi' } };
const isCall = ({ message }) => message.method === 'tools/call';
const stream = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });
const MiB = 2 ** 20;

test.each(['mcp', 'sse'])('all that server-everything says and asks on /%s is relayed', async (path) => {
  const server = await front(servers[path]);
  // A client of both revisions falls back to the handshake.
  const client = await connect(machine(), bridge(`${server.origin}/${path}`), 'auto');
  expect(await client.call('echo', { message: 'é😀\n'.repeat(30_000) })).toBe(`Echo: ${'é😀\n'.repeat(30_000)}`);
  expect(await client.call('trigger-sampling-request', { prompt: 'x' })).toContain('my-sample');
  expect(await client.call('trigger-elicitation-request')).toContain('Ada');
  expect(await client.call('get-roots-list')).toContain('file:///my-root');
  await client.setLoggingLevel('debug');
  await client.call('toggle-simulated-logging');
  await until(() => client.heard.includes('notifications/message'));

  const abort = new AbortController();
  const options = { signal: abort.signal, onprogress: () => abort.abort('at its first progress') };
  await expect(client.call('trigger-long-running-operation', { duration: 20, steps: 200 }, options)).rejects.toThrow(
    'first progress',
  );
  const { message } = await until(() => server.sent('notifications/cancelled')[0]);
  expect(message.params.requestId).toBe(server.sent('tools/call').at(-1).message.id);
});

test.each(['legacy', 'auto'])('a client in %s mode works with a server of only the new revision', async (mode) => {
  const serve = library('reject');
  const server = await front(serve);
  const client = await connect(machine(), bridge(server.url), mode);
  expect([client.getServerVersion().version, client.getInstructions()]).toEqual(['1.2.3', 'Be brief.']);
  expect((await client.listTools()).tools).toHaveLength(3);
  // The server compares the header with the argument.
  for (const region of ['eu', ' Zürich ', '', '=?base64?eA==?='])
    expect(await client.call('locate', { region })).toBe(region);
  expect(server.sent('tools/call')[0].headers['mcp-param-region']).toBe('eu');
  expect(await client.call('deploy')).toBe('deployed by Ada');
  await expect(client.readResource({ uri: 'wiki://absent' })).rejects.toMatchObject({ code: -32602 });

  const abort = new AbortController();
  if (mode === 'legacy') await client.setLoggingLevel('debug');
  await expect(client.call('wait', {}, { signal: abort.signal, onprogress: () => abort.abort() })).rejects.toThrow();
  await until(() => serve.events.includes('cancelled'));

  if (mode === 'legacy') await client.subscribeResource({ uri: 'wiki://page' });
  else await client.listen({ toolsListChanged: true, resourceSubscriptions: ['wiki://page'] });
  // A subscription that has been confirmed misses nothing.
  serve.notify.toolsChanged();
  serve.notify.resourceUpdated('wiki://page');
  await until(() => client.heard.includes('notifications/resources/updated'));
  expect(client.heard).toContain('notifications/tools/list_changed');
  expect(client.heard.includes('notifications/message')).toBe(mode === 'legacy');
});

test('a tool that wants a header can be called by a client that has not listed the tools', async () => {
  const server = await front(library('reject'));
  const client = await connect(machine(), bridge(server.url));
  expect(await client.call('locate', { region: 'eu' })).toBe('eu');
});

test('an expired session is renewed once, with its log level, for calls that meet it together', async () => {
  let expired: string | undefined;
  const server = await front(
    servers.mcp,
    ({ headers }, response) => expired && headers['mcp-session-id'] === expired && response.writeHead(404).end(),
  );
  const client = await connect(machine(), bridge(server.url));
  await client.setLoggingLevel('error');
  expired = server.sent('logging/setLevel')[0].headers['mcp-session-id'];
  const answers = await Promise.all(['a', 'b', 'c'].map((message) => client.call('echo', { message })));
  expect(answers).toEqual(['Echo: a', 'Echo: b', 'Echo: c']);
  expect([server.sent('initialize').length, server.sent('logging/setLevel').length]).toEqual([2, 2]);
});

test.each([
  ['before the headers', 'mcp', (response) => response.destroy()],
  ['within the stream', 'mcp', (response) => stream(response).write(': working\n\n', () => response.destroy())],
  ['with a 502', 'mcp', (response) => response.writeHead(502).end()],
  ['with the SSE stream', 'sse', (response, server) => response.writeHead(202).end(() => server.closeAllConnections())],
])('a tool call whose connection ends %s fails, and is not sent again', async (_, path, drop) => {
  const server = await front(
    servers[path],
    (request, response) => isCall(request) && server.sent('tools/call').length === 1 && [drop(response, server)],
  );
  const { ask } = await byHand(machine(), bridge('--name', 'wiki', `${server.origin}/${path}`));
  expect((await ask('tools/call', echo)).error.message).toMatch(/^wiki: /);
  expect((await ask('tools/call', echo)).result.content[0].text).toBe('Echo: hi');
  expect(server.sent('tools/call')).toHaveLength(2);
});

test.each([
  ['application/json', '"'],
  ['text/event-stream', 'id: 1\ndata:\n\nid: 2\ndata: "'],
])('an oversized answer in %s fails its call alone', async (type, start) => {
  const server = await front(
    servers.mcp,
    (request, response) =>
      isCall(request) && response.writeHead(200, { 'content-type': type }).end(start + 'x'.repeat(33 * MiB)),
  );
  const { ask } = await byHand(machine(), bridge(server.url));
  expect((await ask('tools/call', echo)).error.message).toContain('limit of 32 MiB');
  expect((await ask('ping')).result).toEqual({});
});

test('a line that is no message gets an error, and an endless one ends the bridge', async () => {
  const { child, messages, ask, exited } = await byHand(machine(), bridge((await front(servers.mcp)).url));
  child.stdin.write('nonsense\nnull\n');
  await ask('ping');
  expect(messages.filter(({ error }) => error?.code === -32700)).toHaveLength(2);
  child.stdin.write('x'.repeat(33 * MiB));
  expect(await exited).toBe(1);
});

test('a client that does not read slows the server down, and the bridge still ends with it', async () => {
  let written = 0;
  const event = `data: ${JSON.stringify({ jsonrpc: '2.0', method: 'notifications/message', params: { data: 'x'.repeat(MiB / 16) } })}\n\n`;
  const flood = async (response) => {
    for (stream(response); written < 200 * MiB; written += event.length)
      if (!response.write(event)) await once(response, 'drain');
  };
  const server = await front(servers.mcp, (request, response) => isCall(request) && [flood(response)]);
  const { child, send, exited } = await byHand(machine(), bridge(server.url));
  child.stdout.pause();
  send({ id: 'flood', method: 'tools/call', params: echo });
  await until(() => written > 0);
  for (let before = 0; before !== written; await sleep(400)) before = written;
  expect(written).toBeLessThan(40 * MiB);
  child.stdin.end();
  expect(await Promise.race([exited, sleep(15_000, 'running')])).toBe(0);
});

test.each([
  ['closes its input', ({ child }) => child.stdin.end()],
  ['sends SIGTERM', ({ child }) => child.kill()],
  ['closes its output', ({ child, send }) => child.stdout.destroy() && send({ id: 'last', method: 'ping' })],
])('the bridge ends its session and itself when the client %s', async (_, leave) => {
  const server = await front(servers.mcp);
  const client = await byHand(machine(), bridge(server.url));
  await client.ask('ping');
  leave(client);
  expect([await client.exited, server.seen.at(-1).method]).toEqual([0, 'DELETE']);
});

test.each(['mcp', 'sse'])('a redirect of /%s is followed within the origin, and not to another', async (path) => {
  const other = await front(servers[path]);
  const server = await front(servers[path], ({ url }, response) => {
    const origin = { [`/near/${path}`]: server.origin, [`/far/${path}`]: other.origin }[url];
    return origin && response.writeHead(307, { location: `${origin}/${path}` }).end();
  });
  const start = (folder) =>
    byHand(machine(), bridge('--header', 'X-Api-Key: my-key-12345', `${server.origin}/${folder}/${path}`));
  expect((await start('near')).greeting.result).toBeDefined();
  expect([(await start('far')).greeting.error.message, other.seen]).toEqual([
    expect.stringMatching(/redirect|307/i),
    [],
  ]);
});

// With no input, the bridge connects to nothing.
test.each([
  [['--header', 'Authorization: Bearer my-key-12345', 'http://wiki.invalid/mcp'], 2],
  [['http://me:my-key-12345@wiki.invalid/mcp'], 2],
  [['http://wiki.invalid/mcp?api_key=my-key-12345'], 2],
  [['--header', 'Authorization: Bearer my-key-12345', 'http://wiki.invalid?@localhost/'], 2],
  [['--header', 'Authorization: Bearer my-key-12345', '--allow-http', 'http://wiki.invalid/mcp'], 0],
  [['http://wiki.invalid/mcp'], 0],
])('over plain HTTP, bridge %j exits with %i', async (args, code) => {
  expect((await machine().expect(code, ['bridge', ...args])).stderr.includes('plain HTTP')).toBe(code !== 0);
});
