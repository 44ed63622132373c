import fs from 'node:fs';
import path from 'node:path';
import { folders } from '../host/folders.ts';
import type { Host } from '../host/host.ts';
import { within } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { exists, namesIn, realPath, tryStat } from '../host/read.ts';
import { discard, removeEmptyFolders } from '../host/write.ts';
import { tryReadJournal } from './journal.ts';
import { loadState } from './load.ts';

// The commits and the downloads that mcprig keeps, each in a folder that never changes.

const kinds = ['git', 'downloads'] as const;

/** Another run may have made a folder this recently, and not yet recorded its setup. */
const RECENT_MS = 60 * 60_000;

export function keptFolder(host: Host, kind: (typeof kinds)[number]): string {
  return path.join(realPath(folders(host).data), kind);
}

/** The kept folders that this run created or stopped using, or paths inside them. */
export const handledFolders: (host: Host) => Set<string> = memoize((_: Host) => new Set<string>());

const IN_USE = 'in-use';

/** Permanently keeps the folders that this text mentions, since an entry that no setup owns still runs from them. */
export function keepNamedFolders(host: Host, text: string): void {
  for (const root of kinds.map((kind) => keptFolder(host, kind)))
    for (const name of namesIn(root).filter((each) => text.includes(each)))
      fs.writeFileSync(path.join(root, name, IN_USE), '');
}

/** Deletes the folders that neither a setup nor `undo` needs, so a dry run or a declined run leaves none behind. */
export function pruneKeptFolders(host: Host): void {
  const handled = [...handledFolders(host)];
  if (handled.length === 0) return;
  const state = loadState(host);
  const past = state.history.map(({ id }) => tryReadJournal(host, state, id)?.setups);
  const inUse = JSON.stringify([state.setups, state.receipts, past]);
  for (const root of kinds.map((kind) => keptFolder(host, kind))) {
    for (const name of namesIn(root).filter((each) => !inUse.includes(/[\da-f]{40,}/i.exec(each)?.[0] ?? each))) {
      const folder = path.join(root, name);
      const isOld = Date.now() - (tryStat(folder)?.mtimeMs ?? 0) > RECENT_MS;
      const isHandled = handled.some((each) => within(folder, realPath(each)) !== undefined);
      if ((isOld || isHandled) && !exists(path.join(folder, IN_USE))) discard(folder);
    }
    removeEmptyFolders([root, path.dirname(root)]);
  }
}
