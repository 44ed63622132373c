import fs from 'node:fs';
import { expect, test } from 'vitest';
import { sandbox } from '../support/sandbox.ts';
import { connect, exported } from './connect.ts';

const used = async ({ call }, workspace?) => (await call('search', { query: 'any', workspace })).workspace;

test('a connection binds by variable, else config, else roots, else its start folder, else the default', async () => {
  const box = sandbox();
  const [byVariable, byFile, byConfig, byRoots, byGit] = ['variable', 'file', 'config', 'roots', 'git'].map(box.repo);
  box.mkdir('git/src', 'plain');
  const config = ['--config', box.write('memory.json', { workspace: 'config' })];
  const envFile = ['--env-file', box.write('memory.env', `MCPRIG_WORKSPACE=${byFile}\n`)];
  const roots = [byRoots];
  const cwd = 'git/src';
  const cases = [
    [byVariable, { cwd, roots, args: [...config, ...envFile], env: { MCPRIG_WORKSPACE: byVariable } }],
    [byFile, { cwd, roots, args: [...config, ...envFile] }],
    [byConfig, { cwd, roots, args: config }],
    [byConfig, { cwd, args: ['--config', box.write('config/.tools/memory.json', {})] }],
    [byRoots, { cwd, roots }],
    [byRoots, { cwd, roots, modern: true }],
    [byGit, { cwd, roots: [byRoots, byGit] }],
    [byGit, { cwd, roots: [box.at('gone'), box.home] }],
    [byGit, { cwd, modern: true }],
    [box.at('plain'), { cwd: 'plain' }],
    ['default', { cwd: '.' }],
    ['default', { cwd: '/usr' }],
  ];
  const bound = await Promise.all(cases.map(async ([, options]) => used(await connect(box, options))));
  expect(bound).toEqual(cases.map(([expected]) => expected));
});

test('a change of roots moves later calls, and not an index that is running', async () => {
  const box = sandbox();
  const [first, second] = ['first', 'second'].map(box.repo);
  for (let number = 0; number < 200; number++) box.write(`first/${number}.txt`, 'apples');
  box.write('second/pears.txt', 'pears');
  let roots = [first];
  const server = await connect(box, { roots: () => roots });
  expect(await used(server)).toBe(first);

  const running = server.call('index', { path: '.' });
  // Calls begin in their order, so by this answer the index has begun. A ping may overtake it.
  await used(server);
  roots = [second];
  await server.client.sendRootsListChanged();
  expect(await used(server)).toBe(second);
  expect(await running).toMatchObject({ workspace: first, indexed: 200 });
  expect(await server.find('apples pears')).toEqual([]);
});

test("one project's memories are out of another's reach, and a repository's worktrees share theirs", async () => {
  const box = sandbox();
  const [shop, blog] = ['shop', 'blog'].map(box.repo);
  box.git('shop', 'commit', '--allow-empty', '-m', 'Start');
  box.git('shop', 'worktree', 'add', box.at('fix'));
  box.mkdir('shop/src');
  fs.symlinkSync(shop, box.at('link'));
  const { call, find } = await connect(box);
  const { id } = await call('store', { content: 'shop note', workspace: shop });
  await call('store', { content: 'blog note', workspace: blog });
  await call('store', { content: 'loose note' });

  for (const place of ['shop/src', 'link', 'fix']) {
    expect(await find('note', { workspace: box.at(place) }), place).toEqual(['shop note']);
  }
  expect(await find('note', { workspace: blog })).toEqual(['blog note']);
  expect(await find('note')).toEqual(['loose note']);
  for (const tool of ['get_memory', 'forget']) {
    await expect(call(tool, { id, workspace: blog })).rejects.toThrow(`Workspace: ${blog}`);
  }

  fs.rmSync(blog, { recursive: true });
  const contents = async (...args) => (await exported(box, ...args)).map((memory) => memory.content);
  expect(await contents()).toEqual(['shop note', 'blog note', 'loose note']);
  expect(await contents('--workspace', 'shop/src')).toEqual(['shop note']);
  expect(await contents('--workspace', 'blog')).toEqual(['blog note']);
  expect(await contents('--workspace', 'default')).toEqual(['loose note']);
});

test('a named workspace is validated, and the home folder is never one', async () => {
  const box = sandbox();
  box.repo('mono');
  box.mkdir('mono/app/src');
  const server = await connect(box, { env: { MCPRIG_WORKSPACE: box.at('mono/app') } });
  expect(await used(server, box.at('mono/app/src'))).toBe(box.at('mono/app'));
  await expect(used(server, 'mono')).rejects.toThrow('not an absolute path');
  await expect(used(server, box.at('gone'))).rejects.toThrow('there is no folder');
  for (const workspace of [box.home, box.base, 'default']) {
    expect(await used(server, workspace)).toBe('default');
    await expect(server.call('index', { path: '.', workspace })).rejects.toThrow('default workspace has no folder');
  }
});

test.for([
  ['--config memory.json', {}, 'unknown key "workspce"'],
  ['--env-file missing.env', {}, 'missing.env: no such file'],
  ['--config memory.json', { MCPRIG_WORKSPACE: 'shop' }, 'MCPRIG_WORKSPACE: shop is not an absolute path'],
])('serve %s %o refuses to start and names the cause', async ([args, env, message]) => {
  const box = sandbox(env);
  box.write('memory.json', { workspce: '.' });
  const result = await box.run(`memory serve ${args}`);
  expect(result.stderr).toContain(message);
  expect(result.stdout).toBe('');
  expect(result.code).not.toBe(0);
});

test('a call cannot leave the project that the server was started for, until a setting allows it', async () => {
  const box = sandbox();
  const [own, second, other] = ['own', 'second', 'other'].map(box.repo);
  box.mkdir('own/src', 'plain');
  const searchIn = (server, workspace) =>
    server.call('search', { query: 'x', workspace }).then(
      () => 'served',
      ({ message }) => message.match(/outside the project/)?.[0],
    );
  const confined = [
    { cwd: 'own' },
    { cwd: 'plain' },
    { env: { MCPRIG_WORKSPACE: own } },
    { roots: [own, second] },
    { roots: [own], modern: true },
  ];
  const servers = await Promise.all(confined.map((options) => connect(box, options)));
  for (const server of servers) expect(await searchIn(server, other)).toBe('outside the project');
  expect([
    await searchIn(servers[0], box.at('own/src')),
    await searchIn(servers[0], 'default'),
    await searchIn(servers[3], second),
  ]).toEqual(Array(3).fill('served'));
  for (const cwd of ['/', '.']) expect(await searchIn(await connect(box, { cwd }), other)).toBe('served');
  await box.run('memory settings other-workspaces on');
  expect(await searchIn(servers[0], other)).toBe('served');
});
