// Runs that could lose something of the user's, or give wider access than before.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import which from 'which';
import { machine } from '../support/in-process.ts';
import { binary } from '../support/sandbox.ts';

const cursor = '.cursor/mcp.json';

test('the uninstall judges entries as they will be afterwards, and --purge spares a switched-off entry', async () => {
  const box = machine();
  const own = box.at('mcprig');
  fs.copyFileSync(binary, own);
  const run = (args) => box.start(own, args.split(' ')).done;
  box.write(cursor, { mcpServers: { a: { command: box.notes, env: { A_KEY: 'the-only-copy-1' } } } });
  await run(`migrate apply --yes --id ${(await run('migrate plan --json')).json.steps[0].id}`);
  expect((await run('add a --yes -- notes serve')).code).toBe(0);
  expect(await run('self uninstall --purge --yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"a" in Cursor'),
  });
  for (const args of ['undo --yes', 'undo --yes', 'disable a --yes']) expect((await run(args)).code).toBe(0);
  expect(await run('self uninstall --purge --yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('only copy'),
  });
});

test('a relative path is resolved where it was typed, and a quoted ~ gets a warning', async () => {
  const box = machine();
  box.mkdir('work/here');
  const { stdout } = await box.expect(0, 'add a --yes --env DB=./db -- notes . --root=./x ../y ~/z x/.', {
    cwd: 'work/here',
  });
  const { args, env } = box.json(cursor).mcpServers.a;
  expect([args, env.DB]).toEqual([
    [box.at('work/here'), `--root=${box.at('work/here/x')}`, box.at('work/y'), '~/z', 'x/.'],
    box.at('work/here/db'),
  ]);
  expect(stdout).toContain('"~/z" is passed as it is');
  await box.expect(0, 'setup --all --check');
});

test.runIf(which.sync('setfacl', { nothrow: true }))("a file's ACL stays, so its group gains nothing", async () => {
  const box = machine();
  const file = box.write(cursor, {}, 0o600);
  execFileSync('setfacl', ['-m', 'u:12345:r', file]);
  const access = () => execFileSync('getfacl', ['-cp', file], { encoding: 'utf8' });
  const before = access();
  await box.expect(0, 'add a --yes --no-probe -- notes');
  expect([access(), before]).toEqual([before, expect.stringContaining('group::---')]);
});

test('a file that its client has just emptied is waited for', async () => {
  const box = machine(['.claude']);
  // The client holds the file open, so it does not see a replacement.
  const descriptor = fs.openSync(box.at('.claude.json'), 'w');
  const run = box.expect(0, 'add a --yes --no-probe -- notes');
  await sleep(1000);
  fs.writeSync(descriptor, '{"numStartups": 41}');
  fs.closeSync(descriptor);
  await run;
  expect(box.json('.claude.json')).toMatchObject({ numStartups: 41, mcpServers: { a: {} } });
});

test('a second switched-off entry of one name does not overwrite the first', async () => {
  const box = machine();
  for (const [code, arg] of [
    [0, 'first'],
    [1, 'second'],
  ]) {
    box.write(cursor, { mcpServers: { a: { command: box.notes, args: [arg] } } });
    await box.expect(code, 'disable a --yes');
  }
  await box.expect(0, 'edit a --rename b --client cursor --yes');
  await box.expect(0, 'enable a --yes');
  expect(box.json(cursor).mcpServers).toMatchObject({ a: { args: ['first'] }, b: { args: ['second'] } });
});

test("a team's skill leaves the user's untracked one of its name", async () => {
  const box = machine([]);
  box.repo('p');
  const skill = (text) => `---\nname: s\ndescription: ${text}\n---\n`;
  box.write('p/skills/s/SKILL.md', skill('Ours.'));
  const mine = box.write('p/.claude/skills/s/SKILL.md', skill('Mine.'));
  box.write('p/mcprig.json', { name: 'm', scope: 'project', clients: ['claude-code'], skills: ['skills/s'] });
  await box.expect(3, 'setup --yes', { cwd: 'p' });
  expect(box.read(mine)).toBe(skill('Mine.'));
  box.git('p', 'add', '.');
  await box.expect(0, 'setup --yes', { cwd: 'p' });
  expect(box.read(mine)).toBe(skill('Ours.'));
});
