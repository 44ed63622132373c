import fs from 'node:fs';
import os from 'node:os';
import { expect, test, vi } from 'vitest';
import { machine } from '../support/machine.ts';
import { binary } from '../support/sandbox.ts';

const add = (name, more = '') => `add ${name} --yes ${more || '--no-probe'} -- notes`;
const names = Array.from({ length: 32 }, (_, at) => `s${at}`);

test('32 parallel runs on one file leave 32 entries and 32 receipts', async () => {
  const box = machine(['.claude']);
  await Promise.all(names.map((name) => box.expect(0, add(name))));
  expect(Object.keys(box.json('.claude.json').mcpServers).sort()).toEqual(names.toSorted());
  expect(box.json('.local/state/mcprig/receipts.json').receipts).toHaveLength(32);
  await box.expect(0, 'remove --all --yes');
  expect(box.files()).toEqual({});
});

test('parallel runs in one project share its exclude line', async () => {
  const box = machine();
  const cwd = box.repo('p');
  const exclude = box.read('p/.git/info/exclude');
  await Promise.all(names.slice(0, 6).map((name) => box.expect(0, add(name, '--no-probe --scope local'), { cwd })));
  expect(box.read('p/.git/info/exclude')).toBe(`${exclude}/.cursor/mcp.json\n`);
  await box.expect(0, 'setup --check --all');
  await box.expect(0, 'remove --all --yes');
  expect([box.read('p/.git/info/exclude'), box.exists('p/.cursor')]).toEqual([exclude, false]);
});

test.each([
  ['.claude.json', 'claude-code'],
  ['.cline/data/settings/cline_mcp_settings.json', 'cline'],
])("waits for the client's own lock on %s, and keeps what the client wrote under it", async (file, client) => {
  const box = machine([]);
  box.write(file, '{}');
  box.mkdir(`${file}.lock`);
  const { done } = box.start(binary, add('notes', `--no-probe --client ${client}`).split(' '));
  await vi.waitUntil(() => box.exists('.local/state/mcprig/journal/pending.json'), { timeout: 60_000 });
  expect(box.read(file)).toBe('{}');
  box.write(file, { mcpServers: { theirs: { command: 'x' } } });
  fs.rmdirSync(box.at(`${file}.lock`));
  expect((await done).code).toBe(0);
  expect(Object.keys(box.json(file).mcpServers)).toEqual(['theirs', 'notes']);
});

test("a client's stale lock, and a dead mcprig's, are recovered", async () => {
  const box = machine(['.claude', '.claude.json.lock']);
  fs.utimesSync(box.at('.claude.json.lock'), 1, 1);
  const { child, done } = box.start('true', []);
  await done;
  box.write(`.local/state/mcprig/lock/${child.pid}@${os.hostname()}`, '');
  await box.expect(0, add('notes'));
  expect([box.exists('.claude.json.lock'), fs.readdirSync(box.at('.local/state/mcprig/lock'))]).toEqual([false, []]);
});

test.each([
  ['elsewhere in the file is kept', { other: 1 }, 0],
  ['to our own entry stops the write', { mcpServers: { notes: { command: 'theirs' } } }, 1],
])('a change between the plan and the write %s', async (_, written, code) => {
  const box = machine();
  // The probe runs between the two, so the server itself makes the change.
  const change = `require('fs').writeFileSync(process.env.HOME + '/.cursor/mcp.json', '${JSON.stringify(written)}');`;
  box.write(box.notes, box.read(box.notes) + change);
  await box.expect(code, 'add notes --yes -- notes');
  expect(box.json('.cursor/mcp.json')).toMatchObject(written);
  expect(box.json('.cursor/mcp.json').mcpServers.notes.command).toBe(code === 0 ? box.notes : 'theirs');
});
