import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { referencesIn } from '../clients/references.ts';
import { listLaunchTexts } from '../clients/spec.ts';
import { quotePosix } from '../formats/shell.ts';
import { isMap, valueAt } from '../formats/value.ts';
import { attempt, Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { sleep } from '../host/lock.ts';
import { networkCause } from '../host/network.ts';
import { MiB } from '../host/read.ts';
import type { BridgeSpec } from '../launch/bridge-arguments.ts';
import { noSecrets, valuesIn } from '../secrets/file.ts';
import { loginsSettled, readLogin } from '../secrets/login.ts';
import { createFinder, redact } from '../secrets/redact.ts';
import { HttpError, MESSAGE_LIMIT } from './connection.ts';
import { messageText, parseMessages } from './exact-json.ts';
import type { Id, Message, Send } from './messages.ts';
import { errorAnswer, errorCodes } from './messages.ts';
import { withNetworkSettings } from './network.ts';
import { type Relay, relay } from './relay.ts';
import type { RemoteEndpoint } from './server-fetch.ts';
import { serverFetch } from './server-fetch.ts';
import { openSse } from './sse.ts';
import { streamableHttp } from './streamable-http.ts';
import { LoginNeeded } from './tokens.ts';
import { createRevisionTranslator } from './translate.ts';
export interface Streams {
  input: Readable;
  output: Writable;
  warn: (message: string) => void;
}

/** How long pending requests may run after the client closes its end. Shutdown gets the same time again. */
const GRACE_MS = 2000;

/** Connects the client on these streams to a remote server, until the client disconnects or `host.signal` aborts. */
export async function serveBridge(
  host: Host,
  spec: BridgeSpec,
  { endpoint, secrets }: ResolvedEndpoint,
  streams: Streams,
): Promise<void> {
  const { output, warn } = streams;
  const name = spec.name ?? new URL(endpoint.url).host;
  const server = serverFetch(withNetworkSettings(host, spec.remote), endpoint);

  const describe = (error: unknown): string => {
    // The login file may be unreadable, and that may be the error being described.
    const login = attempt(() => endpoint.loginKey && readLogin(host, endpoint.loginKey));
    const hidden = createFinder([...secrets, ...valuesIn(login ?? noSecrets)]);
    return redact(`${name}: ${describeCause(error, spec, name)}`, hidden).slice(0, 1000);
  };
  const toClient: Send = (message) => void output.write(`${messageText(message)}\n`);
  const notFound = ({ id }: Message): Message => errorAnswer(id, errorCodes.methodNotFound, 'Method not found');
  const joint = createRevisionTranslator((message) => {
    // The new revision has no SSE transport, and this answer makes a client fall back.
    if (endpoint.transport === 'sse' && message.method === 'server/discover') joint.fromServer(notFound(message));
    else link.send(message);
  }, toClient);
  // Each open response stream adds a `drain` listener while it waits for the client to read.
  output.setMaxListeners(0);
  const link: Relay = relay({
    open: (callbacks) =>
      (endpoint.transport === 'sse' ? openSse : streamableHttp)({
        ...server,
        ...callbacks,
        ready: () => (output.writableNeedDrain ? once(output, 'drain') : undefined),
      }),
    toClient: joint.fromServer,
    explain(error, request) {
      const { id, method } = request;
      const refusal = error instanceof HttpError && !wantsCredentials(error, request) ? error : undefined;
      const isRefused = refusal !== undefined && refusal.status < 500;
      if (refusal?.answer && refusal.answer.id === id) return refusal.answer;
      if (method === 'server/discover' && isRefused) return notFound(request);
      if (refusal?.answer) return { ...refusal.answer, jsonrpc: '2.0', id };
      if (method !== 'initialize' || !isRefused) warn(describe(error));
      return errorAnswer(id, errorCodes.internal, describe(error), isRefused ? undefined : { isUnreachable: true });
    },
    warn: (error) => warn(describe(error)),
  });

  // Delayed, because the code cache that the first request loads is valid only with V8's default flags.
  setTimeout(keepHeapSmall, 500).unref();

  const gone = Promise.race([once(output, 'error'), once(host.signal, 'abort')]).catch(() => {});
  const answered = async (): Promise<void> => {
    await readMessages(streams, joint.fromClient, toClient);
    const deadline = performance.now() + GRACE_MS;
    do await sleep(10);
    while (link.waiting() > 0 && performance.now() < deadline);
  };
  try {
    await Promise.race([answered(), gone]);
  } finally {
    await Promise.race([link.close(), sleep(GRACE_MS / 2)]);
    await loginsSettled();
    await Promise.race([new Promise((resolve) => output.write('', resolve)), gone, sleep(GRACE_MS / 2)]);
  }
}

/** V8 would let garbage grow to some 250 MiB in a long session, and a user has one bridge for each server and client. */
async function keepHeapSmall(): Promise<void> {
  const { setFlagsFromString } = await import('node:v8');
  for (const flag of ['--semi-space-growth-factor=1', '--optimize-for-size']) setFlagsFromString(flag);
}

async function readMessages({ input, output }: Streams, receive: Send, toClient: Send): Promise<void> {
  const take = (line: string): void => {
    if (line.trim() === '') return;
    const messages = parseMessages(line);
    for (const message of messages?.length ? messages : [null]) {
      if (isMap(message) && message.jsonrpc === '2.0') receive(message as unknown as Message);
      else if (valueAt(message, ['id']) !== undefined)
        toClient(errorAnswer(valueAt(message, ['id']) as Id, errorCodes.invalidRequest, 'Invalid request'));
      else toClient(errorAnswer(null, errorCodes.parse, 'Parse error'));
    }
  };
  let unfinished = '';
  for await (const chunk of input.setEncoding('utf8')) {
    const [first, ...others] = (chunk as string).split('\n');
    const lines = [unfinished + first, ...others];
    unfinished = lines.pop() as string;
    lines.forEach(take);
    if (unfinished.length > MESSAGE_LIMIT)
      throw new Failure('file-too-large', `The client sent a message of more than ${MESSAGE_LIMIT / MiB} MiB.`);
    // A client that sends and does not read would pile up the bridge's own error answers.
    if (output.writableLength > 2 * MESSAGE_LIMIT) await once(output, 'drain');
  }
  take(unfinished);
}

/** A 403 that carries a JSON-RPC error for a tool call is about that tool, not about the credentials. */
function wantsCredentials({ status, answer }: HttpError, { method }: Message): boolean {
  return status === 401 || (status === 403 && !(answer && method === 'tools/call'));
}

function describeCause(error: unknown, spec: BridgeSpec, name: string): string {
  const login = `Run: mcprig login ${quotePosix(name)}`;
  if (error instanceof LoginNeeded) return `${error.message}. ${login}`;
  if (error instanceof Failure) return [error.message, error.fix].join(' ').trim();
  const status = error instanceof HttpError ? error.status : undefined;
  if (status === 401 || status === 403) {
    const key = listLaunchTexts(spec.remote).flatMap(referencesIn)[0]?.name;
    if (!key) return `it requires a login (HTTP ${status}). ${login}`;
    return `it refused the credentials (HTTP ${status}). To replace them, run: mcprig secret set ${quotePosix(name)} ${key}`;
  }
  return error instanceof TypeError ? `it could not be reached (${networkCause(error)}).` : (error as Error).message;
}

export interface ResolvedEndpoint {
  endpoint: RemoteEndpoint;
  /** The secret values that were filled in, to be redacted from messages. */
  secrets: string[];
}
