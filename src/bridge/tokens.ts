import { unique } from '../formats/value.ts';
import type { Host } from '../host/host.ts';
import type { Fetch } from '../host/network.ts';
import type { LoginKey } from '../secrets/login.ts';
import { findLogin, isExpired, readLogin, saveLogin, underLoginLock } from '../secrets/login.ts';

/** The request needs a login, and there is none that works. */
export class LoginNeeded extends Error {}

/** Wraps `send` to add the stored login's token, which is renewed when it has expired or is rejected. */
export function withLogin(host: Host, key: LoginKey, send: Fetch): Fetch {
  return async (address, init) => {
    const sendWith = (token: string | undefined): Promise<Response> => {
      const headers = new Headers(init?.headers);
      if (token) headers.set('authorization', `Bearer ${token}`);
      return send(address, { ...init, headers });
    };
    // Read for each request, so that a login or a logout reaches a bridge that is running.
    const stored = readLogin(host, key);
    if (!stored) return send(address, init);
    const token = isExpired(stored) ? await renewed(host, key, stored.values.access_token) : stored.values.access_token;
    let response = await sendWith(token);
    const lackingScope = (): string | undefined => {
      const challenge = response.headers.get('www-authenticate') ?? '';
      return [401, 403].includes(response.status) && challenge.includes('insufficient_scope')
        ? (/[\s,]scope=(?:"([^"]*)"|([^\s,]+))/.exec(challenge)?.slice(1).join('') ?? '')
        : undefined;
    };
    if (response.status === 401 && lackingScope() === undefined) {
      // The server did not act on the rejected request, so it is safe to send it again.
      await response.body?.cancel();
      response = await sendWith(await renewed(host, key, token));
    }
    const scope = lackingScope();
    if (response.status !== 401 && scope === undefined) return response;
    await response.body?.cancel();
    if (scope) await setLackingScope(host, key, (known) => joinScopes(known, scope));
    throw new LoginNeeded(scope ? `its login lacks the scope ${scope}` : 'it rejected the stored login');
  };
}

export function joinScopes(...scopes: (string | undefined)[]): string | undefined {
  return unique(scopes.flatMap((each) => each?.match(/\S+/g) ?? [])).join(' ') || undefined;
}

/** Replaces the `stale` token. If several processes race, the first renews it and the others read its result. */
function renewed(host: Host, key: LoginKey, stale: string | undefined): Promise<string | undefined> {
  return underLoginLock(host, key.url, async () => {
    const found = findLogin(host, key);
    if (!found || found.stored.values.access_token !== stale) return found?.stored.values.access_token;
    const { file, stored } = found;
    const next = stored.login.isRevoked
      ? undefined
      : await (await import('./token-endpoint.ts')).renewTokens(host, stored);
    if (!stored.login.isRevoked)
      await saveLogin(host, { file, stored: next ?? { ...stored, login: { ...stored.login, isRevoked: true } } });
    if (!next) throw new LoginNeeded('its login has expired');
    return next.values.access_token;
  });
}

export function setLackingScope(
  host: Host,
  key: LoginKey,
  change: (known: string | undefined) => string | undefined,
): Promise<void> {
  return underLoginLock(host, key.url, async () => {
    const { file, stored } = findLogin(host, key) ?? {};
    if (file && stored)
      await saveLogin(host, {
        file,
        stored: { ...stored, login: { ...stored.login, lacksScope: change(stored.login.lacksScope) } },
      });
  });
}
