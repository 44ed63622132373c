import { once } from 'node:events';
import http from 'node:http';
import { DatabaseSync } from 'node:sqlite';
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished } from 'vitest';
import { binary } from '../support/sandbox.ts';

export const database = '.local/share/mcprig/memory/memory.db';

/** Starts the binary's memory server in a sandbox. `roots` is a list of folders, or a function that gives one. */
export async function connect(
  box,
  { cwd = '.', env = {}, args = [], roots, modern = false, wrapper = [], program = [binary] } = {},
) {
  const [command, ...rest] = [...wrapper, ...program, 'memory', 'serve', ...args];
  const transport = new StdioClientTransport({
    command,
    args: rest,
    cwd: box.at(cwd),
    env: { ...box.env, ...env },
    stderr: 'pipe',
  });
  const client = new Client(
    { name: 'test', version: '1' },
    {
      capabilities: roots ? { roots: { listChanged: true } } : {},
      ...(modern && { versionNegotiation: { mode: { pin: '2026-07-28' } } }),
    },
  );
  if (roots) {
    client.setRequestHandler('roots/list', () => ({
      roots: (Array.isArray(roots) ? roots : roots()).map((folder) => ({ uri: pathToFileURL(folder).href })),
    }));
  }
  onTestFinished(() => client.close());
  await client.connect(transport);

  /** A tool's structured result. A tool error rejects with its text. */
  const call = async (name, input) => {
    const result = await client.callTool({ name, arguments: input });
    if (result.isError) throw new Error(result.content[0].text);
    return result.structuredContent;
  };
  /** The path or else the excerpt of each hit. */
  const find = async (query, more = {}) =>
    (await call('search', { query, ...more })).results.map((hit) => hit.path ?? hit.excerpt);
  /** A job's status, once it has ended. */
  const finished = async (id, workspace?) => {
    await eventually(async () => (await call('job_status', { id, workspace })).state).toMatch(/done|failed/);
    return call('job_status', { id, workspace });
  };
  return { client, pid: transport.pid, call, find, finished };
}

/** The time limit only catches a hang. */
export const eventually = (look) => expect.poll(look, { timeout: 120_000, interval: 20 });

/** Runs a `memory` command, which must end with this exit code. */
export async function memory(box, code, args, options?) {
  const result = await box.run(`memory ${args}`, options);
  expect(result.code, result.output).toBe(code);
  return result;
}

export function sql(box, statement, ...values) {
  const connection = new DatabaseSync(box.at(database), { timeout: 20_000 });
  try {
    return connection.prepare(statement).all(...values);
  } finally {
    connection.close();
  }
}

/** An HTTP server on loopback. `requests` lists the paths that it was asked for. */
export async function site(handler, address = '127.0.0.1') {
  const requests = [];
  const server = http.createServer((request, response) => {
    requests.push(request.url);
    handler(request, response);
  });
  await once(server.listen(0, address), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return { url: `http://${address}:${port}`, port, requests };
}

export async function exported(box, ...args) {
  const { code, stdout, stderr } = await box.run(['memory', 'export', ...args]);
  if (code !== 0) throw new Error(stderr);
  return stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}
