// `npm run bench`: installs what the chosen tables need, then measures with no network and no power over file modes.
import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { root } from '../build/bundle.ts';

const tables = process.argv.slice(2);
for (const folder of tables.join() === 'scale' ? [] : ['scripts/bench/peers', 'test/real-clients']) {
  execFileSync(process.execPath, ['scripts/deps.mjs', folder], { cwd: root, stdio: 'inherit' });
}
const isolation = ['--net', '--map-root-user', 'setpriv', '--bounding-set=-all'];
const measure = [process.execPath, join(import.meta.dirname, 'main.ts'), ...tables];
const { error, status } = spawnSync('unshare', [...isolation, ...measure], { stdio: 'inherit' });
if (error) throw error;
process.exitCode = status ?? 1;
