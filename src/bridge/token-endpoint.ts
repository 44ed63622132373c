import { createPrivateKey } from 'node:crypto';
import {
  type AuthorizationServerMetadata,
  createPrivateKeyJwtAuth,
  fetchToken,
  type OAuthClientProvider,
  OAuthError,
  type OAuthTokens,
  selectClientAuthMethod,
} from '@modelcontextprotocol/client';
import { compact, unique } from '../formats/value.ts';
import { printable } from '../formats/words.ts';
import { attempt, Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { Fetch } from '../host/network.ts';
import { fetchFor, networkCause } from '../host/network.ts';
import type { StoredLogin } from '../secrets/login.ts';
import { readText } from './connection.ts';

const REQUEST_LIMIT_MS = 30_000;
const secretMethods = ['client_secret_basic', 'client_secret_post'];

/**
 * `fetch` for an OAuth provider, with a timeout. Drops `null` and "" values from JSON responses: providers write them
 * for absent values, and the SDK rejects them.
 */
export function providerFetch(host: Host, signal?: AbortSignal): Fetch {
  return async (url, init) => {
    const signals = [AbortSignal.timeout(REQUEST_LIMIT_MS), ...(signal ? [signal] : [])];
    const response = await fetchFor(host)(url, { ...init, signal: AbortSignal.any(signals) });
    if (!response.body) return response;
    const text = await readText(response);
    const present = attempt(() =>
      JSON.stringify(JSON.parse(text, (_, value) => (value === null || value === '' ? undefined : value))),
    );
    return new Response(present ?? text, response);
  };
}

/** Requests tokens for this grant. Returns the login with the tokens and the authentication method that worked. */
export async function requestTokens(
  send: Fetch,
  stored: StoredLogin,
  grant: Record<string, string | undefined>,
): Promise<StoredLogin> {
  const { values, login } = stored;
  const { client_secret } = values;
  const metadata = login.metadata as AuthorizationServerMetadata | undefined;
  const first = selectClientAuthMethod(
    { ...login.client, client_secret },
    metadata?.token_endpoint_auth_methods_supported ?? [],
  );
  // If the authentication method is not known, try each one: the provider may accept only one of them.
  const methods = login.client.token_endpoint_auth_method
    ? [login.client.token_endpoint_auth_method]
    : unique([first, ...(client_secret ? [...secretMethods, 'none'] : [])]).filter(
        (method) => method !== 'client_secret_basic' || /^[ -~]*$/.test(client_secret ?? ''),
      );
  const fetchFn: Fetch = async (url, init) => {
    const response = await send(url, init);
    if (response.status < 500 && response.status !== 429) return response;
    await response.body?.cancel();
    throw new Failure(
      'provider-unavailable',
      `Its login provider has a temporary failure (HTTP ${response.status}).`,
      'Try again later.',
    );
  };
  let refusal: unknown;
  for (const method of methods) {
    const client = { client_id: login.client.client_id, token_endpoint_auth_method: method };
    const provider = {
      clientMetadata: {},
      clientInformation: () => ({ ...client, client_secret }),
      prepareTokenRequest: () => new URLSearchParams(compact(grant) as Record<string, string>),
      addClientAuthentication:
        client_secret && isPrivateKey(client_secret) ? signedAssertion(client.client_id, client_secret) : undefined,
    } as unknown as OAuthClientProvider;
    try {
      const options = {
        metadata: metadata && { ...metadata, token_endpoint_auth_methods_supported: undefined },
        resource: login.resource as never,
        fetchFn,
      };
      return withTokens(
        { ...stored, login: { ...login, client } },
        await fetchToken(provider, login.authorizationServer, options),
      );
    } catch (error) {
      if (!(error instanceof OAuthError) || /^invalid_(?:grant|scope)$/.test(error.code)) throw error;
      refusal ??= error;
    }
  }
  throw refusal;
}

/** Undefined if the user must log in again. Not abortable, since a rotated refresh token would be lost. */
export async function renewTokens(host: Host, stored: StoredLogin): Promise<StoredLogin | undefined> {
  const { refresh_token } = stored.values;
  const { scope, isClientCredentials } = stored.login;
  if (!refresh_token && !isClientCredentials) return undefined;
  const grant = isClientCredentials
    ? { grant_type: 'client_credentials' }
    : { grant_type: 'refresh_token', refresh_token };
  const isCode = (error: unknown, codes: RegExp): boolean => error instanceof OAuthError && codes.test(error.code);
  // Entra requires the scope. A provider that silently granted fewer scopes rejects it, so retry without it.
  return requestTokens(providerFetch(host), stored, { ...grant, scope })
    .catch((error) =>
      scope && isCode(error, /^invalid_scope/)
        ? requestTokens(providerFetch(host), stored, grant)
        : Promise.reject(error),
    )
    .catch((error) => {
      if (isCode(error, /^invalid_|^unauthorized_client|^bad_refresh_token/)) return undefined;
      throw error instanceof Failure
        ? error
        : new Failure(
            'provider-unavailable',
            `Its login could not be renewed (${providerCause(error)}).`,
            'Try again later.',
          );
    });
}

/** Describes a provider's error in one line, without the schema validator's full report. */
export function providerCause(error: unknown): string {
  const [issue] = (error as { issues?: { path: unknown[] }[] }).issues ?? [];
  if (issue) return `its provider's answer has no valid "${issue.path.join('.')}"`;
  if (error instanceof SyntaxError) return "its provider's answer is not JSON";
  const cause = networkCause(error)
    .replace(/Invalid OAuth error response.*/s, 'its provider refused the request')
    .replaceAll(/Basic [\w+/=]{8,}/g, 'Basic ***');
  return printable(
    error instanceof OAuthError && error.code !== 'server_error' && cause !== error.code
      ? `${error.code}: ${cause}`
      : cause,
  );
}

export function isPrivateKey(secret: string): boolean {
  return secret.startsWith('-----BEGIN');
}

function signedAssertion(clientId: string, pem: string): OAuthClientProvider['addClientAuthentication'] {
  const key = createPrivateKey(pem);
  const curves: Record<string, string> = { prime256v1: 'ES256', secp384r1: 'ES384', secp521r1: 'ES512' };
  const alg = curves[key.asymmetricKeyDetails?.namedCurve ?? ''] ?? 'RS256';
  return createPrivateKeyJwtAuth({
    issuer: clientId,
    subject: clientId,
    alg,
    privateKey: key.export({ type: 'pkcs8', format: 'pem' }) as string,
  });
}

function withTokens({ values, login, ...file }: StoredLogin, tokens: OAuthTokens): StoredLogin {
  const { access_token, refresh_token = values.refresh_token, expires_in, scope = login.scope } = tokens;
  // Expire a little early, so that a token does not run out during a request.
  const expiresAt = expires_in ? Date.now() + expires_in * 1000 - Math.min(expires_in * 100, 30_000) : undefined;
  return {
    ...file,
    values: { ...values, access_token, ...(refresh_token && { refresh_token }) },
    login: { ...login, scope, expiresAt },
  };
}
