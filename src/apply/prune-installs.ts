import fs from 'node:fs';
import path from 'node:path';
import { uniqueBy } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import { within } from '../host/host.ts';
import { isLink, MiB, readBytes, realPath } from '../host/read.ts';
import type { Context } from '../inventory/context.ts';
import { createContext } from '../inventory/context.ts';
import { installIn } from '../inventory/installs.ts';
import { scan } from '../inventory/scan.ts';
import { dataInInstall, listInstallFolders } from '../launch/package-data.ts';
import { tryReadJournal } from '../store/journal.ts';
import { writes } from '../store/step.ts';
import { BUILD_FOLDER, removeFolder } from './install.ts';

/** Installs newer than this are kept, since another run may not have written their entries yet. */
const RECENT_MS = 60 * 60_000;

/**
 * Deletes the installs that no entry uses, unless they hold a server's data. Each package's last replaced version is
 * kept while `undo` can return to it; older ones are reinstalled. `handled`: folders this run made or stopped using.
 */
export async function pruneInstalls({ host, options }: Context, handled: string[]): Promise<void> {
  const everywhere = { ...options, clients: [], skipClients: [], scope: undefined };
  const context = createContext(host, everywhere);
  const { state } = context;
  const list = (): string[] => listInstallFolders(host);
  const isBuild = (folder: string): boolean => BUILD_FOLDER.test(path.basename(folder));
  const isNamedIn = (text: string, folder: string): boolean =>
    text.includes(JSON.stringify(folder + path.sep).slice(1, -1));

  const { entries, files } = await scan(context);
  // An unreadable client file could refer to any install, so delete nothing.
  if (files.some(({ failure }) => failure)) return;
  const started = new Set(entries.map(({ spec }) => installIn(spec)?.folder));
  // A copy in another project's file has no receipt, and is not scanned from here.
  const copies = Object.entries(state.created).flatMap(([file, { locals }]) =>
    locals?.length ? [readBytes(file, 256 * MiB)?.toString() ?? ''] : [],
  );
  const written = [JSON.stringify(state.receipts), ...copies].join();
  const unused = list().filter((folder) => !isBuild(folder) && !started.has(folder) && !isNamedIn(written, folder));
  const replaced = (unused.length > 0 ? state.history.toReversed() : []).map(({ id }) =>
    JSON.stringify(
      tryReadJournal(host, state, id)?.steps.flatMap(({ step }) => (writes(step) ? [step.before] : [])) ?? [],
    ),
  );
  const undoable = replaced.flatMap((text) => unused.filter((folder) => isNamedIn(text, folder)));
  const spares = uniqueBy(undoable, (folder) => folder.replace(/@[^@\\/]*$/, ''));
  const isSettled = (folder: string): boolean =>
    handled.includes(folder) || undoable.includes(folder) || Date.now() - fs.lstatSync(folder).mtimeMs > RECENT_MS;
  for (const folder of unused.filter(
    (each) => !spares.includes(each) && isSettled(each) && dataInInstall(each).length === 0,
  )) {
    // Move the folder away before deleting it, so that a half-deleted install never looks like a real one.
    const doomed = fs.mkdtempSync(path.join(folder, `../.build-${process.pid}-`));
    attempt(() => fs.renameSync(folder, path.join(doomed, 'old')));
  }

  const linked = list().filter(isLink).map(realPath);
  for (const build of list().filter(isBuild)) {
    const builder = Number(BUILD_FOLDER.exec(path.basename(build))?.[1]);
    const isInUse =
      linked.some((venv) => within(realPath(build), venv)) ||
      (builder !== process.pid && attempt(() => process.kill(builder, 0)));
    if (!isInUse) removeFolder(build);
  }
}
