import fs from 'node:fs';
import path from 'node:path';
import { attempt } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { variable } from '../host/host.ts';
import { namesIn, tryStat } from '../host/read.ts';
import { installsRoot } from './installed.ts';
import type { Package } from './packages.ts';

// Some servers keep their data inside their own package, as server-memory does by default.

/** The files in a folder that were written after `marker`, which its installer wrote last. Caches do not count. */
function filesWrittenAfter(folder: string, marker: string): string[] {
  const installed = tryStat(marker)?.mtimeMs ?? Number.POSITIVE_INFINITY;
  return (attempt(() => fs.readdirSync(folder, { recursive: true, withFileTypes: true })) ?? [])
    .filter((each) => each.isFile())
    .map((each) => path.join(each.parentPath, each.name))
    .filter(
      (file) =>
        !/[\\/](?:__pycache__|\.cache)[\\/]/.test(file.slice(folder.length)) &&
        (tryStat(file)?.mtimeMs ?? 0) > installed,
    );
}

/** The marker file that is written last, when an install is complete. */
export const INSTALLED_MARK = 'installed';

export function dataInInstall(folder: string): string[] {
  return filesWrittenAfter(folder, path.join(folder, INSTALLED_MARK));
}

/** What a package has written into its copies in npx's cache. */
export function dataInRunnerCache(host: Host, { type, name }: Package): string[] {
  const usual =
    host.platform === 'win32'
      ? path.join(variable(host, 'LOCALAPPDATA') ?? '', 'npm-cache')
      : path.join(host.home, '.npm');
  const cache = path.join(variable(host, 'npm_config_cache') ?? usual, '_npx');
  return (type === 'npm' ? namesIn(cache) : []).flatMap((each) =>
    filesWrittenAfter(
      path.join(cache, each, 'node_modules', name),
      path.join(cache, each, 'node_modules/.package-lock.json'),
    ),
  );
}

/** Every install, and the hidden folders in which they are built. */
export function listInstallFolders(host: Host): string[] {
  return ['npm', 'pypi']
    .map((type) => path.join(installsRoot(host), type))
    .flatMap((parent) => namesIn(parent).map((name) => path.join(parent, name)));
}
