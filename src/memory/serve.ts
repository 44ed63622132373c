import { McpServer } from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { version } from '../../package.json';
import { asFailure, errorCode, Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { MiB } from '../host/read.ts';
import { bindWorkspace } from './binding.ts';
import { memoryDatabase, memoryFailure } from './database.ts';
import { lazyEmbedder } from './embedder.ts';
import { limits } from './limits.ts';
import { savedPreferences } from './preferences.ts';
import { startRunner } from './runner.ts';
import { readSettings } from './settings.ts';
import { loadSqlite } from './sqlite.ts';
import { registerTools } from './tools.ts';
import type { ServeOptions } from './types.ts';

const instructions =
  "Notes that last between sessions, shared by the user's AI clients and kept apart by project. " +
  "Pass `workspace`, the absolute path of the project's root folder, in every call.";

export async function serve(started: Host, options: ServeOptions): Promise<void> {
  const settings = readSettings(started, options);
  const { host } = settings;
  const sqlite = await loadSqlite();
  const database = memoryDatabase(host, sqlite);
  const embedder = lazyEmbedder(host);
  const runner = startRunner({ host, sqlite, database, embedder });
  try {
    // A server that cannot use its database must not pass a probe.
    const preferences = savedPreferences(host, database);
    await untilClosed(host.signal, (era) => {
      const server = new McpServer({ name: 'mcprig-memory', version }, { instructions });
      registerTools(
        server,
        {
          host,
          database,
          embedder,
          runner,
          bind: bindWorkspace(
            server,
            era,
            settings,
            () => savedPreferences(host, database)['other-workspaces'] === 'on',
          ),
        },
        preferences,
      );
      return server;
    });
  } catch (error) {
    throw memoryFailure(host, error);
  } finally {
    await runner.stop();
    database.close();
  }
}

function untilClosed(signal: AbortSignal, create: (era: 'legacy' | 'modern') => McpServer): Promise<void> {
  return new Promise((resolve, reject) => {
    const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: limits.messageBytes });
    let failure: Failure | undefined;
    const onerror = (error: Error): void => {
      failure ??= fatalFailure(error);
    };
    const connection = serveStdio(({ era }) => create(era), { transport, onerror });
    const stop = (): void => void connection.close();
    // serveStdio does not report when it ends, and has already set the transport's `onclose`, so wrap that.
    const { onclose } = transport;
    transport.onclose = (): void => {
      onclose?.();
      signal.removeEventListener('abort', stop);
      if (failure) reject(failure);
      else resolve();
    };
    if (signal.aborted) stop();
    else signal.addEventListener('abort', stop);
  });
}

/** The errors on which the transport closes itself, other than the client going away. It survives a malformed message. */
function fatalFailure(error: NodeJS.ErrnoException): Failure | undefined {
  if (error.syscall === 'write') {
    return ['EPIPE', 'ECONNRESET'].includes(errorCode(error) ?? '') ? undefined : asFailure(error, 'Standard output');
  }
  // The SDK gives this error no code or class.
  if (!error.message.startsWith('ReadBuffer exceeded')) return undefined;
  return new Failure(
    'memory',
    `The client sent a message larger than the limit of ${limits.messageBytes / MiB} MiB, so the memory server stopped.`,
    `Restart it from the client. A memory holds up to ${limits.contentBytes / 1024} KiB; use \`index\` for a file.`,
  );
}
