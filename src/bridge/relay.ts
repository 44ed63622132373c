import {
  type JSONRPCMessage,
  SdkHttpError,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { compact, type Json, type JsonMap, valueAt } from '../formats/value.ts';
import { argumentHeaders, type Id, isNewRevision, isRequest, type Message, type Send } from './messages.ts';
export interface RelayOptions {
  open: () => Transport;
  toClient: Send;
  /** The JSON-RPC error for a request that did not get through. */
  explain: (error: unknown, request: Message) => NonNullable<Message['error']>;
  warn: (error: unknown) => void;
}

export interface Relay {
  send: Send;
  /** Fails a request, and keeps its stream from being resumed. */
  abandon: (id: Id, cause: unknown) => void;
  /** How many requests have no answer yet. A subscription expects none. */
  waiting: () => number;
  close: () => Promise<void>;
}

interface Pending {
  request: Message;
  answer: Send;
  abort: AbortController;
  /** The connection on which its answer will come. */
  transport?: Transport;
}

const MAX_PENDING = 1024;
const MAX_PAGES = 100;

/**
 * Passes messages to a server and back. A request is sent again only if the server refused it for an expired session,
 * and so has not acted on it. Any other failure becomes its answer.
 */
export function relay({ open, toClient, explain, warn }: RelayOptions): Relay {
  const pending = new Map<Id, Pending>();
  /** What a new session must be told: the handshake, the log level and the subscriptions. */
  const replay = new Map<string, Message>();
  const schemas = new Map<Json | undefined, Json | undefined>();
  let session: Promise<Transport> | undefined;
  /** Messages wait for the handshake before them. */
  let turn: Promise<unknown> = Promise.resolve();
  let ownIds = 0;

  const settle = (id: Id, reply: Omit<Message, 'jsonrpc'>): void => {
    const waiting = pending.get(id);
    pending.delete(id);
    waiting?.answer({ jsonrpc: '2.0', ...reply, id });
  };
  const fail = (id: Id, error: unknown): void => {
    const request = pending.get(id)?.request;
    if (request) settle(id, { error: explain(error, request) });
  };

  const receive = (transport: Transport, message: Message): void => {
    const request = message.method === undefined ? pending.get(message.id as Id)?.request : undefined;
    const { protocolVersion, tools } = message.result ?? {};
    if (request?.method === 'initialize' && protocolVersion) transport.setProtocolVersion?.(String(protocolVersion));
    if (request?.method === 'tools/list' && isNewRevision(request))
      for (const tool of [tools].flat()) schemas.set(valueAt(tool, ['name']), valueAt(tool, ['inputSchema']));
    if (request) settle(message.id as Id, message);
    else if (message.method !== undefined) toClient(message);
  };

  /** A request of the bridge's own. */
  const ask = (transport: Transport, request: Message): Promise<Message> => {
    const id = `mcprig-${++ownIds}`;
    return new Promise<Message>((answer, reject) => {
      pending.set(id, { request, answer, abort: new AbortController() });
      post(transport, { ...request, id }).catch(reject);
    }).finally(() => pending.delete(id));
  };

  /** A call's headers follow from its tool's schema, which a client that remembers the tools has not asked for. */
  const learnSchema = async (transport: Transport, { params = {} }: Message): Promise<void> => {
    const _meta = compact({ ...(params._meta as JsonMap), progressToken: undefined });
    let cursor: Json | undefined;
    for (let page = 0; page < MAX_PAGES && !schemas.has(params.name); page++) {
      const { result } = await ask(transport, {
        jsonrpc: '2.0',
        method: 'tools/list',
        params: compact({ _meta, cursor }),
      });
      cursor = result?.nextCursor;
      if (cursor === undefined) return;
    }
  };

  const connect = async (): Promise<Transport> => {
    const transport = open();
    transport.onmessage = (message) => receive(transport, message as Message);
    try {
      await transport.start();
      const current = session;
      // An SSE session ends with its stream.
      transport.onerror = (error) => error instanceof SseError && drop(current, error);
      for (const message of replay.values())
        await (isRequest(message) ? ask(transport, message) : transport.send(message as JSONRPCMessage));
      return transport;
    } catch (error) {
      await transport.close();
      throw error;
    }
  };

  /** Ends a session, unless another has taken its place. */
  const drop = (ended: Promise<Transport> | undefined, cause: unknown): void => {
    if (session !== ended) return;
    session = undefined;
    void ended?.then(
      async (transport) => {
        for (const [id, waiting] of pending) if (waiting.transport === transport) fail(id, cause);
        // Requests that are on their way must be let through to their own refusal.
        setTimeout(() => void transport.close(), cause instanceof SseError ? 0 : 5000).unref();
      },
      () => {},
    );
  };

  const post = async (transport: Transport, message: Message): Promise<void> => {
    const waiting = isRequest(message) ? pending.get(message.id) : undefined;
    const { name, arguments: given } = message.params ?? {};
    await transport.send(message as JSONRPCMessage, {
      requestSignal: waiting?.abort.signal,
      headers: message.method === 'tools/call' ? argumentHeaders(schemas.get(name), given) : undefined,
      onRequestStreamEnd: () => waiting && fail(message.id as Id, new Error('the connection ended before the answer')),
    });
    if (waiting) waiting.transport = transport;
  };

  const deliver = async (message: Message, mayRenew = true): Promise<void> => {
    session ??= connect();
    const used = session;
    const transport = await used.catch((error) => {
      drop(used, error);
      throw error;
    });
    if (message.method === 'tools/call' && isNewRevision(message))
      await learnSchema(transport, message).catch(() => {});
    // It was cancelled while it waited.
    if (isRequest(message) && !pending.has(message.id)) return;
    await post(transport, message).catch((error) => {
      if (!mayRenew || !replay.has('initialize') || !isExpiredSession(transport, error)) throw error;
      drop(used, new Error('its session has ended'));
      // An answer to the server's own request means nothing to a new session.
      return message.method === undefined ? undefined : deliver(message, false);
    });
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
      pending.set(message.id, { request: message, answer, abort: new AbortController() });
      if (pending.size > MAX_PENDING) return fail(message.id, new Error(`${MAX_PENDING} requests are waiting already`));
      turn.then(() => deliver(message)).catch((error) => fail(message.id, error));
    });

  const send: Send = (message) => {
    if (message.method === 'notifications/cancelled') {
      const id = message.params?.requestId as Id;
      const cancelled = pending.get(id);
      if (cancelled?.request.method !== 'initialize') pending.delete(id);
      // In the new revision, closing a request's stream is what cancels it.
      if (cancelled && isNewRevision(cancelled.request)) return cancelled.abort.abort();
    }
    const done = isRequest(message)
      ? request(message)
      : turn.then(() => deliver(message)).then(() => remember(message), warn);
    if (message.method === 'initialize' || message.method === 'notifications/initialized') turn = done;
  };

  const close = async (): Promise<void> => {
    const transport = await session?.catch(() => undefined);
    if (transport instanceof StreamableHTTPClientTransport) await transport.terminateSession().catch(() => {});
    await transport?.close();
  };
  const waiting = (): number =>
    [...pending.values()].filter(({ request }) => request.method !== 'subscriptions/listen').length;
  const abandon = (id: Id, cause: unknown): void => {
    pending.get(id)?.abort.abort();
    fail(id, cause);
  };
  return { send, abandon, waiting, close };
}

/** The protocol says 404; many servers answer 400, and say why. */
function isExpiredSession(transport: Transport, error: unknown): boolean {
  const status = error instanceof SdkHttpError && transport.sessionId ? error.status : undefined;
  return status === 404 || (status === 400 && /session/i.test((error as Error).message));
}
