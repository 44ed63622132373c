// Runs `npm ci` in a folder (default: the root) unless its lock file is already installed.
// Plain JavaScript, since it runs on the system's Node before the pinned one is there.
import { execSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const folder = resolve(process.argv[2] ?? '.');
const lock = readFileSync(join(folder, 'package-lock.json'), 'utf8');
const stamp = join(folder, 'node_modules', '.installed-lock');

if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== lock) {
  execSync('npm ci --global=false --include=dev --loglevel=error', { cwd: folder, stdio: ['ignore', 2, 2] });
  writeFileSync(stamp, lock);
}
