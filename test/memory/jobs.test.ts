import fs from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { sandbox } from '../support/sandbox.ts';
import { connect, database, sql } from './connect.ts';

function project(box, folder, files) {
  const workspace = box.repo(folder);
  for (let number = 0; number < files; number++) box.write(`${folder}/docs/${number}.md`, `${folder} page${number}\n`);
  return workspace;
}

/** Holds the queue's lock, as a server that runs a job does. Returns its release. */
function holdQueue(box) {
  box.mkdir(`${database}/..`);
  const lock = new DatabaseSync(box.at(`${database}/../index.lock`));
  onTestFinished(() => void (lock.isOpen && lock.close()));
  lock.exec('BEGIN IMMEDIATE');
  return () => lock.close();
}

test('a job reports its result or its error, and only to its own workspace', async () => {
  const box = sandbox();
  const workspace = project(box, 'shop', 20);
  const { call, find, finished } = await connect(box, { cwd: 'shop' });
  await expect(call('job_status', { id: 'none' })).rejects.toThrow('no job with the id none');
  await expect(call('index', { path: '..', background: true })).rejects.toThrow('leads outside');

  const answer = await call('index', { path: 'docs', background: true });
  expect(answer).toEqual({ job: expect.any(String), workspace });
  expect(await finished(answer.job)).toMatchObject({ state: 'done', done: 20, total: 20, result: { indexed: 20 } });
  expect(await find('page7')).toEqual(['docs/7.md']);
  await expect(call('job_status', { id: answer.job, workspace: 'default' })).rejects.toThrow('no job');

  const { job } = await call('index', { path: 'absent', background: true });
  expect(await finished(job)).toMatchObject({ state: 'failed', error: expect.stringContaining('no such file') });
});

test('a job waits for the lock, and one of several servers from elsewhere then runs it in its own workspace', async () => {
  const box = sandbox();
  const [workspace, other] = [project(box, 'shop', 100), project(box, 'other', 1)];
  await box.run('memory settings other-workspaces on');
  const release = holdQueue(box);
  const first = await connect(box, { cwd: 'shop' });
  const { job } = await first.call('index', { path: 'docs', background: true });
  const servers = await Promise.all([1, 2, 3].map(() => connect(box, { env: { MCPRIG_WORKSPACE: other } })));
  expect(await first.call('job_status', { id: job })).toMatchObject({ state: 'queued' });
  process.kill(first.pid, 'SIGKILL');
  release();
  // A second runner would find some of the files unchanged.
  expect((await servers[0].finished(job, workspace)).result).toMatchObject({ indexed: 100, unchanged: 0 });
  expect(await servers[0].find('page3', { workspace })).toEqual(['docs/3.md']);
  expect(await servers[0].find('page3')).toEqual([]);
});

test('a job whose server is killed halfway is finished by the next', async () => {
  const box = sandbox();
  project(box, 'shop', 1500);
  const first = await connect(box, { cwd: 'shop' });
  const { job } = await first.call('index', { path: '.', background: true });
  while ((await first.call('job_status', { id: job })).done === 0);
  process.kill(first.pid, 'SIGKILL');
  await first.client.close();
  const [{ state, done }] = sql(box, 'SELECT * FROM jobs');
  expect(state).toBe('running');

  const { result } = await (await connect(box, { cwd: 'shop' })).finished(job);
  expect(result).toMatchObject({ indexed: 1500 - done, unchanged: done });
  expect(sql(box, 'SELECT count(*) AS rows FROM entries')).toEqual([{ rows: 1500 }]);
});

test('a link made after submission does not redirect a job', async () => {
  const box = sandbox();
  const [shop, blog, other] = ['shop', 'blog', 'other'].map((name) => project(box, name, 1));
  const release = holdQueue(box);
  const { call, finished } = await connect(box);
  await call('index', { path: 'docs', workspace: shop, background: true });
  const { job } = await call('index', { path: 'docs', workspace: blog, background: true });
  for (const [link, target] of [
    [shop, other],
    [`${blog}/docs`, `${other}/docs`],
  ]) {
    fs.rmSync(link, { recursive: true });
    fs.symlinkSync(target, link);
  }
  release();
  await finished(job, blog);
  expect(sql(box, 'SELECT error FROM jobs').map(({ error }) => error)).toEqual([
    expect.stringContaining('has become a link'),
    expect.stringContaining('link or special file'),
  ]);
  expect(sql(box, 'SELECT * FROM entries')).toEqual([]);
});
