import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/client';
import { execa } from 'execa';
import type { Env, Host } from '../host/host.ts';
import { endGroup } from '../host/process.ts';
import { MiB } from '../host/read.ts';

export interface Command {
  argv: string[];
  env: Env;
  cwd: string;
}

/** What a server did besides speaking the protocol. */
export interface Observed {
  stray: string[];
  stderr: string;
  /** How it ended, if it did so by itself. */
  ending?: string;
}

const OUTPUT_LIMIT = 16 * MiB;
const STDERR_KEPT = 64 * 1024;
const GRACE_MS = 500;

/** A stdio transport that, unlike the library's, notes stray output and ends the server's whole process group. */
export function observingTransport(host: Host, { argv, env, cwd }: Command, observed: Observed): Transport {
  let child: ReturnType<typeof start> | undefined;
  let exited: Promise<unknown> = Promise.resolve();
  let closing: Promise<void> | undefined;
  const start = () =>
    execa(argv[0] ?? '', argv.slice(1), {
      env,
      cwd,
      extendEnv: false,
      buffer: false,
      reject: false,
      detached: host.platform !== 'win32',
    });

  const end = (how: string): void => {
    if (!closing) observed.ending ??= how;
    void transport.close();
  };
  const receive = (line: string): void => {
    const message = parseMessage(line);
    if (message) transport.onmessage?.(message);
    else if (line.trim() && observed.stray.length < 3) observed.stray.push(line.trim().slice(0, STDERR_KEPT));
  };

  const transport: Transport = {
    async start() {
      const started = start();
      child = started;
      let pending = '';
      let size = 0;
      const count = (chunk: string): void => {
        size += chunk.length;
        if (size > OUTPUT_LIMIT) end('wrote more than the limit of 16 MiB');
      };
      started.stdout.setEncoding('utf8').on('data', (chunk: string) => {
        count(chunk);
        const [first, ...others] = chunk.split('\n');
        const lines = [pending + first, ...others];
        pending = lines.pop() as string;
        if (!closing) lines.forEach(receive);
      });
      started.stderr.setEncoding('utf8').on('data', (chunk: string) => {
        count(chunk);
        observed.stderr = (observed.stderr + chunk).slice(-STDERR_KEPT);
      });
      started.stdin.on('error', () => {});
      exited = new Promise((resolve) => started.once('exit', resolve).once('error', resolve));
      // Its children may hold the pipes open, and its last output arrives only once they close.
      void exited
        .then(() => endGroup(started, 'SIGKILL'))
        .then(() => setTimeout(() => end('exited'), GRACE_MS).unref());
      void started.then(({ exitCode, signal, code }) => {
        receive(pending);
        end(
          signal
            ? `was ended by ${signal}`
            : exitCode === undefined
              ? `could not be started (${code})`
              : `exited with code ${exitCode}`,
        );
      });
    },
    async send(message) {
      child?.stdin.write(`${JSON.stringify(message)}\n`);
    },
    close() {
      closing ??= (async () => {
        if (child) {
          child.stdin.end();
          endGroup(child, 'SIGTERM');
          await Promise.race([exited, new Promise((resolve) => setTimeout(resolve, GRACE_MS).unref())]);
          endGroup(child, 'SIGKILL');
          for (const stream of [child.stdout, child.stderr]) stream.destroy();
        }
        transport.onclose?.();
      })();
      return closing;
    },
  };
  return transport;
}

function parseMessage(line: string): JSONRPCMessage | undefined {
  try {
    const message = JSON.parse(line);
    return message?.jsonrpc === '2.0' ? message : undefined;
  } catch {
    return undefined;
  }
}
