import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';

const clients = 'claude-code,codex,cursor,gemini,goose,opencode,vscode,zed';
const quietly = ['--yes', '--no-probe', '--no-host-cli', '--client', clients];
const rehearsal = [
  ['add', 'first', ...quietly, '--', process.execPath, 'first'],
  ['add', 'second', ...quietly.slice(0, -1), 'claude-code', '--', process.execPath, 'second'],
  ['setup', 'mcprig.json', ...quietly],
  ['setup', '--check', 'mcprig.json'],
];

/**
 * Writes each chunk's code cache beside it. Reading a cached function takes time even if it never runs, so a chunk that
 * the commonest commands load caches just what they ran, in a throw-away home folder. Any other caches all its functions.
 */
export function writeCodeCaches(folder: string, chunks: string[]): void {
  const home = join(folder, 'home');
  mkdirSync(home);
  writeFileSync(
    join(home, 'mcprig.json'),
    JSON.stringify({ mcpServers: { third: { command: process.execPath, args: ['third'] } } }),
  );
  const env = { HOME: home, USERPROFILE: home, PATH: home, SystemRoot: process.env.SystemRoot };
  for (const args of rehearsal)
    execFileSync(process.execPath, ['--', join(import.meta.dirname, 'record-cache.ts'), ...args], {
      cwd: home,
      env,
      stdio: 'pipe',
    });
  for (const name of chunks) {
    const file = join(folder, name);
    if (!existsSync(`${file}.cache`)) writeFileSync(`${file}.cache`, fullCodeCache(readFileSync(file, 'utf8')));
  }
}

/** Node's own `useCodeCache` holds only the top level, and leaves every function to be compiled at each start. */
function fullCodeCache(source: string): Buffer {
  setFlagsFromString('--no-lazy');
  const script = new Script(source);
  // V8 refuses a cache that was saved under other flags than it runs with.
  setFlagsFromString('--lazy');
  return script.createCachedData();
}
