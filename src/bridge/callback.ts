import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { errorCode, Failure } from '../host/failure.ts';

export interface Callback {
  url: string;
  answer: (signal: AbortSignal) => Promise<URLSearchParams>;
  /** Accepts the redirect URL that the user pasted. Returns whether it belongs to this login. */
  take: (address: string) => boolean;
  close: () => void;
}

/** A request with another `state` is not from this login, and does not end it. */
export async function listenForCallback(port: number, state: string): Promise<Callback> {
  let received = (_: URLSearchParams): void => {};
  const arrived = new Promise<URLSearchParams>((resolve) => (received = resolve));
  const parametersIn = (address: string): URLSearchParams => new URLSearchParams(/\?([^#\s"'>]*)/.exec(address)?.[1]);
  const server = createServer(({ url = '' }, response) => {
    const parameters = parametersIn(url);
    const isOurs = parameters.get('state') === state;
    response.writeHead(isOurs ? 200 : 400, { 'content-type': 'text/plain; charset=utf-8', connection: 'close' });
    const text = isOurs
      ? 'You can close this page, and go back to the terminal.'
      : 'This request does not belong to the login that mcprig is waiting for.';
    response.end(text, () => isOurs && received(parameters));
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error) => {
    throw new Failure(
      'login-failed',
      `The callback port ${port} cannot be used (${errorCode(error)}).`,
      'Stop the program that is using this port, then run the command again.',
    );
  });
  return {
    // A manually registered OAuth client has `localhost` in its redirect URL, as in Claude Code.
    url: `http://${port ? 'localhost' : '127.0.0.1'}:${(server.address() as AddressInfo).port}/callback`,
    answer: (signal) =>
      Promise.race([
        arrived,
        once(signal, 'abort').then(() => Promise.reject(new Error('timed out waiting for the browser'))),
      ]),
    take(address) {
      const isOurs = parametersIn(address).get('state') === state;
      if (isOurs) received(parametersIn(address));
      return isOurs;
    },
    close: () => server.close().closeAllConnections(),
  };
}
