import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { version } from '../../package.json';
import { cuts } from './downloads.ts';
import { awkward, published } from './packs.ts';
import { machine, realBuilds, release, smallBuilds } from './release.ts';

const notes = { name: 'notes', mcpServers: { notes: { command: 'notes' } } };
const kept = '.local/share/mcprig/packs/notes';
const installServer = `#!/bin/sh
echo "installing from $MCPRIG_PACK_DIR"
printf '#!/bin/sh\\nexec "%s" memory serve\\n' "$HOME/.local/bin/mcprig" >"$HOME/.local/bin/notes"
chmod +x "$HOME/.local/bin/notes"
`;

test("one line installs mcprig and the author's server, and the check works later from any folder", async () => {
  const site = await published(
    { ...notes, rules: '../docs/agents.md' },
    { files: { 'docs/agents.md': 'Search the notes first.\n', 'pre.sh': installServer }, builds: realBuilds() },
    '--pre-install',
    'pre.sh',
  );
  expect(site.packed.stdout).toContain(`curl -fsSL ${site.url}/install.sh | sh`);
  const user = machine();
  user.mkdir('.codex', 'elsewhere');
  const result = await user.start('sh', ['-c', `curl -fsSL ${site.url}/install.sh | sh -s -- --yes --json`]).done;
  expect(result, result.output).toMatchObject({ code: 0, json: { ok: true } });
  expect(result.stderr).toContain(installServer);
  expect(result.stderr).toContain(`installing from ${user.at(kept)}`);
  expect(user.read('.codex/config.toml')).toContain(user.at('.local/bin/notes'));
  expect(user.read('.codex/AGENTS.md')).toContain('Search the notes first.');

  await site.close();
  const check = () => user.start(user.installed, ['setup', '--check', '--all'], { cwd: 'elsewhere' }).done;
  expect((await check()).code).toBe(0);
  user.write('.codex/config.toml', '');
  expect((await check()).code).toBe(3);

  expect((await user.start(user.installed, ['self', 'uninstall', '--yes']).done).code).toBe(0);
  expect(user.inBin()).toEqual(['notes']);
  expect(user.exists(kept)).toBe(false);
  expect(user.files()['.profile'] ?? '').toBe('');
});

test('without --from the pack holds the running binary; a set-up that fails, or lacks consent, fails the line', async () => {
  const site = await published({ mcpServers: { notes: { command: 'true' } } }, { builds: null });
  expect(site.packed.output).toMatch(/no build for .*windows-x64/);
  const user = machine();
  user.mkdir('.cursor');
  expect((await user.pipe(site.script())).code).toBe(2);
  expect((await user.pipe(site.script(), ['--yes'])).code).toBe(1);
  expect(user.exists('.cursor/mcp.json')).toBe(false);
});

test.each(['dash', 'bash'])("in %s, the author's text stays text", async (shell) => {
  const manifest = {
    name: `../${awkward.split('\n')[0]}`,
    mcpServers: { notes: { command: 'notes', args: [awkward] } },
  };
  const site = await published({ ...manifest, rules: 'rules.md' }, { files: { 'server/rules.md': awkward } });
  const user = machine({ XDG_DATA_HOME: '' });
  user.fake('notes', 'true');
  const result = await user.pipe(site.script(), ['setup', '--client', 'cursor', '--yes', '--no-probe'], { shell });
  expect(result.code, result.output).toBe(0);
  const [folder] = fs.readdirSync(user.at('.local/share/mcprig/packs'));
  expect(user.json(`.local/share/mcprig/packs/${folder}/mcprig.json`)).toEqual({
    ...manifest,
    rules: { text: awkward },
  });
  expect(user.exists('pwned')).toBe(false);
});

test.each([
  ['XDG_DATA_HOME', 'data/mcprig/packs/notes'],
  ['MCPRIG_DATA_DIR', 'data/packs/notes'],
])('the manifest is kept under %s', async (variable, folder) => {
  const user = machine();
  user.fake('notes', 'true');
  const env = { [variable]: user.at('data') };
  await user.pipe((await published(notes)).script(), ['--client', 'cursor', '--yes', '--no-probe'], { env });
  expect(user.json(`${folder}/mcprig.json`)).toEqual(notes);
  expect(fs.statSync(user.at(folder)).mode & 0o777).toBe(0o700);
});

describe('a pre-install script', () => {
  const withScript = (text) => published(notes, { files: { 'pre.sh': text } }, '--pre-install', 'pre.sh');

  test('is not run without consent, nor in a preview', async () => {
    const site = await withScript(': >ran\n');
    expect(site.packed.output).toContain('install.ps1 has no pre-install script');
    const user = machine();
    expect(await user.pipe(site.script())).toMatchObject({ code: 2, stderr: expect.stringContaining('-- --yes') });
    expect(user.files()).toEqual({});
    user.mkdir('.cursor');
    const preview = await user.pipe(site.script(), ['--yes', '--dry-run']);
    expect(preview).toMatchObject({ code: 0, stdout: expect.stringMatching(/: >ran.*"notes": \{/s) });
    expect(fs.readdirSync(user.home, { recursive: true })).toEqual(['.cursor']);
  });

  test('that fails stops the set-up, and nothing stays stored', async () => {
    const user = machine();
    const result = await user.pipe((await withScript('true\r\nexit 5\r\n')).script(), ['--yes', '--client', 'cursor']);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('failed with exit code 5') });
    expect([user.exists(kept), user.exists('.cursor')]).toEqual([false, false]);
  });

  test('is not run from an installer that is cut off', async () => {
    const script = (await withScript("\n}\n: >ran\n'\n")).script().trimEnd();
    const user = machine();
    for (const length of cuts(script).filter((length) => length > script.indexOf('has_script='))) {
      expect((await user.pipe(script.slice(0, length), ['--yes'])).code, `cut at ${length}`).not.toBe(0);
    }
    expect(user.files()).toEqual({});
  });
});

describe('pack refuses, and writes nothing, for', () => {
  const secret = 'hunter2hunter2';
  const token = `ghp_${'a1'.repeat(18)}`;
  const server = (fields) => ({ mcpServers: { notes: { command: 'notes', ...fields } } });
  const attempt = async (manifest, extra = [], prepare = (_box, _site) => {}) => {
    const box = machine();
    const site = await release(box);
    box.write('mcprig.json', manifest);
    box.write('server.js', `// ${token}`);
    prepare(box, site);
    const before = box.files();
    const args = ['--base-url', 'https://notes.example/get', '--out', 'out', '--from', site.folder, ...extra];
    const result = await box.run(['pack', 'mcprig.json', ...args]);
    expect(box.files()).toEqual(before);
    expect(result.output).not.toMatch(new RegExp(`${secret}|${token}`));
    return result;
  };

  test.each([
    ['a secret in env', server({ env: { API_KEY: secret } }), [], /secret in API_KEY of the server "notes"/],
    [
      'a secret in args',
      server({ args: ['--password', secret] }),
      [],
      /secret in NOTES_PASSWORD of the server "notes"/,
    ],
    [
      'a secret in a header',
      { mcpServers: { wiki: { url: 'https://wiki.example', headers: { Authorization: `Bearer ${secret}` } } } },
      [],
      /secret in WIKI_TOKEN/,
    ],
    ['a secret in a hook', { ...notes, hooks: [{ event: 'stop', command: 'x', args: [token] }] }, [], /the stop hook/],
    ['a secret in the rules', { ...notes, rules: 'server.js' }, [], /secret in the rules file/],
    ['a secret in the script', notes, ['--pre-install', 'server.js'], /secret in the pre-install script/],
    ['a secret in a file that it names', server({ args: ['server.js'] }), [], /secret in server\.js/],
    ['a file that nothing supplies', server({ args: ['${manifestDir}/gone.js'] }), [], /the pack would not have/],
    ['a file outside its folder', notes, ['--include', '../site'], /leads out of/],
    ['a missing script', notes, ['--pre-install', 'gone.sh'], /gone\.sh is missing/],
    ['an invalid manifest', { mcpServer: {} }, [], /Did you mean "mcpServers"/],
    ['an address that is none', notes, ['--base-url', 'notes.example'], /--base-url must be/],
    ['an address with a login', notes, ['--base-url', `https://me:${secret}@notes.example`], /--base-url must be/],
    ['a folder that is no release', notes, ['--from', '.'], /is not a mcprig release/],
    ['--out over --from', notes, ['--out', '../site'], /the same folder/],
  ])('%s', async (_, manifest, extra, message) => {
    expect(await attempt(manifest, extra)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });

  test('a damaged build', async () => {
    const damage = (_, site) => fs.appendFileSync(path.join(site.folder, 'mcprig-darwin-x64.gz'), 'x');
    expect(await attempt(notes, [], damage)).toMatchObject({ code: 1, stderr: expect.stringContaining('not match') });
  });

  test("the author's own install.sh in --out", async () => {
    const result = await attempt(notes, [], (box) => box.write('out/install.sh', 'mine'));
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('is not from a pack') });
  });
});

test("a manifest's comments are not published, and a pack can be made again", async () => {
  const site = await published(`// staging key: hunter2\n${JSON.stringify(notes)}`);
  expect(site.script()).not.toContain('hunter2');
  expect((await site.packAgain('--json')).json).toMatchObject({ ok: true, out: site.folder, warnings: [] });
});

test.each([
  ['0.10.0', '0.9.0', '0.10.0'],
  ['0.9.0', '0.10.0', '0.10.0-linux'],
  ['1.0.0', '1.0.0', '1.0.0'],
])('over mcprig %s, a pack with %s leaves %s', async (installed, carried, left) => {
  const user = machine();
  user.fake('uname', 'case $1 in -s) echo Linux ;; *) echo x86_64 ;; esac');
  user.write(user.installed, `#!/bin/sh\necho ${installed}\n`, 0o755);
  await user.pipe((await published(notes, { builds: smallBuilds(carried) })).script(), ['--yes']);
  expect((await user.start(user.installed, ['--version']).done).stdout.replace('-x64', '')).toBe(`${left}\n`);
});

test("a pack's installer replaces an older mcprig only with consent, and never its source", async () => {
  const user = machine();
  user.fake('uname', 'case $1 in -s) echo Linux ;; *) echo x86_64 ;; esac');
  const old = '#!/bin/sh\necho 0.1.0\n';
  user.write(user.installed, old, 0o755);
  const source = user.write('.local/state/mcprig/installed-from', 'https://own.example\n');
  const site = await published(notes, { builds: smallBuilds('0.9.0') });
  expect(await user.pipe(site.script())).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });
  expect(user.read(user.installed)).toBe(old);
  await user.pipe(site.script(), ['--yes']);
  expect([user.read(user.installed) === old, user.read(source)]).toEqual([false, 'https://own.example\n']);
});

test("an mcprig of the pack's own version is used as it is, with no download", async () => {
  const user = machine();
  user.write(user.installed, `#!/bin/sh\n[ "$1" = --version ] && echo ${version} || echo "asked to $1"\n`, 0o755);
  const site = await published(notes, { builds: null });
  const script = site.script();
  fs.rmSync(site.folder, { recursive: true });
  expect(await user.pipe(script)).toMatchObject({ code: 0, stdout: 'asked to setup\n' });
  expect(fs.readdirSync(user.home)).toEqual(['.local']);
});
