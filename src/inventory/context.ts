import { uniqueBy } from '../formats/value.ts';
import { projectRoot, refuseTrackedLink, refuseUnpackedLink } from '../host/git.ts';
import type { Host } from '../host/host.ts';
import { cached, memoize } from '../host/memo.ts';
import { exists, realPath } from '../host/read.ts';
import type { Via } from '../launch/remote.ts';
import type { Scope } from '../manifest/schema.ts';
import { loadState } from '../store/load.ts';
import { type ConfigFile, makeReceiptKey, type Receipt, type State } from '../store/state.ts';
import { readSnapshot, type Snapshot } from './files.ts';
import type { Permission } from './permissions.ts';

export interface Options {
  mode: 'apply' | 'dry-run' | 'check';
  clients: string[];
  skipClients: string[];
  scope?: Scope;
  configFile?: string;
  /** Answers to plain inputs, and names that are not secrets. */
  inputs?: Record<string, string>;
  plain?: string[];
  /** Shell variables that the user passed with `--secret`. Any source may read them. */
  secrets?: string[];
  via?: Via;
  /** The user has agreed in advance, as with `--yes`. */
  yes: boolean;
  permissions: Permission[];
  probe: boolean;
  hostCli: boolean;
  /** False always keeps `npx` and `uvx` commands. True also converts existing entries to installed packages. */
  install?: boolean;
  /** A probe's time limit. */
  seconds?: number;
}

/** The machine as one command sees it. Nothing in it changes: each path is resolved, and each file read, once. */
export interface Context {
  readonly host: Host;
  readonly options: Readonly<Options>;
  readonly state: State;
  /** The project that contains the current folder, if any. */
  readonly project: string | undefined;
  readonly exists: (file: string) => boolean;
  readonly real: (file: string) => string;
  readonly open: (place: ConfigFile) => Promise<Snapshot>;
}

export function createContext(host: Host, options: Options, state: State = loadState(host)): Context {
  const real = cached(realPath);
  const project = projectRoot(host, host.cwd);
  const open = memoize(
    async (_: Host, place: ConfigFile) => {
      await refuseTrackedLink(host, place.file, real(place.file));
      if (
        project &&
        real(place.file) !== place.file &&
        !state.receipts.some((receipt) => receipt.place.file === place.file)
      )
        refuseUnpackedLink(host, project, place.file, real(place.file));
      return readSnapshot(host, place, { real: real(place.file) });
    },
    ({ format, file, oldBlocks }) => `${format}:${file}${oldBlocks ? JSON.stringify(oldBlocks) : ''}`,
  );
  return {
    host,
    options,
    state,
    project,
    exists: cached(exists),
    real,
    open: (place) => open(host, place),
  };
}

export const receiptsByKey: (context: Context) => Map<string, Receipt> = memoize(
  (context: Context) => new Map(context.state.receipts.map((receipt) => [makeReceiptKey(context, receipt), receipt])),
);

/** This machine's receipts, merged with inherited ones. An inherited receipt wins, but the owners are combined. */
export function withInherited(context: Context, inherited: Receipt[]): Map<string, Receipt> {
  const stored = receiptsByKey(context);
  if (inherited.length === 0) return stored;
  const merged = inherited.map((receipt): [string, Receipt] => {
    const key = makeReceiptKey(context, receipt);
    const own = stored.get(key);
    const owners = uniqueBy([...(own?.owners ?? []), ...receipt.owners], ({ setup, client }) => `${setup} ${client}`);
    return [key, { ...own, off: undefined, ...receipt, owners }];
  });
  return new Map([...stored, ...merged]);
}

/** Whether `--client` and `--skip-client` let this client into the run. */
export function isSelected({ clients, skipClients }: Options, id: string): boolean {
  return (clients.length === 0 || clients.includes(id)) && !skipClients.includes(id);
}
