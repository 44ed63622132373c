import fs from 'node:fs';
import { expect, test } from 'vitest';
import { sandbox } from '../support/sandbox.ts';
import { connect } from './connect.ts';

const refusal = 'cannot be a workspace';

test('a folder for credentials or settings is refused as a workspace, by any path that leads there', async () => {
  const box = sandbox();
  const folders = [
    ...['.aws', '.aws/sso/cache', '.ssh', '.gnupg', '.docker', '.config', '.config/some-tool', '.local/share'],
    ...['.config/mcprig/secrets', '.unheard-of', 'Library/Keychains', 'AppData/Roaming', 'backup/.ssh'],
    ...['vault/kube', 'vault/tool', 'moved/tool'],
  ];
  for (const folder of folders) box.write(`${folder}/credentials`, 'marker');
  for (const folder of ['.ssh', '.config', '.password-store']) box.repo(folder);
  fs.symlinkSync(box.at('.aws'), box.at('shortcut'));
  fs.symlinkSync(box.at('vault/kube'), box.at('.kube'));
  fs.symlinkSync(box.at('vault/tool'), box.at('.tool'));
  const { call } = await connect(box, { env: { XDG_CONFIG_HOME: box.at('moved') } });

  for (const folder of [...folders, '.password-store', 'shortcut', '.kube', '.tool', 'vault/../.aws']) {
    const workspace = `${box.home}/${folder}`;
    await expect(call('index', { path: '.', workspace }), folder).rejects.toThrow(refusal);
    await expect(call('search', { query: 'marker', workspace }), folder).rejects.toThrow(refusal);
  }
});

test('a git checkout in a hidden folder is still a project', async () => {
  const box = sandbox();
  const { call } = await connect(box);
  for (const folder of ['.dotfiles', '.config/nvim', '.agent/worktrees/7/shop', 'work/.hidden']) {
    box.write(`${folder}/notes.md`, 'marker');
    const workspace = box.repo(folder);
    expect(await call('index', { path: '.', workspace })).toMatchObject({ workspace, indexed: 1 });
  }
});

test('indexing a project skips the credentials that the home folder links to in it', async () => {
  const box = sandbox();
  for (const name of ['aws/credentials', 'netrc', 'config/tool/login', 'vim/vimrc'])
    box.write(`dots/${name}`, 'marker');
  for (const name of ['aws', 'netrc', 'config', 'vim']) fs.symlinkSync(box.at(`dots/${name}`), box.at(`.${name}`));
  const { call, find } = await connect(box, { cwd: box.repo('dots') });
  await call('index', { path: '.' });
  await expect(call('index', { path: 'aws/credentials' })).rejects.toThrow('not indexed');
  expect(await find('marker')).toEqual(['vim/vimrc']);
});

test('a client that is open in such a folder gets the shared default, and a setting that names one is refused', async () => {
  const box = sandbox();
  const keys = box.repo('.ssh');
  for (const options of [{ cwd: keys }, { roots: [keys] }]) {
    const { call } = await connect(box, options);
    await expect(call('index', { path: '.' })).rejects.toThrow('default workspace has no folder');
  }
  box.write('named.json', { workspace: '.ssh' });
  box.write('.ssh/beside.json', {});
  for (const result of [
    await box.run('memory serve', { env: { MCPRIG_WORKSPACE: keys } }),
    await box.run('memory serve --config named.json'),
    await box.run('memory serve --config .ssh/beside.json'),
  ]) {
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(refusal) });
  }
});
