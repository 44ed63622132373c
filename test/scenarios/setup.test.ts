import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { machine, realServer } from '../support/machine.ts';
import { binary, fixture, MACHINE_FILE, systemPath } from '../support/sandbox.ts';

const file = '.cursor/mcp.json';
const notes = (more = {}) => ({ command: 'notes', args: ['serve'], ...more });

describe('setup', () => {
  test('shows the diff, probes a real server, registers it and says what is left to do', async () => {
    const box = machine();
    box.program('bin/real', process.execPath, `import(${JSON.stringify(realServer('server-memory'))});`);
    box.write('m.json', { mcpServers: { real: { command: './bin/real' } } });
    const { stdout, stderr } = await box.expect(0, 'setup m.json --yes');
    expect(stderr).toBe('');
    expect(stdout.replaceAll(box.home, '$HOME').replace(/\d+ ms/, 'N ms')).toBe(`Clients: Cursor

--- /dev/null
+++ ~/.config/mcprig/mcprig.json
@@ -0,0 +1,6 @@
+{
+  "scope": "user",
+  "include": [
+    "\${home}/m.json"
+  ]
+}
--- /dev/null
+++ ~/.cursor/mcp.json
@@ -0,0 +1,9 @@
+{
+  "mcpServers": {
+    "real": {
+      "type": "stdio",
+      "command": "$HOME/bin/real",
+      "args": []
+    }
+  }
+}

✔ real answered in N ms with 9 tools
✔ real: added to Cursor
✔ Updated the machine's file for ~/m.json.
→ Restart Cursor.
· Read as an mcpServers block: real.

Done: 1 client changed. To revert: mcprig undo
`);
  });

  test('probes each distinct launch once, from / with only HOME and a system PATH', async () => {
    const box = machine(['.cursor', '.codex', '.gemini', '.config/opencode'], { LEAK: '1' });
    const { json } = await box.expect(0, 'add notes --env MODE=fast --yes --json -- notes serve');
    expect(json).toMatchObject({
      schemaVersion: 1,
      ok: true,
      probes: [{ status: 'verified', tools: 2, clients: ['codex', 'gemini', 'cursor', 'opencode'] }],
    });
    expect(box.starts()).toHaveLength(1);
    expect(box.starts()[0]).toMatchObject({ cwd: '/', args: ['serve'] });
    expect(box.starts()[0].env).toEqual({ HOME: box.home, PATH: systemPath, MODE: 'fast' });
  });

  test('without consent or a terminal it exits 2, and --json grants none', async () => {
    const box = machine();
    const { json } = await box.expect(2, 'add notes --json -- notes');
    expect(json).toMatchObject({ ok: false, errors: [{ fix: expect.stringContaining('--yes') }] });
    expect([box.files(), box.starts()]).toEqual([{}, []]);
  });

  test('--dry-run and --check write nothing and start nothing', async () => {
    const box = machine();
    box.write('mcprig.json', { mcpServers: { notes: notes() } });
    const before = box.stamps();
    expect((await box.expect(0, 'setup --dry-run')).stdout).toContain('+    "notes": {');
    expect((await box.expect(3, 'setup --check')).stdout).toContain('notes: missing in Cursor');
    expect([box.stamps(), box.starts()]).toEqual([before, []]);
  });

  test("a moved launcher is merged into the user's entry, and the probe uses the user's variables", async () => {
    const box = machine();
    box.write(file, fixture('own-options.json').toString().replace('old-notes', '/old/bin/notes'));
    const { output } = await box.expect(0, 'add notes --yes -- notes serve');
    expect(box.read(file)).toBe(
      fixture('own-options.json').toString().replace('old-notes', box.notes).replace('"args": []', '"args": ["serve"]'),
    );
    expect(box.starts()[0].env.NOTES_TOKEN).toBe('the-only-copy');
    expect(output).not.toContain('the-only-copy');
    expect(output).toContain('switched off');
  });

  test('an entry that is equal by value is not written, whatever its text', async () => {
    const box = machine(['.codex']);
    const text = `mcp_servers = { notes = { env = { A = 'b' }, command = '${box.notes}' } }\n`;
    box.write('.codex/config.toml', text);
    await box.expect(0, 'add notes --env A=b --yes -- notes');
    expect(box.read('.codex/config.toml')).toBe(text);
  });

  test('takes out what the manifest dropped: a variable, a server, a client', async () => {
    const box = machine(['.cursor', '.gemini']);
    box.write('m.json', {
      clients: ['cursor', 'gemini', 'zed'],
      mcpServers: { notes: notes({ env: { A: '1', B: '2' } }), wiki: notes() },
    });
    expect((await box.expect(0, 'setup m.json --yes')).stdout).toContain('Skipped: Zed: it is not installed');
    await box.expect(0, 'add other --yes --client cursor -- notes');
    box.change(file, ({ mcpServers }) => Object.assign(mcpServers.notes.env, { MINE: '3' }));
    box.write('m.json', { clients: ['cursor'], mcpServers: { notes: notes({ env: { A: '1' } }) } });
    await box.expect(3, 'setup --check');
    await box.expect(0, 'setup m.json --yes');
    expect(Object.keys(box.json(file).mcpServers)).toEqual(['notes', 'other']);
    expect(box.json(file).mcpServers.notes.env).toEqual({ A: '1', MINE: '3' });
    expect(box.exists('.gemini/settings.json')).toBe(false);
  });

  test('a hand edit is left in place with exit 3, until --force', async () => {
    const box = machine();
    await box.expect(0, 'add notes --yes -- notes serve');
    box.change(file, ({ mcpServers }) => mcpServers.notes.args.push('--mine'));
    for (const args of ['setup --yes', 'setup --check', 'remove notes --yes']) {
      expect((await box.expect(3, args)).stdout).toContain('edited by hand');
    }
    expect(box.json(file).mcpServers.notes.args).toEqual(['serve', '--mine']);
    await box.expect(0, 'setup --yes --force');
    expect(box.json(file).mcpServers.notes.args).toEqual(['serve']);
  });

  test('a removal that a hand edit stops in one client is not taken back in the others', async () => {
    const box = machine(['.cursor', '.codex']);
    await box.expect(0, 'add notes --yes -- notes');
    box.change(file, ({ mcpServers }) => mcpServers.notes.args.push('--mine'));
    await box.expect(3, 'remove notes --yes');
    await box.expect(3, 'setup --yes');
    expect(Object.keys(box.files())).toEqual([MACHINE_FILE, file]);
  });

  test('a name that another set-up owns is an error that names the owner, unless --force takes it over', async () => {
    const box = machine();
    box.write('m.json', { name: 'team', mcpServers: { notes: notes(), wiki: notes() } });
    await box.expect(0, 'setup m.json --yes');
    expect((await box.expect(1, 'add notes --yes -- notes mine')).stderr).toContain('the applied manifest "team"');
    await box.expect(0, 'add notes --yes --force -- notes mine');
    await box.expect(0, 'setup --check --all');
    await box.expect(0, 'remove team --yes');
    expect(box.json(file).mcpServers).toEqual({ notes: { type: 'stdio', command: box.notes, args: ['mine'] } });
  });

  test('a set-up outlives its manifest file', async () => {
    const box = machine();
    box.write('m.json', { mcpServers: { notes: notes() } });
    await box.expect(0, 'setup m.json --yes');
    fs.rmSync(box.at('m.json'));
    fs.rmSync(box.at(file));
    await box.expect(0, 'setup --yes');
    expect(box.json(file).mcpServers.notes.args).toEqual(['serve']);
  });

  test('a server may be named like a property of every object', async () => {
    const box = machine(['.cursor', '.codex']);
    await box.expect(0, 'add constructor --yes -- notes');
    expect(Object.keys(box.json(file).mcpServers)).toEqual(['constructor']);
    for (const args of ['setup --check', 'doctor', 'migrate status', 'remove constructor --yes'])
      await box.expect(0, args);
    expect(box.files()).toEqual({});
  });

  test('a reader that closes the pipe does not stop the run', async () => {
    const box = machine();
    await box.start('sh', ['-c', '"$0" add notes --yes -- notes | true', binary]).done;
    await box.expect(0, 'setup --check');
  });
});

describe('the clients of a set-up', () => {
  test('"all found" lets a new client catch up, and a skipped or removed client is remembered', async () => {
    const box = machine(['.cursor', '.gemini', '.codex']);
    await box.expect(0, 'add notes --yes --skip-client gemini -- notes');
    await box.expect(0, 'remove notes --yes --client codex');
    await box.expect(0, 'setup --check');
    box.mkdir('.qwen');
    await box.expect(3, 'setup --check');
    await box.expect(0, 'setup --yes');
    expect(Object.keys(box.files())).toEqual([MACHINE_FILE, file, '.qwen/settings.json']);
  });

  test('--client creates a missing file, extends the list, and removes nothing from another client', async () => {
    const box = machine(['.gemini']);
    await box.expect(0, 'add notes --yes --client cursor -- notes');
    await box.expect(0, 'setup --yes --client codex,qwen');
    await box.expect(0, 'setup --yes');
    expect(Object.keys(box.files())).toEqual(['.codex/config.toml', MACHINE_FILE, file, '.qwen/settings.json']);
  });

  test('--config-file writes the shape of a client to another file, and is remembered', async () => {
    const box = machine();
    await box.expect(0, 'add notes --yes --client vscode --config-file profile/mcp.json -- notes');
    expect(Object.keys(box.files())).toEqual(['profile/mcp.json']);
    expect(box.json('profile/mcp.json').servers.notes.command).toBe(box.notes);
    expect((await box.expect(0, 'list --json')).json.servers).toMatchObject([{ name: 'notes', managed: true }]);
    await box.expect(0, 'remove notes --yes');
    expect(box.exists('profile')).toBe(false);
  });

  test("setting up a second profile leaves the first one's entry, and removal takes both", async () => {
    const box = machine(['a', 'b']);
    for (const name of ['a', 'b'])
      await box.expect(0, 'add notes --yes -- notes', { env: { CLAUDE_CONFIG_DIR: box.at(name) } });
    expect(Object.keys(box.files())).toEqual([MACHINE_FILE, 'a/.claude.json', 'b/.claude.json']);
    await box.expect(0, 'remove notes --yes');
    expect(box.files()).toEqual({});
  });
});

describe('a failure', () => {
  test.each([
    [1, 'add notes --yes -- absent', /"absent" was not found.*\n.*Install it/],
    [1, 'add notes --yes --env MODE=crash -- notes', /exited with code 7[\s\S]*cannot open the database/],
    [1, 'add notes --yes --env MODE=no-list -- notes', /answered with an error/],
    [1, 'add notes --yes --secret API_KEY -- notes', /needs the secret API_KEY/],
    [1, 'add notes --yes --skip-client cursor -- notes', /No client was found/],
    [2, 'add notes --yes --client cusor -- notes', /Did you mean "cursor"/],
    [2, 'add notes notes -y server', /whether -y is meant for mcprig[\s\S]*Put -- before/],
    [2, 'add notes npx --stdio', /Put -- before/],
    [2, 'add notes --yes --scope local -- notes', /home folder cannot be a project/],
    [2, 'add notes --yes', /either a command or a URL/],
    [2, 'setup --check', /no mcprig.json/],
    [2, 'setup gone.json', /no manifest at ~\/gone.json/],
    [2, 'stup', /Did you mean setup/],
    [2, 'remove', /Name what to remove/],
  ])('exits %i for `%s`, with the cause and no success line', async (code, args, cause) => {
    const box = machine();
    const { stderr, stdout } = await box.expect(code, args);
    expect(stderr).toMatch(cause);
    expect(stdout + stderr).not.toMatch(/✔|Done|^\s+at /m);
    expect(box.files()).toEqual({});
    const [command, ...rest] = args.split(' ');
    expect((await box.expect(code, [command, '--json', ...rest])).json).toMatchObject({ schemaVersion: 1, ok: false });
  });

  test('of one client leaves the others to go on, and the run exits 1', async () => {
    const box = machine(['.cursor', '.gemini']);
    box.write(file, fixture('truncated.json'));
    const { stdout, stderr } = await box.expect(1, 'add notes --yes -- notes');
    expect(stdout).toContain('notes: added to Gemini CLI');
    expect(stderr).toMatch(/Cursor: ~\/.cursor\/mcp.json, line 4, column 1: the file ends too early/);
    expect(stdout).not.toContain('Done');
  });
});

describe('snippet', () => {
  test("prints the mcpServers block, or a client's own shape, with no secret", async () => {
    const box = machine();
    box.write('mcprig.json', { mcpServers: { notes: notes({ env: { API_KEY: 'sk-live-12345' } }) } });
    expect((await box.expect(0, 'snippet')).json).toEqual({
      mcpServers: { notes: { command: box.notes, args: ['serve'], env: { API_KEY: '<API_KEY>' } } },
    });
    expect((await box.expect(0, 'snippet --client codex')).stdout).toBe(
      `[mcp_servers.notes]\ncommand = "${box.notes}"\nargs = ["serve"]\nenv = { API_KEY = "<API_KEY>" }\n`,
    );
  });
});
