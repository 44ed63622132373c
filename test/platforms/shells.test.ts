import fs from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import which from 'which';
import { downloadScenarios } from '../distribute/downloads.ts';
import { published } from '../distribute/packs.ts';
import { everyTarget, machine, realBuilds, release } from '../distribute/release.ts';
import { inCheckout, inTerminal, tool } from './tools.ts';

describe.each(['dash', 'bash'])('%s with wget', (shell) => downloadScenarios(shell, ['wget']));

describe('BusyBox for the shell and every tool', () =>
  downloadScenarios('busybox sh', ['wget'], (box) => {
    for (const name of fs.readdirSync(box.bin).filter((name) => name !== 'git')) {
      fs.rmSync(path.join(box.bin, name));
      fs.symlinkSync(which.sync('busybox'), path.join(box.bin, name));
    }
  }));

test('the shell scripts pass shellcheck', async () => {
  expect(
    await inCheckout('shellcheck', [
      'src/distribute/templates/install.sh',
      'src/distribute/templates/install-pack.sh',
      '.ci/tools',
    ]),
  ).toEqual({
    code: 0,
    output: '',
  });
});

test('the workflow passes actionlint', async () => {
  expect(await inCheckout(tool('conda/bin/actionlint'), ['.github/workflows/ci.yml'])).toEqual({ code: 0, output: '' });
});

test.each(['shasum', 'openssl'])('%s verifies the download where sha256sum is missing', async (hasher) => {
  const box = machine({}, ['curl', hasher]);
  fs.rmSync(path.join(box.bin, 'sha256sum'));
  expect((await box.pipe((await release(box)).script())).code).toBe(0);
});

test.each(['bash', 'zsh', 'fish'])('a new %s finds mcprig, in a folder with an awkward name', async (shell) => {
  const box = machine({ SHELL: which.sync(shell) });
  const folder = box.at('a "b" \'c\' $(echo d) `echo e` \\ ! é');
  await box.pipe((await release(box)).script(), [], { env: { MCPRIG_INSTALL_DIR: folder } });
  const result = await box.start(which.sync(shell), ['-i', '-c', 'command -v mcprig']).done;
  expect(result.stdout).toContain(`${folder}/mcprig\n`);
});

describe('a folder mounted noexec', () => {
  const install = async (box, folder) => {
    const site = await release(box, realBuilds());
    const line = `mount -t tmpfs -o noexec none "$1" && curl -fsSL ${site.url}/install.sh | sh`;
    box.mkdir(folder);
    return box.start(which.sync('unshare'), ['-rm', 'sh', '-c', line, 'sh', box.at(folder)], {
      env: { TMPDIR: box.at('tmp') },
    }).done;
  };

  test('does no harm as the temporary folder', async () => {
    expect((await install(machine({}, ['curl', 'mount']), 'tmp')).code).toBe(0);
  });

  test('is named as the cause when it is the install folder', async () => {
    const result = await install(machine({}, ['curl', 'mount']), '.local/bin');
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('must not be mounted noexec') });
  });
});

test.runIf(process.getuid() === 0)("under sudo, nothing of root's is left in a user's home", async () => {
  const box = machine({ SUDO_UID: '1000' });
  fs.chownSync(box.home, 1000, 1000);
  const result = await box.pipe((await release(box)).script());
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('without sudo') });
  expect(fs.readdirSync(box.home)).toEqual([]);
});

test.each([
  ['curl', 'curl -fsSL', /#+ 100\.0%/],
  ['wget', 'wget -qO-', /100%\[=+>\]/],
])('in a terminal %s shows progress, and a prompt reads the keyboard', async (name, fetch, progress) => {
  const box = machine({}, [name, 'stty']);
  const asking = '#!/bin/sh\n[ "$1" = --version ] || { printf "Go on? "; read -r answer; exit "$answer"; }\n';
  const site = await release(
    box,
    everyTarget(() => gzipSync(asking)),
  );
  const result = await inTerminal(box, `${fetch} ${site.url}/install.sh | sh -s -- setup`, [[/Go on\?/, '7\n']]);
  expect(result).toMatchObject({ code: 7, output: expect.stringMatching(progress) });
});

describe("a pack's installer in a terminal", () => {
  const install = async (...dialogue) => {
    const notes = { command: 'mcprig', args: ['memory', 'serve'], env: { A: '${input:REGION}' }, secrets: ['API_KEY'] };
    const manifest = { inputs: { REGION: {} }, mcpServers: { notes } };
    const files = { 'pre.sh': ': >ran\n' };
    const site = await published(manifest, { files }, '--pre-install', 'pre.sh');
    const box = machine({}, ['curl', 'stty']);
    box.mkdir('.cursor');
    const answers = [[/REGION/, 'eu\r'], [/API_KEY for notes/, 'typed-secret\r'], ...dialogue];
    const result = await inTerminal(box, `curl -fsSL ${site.url}/install.sh | sh`, answers);
    expect(result.output).not.toContain('typed-secret');
    const stored = box.exists('.local/share/mcprig/packs');
    return { ...result, stored, ran: box.exists('ran'), registered: box.exists('.cursor/mcp.json') };
  };

  test('asks for each input once, shows the script, and asks once for consent', async () => {
    const result = await install([/: >ran.*\(y\/n\)/is, 'y']);
    expect(result).toMatchObject({ code: 0, unasked: 0, ran: true, registered: true });
  });

  test('takes Enter for no, and then stores nothing', async () => {
    expect(await install([/\(y\/n\)/i, '\r'])).toMatchObject({ code: 1, stored: false, ran: false, registered: false });
  });
});

test("a pack's install.sh passes shellcheck", async () => {
  const site = await published({ mcpServers: { notes: { command: 'notes' } } });
  expect(await inCheckout('shellcheck', [`${site.folder}/install.sh`])).toEqual({ code: 0, output: '' });
});
