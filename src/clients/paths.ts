import type { Json } from '../formats/value.ts';
import { type Host, selectPathModule, variable } from '../host/host.ts';

/** The few disk reads that a client definition may use. The inventory supplies them. */
export interface Disk {
  exists: (file: string) => boolean;
  namesIn: (folder: string) => string[];
  firstLine: (file: string) => string;
  /** A JSON file's value at these keys; undefined if either is missing or unreadable. */
  peek: (file: string, keys: string[]) => Json | undefined;
}

/** Builds a client's paths for one machine and project. Parts may hold `/` on any platform. */
export interface PathContext extends Disk {
  platform: NodeJS.Platform;
  /** Reads a variable that holds a path, and makes it absolute. A blank one counts as unset. */
  env: (name: string) => string | undefined;
  join: (...parts: string[]) => string;
  home: (...parts: string[]) => string;
  /** Below `$XDG_CONFIG_HOME`, else `~/.config`. */
  xdg: (...parts: string[]) => string;
  /** Below the platform's folder for application settings. */
  app: (...parts: string[]) => string;
  /** Below Windows' `%LOCALAPPDATA%`. */
  localApp: (...parts: string[]) => string;
  /** Below the config folder of the Flatpak with this id. */
  flatpak: (id: string, ...parts: string[]) => string;
  /** Below the project's root. */
  root: (...parts: string[]) => string;
  /** Below the folder in the variable `name` if that is set, else below `fallback` in the home folder. */
  moved: (name: string, fallback: string, ...parts: string[]) => string;
  /** The first file that exists; else `fallback`, which defaults to the first. */
  pick: (files: string[], fallback?: string) => string;
}

export function pathContext(
  host: Pick<Host, 'platform' | 'env' | 'home' | 'cwd'>,
  disk: Disk,
  project = '',
): PathContext {
  const { join, isAbsolute } = selectPathModule(host);
  const env = (name: string): string | undefined => {
    const value = variable(host, name)?.replace(/^~(?=$|[\\/])/, () => host.home);
    return value === undefined || isAbsolute(value) ? value : join(host.cwd, value);
  };
  const below =
    (base: string) =>
    (...parts: string[]): string =>
      join(base, ...parts);
  const xdg = env('XDG_CONFIG_HOME') ?? join(host.home, '.config');
  const apps: Partial<Record<NodeJS.Platform, string>> = {
    darwin: join(host.home, 'Library/Application Support'),
    win32: env('APPDATA') ?? join(host.home, 'AppData/Roaming'),
  };
  return {
    ...disk,
    platform: host.platform,
    env,
    join,
    home: below(host.home),
    xdg: below(xdg),
    app: below(apps[host.platform] ?? xdg),
    localApp: below(env('LOCALAPPDATA') ?? join(host.home, 'AppData/Local')),
    flatpak: (id, ...parts) => join(host.home, '.var/app', id, 'config', ...parts),
    root: below(project),
    moved: (name, fallback, ...parts) => join(env(name) ?? join(host.home, fallback), ...parts),
    pick: (files, fallback) => files.find(disk.exists) ?? fallback ?? (files[0] as string),
  };
}
