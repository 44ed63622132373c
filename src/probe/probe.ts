import {
  Client,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  type Tool,
} from '@modelcontextprotocol/client';
import { version } from '../../package.json';
import { type RemoteEndpoint, remoteTransport } from '../bridge/connect.ts';
import { NEW_REVISION } from '../bridge/messages.ts';
import { LoginNeeded } from '../bridge/tokens.ts';
import { interruption } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { type Fetch, fetchFor, networkCause } from '../host/network.ts';
import { MiB } from '../host/read.ts';
import { programName } from '../launch/resolve.ts';
import { embeddedSecrets, isSecretName, secretsIn, secretsInArguments } from '../secrets/recognise.ts';
import { createFinder, redact } from '../secrets/redact.ts';
import { type Command, type Observed, observingTransport } from './stdio.ts';

export type Endpoint = Command | RemoteEndpoint;

export interface ProbeOptions {
  seconds?: number;
  /** The shortest wait of the clients. A start that takes longer is timed once more, with warm caches. */
  startSeconds?: number;
  /** Also try the newer revision of a server that answered the older one. */
  both?: boolean;
  /** Values to keep out of what is quoted. */
  secrets: string[];
}

export interface Probed {
  /** `login`: an OAuth challenge. `unauthorized`: a plain 401 or 403 to a request with no credentials. */
  status: 'ok' | 'login' | 'unauthorized' | 'failed';
  problem?: string;
  /** The system's code for the failure, or the HTTP status. */
  cause?: string | number;
  timedOut?: boolean;
  milliseconds: number;
  tools: Tool[];
  revisions: string[];
  /** Whether it answered `initialize`, the only handshake that some clients know. */
  answersInitialize: boolean;
  stray: string[];
  stderr: string;
}

const packageRunners = /^(?:npx|npm|pnpm|pnpx|yarn|bunx|uvx|uv|pipx|docker|podman|deno|nix|npx-cli\.js)$/;

/** A real handshake and a tool listing. */
export async function probe(host: Host, target: Endpoint, options: ProbeOptions): Promise<Probed> {
  // A package runner may have to download first, and one that is killed leaves a broken cache.
  const downloads = 'argv' in target && target.argv.some((word) => packageRunners.test(programName(word)));
  const seconds = options.seconds ?? (downloads ? 180 : 30);
  const cold = await attempt(host, target, false, seconds);
  const isSlow = cold.status === 'ok' && cold.milliseconds > (options.startSeconds ?? seconds) * 1000;
  const old = isSlow ? await attempt(host, target, false, seconds) : cold;
  const tryNew = old.status === 'ok' ? options.both : old.status === 'failed' && old.answered;
  // An older server may never answer the newer request.
  const limit = old.status === 'ok' ? Math.min(seconds, 1 + old.milliseconds / 250) : seconds;
  const next = tryNew ? await attempt(host, target, true, limit) : undefined;
  if (host.signal.aborted) throw interruption();

  const { answered: _, ...best } = old.status !== 'ok' && next?.status === 'ok' ? next : old;
  const hidden = createFinder([...options.secrets, ...collectSecrets(target)]);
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
    'argv' in target
      ? observingTransport(host, target, observed)
      : remoteTransport(host, target, { limit: 16 * MiB, signal, onResponse: (each) => responses.push(each) });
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
    if (outcome.status === 'unauthorized' && (await hasLoginServer(host, target as RemoteEndpoint, signal)))
      outcome = { status: 'login' };
  }
  const answered = !signal.aborted && observed.ending === undefined && ('argv' in target || responses.length > 0);
  await transport.close().catch(() => {});
  return { ...result, ...outcome, stray: observed.stray, stderr: observed.stderr, answered };
}

/** A server need not say in its refusal that it has a login; its well-known metadata does. */
async function hasLoginServer(host: Host, { url }: RemoteEndpoint, signal: AbortSignal): Promise<boolean> {
  const fetchFn: Fetch = (address, init) => fetchFor(host)(address, { ...init, signal });
  const found = await Promise.any([
    discoverOAuthProtectedResourceMetadata(url, undefined, fetchFn),
    discoverAuthorizationServerMetadata(new URL('/', url), { fetchFn }).then((each) => each ?? Promise.reject()),
  ]).catch(() => undefined);
  return found !== undefined;
}

function explain(error: unknown, target: Endpoint, ending: string | undefined, responses: Response[]): Partial<Probed> {
  const failed = (problem: string, cause?: Probed['cause']): Partial<Probed> => ({ status: 'failed', problem, cause });
  const summary = String((error as Error).message).slice(0, 65_536);
  if (error instanceof LoginNeeded) return failed(`needs a new login, since ${summary}`, 'login');
  if ('argv' in target)
    return failed(
      ending ? `${ending} before it answered` : `answered with an error: ${summary}`,
      /\((E\w+)\)/.exec(ending ?? '')?.[1],
    );

  const denied = responses.find(({ status }) => status === 401 || status === 403);
  if (denied && (Object.keys(target.headers).some(isSecretName) || embeddedSecrets(target.url).length > 0))
    return failed(`refused the credentials (HTTP ${denied.status})`, denied.status);
  if (denied?.status === 401 && /(?:^|,)\s*bearer\b/i.test(denied.headers.get('www-authenticate') ?? ''))
    return { status: 'login' };
  if (denied) return { status: 'unauthorized', problem: `wants credentials (HTTP ${denied.status})` };
  const last = responses.at(-1);
  if (!last)
    return failed(`could not be reached (${networkCause(error)})`, /\b[A-Z_]{6,}\b/.exec(networkCause(error))?.[0]);
  return failed(
    last.ok ? `did not answer as an MCP server: ${summary}` : `answered with HTTP ${last.status}`,
    last.status,
  );
}

function collectSecrets(target: Endpoint): string[] {
  if (!('argv' in target)) return Object.values(target.headers).flatMap((text) => [text, text.replace(/^\w+ /, '')]);
  return [...secretsIn(target.env as Record<string, string>, false), ...secretsInArguments(target.argv)];
}

/** A server's output must not steer the terminal. */
function printable(line: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what is being removed.
  return line.replaceAll(/\x1b\[[\d;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]/g, '').slice(0, 300);
}
