import { execFileSync, execSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

const root = path.join(import.meta.dirname, '..', '..');
/** Version 0.1.0. */
const commit = '0f82d70310f87bd072d5b6fdf38ee11049d931b0';
export const released = path.join(root, '.cache', 'released', `mcprig-${commit}`);

/** Builds the released binary from git, with the dependencies that it pinned, unless an earlier run did. */
export function setup() {
  if (fs.existsSync(released)) return;
  if (spawnSync('git', ['cat-file', '-e', commit], { cwd: root }).status !== 0) {
    throw new Error(`This clone lacks the released commit. Fetch it with: git fetch origin ${commit}`);
  }
  const source = `${released}-source`;
  fs.rmSync(source, { recursive: true, force: true });
  fs.mkdirSync(source, { recursive: true });
  execFileSync('git', ['archive', '--output', path.join(source, 'source.tar'), commit], { cwd: root });
  execSync('tar -xf source.tar && npm run -s deps && npm run -s build', { cwd: source, stdio: 'inherit' });
  fs.renameSync(path.join(source, 'dist', 'mcprig'), released);
  fs.rmSync(source, { recursive: true });
}
