// What happens to a pack after its installer has handed it to mcprig.

import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { machine } from '../support/machine.ts';
import { bundle, MACHINE_FILE, root } from '../support/sandbox.ts';
import { published } from './packs.ts';

const kept = '.local/share/mcprig/packs/notes';
const manifest = (env = {}) => ({ name: 'notes', mcpServers: { notes: { command: 'notes', env } } });
const logging = (step) => `echo ${step} | cat >>"$HOME/../steps"\n`;
const scripts = { 'pre.sh': logging('pre'), 'post.sh': logging('post'), 'gone.sh': logging('gone') };
const flags = '--pre-install pre.sh --post-install post.sh --on-remove gone.sh --include lib'.split(' ');

async function installed() {
  const site = await published(manifest({ V: '1' }), { files: { ...scripts, 'server/lib/a': '1' } }, ...flags);
  const user = machine();
  const pack = path.join(site.folder, 'mcprig.pack.json');
  await user.expect(0, `setup ${pack} --yes`);
  const publish = async (files) => {
    for (const [name, content] of Object.entries(files)) site.author.write(name, content);
    expect((await site.packAgain()).code).toBe(0);
  };
  return { site, user, pack, publish, steps: () => user.read('../steps').trim().split('\n') };
}

test('an update is previewed, replaces the files and the entries, and is one run to history and undo', async () => {
  const { site, user, pack, publish, steps } = await installed();
  expect((await user.expect(0, 'update notes')).stdout).toContain('Nothing newer');
  const before = user.files();
  fs.rmSync(site.author.at('server/lib/a'));
  await publish({ 'server/mcprig.json': manifest({ V: '2' }), 'server/lib/b': '2' });
  await user.expect(3, 'update --check');
  await user.expect(2, 'update notes');
  await user.expect(3, `setup ${pack} --check`);
  expect((await user.expect(0, `setup ${pack} --dry-run`)).stdout).toMatch(/echo pre.*echo post.*"V": "2"/s);
  expect([user.files(), steps()]).toEqual([before, ['pre', 'post']]);

  expect((await user.expect(0, 'update notes --yes --json')).json).toMatchObject({ ok: true, changed: true });
  expect([user.files(`${kept}/lib`), user.starts().at(-1).env.V]).toEqual([{ b: '2' }, '2']);
  expect(steps()).toEqual(['pre', 'post', 'pre', 'post']);
  await user.expect(0, `setup ${pack} --check`);
  expect((await user.expect(0, 'history --json')).json.runs).toMatchObject([
    { command: 'update notes', clients: ['cursor'], files: expect.arrayContaining([user.at(`${kept}/lib/b`)]) },
    { command: 'setup notes' },
  ]);
  await user.expect(0, 'undo --yes');
  expect(user.files()).toEqual(before);
  await user.expect(0, 'undo --yes');
  expect(user.files()).toEqual({});
});

test('a failed script, probe or checksum leaves the stored pack and the entries', async () => {
  const { site, user, pack, publish } = await installed();
  const before = user.files();
  for (const files of [
    { 'server/lib/a': '2', 'pre.sh': 'exit 5' },
    { 'pre.sh': 'true', 'server/mcprig.json': manifest({ MODE: 'crash' }) },
  ]) {
    await publish(files);
    for (const command of ['update notes', `setup ${pack}`]) {
      expect((await user.expect(1, `${command} --yes --json`)).json.ok).toBe(false);
      fs.rmSync(user.at('.local/share/mcprig/packs/.notes.spare/failed'), { recursive: true });
      expect(user.files()).toEqual(before);
    }
  }
  site.author.write(pack, `${site.script('mcprig.pack.json')} `);
  expect((await user.expect(1, 'update notes --yes')).stderr).toContain('does not match its checksum');
  expect((await user.expect(0, 'history --json')).json.runs).toHaveLength(1);
});

test('a failed post-install script fails the run, and leaves the entries with the pack that they were made from', async () => {
  const { user, publish } = await installed();
  await publish({ 'server/mcprig.json': manifest({ V: '2' }), 'post.sh': 'exit 5' });
  expect((await user.expect(1, 'update notes --yes')).output).toMatch(
    /post-install script of notes failed.*mcprig setup notes --force/s,
  );
  expect((await user.expect(1, 'setup notes --force --yes')).output).toContain('post-install script of notes failed');
  await user.expect(0, 'setup --check --all');
});

test('the removal script is shown and agreed to, and data goes only with --purge', async () => {
  const { user, steps } = await installed();
  const data = [`${kept}/notes.db`, '.local/share/mcprig/servers/notes/db'];
  for (const file of data) user.write(file, 'data');
  expect((await user.expect(2, 'remove notes')).stdout).toContain('echo gone');
  await user.expect(0, 'remove notes --yes');
  await user.expect(0, 'setup notes --yes');
  await user.expect(0, 'setup notes');
  const uninstall = (...more) => user.start(process.execPath, [bundle, 'self', 'uninstall', '--yes', ...more]).done;
  await uninstall();
  expect([Object.keys(user.files()), steps()]).toEqual([
    [MACHINE_FILE, ...data],
    ['pre', 'post', 'gone', 'pre', 'post', 'gone'],
  ]);
  await uninstall('--purge');
  expect(user.files()).toEqual({});
});

test('a missing input is told before consent is asked for, and nothing is stored', async () => {
  const site = await published({ ...manifest({ V: '${input:V}' }), inputs: { V: {} } });
  const user = machine();
  const { json } = await user.expect(1, `setup ${site.folder}/mcprig.pack.json --json`);
  expect([json.errors[0].code, user.files()]).toEqual(['missing-input', {}]);
});

test('a script that the manifest names is carried, and found from any folder', async () => {
  const server = '. "${0%/*}/lib/run"\n';
  const files = { 'server/serve.sh': server, 'server/lib/run': 'exec notes\n' };
  const site = await published(
    { mcpServers: { notes: { command: 'sh', args: ['serve.sh'] } } },
    { files },
    '--include',
    'lib',
  );
  const user = machine();
  await user.expect(0, `setup ${site.folder}/mcprig.pack.json --yes --no-probe`);
  expect(user.json('.cursor/mcp.json').mcpServers.notes.args).toEqual([user.at(`${kept}/serve.sh`)]);
  expect(user.read(`${kept}/serve.sh`)).toBe(server);
});

test('version 1 of a pack, and of its record, still opens', async () => {
  const frozen = (name) => path.join(root, 'test/fixtures/stored', name);
  const user = machine();
  user.write('site/mcprig.pack.json', fs.readFileSync(frozen('pack-v1.json')));
  await user.expect(0, 'setup site/mcprig.pack.json --yes');
  expect([user.files(kept)['logo.png'], user.exists('../ran')]).toEqual(['\x89\x00\xff', true]);

  // The record's address is a folder, which here has the same pack.
  user.write(`${kept}/.pack.json`, fs.readFileSync(frozen('pack-record-v1.json')));
  const sum = createHash('sha256').update(user.read('site/mcprig.pack.json')).digest('hex');
  user.write('site/SHA256SUMS', `${sum}  mcprig.pack.json\n`);
  expect((await user.expect(0, 'update notes --check')).stdout).toContain('Nothing newer');

  user.change('site/mcprig.pack.json', (pack) => Object.assign(pack, { version: 2 }));
  expect((await user.expect(1, 'setup site/mcprig.pack.json --yes')).stderr).toContain('self update');
});

test('an update leaves a pack whose server was edited, and takes no variable that the new version names', async () => {
  const { user, publish } = await installed();
  await user.expect(0, 'edit notes --env V=mine --yes');
  await publish({ 'server/mcprig.json': manifest({ V: '2', CLOUD: '${CLOUD_KEY}' }) });
  const env = { CLOUD_KEY: 'from-the-shell-1' };
  await user.expect(3, 'update notes --yes', { env });
  await user.expect(1, 'update notes --yes --force', { env });
  expect(user.json('.cursor/mcp.json').mcpServers.notes.env.V).toBe('mine');
  await user.expect(0, 'update notes --yes --force --secret CLOUD_KEY', { env });
  expect(user.starts().at(-1).env).toMatchObject({ V: '2', CLOUD: 'from-the-shell-1' });
});
