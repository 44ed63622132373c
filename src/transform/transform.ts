import type { ServerSpec } from '../clients/spec.ts';
import { unique } from '../formats/value.ts';
import type { Entry } from '../inventory/scan.ts';
import type { Rerouting } from '../resolve/entry-remote.ts';
import type { Loaded } from '../sources/load.ts';
import type { Setup } from '../store/state.ts';

/** What a command changes about a server, whether a manifest owns it or it is hand-made. */
export interface Transform {
  env?: Record<string, string>;
  unset?: string[];
  rename?: string;
  /** Maps each argument that holds a package's version to its replacement. */
  versions?: Record<string, string>;
  /** Another command, or another URL. */
  launch?: { argv: string[] } | { url: string };
  tools?: ToolChange;
  /** A newer registry record. */
  record?: Loaded;
  /** How a remote server is reached, and the keys to store for it. */
  route?: Pick<Rerouting, 'via' | 'given'>;
  /** Switches it on or off. */
  enabled?: boolean;
}

/** `showsAll` first clears the existing filters. `deny` adds to `denyTools`, and `only` replaces `onlyTools`. */
export interface ToolChange {
  deny: string[];
  only: string[];
  showsAll: boolean;
}

export type ToolFilters = Pick<ServerSpec, 'denyTools' | 'onlyTools'>;

export function changeFilters(filters: ToolFilters, { deny, only, showsAll }: ToolChange): ToolFilters {
  const { denyTools = [], onlyTools = [] } = showsAll ? {} : filters;
  const [denied, offered] = [
    unique([...denyTools.filter((tool) => !only.includes(tool)), ...deny]),
    only.length > 0 ? only : onlyTools,
  ];
  return { denyTools: denied.length > 0 ? denied : undefined, onlyTools: offered.length > 0 ? offered : undefined };
}

/** One server's entries, and what is done to them. */
export interface Selection {
  name: string;
  entries: Entry[];
  transform: Transform;
}

/** The variables that a transform sets or takes out. */
export function touchedVariables({ env = {}, unset = [] }: Transform): string[] {
  return [...Object.keys(env), ...unset];
}

/** A selection of entries that one setup owns. */
export interface Owned extends Selection {
  setup: Setup;
}
