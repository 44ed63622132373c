import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverOAuthServerInfo,
  extractWWWAuthenticateParams,
  resourceUrlFromServerUrl,
} from '@modelcontextprotocol/client';
import { printable } from '../formats/words.ts';
import { Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { RemoteEndpoint } from './server-fetch.ts';
import { serverFetch } from './server-fetch.ts';
import { providerFetch } from './token-endpoint.ts';

/** Where and how a server's users log in. */
export interface Discovered {
  authorizationServer: string;
  metadata?: AuthorizationServerMetadata;
  resource?: string;
  /** The OAuth scopes that the server asks for. */
  scope?: string;
}

const ASK_OPERATOR = 'The server is misconfigured. Report this to its operator.';

export async function discover(host: Host, endpoint: RemoteEndpoint): Promise<Discovered> {
  const { url } = serverFetch(host, endpoint);
  const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(await sendTestRequest(host, endpoint));
  const fetchFn = providerFetch(host, host.signal);
  const found = await discoverOAuthServerInfo(url, {
    resourceMetadataUrl,
    fetchFn,
    skipIssuerMetadataValidation: true,
  });
  const {
    authorizationServerUrl: authorizationServer,
    authorizationServerMetadata: metadata,
    resourceMetadata,
  } = found;
  if (
    metadata &&
    !isIssuer(metadata.issuer, authorizationServer.replace(/\/$/, '')) &&
    !isIssuer(metadata.issuer, authorizationServer)
  )
    throw new Failure(
      'login-failed',
      `Its provider at ${printable(authorizationServer)} names another issuer, ${printable(metadata.issuer)}, so its metadata cannot be trusted (RFC 8414).`,
      ASK_OPERATOR,
    );
  const resource = resourceMetadata?.resource;
  if (
    resource &&
    !checkResourceAllowed({ requestedResource: resourceUrlFromServerUrl(url), configuredResource: resource })
  )
    throw new Failure(
      'login-failed',
      `Its login metadata is for another resource, ${printable(resource)}.`,
      ASK_OPERATOR,
    );
  return { authorizationServer, metadata, resource, scope: scope || resourceMetadata?.scopes_supported?.join(' ') };
}

/** A multi-tenant provider, such as Entra, has `{tenantid}` in its issuer in place of one path segment. */
export function isIssuer(issuer: string, address: string): boolean {
  const [wanted, given] = [issuer, address].map((each) => each.split('/')) as [string[], string[]];
  return (
    wanted.length === given.length &&
    wanted.every((part, at) => part === given[at] || (at > 2 && /^\{tenantid\}$/i.test(part)))
  );
}

/** Sends a harmless request, with the token if one is given, to see the server's status and headers. */
export async function sendTestRequest(host: Host, endpoint: RemoteEndpoint, token?: string): Promise<Response> {
  const { url, send } = serverFetch(host, {
    ...endpoint,
    loginKey: undefined,
    headers: Object.fromEntries(Object.entries(endpoint.headers).filter(([name]) => !/^authorization$/i.test(name))),
  });
  const headers = {
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    ...(token && { authorization: `Bearer ${token}` }),
  };
  const request =
    endpoint.transport === 'sse'
      ? {}
      : { method: 'POST', body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'tools/list' }) };
  const response = await send(url, {
    ...request,
    headers,
    signal: AbortSignal.any([host.signal, AbortSignal.timeout(30_000)]),
  });
  await response.body?.cancel();
  return response;
}
