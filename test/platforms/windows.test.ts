// The real Windows binary and the real install.ps1, under wine.
import fs from 'node:fs';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { bin, version } from '../../package.json';
import { bundle } from '../support/sandbox.ts';
import { mcprig, node, nodeFolder, onDisk, pwsh, releaseFolder, useWine, windowsUser } from './wine.ts';

useWine();

// An MCP server that also notes how it was last started.
const server = `
  const seen = { args: process.argv.slice(2), token: process.env.NOTES_TOKEN };
  require('node:fs').writeFileSync(__dirname + '/seen.json', JSON.stringify(seen));
  require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    const hello = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'notes', version: '1' } };
    const result = { initialize: hello, 'tools/list': { tools: [] } }[method];
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...(result ? { result } : { error: { code: -32601, message: 'no' } }) }));
  });`;

// What npm writes for a package's command.
const shim = String.raw`@ECHO off
SETLOCAL
SET dp0=%~dp0
SET "_prog=node"
endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\node_modules\notes\cli.js" %*
`.replaceAll('\n', '\r\n');

/** A user who has the server twice: as `notes` from npm, and behind a batch file of their own. */
function userWithServer(...folders) {
  const user = windowsUser();
  const folder = 'AppData\\Roaming\\npm\\node_modules\\notes';
  const script = user.write(`${folder}\\cli.js`, server);
  user.write('AppData\\Roaming\\npm\\notes.cmd', shim);
  const batch = user.write('my scripts\\start notes.cmd', `@"${node}" "${script}" %*\r\n`);
  user.mkdir(...folders);
  /** Starts something as a client would, with only the system's PATH, and returns what the server saw. */
  const seenThrough = async ({ command, args, env = {} }) => {
    user.write(`${folder}\\seen.json`, 'null');
    const result = await user.start([command, ...args], { input: '', env: { PATH: 'C:\\windows\\system32', ...env } });
    expect(result.code, result.output).toBe(0);
    return user.json(`${folder}\\seen.json`);
  };
  const succeeds = async (args, options?) => {
    const result = await user.run(args, options);
    expect(result.code, result.output).toBe(0);
    return result;
  };
  return { ...user, script, batch, seenThrough, succeeds };
}

test('the binary starts', async () => {
  expect(await windowsUser().run(['--version'])).toMatchObject({ code: 0, stdout: `${version}\n` });
});

test("entries go to each client's Windows path, with node.exe for an npm shim, and can be removed", async () => {
  const user = userWithServer('AppData\\Roaming\\Claude', 'AppData\\Roaming\\Code\\User', '.codex');
  const before = '{\r\n\t"mcpServers": {}\r\n}\r\n';
  user.write('.cursor\\mcp.json', before);
  const args = ["C:\\it's here\\", 'a&b', '%TEMP%'];
  await user.succeeds(['add', 'notes', '--yes', '--', 'notes', ...args]);

  const entry = { args: ['run', '--path', nodeFolder, '--', node, user.script, ...args] };
  expect(user.json('AppData\\Roaming\\Claude\\claude_desktop_config.json').mcpServers.notes).toMatchObject(entry);
  expect(user.json('AppData\\Roaming\\Code\\User\\mcp.json').servers.notes).toMatchObject(entry);
  expect(parseToml(user.read('.codex\\config.toml')).mcp_servers.notes).toMatchObject(entry);
  expect(await user.seenThrough(user.json('.cursor\\mcp.json').mcpServers.notes)).toEqual({ args });
  expect(user.exists('AppData\\Local\\mcprig\\state')).toBe(true);

  await user.succeeds(['setup', '--check', '--all', '--probe-mcp']);
  await user.succeeds(['doctor', '--probe-mcp']);
  await user.succeeds(['remove', 'notes', '--yes']);
  expect(user.read('.cursor\\mcp.json')).toBe(before);
  await user.succeeds(['undo', '--yes']);
  expect(user.json('.cursor\\mcp.json').mcpServers.notes).toMatchObject(entry);
  await user.succeeds(['self', 'uninstall', '--yes']);
  expect(user.read('.cursor\\mcp.json')).toBe(before);
  const kept = ['state', 'data', 'config\\mcprig.json'].map((name) => user.exists(`AppData\\Local\\mcprig\\${name}`));
  expect(kept).toEqual([false, false, true]);
});

test('npx becomes node.exe and its script, and what it starts finds Node', async () => {
  const user = userWithServer('.cursor');
  user.write('pkg\\package.json', { name: 'demo', version: '1.0.0', bin: 'cli.js' });
  user.write('pkg\\cli.js', `#!/usr/bin/env node\nrequire(${JSON.stringify(user.script)});`);
  // A copy in place of npm's usual link, which wine cannot make.
  const npx = ['npx', '--offline', '--install-links', '-y', user.at('pkg')];
  await user.succeeds(['add', 'notes', '--yes', '--', ...npx, 'serve']);
  const entry = user.json('.cursor\\mcp.json').mcpServers.notes;
  expect(entry.args.slice(4, 6)).toEqual([node, `${nodeFolder}\\node_modules\\npm\\bin\\npx-cli.js`]);
  expect(await user.seenThrough(entry)).toEqual({ args: ['serve'] });
});

test('a pinned npm package is installed, and starts with no npm, registry or cache', async () => {
  const user = userWithServer('.cursor');
  user.write('pkg\\package.json', { name: 'demo', version: '1.0.0', bin: 'cli.js' });
  user.write('pkg\\cli.js', `#!/usr/bin/env node\nrequire(${JSON.stringify(user.script)});`);
  // Each command under wine has a network of its own, so the registry lives for just this one.
  const withRegistry = `
    const { execFile, execSync } = require('node:child_process');
    execSync('npm pack ./pkg');
    const dist = { tarball: 'http://127.0.0.1:4873/demo.tgz' };
    const versions = { '1.0.0': { name: 'demo', version: '1.0.0', dist } };
    const bodies = { '/demo': JSON.stringify({ name: 'demo', versions }), '/demo.tgz': require('node:fs').readFileSync('demo-1.0.0.tgz') };
    require('node:http').createServer(({ url }, response) => response.end(bodies[url])).listen(4873, '127.0.0.1');
    execFile(process.argv[2], process.argv.slice(3), (error, stdout, stderr) => {
      console.log(stdout, stderr);
      process.exit(error ? 1 : 0);
    });`;
  user.write('.npmrc', 'registry=http://127.0.0.1:4873\nupdate-notifier=false\n');
  const added = await user.start([
    node,
    user.write('go.js', withRegistry),
    mcprig,
    ...'add notes --yes -- npx -y demo@1.0.0 serve'.split(' '),
  ]);
  expect(added.code, added.output).toBe(0);
  fs.rmSync(onDisk(user.at('AppData\\Local\\npm-cache')), { recursive: true });
  const entry = user.json('.cursor\\mcp.json').mcpServers.notes;
  const script = user.at('AppData\\Local\\mcprig\\data\\installs\\npm\\demo@1.0.0\\start.cjs');
  expect([entry.command, ...entry.args], added.output).toEqual([node, '--', script, 'serve']);
  expect(await user.seenThrough(entry)).toEqual({ args: ['serve'] });
  await user.succeeds(['setup', '--check']);
});

test('installed with npm, mcprig sets up a server with a secret and an env file', async () => {
  const user = userWithServer('.cursor');
  user.write('pkg\\package.json', { name: 'mcprig', version, bin });
  user.write(`pkg\\${bin.mcprig}`, fs.readFileSync(bundle));
  user.write('notes.env', 'MODE=fast');
  const line = [
    'npm pack .\\pkg',
    `npm install --offline --prefix global -g mcprig-${version}.tgz`,
    'global\\mcprig add notes --secret NOTES_TOKEN --env-file notes.env --yes -- notes',
  ];
  user.write('go.cmd', line.map((each) => `call ${each}\r\n`).join(''));
  const result = await user.start(['cmd', '/c', 'go.cmd'], { env: { NOTES_TOKEN: 'a-secret' } });
  expect(result.code, result.output).toBe(0);
  const entry = user.json('.cursor\\mcp.json').mcpServers.notes;
  expect(entry.command).toBe(node);
  expect(await user.seenThrough(entry)).toEqual({ args: [], token: 'a-secret' });
});

test('a server that hangs is not registered', async () => {
  const user = userWithServer('.cursor');
  const hangs = user.write('hangs.cmd', `@"${node}" -e "setInterval(Date, 999)"\r\n`);
  const result = await user.run(['add', 'notes', '--yes', '--timeout', '3', '--', hangs]);
  expect(result).toMatchObject({ code: 1, output: expect.stringMatching(/answer/) });
  expect(user.exists('.cursor\\mcp.json')).toBe(false);
});

test.each([
  ['plain arguments through cmd /c', ['serve'], /cmd\.exe$/],
  ['a space and an ampersand through mcprig run', ['two words', 'https://x.example/?a=1&b=2'], /mcprig\.exe$/],
])('a .cmd launcher in a folder with a space gets %s', async (_, args, command) => {
  const user = userWithServer('.cursor');
  await user.succeeds(['add', 'notes', '--yes', '--', user.batch, ...args]);
  const entry = user.json('.cursor\\mcp.json').mcpServers.notes;
  expect(entry.command).toMatch(command);
  expect(await user.seenThrough(entry)).toEqual({ args });
});

test("a secret reaches the server, and not the client's file", async () => {
  const user = userWithServer('.cursor');
  const token = 'p%PATH%&"^ss-1234';
  await user.succeeds(['add', 'notes', '--secret', 'NOTES_TOKEN', '--yes', '--', 'notes'], {
    env: { NOTES_TOKEN: token },
  });
  expect(user.read('.cursor\\mcp.json')).not.toContain('ss-1234');
  expect(await user.seenThrough(user.json('.cursor\\mcp.json').mcpServers.notes)).toEqual({ args: [], token });
});

test("a project's entry goes under Claude Code's spelling of its path", async () => {
  const user = userWithServer('.claude', 'my shop');
  user.write('my shop\\mcprig.json', { mcpServers: { notes: { command: 'notes', args: ['${project}/notes'] } } });
  const options = { cwd: user.at('my shop') };
  await user.succeeds(['setup', '--yes'], options);
  const { projects } = user.json('.claude.json');
  expect(projects[options.cwd.replaceAll('\\', '/')].mcpServers.notes.args.at(-1)).toContain(options.cwd);
  await user.succeeds(['setup', '--check'], options);
});

test('the built-in memory server is set up and answers', async () => {
  const user = userWithServer('.cursor');
  await user.succeeds(['setup', 'builtin:memory', '--yes']);
  expect(Object.values(user.json('.cursor\\mcp.json').mcpServers)).toMatchObject([{ command: mcprig }]);
});

test.each([
  ['an npm shim', () => 'notes', ["it's", 'a & b', '$env:TEMP `n', '%TEMP%', 'say "hi"', 'C:\\a b\\', '', '--x=y;z']],
  ['a batch file', (user) => user.batch, ["it's", 'a & b', '$env:TEMP']],
])('the arguments of a hook on %s survive each shell', async (_, command, args) => {
  const user = userWithServer('.claude', '.codex');
  user.write('hooks.json', { name: 'notes', hooks: [{ event: 'session-start', command: command(user), args }] });
  await user.succeeds(['setup', 'hooks.json', '--yes']);
  await user.succeeds(['setup', '--check', 'hooks.json']);
  const lineIn = (file) => user.json(file).hooks.SessionStart[0].hooks[0].command;

  // Legacy is how Windows PowerShell 5.1 passes arguments.
  for (const mode of ['Windows', 'Legacy']) {
    const line = `$PSNativeCommandArgumentPassing = '${mode}'; ${lineIn('.codex\\hooks.json')}`;
    expect(await user.seenThrough({ command: pwsh, args: ['-NoProfile', '-Command', line] }), mode).toEqual({ args });
  }
  // Claude Code needs no shell.
  expect(await user.seenThrough(user.json('.claude\\settings.json').hooks.SessionStart[0].hooks[0])).toEqual({ args });
});

test("Claude Code's hooks are told apart by their arguments, and become PowerShell's once Cursor runs them too", async () => {
  const user = userWithServer('.claude');
  const setup = async (...lists) => {
    user.write('m.json', { name: 'm', hooks: lists.map((args) => ({ event: 'stop', command: 'notes', args })) });
    await user.succeeds(['setup', 'm.json', '--yes']);
    return user.json('.claude\\settings.json').hooks.Stop.flatMap(({ hooks }) => hooks);
  };
  await setup(['a b', 'c'], ['a b']);
  expect(await setup(['a b', 'c'])).toMatchObject([{ command: node, args: [user.script, 'a b', 'c'] }]);
  user.mkdir('.cursor');
  const [hook, ...others] = await setup(['a b', 'c']);
  expect([hook, others]).toEqual([{ type: 'command', command: expect.any(String), shell: 'powershell' }, []]);
  expect(await user.seenThrough({ command: pwsh, args: ['-NoProfile', '-Command', hook.command] })).toEqual({
    args: ['a b', 'c'],
  });
});

test('each spelling of a project that Claude Code has gets the entry, and doctor notices a new one', async () => {
  const user = userWithServer('.claude', 'shop');
  user.write('shop\\mcprig.json', { scope: 'local', mcpServers: { notes: { command: 'notes' } } });
  const options = { cwd: user.at('shop') };
  const upper = options.cwd.replaceAll('\\', '/');
  const lower = upper.replace('C:', 'c:');
  user.write('.claude.json', { projects: { [lower]: {} } });
  await user.succeeds(['setup', '--yes', '--no-probe'], options);
  const { projects } = user.json('.claude.json');
  expect(projects).toEqual({ [lower]: { mcpServers: { notes: expect.anything() } } });

  user.write('.claude.json', { projects: { ...projects, [upper]: {} } });
  expect((await user.succeeds(['doctor'], options)).stdout).toContain(`also keeps this project as ${upper}`);
  await user.succeeds(['setup', '--yes', '--no-probe'], options);
  expect(user.json('.claude.json').projects).toEqual({ [lower]: projects[lower], [upper]: projects[lower] });
});

test("the classic Claude Desktop file is not hidden, and Visual Studio's and JetBrains' Copilot are found", async () => {
  const plugin = 'AppData\\Local\\github-copilot\\intellij';
  const user = userWithServer('AppData\\Local\\Packages\\Claude_pzs8sxrjxfjjc', plugin);
  const classic = user.write('AppData\\Roaming\\Claude\\claude_desktop_config.json', {});
  user.write('.mcp.json', { servers: {} });
  await user.succeeds(['add', 'notes', '--yes', '--no-probe', '--', 'notes']);
  const all = [user.json(classic).mcpServers, user.json('.mcp.json').servers, user.json(`${plugin}\\mcp.json`).servers];
  expect(all.map(Object.keys)).toEqual(Array(3).fill(['notes']));
  expect(user.list('AppData\\Local\\Packages\\Claude_pzs8sxrjxfjjc')).toEqual([]);
});

test("Augment's line survives cmd.exe, or Augment is skipped", async () => {
  const user = userWithServer('.augment');
  const args = ['two words', 'a&b', '(x)'];
  const add = ['add', 'notes', '--yes', '--', 'notes', ...args];
  expect((await user.run(add)).output).toContain("a space or a metacharacter in mcprig's path");
  await user.start(['cmd', '/c', 'copy', mcprig, 'C:\\mcprig.exe']);
  expect(await user.start(['C:\\mcprig.exe', ...add])).toMatchObject({ code: 0 });
  const entry = user.json('.augment\\settings.json').mcpServers.notes;
  expect(
    await user.seenThrough({ command: 'cmd.exe', args: ['/c', [entry.command, ...entry.args].join(' ')] }),
  ).toEqual({ args });
});

test("a pack's install.ps1 runs the author's script and the set-up", async () => {
  const author = userWithServer();
  const manifest = { name: 'notes', mcpServers: { notes: { command: 'node', args: ['${manifestDir}/cli.js'] } } };
  author.write('mcprig.json', manifest);
  author.write('pre.ps1', `Copy-Item '${author.script}' $env:MCPRIG_PACK_DIR`);
  const options = ['--base-url', 'https://notes.example', '--from', releaseFolder, '--pre-install', 'pre.ps1'];
  await author.succeeds(['pack', 'mcprig.json', '--out', 'upload', ...options]);

  const user = userWithServer('.cursor');
  const script = author.at('upload\\install.ps1');
  const installed = await user.start([pwsh, '-NoProfile', '-File', script, '--yes', '--no-modify-path'], {
    env: { MCPRIG_BASE_URL: author.at('upload') },
  });
  expect(installed.code, installed.output).toBe(0);
  expect(user.json('AppData\\Local\\mcprig\\data\\packs\\notes\\mcprig.json')).toEqual(manifest);
  expect(user.json('.cursor\\mcp.json').mcpServers.notes.command).toBe(node);
  await user.succeeds(['setup', '--check', '--all'], { cwd: 'C:\\' });
  // Both go by the address that the installer used.
  expect((await user.succeeds(['update', 'notes'])).stdout).toContain('Nothing newer');
  expect((await user.succeeds(['self', 'update'])).stdout).toContain(`${version} is already the build`);
});

describe('install.ps1', () => {
  const env = { MCPRIG_BASE_URL: releaseFolder };
  const install = (user, ...args) =>
    user.start([pwsh, '-NoProfile', '-File', `${releaseFolder}\\install.ps1`, ...args], { env });
  const userPath = async (user) => (await user.start(['reg', 'query', 'HKCU\\Environment', '/v', 'Path'])).stdout;

  test("adds its folder to the user's PATH once, and keeps the variables in it", async () => {
    const user = windowsUser();
    await user.start(['reg', 'add', 'HKCU\\Environment', '/v', 'Path', '/t', 'REG_EXPAND_SZ', '/d', '%TEMP%\\x', '/f']);
    expect(await install(user, '--no-modify-path')).toMatchObject({ code: 0 });
    expect(await userPath(user)).toContain('REG_EXPAND_SZ    %TEMP%\\x\r\n');
    for (const _ of [1, 2]) expect(await install(user, '--version')).toMatchObject({ code: 0, stdout: `${version}\n` });
    expect(await userPath(user)).toContain(`REG_EXPAND_SZ    ${user.at('.local\\bin')};%TEMP%\\x\r\n`);
    expect(user.list('.local\\bin')).toEqual(['mcprig.exe']);
  });

  test('replaces a program that is running', async () => {
    const user = windowsUser();
    user.mkdir('.local\\bin');
    const line = `$exe = '${user.at('.local\\bin\\mcprig.exe')}'; Copy-Item (Get-Command node).Source $exe
      $old = Start-Process $exe '-e', 'setInterval(Date,999)' -NoNewWindow -PassThru
      & ${releaseFolder}\\install.ps1 --no-modify-path --version; "ended: $($old.HasExited)"; $old.Kill()`;
    const result = await user.start([pwsh, '-NoProfile', '-Command', line], { env });
    expect(result.stdout, result.stderr).toMatch(new RegExp(`${version}\\s+ended: False`));
  });
});
