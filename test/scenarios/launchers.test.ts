import fs from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { machine } from '../support/in-process.ts';
import { isRunning, serverScript } from '../support/machine.ts';
import { makeVenv, python } from '../support/python.ts';
import { binary, MACHINE_FILE } from '../support/sandbox.ts';

const entry = (box) => box.json('.cursor/mcp.json').mcpServers.s;
const onPath = (box, ...folders) => ({ env: { PATH: [...folders.map(box.at), box.bin].join(':') } });

/** A script whose interpreter is not on any system's PATH, with that interpreter beside it. */
function toolchain(box, folder) {
  box.link(process.execPath, `${folder}/own-node`);
  return box.program(`${folder}/tool`, '/usr/bin/env own-node');
}

describe('a launcher', () => {
  test('under nvm gets its interpreter, also for what it starts, and a warning that it goes with its version', async () => {
    const box = machine();
    const folder = '.nvm/versions/node/v22.1.0/bin';
    const inner = toolchain(box, folder);
    box.program(
      `${folder}/runner`,
      '/usr/bin/env own-node',
      `require('child_process').spawnSync(${JSON.stringify(inner)}, { stdio: 'inherit' });`,
    );
    const { stdout } = await box.expect(0, 'add s --yes -- runner');
    expect(entry(box).args).toEqual(['run', '--path', box.at(folder), '--', box.at(`${folder}/runner`)]);
    expect((await box.launch(entry(box))).env.PATH).toBe(`${box.at(folder)}:/usr/bin:/bin`);
    expect(stdout).toContain('goes away with that version');
  });

  test.each([
    [
      'fnm',
      '.fnm/node-versions/v22/installation/bin',
      {
        'run/fnm_multishells/7_1': '.fnm/node-versions/v22/installation',
        '.fnm/aliases/default': '.fnm/node-versions/v22/installation',
      },
      'run/fnm_multishells/7_1/bin',
      '.fnm/aliases/default/bin',
    ],
    [
      'fnm with no alias',
      '.fnm/node-versions/v22/installation/bin',
      { 'run/fnm_multishells/7_1': '.fnm/node-versions/v22/installation' },
      'run/fnm_multishells/7_1/bin',
      '.fnm/node-versions/v22/installation/bin',
    ],
    [
      'Homebrew',
      'brew/Cellar/tool/1.0/bin',
      { 'brew/opt/tool': 'brew/Cellar/tool/1.0' },
      'brew/Cellar/tool/1.0/bin',
      'brew/opt/tool/bin',
    ],
    [
      'mise',
      'mise/installs/node/22.1.0/bin',
      { 'mise/installs/node/latest': 'mise/installs/node/22.1.0' },
      'mise/installs/node/22.1.0/bin',
      'mise/installs/node/latest/bin',
    ],
    [
      'Nix',
      'nix/store/abc-tool/bin',
      { '.nix-profile': 'nix/store/abc-tool' },
      'nix/store/abc-tool/bin',
      '.nix-profile/bin',
    ],
  ])('under %s is written by its lasting name', async (_, real, links, inPath, lasting) => {
    const box = machine();
    toolchain(box, real);
    for (const [link, target] of Object.entries(links)) box.link(box.at(target), link);
    await box.expect(0, 'add s --yes -- tool', onPath(box, inPath));
    expect(entry(box).args).toEqual(['run', '--path', box.at(lasting), '--', box.at(`${lasting}/tool`)]);
  });

  test.each(['.volta/bin', '.local/bin'])(
    'that is a link in %s is found off PATH, and not followed',
    async (folder) => {
      const box = machine();
      const link = box.link(box.notes, `${folder}/tool`);
      await box.expect(0, 'add s --yes -- tool');
      expect(entry(box).command).toBe(link);
    },
  );

  test("that is an asdf shim gets asdf's folder", async () => {
    const box = machine();
    box.program('.asdf/bin/asdf');
    box.program('.asdf/shims/tool', '/bin/sh', 'exec asdf exec tool "$@"');
    await box.expect(0, 'add s --yes -- tool');
    expect(box.starts()[0].args).toEqual(['exec', 'tool']);
  });

  test('is looked for beside the interpreter that a link on PATH points to', async () => {
    const box = machine();
    box.link(box.link(process.execPath, 'venv/bin/python3'), `${box.bin}/python3`);
    const script = box.program('venv/bin/tool');
    await box.expect(0, 'add s --yes -- tool');
    expect(entry(box).command).toBe(script);
  });

  test.runIf(python)("that is a venv's python keeps its venv, and doctor sees when that breaks", async () => {
    const box = machine();
    const interpreter = makeVenv(box, 'venv');
    await box.expect(0, 'add s --yes -- python -m recall', onPath(box, 'venv/bin'));
    expect(entry(box).command).toBe(interpreter);
    expect((await box.expect(0, 'doctor s --probe-mcp')).stdout).toContain('1 tool, protocol 2025-06-18');
    fs.rmSync(interpreter);
    fs.symlinkSync('/gone/python3', interpreter);
    expect((await box.expect(1, 'doctor s')).stdout).toContain('(venv) ~/venv is broken');
  });

  test('in a cache is passed over on PATH and refused by path', async () => {
    const box = machine();
    const cached = box.program('.npm/_npx/abc/node_modules/.bin/notes');
    await box.expect(0, 'add s --yes -- notes', onPath(box, '.npm/_npx/abc/node_modules/.bin'));
    expect(entry(box).command).toBe(box.notes);
    expect((await box.expect(1, ['add', 's', '--yes', '--', cached])).stderr).toContain('is in a cache');
  });

  test('that was recorded stays while it works; a dead one is resolved again, and --force resolves all', async () => {
    const box = machine();
    const [first, second] = [box.program('one/notes'), box.program('two/notes')];
    await box.expect(0, 'add s --yes -- notes', onPath(box, 'one'));
    await box.expect(0, 'setup --check', onPath(box, 'two'));
    expect(entry(box).command).toBe(first);
    fs.rmSync(first);
    await box.expect(3, 'setup --check', onPath(box, 'two'));
    await box.expect(0, 'setup --yes', onPath(box, 'two'));
    expect(entry(box).command).toBe(second);
    await box.expect(0, 'setup --yes --force');
    expect(entry(box).command).toBe(box.notes);
  });

  test('may be a list, and a script beside the manifest is named in full', async () => {
    const box = machine();
    const script = box.write('tool/server.cjs', fs.readFileSync(serverScript));
    box.write('tool/m.json', { mcpServers: { s: { command: ['absent', process.execPath], args: ['server.cjs'] } } });
    await box.expect(0, 'setup tool/m.json --yes');
    expect(entry(box)).toMatchObject({ command: process.execPath, args: [script] });
  });

  test('mcprig run from a temporary folder names a copy of itself', async () => {
    const box = machine([], { API_KEY: 'sk-live-12345' });
    const temporary = `${box.base}/mcprig`;
    fs.copyFileSync(binary, temporary);
    await box.start(temporary, 'add s --client cursor --secret API_KEY --yes -- notes'.split(' '), {
      env: { TMPDIR: box.base },
    }).done;
    fs.rmSync(temporary);
    expect(entry(box).command).toBe(box.at('.local/share/mcprig/bin/mcprig'));
    expect((await box.launch(entry(box))).env.API_KEY).toBe('sk-live-12345');
  });
});

describe('a bad server', () => {
  test.each([
    ['prints a banner', 'banner', 0, /prints text on standard output.*Notes server v1/],
    ['leaves children', 'children', 0, /answered in/],
    ['hangs', 'hang children', 1, /did not answer within 2 s[\s\S]*--timeout/],
    ['exits and leaves children', 'crash children', 1, /exited with code 7/],
    ['floods its output', 'flood', 1, /limit of 16 MiB/],
  ])('that %s is told of, and its whole process group is ended', async (_, mode, code, message) => {
    const box = machine();
    const timeout = mode.includes('hang') ? '2' : '60';
    expect(
      (await box.expect(code, ['add', 's', '--yes', '--timeout', timeout, '--env', `MODE=${mode}`, '--', 'notes']))
        .output,
    ).toMatch(message);
    await vi.waitUntil(() => box.starts().every(({ pid, child }) => !isRunning(pid) && !isRunning(child)), {
      timeout: 30_000,
    });
  });

  test('Ctrl-C during the probe exits 130, ends the server and writes nothing', async () => {
    const box = machine();
    const { child, done } = box.start(binary, 'add s --yes --env MODE=hang -- notes'.split(' '));
    await vi.waitUntil(() => box.starts().length > 0, { timeout: 60_000 });
    child.kill('SIGINT');
    expect([(await done).code, box.files()]).toEqual([130, {}]);
    await vi.waitUntil(() => !isRunning(box.starts()[0].pid), { timeout: 30_000 });
  });

  test("that needs this shell's container settings fails in a client that does not pass them on", async () => {
    const box = machine(['.cursor', '.claude'], { DOCKER_HOST: 'unix:///run/docker.sock' });
    const { json } = await box.expect(1, 'add s --yes --json --env NEEDS=DOCKER_HOST -- notes');
    expect(json.errors).toMatchObject([{ code: 'needs-shell-variables', client: 'cursor' }]);
    expect(json.probes).toMatchObject([{ status: 'verified', clients: ['claude-code'] }]);
    expect([box.exists('.cursor/mcp.json'), box.exists('.claude.json')]).toEqual([false, true]);
  });

  test("that fails is not started again with the shell's other variables", async () => {
    const box = machine(['.claude'], { CLOUD_TOKEN: 'from-the-shell', HTTPS_PROXY: 'http://127.0.0.1:9' });
    await box.expect(1, 'add s --yes --env NEEDS=CLOUD_TOKEN -- notes');
    expect(box.starts().at(-1).env.HTTPS_PROXY).toBe('http://127.0.0.1:9');
    expect(JSON.stringify(box.starts())).not.toContain('from-the-shell');
  });

  test('that speaks only the new revision fails for the clients that do not', async () => {
    const box = machine(['.claude', '.gemini']);
    expect((await box.expect(1, 'add s --yes --env MODE=new-only -- notes')).stderr).toMatch(
      /Gemini CLI: s speaks only protocol revision 2026-07-28/,
    );
    expect(Object.keys(box.files())).toEqual(['.claude.json', MACHINE_FILE]);
  });
});
