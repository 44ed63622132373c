import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect } from 'vitest';
import which from 'which';
import { fetchRuntime } from '../../scripts/release/runtime.ts';
import { targets } from '../../src/distribute/pack-layout.ts';
import { buildRelease, tool } from './tools.ts';

export const nodeFolder = 'C:\\Program Files\\nodejs';
export const node = `${nodeFolder}\\node.exe`;
export const mcprig = 'C:\\My Tools\\mcprig.exe';
export const pwsh = 'C:\\PowerShell\\pwsh.exe';
export const releaseFolder = 'C:\\release';

// Node under wine cannot use Linux pipes, so a Windows Node starts each command and writes down the outcome.
const driver = `
  const fs = require('node:fs');
  const { argv, env, ...options } = JSON.parse(fs.readFileSync('C:/job.json', 'utf8'));
  const { status, stdout, stderr, error } = require('node:child_process').spawnSync(argv[0], argv.slice(1), {
    ...options, env: { ...process.env, ...env }, encoding: 'utf8', timeout: 150000,
  });
  fs.writeFileSync('C:/outcome.json', JSON.stringify({ code: status, stdout, stderr, error: error?.message }));`;

// Namespaces of its own: loopback only, and no mount or wine process outlives the command.
const enter = `
  ip link set lo up && mount --bind "$BASE" "$ROOT/mnt" && mount -t proc proc "$ROOT/proc" &&
  mount --rbind /dev "$ROOT/dev" && mount -t tmpfs none "$ROOT/tmp" &&
  chroot "$ROOT" sh -c "$LINE >/mnt/log 2>&1; wineserver -k"`;

let base: string;
let users = 0;

/** Where a path on drive C: is on this machine. */
export const onDisk = (file) => path.join(base, 'prefix', 'drive_c', ...file.slice(3).split('\\'));

/** Gives a test file a Windows machine that holds the real release, Node, npm and PowerShell. */
export function useWine() {
  beforeAll(async () => {
    base = fs.mkdtempSync(path.join(os.tmpdir(), 'mcprig-wine-'));
    await wine('wineboot --init');
    const built = await buildRelease(['--target', 'windows-x64', '--out', onDisk(releaseFolder)]);
    expect(built).toMatchObject({ code: 0 });
    write(mcprig, gunzipSync(fs.readFileSync(onDisk(`${releaseFolder}\\mcprig-windows-x64.exe.gz`))));
    write(node, fs.readFileSync(fetchRuntime(targets.at(-1), base)));
    // npm as Node's Windows installer lays it out.
    const npm = path.join(fs.realpathSync(which.sync('npm')), '..', '..');
    fs.cpSync(npm, onDisk(`${nodeFolder}\\node_modules\\npm`), { recursive: true, dereference: true });
    for (const name of ['npm.cmd', 'npx.cmd'])
      write(`${nodeFolder}\\${name}`, fs.readFileSync(path.join(npm, 'bin', name)));
    write('C:\\driver.js', driver);
    execFileSync('cp', ['-r', tool('windows/powershell'), onDisk('C:\\PowerShell')]);
  }, 600_000);
  afterAll(() => fs.rmSync(base, { recursive: true, force: true }));
}

/** A new user, whose home folder has a space in its name. Relative paths start there. */
export function windowsUser() {
  const home = `C:\\users\\Jo Doe ${++users}`;
  const at = (file) => path.win32.resolve(home, file);
  const env = {
    USERPROFILE: home,
    HOME: undefined,
    APPDATA: at('AppData\\Roaming'),
    LOCALAPPDATA: at('AppData\\Local'),
    PATH: `C:\\windows\\system32;${nodeFolder};${at('AppData\\Roaming\\npm')}`,
  };
  fs.mkdirSync(onDisk(home));
  const start = async (argv, options = {}) => {
    write('C:\\job.json', JSON.stringify({ argv, cwd: home, ...options, env: { ...env, ...options.env } }));
    fs.rmSync(onDisk('C:\\outcome.json'), { force: true });
    await wine('wine "C:/Program Files/nodejs/node.exe" C:/driver.js');
    const outcome = JSON.parse(fs.readFileSync(onDisk('C:\\outcome.json'), 'utf8'));
    return { ...outcome, output: `${outcome.stdout}${outcome.stderr}` };
  };
  const read = (file) => fs.readFileSync(onDisk(at(file)), 'utf8');
  return {
    home,
    at,
    start,
    read,
    run: (args, options?) => start([mcprig, ...args], options),
    json: (file) => JSON.parse(read(file)),
    write: (file, content) => write(at(file), content),
    exists: (file) => fs.existsSync(onDisk(at(file))),
    list: (folder) => fs.readdirSync(onDisk(at(folder))),
    mkdir: (...folders) => folders.map((folder) => fs.mkdirSync(onDisk(at(folder)), { recursive: true })),
  };
}

function write(file, content) {
  fs.mkdirSync(path.dirname(onDisk(file)), { recursive: true });
  fs.writeFileSync(
    onDisk(file),
    typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
  );
  return file;
}

/** In a terminal, since PowerShell under wine does nothing without a console. */
async function wine(line) {
  const env = {
    PATH: '/usr/sbin:/usr/bin:/sbin:/bin',
    HOME: '/mnt',
    LANG: 'C.UTF-8',
    WINEPREFIX: '/mnt/prefix',
    WINEDEBUG: '-all',
    WINEDLLOVERRIDES: 'mshtml=',
    DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1',
    POWERSHELL_TELEMETRY_OPTOUT: '1',
    POWERSHELL_UPDATECHECK: 'Off',
    ...{ BASE: base, ROOT: tool('wine'), LINE: line, ENTER: enter },
  };
  const command = 'stty cols 200 rows 50; unshare --mount --net --pid --fork --kill-child sh -c "$ENTER"';
  await once(spawn('script', ['-qec', command, '/dev/null'], { env, stdio: ['pipe', 'ignore', 'inherit'] }), 'close');
}
