// What users have stored must open in every later version. The fixtures never change.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { machine } from './support/in-process.ts';
import { binary, root } from './support/sandbox.ts';

/** `before` and `after` are a home folder around `setup m.json` and `add wiki`, as version 1 of each format stored them. */
function thaw(fixture = 'state-v1.json') {
  const box = machine([]);
  const text = fs.readFileSync(path.join(root, 'test/fixtures/stored', fixture), 'utf8');
  const { before, after } = JSON.parse(text.replaceAll('@BASE@', box.base));
  for (const [name, content] of Object.entries(after)) box.write(name, content);
  box.link(binary, `${box.bin}/mcprig`);
  const clientFiles = () =>
    Object.fromEntries(Object.entries(box.files()).filter(([name]) => !name.startsWith('.config/mcprig')));
  return { box, before, clientFiles };
}

test('version 1 receipts and secrets are read: the set-up is whole, and its server gets its secret', async () => {
  const { box } = thaw();
  await box.expect(0, 'setup --check --all');
  expect((await box.launch(box.json('.cursor/mcp.json').mcpServers.notes)).env).toMatchObject({
    API_KEY: 'frozen-key',
    DSN: 'db://me:frozen-key@host',
  });
});

test.each([[['undo --yes', 'undo --yes']], [['remove --all --yes']]])(
  'version 1 journals reverse everything, by %j',
  async (commands) => {
    const { box, before, clientFiles } = thaw();
    for (const args of commands) await box.expect(0, args);
    expect(clientFiles()).toEqual(before);
  },
);

test("a version 1 backup is the file's own bytes, and a later run keeps it", async () => {
  const { box, before } = thaw();
  await box.expect(0, 'add more --yes --no-probe -- notes');
  const backups = Object.values(box.files('.local/state/mcprig/backups/v1'));
  expect(backups).toContain(before['.cursor/mcp.json']);
});

test.each([
  ['{"version":2}', 'written by a newer mcprig'],
  ['{"version":1,"setups', 'is damaged'],
])('the receipts %s are refused, and left as they are', async (text, message) => {
  const box = machine();
  const file = box.write('.local/state/mcprig/receipts.json', text);
  expect((await box.expect(1, 'add notes --yes -- notes')).stderr).toContain(message);
  expect(box.read(file)).toBe(text);
});

test('version 1 with inputs is read: answers, an omitted input, and a secret in an argument', async () => {
  const { box, before, clientFiles } = thaw('state-v1-inputs.json');
  await box.expect(0, 'setup --check --all');
  const { args } = await box.launch(box.json('.cursor/mcp.json').mcpServers.notes);
  expect(args).toEqual(['--vault', '/srv/vault', '--key', 'frozen-key']);
  await box.expect(0, 'undo --yes');
  expect(clientFiles()).toEqual(before);
});

/** A team's project in which the manifest disables `b` and mcprig.local.json `c`; `mine` is switched off by hand. */
function thawTeam() {
  const thawed = thaw('state-v1-team.json');
  thawed.box.repo('p');
  return { ...thawed, inProject: (code, args) => thawed.box.expect(code, args, { cwd: 'p' }) };
}

test('a version 1 copy of a switched-off entry is put back', async () => {
  const { box, before } = thawTeam();
  await box.expect(0, 'enable mine --yes --no-probe');
  expect(box.read('.cursor/mcp.json')).toBe(before['.cursor/mcp.json']);
});

test('version 1 receipts say what the manifest and its overrides had switched off, and where a worktree belongs', async () => {
  const { box, inProject } = thawTeam();
  box.mkdir('.codex');
  // Codex goes on starting the server that the overrides disable.
  const { clients } = (await inProject(3, 'setup --check --json')).json;
  expect(clients.map(({ status }) => status)).toEqual(['unchanged', 'unchanged']);
  box.change('p/mcprig.json', ({ mcpServers }) => delete mcpServers.b.disabled);
  box.write('p/mcprig.local.json', {});
  await inProject(0, 'setup --yes --no-probe');
  await inProject(0, 'remove w --yes');
  const { servers } = (await inProject(0, 'list --scope project --json')).json;
  expect(servers.filter(({ state }) => state === 'off')).toEqual([]);
  expect(Object.keys(box.json('p/.mcp.json').mcpServers)).toEqual(['a', 'b', 'c']);
  expect(box.files()['.claude.json'] ?? '').not.toContain('"w"');
});

test('a version 1 mcprig.lock is read with no receipts, and a later version is refused', async () => {
  const { box, inProject } = thawTeam();
  for (const own of ['.local', '.config', 'p/mcprig.local.json']) fs.rmSync(box.at(own), { recursive: true });
  await inProject(0, 'setup --check');
  box.change('p/mcprig.json', ({ mcpServers }) => delete mcpServers.a);
  expect((await inProject(3, 'setup --check')).stdout).toContain('a: no longer wanted');
  box.write('p/mcprig.lock', { version: 2 });
  expect((await inProject(1, 'setup --check')).stderr).toContain('written by a newer mcprig');
});

test("version 1 receipts tell a local-scope copy from a team's entry", async () => {
  const { box, before, clientFiles } = thaw('state-v1-local.json');
  const { servers } = (await box.expect(0, 'list --json', { cwd: 'p' })).json;
  expect(servers.map(({ client, scope }) => `${client} ${scope}`)).toEqual(['claude-code local', 'cursor local']);
  await box.expect(0, 'undo --yes');
  expect(clientFiles()).toEqual(before);
});

test('version 1 with destinations is read: a random id, an unused and a deleted secret, and a replaced entry', async () => {
  const { box, before, clientFiles } = thaw('state-v1-destinations.json');
  const { args } = box.json('.cursor/mcp.json').mcpServers.notes;
  await box.expect(0, args);
  expect(Object.entries(box.starts()[0].env).filter(([name]) => name.endsWith('_KEY'))).toEqual([
    ['API_KEY', 'frozen-key'],
  ]);
  await box.expect(1, [...args.slice(0, -1), 'true']);
  await box.expect(0, 'add notes --secret SPARE_KEY --yes -- notes');
  expect(box.starts().at(-1).env.SPARE_KEY).toBe('frozen-spare');
  await box.expect(0, 'remove notes --yes');
  expect(clientFiles()).toEqual(before);
});

test("version 1 with the machine's file is read: an adopted server, its gap, a part that is off, and one kept out", async () => {
  const { box, before, clientFiles } = thaw('state-v1-machine.json');
  await box.expect(0, 'setup --check');
  expect((await box.launch(box.json('.cursor/mcp.json').mcpServers.wiki)).env.API_KEY).toBe('frozen-key');
  await box.expect(0, 'sync --yes --no-probe');
  expect(Object.keys(box.json('.gemini/settings.json').mcpServers).sort()).toEqual(['notes', 'wiki']);
  for (let run = 0; run < 5; run++) await box.expect(0, 'undo --yes');
  expect(clientFiles()).toEqual(before);
});

test('a version 1 secret file with no destination gets that of its set-up', async () => {
  const { box } = thaw();
  await box.expect(1, 'run --secrets notes-0aef05ebb8 -- true');
  expect(box.json('.config/mcprig/secrets/notes-0aef05ebb8.json')).toMatchObject({
    server: 'notes',
    destinations: ['program:notes'],
  });
});
