import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { onTestFinished } from 'vitest';
import { binary } from '../support/sandbox.ts';

export const database = '.local/share/mcprig/memory/memory.db';

/** Starts the binary's memory server in a sandbox. `roots` is a list of folders, or a function that gives one. */
export async function connect(box, { cwd = '.', env = {}, args = [], roots, modern = false, wrapper = [] } = {}) {
  const [command, ...rest] = [...wrapper, binary, 'memory', 'serve', ...args];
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
  return { client, pid: transport.pid, call, find };
}

export async function exported(box, ...args) {
  const { code, stdout, stderr } = await box.run(['memory', 'export', ...args]);
  if (code !== 0) throw new Error(stderr);
  return stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}
