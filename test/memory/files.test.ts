import fs from 'node:fs';
import { expect, test } from 'vitest';
import { sandbox } from '../support/sandbox.ts';
import { connect, exported } from './connect.ts';

async function project(files) {
  const box = sandbox();
  box.repo('shop');
  for (const [name, content] of Object.entries(files)) box.write(`shop/${name}`, content);
  return { box, ...(await connect(box, { cwd: 'shop' })) };
}

test('indexing skips binary, large, ignored, env and key files, also when one is named', async () => {
  const skipped = {
    '.env': 'marker',
    'src/.env.local': 'marker',
    'prod.env': 'marker',
    'server.pem': 'marker',
    'logo.png': Buffer.from('marker\0'),
    'large.txt': 'marker '.repeat(150_000),
    'debug.log': 'marker',
    'build/out.js': 'marker',
    'src/generated.ts': 'marker',
    'private.md': 'marker',
    'scratch.tmp': 'marker',
    'node_modules/a/index.js': 'marker',
    '.git/description': 'marker',
  };
  const { box, call, find } = await project({
    ...skipped,
    '.gitignore': '*.log\nbuild/\n',
    'src/.gitignore': 'generated.ts\n!kept.log\n',
    '.git/info/exclude': 'private.md\n',
    '../.config/git/ignore': '*.tmp\n',
    'src/kept.log': 'marker',
    'src/main.ts': 'marker',
  });
  expect(await call('index', { path: '.' })).toMatchObject({
    indexed: 4,
    skipped: { 'env or key file': 4, binary: 1, 'too large': 1, ignored: 7 },
  });
  for (const path of Object.keys(skipped)) await expect(call('index', { path }), path).rejects.toThrow('not indexed');
  await expect(call('index', { path: 'missing' })).rejects.toThrow('no such file');
  expect((await find('marker')).sort()).toEqual(['src/kept.log', 'src/main.ts']);
  expect(await exported(box)).toEqual([]);
});

test("indexing never leaves the workspace, by a link or by .., nor reads mcprig's own folders", async () => {
  const { box, call, find } = await project({ '.env': 'marker', '../shop-other/note.txt': 'marker' });
  fs.symlinkSync(box.at('shop-other'), box.at('shop/folder-link'));
  fs.symlinkSync(box.at('shop-other/note.txt'), box.at('shop/file-link'));
  fs.symlinkSync('.env', box.at('shop/env-link'));
  for (const path of ['..', '../shop-other', box.at('shop-other/note.txt'), 'folder-link/note.txt', 'file-link']) {
    for (const tool of ['index', 'read_file']) await expect(call(tool, { path }), path).rejects.toThrow('outside');
  }
  await expect(call('index', { path: 'env-link' })).rejects.toThrow('env or key file');
  expect(await call('index', { path: '.' })).toMatchObject({ indexed: 0, skipped: { 'link or special file': 3 } });
  expect(await find('marker')).toEqual([]);

  box.write('shop/rig/secrets/notes.json', 'marker');
  const moved = await connect(box, { cwd: 'shop', env: { MCPRIG_CONFIG_DIR: box.at('shop/rig') } });
  expect(await moved.call('index', { path: '.' })).toMatchObject({ indexed: 0 });
});

test('indexing again replaces what changed and drops what is gone, under that path only', async () => {
  const files = { 'docs/a.md': 'apple', 'docs/b.md': 'banana', 'docs/c.md': 'cherry', 'docs2/d.md': 'damson' };
  const { box, call, find } = await project(files);
  await call('index', { path: '.' });
  box.write('shop/docs/a.md', 'apricot');
  fs.rmSync(box.at('shop/docs/b.md'));
  expect(await call('index', { path: 'docs' })).toMatchObject({ indexed: 1, unchanged: 1, removed: 1 });
  expect(await find('apple banana')).toEqual([]);
  expect((await find('apricot cherry damson')).sort()).toEqual(['docs/a.md', 'docs/c.md', 'docs2/d.md']);

  const [{ id }] = (await call('search', { query: 'cherry' })).results;
  await expect(call('get_memory', { id })).rejects.toThrow('Call read_file');
  await call('forget', { id });
  await expect(call('read_file', { path: 'docs/c.md' })).rejects.toThrow('Call index');
  expect(box.read('shop/docs/c.md')).toBe('cherry');
});

test('a file is read in bounded pages that join to its text, from the start or from a hit', async () => {
  const files = {
    'lines.txt': Array.from({ length: 3000 }, (_, index) => `line number${index + 1}\r\n`).join(''),
    'short-chunks.txt': `a\n${'b'.repeat(999)}\n`.repeat(40),
    'one-line.txt': `x${'😀'.repeat(20_000)}`,
    'empty.txt': '',
  };
  const { box, call } = await project(files);
  await call('index', { path: '.' });
  for (const [path, content] of Object.entries(files)) {
    let text = '';
    let page = {};
    do {
      page = await call('read_file', { path, cursor: page.cursor });
      const piece = page.chunks.map((chunk) => chunk.text).join('');
      expect(page.chunks.length).toBeLessThanOrEqual(20);
      expect(piece.length).toBeLessThanOrEqual(12_000);
      if (page.cursor) expect(page.next).toContain(page.cursor);
      text += piece;
    } while (page.cursor);
    expect(text === content, path).toBe(true);
  }

  const [{ path, cursor, line }] = (await call('search', { query: 'number2500' })).results;
  const [chunk] = (await call('read_file', { path, cursor })).chunks;
  expect(chunk.text.split('\r\n')[2500 - line]).toBe('line number2500');
  box.write('shop/lines.txt', `new\n${files['lines.txt']}`);
  await call('index', { path });
  await expect(call('read_file', { path, cursor })).rejects.toThrow('without a cursor');
});
