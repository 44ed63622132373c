import fs from 'node:fs';
import path from 'node:path';
import { unique } from '../formats/value.ts';
import { type Diagnostic, note, type Staged, staged } from '../host/diagnostic.ts';
import { attempt } from '../host/failure.ts';
import { folders } from '../host/folders.ts';
import { type Host, tilde, variable, within } from '../host/host.ts';
import { exists, namesIn, realPath, tryStat } from '../host/read.ts';
import { dropUnusedIgnore, removeEmptyFolders } from '../host/write.ts';
import type { Context } from '../inventory/context.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { installsRoot } from '../launch/installed.ts';
import { dataInInstall, listInstallFolders } from '../launch/package-data.ts';
import { keptFolder } from '../store/kept.ts';
import { loadState } from '../store/load.ts';
import { BUILDS } from '../store/pack-record.ts';
import { storedFiles } from './pack-file.ts';
import { INSTALLED_FROM } from './self-update.ts';

/** The end of each line that install.sh adds to a shell's start-up file. */
const PATH_MARK = ' # added by mcprig';

export interface Uninstallation {
  /** The files and folders that will be deleted, for the preview. */
  paths: string[];
  /** Deletes them. Returns the closing line. */
  perform: () => Staged<string>;
}

/** Plans the removal of mcprig's own files. Secrets, memories and server data are deleted only with `purge`. */
export function uninstallation(host: Host, purge: boolean): Uninstallation {
  const { state, config, data } = folders(host);
  const servers = path.join(data, 'servers');
  const holdsData = listInstallFolders(host).some((folder) => dataInInstall(folder).length > 0);
  // Listed one by one, since a folder chosen through an environment variable may hold other files too.
  const lasting = [
    path.join(config, 'secrets'),
    path.join(config, 'disabled'),
    path.join(config, 'mcprig.json'),
    path.join(data, 'memory'),
    servers,
    installsRoot(host),
    path.join(data, 'packs'),
    keptFolder(host, 'git'),
    keptFolder(host, 'downloads'),
  ];
  // Files that a server or a script added to a pack's folder count as user data.
  const packs = namesIn(path.join(data, 'packs')).map((name) => path.join(data, 'packs', name));
  const inUse = attempt(() => loadState(host).setups.map(({ folder }) => folder)) ?? [];
  const packed = packs.flatMap((folder) => {
    const builds = namesIn(path.join(folder, BUILDS)).map((name) => path.join(folder, BUILDS, name));
    const [current = [], former = []] = [true, false].map((side) =>
      builds.filter((build) => inUse.includes(realPath(build)) === side),
    );
    return [
      ...former,
      ...[...current, folder].flatMap((each) => storedFiles(host, folder).map((file) => path.join(each, file))),
    ];
  });
  const own = [
    ...['receipts.json', 'journal', 'backups', 'lock', INSTALLED_FROM].map((name) => path.join(state, name)),
    path.join(data, 'bin'),
    ...(holdsData ? [] : [installsRoot(host)]),
    path.join(config, 'locks'),
    ...(purge ? [] : packed),
  ];
  const binary = host.self.script ? undefined : realPath(host.self.executable);
  const doomed = [...own, ...(purge ? lasting : [])];
  const paths = [binary ?? [], state, doomed.filter((each) => !each.startsWith(state + path.sep))]
    .flat()
    .filter(exists);

  const perform = (): Staged<string> => {
    for (const each of doomed) fs.rmSync(each, { recursive: true, force: true });
    dropUnusedIgnore(state);
    for (const file of packed) removeEmptyFolders(foldersBetween(data, file));
    for (const name of namesIn(servers)) removeEmptyFolders([path.join(servers, name), servers]);
    for (const folder of [state, config, data])
      removeEmptyFolders([folder, ...(host.platform === 'win32' ? [path.dirname(folder)] : [])]);
    const kept = lasting
      .filter((each) => namesIn(each).length > 0 || tryStat(each)?.isFile())
      .map((each) => tilde(host, each));
    const diagnostics =
      kept.length > 0
        ? [note('info', 'secrets-kept', `Kept: ${kept.join(', ')}. Delete what you no longer need.`)]
        : [];
    if (!binary)
      return {
        value: "mcprig's state and the manifests it applied are removed. To finish, run: npm uninstall --global mcprig",
        diagnostics,
      };
    if (host.platform === 'win32')
      return {
        value: `Windows cannot delete a running program. Delete ${binary} and take its folder off your PATH.`,
        diagnostics,
      };
    fs.rmSync(binary, { force: true });
    return { value: 'mcprig is uninstalled.', diagnostics };
  };
  return { paths, perform };
}

function foldersBetween(top: string, file: string): string[] {
  const folder = path.dirname(file);
  return within(top, folder) ? [folder, ...foldersBetween(top, folder)] : [];
}

/** The claims that take the installer's line out of the shells' start-up files. */
export async function pathLineClaims(context: Context): Promise<Staged<DirectClaim[]>> {
  const { host } = context;
  const zsh = unique([host.home, variable(host, 'ZDOTDIR') ?? host.home]);
  const fish = path.join(
    variable(host, 'XDG_CONFIG_HOME') ?? path.join(host.home, '.config'),
    'fish/conf.d/mcprig.fish',
  );
  const files = [
    ...['.profile', '.bashrc', '.bash_profile', '.bash_login'].map((name) => path.join(host.home, name)),
    ...zsh.flatMap((folder) => ['.zshrc', '.zshenv', '.zprofile'].map((name) => path.join(folder, name))),
    fish,
  ];
  const made: (DirectClaim | Diagnostic)[] = [];
  for (const file of unique(files.filter(exists).map(realPath))) {
    const place = { file, format: 'lines' } as const;
    const lines = await context.open(place).then(
      ({ document }) => Object.keys(document.get([]) ?? {}),
      () => undefined,
    );
    if (!lines)
      made.push(
        note(
          'warn',
          'invalid-file',
          `${tilde(host, file)} could not be read. Remove any line that ends in "${PATH_MARK.trim()}".`,
        ),
      );
    for (const line of lines?.filter((each) => each.endsWith(PATH_MARK)) ?? [])
      made.push({ kind: 'line', name: line, clients: [], place, path: [line], value: undefined });
  }
  return staged(made);
}
