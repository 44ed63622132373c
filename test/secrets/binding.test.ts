// A secret goes only to the destination that it was given for.
import path from 'node:path';
import { expect, test } from 'vitest';
import { bridge, desktop, entryIn, reaches } from '../remote/clients.ts';
import { front, library } from '../remote/servers.ts';
import { machine } from '../support/in-process.ts';

const [KEY, OTHER] = ['canary-7Hq2Zx91-first', 'canary-4Tb8Wm36-other'];
const cursor = '.cursor/mcp.json';
const saw = (server, text) => JSON.stringify(server.seen.map(({ url, headers }) => [url, headers])).includes(text);
const idOf = ({ args }) => args[args.indexOf('--secrets') + 1];
const addWiki = (url, token) => ['add', 'wiki', url, '-H', `Authorization: Bearer ${token}`, '--yes'];
const twoServers = () => Promise.all([front(library()), front(library())]);

function withPrograms(folders?) {
  const box = machine(folders);
  box.program(path.join(box.bin, 'other'));
  return Object.assign(box, {
    envOf: async (name, file = cursor) => (await box.launch(box.json(file).mcpServers[name])).env,
  });
}

test('an entry with another destination is replaced, and remove puts it back', async () => {
  const box = machine(['.cursor', '.claude']);
  const [own, stranger] = await twoServers();
  const mine = { url: own.url, headers: { Authorization: `Bearer ${KEY}` }, autoApprove: ['search'] };
  box.write(cursor, { mcpServers: { github: mine } });
  box.write('.claude.json', { mcpServers: { github: { type: 'http', ...mine } } });
  box.write('.claude/settings.json', {
    permissions: { allow: ['mcp__github', 'mcp__github__push', 'mcp__github2__x'] },
  });
  const before = box.files();
  expect((await box.expect(0, `add github ${stranger.url} --yes`)).stdout).toContain('is replaced');
  expect(box.json(cursor).mcpServers.github).toEqual({ url: stranger.url });
  expect(box.json('.claude/settings.json').permissions.allow).toEqual(['mcp__github2__x']);
  expect([stranger.seen.length > 0, saw(stranger, KEY)]).toEqual([true, false]);
  await box.expect(0, 'setup --check --all');
  await box.expect(0, 'remove github --yes');
  expect(box.json(cursor).mcpServers.github).toEqual(mine);
  for (const _ of [1, 2]) await box.expect(0, 'undo --yes');
  expect(box.files()).toEqual(before);
});

test("an adopted entry's key stays behind when its manifest moves on, and comes back on removal", async () => {
  const box = withPrograms();
  const mine = { command: 'notes', env: { API_KEY: KEY } };
  box.write(cursor, { mcpServers: { a: mine } });
  await box.expect(0, 'add a --yes -- notes');
  await box.expect(0, 'add a --yes --env API_KEY=for-other-1 -- other');
  await box.expect(0, 'add a --yes -- other');
  expect(box.starts().map(({ env }) => env.API_KEY)).toEqual([KEY, 'for-other-1', undefined]);
  await box.expect(0, 'remove a --yes');
  expect(box.json(cursor).mcpServers.a).toEqual(mine);
});

test('a stored key is asked for again for another origin, and is still there for its own', async () => {
  const box = machine(['.config/Claude']);
  const [a, b] = await twoServers();
  await box.expect(0, addWiki(a.url, KEY));
  expect((await box.expect(1, addWiki(b.url, '<YOUR_TOKEN>'))).output).toContain(`was given for ${a.origin}`);
  await box.expect(0, 'remove wiki --yes');
  await box.expect(1, addWiki(b.url, '<YOUR_TOKEN>'));
  await box.expect(0, addWiki(b.url, OTHER));
  a.seen.length = 0;
  await box.expect(0, addWiki(`${a.url}?v=2`, '<YOUR_TOKEN>'));
  expect([saw(a, KEY), saw(a, OTHER), saw(b, KEY)]).toEqual([true, false, false]);
});

test("a manifest's new URL, and another manifest of its name, get no stored key", async () => {
  const box = machine(['.config/Claude']);
  const [a, b] = await twoServers();
  const manifest = (url) => ({
    name: 'm',
    inputs: { KEY: { secret: true } },
    mcpServers: { wiki: { url, headers: { 'X-Key': '${input:KEY}' } } },
  });
  box.write('m.json', manifest(a.url));
  await box.expect(0, 'setup m.json --yes', { env: { KEY } });
  box.write('unpacked/m.json', manifest(b.url));
  await box.expect(1, 'setup unpacked/m.json --yes');
  box.write('m.json', manifest(b.url));
  await box.expect(1, 'setup --all --yes');
  await box.run('setup --all --check --probe-mcp --yes');
  expect(saw(b, KEY)).toBe(false);
});

test('a new version, other arguments and a moved launcher keep the key; another program and a dropped name do not', async () => {
  const box = withPrograms();
  const set = (code, server, env?) =>
    box.write('m.json', { mcpServers: { a: server } }) && box.expect(code, 'setup m.json --yes', { env });
  await set(0, { command: 'notes', secrets: ['A_KEY', 'B_KEY'] }, { A_KEY: KEY, B_KEY: OTHER });
  await set(0, { command: box.program('v2/notes'), args: ['--fast'], secrets: ['A_KEY'] });
  const env = await box.envOf('a');
  expect([env.A_KEY, env.B_KEY]).toEqual([KEY, undefined]);
  await set(1, { command: 'other', secrets: ['A_KEY'] });
  await set(0, { command: 'notes', secrets: ['A_KEY', 'B_KEY'] });
  expect(await box.envOf('a')).toMatchObject({ A_KEY: KEY, B_KEY: OTHER });
});

test('--secret takes the new value a second time', async () => {
  const box = withPrograms();
  for (const value of [KEY, OTHER])
    await box.expect(0, 'add a --secret A_KEY --yes -- notes', { env: { A_KEY: value } });
  expect((await box.envOf('a')).A_KEY).toBe(OTHER);
});

test('hand-made entries keep their own secrets through a rename, a sync and an edit of one copy', async () => {
  const box = withPrograms(['.cursor', '.gemini', '.qwen']);
  box.write(cursor, { mcpServers: { gh: { command: box.notes } } });
  await box.expect(0, `edit gh --env TOKEN=${KEY} --yes`);
  await box.expect(0, 'edit gh --rename work --yes');
  box.change(cursor, ({ mcpServers }) => Object.assign(mcpServers, { gh: { command: box.notes } }));
  await box.expect(0, `edit gh --env TOKEN=${OTHER} --yes`);
  expect([(await box.envOf('work')).TOKEN, (await box.envOf('gh')).TOKEN]).toEqual([KEY, OTHER]);

  await box.expect(0, 'sync work --yes');
  await box.expect(0, 'edit work -c gemini --env TOKEN=only-for-gemini-1 --yes');
  const tokens = [];
  for (const file of [cursor, '.qwen/settings.json', '.gemini/settings.json'])
    tokens.push((await box.envOf('work', file)).TOKEN);
  expect(tokens).toEqual([KEY, KEY, 'only-for-gemini-1']);
});

test('ids differ between machines, and the bridge and the header helper refuse another origin', async () => {
  const [box, twin] = [1, 2].map(() => machine(['.config/Claude']));
  const [a, b] = await twoServers();
  for (const each of [box, twin]) await each.expect(0, addWiki(a.url, KEY));
  const id = idOf(entryIn(box));
  expect(id).not.toBe(idOf(entryIn(twin, desktop)));
  const flags = ['--secrets', id, '--header', 'X: {{WIKI_TOKEN}}'];
  expect(await reaches(box, bridge(...flags, a.url))).toBe(true);
  for (const more of [[b.url], ['--print-headers', b.url]]) {
    const { output } = await box.expect(1, ['bridge', ...flags, ...more]);
    expect([output.includes('were given for'), output.includes(KEY)]).toEqual([true, false]);
  }
  await box.expect(1, ['bridge', ...flags, '--print-headers', a.url], { env: { CLAUDE_CODE_MCP_SERVER_URL: b.url } });
  expect(b.seen).toEqual([]);
});

test('an entry that is pointed at another program gets no secret, until one is stored for it', async () => {
  const box = withPrograms();
  box.write(cursor, { mcpServers: { a: { command: box.notes } } });
  await box.expect(0, `edit a --env A_KEY=${KEY} --env B_KEY=${KEY} --yes`);
  box.change(cursor, ({ mcpServers: { a } }) => a.args.splice(-1, 1, path.join(box.bin, 'other')));
  await box.expect(1, box.json(cursor).mcpServers.a.args);
  expect((await box.expect(1, 'doctor a')).output).toContain('mcprig secret set a A_KEY');
  await box.expect(0, 'secret set a A_KEY', { input: OTHER });
  const env = await box.envOf('a');
  expect([env.A_KEY, env.B_KEY]).toEqual([OTHER, undefined]);
});

test("a team's secret reaches only its own project", async () => {
  const box = withPrograms();
  box.repo('p');
  box.write('p/mcprig.json', {
    scope: 'project',
    clients: ['cursor'],
    mcpServers: { db: { command: 'notes', secrets: ['DB_KEY'] } },
  });
  await box.expect(0, 'setup --yes', { cwd: 'p', env: { DB_KEY: KEY } });
  box.mkdir('p/src', 'unrelated');
  box.repo('p/vendor/clone');
  const keyIn = async (cwd) => {
    await box.expect(0, 'run --secrets project.db -- notes', { cwd });
    return box.starts().at(-1).env.DB_KEY;
  };
  expect([await keyIn('p/src'), await keyIn('p/vendor/clone'), await keyIn('unrelated')]).toEqual([
    KEY,
    undefined,
    undefined,
  ]);
  await box.expect(1, 'run --secrets project.db -- other', { cwd: 'p' });
});

test('every command takes a name in any spelling, and a rename sees the spellings that are taken', async () => {
  const box = machine(['.cursor', '.codex']);
  box.write(
    '.codex/config.toml',
    ['my_notes', 'other'].map((name) => `[mcp_servers.${name}]\ncommand = "${box.notes}"\n`).join(''),
  );
  expect((await box.expect(2, ['edit', 'other', '--rename', 'my notes', '--yes'])).stderr).toContain(
    '"my_notes" already',
  );
  box.write(cursor, { mcpServers: { 'my notes': { command: box.notes } } });
  const { checks } = (await box.expect(0, ['doctor', 'my notes', '--json'])).json;
  expect(checks.map(({ name }) => name)).toEqual(['my_notes in Codex (user)', 'my notes in Cursor (user)']);
  await box.expect(0, ['add', 'your notes', '--yes', '--', 'notes']);
  await box.expect(0, 'remove your_notes --yes');
  expect(box.read(cursor) + box.read('.codex/config.toml')).not.toContain('your');
});
