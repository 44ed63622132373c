import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { isMap } from '../formats/value.ts';
import type { Fetch } from '../host/network.ts';
import { MiB } from '../host/read.ts';
import { parseMessages } from './exact-json.ts';
import type { Message } from './messages.ts';
import { isError } from './messages.ts';

// Code shared by both HTTP transports. The SDK's transports are not used because they re-serialize each message.

export const MESSAGE_LIMIT: number = 32 * MiB;

/** One session with a server. */
export interface Connection {
  /** Rejects if the message did not get through, or if its answer can no longer come. */
  send: (message: Message, sending: SendOptions) => Promise<void>;
  hasSession: () => boolean;
  /** `isLast` also tells the server that the session is over. */
  close: (isLast?: boolean) => Promise<void>;
}

export interface SendOptions {
  signal?: AbortSignal;
  headers?: Record<string, string>;
  /** For a request: whether it is still unanswered. */
  isWaiting?: () => boolean;
}

export interface TransportOptions {
  url: URL;
  send: Fetch;
  /** Returns false for an answer that no request waits for. */
  receive: (message: Message) => boolean;
  /** Reading pauses until this resolves, so that a slow client applies backpressure to the server. */
  ready: () => Promise<unknown> | undefined;
  /** Called when the session has ended and no more answers will come. */
  onEnd: (cause: unknown) => void;
}

export class MessageTooLargeError extends Error {
  override message: string = `its answer is more than the limit of ${MESSAGE_LIMIT / MiB} MiB`;
}

/** An HTTP status other than success. */
export class HttpError extends Error {
  readonly status: number;
  /** The JSON-RPC error in its body, if it has one. */
  readonly answer: Message | undefined;

  constructor(status: number, body: string) {
    super(
      `it answered with HTTP ${status}${status < 400 ? ', a redirect that is not followed' : body.trim() ? `: ${body.slice(0, 4096).trim()}` : ''}`,
    );
    this.status = status;
    const texts = [body];
    createParser({ onEvent: ({ data }) => texts.push(data) }).feed(`${body}\n\n`);
    this.answer = texts.flatMap(messagesIn).find(isError);
  }
}

export function messagesIn(text: string): Message[] {
  return (parseMessages(text)?.filter(isMap) ?? []) as unknown as Message[];
}

export function isEventStream({ headers }: Response): boolean {
  return /^text\/event-stream/i.test(headers.get('content-type') ?? '');
}

/** Throws a `Refusal` unless the response is a success. */
export async function accepted(response: Response): Promise<Response> {
  if (response.ok) return response;
  throw new HttpError(response.status, await readText(response).catch(() => ''));
}

export async function readText({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MESSAGE_LIMIT) throw new MessageTooLargeError();
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** Where a stream has got to, for resuming it. */
export interface StreamPosition {
  lastId?: string;
  retryMs?: number;
}

/** Passes on an event stream's messages until it ends. `onOther` gets the events that are not messages. */
export async function readEvents(
  { body }: Response,
  { receive, ready }: TransportOptions,
  position: StreamPosition = {},
  onOther?: (event: EventSourceMessage) => void,
): Promise<void> {
  const decoder = new TextDecoder();
  let size = 0;
  const parser = createParser({
    onEvent(event) {
      size = 0;
      position.lastId = event.id || position.lastId;
      if ((event.event || 'message') === 'message') for (const message of messagesIn(event.data)) receive(message);
      else onOther?.(event);
    },
    onRetry: (retryMs) => void Object.assign(position, { retryMs }),
    // Keep-alive comments must not add up to the size limit.
    onComment: () => {
      size = 0;
    },
  });
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MESSAGE_LIMIT) throw new MessageTooLargeError();
    parser.feed(decoder.decode(chunk, { stream: true }));
    await ready();
  }
}
