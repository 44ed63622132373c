import fs from 'node:fs';
import path from 'node:path';
import { folders } from '../host/folders.ts';
import { gitRoot } from '../host/git.ts';
import { type Host, variable, within } from '../host/host.ts';
import { exists, realPath } from '../host/read.ts';

/** Folders with these names hold keys wherever they are, such as in another user's home or in a backup. */
const keyFolderName = /(?:^|[\\/])\.(?:ssh|aws|azure|gnupg|kube|password-store)(?:$|[\\/])/i;

/** In the home folder, and private even as part of a git checkout. */
const credentialStores = [
  '.ssh',
  '.aws',
  '.azure',
  '.gnupg',
  '.kube',
  '.password-store',
  '.docker',
  '.oci',
  '.pki',
  '.netrc',
  '.npmrc',
  '.pypirc',
  '.pgpass',
  '.git-credentials',
  '.config/gcloud',
  '.config/gh',
  '.config/op',
  '.config/rclone',
  '.config/sops',
  '.local/share/keyrings',
  'Library/Keychains',
];

/** In the home folder, where every program keeps its settings and logins. */
const settingsFolders = [
  '.config',
  '.local',
  '.local/share',
  'snap',
  'AppData',
  'Library/Application Support',
  'Library/Containers',
  'Library/Cookies',
  'Library/Group Containers',
  'Library/Preferences',
];
const settingsVariables = ['XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_STATE_HOME', 'APPDATA', 'LOCALAPPDATA'];

/**
 * Returns a test of whether a real path holds the user's credentials or programs' settings. No list knows every
 * program, so each hidden folder of the home counts, and so does the place that it links to. A git checkout there is
 * still a project: editors' configurations and agents' worktrees live in such folders.
 */
export function privatePaths(host: Host): (file: string) => boolean {
  const home = realPath(host.home);
  const inHome = (name: string): string => path.join(home, name);
  const resolved = (files: string[]): string[] =>
    files
      .filter((file) => path.isAbsolute(file) && exists(file))
      .map(realPath)
      .filter((file) => !holds(file, home));

  const stores = resolved([...credentialStores.map(inHome), ...Object.values(folders(host))]);
  const moved = settingsVariables.flatMap((name) => variable(host, name) ?? []);
  const settings = resolved([...settingsFolders.map(inHome), ...moved]);
  const areas = [...settings, ...resolved(hiddenLinksIn(home).map(inHome))];

  return (file) => {
    if (keyFolderName.test(file) || stores.some((store) => holds(store, file))) return true;
    const isHidden = within(home, file)?.startsWith('.');
    if (!isHidden && !areas.some((area) => holds(area, file))) return false;
    const checkout = gitRoot(host, file);
    // A repository that contains a whole settings folder also contains the logins stored there, so it stays private.
    return !checkout || settings.some((folder) => holds(checkout, folder) && holds(folder, file));
  };
}

/** Both are real paths, so comparing their text is enough. The indexer asks this for every file. */
function holds(folder: string, file: string): boolean {
  return file === folder || file.startsWith(folder.endsWith(path.sep) ? folder : folder + path.sep);
}

function hiddenLinksIn(folder: string): string[] {
  try {
    const entries = fs.readdirSync(folder, { withFileTypes: true });
    return entries.filter((entry) => entry.name.startsWith('.') && entry.isSymbolicLink()).map(({ name }) => name);
  } catch {
    return [];
  }
}
