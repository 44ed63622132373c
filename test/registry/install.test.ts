// Pinned packages are installed by the real npm, from a registry on loopback.
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { localDestination } from '../../src/launch/destination.ts';
import { asRunnerLine, installedArgv, readPinnedLine } from '../../src/launch/installed.ts';
import { binary, isWindows, MACHINE_FILE } from '../support/sandbox.ts';
import { hasTerminal, session } from '../support/terminal.ts';
import { packageRegistry, withNpm } from './npm.ts';

const [CURSOR, GEMINI] = ['.cursor/mcp.json', '.gemini/settings.json'];
const INSTALLS = '.local/share/mcprig/installs/npm';
const KEY = 'sk-live-0123456789abcdef';

async function withPackages(parts = {}, folders?) {
  const box = withNpm(folders);
  const publish = async (...versions) => {
    const origin = await packageRegistry(box, Object.fromEntries(versions.map((each) => [each, 9])), parts);
    box.write('.npmrc', `update-notifier=false\nfetch-retries=0\nregistry=${origin}\n`);
  };
  await publish('1.0.0');
  const entry = (file = CURSOR) => box.json(file).mcpServers.a;
  return {
    ...box,
    publish,
    entry,
    line: (file?) => [entry(file).command, ...entry(file).args].join(' '),
    installs: () => (box.exists(INSTALLS) ? fs.readdirSync(box.at(INSTALLS)) : []),
    version: async () => (await box.launch(entry())).env.VERSION,
    codes: async (exitCode) =>
      (await box.expect(exitCode, 'doctor a --json')).json.checks.flatMap(({ code }) => code ?? []),
    offline() {
      box.write('.npmrc', 'offline=true\n');
      fs.rmSync(box.at('.npm'), { recursive: true });
    },
  };
}

describe.skipIf(isWindows)('a pinned package', () => {
  test.each([
    ['npx -y @acme/notes@1.2.0-rc.1 serve --env-file x'],
    ['npx @acme/notes@1.2.0', 'npx -y @acme/notes@1.2.0'],
    ['/usr/bin/npx -q --yes -p notes@1.0.0 other -p x', 'npx -y --package notes@1.0.0 other -p x'],
    ['uvx notes[cli]@1.2 serve', 'uvx notes[cli]==1.2 serve'],
    ['uvx -p 3.13 --from=notes==1!2+x other', 'uvx --python 3.13 --from notes==1!2+x other'],
  ])('%s reads back from its install, with the same destination', (line, usual = line) => {
    const argv = installedArgv(
      { platform: 'linux' },
      { root: '/data/installs', node: '/bin/node' },
      readPinnedLine(line.split(' ')),
    );
    expect([asRunnerLine(argv).join(' '), localDestination(argv)]).toEqual([usual, localDestination(line.split(' '))]);
  });

  test.each([
    'npx -y notes',
    'npx notes@1',
    'npx --registry https://x.test notes@1.0.0',
    'npx -p notes@1.0.0 -p other@1.0.0 notes',
    'npx -p notes@1.0.0 ../x',
    'npx --yes=false notes@1.0.0',
    'uvx --with other notes==1',
    'uvx --python ./python notes==1',
    'bunx notes@1.0.0',
  ])('%s keeps its runner', (line) => expect(readPinnedLine(line.split(' '))).toBeUndefined());

  test('is installed after consent, starts offline with its secret, and is the same server as its line', async () => {
    const box = await withPackages({}, ['.cursor', '.gemini']);
    const add = (flag) =>
      box.expect(0, `add a -c cursor ${flag} --secret API_KEY -- npx -y notes@1.0.0 serve`, { env: { API_KEY: KEY } });
    expect((await add('--dry-run')).stdout).toContain('# installs notes 1.0.0 with your npm');
    expect(box.installs()).toEqual([]);
    await add('--yes');
    box.offline();
    expect(await box.launch(box.entry())).toMatchObject({
      args: ['serve'],
      env: { VERSION: '1.0.0', API_KEY: KEY, PATH: expect.stringContaining('node_modules/.bin') },
    });
    expect([box.installs(), box.line().includes('npx')]).toEqual([['notes@1.0.0'], false]);
    const portable = { command: 'npx', args: ['-y', 'notes@1.0.0', 'serve'] };
    expect(box.json(MACHINE_FILE).mcpServers.a).toMatchObject(portable);
    expect((await box.expect(0, 'export')).json.mcpServers.a).toMatchObject(portable);

    box.write(GEMINI, { mcpServers: { a: { command: 'npx', args: ['notes@1.0.0', 'serve'], env: { API_KEY: KEY } } } });
    for (const command of ['setup --check', 'sync --yes', 'call a search -c cursor']) await box.expect(0, command);

    await box.expect(0, 'eject a -c cursor --yes --no-probe');
    expect(box.entry()).toMatchObject({ ...portable, command: `${box.bin}/npx` });
  });

  test('versions stand side by side for `undo`, and those that nothing needs go', async () => {
    const box = await withPackages({
      '4.0.0': { scripts: { postinstall: 'exit 1' } },
      '5.0.0': { files: { 'cli.js': 'process.exit(1)' } },
    });
    await box.expect(0, 'add a --yes -- npx -y notes@1.0.0');
    for (const [version, code] of [
      ['2.0.0', 0],
      ['3.0.0', 0],
      ['4.0.0', 1],
      ['5.0.0', 1],
    ]) {
      await box.publish(version);
      await box.expect(code, 'update --yes');
    }
    expect([await box.version(), box.installs(), box.read(MACHINE_FILE).includes('notes@3.0.0')]).toEqual([
      '3.0.0',
      ['notes@2.0.0', 'notes@3.0.0'],
      true,
    ]);
    box.offline();
    await box.expect(0, 'undo --yes');
    await box.expect(1, 'undo --yes');
    expect([await box.version(), box.installs()]).toEqual(['2.0.0', ['notes@2.0.0']]);
    await box.publish('1.0.0');
    await box.expect(0, 'undo --yes');
    expect(await box.version()).toBe('1.0.0');
    await box.expect(0, 'undo --yes');
    expect(box.installs()).toEqual([]);
  });

  test('data that a server keeps inside its package is not left behind by adoption, or deleted with its install', async () => {
    const box = await withPackages();
    const portable = { command: 'npx', args: ['-y', 'notes@1.0.0'] };
    box.write(CURSOR, { mcpServers: { a: portable } });
    await box.expect(0, 'call a search');
    const cached = box.write(`.npm/_npx/${fs.readdirSync(box.at('.npm/_npx'))[0]}/node_modules/notes/notes.db`, 'mine');
    await box.expect(0, 'setup --yes');
    expect([(await box.expect(3, 'update --pin --yes')).output.includes('notes.db'), box.installs()]).toEqual([
      true,
      [],
    ]);

    fs.rmSync(cached);
    await box.expect(0, 'update --pin --yes');
    const data = box.write(`${INSTALLS}/notes@1.0.0/node_modules/notes/notes.db`, 'mine');
    fs.rmSync(box.at(`${INSTALLS}/notes@1.0.0/start.cjs`));
    await box.expect(0, 'doctor --fix --yes');
    await box.publish('2.0.0');
    expect((await box.expect(0, 'update --yes')).stdout).toContain('notes.db');
    await box.expect(0, 'remove a --yes');
    expect(box.read(data)).toBe('mine');
  });

  test.each(['SIGINT', 'SIGKILL'])('%s during an install leaves the old version running', async (signal) => {
    const box = await withPackages({ '2.0.0': { scripts: { postinstall: 'echo > ~/waiting; sleep 2' } } });
    await box.expect(0, 'add a --yes -- npx -y notes@1.0.0');
    await box.publish('2.0.0');
    const { child, done } = box.start(binary, ['update', '--yes']);
    await expect.poll(() => box.exists('waiting'), { timeout: 60_000 }).toBe(true);
    child.kill(signal);
    await done;
    expect([await box.version(), box.installs().filter((name) => !name.startsWith('.'))]).toEqual([
      '1.0.0',
      ['notes@1.0.0'],
    ]);
    await box.expect(0, 'update --yes');
    expect([await box.version(), box.installs()]).toEqual(['2.0.0', ['notes@1.0.0', 'notes@2.0.0']]);
  });

  test.each([
    ['--no-install', () => {}, false],
    ['--no-probe', () => {}, true],
    ['--scope project --client cursor', () => {}, false],
    ['--scope local', (box) => box.write('p/.npmrc', ''), false],
    ['--env npm_config_fund=false', () => {}, false],
    [
      '--client claude-code',
      (box) =>
        box.write('root/etc/claude-code/managed-settings.json', {
          allowedMcpServers: [{ serverCommand: [`${box.bin}/npx`, '-y', 'notes@1.0.0'] }],
        }),
      false,
    ],
  ])('%s keeps the line, also at the next `setup`', async (flags, prepare, isInstalledLater) => {
    const box = await withPackages({}, ['.cursor', '.claude']);
    box.repo('p');
    box.env.MCPRIG_SYSTEM_ROOT = box.at('root');
    prepare(box);
    for (const command of [`add a --yes ${flags} -- npx -y notes@1.0.0`, 'setup --all --check', 'setup --all --yes'])
      await box.expect(0, command, { cwd: 'p' });
    expect(box.installs()).toEqual([]);
    await box.expect(0, 'update --pin --yes', { cwd: 'p' });
    expect(box.installs()).toEqual(isInstalledLater ? ['notes@1.0.0'] : []);
  });

  test.each(['its manifest', 'hand'])('an unpinned line from %s stays until `update --pin`', async (from) => {
    const box = await withPackages();
    if (from === 'hand') box.write(CURSOR, { mcpServers: { a: { command: 'npx', args: ['-y', 'notes', 'notes'] } } });
    else await box.expect(0, 'add a --yes -- npx -y notes notes');
    expect([(await box.expect(0, 'update --check --json')).json.unpinned, box.installs()]).toEqual([['a'], []]);
    await box.expect(0, 'update --pin --yes');
    expect([box.installs(), (await box.launch(box.entry())).args]).toEqual([['notes@1.0.0'], ['notes']]);

    await box.publish('2.0.0');
    box.mkdir('.gemini');
    for (const command of [
      'update --yes',
      'edit a --env K=v --yes',
      'sync --yes',
      'disable a --yes',
      'enable a --yes',
      'doctor',
    ])
      await box.expect(0, command);
    expect([await box.version(), box.line(GEMINI)]).toEqual(['2.0.0', box.line()]);
  });

  test.skipIf(!hasTerminal).each(['add a -- npx -y notes', 'setup'])('`%s` offers to pin', async (command) => {
    const box = await withPackages();
    if (command === 'setup') box.write(CURSOR, { mcpServers: { a: { command: 'npx', args: ['-y', 'notes@latest'] } } });
    const { code, output } = await session(box, command, [
      ['Pin a', 'y'],
      ['Try the servers', 'y'],
    ]);
    expect([code, box.installs(), box.json(MACHINE_FILE).mcpServers.a.args], output).toEqual([
      0,
      ['notes@1.0.0'],
      ['-y', 'notes@1.0.0'],
    ]);
  });

  test('a first install that fails leaves the runner to start it, and a program that is not a Node script starts too', async () => {
    const script = '#!/bin/sh\nexec node "${0%/*}/cli.js" "$@"\n';
    const box = await withPackages({ '1.0.0': { bin: { notes: 'run', other: 'cli.js' }, files: { run: script } } });
    await box.expect(0, 'add a --yes -- npx -y notes@1.0.0 x');
    expect((await box.launch(box.entry())).args).toEqual(['x']);
    for (const [name, body] of [
      ['npm', 'exit 1'],
      ['npx', `exec ${box.notes}`],
    ]) {
      fs.rmSync(`${box.bin}/${name}`);
      box.program(`${box.bin}/${name}`, '/bin/sh', body);
    }
    expect((await box.expect(0, 'add b --yes -- npx -y other@1.0.0')).stdout).toContain('uses npx or uvx instead');
    expect([box.json(CURSOR).mcpServers.b.command, box.installs()]).toEqual([`${box.bin}/npx`, ['notes@1.0.0']]);
  });

  test.each([
    ['missing-install', (box) => fs.rmSync(box.at('.local/share'), { recursive: true })],
    [
      'native-module',
      (box) => box.write(`${INSTALLS}/notes@1.0.0/node-abi`, box.read(`${INSTALLS}/notes@1.0.0/node-abi`) + 1),
    ],
    [
      'missing-interpreter',
      (box) => {
        box.env.PATH += `:${box.at('new')}`;
        box.link(process.execPath, 'new/node');
        fs.rmSync(`${box.bin}/node`);
      },
    ],
  ])('`doctor` explains %s, and --fix repairs it', async (code, damage) => {
    const box = await withPackages({ '1.0.0': { files: { 'build/addon.node': 'node_register_module' } } });
    await box.expect(0, 'add a --yes -- npx -y notes@1.0.0');
    damage(box);
    expect(await box.codes(1)).toEqual([code]);
    await box.expect(3, 'setup --check');
    await box.expect(2, 'doctor --fix');
    await box.expect(0, 'doctor --fix --yes');
    expect([await box.codes(0), await box.version(), box.installs()]).toEqual([[], '1.0.0', ['notes@1.0.0']]);
    await box.expect(0, 'setup --check');
  });
});
