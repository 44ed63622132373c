import {
  Client,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Tool,
  type Transport,
} from '@modelcontextprotocol/client';
import { version } from '../../package.json';
import type { RemoteLaunch } from '../clients/spec.ts';
import { errorCode, interruption } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { MiB } from '../host/read.ts';
import { isSecretName, secretsIn, secretsInArguments } from '../secrets/recognise.ts';
import { finderOf, redact } from '../secrets/redact.ts';
import { type Command, type Observed, observingTransport } from './probe-stdio.ts';
import { programName } from './resolve.ts';

export type Endpoint = Command | RemoteLaunch;

export interface ProbeOptions {
  seconds?: number;
  /** Also try the newer revision of a server that answered the older one. */
  both?: boolean;
  /** Values to keep out of what is quoted. */
  secrets: string[];
}

export interface Probed {
  /** `login`: an OAuth challenge. `unauthorized`: a plain 401 or 403 to a request with no credentials. */
  status: 'ok' | 'login' | 'unauthorized' | 'failed';
  problem?: string;
  timedOut?: boolean;
  milliseconds: number;
  tools: Tool[];
  revisions: string[];
  /** Whether it answered `initialize`, the only handshake that some clients know. */
  answersInitialize: boolean;
  stray: string[];
  stderr: string;
}

const NEW_REVISION = '2026-07-28';
const packageRunners = /^(?:npx|npm|pnpm|pnpx|yarn|bunx|uvx|uv|pipx|docker|podman|deno|nix|npx-cli\.js)$/;

/** A real handshake and a tool listing. */
export async function probe(host: Host, target: Endpoint, options: ProbeOptions): Promise<Probed> {
  // A package runner may have to download first, and one that is killed leaves a broken cache.
  const downloads = 'argv' in target && target.argv.some((word) => packageRunners.test(programName(word)));
  const seconds = options.seconds ?? (downloads ? 180 : 30);
  const old = await attempt(host, target, false, seconds);
  const tryNew = old.status === 'ok' ? options.both : old.status === 'failed' && old.answered;
  // An older server may never answer the newer request.
  const limit = old.status === 'ok' ? Math.min(seconds, 1 + old.milliseconds / 250) : seconds;
  const next = tryNew ? await attempt(host, target, true, limit) : undefined;
  if (host.signal.aborted) throw interruption();

  const { answered: _, ...best } = old.status !== 'ok' && next?.status === 'ok' ? next : old;
  const hidden = finderOf([...options.secrets, ...secretsOf(target)]);
  // Stack frames would push the message that matters out of the tail.
  const tail = redact(best.stderr, hidden)
    .trimEnd()
    .split('\n')
    .filter((line) => !/^\s*(?:at .*\d\)?(?: \{)?)?$/.test(line))
    .slice(-10);
  return {
    ...best,
    problem: best.problem && printable(redact(best.problem, hidden).replaceAll(/\s+/g, ' ')),
    revisions: [...old.revisions, ...(next?.revisions ?? [])],
    answersInitialize: old.status === 'ok',
    stray: best.stray.map((line) => printable(redact(line, hidden))),
    stderr: tail.map(printable).join('\n'),
  };
}

async function attempt(
  host: Host,
  target: Endpoint,
  isNew: boolean,
  seconds: number,
): Promise<Probed & { answered: boolean }> {
  if (host.signal.aborted) throw interruption();
  const observed: Observed = { stray: [], stderr: '' };
  const responses: Response[] = [];
  const deadline = AbortSignal.timeout(Math.ceil(seconds * 1000));
  const signal = AbortSignal.any([deadline, host.signal]);
  const transport =
    'argv' in target ? observingTransport(host, target, observed) : remoteTransport(target, responses, signal);
  const client = new Client(
    { name: 'mcprig', version },
    { versionNegotiation: { mode: isNew ? { pin: NEW_REVISION } : 'legacy' } },
  );
  const request = { signal, timeout: 2 ** 31 - 1 };
  const started = performance.now();
  const result: Omit<Probed, keyof Observed> = {
    status: 'ok',
    milliseconds: 0,
    tools: [],
    revisions: [],
    answersInitialize: false,
  };
  const talk = async (): Promise<void> => {
    await client.connect(transport, request);
    result.milliseconds = Math.round(performance.now() - started);
    if (client.getServerCapabilities()?.tools) result.tools = (await client.listTools(undefined, request)).tools;
    result.revisions = [client.getNegotiatedProtocolVersion() ?? NEW_REVISION];
  };
  let outcome: Partial<Probed> = {};
  try {
    await Promise.race([
      talk(),
      new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason))),
    ]);
  } catch (error) {
    outcome = deadline.aborted
      ? { status: 'failed', timedOut: true, problem: `did not answer within ${seconds} s` }
      : explain(error, target, observed.ending, responses);
  }
  const answered = !signal.aborted && observed.ending === undefined && ('argv' in target || responses.length > 0);
  await transport.close().catch(() => {});
  return { ...result, ...outcome, stray: observed.stray, stderr: observed.stderr, answered };
}

function remoteTransport(target: RemoteLaunch, responses: Response[], signal: AbortSignal): Transport {
  let size = 0;
  const limited = (): TransformStream<Uint8Array> =>
    new TransformStream({
      transform(chunk, controller) {
        size += chunk.length;
        if (size > 16 * MiB) controller.error(new Error('more than the limit of 16 MiB'));
        else controller.enqueue(chunk);
      },
    });
  const options = {
    requestInit: { headers: target.headers },
    async fetch(url: string | URL, init?: RequestInit): Promise<Response> {
      const response = await fetch(url, {
        ...init,
        signal: AbortSignal.any([signal, ...(init?.signal ? [init.signal] : [])]),
      });
      responses.push(response);
      return new Response(response.body?.pipeThrough(limited()), response);
    },
  };
  const url = new URL(target.url);
  return target.transport === 'sse'
    ? new SSEClientTransport(url, options)
    : new StreamableHTTPClientTransport(url, options);
}

function explain(error: unknown, target: Endpoint, ending: string | undefined, responses: Response[]): Partial<Probed> {
  const failed = (problem: string): Partial<Probed> => ({ status: 'failed', problem });
  const { message, cause } = error as Error;
  const summary = String(message).slice(0, 65_536);
  if ('argv' in target) return failed(ending ? `${ending} before it answered` : `answered with an error: ${summary}`);

  const denied = responses.find(({ status }) => status === 401 || status === 403);
  if (denied && Object.keys(target.headers).some(isSecretName))
    return failed(`refused the credentials (HTTP ${denied.status})`);
  if (denied?.status === 401 && /^bearer/i.test(denied.headers.get('www-authenticate') ?? ''))
    return { status: 'login' };
  if (denied) return { status: 'unauthorized', problem: `wants credentials (HTTP ${denied.status})` };
  const last = responses.at(-1);
  if (!last)
    return failed(`could not be reached (${errorCode(cause) ?? (cause as Error | undefined)?.message ?? summary})`);
  return failed(last.ok ? `did not answer as an MCP server: ${summary}` : `answered with HTTP ${last.status}`);
}

function secretsOf(target: Endpoint): string[] {
  if (!('argv' in target)) return Object.values(target.headers).flatMap((text) => [text, text.replace(/^\w+ /, '')]);
  return [...secretsIn(target.env as Record<string, string>, false), ...secretsInArguments(target.argv)];
}

/** A server's output must not steer the terminal. */
function printable(line: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what is being removed.
  return line.replaceAll(/\x1b\[[\d;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]/g, '').slice(0, 300);
}
