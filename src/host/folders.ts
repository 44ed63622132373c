import { type Host, selectPathModule, variable } from './host.ts';

export interface Folders {
  /** Receipts, the journal and backups. */
  state: string;
  /** Secrets. */
  config: string;
  /** Memories, and the stable copy of mcprig. */
  data: string;
}

const xdg = {
  state: ['XDG_STATE_HOME', '.local/state'],
  config: ['XDG_CONFIG_HOME', '.config'],
  data: ['XDG_DATA_HOME', '.local/share'],
} as const;

export function folders(host: Pick<Host, 'env' | 'platform' | 'home'>): Folders {
  const { join, isAbsolute } = selectPathModule(host);
  const folder = (kind: keyof Folders): string => {
    const own = variable(host, `MCPRIG_${kind.toUpperCase()}_DIR`);
    if (own && isAbsolute(own)) return own;
    if (host.platform === 'win32') {
      return join(variable(host, 'LOCALAPPDATA') ?? join(host.home, 'AppData', 'Local'), 'mcprig', kind);
    }
    const base = variable(host, xdg[kind][0]);
    return join(base && isAbsolute(base) ? base : join(host.home, xdg[kind][1]), 'mcprig');
  };
  return { state: folder('state'), config: folder('config'), data: folder('data') };
}

/**
 * The variables that mcprig needs to find the same folder when a client starts it without this shell's XDG settings.
 */
export function folderVariables(host: Host, kind: 'config' | 'data'): Record<string, string> {
  const here = folders(host)[kind];
  return here === folders({ ...host, env: {} })[kind] ? {} : { [`MCPRIG_${kind.toUpperCase()}_DIR`]: here };
}
