import { McpServer } from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { version } from '../../package.json';
import type { Host } from '../host/host.ts';
import { exists } from '../host/read.ts';
import { bindWorkspace } from './binding.ts';
import { databaseFile, memoryDatabase, memoryFailure } from './database.ts';
import type { ServeOptions } from './memory.ts';
import { readSettings } from './settings.ts';
import { loadSqlite } from './sqlite.ts';
import { registerTools } from './tools.ts';

const instructions =
  "Notes that last between sessions, shared by the user's AI clients and kept apart by project. " +
  "Search is by keyword. Pass `workspace`, the absolute path of the project's root folder, in every call.";

export async function serve(started: Host, options: ServeOptions): Promise<void> {
  const settings = readSettings(started, options);
  const { host } = settings;
  const database = memoryDatabase(host, await loadSqlite());
  try {
    // A server that cannot use its database must not pass a probe.
    if (exists(databaseFile(host))) database.open();
    await untilClosed(host.signal, (era) => {
      const server = new McpServer({ name: 'mcprig-memory', version }, { instructions });
      registerTools(server, { host, database, bind: bindWorkspace(server, era, settings) });
      return server;
    });
  } catch (error) {
    throw memoryFailure(host, error);
  } finally {
    database.close();
  }
}

function untilClosed(signal: AbortSignal, create: (era: 'legacy' | 'modern') => McpServer): Promise<void> {
  return new Promise((resolve) => {
    const transport = new StdioServerTransport();
    const connection = serveStdio(({ era }) => create(era), { transport });
    const stop = (): void => void connection.close();
    // serveStdio reports no end of its own, and has taken the transport's callback.
    const { onclose } = transport;
    transport.onclose = (): void => {
      onclose?.();
      signal.removeEventListener('abort', stop);
      resolve();
    };
    if (signal.aborted) stop();
    else signal.addEventListener('abort', stop);
  });
}
