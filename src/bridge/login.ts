import { randomUUID } from 'node:crypto';
import { registerClient, resolveClientMetadata, startAuthorization } from '@modelcontextprotocol/client';
import type { Login } from '../clients/spec.ts';
import type { JsonMap } from '../formats/value.ts';
import { Failure, interruption } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { Fetch } from '../host/network.ts';
import { remoteDestination } from '../launch/destination.ts';
import { noSecrets, valuesIn } from '../secrets/file.ts';
import type { LoginKey, StoredLogin } from '../secrets/login.ts';
import { hasEnded, readLogin, replaceLogin } from '../secrets/login.ts';
import { createFinder, redact } from '../secrets/redact.ts';
import type { Callback } from './callback.ts';
import { listenForCallback } from './callback.ts';
import type { Discovered } from './discovery.ts';
import { discover, isIssuer, sendTestRequest } from './discovery.ts';
import type { RemoteEndpoint } from './server-fetch.ts';
import { providerCause, providerFetch, requestTokens } from './token-endpoint.ts';
import { joinScopes, setLackingScope } from './tokens.ts';

export interface LoginRequest {
  /** The server's name, as each of its clients spells it. */
  names: [string, ...string[]];
  endpoint: RemoteEndpoint & { loginKey: LoginKey };
  settings: Login;
  /** The secret or private key of a pre-registered OAuth client. */
  clientSecret?: string;
  isClientCredentials?: boolean;
  /** Continue even if the provider does not advertise PKCE support. */
  assumesPkce: boolean;
  /** How long the user may take. */
  seconds: number;
  /** Sends the user to the provider's login page. If they paste the redirect URL, pass it to `take`. */
  visit: (address: string, take: Callback['take']) => void;
}

/** Logs in and stores the login. An earlier login is kept until the new one works. */
export async function logIn(host: Host, request: LoginRequest): Promise<void> {
  const { names, endpoint, clientSecret } = request;
  const earlier = readLogin(host, endpoint.loginKey);
  try {
    const discovered = await discover(host, endpoint);
    const start = newLogin(request, discovered, earlier);
    const stored = start.login.isClientCredentials
      ? await requestTokens(providerFetch(host, host.signal), start, {
          grant_type: 'client_credentials',
          scope: start.login.scope,
        })
      : await authorize(host, request, discovered, start);
    const { status } = await sendTestRequest(host, endpoint, stored.values.access_token);
    const wasBetter = async (): Promise<boolean> =>
      earlier !== undefined &&
      !hasEnded(earlier) &&
      (await sendTestRequest(host, endpoint, earlier.values.access_token)).status < 401;
    if (status === 401 || ((status === 403 || status >= 500) && (await wasBetter())))
      throw new Failure(
        'login-failed',
        `The server refuses the new token (HTTP ${status})${earlier ? ', so the earlier login stays' : ''}.`,
        'Check the account and the scopes, then run the command again.',
      );
    await replaceLogin(host, stored);
  } catch (error) {
    if (host.signal.aborted) throw interruption();
    // The next login must not ask again for a scope that the provider has refused.
    if (/invalid_scope/.test(providerCause(error))) await setLackingScope(host, endpoint.loginKey, () => undefined);
    const hidden = createFinder([clientSecret ?? [], earlier ? valuesIn(earlier) : []].flat());
    const isOffline = error instanceof TypeError || (error as Error).name === 'TimeoutError';
    const [message, fix] =
      error instanceof Failure
        ? [error.message, error.fix]
        : [
            `${providerCause(error)}.`,
            /invalid_client/.test(providerCause(error))
              ? "Check the client's id, and give its secret with --client-secret."
              : isOffline
                ? 'Check the address and your connection, then run the command again.'
                : 'Run the command again.',
          ];
    throw new Failure(
      'login-failed',
      `The login to ${names[0]} failed: ${redact(
        message.replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase()),
        hidden,
      )}`,
      fix,
    );
  }
}

/** Builds the login record, without tokens. A client that the user registered is reused only with the same provider. */
function newLogin(
  request: LoginRequest,
  { authorizationServer, metadata, resource, scope: asked }: Discovered,
  earlier: StoredLogin | undefined,
): StoredLogin {
  const {
    names,
    endpoint: {
      loginKey: { url },
    },
    settings,
  } = request;
  const isSameProvider = earlier?.login.authorizationServer === authorizationServer;
  const own =
    isSameProvider &&
    earlier.login.registered &&
    (settings.clientId ?? earlier.login.client.client_id) === earlier.login.client.client_id
      ? earlier
      : undefined;
  const clientId = settings.clientId ?? own?.login.client.client_id;
  const secret = request.clientSecret ?? own?.values.client_secret;
  const grants = metadata?.grant_types_supported;
  const hasNoUsers = grants?.includes('client_credentials') && !grants.includes('authorization_code');
  const isClientCredentials =
    request.isClientCredentials ||
    (own?.login.isClientCredentials && !settings.callbackPort) ||
    hasNoUsers ||
    undefined;
  if (isClientCredentials && !(clientId && secret))
    throw new Failure(
      'login-failed',
      'A login with client credentials needs a registered client.',
      'Add --client-id ID --client-secret.',
    );
  if (secret && !clientId)
    throw new Failure('login-failed', 'A client secret needs the id of its client.', 'Add --client-id ID.');

  const { scope: had, lacksScope } = (isSameProvider && earlier.login) || {};
  const wanted = joinScopes(
    settings.scopes?.join(' ') ?? asked,
    settings.scopes && !lacksScope ? undefined : had,
    lacksScope,
  );
  const canRefresh = wanted && !isClientCredentials && metadata?.scopes_supported?.includes('offline_access');
  return {
    ...noSecrets,
    server: names[0],
    destinations: [remoteDestination(url)],
    values: secret ? { client_secret: secret } : {},
    login: {
      url,
      servers: names,
      resource,
      authorizationServer,
      metadata: metadata as JsonMap | undefined,
      scope: joinScopes(wanted, canRefresh ? 'offline_access' : undefined),
      client: { client_id: clientId ?? '' },
      registered: clientId ? { callbackPort: settings.callbackPort ?? own?.login.registered?.callbackPort } : undefined,
      isClientCredentials,
    },
  };
}

/** The authorization code grant with PKCE, after dynamic registration unless the user has registered a client. */
async function authorize(
  host: Host,
  request: LoginRequest,
  { authorizationServer, metadata, resource }: Discovered,
  start: StoredLogin,
): Promise<StoredLogin> {
  const { settings, assumesPkce, seconds, visit } = request;
  // A server with no metadata follows the first MCP revision that had OAuth, which requires PKCE.
  if (metadata && !metadata.code_challenge_methods_supported && !assumesPkce)
    throw new Failure(
      'login-failed',
      'Its provider does not say that it supports PKCE (code_challenge_methods_supported), which the protocol requires.',
      'If you know that the provider supports PKCE (Entra does), add --force.',
    );
  const state = randomUUID();
  const callback = await listenForCallback(start.login.registered?.callbackPort ?? settings.callbackPort ?? 0, state);
  try {
    const send = providerFetch(host, host.signal);
    const stored = start.login.registered ? start : await register(send, start, callback.url);
    const { authorizationUrl, codeVerifier } = await startAuthorization(authorizationServer, {
      metadata,
      clientInformation: stored.login.client,
      redirectUrl: callback.url,
      scope: stored.login.scope,
      state,
      resource: resource as never,
    });
    // The operating system opens this URL, and a scheme other than http(s) could start any program.
    if (!/^https?:$/.test(authorizationUrl.protocol))
      throw new Error('its authorization endpoint is not a web address');
    visit(authorizationUrl.href, callback.take);
    const answer = await callback.answer(AbortSignal.any([host.signal, AbortSignal.timeout(seconds * 1000)]));
    const [code, iss] = [answer.get('code'), answer.get('iss')];
    if (!code) throw new Error(`it was refused (${answer.get('error')?.replaceAll(/\W/g, '') ?? 'no code'})`);
    if (
      metadata &&
      (iss === null ? metadata.authorization_response_iss_parameter_supported : !isIssuer(metadata.issuer, iss))
    )
      throw new Error('the authorization response has a missing or wrong issuer (RFC 9207)');
    return await requestTokens(send, stored, {
      grant_type: 'authorization_code',
      code,
      code_verifier: codeVerifier,
      redirect_uri: callback.url,
    });
  } finally {
    callback.close();
  }
}

async function register(fetchFn: Fetch, start: StoredLogin, redirectUrl: string): Promise<StoredLogin> {
  const { login } = start;
  const clientMetadata = resolveClientMetadata({
    redirectUrl,
    clientMetadata: {
      client_name: 'mcprig',
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
  });
  const options = { metadata: login.metadata as never, clientMetadata, scope: login.scope, fetchFn };
  const {
    client_id,
    client_secret,
    token_endpoint_auth_method: named,
  } = await registerClient(login.authorizationServer, options).catch((error) => {
    if (error instanceof TypeError) throw error;
    const cause =
      login.metadata && !login.metadata.registration_endpoint
        ? 'Its provider has no dynamic registration.'
        : `Its provider did not register a client: ${providerCause(error)}.`;
    throw new Failure(
      'login-failed',
      cause,
      'Register a client there whose redirect address is http://localhost:PORT/callback. Then add --client-id ID --callback-port PORT, and --client-secret if it has one.',
    );
  });
  // Some providers echo the requested method `none`, but still issue a secret and require it.
  const token_endpoint_auth_method = client_secret && named === 'none' ? undefined : named;
  return {
    ...start,
    values: client_secret ? { client_secret } : {},
    login: { ...login, client: { client_id, token_endpoint_auth_method } },
  };
}
