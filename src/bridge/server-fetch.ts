import querystring from 'node:querystring';
import type { CookieJar } from 'tough-cookie';
import type { RemoteLaunch } from '../clients/spec.ts';
import type { Host } from '../host/host.ts';
import type { Fetch } from '../host/network.ts';
import { fetchFor } from '../host/network.ts';
import type { LoginKey } from '../secrets/login.ts';
import { withLogin } from './tokens.ts';

/** A remote server with all its values filled in. */
export interface RemoteEndpoint extends RemoteLaunch {
  /** Identifies the stored login to use. */
  loginKey?: LoginKey;
}

const MAX_REDIRECTS = 5;

/**
 * `fetch` with a server's headers, cookies and login, and its address without the user info that `fetch` refuses.
 * It never leaves the server's origin, so credentials go nowhere else.
 */
export function serverFetch(host: Host, endpoint: RemoteEndpoint): { url: URL; send: Fetch } {
  const url = new URL(endpoint.url);
  const userInfo = url.username || url.password ? querystring.unescape(`${url.username}:${url.password}`) : undefined;
  Object.assign(url, { username: '', password: '' });
  let jar: Promise<CookieJar> | undefined;

  const sendOnce = async (address: URL, init: RequestInit | undefined): Promise<Response> => {
    if (address.origin !== url.origin) throw new Error(`it redirects to another origin, ${address.origin}`);
    const headers = new Headers(endpoint.headers);
    if (userInfo && !headers.has('authorization'))
      headers.set('authorization', `Basic ${Buffer.from(userInfo).toString('base64')}`);
    for (const [name, value] of new Headers(init?.headers)) headers.set(name, value);
    const cookies = jar && (await jar).getCookieStringSync(address.href);
    if (cookies) headers.append('cookie', cookies);
    const response = await fetchFor(host)(address, { ...init, headers, redirect: 'manual' });
    // A load balancer may use a cookie to keep a session on one instance.
    for (const cookie of response.headers.getSetCookie()) {
      jar ??= import('tough-cookie').then(({ CookieJar }) => new CookieJar());
      (await jar).setCookieSync(cookie, address.href, { ignoreError: true });
    }
    return response;
  };

  const send: Fetch = async (first, init) => {
    let address = new URL(first);
    for (let redirects = 0; ; redirects++) {
      const response = await sendOnce(address, init);
      const location = response.headers.get('location');
      const next = location ? URL.parse(location, address.href) : undefined;
      // After a 302 or a 303, the server may have acted on a POST already.
      const followed = init?.method === 'POST' ? [301, 307, 308] : [301, 302, 303, 307, 308];
      if (!followed.includes(response.status) || next?.origin !== url.origin || redirects === MAX_REDIRECTS)
        return response;
      await response.body?.cancel();
      address = next;
    }
  };
  return { url, send: endpoint.loginKey ? withLogin(host, endpoint.loginKey, send) : send };
}
