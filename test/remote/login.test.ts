import fs from 'node:fs';
import { expect, test } from 'vitest';
import writeFileAtomic from 'write-file-atomic';
import { machine } from '../support/machine.ts';
import { binary } from '../support/sandbox.ts';
import { byHand, entryIn, publicText, reaches, until } from './clients.ts';
import { browse, logIn, withProvider } from './provider.ts';

async function world(challenge?) {
  const provided = await withProvider(challenge);
  const box = machine(['.cursor', '.config/Claude']);
  return { ...provided, box, added: await box.expect(0, `add wiki ${provided.server.url} --yes`) };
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
