import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';

const quietly = ['--yes', '--no-probe', '--no-host-cli', '--client'];
const clients = 'claude-code,codex,cursor,gemini,goose,opencode,vscode,zed,claude-desktop,copilot,cline,kilo,vibe';
const server = { command: 'node', args: ['--flag', 'notes-server'] };
const rehearsal = [
  ['add', 'first', ...quietly, clients, '--', server.command, ...server.args],
  ['add', 'second', ...quietly, 'claude-code', '--', server.command, ...server.args],
  ['setup', 'mcprig.json', ...quietly, clients],
  ['setup', '--check', 'mcprig.json'],
];
/** Files that exist already take other code than new ones. */
const files = {
  'mcprig.json': JSON.stringify({ clients: clients.split(','), mcpServers: { third: server } }),
  '.claude.json': '{\n  "theme": "dark"\n}\n',
  '.codex/config.toml': 'model = "small"\n',
  '.config/goose/config.yaml': 'theme: dark\n',
};

/**
 * Writes each chunk's code cache beside it, and returns their names.
 * Reading a cached function takes time even if it never runs, so a chunk that the commonest commands load
 * caches just what they ran, in a throw-away home folder. Any other caches all its functions.
 */
export function writeCodeCaches(folder: string, chunks: string[]): string[] {
  const home = join(folder, 'home');
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
  }
  const env = { HOME: home, USERPROFILE: home, PATH: dirname(process.execPath), SystemRoot: process.env.SystemRoot };
  for (const args of rehearsal)
    execFileSync(process.execPath, ['--', join(import.meta.dirname, 'record-cache.ts'), ...args], {
      cwd: home,
      env,
      stdio: ['ignore', 'ignore', 'inherit'],
    });
  for (const name of chunks) {
    const file = join(folder, name);
    if (!existsSync(`${file}.cache`)) writeFileSync(`${file}.cache`, fullCodeCache(readFileSync(file, 'utf8')));
  }
  return chunks.map((name) => `${name}.cache`);
}

/** Node's own `useCodeCache` holds only the top level, and leaves every function to be compiled at each start. */
function fullCodeCache(source: string): Buffer {
  setFlagsFromString('--no-lazy');
  const script = new Script(source);
  // V8 refuses a cache that was saved under other flags than it runs with.
  setFlagsFromString('--lazy');
  return script.createCachedData();
}
