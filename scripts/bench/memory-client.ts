// What the memory's benchmarks share: servers in throw-away home folders.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

export interface Server {
  call<Result = Record<string, unknown[]>>(name: string, input: Record<string, unknown>): Promise<Result>;
  pid: number | null;
  close(): Promise<void>;
}

export const root: string = join(import.meta.dirname, '..', '..');
export const scratch: string = mkdtempSync(join(tmpdir(), 'mcprig-bench-'));
const clients: Client[] = [];

/** Starts a server whose home folder is `name` in the scratch folder. */
export async function start(name: string, command: string, args: string[], extraEnv = {}): Promise<Server> {
  const home = join(scratch, name);
  mkdirSync(home, { recursive: true });
  const client = new Client({ name: 'bench', version: '1' });
  clients.push(client);
  const env = { HOME: home, PATH: home, ...extraEnv };
  const transport = new StdioClientTransport({ command, args, env, cwd: home, stderr: 'ignore' });
  await client.connect(transport);
  return {
    pid: transport.pid,
    close: () => client.close(),
    async call<Result>(tool: string, input: Record<string, unknown>): Promise<Result> {
      const result = await client.callTool({ name: tool, arguments: input });
      if (result.isError) throw new Error(`${name}, ${tool}: ${JSON.stringify(result.content)}`);
      return result.structuredContent as Result;
    },
  };
}

export async function cleanUp(): Promise<void> {
  await Promise.all(clients.map((client) => client.close()));
  rmSync(scratch, { recursive: true, force: true });
}

export function range(first: number, count: number): number[] {
  return Array.from({ length: count }, (_, index) => first + index);
}
