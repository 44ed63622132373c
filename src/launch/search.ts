import fs from 'node:fs';
import path from 'node:path';
import which from 'which';
import { unique } from '../formats/value.ts';
import { type Env, type Host, variable } from '../host/host.ts';
import { namesIn } from '../host/read.ts';

type Machine = Pick<Host, 'env' | 'platform'>;

/** The first executable of that name in these folders. Links are not followed. */
export function findProgram(host: Machine, name: string, folders: string[]): string | undefined {
  for (const folder of folders) {
    const found = executable(host, path.join(folder, name));
    if (found) return found;
  }
  return undefined;
}

/** The file if it can be run; on Windows, with the extension that makes it so. */
export function executable(host: Machine, file: string): string | undefined {
  if (host.platform !== 'win32' && !fs.existsSync(file)) return undefined;
  const pathExt = (variable(host, 'PATHEXT') ?? '.COM;.EXE;.BAT;.CMD').toLowerCase();
  return which.sync(file, { nothrow: true, pathExt }) ?? (host.platform === 'win32' ? appAlias(file) : undefined);
}

/** A Store app's App Execution Alias starts like a program, but is a link that `stat` cannot follow. */
function appAlias(file: string): string | undefined {
  const folder = path.dirname(file);
  if (!/[\\/]Microsoft[\\/]WindowsApps(?:$|[\\/])/i.test(folder)) return undefined;
  const wanted = path
    .basename(file)
    .toLowerCase()
    .replace(/(?:\.exe)?$/, '.exe');
  const name = namesIn(folder).find((each) => each.toLowerCase() === wanted);
  return name && path.join(folder, name);
}

/** The absolute folders on PATH. A relative one would mean something else wherever a client starts. */
export function pathFolders(host: Machine): string[] {
  const folders = (variable(host, 'PATH') ?? '').split(path.delimiter).map((each) => each.replace(/^"(.*)"$/, '$1'));
  return unique(folders.filter((folder) => path.isAbsolute(folder)));
}

/** The PATH that an app gets when no shell started it. */
export function systemFolders(host: Machine): string[] {
  if (host.platform === 'darwin') return ['/usr/bin', '/bin', '/usr/sbin', '/sbin'];
  if (host.platform !== 'win32') return ['/usr/local/bin', '/usr/bin', '/bin'];
  const windows = variable(host, 'SystemRoot') ?? 'C:\\Windows';
  return [path.win32.join(windows, 'System32'), windows];
}

const windowsBasics =
  /^(?:SystemRoot|SystemDrive|windir|ComSpec|PATHEXT|TEMP|TMP|USERPROFILE|USERNAME|HOMEDRIVE|HOMEPATH|(?:LOCAL)?APPDATA|ProgramFiles.*|ProgramData|PROCESSOR_ARCHITECTURE)$/i;

/** The least that a client gives a server: HOME and a system PATH. */
export function thinEnvironment(host: Host): Env {
  const PATH = systemFolders(host).join(path.delimiter);
  if (host.platform !== 'win32') return { HOME: host.home, PATH };
  return { ...Object.fromEntries(Object.entries(host.env).filter(([name]) => windowsBasics.test(name))), PATH };
}

/** Where installers put programs, for when PATH has no match. */
export function usualFolders(host: Host, project: string | undefined): string[] {
  const { join } = path;
  const from = (name: string, fallback: string, ...parts: string[]): string =>
    join(variable(host, name) ?? join(host.home, fallback), ...parts);
  const scripts = host.platform === 'win32' ? 'Scripts' : 'bin';
  const environments = [
    variable(host, 'VIRTUAL_ENV'),
    variable(host, 'CONDA_PREFIX'),
    project && join(project, '.venv'),
  ];
  const nvm = from('NVM_DIR', '.nvm', 'versions/node');
  const newestFirst = namesIn(nvm).sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
  const shared = [
    ...environments.flatMap((folder) => (folder ? [join(folder, scripts)] : [])),
    ...['.local/bin', 'bin', '.cargo/bin', '.bun/bin', '.deno/bin', 'go/bin'].map((folder) => join(host.home, folder)),
    from('VOLTA_HOME', '.volta', 'bin'),
  ];
  if (host.platform === 'win32') {
    const programs = variable(host, 'ProgramFiles') ?? 'C:\\Program Files';
    return [
      ...shared,
      from('APPDATA', 'AppData/Roaming', 'npm'),
      join(programs, 'nodejs'),
      join(host.home, 'scoop/shims'),
    ];
  }
  return [
    ...shared,
    from('FNM_DIR', '.local/share/fnm', 'aliases/default/bin'),
    ...newestFirst.map((version) => join(nvm, version, 'bin')),
    from('MISE_DATA_DIR', '.local/share/mise', 'shims'),
    from('ASDF_DATA_DIR', '.asdf', 'shims'),
    from('ASDF_DIR', '.asdf', 'bin'),
    from('PNPM_HOME', '.local/share/pnpm'),
    ...['.npm-global/bin', '.nix-profile/bin'].map((folder) => join(host.home, folder)),
    '/opt/homebrew/bin',
    '/home/linuxbrew/.linuxbrew/bin',
    '/usr/local/bin',
    '/run/current-system/sw/bin',
    '/snap/bin',
    ...systemFolders(host),
  ];
}
