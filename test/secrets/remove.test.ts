import fs from 'node:fs';
import { expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';

const [KEY, NEXT, KEPT] = ['canary-7Hq2Zx91-first', 'canary-4Tb8Wm36-next', 'kept-5Rv1Nc47'];
const cursor = '.cursor/mcp.json';

async function withKey() {
  const box = machine();
  await box.expect(0, 'add a --secret A_KEY --secret B_KEY --yes -- notes', { env: { A_KEY: KEY, B_KEY: KEPT } });
  return box;
}

test('a secret goes with its earlier values, after consent, and the others stay', async () => {
  const box = await withKey();
  await box.expect(0, 'secret set a A_KEY', { input: NEXT });
  expect((await box.expect(2, 'secret remove a A_KEY')).stdout).toContain('cannot be undone');
  await box.expect(2, 'secret remove a C_KEY --yes');
  await box.expect(0, 'secret remove a A_KEY --dry-run');
  expect(box.holding(NEXT)).not.toEqual([]);
  await box.expect(0, 'secret remove a A_KEY --yes');
  expect(box.holding('canary')).toEqual([]);
  expect((await box.launch(box.json(cursor).mcpServers.a)).env.B_KEY).toBe(KEPT);

  expect((await box.expect(3, 'undo --yes')).stdout).toContain('A_KEY of a has been deleted');
  await box.expect(0, 'undo --yes');
  expect(box.files()).toEqual({});
});

test('the secrets of a removed server are found, even once their file is deleted; undo says what is missing', async () => {
  const box = await withKey();
  await box.expect(0, 'remove a --yes');
  expect((await box.expect(0, 'secret list --json')).json.secrets).toMatchObject([
    { server: 'a', clients: [] },
    { server: 'a' },
  ]);
  fs.rmSync(box.at('.config/mcprig/secrets'), { recursive: true });
  await box.expect(0, 'secret remove a --yes');
  expect([box.holding(KEY), box.holding(KEPT)]).toEqual([[], []]);
  await box.expect(3, 'undo --yes');
  await box.expect(0, 'secret set a A_KEY', { input: NEXT });
  expect((await box.launch(box.json(cursor).mcpServers.a)).env.A_KEY).toBe(NEXT);
});

test('undo does not put a deleted key back as a value, nor any piece of it stay in the journal', async () => {
  const box = machine();
  box.write(cursor, `{"mcpServers":{"a":{"env":{"A_KEY":"${KEY}"},"command":"${box.notes}"}}}`);
  await box.expect(0, 'edit a --env LEVEL=1 --yes');
  const { steps } = (await box.run('migrate plan --json')).json;
  await box.expect(0, `migrate apply --yes --id ${steps[0].id}`);
  await box.expect(0, 'secret remove a --yes');
  expect([box.holding(KEY.slice(0, 10)), box.holding(KEY.slice(-10))]).toEqual([[], []]);
  const before = box.read(cursor);
  expect((await box.expect(3, 'undo --yes')).stdout).toContain('held a secret that has been deleted');
  expect(box.read(cursor)).toBe(before);
  await box.expect(3, 'undo --yes --force');
  expect(box.json(cursor).mcpServers.a.env.A_KEY).toBe('<DELETED_SECRET>');
});

test("a switched-off entry's plain key goes too", async () => {
  const box = machine();
  box.write(cursor, { mcpServers: { a: { command: box.notes, env: { A_KEY: KEY } } } });
  await box.expect(0, 'disable a --yes');
  await box.expect(0, 'secret remove a A_KEY --yes');
  expect(box.holding(KEY)).toEqual([]);
});

test('another server that has the same value keeps it, and the exit code says so', async () => {
  const box = await withKey();
  await box.expect(0, 'add b --secret A_KEY --yes -- notes', { env: { A_KEY: KEY } });
  expect((await box.expect(3, 'secret remove a --yes')).stdout).toContain('mcprig secret remove b');
  expect((await box.launch(box.json(cursor).mcpServers.b)).env.A_KEY).toBe(KEY);
  await box.expect(0, 'secret remove b --yes');
  expect(box.holding(KEY)).toEqual([]);
});

test('a secret that moves to a password manager leaves the disk', async () => {
  const box = machine();
  await box.expect(0, `add a --env A_KEY=${KEY} --yes -- notes`);
  const vault = box.write('../vault', KEY);
  await box.expect(0, `secret set a A_KEY --from-command -- cat ${vault}`);
  expect(box.holding(KEY)).toEqual([]);
  await box.expect(0, 'setup --all --check');
  expect((await box.launch(box.json(cursor).mcpServers.a)).env.A_KEY).toBe(KEY);
});

test('a password that is an ordinary word goes only from where a credential belongs', async () => {
  const box = machine();
  const other = { command: 'uvx', args: ['postgres-mcp', 'postgres'] };
  box.write(cursor, {
    mcpServers: {
      other,
      db: {
        command: box.notes,
        args: ['postgres://postgres:postgres@db/app', '--password', 'postgres'],
        env: { PGPASSWORD: 'postgres' },
      },
    },
  });
  await box.expect(0, 'disable db --yes');
  await box.expect(0, 'remove other --yes');
  await box.expect(0, 'secret remove db --yes');
  await box.expect(0, 'undo --yes');
  expect(box.json(cursor).mcpServers.other).toEqual(other);
  const [copy] = box.holding('DELETED', '.config/mcprig/disabled');
  expect(box.json(`.config/mcprig/disabled/${copy}`).value).toMatchObject({
    args: ['postgres://postgres:<DELETED_SECRET>@db/app', '--password', '<DELETED_SECRET>'],
    env: { PGPASSWORD: '<DELETED_SECRET>' },
  });
});

test('a renamed server takes its file along, and a new one of the old name gets another', async () => {
  const box = await withKey();
  await box.expect(0, 'edit a --rename b --yes');
  await box.expect(1, 'add a --secret A_KEY --yes -- notes');
  await box.expect(0, 'secret remove b --yes');
  expect(box.holding(KEY)).toEqual([]);
});

test('a key that undo took back is found among the backups', async () => {
  const box = await withKey();
  await box.expect(0, 'secret set a A_KEY', { input: NEXT });
  for (const _ of [1, 2]) await box.expect(0, 'undo --yes');
  await box.expect(0, 'secret remove a --yes');
  expect(box.holding('canary')).toEqual([]);
});

test('--unused deletes a dropped name and the key of an earlier destination, and spares what is in use', async () => {
  const box = await withKey();
  box.program(`${box.bin}/other`);
  await box.expect(0, 'add a --secret A_KEY --secret C_KEY --yes -- other', {
    env: { A_KEY: NEXT, C_KEY: 'dropped-9Xc2' },
  });
  await box.expect(0, 'add a --secret A_KEY --yes -- other');
  expect((await box.expect(0, 'secret remove a --unused --yes')).stdout).toContain(
    'given for the program notes, used by no entry',
  );
  expect([KEY, KEPT, 'dropped-9Xc2'].flatMap((value) => box.holding(value))).toEqual([]);
  expect((await box.launch(box.json(cursor).mcpServers.a)).env.A_KEY).toBe(NEXT);
  await box.expect(0, 'setup --all --check');
});
