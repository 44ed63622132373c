// Installs the binary that `npm run build` made, through the installer that a release ships. Arguments go to it.
import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { buildName, nativeTarget, writeRelease } from '../../src/distribute/pack-layout.ts';
import { root } from '../build/bundle.ts';
import { readInstallers } from './installers.ts';

if (!nativeTarget)
  throw new Error(`There is no build for ${process.platform}-${process.arch}. Install with npm instead.`);
const windows = process.platform === 'win32';
const folder = join(root, 'dist', `local-${process.pid}`);
const binary = readFileSync(join(root, 'dist', windows ? 'mcprig.exe' : 'mcprig'));
writeRelease(folder, new Map([[buildName(nativeTarget), gzipSync(binary, { level: 0 })]]), readInstallers(), '');

const script = windows
  ? ['-NoProfile', '-ExecutionPolicy', 'Bypass', '-File', join(folder, 'install.ps1')]
  : [join(folder, 'install.sh')];
const { status } = spawnSync(windows ? 'powershell' : 'sh', [...script, ...process.argv.slice(2)], {
  cwd: process.env.INIT_CWD,
  env: { ...process.env, MCPRIG_BASE_URL: folder, PATH: userPath() },
  stdio: 'inherit',
});
rmSync(folder, { recursive: true });
process.exitCode = status ?? 1;

/** PATH without what npm put in front, so that a setup never records this checkout's Node. */
function userPath(): string {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return folders.slice(folders.findLastIndex((folder) => folder.endsWith('node-gyp-bin')) + 1).join(delimiter);
}
