import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { version } from '../../package.json';
import { root } from '../support/sandbox.ts';
import { downloadScenarios } from './downloads.ts';
import { machine, realBuilds, release, serve, smallBuilds, withXz, xz } from './release.ts';

const line = 'export PATH="$HOME/.local/bin:$PATH" # added by mcprig\n';
const uname = (system, processor) => `case $1 in -s) echo ${system} ;; *) echo ${processor} ;; esac`;

describe.each(['dash', 'bash'])('%s with curl', (shell) => downloadScenarios(shell, ['curl']));

test('curl | sh installs the real binary and runs a set-up, on a machine without Node', async () => {
  const box = machine();
  const site = await release(box, realBuilds());
  box.mkdir('.cursor');
  const command = `curl -fsSL ${site.url}/install.sh | sh -s -- setup builtin:memory --yes`;
  const result = await box.start('sh', ['-c', command]).done;
  expect(result.code, result.output).toBe(0);
  expect(Object.values(box.json('.cursor/mcp.json').mcpServers)).toMatchObject([{ command: box.installed }]);
  expect(result.stderr).toContain(`Installed mcprig ${version} as ${box.installed}`);
  const login = await box.start('sh', ['-c', '. ./.profile && ! command -v node && mcprig --version']).done;
  expect(login.stdout).toBe(`${version}\n`);
});

test('an executable that is running is replaced, and goes on running', async () => {
  const box = machine();
  box.mkdir('.local/bin');
  fs.copyFileSync(process.execPath, box.installed);
  const running = box.start(box.installed, ['-e', 'console.log("up"); setInterval(() => {}, 1000)']);
  await once(running.child.stdout, 'data');
  const result = await box.pipe((await release(box)).script());
  running.child.kill();
  expect(result.code).toBe(0);
  expect((await running.done).signal).toBe('SIGTERM');
  expect((await box.start(box.installed, ['--version']).done).stdout).toMatch(/^1\.0\.0/);
});

test('an interrupt during the download leaves nothing staged', async () => {
  const box = machine();
  const site = await release(box);
  const { child, done } = box.start('sh', [], { input: site.script() });
  site.intercept = (file) => void (file.endsWith('.gz') && child.kill('SIGTERM'));
  expect((await done).code).toBe(130);
  expect(box.inBin()).toEqual([]);
});

describe('picking the build', () => {
  test.runIf(xz).each([
    ['xz', ['curl', 'xz']],
    ['gz', ['curl']],
  ])('it is the .%s file with %s', async (packing, tools) => {
    const box = machine({}, tools);
    const { stderr } = await box.pipe((await release(box, withXz(smallBuilds()))).script());
    expect(stderr).toMatch(new RegExp(`Downloading .*\\.${packing}\\nInstalled mcprig 1`));
  });

  test.each([
    ['Linux', 'aarch64', '', 'linux-arm64'],
    ['Linux', 'x86_64', '', 'linux-x64'],
    ['Darwin', 'arm64', '1', 'darwin-arm64'],
    ['Darwin', 'x86_64', '', 'darwin-x64'],
    ['Darwin', 'x86_64', '1', 'darwin-arm64'],
  ])('%s on %s, with hw.optional.arm64 "%s", gets %s', async (system, processor, apple, id) => {
    const box = machine();
    box.fake('uname', uname(system, processor));
    box.fake('sysctl', apple ? 'echo 1' : 'exit 1');
    expect((await box.pipe((await release(box)).script())).stderr).toContain(`Installed mcprig 1.0.0-${id} `);
  });

  test.each([
    ['Linux', 'riscv64', /no build for the processor riscv64.*with npm/s],
    ['FreeBSD', 'amd64', /no build for FreeBSD.*with npm/s],
    ['Linux', 'x86_64', /no build for Linux with musl.*with npm/s],
    ['MINGW64_NT-10.0', 'x86_64', /irm http:.*install\.ps1/],
  ])('%s on %s with musl is refused, with another route', async (system, processor, message) => {
    const box = machine();
    box.fake('uname', uname(system, processor));
    box.fake('ldd', 'echo "musl libc (x86_64)" >&2; exit 1');
    const result = await box.pipe((await release(box)).script());
    expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
    expect(fs.readdirSync(box.home)).toEqual([]);
  });
});

describe('the PATH line', () => {
  test.each([
    [{ SHELL: '/bin/bash' }, 'Linux', '.bashrc'],
    [{ SHELL: '/bin/bash' }, 'Darwin', '.bash_profile'],
    [{ SHELL: '/bin/zsh' }, 'Darwin', '.zshrc'],
    [{ SHELL: '/bin/zsh', ZDOTDIR: 'zsh' }, 'Linux', 'zsh/.zshrc'],
  ])('%o on %s gets it in %s', async (env, system, file) => {
    const box = machine(env);
    box.fake('uname', uname(system, 'x86_64'));
    box.write('.bash_profile', '');
    await box.pipe((await release(box)).script());
    expect(box.files()).toEqual({ '.bash_profile': '', '.local/bin/mcprig': expect.any(String), [file]: line });
  });

  test('goes on a line of its own, through a link', async () => {
    const box = machine();
    fs.symlinkSync(box.write('dotfiles/profile', 'umask 022'), box.at('.profile'));
    await box.pipe((await release(box)).script());
    expect(box.read('dotfiles/profile')).toBe(`umask 022\n${line}`);
  });

  test('is not added with --no-modify-path, or when the folder is on PATH', async () => {
    const box = machine();
    const script = (await release(box)).script();
    expect((await box.pipe(script, ['--no-modify-path'])).stderr).toContain('is not on your PATH');
    const onPath = await box.pipe(script, [], { env: { PATH: `${box.at('.local/bin')}:${box.bin}` } });
    expect(onPath).toMatchObject({ code: 0, stderr: expect.not.stringContaining('PATH') });
    expect(Object.keys(box.files())).toEqual(['.local/bin/mcprig']);
  });

  test('is never added twice, also for another folder', async () => {
    const box = machine();
    box.write('.profile', line);
    const result = await box.pipe((await release(box)).script(), [], { env: { MCPRIG_INSTALL_DIR: 'other' } });
    expect(result.stderr).toContain('The line to put there: export PATH="$HOME/other:$PATH"');
    expect(box.read('.profile')).toBe(line);
  });

  test('keeps the name of the folder as text', async () => {
    const box = machine();
    const folder = box.at('a "b" \'c\' $(echo d) `echo e` \\ é');
    await box.pipe((await release(box)).script(), [], { env: { MCPRIG_INSTALL_DIR: folder } });
    expect((await box.start('sh', ['-c', '. ./.profile && command -v mcprig']).done).stdout).toBe(`${folder}/mcprig\n`);
  });

  test('that cannot be written is printed, and the install stands', async () => {
    const box = machine();
    box.mkdir('.profile');
    const result = await box.pipe((await release(box)).script());
    expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining('The line to put there') });
  });

  test('an older mcprig that hides the new one is named', async () => {
    const box = machine();
    box.fake('mcprig', 'true');
    const env = { PATH: `${box.bin}:${box.at('.local/bin')}` };
    expect((await box.pipe((await release(box)).script(), [], { env })).stderr).toContain(`${box.bin}/mcprig comes`);
  });
});

test('MCPRIG_BASE_URL overrides the built-in address, with an address or a folder', async () => {
  const box = machine();
  const site = await release(box);
  const mirror = await serve(path.join(box.base, 'mirror'));
  mirror.publish(smallBuilds('2.0.0'));
  for (const base of [`${mirror.url}/`, mirror.folder]) {
    expect((await box.pipe(site.script(), [], { env: { MCPRIG_BASE_URL: base } })).stderr).toContain('mcprig 2.0.0');
  }
});

test('a script built without an address asks for one', async () => {
  const result = await machine().pipe(fs.readFileSync(path.join(root, 'src/distribute/templates/install.sh')));
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('Set MCPRIG_BASE_URL') });
});

test.each([
  [['sha256sum', 'shasum'], /cannot be verified/],
  [['curl'], /Neither curl nor wget/],
])('without %s nothing is installed', async (tools, message) => {
  const box = machine();
  for (const tool of tools) fs.rmSync(path.join(box.bin, tool), { force: true });
  const result = await box.pipe((await release(box)).script());
  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  expect(box.files()).toEqual({});
});

test('--help and an unknown option install nothing', async () => {
  const box = machine();
  const script = (await release(box)).script();
  expect(await box.pipe(script, ['--help'])).toMatchObject({ code: 0, stdout: expect.stringContaining('MCPRIG_') });
  expect(await box.pipe(script, ['--yes'])).toMatchObject({ code: 2, stderr: expect.stringContaining('setup --yes') });
  expect(box.files()).toEqual({});
});

test('npm run install:local installs the built binary through the same script', async () => {
  const box = machine();
  const result = await box.start(process.execPath, [path.join(root, 'scripts/release/install-local.ts')]).done;
  expect(result.code, result.output).toBe(0);
  expect((await box.start(box.installed, ['--version']).done).stdout).toBe(`${version}\n`);
  expect(box.read('.profile')).toBe(line);
});
