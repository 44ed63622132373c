import fs from 'node:fs';
import Provider from 'oidc-provider';
import { expect, test, vi } from 'vitest';
import writeFileAtomic from 'write-file-atomic';
import { machine } from '../support/machine.ts';
import { binary } from '../support/sandbox.ts';
import { byHand, entryIn, publicText, reaches, until } from './clients.ts';
import { front, library, listen } from './servers.ts';

/** oidc-provider, with rotating refresh tokens and a user who agrees to everything; and a server that wants its tokens. */
async function world(challenge = 'Bearer') {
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
  const box = machine(['.cursor', '.config/Claude']);
  const added = await box.expect(0, `add wiki ${server.url} --yes`);
  return { box, server, provider, grants, tokens, added };
}

/** Follows the redirects as a browser would. */
async function browse(address) {
  const cookies = new Map();
  for (let next = address; next; ) {
    const response = await fetch(next, { redirect: 'manual', headers: { cookie: [...cookies.values()].join('; ') } });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
    next = response.headers.has('location') && new URL(response.headers.get('location'), next);
  }
}

async function logIn(box, visit = browse, code = 0) {
  const { text, done } = box.start(binary, ['login', 'wiki', '--no-browser', '--yes']);
  const printed = () => /^http.*(?=\n)/m.exec(text.stdout)?.[0];
  const address = await Promise.race([until(printed), done.then(({ output }) => Promise.reject(new Error(output)))]);
  await visit(address);
  const result = await done;
  expect(result.code, result.output).toBe(code);
  return result;
}

const loginFiles = (box) => Object.keys(box.files()).filter((name) => name.includes('/login.'));
/** In one step, since a running bridge may read the file at any moment. */
function expire(box) {
  const [file] = loginFiles(box);
  const stored = box.json(file);
  writeFileAtomic.sync(box.at(file), JSON.stringify({ ...stored, login: { ...stored.login, expiresAt: 1 } }));
}

test('one login serves every client, and logout revokes it', async () => {
  const { box, server, provider, tokens } = await world();
  expect(entryIn(box, '.cursor/mcp.json')).toEqual({ url: server.url });
  const running = await byHand(box, entryIn(box));
  expect(running.greeting.error.message).toContain('Run: mcprig login wiki');

  const { output } = await logIn(box);
  for (const entry of [entryIn(box), entryIn(box, '.cursor/mcp.json')]) expect(await reaches(box, entry)).toBe(true);
  expect((await running.ask('tools/list')).result).toBeDefined();
  expect(box.mode(loginFiles(box)[0])).toBe(0o600);
  for (const token of tokens) expect(output + publicText(box)).not.toContain(token);
  await box.expect(0, 'setup --check --all');
  expect((await box.expect(0, 'doctor --probe-mcp')).stdout).toContain('handshake');

  expect((await box.expect(0, 'logout wiki')).output).not.toContain('did not confirm');
  expect([await provider.RefreshToken.find(tokens[1]), loginFiles(box)]).toEqual([undefined, []]);
  expect((await running.ask('tools/list')).error.message).toContain('Run: mcprig login wiki');
});

test.each(['', 'DPoP algs="ES256", Bearer realm="wiki"'])(
  'a server whose challenge is %j has a login, which BROWSER opens',
  async (challenge) => {
    const { box, added } = await world(challenge);
    expect(added.stdout).toContain('mcprig login wiki');
    const BROWSER = box.program(`${box.bin}/browser`, '/bin/sh', `echo "$1" >'${box.base}/opened'`);
    const { done } = box.start(binary, ['login', 'wiki', '--yes'], { env: { BROWSER } });
    await browse(await until(() => box.exists('../opened') && box.read('../opened').trim()));
    expect([(await done).code, await reaches(box, entryIn(box))]).toEqual([0, true]);
  },
);

test('eight bridges that meet an expired rotating token cause one refresh, and all go on', async () => {
  const { box, provider, grants, tokens } = await world();
  await logIn(box);
  const bridges = await Promise.all(Array.from({ length: 8 }, () => byHand(box, entryIn(box))));
  const refuse = async () => (await provider.AccessToken.find(tokens.at(-2))).destroy();
  for (const end of [expire, refuse]) {
    grants.length = 0;
    await end(box);
    const answers = await Promise.all(bridges.flatMap(({ ask }) => [ask('tools/list'), ask('tools/list')]));
    expect([answers.filter(({ error }) => error), grants]).toEqual([[], ['refresh_token']]);
  }
  expect(new Set(tokens).size).toBe(6);
});

test('doctor reports a login that has expired for good, and a new one repairs it', async () => {
  const { box, provider, tokens } = await world();
  await logIn(box);
  await (await provider.RefreshToken.find(tokens[1])).destroy();
  expire(box);
  expect((await byHand(box, entryIn(box))).greeting.error.message).toMatch(/has expired.*mcprig login wiki/);
  expect((await box.expect(1, 'doctor')).output).toMatch(/login has expired[\s\S]*mcprig login wiki/);
  await logIn(box);
  await box.expect(0, 'doctor');
});

test('a damaged login is an error with its step, and a running bridge goes on after that step', async () => {
  const { box } = await world();
  await logIn(box);
  const { ask } = await byHand(box, entryIn(box));
  const file = box.write(loginFiles(box)[0], '{"version": 1, "val');
  const step = /is damaged\.[\s→]+Delete it, then run: mcprig login/;
  expect((await ask('tools/list')).error.message).toMatch(step);
  expect((await box.expect(1, 'doctor')).output).toMatch(step);
  expect((await box.expect(0, 'list')).output).toContain('damaged state');
  fs.rmSync(file);
  await logIn(box);
  expect((await ask('tools/list')).result.tools).not.toEqual([]);
});

test('a callback with another state is turned away, and a refused login changes nothing', async () => {
  const { box } = await world();
  const before = box.files();
  const refuse = async (address) => {
    const { redirect_uri, state } = Object.fromEntries(new URL(address).searchParams);
    expect((await fetch(`${redirect_uri}?code=x&state=other`)).status).toBe(400);
    await fetch(`${redirect_uri}?error=access_denied&state=${state}`);
  };
  expect([(await logIn(box, refuse, 1)).stderr, box.files()]).toEqual([
    expect.stringContaining('access_denied'),
    before,
  ]);
});

test.each(['logout wiki', 'secret remove wiki --yes'])(
  'the login of a removed server is listed, and `%s` ends it',
  async (args) => {
    const { box, tokens } = await world();
    await logIn(box);
    await box.expect(0, 'remove wiki --yes');
    expect((await box.expect(0, 'secret list --json')).json.secrets).toMatchObject([{ server: 'wiki', kind: 'login' }]);
    await box.expect(0, args);
    expect(tokens.flatMap((token) => box.holding(token))).toEqual([]);
  },
);
