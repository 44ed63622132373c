// Commands in combination: each leaves the machine as `setup` would.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { withRegistry } from '../registry/stand-in.ts';
import { machine } from '../support/in-process.ts';
import { app, binary } from '../support/sandbox.ts';

const YES = '--yes --no-probe';
const CURSOR = '.cursor/mcp.json';
const notes = { command: 'notes' };

/** The same machine with a team's manifest in the repository `p`, where `inProject` runs. */
function withTeam(box, manifest, local?) {
  box.link(binary, `${box.bin}/mcprig`);
  box.repo('p');
  box.write('p/mcprig.json', { scope: 'project', ...manifest });
  if (local) box.write('p/mcprig.local.json', local);
  return { ...box, inProject: (code, args, options = {}) => box.expect(code, args, { cwd: 'p', ...options }) };
}

test("a rename carries rules, matchers, allow lists and other projects' switches, and undo takes all back", async () => {
  const box = machine([]);
  const servers = { mcpServers: { db: { command: box.notes } } };
  const other = box.repo('other');
  box.write('.claude.json', { ...servers, projects: { [other]: { disabledMcpServers: ['db'] } } });
  box.write('.claude/settings.json', {
    permissions: { ask: ['mcp__db__write'] },
    hooks: { PreToolUse: [{ matcher: 'mcp__db__.*', hooks: [{ type: 'command', command: 'guard' }] }] },
  });
  box.write('other/.claude/settings.json', { permissions: { deny: ['mcp__db__drop'] } });
  box.write('.gemini/settings.json', { ...servers, mcp: { allowed: ['db'] } });
  const before = box.files();
  await box.expect(0, `edit db --rename pg ${YES}`);
  for (const file of ['.claude.json', '.claude/settings.json', '.gemini/settings.json'])
    expect(box.read(file)).toBe(before[file].replaceAll(/(?<=["_])db(?=["_])/g, 'pg'));
  expect(box.read('other/.claude/settings.json')).toBe(before['other/.claude/settings.json']);
  expect(box.json('other/.claude/settings.local.json').permissions.deny).toEqual(['mcp__pg__drop']);
  await box.expect(0, 'undo --yes');
  expect(box.files()).toEqual(before);
});

test("a second run finishes a rename that failed for one client, its manifest's hook included", async () => {
  const box = machine(['.codex', '.cursor']);
  box.write('m.json', {
    mcpServers: { a: notes },
    hooks: [{ event: 'pre-tool', command: 'notes', matcher: 'mcp__a__.*' }],
  });
  await box.expect(0, `setup m.json ${YES}`);
  fs.chmodSync(box.at('.codex/config.toml'), 0o444);
  await box.expect(1, `edit a --rename z ${YES}`);
  fs.chmodSync(box.at('.codex/config.toml'), 0o644);
  await box.expect(0, `edit a --rename z ${YES}`);
  expect(
    box
      .json('.codex/hooks.json')
      .hooks.PreToolUse.map(({ matcher }) => matcher)
      .filter(Boolean),
  ).toEqual(['mcp__z__.*']);
  await box.expect(0, 'setup m.json --check');
});

test('an edit, a rename and two undos give the original bytes', async () => {
  const box = machine();
  box.write(CURSOR, { mcpServers: { a: notes } });
  const before = box.files();
  for (const args of [`edit a --env L=5 ${YES}`, `edit a --rename b ${YES}`, 'undo --yes', 'undo --yes'])
    await box.expect(0, args);
  expect(box.files()).toEqual(before);
});

test("in a fresh clone, a rename changes the manifest, the lock and the user's overrides", async () => {
  const box = withTeam(machine(['.claude']), {
    clients: ['claude-code', 'cursor'],
    mcpServers: { a: notes, b: { ...notes, secrets: ['API_KEY'] } },
  });
  await box.inProject(0, `setup ${YES}`);
  fs.rmSync(box.at('.local/state'), { recursive: true });
  box.write('p/mcprig.local.json', { mcpServers: { a: { env: { MINE: '1' } } } });
  await box.inProject(0, 'edit a --rename z --yes');
  expect(Object.keys(box.json('p/mcprig.local.json').mcpServers)).toEqual(['z']);
  expect(box.read('p/mcprig.lock')).not.toContain('server a');
  await box.inProject(0, `setup ${YES}`);
  for (const file of ['mcprig.json', '.mcp.json', CURSOR])
    expect(Object.keys(box.json(`p/${file}`).mcpServers)).toEqual(['z', 'b']);
});

test('an update leaves an override that has no version, and changes each layer that has one', async () => {
  const server = (version) => ({
    command: 'npx',
    args: ['-y', `p@${version}`, '--read-only'],
    clients: { cursor: { args: [`p@${version}`] } },
  });
  const local = { mcpServers: { a: { env: { MINE: '1' } } } };
  const box = withTeam(
    (await withRegistry(['.claude'])).box,
    { clients: ['claude-code', 'cursor'], mcpServers: { a: server('1.0.0') } },
    local,
  );
  await box.inProject(0, `setup ${YES}`);
  box.write('newest', '1.1.0');
  await box.inProject(0, `update ${YES}`);
  expect([box.json('p/mcprig.json').mcpServers.a, box.json('p/mcprig.local.json')]).toEqual([server('1.1.0'), local]);
  expect(box.json('.claude.json').projects[box.at('p')].mcpServers.a.args).toEqual(server('1.1.0').args);
  await box.inProject(0, 'setup --check');
});

test('a command that names a server neither starts the others nor agrees to their changes', async () => {
  const box = withTeam(machine([]), { clients: ['cursor'], mcpServers: { a: notes, b: { command: 'absent' } } });
  await box.inProject(0, `setup ${YES}`);
  box.change('p/mcprig.json', ({ mcpServers }) => Object.assign(mcpServers, { pulled: notes }));
  await box.inProject(0, 'edit a --env L=1 --yes');
  expect([Object.keys(box.json(`p/${CURSOR}`).mcpServers), box.starts().length]).toEqual([['a', 'b'], 1]);
  expect((await box.inProject(0, 'setup --dry-run')).stdout).toContain(
    'is different from the version that you approved',
  );
});

test('an override for a server that the team dropped is ignored, and one that a client cannot follow is exit 3', async () => {
  const box = withTeam(
    machine(['.codex']),
    { clients: ['codex'], mcpServers: { a: notes } },
    { denyTools: { dropped: ['write'] } },
  );
  await box.inProject(0, `setup ${YES}`);
  box.write('p/mcprig.local.json', { denyTools: { a: ['write'] } });
  await box.inProject(3, 'setup --check');
  box.write('p/mcprig.local.json', {});
  box.change('p/mcprig.json', ({ mcpServers }) =>
    Object.assign(mcpServers.a, { platforms: { [process.platform]: false } }),
  );
  await box.inProject(3, 'setup --check');
});

test('with no lock, a check notices a new server that has denied tools', async () => {
  const box = withTeam(machine([]), { clients: ['codex'], mcpServers: { a: notes } });
  await box.inProject(0, `setup ${YES}`);
  fs.rmSync(box.at('p/mcprig.lock'));
  box.change('p/mcprig.json', (manifest) =>
    Object.assign(manifest, { mcpServers: { a: notes, b: notes }, denyTools: { b: ['x'] } }),
  );
  await box.inProject(3, 'setup --check');
});

test("a key for a team's server is stored, or the exit code says that it is not", async () => {
  const wiki = { url: 'https://wiki.example/mcp', headers: { 'X-Key': '${KEY}' } };
  const box = withTeam(machine([]), { clients: ['cursor'], mcpServers: { wiki } });
  await box.inProject(0, `setup ${YES}`);
  const input = 'sk-live-0123456789';
  await box.inProject(3, `secret set wiki KEY ${YES}`, { input });
  await box.inProject(0, `secret set wiki KEY --scope project ${YES}`, { input });
  expect(box.holding(input, '.config/mcprig')).toHaveLength(1);
  expect(box.json(`p/${CURSOR}`).mcpServers.wiki.args).toContain('bridge');
  await box.inProject(0, 'setup --check');
  fs.rmSync(box.at('.local/state'), { recursive: true });
  await box.inProject(0, 'setup --check');
});

test.each([
  [['disable a b', 'enable a b']],
  [['disable a', 'disable b', 'enable a b']],
  [['disable a', 'disable b', 'enable a', 'enable b']],
  [['disable b', 'disable a', 'enable b', 'enable a']],
  [['disable a b', 'enable b', 'enable a']],
])('Continue has its order and comments back after %j', async (commands) => {
  const box = machine([]);
  const text = `name: mine\nmcpServers:\n${['a', 'b', 'z'].map((name) => `  - name: ${name} # about ${name}\n    # Why\n    command: 'notes'\n`).join('')}`;
  box.write('.continue/config.yaml', text);
  for (const command of commands) await box.expect(0, `${command} ${YES}`);
  expect(box.read('.continue/config.yaml')).toBe(text);
});

test('rules are not copied into the file that they come from', async () => {
  const box = withTeam(machine([]), { name: 'kit', clients: ['claude-code', 'codex'], rules: 'CLAUDE.md' });
  box.write('p/CLAUDE.md', 'Be brief.\n');
  await box.inProject(0, `setup ${YES}`);
  expect([box.read('p/CLAUDE.md'), box.read('p/AGENTS.md')]).toEqual([
    'Be brief.\n',
    expect.stringContaining('Be brief.'),
  ]);
  await box.inProject(0, 'setup --check');
});

test('a manifest with only settings is no server, though one of them has a command', async () => {
  const box = machine(['.claude']);
  const settings = { statusLine: { type: 'command', command: 'notes' } };
  box.write('m.json', { settings: { 'claude-code': settings } });
  await box.expect(0, 'setup m.json --yes');
  expect([box.json('.claude/settings.json'), box.starts()]).toEqual([settings, []]);
});

test("sync writes each of VS Code's profiles, as add does", async () => {
  const box = machine([app('Code/User/profiles/work')]);
  box.write(app('Code/User/globalStorage/storage.json'), { userDataProfiles: [{ location: 'work' }] });
  box.write(CURSOR, { mcpServers: { mine: { command: box.notes } } });
  await box.expect(0, `add added ${YES} -- notes`);
  await box.expect(0, `sync ${YES}`);
  for (const file of ['mcp.json', 'profiles/work/mcp.json'])
    expect(Object.keys(box.json(app(`Code/User/${file}`)).servers)).toEqual(['added', 'mine']);
});

test('overwriting a hand edit does not allow a key over plain HTTP', async () => {
  const box = machine(['.cursor'], { KEY: 'sk-live-0123456789' });
  const wiki = (host) => ({ url: `http://${host}.example/mcp`, headers: { 'X-Key': '${input:KEY}' } });
  const write = (mcpServers) => box.write('m.json', { inputs: { KEY: { secret: true } }, mcpServers });
  write({ a: notes });
  await box.expect(0, `setup m.json ${YES}`);
  write({ a: notes, wiki: wiki('wiki') });
  expect((await box.expect(2, `setup m.json --force ${YES}`)).stderr).toContain('--allow-http');
  await box.expect(0, `setup m.json --allow-http ${YES}`);
  await box.expect(0, `setup m.json ${YES}`);
  write({ wiki: wiki('wiki'), other: { ...wiki('other'), headers: { 'X-Key': '${OTHER}' } } });
  await box.expect(0, `setup m.json ${YES}`);
  await box.expect(2, `setup m.json --secret OTHER --force ${YES}`, { env: { OTHER: 'sk-live-other-1' } });
});

test('a key that is given for a disabled server is stored for when it is enabled', async () => {
  const box = machine(['.codex']);
  box.write('m.json', { mcpServers: { a: notes } });
  await box.expect(0, `setup m.json ${YES}`);
  box.write('m.json', { mcpServers: { a: { ...notes, disabled: true } } });
  await box.expect(0, `setup m.json ${YES}`);
  await box.expect(0, `edit a --env API_KEY=sk-live-0123456789 ${YES}`);
  await box.expect(0, 'enable a --yes');
  expect(box.starts().at(-1).env.API_KEY).toBe('sk-live-0123456789');
  await box.expect(0, 'setup --check');
});

test('a fresh clone is updated, edited for one client, and renamed in two runs', async () => {
  const mcpServers = { a: { command: 'npx', args: ['p@1.0.0'] }, b: { ...notes, clients: { cursor: false } } };
  const box = withTeam((await withRegistry([])).box, { clients: ['codex', 'cursor'], mcpServers });
  const inClone = (code, args) => {
    fs.rmSync(box.at('.local/state'), { recursive: true });
    return box.inProject(code, args);
  };
  await box.inProject(0, `setup ${YES}`);
  await inClone(0, `edit b --env L=1 --client codex ${YES}`);
  await box.inProject(0, 'setup --check');

  box.write('newest', '1.1.0');
  expect((await inClone(3, 'update --check')).output).toContain('is skipped, since');
  await box.inProject(0, `update ${YES}`);
  expect(box.json('p/mcprig.json').mcpServers.a.args).toEqual(['p@1.1.0']);

  fs.chmodSync(box.at(`p/${CURSOR}`), 0o444);
  await inClone(1, `edit a --rename z ${YES}`);
  fs.chmodSync(box.at(`p/${CURSOR}`), 0o644);
  await box.inProject(0, `edit a --rename z ${YES}`);
  expect(Object.keys(box.json(`p/${CURSOR}`).mcpServers)).toEqual(['z']);
  await box.inProject(0, 'setup --check');
});

test("clients that have different keys for one server never get each other's", async () => {
  const box = withTeam(machine([]), {});
  fs.rmSync(box.at('p/mcprig.json'));
  const entry = (word) => ({ command: 'notes', args: [word], env: { API_KEY: `sk-live-0123456789-${word}` } });
  box.write('p/.mcp.json', { mcpServers: { a: entry('one'), b: notes } });
  box.write(`p/${CURSOR}`, { mcpServers: { a: entry('two') } });
  await box.inProject(3, 'init --yes');
  expect(box.json('p/mcprig.json').mcpServers.a).toMatchObject({ args: ['one'], clients: { cursor: false } });
  const { steps } = (await box.inProject(3, 'migrate plan --json')).json;
  await box.inProject(0, `migrate apply ${YES} --id ${steps.map(({ id }) => id)}`);
  for (const [file, word] of [
    ['.mcp.json', 'one'],
    [CURSOR, 'two'],
  ]) {
    const { env } = await box.launch({ ...box.json(`p/${file}`).mcpServers.a, env: { PATH: box.env.PATH } }, 'p');
    expect(env.API_KEY).toBe(entry(word).env.API_KEY);
  }
});
