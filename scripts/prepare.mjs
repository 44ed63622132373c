// Builds the bundle for `npm pack` and for an install from a git URL.
// Plain JavaScript, since it runs on the system's Node before the pinned one is there.
import { execSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

// `npm ci` calls this too, also the one that deps.mjs starts below, and needs no bundle.
if (process.env.npm_command !== 'ci') {
  if (!existsSync(join('node_modules', 'esbuild'))) run('node scripts/deps.mjs');
  run('node scripts/build/main.ts --bundle');
  unlinkGlobalClone();
}

/** Standard output stays clean, since `npm pack -s` prints the tarball's name there. */
function run(command) {
  execSync(command, { stdio: ['ignore', 2, 2] });
}

/**
 * `npm install --global git+…` leaks --global into the install that prepares its temporary clone. That links the global
 * folder to the clone, which npm then unpacks into and deletes. An empty folder in place of the link is filled properly.
 */
function unlinkGlobalClone() {
  const { _PACOTE_NO_PREPARE_: preparingGit, npm_config_global_prefix: prefix, npm_package_name: name } = process.env;
  if (!preparingGit || !prefix) return;
  const entry = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', name);
  if (!existsSync(entry) || !lstatSync(entry).isSymbolicLink() || realpathSync(entry) !== realpathSync('.')) return;
  unlinkSync(entry);
  mkdirSync(entry);
}
