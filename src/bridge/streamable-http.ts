import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection, SendOptions, StreamPosition, TransportOptions } from './connection.ts';
import {
  accepted,
  HttpError,
  isEventStream,
  MessageTooLargeError,
  messagesIn,
  readEvents,
  readText,
} from './connection.ts';
import { messageText } from './exact-json.ts';
import type { Message } from './messages.ts';
import { isAnswer, isError, isRequest } from './messages.ts';

const FIRST_DELAY_MS = 500;
const LONGEST_DELAY_MS = 30_000;
/** How often in a row a request's stream may be resumed with no new event. */
const MAX_RESUMES = 4;
/** A stream that lasted this long counts as healthy, so the retry delay is reset. */
const HEALTHY_STREAM_MS = 10_000;

class WrongAnswerError extends Error {
  override message: string = 'its reply is not an answer to this request';
}

/** Each message is a POST. The answer is its reply: JSON, or an event stream that may be resumed. */
export function streamableHttp(wiring: TransportOptions): Connection {
  const { url, send: fetch } = wiring;
  const closing = new AbortController();
  const session: Record<string, string> = {};
  let isListening = false;

  const openStream = ({ lastId }: StreamPosition, signal: AbortSignal | undefined): Promise<Response> =>
    fetch(url, {
      headers: { ...session, accept: 'text/event-stream', ...(lastId && { 'last-event-id': lastId }) },
      signal,
    }).then(accepted);
  const pause = ({ retryMs }: StreamPosition, failures: number, signal: AbortSignal | undefined): Promise<void> =>
    sleep(
      Math.max(retryMs ?? FIRST_DELAY_MS, failures && Math.min(FIRST_DELAY_MS * 2 ** failures, LONGEST_DELAY_MS)),
      undefined,
      { signal },
    );

  /** Listens to the optional stream of server-initiated messages. */
  const listen = async (): Promise<void> => {
    const position: StreamPosition = {};
    for (let failures = 0; ; failures++) {
      const started = performance.now();
      try {
        const response = await openStream(position, closing.signal);
        if (!isEventStream(response)) return response.body?.cancel();
        await readEvents(response, wiring, position);
      } catch (error) {
        if (error instanceof HttpError && error.status < 500 && ![409, 429].includes(error.status)) return;
        // Resuming would fetch the same message again.
        if (error instanceof MessageTooLargeError) position.lastId = undefined;
      }
      if (performance.now() - started > HEALTHY_STREAM_MS) failures = 0;
      await pause(position, failures, closing.signal);
    }
  };

  /** Reads a request's response stream, and resumes it if it breaks. The request itself is never sent again. */
  const followStream = async (
    first: Response,
    own: TransportOptions,
    { signal, isWaiting }: SendOptions,
  ): Promise<void> => {
    const position: StreamPosition = {};
    let response = Promise.resolve(first);
    for (let failures = 0; ; ) {
      const before = position.lastId;
      const error = await response
        .then((each) => (isEventStream(each) ? readEvents(each, own, position) : each.body?.cancel()))
        .catch((each) => each);
      if (!isWaiting?.()) return;
      if (error instanceof MessageTooLargeError || error instanceof WrongAnswerError) throw error;
      failures = position.lastId === before ? failures + 1 : 0;
      const isRefused = error instanceof HttpError && error.status < 500;
      if (!position.lastId || isRefused || failures >= MAX_RESUMES)
        throw new Error('the connection ended before the answer');
      await pause(position, failures, signal);
      response = openStream(position, signal);
    }
  };

  const send: Connection['send'] = async (message, sending) => {
    const { method, id } = message;
    const isGreeting = method === 'initialize';
    const headers = {
      ...(!isGreeting && session),
      ...sending.headers,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    };
    const response = await accepted(
      await fetch(url, { method: 'POST', headers, body: messageText(message), signal: sending.signal }),
    );
    const sessionId = response.headers.get('mcp-session-id');
    if (sessionId) session['mcp-session-id'] = sessionId;
    if (method === 'notifications/initialized' && !isListening) {
      isListening = true;
      listen().catch(() => {});
    }
    if (!isRequest(message)) return response.body?.cancel();
    const receive = (reply: Message): boolean => {
      const version = isGreeting && reply.id === id && reply.result?.protocolVersion;
      if (version) session['mcp-protocol-version'] = String(version);
      // A server that could not read a request's id answers with a null id.
      const isTaken = wiring.receive(isError(reply) && (reply.id ?? null) === null ? { ...reply, id } : reply);
      if (!isTaken && isAnswer(reply) && sending.isWaiting?.()) throw new WrongAnswerError();
      return isTaken;
    };
    if (isEventStream(response)) return followStream(response, { ...wiring, receive }, sending);
    for (const reply of messagesIn(await readText(response))) receive(reply);
    if (sending.isWaiting?.()) throw new Error(`its reply (HTTP ${response.status}) has no answer to this request`);
  };

  const hasSession = (): boolean => 'mcp-session-id' in session;
  const close: Connection['close'] = async (isLast) => {
    closing.abort();
    if (isLast && hasSession()) await fetch(url, { method: 'DELETE', headers: session }).catch(() => {});
  };
  return { send, hasSession, close };
}
