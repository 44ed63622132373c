import {
  type AuthorizationServerMetadata,
  extractWWWAuthenticateParams,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
} from '@modelcontextprotocol/client';
import type { Host } from '../host/host.ts';
import { type Fetch, fetchFor } from '../host/network.ts';
import { isExpired, readLogin, type StoredLogin, saveLogin, underLoginLock } from '../secrets/login.ts';

const REFRESH_LIMIT_MS = 30_000;

/** The request needs a login, and there is none that works. */
export class LoginNeeded extends Error {}

/** `send` with the stored login's token, which is refreshed when it has expired or is refused. */
export function withLogin(host: Host, url: string, send: Fetch): Fetch {
  return async (address, init) => {
    const sendWith = (token: string | undefined): Promise<Response> => {
      const headers = new Headers(init?.headers);
      if (token) headers.set('authorization', `Bearer ${token}`);
      return send(address, { ...init, headers });
    };
    // Read for each request, so that a login or a logout reaches a bridge that is running.
    const stored = readLogin(host, url);
    if (!stored) return send(address, init);
    const token = isExpired(stored)
      ? await refreshed(host, url, stored.values.access_token)
      : stored.values.access_token;
    let response = await sendWith(token);
    if (response.status === 401) {
      // The server has not acted on a request that it refused, so this repeats nothing.
      await response.body?.cancel();
      response = await sendWith(await refreshed(host, url, token));
    }
    const { error, scope } = response.status === 403 ? extractWWWAuthenticateParams(response) : {};
    if (response.status !== 401 && error !== 'insufficient_scope') return response;
    await response.body?.cancel();
    if (scope) await noteLackingScope(host, url, scope);
    throw new LoginNeeded(scope ? `its login lacks the scope ${scope}` : 'it refused its login');
  };
}

/** A login with these tokens. */
export function withTokens({ values, login, ...file }: StoredLogin, tokens: OAuthTokens): StoredLogin {
  const { access_token, refresh_token = values.refresh_token, expires_in, scope = login.scope } = tokens;
  // A little early, so that a token does not expire on the way.
  const expiresAt = expires_in ? Date.now() + expires_in * 1000 - Math.min(expires_in * 100, 30_000) : undefined;
  return {
    ...file,
    values: { ...values, access_token, ...(refresh_token && { refresh_token }) },
    login: { ...login, scope, expiresAt },
  };
}

/** A token other than `stale`. Of several processes that meet the same one, the first refreshes it and the others read its result. */
function refreshed(host: Host, url: string, stale: string | undefined): Promise<string | undefined> {
  return underLoginLock(host, url, async () => {
    const stored = readLogin(host, url);
    if (!stored || stored.values.access_token !== stale) return stored?.values.access_token;
    const { values, login } = stored;
    const ended = async (): Promise<never> => {
      if (!login.isRevoked) await saveLogin(host, { ...stored, login: { ...login, isRevoked: true } });
      throw new LoginNeeded('its login has expired');
    };
    if (!values.refresh_token || login.isRevoked) return ended();
    const tokens = await refreshAuthorization(login.authorizationServer, {
      metadata: login.metadata as AuthorizationServerMetadata | undefined,
      clientInformation: { ...login.client, client_secret: values.client_secret },
      refreshToken: values.refresh_token,
      resource: login.resource as never,
      fetchFn: (address, init) =>
        fetchFor(host)(address, { ...init, redirect: 'manual', signal: AbortSignal.timeout(REFRESH_LIMIT_MS) }),
    }).catch((error) =>
      error instanceof OAuthError && /^invalid_|^unauthorized_client/.test(error.code)
        ? ended()
        : Promise.reject(error),
    );
    await saveLogin(host, withTokens(stored, tokens));
    return tokens.access_token;
  });
}

function noteLackingScope(host: Host, url: string, lacksScope: string): Promise<void> {
  return underLoginLock(host, url, async () => {
    const stored = readLogin(host, url);
    if (stored) await saveLogin(host, { ...stored, login: { ...stored.login, lacksScope } });
  });
}
