import fs from 'node:fs';
import path from 'node:path';
import { scriptName } from '../distribute/pack-file.ts';
import { decodeContent } from '../formats/content.ts';
import { unique } from '../formats/value.ts';
import { exists, namesIn } from '../host/read.ts';
import { discard, removeEmptyFolders, retryWhileBusy } from '../host/write.ts';
import type { Context } from '../inventory/context.ts';
import type { Pack } from '../store/pack-record.ts';
import { BUILDS } from '../store/pack-record.ts';
import { findPackFolder, packFolder } from '../store/setups.ts';

// A pack's pre-install script must not break the version that works.

/**
 * Prepares the folder that a pack's script builds in. A new version gets a new folder. A folder in use is backed up
 * first, and restored if the run fails. Returns a function to call when the run has ended.
 */
export function prepareBuild({ host, state }: Context, pack: Pack, folder: string): (hasFailed: boolean) => void {
  const stored = packFolder(host, pack.name);
  const inUse = unique(
    state.setups.filter((setup) => findPackFolder(host, setup) === stored).map((setup) => setup.folder),
  );
  const [builds, spare] = [
    path.join(stored, BUILDS),
    path.join(path.dirname(stored), `.${path.basename(stored)}.spare`),
  ];
  const isAtRisk =
    inUse.includes(folder) &&
    exists(folder) &&
    pack.files[scriptName('pre-install', host.platform === 'win32')] !== undefined;
  const isNew = folder !== stored && !inUse.includes(folder);
  discard(spare);
  if (isAtRisk)
    fs.cpSync(folder, path.join(spare, 'earlier'), {
      recursive: true,
      verbatimSymlinks: true,
      preserveTimestamps: true,
      mode: fs.constants.COPYFILE_FICLONE,
    });
  if (isNew) discard(folder);
  for (const [name, content] of Object.entries(folder === stored ? {} : pack.files)) {
    const { bytes, executable } = decodeContent(content);
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true, mode: 0o700 });
    fs.writeFileSync(path.join(folder, name), bytes, { mode: executable ? 0o755 : 0o644 });
  }
  return (hasFailed) => {
    if (hasFailed && isAtRisk) {
      // Keep the failed build until the next run, in case a server has written there meanwhile.
      retryWhileBusy(() => fs.renameSync(folder, path.join(spare, 'failed')));
      retryWhileBusy(() => fs.renameSync(path.join(spare, 'earlier'), folder));
    } else discard(spare);
    if (hasFailed && isNew) discard(folder);
    // The build that was in use stays, for `undo` and for servers that still run.
    for (const build of hasFailed || !isNew ? [] : namesIn(builds).map((name) => path.join(builds, name)))
      if (build !== folder && !inUse.includes(build)) discard(build);
    removeEmptyFolders([builds]);
  };
}
