import { parse } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';
import { hasTerminal, session } from '../support/terminal.ts';

const TOKEN = 'ghp_abcdefghijklmnopqrstuvwxyz0123456789';
const [CLAUDE, CURSOR, CODEX, GEMINI] = [
  '.claude.json',
  '.cursor/mcp.json',
  '.codex/config.toml',
  '.gemini/settings.json',
];
const inCodex = (box) => parse(box.read(CODEX)).mcp_servers;
const four = () => machine(['.claude', '.codex', '.cursor', '.gemini']);

function conflicting() {
  const box = machine(['.claude', '.codex']);
  box.write(CLAUDE, { mcpServers: { db: { command: 'notes', args: ['--prod'] }, other: { command: 'notes' } } });
  box.write(CURSOR, { mcpServers: { db: { command: 'notes', args: ['--staging', '--read-only'] } } });
  return box;
}

test('copies start with their credentials and show none; the source stays, and undo takes them back', async () => {
  const box = four();
  const npx = box.program(`${box.bin}/npx`);
  const env = { GITHUB_TOKEN: TOKEN, API_KEY: '${env:MY_KEY}' };
  box.write(CURSOR, {
    mcpServers: { gh: { command: 'npx', args: ['gh', '--api-key', 'sk-live-0123456789abcdef'], env } },
  });
  const before = box.files();
  const shell = { env: { MY_KEY: 'sk-shell-0123456789' } };
  const { output } = await box.expect(0, 'sync --yes', shell);

  expect(box.read(CURSOR)).toBe(before[CURSOR]);
  expect(output + [CLAUDE, CODEX, GEMINI].map(box.read)).not.toMatch(/ghp_|sk-live|sk-shell/);
  expect(output).toContain('process list');
  expect(box.json(CLAUDE).mcpServers.gh.env).toEqual({ API_KEY: '${MY_KEY}' });
  expect(inCodex(box).gh.args).toContain(npx);
  expect(await box.launch(inCodex(box).gh)).toMatchObject({
    args: ['gh', '--api-key', 'sk-live-0123456789abcdef'],
    env: { GITHUB_TOKEN: TOKEN, API_KEY: 'sk-shell-0123456789' },
  });
  for (const options of [shell, {}]) expect((await box.expect(0, 'sync', options)).stdout).toContain('Nothing to do.');
  await box.expect(0, 'undo --yes');
  expect(box.files()).toEqual(before);
});

test("with --client too, a set-up's server is copied through that set-up, and goes with it", async () => {
  const box = machine();
  await box.expect(0, 'add a --yes --no-probe -- notes');
  await box.expect(0, 'sync --client gemini --yes --no-probe');
  expect((await box.expect(0, 'list --json')).json.servers.map(({ managed }) => managed)).toEqual([true, true]);
  await box.expect(0, 'remove a --yes');
  expect((await box.expect(0, 'list --json')).json.servers).toEqual([]);
});

test("rotating the copies' secret says that the original keeps its own", async () => {
  const box = machine(['.codex']);
  box.write(CURSOR, { mcpServers: { gh: { command: box.notes, env: { GITHUB_TOKEN: TOKEN } } } });
  await box.expect(0, 'sync --yes --no-probe');
  const { stdout } = await box.expect(0, 'secret set gh GITHUB_TOKEN', { input: `${TOKEN}2` });
  expect(stdout).toMatch(/Cursor: .*its own GITHUB_TOKEN in plain text/);
});

test('restrictions, timeouts and login settings are carried, or the client is skipped with the reason', async () => {
  const box = four();
  box.write(CODEX, '[mcp_servers.slow]\ncommand = "notes"\ntool_timeout_sec = 120\ndisabled_tools = ["write"]\n');
  const wiki = { httpUrl: 'https://wiki.example/mcp', oauth: { enabled: true, clientId: 'abc' } };
  box.write(GEMINI, { mcpServers: { only: { command: 'notes', includeTools: ['search'] }, wiki } });
  box.write(CLAUDE, { mcpServers: { ruled: { command: 'notes' } } });
  box.write('.claude/settings.json', { permissions: { deny: ['mcp__ruled__write'] } });
  await box.expect(0, 'sync --yes --no-probe');

  expect(box.json(GEMINI).mcpServers.slow).toMatchObject({ timeout: 120_000, excludeTools: ['write'] });
  expect(box.json('.claude/settings.json').permissions.deny).toContain('mcp__slow__write');
  expect(inCodex(box)).toMatchObject({
    only: { enabled_tools: ['search'] },
    ruled: { disabled_tools: ['write'] },
    wiki: { oauth: { client_id: 'abc' } },
  });
  expect(Object.keys(box.json(CURSOR).mcpServers)).toEqual(['wiki']);
  expect((await box.expect(0, 'sync')).stdout).toMatch(
    /Skipped: Cursor: slow: it cannot take a list of denied tools\.\n/,
  );
  expect((await box.expect(0, 'export')).json).toMatchObject({
    mcpServers: { slow: { command: 'notes', timeout: 120 }, wiki: { login: { clientId: 'abc' } } },
    denyTools: { slow: ['write'], ruled: ['write'] },
    onlyTools: { only: ['search'] },
  });
});

test('a conflict is carried by export, and left by sync until --from settles it', async () => {
  const box = conflicting();
  const argsOf = () => [CLAUDE, CURSOR].map((file) => box.json(file).mcpServers.db.args[0]);
  const exported = await box.expect(0, 'export');
  expect(exported.json.mcpServers.db).toMatchObject({
    args: ['--prod'],
    clients: { cursor: { args: ['--staging', '--read-only'] } },
  });
  expect((await box.expect(3, 'sync --yes --no-probe')).stdout).toContain('mcprig sync db --from CLIENT');
  expect([argsOf(), Object.keys(inCodex(box))]).toEqual([['--prod', '--staging'], ['other']]);
  await box.expect(0, 'sync db --from cursor --yes --no-probe');
  expect([...argsOf(), inCodex(box).db.args[0]]).toEqual(['--staging', '--staging', '--staging']);
});

test("a set-up's server is spread by extending that set-up, and one that is off is not spread", async () => {
  const box = machine(['.codex']);
  box.write(CURSOR, { mcpServers: {} });
  box.write(CODEX, '[mcp_servers.idle]\ncommand = "notes"\nenabled = false\n');
  await box.expect(0, 'add notes --client cursor --secret API_KEY --yes --no-probe -- notes', {
    env: { API_KEY: TOKEN },
  });
  expect((await box.expect(0, 'sync --yes --no-probe')).stdout).toContain('idle is switched off, so');
  expect((await box.launch(inCodex(box).notes)).env.API_KEY).toBe(TOKEN);
  await box.expect(0, 'remove notes --yes');
  expect([Object.keys(inCodex(box)), box.json(CURSOR)]).toEqual([['idle'], { mcpServers: {} }]);
});

describe.runIf(hasTerminal)('in a terminal', () => {
  test('a conflict is a question', async () => {
    const box = conflicting();
    const answers = [
      ['Leave them as they are', '\x1b[B\r'],
      ['files?', 'y'],
    ];
    const { code, screen } = await session(box, 'sync db --no-probe', answers);
    expect([code, box.json(CLAUDE).mcpServers.db.args[0]], screen).toEqual([0, '--staging']);
  });

  test('with five clients the preview is a summary; d and --dry-run show the diff', async () => {
    const box = four();
    for (const file of ['.copilot/mcp-config.json', '.qwen/settings.json']) box.write(file, { mcpServers: {} });
    box.write(CURSOR, { mcpServers: { notes: { command: 'notes' } } });
    expect((await box.expect(0, 'sync --dry-run')).stdout).toContain('+[mcp_servers.notes]');
    const answers = [
      ['5 files?', 'd'],
      ['(Y/n)', 'y'],
    ];
    const { code, screen } = await session(box, 'sync --no-probe', answers);
    expect(code, screen).toBe(0);
    expect(screen.split('5 files?')[0]).toMatch(/^\+ add notes: Claude Code, Codex,(?![\s\S]*\+\+\+)/m);
  });
});

test.each([
  ['a repository', (box) => box.repo('app')],
  ['a plain folder', (box) => box.mkdir('app')],
])("a local server's copies in %s stay local, and the same as their original", async (_, make) => {
  const box = machine(['.claude', '.codex', '.cursor', '.continue']);
  make(box);
  const cwd = box.at('app');
  const db = { command: box.notes, env: { API_TOKEN: TOKEN } };
  box.write(CLAUDE, { projects: { [cwd]: { mcpServers: { db } } } });
  box.write(`app/${CURSOR}`, { mcpServers: { team: { command: 'notes' } } });
  const expectLocal = async (name) => {
    const { servers } = (await box.expect(0, 'list --json', { cwd })).json;
    expect(servers.map((each) => `${each.name} ${each.scope}`).sort()).toEqual([
      ...Array(4).fill(`${name} local`),
      'team project',
    ]);
    expect((await box.expect(0, `show ${name} --json`, { cwd })).json.differences).toEqual([]);
    const files = box.files();
    await box.expect(0, 'sync --yes --no-probe', { cwd });
    expect(box.files()).toEqual(files);
  };
  await box.expect(0, 'sync --yes --no-probe', { cwd });
  await expectLocal('db');
  expect((await box.expect(0, 'init --dry-run', { cwd })).stdout).toMatch(/"secrets": \[\s+\+\s+"API_TOKEN"/);

  for (const command of [
    'disable db',
    'enable db',
    'remove db',
    'undo',
    'edit db --rename new --env API_TOKEN=sk-new-0123456789',
  ])
    await box.expect(0, `${command} --yes`, { cwd });
  await expectLocal('new');
  expect((await box.launch(box.json(`app/${CURSOR}`).mcpServers.new, cwd)).env.API_TOKEN).toBe('sk-new-0123456789');

  await box.expect(0, 'remove new --yes', { cwd });
  box.write(`app/${CURSOR}`, { mcpServers: { new: { command: 'notes' } } });
  expect((await box.expect(0, 'list --json', { cwd })).json.servers).toMatchObject([{ scope: 'project' }]);
});

test('a second sync finds nothing to do, also for a respelled name and for SSE at an address that does not say so', async () => {
  const box = machine(['.claude', '.codex', '.cursor', '.config/opencode']);
  box.write(CLAUDE, {
    mcpServers: { 'my db': { command: box.notes }, old: { type: 'sse', url: 'https://w.example/events' } },
  });
  await box.expect(0, 'sync --yes --no-probe');
  expect(Object.keys(inCodex(box))).toEqual(['my_db', 'old']);
  const files = box.files();
  await box.expect(0, 'sync --yes --no-probe');
  expect(box.files()).toEqual(files);
  expect(Object.keys((await box.expect(0, 'export')).json.mcpServers)).toEqual(['my db', 'old']);
  await box.expect(0, ['remove', 'my db', '--yes']);
  expect(Object.keys(inCodex(box))).toEqual(['old']);
});

test('a copy never takes the place of another server that has its respelled name', async () => {
  const box = four();
  const [dotted, plain] = ['--dotted', '--plain'].map((flag) => ({ command: box.notes, args: [flag] }));
  box.write(CLAUDE, { mcpServers: { 'my db': dotted } });
  box.write(CODEX, `[mcp_servers.my_db]\ncommand = ${JSON.stringify(box.notes)}\nargs = ["--plain"]\n`);
  await box.expect(3, 'sync --yes --no-probe');
  box.write(CLAUDE, { mcpServers: { 'my db': dotted, my_db: plain } });
  expect((await box.expect(0, 'sync --yes --no-probe')).stdout).toContain('cannot tell this name from "my_db"');
  expect(inCodex(box)).toEqual({ my_db: plain });
  await box.expect(0, ['disable', 'my db', '--yes']);
  expect(inCodex(box)).toEqual({ my_db: plain });
});

test('sync takes the name that a client has respelled, as the other commands do', async () => {
  const box = four();
  box.write(CODEX, `[mcp_servers.my_db]\ncommand = ${JSON.stringify(box.notes)}\n`);
  await box.expect(0, ['sync', 'my db', '--yes', '--no-probe']);
  expect(Object.keys(box.json(CURSOR).mcpServers)).toEqual(['my_db']);
});

test("a set-up's server that no further client can take is no failure", async () => {
  const box = machine(['.codex']);
  box.write('m.json', { mcpServers: { db: { command: 'notes' } }, onlyTools: { db: ['read'] } });
  await box.expect(0, 'setup m.json --yes --no-probe');
  const files = box.files();
  expect((await box.expect(0, 'sync --client warp --yes')).stdout).toMatch(/Warp.*db.*tools/);
  expect(box.files()).toEqual(files);
});

test('a client that was named and cannot take the copy gives exit 3', async () => {
  const box = machine(['.gemini', '.cursor']);
  box.write('.gemini/settings.json', { mcpServers: { a: { command: box.notes, includeTools: ['search'] } } });
  await box.expect(0, 'sync --yes --no-probe');
  expect((await box.expect(3, 'sync --client cursor --yes --no-probe')).stdout).toContain('Skipped: Cursor');
});
