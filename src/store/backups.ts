import path from 'node:path';
import { shortId, slug } from '../formats/ids.ts';
import type { Host } from '../host/host.ts';
import { MiB, namesIn, tryStat } from '../host/read.ts';
import { discard, stagingMark, writePrivate } from '../host/write.ts';
import { statePath } from './state.ts';

const BACKUPS_A_FILE = 10;
const BACKUPS_IN_ALL = 300;
const BACKUP_BYTES = 512 * MiB;

/** Keeps a file's bytes as they are, and returns where. */
export async function backUp(host: Host, run: string, file: string, bytes: Buffer): Promise<string> {
  const name = `${run}.${shortId(file)}.${slug(path.parse(file).name)}${path.extname(file)}`;
  const backup = path.join(backupFolder(host), name);
  await writePrivate(backup, bytes);
  return backup;
}

/** The file name of the newest backup, which starts with its run's id. Empty if there is none. */
export function newestBackup(host: Host): string {
  return namesIn(backupFolder(host)).findLast((name) => /^\d/.test(name) && !name.includes(stagingMark)) ?? '';
}

export function pruneBackups(host: Host): void {
  const folder = backupFolder(host);
  const lastRun = newestBackup(host).split('.')[0];
  const ranks = new Map<string | undefined, number>();
  let [count, size] = [0, 0];
  for (const name of namesIn(folder).reverse()) {
    const [run, file] = name.split('.');
    const bytes = tryStat(path.join(folder, name))?.size ?? 0;
    const rank = ranks.get(file) ?? 0;
    ranks.set(file, rank + 1);
    const fits = rank < BACKUPS_A_FILE && count < BACKUPS_IN_ALL && size + bytes <= BACKUP_BYTES;
    if (name.includes(stagingMark) || (!fits && run !== lastRun)) discard(path.join(folder, name));
    else [count, size] = [count + 1, size + bytes];
  }
}

export function backupFolder(host: Host): string {
  return statePath(host, 'backups', 'v1');
}
