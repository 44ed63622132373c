import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import which from 'which';
import { version } from '../../package.json';
import { assertSigned } from '../../scripts/release/signature.ts';
import { machine, serve } from '../distribute/release.ts';
import { buildRelease } from './tools.ts';

const out = fs.mkdtempSync(path.join(os.tmpdir(), 'mcprig-release-'));
const unpacked = (id) => gunzipSync(fs.readFileSync(path.join(out, `mcprig-${id}.gz`)));

beforeAll(async () => {
  expect(await buildRelease(['--base-url', 'https://downloads.example/v1/', '--out', out, '--no-xz'])).toMatchObject({
    code: 0,
  });
}, 900_000);
afterAll(() => fs.rmSync(out, { recursive: true }));

test('a release holds five builds and two installers, each with its checksum', async () => {
  const checked = await machine().start('sha256sum', ['-c', 'SHA256SUMS'], { cwd: out }).done;
  const names = ['linux-x64', 'linux-arm64', 'darwin-x64', 'darwin-arm64', 'windows-x64.exe'].map(
    (id) => `mcprig-${id}.gz`,
  );
  expect(checked.stdout).toBe([...names, 'install.sh', 'install.ps1'].map((name) => `${name}: OK\n`).join(''));
  expect(fs.readdirSync(out)).toHaveLength(8);
  for (const script of ['install.sh', 'install.ps1']) {
    expect(fs.readFileSync(path.join(out, script), 'utf8')).toMatch(
      /^\$?base_?url ?= ?'?https:\/\/downloads\.example\/v1'?$/im,
    );
  }
});

test('builds that were made elsewhere are gathered into a release, and a missing one is refused', async () => {
  const box = machine();
  const gather = (from) =>
    buildRelease(['--from', from, '--base-url', 'https://downloads.example/v1', '--out', box.home]);
  expect(await gather(box.bin)).toMatchObject({ code: 2, output: expect.stringContaining('mcprig-linux-x64.gz') });
  expect(await gather(out)).toMatchObject({ code: 0 });
  expect(box.read('SHA256SUMS')).toBe(fs.readFileSync(path.join(out, 'SHA256SUMS'), 'utf8'));
});

test('the linux-x64 build installs from it', async () => {
  const box = machine();
  const site = await serve(out);
  const result = await box.pipe(site.script(), [], { env: { MCPRIG_BASE_URL: site.url } });
  expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining(`Installed mcprig ${version}`) });
});

test('the linux-arm64 build sets up and probes a server under qemu', async () => {
  const box = machine({ QEMU_LD_PREFIX: '/usr/aarch64-linux-gnu' });
  const binary = box.write('mcprig', unpacked('linux-arm64'), 0o755);
  const run = (...args) => box.start(which.sync('qemu-aarch64-static'), [binary, ...args]).done;
  // The kernel here cannot start an arm64 program, so the server names qemu too.
  const server = [which.sync('qemu-aarch64-static'), '-L', box.env.QEMU_LD_PREFIX, binary, 'memory', 'serve'];
  box.mkdir('.cursor', '.codex');
  const added = await run('add', 'notes', '--yes', '--timeout', '120', '--', ...server);
  expect(added.code, added.output).toBe(0);
  expect(box.json('.cursor/mcp.json').mcpServers.notes.args).toEqual(server.slice(1));
  expect((await run('setup', '--check', '--all')).code).toBe(0);
});

test.each([
  ['darwin-x64', 0x01000007],
  ['darwin-arm64', 0x0100000c],
])('the %s build is for that processor, and its signature covers every byte', (id, processor) => {
  const binary = unpacked(id);
  expect(binary.readUInt32LE(4)).toBe(processor);
  expect(() => assertSigned(binary, id)).not.toThrow();
  binary[binary.length >> 1] ^= 1;
  expect(() => assertSigned(binary, id)).toThrow('no valid signature');
});

test('a signer that does nothing fails the release, and nothing is written', async () => {
  const box = machine();
  box.write('signer/codesign', '#!/bin/sh\n', 0o755);
  const result = await buildRelease(['--target', 'darwin-arm64', '--out', box.at('out')], {
    PATH: `${box.at('signer')}:${process.env.PATH}`,
  });
  expect(result).toMatchObject({
    code: 1,
    output: expect.stringContaining('darwin-arm64 binary has no valid signature'),
  });
  expect(box.exists('out')).toBe(false);
});

test('an unknown target is refused with the list of targets', async () => {
  const result = await buildRelease(['--target', 'linux-x86']);
  expect(result).toMatchObject({ code: 2, output: expect.stringContaining('linux-x64, linux-arm64') });
});
