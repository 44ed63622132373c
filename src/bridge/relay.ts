import type { Json, JsonMap } from '../formats/value.ts';
import { compact, valueAt } from '../formats/value.ts';
import type { Connection, TransportOptions } from './connection.ts';
import { HttpError } from './connection.ts';
import { revisionHeaders } from './headers.ts';
import type { Id, Message, Send } from './messages.ts';
import { errorAnswer, errorCodes, isAnswer, isError, isNewRevision, isRequest } from './messages.ts';

export interface RelayOptions {
  open: (callbacks: Pick<TransportOptions, 'receive' | 'onEnd'>) => Connection | Promise<Connection>;
  toClient: Send;
  /** Builds the error answer for a request that could not be delivered. */
  explain: (error: unknown, request: Message) => Message;
  warn: (error: unknown) => void;
}

export interface Relay {
  send: Send;
  /** The number of unanswered requests. Subscriptions are not counted, since they expect no answer. */
  waiting: () => number;
  close: () => Promise<void>;
}

interface Pending {
  request: Message;
  answer: Send;
  abort: AbortController;
  /** The session in which it was sent. */
  session?: Promise<Connection>;
  /** Closes the response stream if the server leaves it open after answering. */
  timer?: NodeJS.Timeout;
  isOpen?: boolean;
}

const MAX_PENDING = 1024;
const MAX_PAGES = 100;
/** How long to wait for the server to end an answered stream, so that its connection can be reused. */
const LINGER_MS = 500;

/**
 * Passes messages to a server and back. Each request gets exactly one answer, unless the client cancels it. It is sent
 * again only if the server refused it for an expired session; any other failure becomes its answer.
 */
export function relay({ open, toClient, explain, warn }: RelayOptions): Relay {
  const pending = new Map<Id, Pending>();
  /** Messages to replay in a new session: the handshake, the log level and the subscriptions. */
  const replay = new Map<string, Message>();
  const schemas = new Map<Json | undefined, Json | undefined>();
  let session: Promise<Connection> | undefined;
  /** Resolves when the pending handshake is done. Later messages wait for it. */
  let turn: Promise<unknown> = Promise.resolve();
  let ownIds = 0;

  const isWaiting = (each: Pending): boolean => pending.get(each.request.id as Id) === each;
  const settle = (waiting: Pending, reply: Message): void => {
    pending.delete(waiting.request.id as Id);
    if (waiting.isOpen) waiting.timer = setTimeout(() => waiting.abort.abort(), LINGER_MS);
    waiting.answer(reply);
  };
  const fail = (waiting: Pending, error: unknown): void => {
    if (isWaiting(waiting)) settle(waiting, explain(error, waiting.request));
  };

  const receive = (message: Message): boolean => {
    if (message.method !== undefined) {
      toClient(message);
      return true;
    }
    // On a shared stream, an error with a null id must belong to the only pending request.
    if (isError(message) && message.id === null && pending.size === 1)
      return receive({ ...message, id: [...pending.keys()][0] });
    const waiting = isAnswer(message) ? pending.get(message.id as Id) : undefined;
    if (waiting?.request.method === 'tools/list' && isNewRevision(waiting.request))
      for (const tool of [message.result?.tools].flat())
        schemas.set(valueAt(tool, ['name']), valueAt(tool, ['inputSchema']));
    if (waiting) settle(waiting, message);
    return waiting !== undefined;
  };

  const post = async (connection: Connection, message: Message, waiting?: Pending): Promise<void> => {
    const headers = revisionHeaders(
      message,
      message.method === 'tools/call' ? schemas.get(message.params?.name) : undefined,
    );
    if (!waiting) return connection.send(message, { headers });
    waiting.isOpen = true;
    try {
      await connection.send(message, { headers, signal: waiting.abort.signal, isWaiting: () => isWaiting(waiting) });
    } finally {
      waiting.isOpen = false;
      clearTimeout(waiting.timer);
    }
  };

  /** Sends a request that comes from the bridge itself, not from the client. */
  const ask = (
    connection: Connection,
    used: Promise<Connection> | undefined,
    { method, params }: Omit<Message, 'jsonrpc'>,
  ): Promise<Message> => {
    const request = { jsonrpc: '2.0', id: `mcprig-${++ownIds}`, method, params } as const;
    return new Promise<Message>((answer, reject) => {
      const waiting = { request, answer, abort: new AbortController(), session: used };
      pending.set(request.id, waiting);
      post(connection, request, waiting).catch(reject);
    }).finally(() => pending.delete(request.id));
  };

  /** Fetches the tool's schema, which determines a call's headers. A client that caches tools may not list them. */
  const learnSchema = async (connection: Connection, { params = {} }: Message): Promise<void> => {
    const _meta = compact({ ...(params._meta as JsonMap), progressToken: undefined });
    let cursor: Json | undefined;
    for (let page = 0; page < MAX_PAGES && !schemas.has(params.name); page++) {
      const { result } = await ask(connection, session, { method: 'tools/list', params: compact({ _meta, cursor }) });
      cursor = result?.nextCursor;
      if (cursor === undefined) return;
    }
  };

  const connect = (): Promise<Connection> => {
    const onEnd = (cause: unknown): void => {
      drop(opened);
      for (const waiting of pending.values()) if (waiting.session === opened) fail(waiting, cause);
    };
    const opened: Promise<Connection> = Promise.resolve(open({ receive, onEnd })).then(async (connection) => {
      try {
        for (const message of replay.values())
          await (isRequest(message) ? ask(connection, opened, message) : post(connection, message));
        return connection;
      } catch (error) {
        await connection.close();
        throw error;
      }
    });
    opened.catch(() => drop(opened));
    return opened;
  };

  /** Ends a session, so the next message opens a new one. In-flight requests still get their answer or error. */
  const drop = (ended: Promise<Connection>): void => {
    if (session === ended) session = undefined;
    ended.then((connection) => connection.close()).catch(() => {});
  };

  /**
   * An expired session should get a 404, but many servers answer 400 and mention the session. A tool's own error can
   * look the same, so a ping confirms it.
   */
  const hasExpired = async (used: Promise<Connection>, message: Message, error: unknown): Promise<boolean> => {
    const connection = await used;
    const isSuspect = (each: unknown): each is HttpError =>
      each instanceof HttpError && (each.status === 404 || (each.status === 400 && /session/i.test(each.message)));
    if (!connection.hasSession() || !replay.has('initialize') || !isSuspect(error)) return false;
    if (error.answer && error.answer.id === message.id && !/session/i.test(error.message)) return false;
    if (error.status === 404 && message.method !== 'tools/call') return true;
    return ask(connection, used, { method: 'ping' }).then(() => false, isSuspect);
  };

  const deliver = async (message: Message, waiting?: Pending, mayRenew = true): Promise<void> => {
    session ??= connect();
    const used = session;
    const connection = await used;
    if (message.method === 'tools/call' && isNewRevision(message))
      await learnSchema(connection, message).catch(() => {});
    // It was cancelled while it waited.
    if (waiting && !isWaiting(waiting)) return;
    if (waiting) waiting.session = used;
    try {
      await post(connection, message, waiting);
    } catch (error) {
      if (!mayRenew || !(await hasExpired(used, message, error))) throw error;
      drop(used);
      // Only a 404 promises that the server has not acted.
      if (message.method === 'tools/call' && (error as HttpError).status !== 404) throw error;
      // An answer to the server's own request means nothing to a new session.
      if (message.method !== undefined) await deliver(message, waiting, false);
    }
  };

  const remember = (message: Message): void => {
    const { method = '', params } = message;
    if (method === 'resources/unsubscribe') replay.delete(`subscribe ${params?.uri}`);
    if (method === 'resources/subscribe') replay.set(`subscribe ${params?.uri}`, message);
    if (['initialize', 'notifications/initialized', 'logging/setLevel'].includes(method)) replay.set(method, message);
  };

  const request = (message: Message & { id: Id }): Promise<void> =>
    new Promise((resolve) => {
      const answer: Send = (reply) => {
        if (reply.result) remember(message);
        toClient(reply);
        resolve();
      };
      if (pending.has(message.id))
        return answer(
          errorAnswer(message.id, errorCodes.invalidRequest, 'Another request with this id is still open.'),
        );
      const waiting = { request: message, answer, abort: new AbortController() };
      pending.set(message.id, waiting);
      if (pending.size > MAX_PENDING) return fail(waiting, new Error(`${MAX_PENDING} requests are already pending`));
      turn.then(() => deliver(message, waiting)).catch((error) => fail(waiting, error));
    });

  const send: Send = (message) => {
    const named =
      message.method === 'notifications/cancelled' ? pending.get(message.params?.requestId as Id) : undefined;
    const cancelled = named?.request.method === 'initialize' ? undefined : named;
    if (cancelled) pending.delete(cancelled.request.id as Id);
    // In the new revision, closing a request's stream is what cancels it.
    if (cancelled && isNewRevision(cancelled.request)) return cancelled.abort.abort();
    const done = isRequest(message)
      ? request(message)
      : turn.then(() => deliver(message)).then(() => remember(message), warn);
    if (cancelled) void done.then(() => cancelled.abort.abort());
    if (message.method === 'initialize' || message.method === 'notifications/initialized') turn = done;
  };

  const close = async (): Promise<void> => {
    for (const each of pending.values())
      if (each.request.method !== 'subscriptions/listen') fail(each, new Error('the client has closed the bridge'));
    await (await session?.catch(() => undefined))?.close(true);
  };
  const waiting = (): number =>
    [...pending.values()].filter(({ request }) => request.method !== 'subscriptions/listen').length;
  return { send, waiting, close };
}
