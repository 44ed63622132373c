import Provider from 'oidc-provider';
import { expect, vi } from 'vitest';
import { binary } from '../support/sandbox.ts';
import { until } from './clients.ts';
import { front, library, listen } from './servers.ts';

/** oidc-provider, with rotating refresh tokens and a user who agrees to everything; and a server that wants its tokens. */
export async function withProvider(challenge = 'Bearer') {
  for (const level of ['warn', 'info']) vi.spyOn(console, level).mockImplementation(() => {});
  const issuer = await listen(async (request, response) => {
    if (!request.url.startsWith('/interaction')) return provider.callback()(request, response);
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId: 'ada', clientId: params.client_id });
    grant.addOIDCScope('offline_access wiki');
    grant.addResourceScope(server.url, 'wiki');
    const result = { login: { accountId: 'ada' }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  });
  const on = { enabled: true };
  const provider = new Provider(issuer.origin, {
    scopes: ['offline_access', 'wiki'],
    rotateRefreshToken: true,
    features: {
      ...{ registration: on, revocation: on, devInteractions: { enabled: false } },
      resourceIndicators: { ...on, getResourceServerInfo: () => ({ scope: 'wiki' }) },
    },
  });
  const [grants, tokens] = [[], []];
  provider.on('grant.success', ({ oidc, body }) => {
    grants.push(oidc.params.grant_type);
    tokens.push(body.access_token, body.refresh_token);
  });
  provider.on('grant.error', () => grants.push('refused'));
  const server = await front(library(), async ({ url, headers }, response) => {
    const metadata = { resource: server.url, authorization_servers: [issuer.origin], scopes_supported: ['wiki'] };
    if (url.includes('oauth-protected-resource')) return response.end(JSON.stringify(metadata));
    const token = await provider.AccessToken.find(headers.authorization?.replace('Bearer ', '') ?? '');
    return (
      token?.aud !== server.url && response.writeHead(401, challenge ? { 'www-authenticate': challenge } : {}).end()
    );
  });
  return { server, provider, grants, tokens };
}

/** Follows the redirects as a browser would. */
export async function browse(address) {
  const cookies = new Map();
  for (let next = address; next; ) {
    const response = await fetch(next, { redirect: 'manual', headers: { cookie: [...cookies.values()].join('; ') } });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
    next = response.headers.has('location') && new URL(response.headers.get('location'), next);
  }
}

export async function logIn(box, visit = browse, code = 0, program = binary) {
  const { text, done } = box.start(program, ['login', 'wiki', '--no-browser', '--yes']);
  const printed = () => /^http.*(?=\n)/m.exec(text.stdout)?.[0];
  const address = await Promise.race([until(printed), done.then(({ output }) => Promise.reject(new Error(output)))]);
  await visit(address);
  const result = await done;
  expect(result.code, result.output).toBe(code);
  return result;
}
