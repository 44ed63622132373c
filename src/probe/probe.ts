import type { StandardSchemaV1 } from '@modelcontextprotocol/client';
import {
  Client,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
} from '@modelcontextprotocol/client';
import { version } from '../../package.json';
import { NEW_REVISION } from '../bridge/messages.ts';
import type { RemoteEndpoint } from '../bridge/server-fetch.ts';
import { LoginNeeded } from '../bridge/tokens.ts';
import { programName } from '../formats/shell.ts';
import type { JsonMap } from '../formats/value.ts';
import { printable } from '../formats/words.ts';
import { Failure, interruption } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { type Fetch, fetchFor, networkCause } from '../host/network.ts';
import { MiB } from '../host/read.ts';
import { embeddedSecrets, isSecretName, secretsIn, secretsInArguments } from '../secrets/recognise.ts';
import { createFinder, redact } from '../secrets/redact.ts';
import type { Send, Tool } from './listing.ts';
import { ListingError, listTools } from './listing.ts';
import { remoteTransport } from './remote.ts';
import { type Command, type Observed, observingTransport } from './stdio.ts';

export type Endpoint = Command | RemoteEndpoint;

export interface ProbeOptions {
  seconds?: number;
  /** The shortest wait of the clients. A start that takes longer is timed once more, with warm caches. */
  startSeconds?: number;
  /** Also try the newer revision of a server that answered the older one. */
  both?: boolean;
  /** Try SSE where Streamable HTTP is refused. */
  triesSse?: boolean;
  /** More to do once the tools are listed, with its own time limit. It runs at most once, and its errors fail the probe. */
  use?: { seconds: number; run: (send: Send, tools: Tool[]) => Promise<void> };
  /** Values to redact from the server's output. */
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
  /** It answered only over SSE. This is the outcome for a client that does not try that. */
  withoutSse?: Probed;
}

const packageRunners = /^(?:npx|npm|pnpm|pnpx|yarn|bunx|uvx|uv|pipx|docker|podman|nerdctl|deno|nix|npx-cli\.js)$/;

const anyResult: StandardSchemaV1<unknown, JsonMap> = {
  '~standard': { version: 1, vendor: 'mcprig', validate: (value) => ({ value: value as JsonMap }) },
};

/** A real handshake and a tool listing. */
export async function probe(host: Host, target: Endpoint, options: ProbeOptions): Promise<Probed> {
  const probed = await probeRevisions(host, target, options);
  const isRefused = [400, 404, 405].includes(probed.cause as number) && probed.tools.length === 0;
  if (!options.triesSse || !isRefused || 'argv' in target || target.transport !== 'http') return probed;
  const bySse = await probeRevisions(host, { ...target, transport: 'sse' }, options);
  return bySse.status === 'ok' || bySse.tools.length > 0 ? { ...bySse, withoutSse: probed } : probed;
}

async function probeRevisions(host: Host, target: Endpoint, options: ProbeOptions): Promise<Probed> {
  // A package runner may have to download first, and one that is killed leaves a broken cache.
  const downloads = 'argv' in target && target.argv.some((word) => packageRunners.test(programName(word)));
  const seconds = options.seconds ?? (downloads ? 180 : 30);
  const cold = await attempt(host, target, false, seconds, options.use);
  const isSlow = !options.use && cold.status === 'ok' && cold.milliseconds > (options.startSeconds ?? seconds) * 1000;
  const old = isSlow ? await attempt(host, target, false, seconds) : cold;
  const tryNew = old.status === 'ok' ? options.both && !options.use : old.status === 'failed' && old.mayBeNewer;
  // An older server may never answer the newer request.
  const limit = old.status === 'ok' ? Math.min(seconds, 1 + old.milliseconds / 250) : seconds;
  const next = tryNew ? await attempt(host, target, true, limit, options.use) : undefined;
  if (host.signal.aborted) throw interruption();

  const { mayBeNewer: _, ...best } = old.status !== 'ok' && next?.revisions.length ? next : old;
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
    stderr: tail.map((line) => printable(line)).join('\n'),
  };
}

async function attempt(
  host: Host,
  target: Endpoint,
  isNew: boolean,
  seconds: number,
  use?: ProbeOptions['use'],
): Promise<Probed & { mayBeNewer: boolean }> {
  if (host.signal.aborted) throw interruption();
  const observed: Observed = { stray: [], stderr: '' };
  const responses: Response[] = [];
  const deadline = new AbortController();
  const abortIn = (limit: number): NodeJS.Timeout => setTimeout(() => deadline.abort(limit), limit * 1000);
  let timer = abortIn(seconds);
  const signal = AbortSignal.any([deadline.signal, host.signal]);
  const transport =
    'argv' in target
      ? observingTransport(host, target, observed)
      : remoteTransport(host, target, { limit: 16 * MiB, signal, onResponse: (each) => responses.push(each) });
  const client = new Client(
    { name: 'mcprig', version },
    { versionNegotiation: { mode: isNew ? { pin: NEW_REVISION } : 'legacy' }, inputRequired: { autoFulfill: false } },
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
    const send: Send = (method, params) => client.request({ method, params }, anyResult, request);
    if (client.getServerCapabilities()?.tools) result.tools = await listTools(send);
    result.revisions = [client.getNegotiatedProtocolVersion() ?? NEW_REVISION];
    if (!use || signal.aborted) return;
    clearTimeout(timer);
    timer = abortIn(use.seconds);
    await use.run(send, result.tools);
  };
  let outcome: Partial<Probed> = {};
  try {
    await Promise.race([
      talk(),
      new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason))),
    ]);
  } catch (error) {
    outcome = deadline.signal.aborted
      ? { status: 'failed', timedOut: true, problem: `did not answer within ${deadline.signal.reason} s` }
      : explain(error, target, observed.ending, responses);
    if (outcome.status === 'unauthorized' && (await hasLoginServer(host, target as RemoteEndpoint, signal)))
      outcome = { status: 'login' };
  }
  clearTimeout(timer);
  const answered = !signal.aborted && observed.ending === undefined && ('argv' in target || responses.length > 0);
  await transport.close().catch(() => {});
  const mayBeNewer = answered && result.revisions.length === 0 && outcome.cause !== 'listing';
  return { ...result, ...outcome, stray: observed.stray, stderr: observed.stderr, mayBeNewer };
}

/** A 401 or 403 need not mention OAuth, so this checks the server's well-known metadata. */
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
  if (error instanceof ListingError) return failed(summary, 'listing');
  if (error instanceof LoginNeeded) return failed(`needs a new login, since ${summary}`, 'login');
  if (error instanceof Failure && error.code === 'provider-unavailable')
    return failed(`cannot be reached now. ${summary.replace(/\.$/, '')}`, 503);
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
