// Where a client does something of its own with an entry. test/real-clients shows that those that can be run do so.

import fs from 'node:fs';
import { load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';
import { serverScript } from '../support/machine.ts';
import { app, MACHINE_FILE } from '../support/sandbox.ts';

const quick = '--yes --no-probe';
const code = app('Code/User');
const faults = ({ json }) => json.checks.filter(({ status, name }) => /warn|fail/.test(status) && name !== 'mcprig');

test("Augment's line is quoted for its shell, and doctor starts an unquoted one as Augment would", async () => {
  const box = machine(['.augment']);
  const args = ['two words', '$(echo RAN)', "it's", ''];
  await box.expect(0, ['add', 'notes', '--yes', '--', 'notes', ...args]);
  box.change('.augment/settings.json', ({ mcpServers }) => {
    mcpServers.raw = { command: box.notes, args: ['two words', '$(echo RAN)'] };
  });
  await box.expect(0, 'doctor raw --probe-mcp');
  expect([box.starts()[0].args, box.starts().at(-1).args]).toEqual([args, ['two', 'words', 'RAN']]);
});

test('Cursor gets no command that it would split, and doctor finds one', async () => {
  const box = machine();
  const program = box.program('my tools/notes');
  await box.expect(0, ['add', 'notes', '--yes', '--', program]);
  expect(box.json('.cursor/mcp.json').mcpServers.notes.args).toEqual(['run', '--', program]);
  box.change('.cursor/mcp.json', ({ mcpServers }) => Object.assign(mcpServers, { raw: { command: program } }));
  expect(faults(await box.expect(1, 'doctor --json'))).toMatchObject([{ name: 'raw in Cursor (user)' }]);
});

test("Continue's new entries go to config.yaml once that exists, and older ones follow with --force", async () => {
  const box = machine(['.continue']);
  const names = () => load(box.read('.continue/config.yaml')).mcpServers.map(({ name }) => name);
  expect((await box.expect(0, `add a ${quick} -- notes`)).stdout).toContain('editor extension');
  box.write('.continue/config.yaml', 'name: mine\n');
  await box.expect(0, 'setup --check --all');
  await box.expect(0, `add b ${quick} -- notes`);
  expect(names()).toEqual(['b']);
  await box.expect(0, `setup --all --force ${quick}`);
  expect([names(), box.exists('.continue/mcpServers/mcprig.yaml')]).toEqual([['b', 'a'], false]);
});

test("a project's entry comes with what each client does about it", async () => {
  const box = machine(['.factory', '.kimi-code', '.config/amp']);
  box.program(`${box.bin}/crush`);
  box.write('.gemini/settings.json', { mcp: { allowed: ['other'] } });
  const cwd = box.repo('p');
  await box.expect(0, `add notes ${quick} -- notes`);
  const { stdout } = await box.expect(0, `add notes --scope local ${quick} -- notes`, { cwd });
  for (const text of [
    'Crush merges it with the user-scope',
    'Start kimi in this project',
    'amp mcp approve notes',
    'mcp.allowed',
  ])
    expect(stdout).toContain(text);
  expect(faults(await box.expect(0, 'doctor --client droid --json', { cwd }))).toMatchObject([
    { name: 'notes in Factory Droid (user)', code: 'shadowed' },
  ]);
});

test('a restriction is written only where it holds, and is read back from the rules', async () => {
  const box = machine(['.config/opencode', '.config/crush', '.openclaw']);
  box.write('m.json', { mcpServers: { notes: { command: 'notes' } }, onlyTools: { notes: ['search'] } });
  expect((await box.expect(0, `setup m.json ${quick}`)).stdout).toMatch(/Skipped: Crush: notes: .*only tools/);
  expect(Object.entries(box.json('.config/opencode/opencode.json').tools)).toEqual([
    ['notes_*', false],
    ['notes_search', true],
  ]);
  expect(box.json('.openclaw/openclaw.json').mcp.servers.notes.toolFilter).toEqual({ include: ['search'] });
  box.mkdir('.gemini');
  fs.rmSync(box.at('.local/state'), { recursive: true });
  await box.expect(0, `sync ${quick}`);
  expect(box.json('.gemini/settings.json').mcpServers.notes.includeTools).toEqual(['search']);
});

test("Windsurf, Kiro and Goose get a remote entry in their docs' spelling", async () => {
  const box = machine(['.codeium/windsurf', '.kiro', '.config/goose']);
  const wiki = { url: 'https://wiki.example/mcp', headers: { Authorization: 'Bearer ${KEY}' } };
  box.write('m.json', { mcpServers: { wiki } });
  expect((await box.expect(0, `setup m.json ${quick}`)).stdout).toContain("If Kiro's CLI gets a 401");
  expect(box.json('.codeium/windsurf/mcp_config.json').mcpServers.wiki.headers.Authorization).toBe('Bearer ${env:KEY}');
  expect(box.json('.kiro/settings/mcp.json').mcpServers.wiki).toEqual(wiki);
  expect(load(box.read('.config/goose/config.yaml')).extensions.wiki).toHaveProperty('description');
});

describe('VS Code', () => {
  test('raises no alarm for a type that it rewrote, a leading ~/ or a program on the login PATH', async () => {
    const box = machine([code]);
    await box.expect(0, `add wiki ${quick} --transport sse --url https://wiki.example/events`);
    const own = { home: { command: '~/notes' }, bare: { command: 'notes', env: { PATH: '/more' } } };
    box.program('notes');
    box.change(`${code}/mcp.json`, ({ servers }) => Object.assign(Object.assign(servers, own).wiki, { type: 'http' }));
    await box.expect(0, 'setup --check --all');
    expect(faults(await box.expect(0, 'doctor --json'))).toEqual([]);
    await box.expect(0, 'remove wiki --yes');
    expect(box.json(`${code}/mcp.json`).servers).toEqual(own);
  });

  test('and Zed get the entry in each file that a window reads, and in no other', async () => {
    const profiles = '.var/app/com.visualstudio.code/config/Code/User';
    const folders = ['.var/app/dev.zed.Zed/config/zed', '.vscode-server/data'];
    const box = machine([...folders, ...['own', 'shared', 'deleted'].map((id) => `${profiles}/profiles/${id}`)]);
    const userDataProfiles = [{ location: 'own' }, { location: 'shared', useDefaultFlags: { mcp: true } }];
    box.write(`${profiles}/globalStorage/storage.json`, { userDataProfiles });
    const before = box.files();
    await box.expect(0, `add notes ${quick} -- notes`);
    expect(Object.keys(box.files()).filter((file) => !(file in before))).toEqual([
      MACHINE_FILE,
      `${profiles}/mcp.json`,
      `${profiles}/profiles/own/mcp.json`,
      '.var/app/dev.zed.Zed/config/zed/settings.json',
      '.vscode-server/data/User/mcp.json',
    ]);
    expect((await box.expect(0, 'list --json')).json.servers).toHaveLength(4);
    await box.expect(0, 'remove notes --yes');
    expect(box.files()).toEqual(before);
  });
});

describe('hooks', () => {
  test("have one group for each of Gemini's values, a line for each of Copilot's shells, and Cursor's setting named", async () => {
    const box = machine([]);
    const cwd = box.repo('p');
    const hooks = [{ event: 'session-start', matcher: 'startup|resume', command: 'notes', args: ["it's"] }];
    box.write('p/mcprig.json', { hooks });
    await box.expect(0, 'setup --scope project --client gemini,copilot --yes', { cwd });
    expect(box.json('p/.gemini/settings.json').hooks.SessionStart.map(({ matcher }) => matcher)).toEqual([
      'startup',
      'resume',
    ]);
    expect(box.json('p/.github/hooks/mcprig.json').hooks.sessionStart).toMatchObject([
      { bash: `notes 'it'\\''s'`, powershell: "& notes 'it''s'" },
    ]);
    const { stdout } = await box.expect(0, 'setup --scope user --client claude-code,cursor --yes', { cwd });
    expect(stdout).toContain('third-party');
  });

  test('that are dead are faults, and so are servers in settings.json', async () => {
    const box = machine(['.claude']);
    const cwd = box.repo('p');
    box.program('p/here.sh');
    const dead = ['$HOME/hooks/gone.py', 'no-such-tool hook', '"$CLAUDE_PROJECT_DIR"/gone.sh', 'sh "${HOME}/gone.sh"'];
    const alive = ['"$CLAUDE_PROJECT_DIR"/here.sh', 'cd x && make', 'notes hook', 'maybe || true', '$TOOL', '[ -f x ]'];
    const hooks = [...dead, ...alive].map((command) => ({ type: 'command', command }));
    box.write('p/.claude/settings.json', { hooks: { Stop: [{ hooks }] }, mcpServers: { stray: { command: 'notes' } } });
    expect(faults(await box.expect(1, 'doctor --json', { cwd })).map(({ detail }) => detail)).toEqual(
      ['~/hooks/gone.py', 'no-such-tool', '~/p/gone.sh', '~/gone.sh', 'never reads'].map((text) =>
        expect.stringContaining(text),
      ),
    );
  });
});

describe('a launch', () => {
  test("with a script in npx's cache is refused, and doctor sees one and its loss", async () => {
    const box = machine();
    const script = box.program('.npm/_npx/1a2b/node_modules/.bin/notes');
    const args = ['--no-warnings', script];
    expect((await box.expect(1, ['add', 'a', '--yes', '--', process.execPath, ...args])).stderr).toContain(
      'in a cache',
    );
    box.write('.cursor/mcp.json', { mcpServers: { a: { command: process.execPath, args } } });
    expect(faults(await box.expect(0, 'doctor --json'))).toMatchObject([{ code: 'temporary-path' }]);
    fs.rmSync(script);
    expect(faults(await box.expect(1, 'doctor --json'))).toMatchObject([{ code: 'missing-script' }]);
  });

  test("is timed against the client's limit once its caches are warm", async () => {
    const box = machine(['.codex']);
    const serve = `() => require(${JSON.stringify(serverScript)})`;
    const setup = (name, delay, startupTimeout) => {
      const command = box.program(name, undefined, `setTimeout(${serve}, ${delay});`);
      return box.run(['setup', box.write('m.json', { mcpServers: { [name]: { command, startupTimeout } } }), '--yes']);
    };
    const cold = await setup('cold', `require('fs').existsSync(process.env.HOME + '/../starts') ? 0 : 3000`, 3);
    expect([cold.code, box.starts().length]).toEqual([0, 2]);
    expect(await setup('slow', 1000, 1)).toMatchObject({ code: 1, stderr: expect.stringContaining('Codex waits 1 s') });
  });

  test('by an asdf shim that has a version only in the project is the real program', async () => {
    const box = machine();
    const cwd = box.repo('p');
    box.write('p/.tool-versions', 'nodejs 22.1.0\n');
    box.program('.asdf/shims/tool', '/bin/sh', '# asdf-plugin: nodejs 20.0.0\n# asdf-plugin: nodejs 22.1.0\nexit 126');
    const [, real] = ['20.0.0', '22.1.0'].map((version) => box.program(`.asdf/installs/nodejs/${version}/bin/tool`));
    await box.expect(0, 'add tool --yes -- tool', { cwd });
    expect(box.json('.cursor/mcp.json').mcpServers.tool.command).toBe(real);
  });
});
