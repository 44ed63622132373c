// What users have stored must open in every later version. The fixtures never change.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { machine } from './support/machine.ts';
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
