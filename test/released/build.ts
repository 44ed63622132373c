import { execFileSync, execSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

const root = path.join(import.meta.dirname, '..', '..');
const commits = {
  '0.1.0': '0f82d70310f87bd072d5b6fdf38ee11049d931b0',
  '0.2.0': '8cd5c862b6809018eec6c8e77a13a2795e364ec3',
};
const binaryOf = (commit) => path.join(root, '.cache', 'released', `mcprig-${commit}`);
export const [firstRelease, lastRelease] = Object.values(commits).map(binaryOf);

export function setup() {
  for (const commit of Object.values(commits)) build(commit);
}

/** Builds a released binary from git, with the dependencies that it pinned, unless an earlier run did. */
function build(commit) {
  const released = binaryOf(commit);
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
