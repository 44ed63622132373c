import type { Connection, TransportOptions } from './connection.ts';
import { accepted, MessageTooLargeError, messagesIn, readEvents, readText } from './connection.ts';
import { messageText } from './exact-json.ts';
import { isAnswer } from './messages.ts';

/** The legacy SSE transport: one event stream carries all server messages. Its first event gives the URL to post to. */
export async function openSse(wiring: TransportOptions): Promise<Connection> {
  const { url, send: fetch, onEnd } = wiring;
  const closing = new AbortController();
  const response = await accepted(
    await fetch(url, { headers: { accept: 'text/event-stream' }, signal: closing.signal }),
  );
  const address = await new Promise<string>((resolve, reject) => {
    void readEvents(response, wiring, {}, ({ event, data }) => event === 'endpoint' && resolve(data))
      .catch((error) => error instanceof MessageTooLargeError && error)
      .then((oversized) => {
        const cause = oversized || new Error('its event stream has ended');
        reject(cause);
        onEnd(cause);
      });
  });
  return {
    async send(message, { signal }) {
      const init = {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: messageText(message),
        signal,
      };
      const body = await readText(await accepted(await fetch(new URL(address, url), init)));
      for (const reply of messagesIn(body).filter(isAnswer)) wiring.receive(reply);
    },
    hasSession: () => false,
    close: async () => closing.abort(),
  };
}
