import fs from 'node:fs';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';
import { realServer } from '../support/machine.ts';
import { app, fixture } from '../support/sandbox.ts';

const desktop = app('Claude/claude_desktop_config.json');
const about = ({ json }, name) => json.checks.filter((check) => check.name.startsWith(`${name} in`));

describe('doctor', () => {
  test('names the fault of each entry and its fix, and neither changes nor starts anything', async () => {
    const box = machine([]);
    const cases = {
      good: [{ command: box.notes }, 'ok', /no problem/],
      missing: [{ command: '/gone/notes' }, 'fail', /does not exist/],
      locked: [{ command: box.write('locked', '#!/bin/sh\n', 0o644) }, 'fail', /not executable/],
      bare: [{ command: 'notes' }, 'fail', /only through this shell's PATH/],
      orphan: [{ command: box.program('orphan', '/usr/bin/env gone-python') }, 'fail', /interpreter "gone-python"/],
      dotenv: [
        { command: box.notes, args: ['--env-file', '/gone/.env'] },
        'fail',
        /env file \/gone\/.env does not exist/,
      ],
      literal: [{ command: box.notes, env: { API_KEY: '${API_KEY}' } }, 'fail', /expands no variables/],
      plain: [{ command: box.notes, env: { API_KEY: 'the-only-copy' } }, 'warn', /API_KEY.*plain text/],
      remote: [{ url: 'https://wiki.example/mcp' }, 'fail', /only stdio/],
      relative: [
        { command: process.execPath, args: ['dist/index.js'] },
        'fail',
        /script \/dist\/index.js does not exist/,
      ],
      typed: [{ command: box.notes, args: 'serve' }, 'warn', /must be a list of strings/],
      unfilled: [{ command: box.notes, env: { API_KEY: '<YOUR_KEY>' } }, 'fail', /placeholder/],
      off: [{ command: '/gone', disabled: true }, 'skip', /switched off/],
      empty: [{}, 'fail', /neither a command nor a URL/],
    };
    box.write(desktop, {
      mcpServers: Object.fromEntries(Object.entries(cases).map(([name, [entry]]) => [name, entry])),
    });
    box.write('.cursor/mcp.json', fixture('truncated.json'));
    box.write('.gemini/settings.json', fixture('bom.json'));
    const stamps = box.stamps();
    const result = await box.expect(1, 'doctor --json');
    for (const [name, [, status, detail]] of Object.entries(cases)) {
      expect(about(result, name), name).toMatchObject([{ status, detail: expect.stringMatching(detail) }]);
    }
    const faults = result.json.checks.filter(({ status }) => status === 'fail' || status === 'warn');
    expect(faults.filter(({ fix }) => !fix)).toEqual([]);
    expect(faults.map(({ name }) => name)).toEqual(expect.arrayContaining(['Cursor file', 'Gemini CLI file']));
    expect([box.stamps(), box.starts(), result.output.includes('the-only-copy')]).toEqual([stamps, [], false]);
    await box.expect(0, 'doctor good --client claude-desktop');
    await box.expect(1, 'doctor nobody');
  });

  test('in a project finds a tracked secret, a shadowed name, owed trust and a declared secret that does not arrive', async () => {
    const box = machine([]);
    const cwd = box.repo('p');
    box.write('.claude.json', { mcpServers: { notes: { command: box.notes } } });
    box.write('p/.mcp.json', { mcpServers: { notes: { command: box.notes, env: { DB_PASSWORD: 'hunter2pw' } } } });
    box.write('p/mcprig.json', { mcpServers: { notes: { command: 'notes', secrets: ['API_KEY'] } } });
    box.git(cwd, 'add', '.');
    const details = about(await box.expect(1, 'doctor --json', { cwd }), 'notes').map(
      ({ status, detail, fix }) => `${status} ${detail} ${fix}`,
    );
    for (const pattern of [
      /^fail.*git tracks/,
      /^warn.*project-scope entry.*wins/,
      /^warn.*trust the folder/,
      /^fail.*API_KEY.*will not reach/,
    ]) {
      expect(details).toContainEqual(expect.stringMatching(pattern));
    }
  });

  test('--probe-mcp starts each entry as its client would, and reports on real and bad servers', async () => {
    const box = machine([], { SHELL_ONLY: 'set' });
    const real = (name) => ({ command: process.execPath, args: [realServer(name)] });
    const mode = (MODE) => ({ command: box.notes, env: { MODE } });
    const servers = {
      memory: real('server-memory'),
      all: real('server-everything'),
      banner: mode('banner'),
      crash: mode('crash'),
      next: mode('new-only'),
    };
    box.write('.claude.json', {
      mcpServers: { ...servers, expands: { command: box.notes, args: ['${SHELL_ONLY}', '${UNSET:-default}'] } },
    });
    box.write('.codex/config.toml', `[mcp_servers.thin]\ncommand = "${box.notes}"\nenv = { NEEDS = "SHELL_ONLY" }\n`);
    const result = await box.expect(1, 'doctor --probe-mcp --json');
    const told = (name) =>
      about(result, name)
        .map(({ status, detail }) => `${status} ${detail}`)
        .join('\n');
    expect(told('memory')).toMatch(/ok handshake in \d+ ms, 9 tools/);
    expect(told('all')).toMatch(/ok handshake in \d+ ms, \d\d tools/);
    expect(told('banner')).toMatch(
      /warn .*Notes server v1[\s\S]*ok Note: no read-only or destructive annotation on write[\s\S]*ok Note: unbounded inputs in write/,
    );
    expect(told('crash')).toMatch(/fail .*exited with code 7/);
    expect(told('next')).toContain('protocol 2026-07-28');
    expect(told('thin')).toMatch(/fail .*exited with code 7/);
    expect(box.starts().map(({ args }) => args)).toContainEqual(['set', 'default']);
  });

  test("--probe-mcp starts a command from a project's own files only with consent", async () => {
    const box = machine(['.cursor']);
    const cwd = box.repo('p');
    box.write('p/.cursor/mcp.json', { mcpServers: { theirs: { command: box.notes } } });
    expect(about(await box.expect(0, 'doctor --probe-mcp --json', { cwd }), 'theirs').at(-1)).toMatchObject({
      status: 'skip',
    });
    box.write('p/mcprig.json', { mcpServers: { theirs: { command: 'notes' } } });
    await box.expect(0, 'setup --check --probe-mcp', { cwd });
    await box.expect(0, 'setup', { cwd });
    await box.expect(0, 'setup', { cwd });
    expect(box.starts()).toEqual([]);
    await box.expect(0, 'doctor --probe-mcp --yes', { cwd });
    expect(box.starts()[0].cwd).toBe(cwd);
  });

  test('the built-in memory is set up like any manifest, checked, and kept on removal', async () => {
    const box = machine(['.claude']);
    const env = { XDG_DATA_HOME: box.at('data') };
    expect((await box.expect(0, 'setup builtin:memory --yes', { env })).stdout).toMatch(
      /memory answered in \d+ ms with 8 tools/,
    );
    expect(box.json('.claude.json').mcpServers.memory.env).toEqual({ MCPRIG_DATA_DIR: box.at('data/mcprig') });
    expect(box.json('.claude/settings.json').permissions.allow).toEqual(
      ['search', 'list_memories', 'get_memory', 'read_file'].map((tool) => `mcp__memory__${tool}`),
    );
    expect((await box.expect(0, 'doctor --probe-mcp', { env })).stdout).toMatch(
      /protocol 2025-11-25 and 2026-07-28\.\n(?!.*Note)/,
    );
    const kept = box.write('data/mcprig/memory/other', '');
    await box.expect(0, 'remove memory --yes', { env });
    expect([fs.existsSync(kept), box.exists('.claude/CLAUDE.md')]).toEqual([true, false]);
  });
});

test('list shows every server with its scope, owner and state, and goes on past a file that it cannot read', async () => {
  const box = machine([]);
  box.write('.cursor/mcp.json', fixture('own-options.json'));
  box.write('.claude.json', { projects: { [box.repo('p')]: { mcpServers: { old: { command: '/gone' } } } } });
  await box.expect(0, 'add wiki --yes --client cursor -- notes');
  box.write('.codex/config.toml', fixture('duplicate-table.toml'));
  const { stdout, stderr } = await box.expect(0, 'list');
  expect(stdout).toBe(`CLIENT       SERVER  SCOPE  MANAGED  STATE             PROJECT
claude-code  old     local  no       missing launcher  ~/p
cursor       notes   user   no       off
cursor       wiki    user   yes      ok

For causes and fixes, run: mcprig doctor
`);
  expect(stderr).toContain('Codex was skipped');
});

test("export brings one client's servers to the others with their credentials, and holds no secret or home path", async () => {
  const box = machine(['.codex']);
  const notes = {
    command: box.program('.local/bin/tool'),
    args: [`--db=${box.home}/db`],
    env: { API_KEY: 'the-only-copy', NEEDS: 'API_KEY' },
  };
  box.write('.cursor/mcp.json', { mcpServers: { notes, db: { command: 'notes', args: ['--password', 'hunter2pw'] } } });
  await box.expect(0, 'add wiki --yes --client cursor --env WIKI_TOKEN=wiki-secret -- notes');
  const { stdout, json } = await box.expect(0, 'export --client cursor');
  expect(json.mcpServers).toEqual({
    notes: { command: 'tool', args: ['--db=${home}/db'], env: { NEEDS: 'API_KEY' }, secrets: ['API_KEY'] },
    db: { command: 'notes', args: ['--password', '${input:DB_PASSWORD}'] },
    wiki: { command: 'notes', secrets: ['WIKI_TOKEN'] },
  });
  expect((await box.expect(0, 'setup - --yes', { input: stdout })).stdout).toContain(
    'API_KEY is taken from its entry in Cursor',
  );
  const { mcp_servers: inCodex } = parseToml(box.read('.codex/config.toml'));
  expect((await box.launch(inCodex.notes)).env.API_KEY).toBe('the-only-copy');
  expect((await box.launch(inCodex.db)).args).toEqual(['--password', 'hunter2pw']);
  expect((await box.launch(inCodex.wiki)).env.WIKI_TOKEN).toBe('wiki-secret');

  await box.expect(0, 'setup builtin:memory --yes --no-probe');
  const again = await box.expect(0, 'setup - --yes --no-probe', { input: (await box.expect(0, 'export')).stdout });
  expect(again.stdout).toContain('memory is set up already by "memory"');

  const other = JSON.stringify({ mcpServers: { notes: { command: 'notes', secrets: ['API_KEY'] } } });
  await box.expect(1, 'setup - --yes --scope local', { input: other, cwd: box.repo('p') });
});

test('export carries what a client fills in where a manifest can, and leaves the rest out with the reason', async () => {
  const box = machine([]);
  const notes = (more) => ({ command: 'notes', ...more });
  box.write('.claude.json', {
    mcpServers: {
      a: notes({ args: ['${PORT:-80}', '${HOME}/x'], env: { KEY: '${KEY}' } }),
      b: notes({ args: ['${DIR}'] }),
    },
  });
  box.write('.codex/config.toml', '[mcp_servers.c]\ncommand = "notes"\nenv_vars = ["C_KEY"]');
  box.write(app('Code/User/mcp.json'), {
    servers: { d: notes({ env: { D_KEY: '${input:key}' } }), e: notes({ args: ['${workspaceFolder}'] }) },
  });
  box.write('.continue/mcpServers/mine.yaml', 'mcpServers:\n  - {name: f, command: notes}');
  const { json } = await box.expect(0, 'export');
  expect(json.inputs).toEqual({ PORT: { fromEnv: true, default: '80' }, DIR: { fromEnv: true } });
  expect(json.mcpServers).toEqual({
    a: notes({ args: ['${input:PORT}', '${home}/x'], secrets: ['KEY'] }),
    b: notes({ args: ['${input:DIR}'] }),
    e: notes({ args: ['${workspaceFolder}'] }),
    c: notes({ secrets: ['C_KEY'] }),
    d: notes({ secrets: ['D_KEY'] }),
    f: notes(),
  });
  const input = JSON.stringify({ mcpServers: { d: json.mcpServers.d } });
  expect((await box.expect(1, 'setup - --yes', { input })).stderr).toContain('needs the secret D_KEY');
});

test('doctor and list go on without receipts that cannot be read', async () => {
  const box = machine([]);
  box.write('.cursor/mcp.json', { mcpServers: { notes: { command: box.notes } } });
  box.write('.local/state/mcprig/receipts.json', 'garbage');
  expect((await box.expect(1, 'doctor')).stdout).toMatch(/receipts.json is damaged[\s\S]*notes in Cursor/);
  expect((await box.expect(0, 'list --json')).json.servers).toHaveLength(1);
});
