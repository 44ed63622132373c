// Real Python servers, with uv where its own installer puts it: in ~/.local/bin, which is on no client's PATH.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { expectExit } from '../support/exit.ts';
import { trustProject } from './support/clients.ts';
import { connected } from './support/connected.ts';
import { tools } from './support/installed.ts';
import { machine } from './support/machine.ts';
import { session } from './support/session.ts';

const servers = { time: 'mcp-server-time', git: 'mcp-server-git' };

function withUv(...ids) {
  const box = machine(...ids);
  box.mkdir('.local/bin');
  for (const name of ['uv', 'uvx'])
    fs.copyFileSync(path.join(tools, 'clients/bin', name), box.at(`.local/bin/${name}`));
  // The launchers that uv writes into a venv call these.
  for (const name of ['realpath', 'uname']) fs.symlinkSync(`/usr/bin/${name}`, path.join(box.bin, name));
  // A link, so that a test can take this Python away.
  fs.symlinkSync(path.join(tools, 'clients'), box.at('python'));
  fs.symlinkSync(box.at('python/bin/python3'), path.join(box.bin, 'python3'));
  box.write('.config/uv/uv.toml', `no-index = true\nfind-links = ["${path.join(tools, 'wheels')}"]\n`);
  box.git('project', 'commit', '--allow-empty', '-m', 'Plant the first tree');
  const shell = { env: { PATH: `${box.at('.local/bin')}:${box.bin}` } };
  const uv = async (...args) => expectExit(0, await box.start(box.at('.local/bin/uv'), args, shell).done);
  return { box, shell, uv };
}

async function expectBothAnswer(box, id) {
  await trustProject(box, id);
  const time = { server: 'time', tool: 'get_current_time', input: { timezone: 'Asia/Tokyo' } };
  const git = { server: 'git', tool: 'git_log', input: { repo_path: box.project } };
  expect((await session(box, id, { call: time })).result).toContain('+09:00');
  expect((await session(box, id, { call: git })).result).toContain('Plant the first tree');
}

const manifest = (launch) => ({
  mcpServers: Object.fromEntries(Object.entries(servers).map(([name, program]) => [name, launch(program)])),
  allowTools: { time: ['get_current_time'], git: ['git_log'] },
});

test('Codex and Claude Code reach mcp-server-time and mcp-server-git, set up through uvx from a cold cache', async () => {
  const { box, shell } = withUv('codex', 'claude-code');
  const throughUvx = manifest((program) => ({ command: 'uvx', args: [program] }));

  await box.setup(throughUvx, [], shell);

  expect(box.exists('.cache/uv')).toBe(true);
  expect(await connected(box, 'codex')).toEqual(['git', 'time']);
  await expectBothAnswer(box, 'claude-code');
});

test('Claude Code calls both from a venv that uv made, and doctor explains when its Python is gone', async () => {
  const { box, shell, uv } = withUv('claude-code');
  await uv('venv', '--python', box.at('python/bin/python3'), 'venv');
  await uv('pip', 'install', '--python', 'venv', ...Object.values(servers));
  // Servers' READMEs give both forms.
  const fromVenv = manifest((program) =>
    program === servers.time
      ? { command: box.at('venv/bin/python'), args: ['-m', 'mcp_server_time'] }
      : { command: box.at(`venv/bin/${program}`) },
  );

  await box.setup(fromVenv, [], shell);
  await expectBothAnswer(box, 'claude-code');
  expectExit(0, await box.run('doctor', { cwd: box.project }));

  fs.rmSync(box.at('python'));
  const doctor = await box.run('doctor', { cwd: box.project });
  expect(doctor.code).not.toBe(0);
  const explained = doctor.output
    .replaceAll(/\s+/g, ' ')
    .match(/~\/venv is broken: the Python that it was made from is gone/g);
  expect(explained, doctor.output).toHaveLength(2);
});
