import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import {
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type OAuthClientInformationFull,
  type OAuthClientInformationMixed,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
} from '@modelcontextprotocol/client';
import type { Login, RemoteLaunch } from '../clients/spec.ts';
import { compact, type JsonMap } from '../formats/value.ts';
import { errorCode, Failure, interruption } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { type Fetch, fetchFor, isPrivateChannel, networkCause } from '../host/network.ts';
import { dropUnusedIgnore } from '../host/write.ts';
import { remoteDestination } from '../launch/destination.ts';
import { noSecrets, secretsFolder } from '../secrets/file.ts';
import { loginPath, readLogin, type StoredLogin, saveLogin, underLoginLock } from '../secrets/login.ts';
import { redact } from '../secrets/redact.ts';
import type { RemoteEndpoint } from './connect.ts';
import { withTokens } from './tokens.ts';
export interface LoginRequest {
  name: string;
  endpoint: RemoteEndpoint & { loginUrl: string };
  settings?: Login;
  /** How long the user may take. */
  seconds: number;
  /** Takes the user to the authorization server. */
  visit: (address: string) => void;
}

const REQUEST_LIMIT_MS = 30_000;

/** Discovery, registration and PKCE with a callback on loopback. The login is stored for every bridge to that URL. */
export async function logIn(host: Host, request: LoginRequest): Promise<void> {
  const { name, endpoint, settings = {}, seconds, visit } = request;
  const state = randomUUID();
  const callback = await listenForCallback(settings.callbackPort ?? 0, state);
  const earlier = readLogin(host, endpoint.loginUrl)?.login;
  const known: {
    client?: OAuthClientInformationMixed;
    discovery?: OAuthDiscoveryState;
    tokens?: OAuthTokens;
    verifier?: string;
    resource?: string;
  } = {
    client: settings.clientId ? { client_id: settings.clientId } : undefined,
  };
  const provider: OAuthClientProvider = {
    redirectUrl: callback.url,
    clientMetadata: {
      client_name: 'mcprig',
      redirect_uris: [callback.url],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
    state: () => state,
    clientInformation: () => known.client,
    saveClientInformation: (client) => void Object.assign(known, { client }),
    tokens: () => undefined,
    saveTokens: (tokens) => void Object.assign(known, { tokens }),
    codeVerifier: () => known.verifier as string,
    saveCodeVerifier: (verifier) => void Object.assign(known, { verifier }),
    discoveryState: () => known.discovery,
    saveDiscoveryState: (discovery) => void Object.assign(known, { discovery }),
    saveResourceUrl: (resource) => void Object.assign(known, { resource }),
    redirectToAuthorization(address) {
      // The address is handed to the system, which would also start a program for another scheme.
      if (!/^https?:$/.test(address.protocol)) throw new Error('its authorization endpoint is no web address');
      visit(address.href);
    },
  };

  try {
    const fetchFn = limitedFetch(host);
    const { resourceMetadataUrl, scope: challenged } = await challengeOf(fetchFn, endpoint);
    const asked = settings.scopes?.join(' ') ?? challenged;
    const scope = earlier?.lacksScope ? computeScopeUnion(asked, earlier.scope, earlier.lacksScope) : asked;
    const options = { serverUrl: endpoint.url, resourceMetadataUrl, scope, fetchFn };
    await auth(provider, options);
    const answer = await callback.answer(AbortSignal.any([host.signal, AbortSignal.timeout(seconds * 1000)]));
    const authorizationCode = answer.get('code');
    if (!authorizationCode)
      throw new Error(`it was refused (${answer.get('error')?.replaceAll(/\W/g, '') ?? 'no code'})`);
    await auth(provider, { ...options, authorizationCode, iss: answer.get('iss') ?? undefined });

    const { client, discovery, tokens, resource } = known as Required<typeof known>;
    const { client_id, client_secret, token_endpoint_auth_method } = client as OAuthClientInformationFull;
    const login = {
      url: endpoint.loginUrl,
      resource,
      scope,
      client: { client_id, token_endpoint_auth_method },
      authorizationServer: discovery.authorizationServerUrl,
      metadata: discovery.authorizationServerMetadata as JsonMap | undefined,
    };
    const stored = withTokens(
      {
        ...noSecrets,
        server: name,
        destinations: [remoteDestination(login.url)],
        values: client_secret ? { client_secret } : {},
        login,
      },
      tokens,
    );
    await underLoginLock(host, login.url, () => saveLogin(host, stored));
  } catch (error) {
    if (host.signal.aborted) throw interruption();
    const fix =
      known.client || !known.discovery
        ? 'Check the address and your connection, then run the command again.'
        : 'If its server registers no clients by itself, register one there, and set the server up with --client-id and --callback-port.';
    throw new Failure(
      'login-failed',
      `The login to ${name} failed: ${redact(networkCause(error)).slice(0, 300)}.`,
      fix,
    );
  } finally {
    callback.close();
  }
}

/** Deletes a login. Returns whether its authorization server has revoked it. */
export function logOut(host: Host, url: string): Promise<boolean> {
  return underLoginLock(host, url, async () => {
    const { values, login } = readLogin(host, url) as StoredLogin;
    const endpoint = login.metadata?.revocation_endpoint;
    const { client_id, token_endpoint_auth_method: method } = login.client;
    const secret = values.client_secret;
    const isBasic = secret && method !== 'client_secret_post';
    const revoke = async (kind: 'refresh_token' | 'access_token'): Promise<boolean> => {
      if (typeof endpoint !== 'string' || !isPrivateChannel(endpoint)) return false;
      const fields = {
        token: values[kind],
        token_type_hint: kind,
        client_id,
        client_secret: isBasic ? undefined : secret,
      };
      const response = await limitedFetch(host)(endpoint, {
        method: 'POST',
        redirect: 'manual',
        headers: isBasic ? { authorization: `Basic ${btoa(`${client_id}:${secret}`)}` } : {},
        body: new URLSearchParams(compact(fields) as Record<string, string>),
      }).catch(() => undefined);
      await response?.body?.cancel();
      return response?.ok ?? false;
    };
    const held = (['refresh_token', 'access_token'] as const).filter((kind) => values[kind]);
    const [isRevoked = false] = await Promise.all(held.map(revoke));
    fs.rmSync(loginPath(host, url));
    dropUnusedIgnore(secretsFolder(host));
    return isRevoked;
  });
}

function limitedFetch(host: Host): Fetch {
  return (url, init) =>
    fetchFor(host)(url, { ...init, signal: AbortSignal.any([host.signal, AbortSignal.timeout(REQUEST_LIMIT_MS)]) });
}

/** What the server's refusal of a request with no token says of its login. */
async function challengeOf(
  send: Fetch,
  { url, transport }: RemoteLaunch,
): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  const headers = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'tools/list' });
  const response = await send(url, transport === 'sse' ? { headers } : { method: 'POST', headers, body });
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}

interface Callback {
  url: string;
  answer: (signal: AbortSignal) => Promise<URLSearchParams>;
  close: () => void;
}

/** A request with another `state` is not from this login, and does not end it. */
async function listenForCallback(port: number, state: string): Promise<Callback> {
  let received = (_: URLSearchParams): void => {};
  const arrived = new Promise<URLSearchParams>((resolve) => (received = resolve));
  const server = createServer(({ url = '' }, response) => {
    const parameters = new URLSearchParams(url.split('?')[1]);
    const isOurs = parameters.get('state') === state;
    response.writeHead(isOurs ? 200 : 400, { 'content-type': 'text/plain; charset=utf-8', connection: 'close' });
    const text = isOurs
      ? 'You can close this page, and go back to the terminal.'
      : 'This is not the login that mcprig waits for.';
    response.end(text, () => isOurs && received(parameters));
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error) => {
    throw new Failure(
      'login-failed',
      `The callback port ${port} cannot be used (${errorCode(error)}).`,
      'End the program that has it.',
    );
  });
  return {
    // A client that was registered by hand has, as in Claude Code, `localhost` in its redirect address.
    url: `http://${port ? 'localhost' : '127.0.0.1'}:${(server.address() as AddressInfo).port}/callback`,
    answer: (signal) =>
      Promise.race([
        arrived,
        once(signal, 'abort').then(() => Promise.reject(new Error('the browser did not come back in time'))),
      ]),
    close: () => server.close().closeAllConnections(),
  };
}
