import fs from 'node:fs';
import { expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';
import { fixture } from '../support/sandbox.ts';

const file = '.cursor/mcp.json';
const add = (name, ...args) => ['add', name, '--yes', '--no-probe', '--', 'notes', ...args];

test('undo walks back through every run, byte for byte', async () => {
  const box = machine(['.cursor', '.codex']);
  box.write(file, fixture('own-options.json'));
  box.write('.codex/config.toml', fixture('forms.toml'));
  const states = [];
  for (const args of [add('notes'), add('wiki'), add('notes', 'v2'), 'remove quoted --yes', 'remove --all --yes']) {
    states.push(box.files());
    await box.expect(0, args);
  }
  for (const state of states.reverse()) {
    await box.expect(0, 'undo --yes');
    expect(box.files()).toEqual(state);
    await box.expect(0, 'setup --check --all');
  }
  expect((await box.expect(0, 'undo --yes')).stdout).toContain('Nothing to undo');
});

test.each(['undo --yes', 'remove notes --yes'])('`%s` keeps what was written in between', async (args) => {
  const box = machine();
  await box.expect(0, add('notes'));
  box.change(file, (value) =>
    Object.assign(value, { starts: 2, mcpServers: { mine: { command: 'x' }, ...value.mcpServers } }),
  );
  await box.expect(0, args);
  expect(box.json(file)).toEqual({ starts: 2, mcpServers: { mine: { command: 'x' } } });
});

test("undoing a removal brings back the user's own keys and comments, though the file has changed", async () => {
  const box = machine();
  box.write(file, '{\n  "top": 1,\n  "padding": "keeps the two changes apart",\n  "mcpServers": {}\n}\n');
  await box.expect(0, add('notes'));
  const mine = box.read(file).replace('"args": []', '"args": [], // mine\n      "timeout": 5');
  box.write(file, mine);
  await box.expect(0, 'remove notes --yes');
  box.write(file, box.read(file).replace('"top": 1', '"top": 2'));
  await box.expect(0, 'undo --yes');
  expect(box.read(file)).toBe(mine.replace('"top": 1', '"top": 2'));
  await box.expect(0, 'setup --check');
});

test('an adopted entry is put back after updates too; a second remove takes it out', async () => {
  const box = machine();
  const own = fixture('own-options.json').toString().replace('old-notes', '/old/notes');
  box.write(file, own);
  await box.expect(0, ['add', 'notes', '--yes', '--no-probe', '--env', 'A=1', '--', 'notes']);
  await box.expect(0, add('notes', 'v2'));
  expect((await box.expect(0, 'remove notes --yes')).stdout).toContain('was there before mcprig');
  expect(box.read(file)).toBe(own);
  await box.expect(0, 'remove notes --yes');
  expect(box.json(file)).toEqual({ mcpServers: {} });
});

test('an entry that changed since is left by undo with exit 3, until --force', async () => {
  const box = machine(['.cursor', '.gemini']);
  await box.expect(0, add('notes'));
  box.change(file, ({ mcpServers }) => Object.assign(mcpServers.notes, { env: { TOKEN: 'the-only-copy' } }));
  await box.expect(3, 'undo --yes');
  expect(Object.keys(box.files())).toEqual([file]);
  await box.expect(0, 'undo --yes --force');
  expect(box.files()).toEqual({});
  await box.expect(2, 'setup --check');
});

test('a file and container that mcprig created go with the last entry, in whichever order', async () => {
  const box = machine([]);
  for (const name of ['a', 'b'])
    await box.expect(0, ['add', name, '--yes', '--no-probe', '--client', 'vscode,vibe,continue,goose', '--', 'notes']);
  for (const name of ['a', 'b']) await box.expect(0, `remove ${name} --yes`);
  expect(box.files()).toEqual({});
  expect(fs.readdirSync(box.home)).toEqual(['.local']);
});

test('removing a server that is not there is nothing to do, unless a file that may hold it cannot be read', async () => {
  const box = machine();
  expect((await box.expect(0, 'remove wiki --yes')).stdout).toContain(
    'There is no manifest, pack, server or skill "wiki"',
  );
  box.write(file, fixture('truncated.json'));
  await box.expect(1, 'remove wiki --yes');
});

test('undo needs consent, and --dry-run only shows it', async () => {
  const box = machine();
  await box.expect(0, add('notes'));
  await box.expect(2, 'undo');
  expect((await box.expect(0, 'undo --dry-run')).stdout).toContain('-    "notes": {');
  expect(box.exists(file)).toBe(true);
});
