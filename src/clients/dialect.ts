import { isMap, type Json, type JsonMap, unique, valueAt } from '../formats/value.ts';
import type { Expansion } from './expansion.ts';
import type { Login } from './spec.ts';

/**
 * How a client stores a ServerSpec. Default keys: `command`, `args`, `env`, `url`, `headers`, `type`. In these
 * comments, "it" is the client.
 */
export interface Dialect {
  expansion: Expansion;
  typeKey?: string;
  stdioType?: string;
  /** It requires the type key, and `args` even when empty. */
  explicit?: true;
  commandKey?: string;
  /** The command and its arguments are one list. */
  commandList?: true;
  /** It joins the command and its arguments with spaces, and gives that line to this shell. */
  shell?: 'sh' | 'cmd';
  /** It passes the command line to a shell (cmd.exe) only on Windows. */
  cmdOnWindows?: true;
  /** It splits a command at spaces when there are no arguments. */
  splitsCommand?: true;
  /** It expands a leading `~/` in the command, an argument or the folder. */
  expandsTilde?: true;
  envKey?: string;
  /** Variables that it drops from an entry. */
  dropsEnv?: RegExp;
  cwdKey?: string;
  envFileKey?: string;
  passEnvKey?: string;
  timeout?: Duration;
  startupTimeout?: Duration;
  denyToolsKey?: string;
  onlyToolsKey?: string;
  /** The key of the map that holds `denyToolsKey` and `onlyToolsKey`. Default: the entry itself. */
  toolsUnder?: string;
  /** The key path of each login setting. */
  login?: Partial<Record<keyof Login, string[]>>;
  /** The keys that switch its sandbox on, and that hold the sandbox's rules. */
  sandboxKeys?: [enabled: string, rules: string];
  /** The key that switches an entry off. */
  switchKey?: 'enabled' | 'disabled';
  /** It has been seen to start an entry that has `"disabled": true`. */
  ignoresDisabled?: true;
  /** It skips an entry with a URL and no type. */
  needsRemoteType?: true;
  /** Keys that are added to a new entry. After that they belong to the user. */
  seed?: JsonMap;
  remoteSeed?: JsonMap;
  /** Keys that the client writes into an entry by itself, besides those that many clients do. */
  addsKeys?: string[];
  /** Other valid keys, which have no ServerSpec field. A pasted entry may contain them. */
  otherKeys?: string[];
  /** The entry repeats its name. */
  named?: true;
  /** The launch settings may also be nested under this key. */
  nestedKey?: string;
  http?: { type?: string; urlKey?: string };
  sse?: { type?: string; urlKey?: string };
  untypedIsSse?: true;
  /** Other spellings of a remote server that it accepts, and that mcprig does not write. */
  alsoAccepts?: { type?: string; urlKey?: string }[];
  /** It tries both transports for either type, and saves `sse` as `http`. */
  savesSseAsHttp?: true;
  headersPath?: string[];
  /** Keys that must be added whenever the entry has headers. */
  withHeaders?: JsonMap;
  /** If headers cannot contain references: the keys that name the variable for a bearer token or a whole header. */
  bearerPath?: string[];
  headerVariablesKey?: string;
  /** The key for a shell command that prints more headers as JSON. */
  headersCommandKey?: string;
  /** The key that must list the variables that headers use. */
  declareKey?: string;
  /** Keys for a remote server that a ServerSpec has no field for. */
  otherRemoteKeys?: string[];
  /** It refuses the whole file if an entry has keys of both transports. */
  strictTransports?: true;
  /** Keys that make it reject the whole file: always (`true`), or unless the entry also has the named key. */
  refusedKeys?: Record<string, true | string>;
}

export interface Duration {
  key: string;
  unit: 'seconds' | 'milliseconds';
  /** The largest value, in `unit`. The client rejects its whole file for a larger one. */
  max?: number;
}

/** The key path from an entry to its launch settings. */
export function launchKeys(dialect: Dialect, entry: Json | undefined): string[] {
  return dialect.nestedKey && isMap(valueAt(entry, [dialect.nestedKey])) ? [dialect.nestedKey] : [];
}

/** The key path from an entry to one of its tool lists. */
export function toolsPath({ toolsUnder }: Dialect, key: string | undefined): string[] | undefined {
  return key === undefined ? undefined : [...(toolsUnder ? [toolsUnder] : []), key];
}

/** Restores the type that mcprig wrote (`sse`) if the client has since saved it as the equivalent `http`. */
export function withWrittenType(
  dialect: Dialect,
  found: Json | undefined,
  written: Json | undefined,
): Json | undefined {
  const isRetyped =
    dialect.savesSseAsHttp && isMap(found) && found.type === 'http' && valueAt(written, ['type']) === 'sse';
  return isRetyped ? { ...found, type: 'sse' } : found;
}

/** The keys that belong to one transport: those of its launch, and those of its other settings. */
export function transportKeys(dialect: Dialect, isStdio: boolean): { launch: string[]; settings: string[] } {
  const { commandKey = 'command', envKey = 'env', headersPath = ['headers'] } = dialect;
  const defined = (keys: (string | undefined)[]): string[] => unique(keys.filter((key) => key !== undefined));
  if (isStdio)
    return {
      launch: defined([commandKey, 'args', envKey, dialect.cwdKey]),
      settings: defined([dialect.envFileKey, dialect.passEnvKey]),
    };
  const login = Object.values(dialect.login ?? {}).map(([key]) => key);
  return {
    launch: defined([...urlKeys(dialect), headersPath[0], dialect.bearerPath?.[0], dialect.headerVariablesKey]),
    settings: defined([...login, dialect.declareKey, dialect.headersCommandKey, ...(dialect.otherRemoteKeys ?? [])]),
  };
}

export function urlKeys(dialect: Dialect): string[] {
  return [dialect.http?.urlKey, dialect.sse?.urlKey, 'url', 'httpUrl'].filter((key) => key !== undefined);
}

/** Why the client cannot load an entry as it is written, if there is a reason. */
export function findEntryError(dialect: Dialect, stored: Json): { reason: string; fix: string } | undefined {
  const entry = valueAt(stored, launchKeys(dialect, stored));
  const { commandKey = 'command', envKey = 'env' } = dialect;
  const areStrings = (values: Json[]): boolean => values.every((value) => typeof value === 'string');
  const [command, args = [], env = {}] = [commandKey, 'args', envKey].map((key) => valueAt(entry, [key]));
  const fix = 'Put the value in quotes';
  if (command !== undefined && !areStrings([command].flat()))
    return { reason: `"${commandKey}" must be a string`, fix };
  if (!Array.isArray(args) || !areStrings(args)) return { reason: '"args" must be a list of strings', fix };
  if (!isMap(env) || !areStrings(Object.values(env)))
    return { reason: `each value of "${envKey}" must be a string`, fix };
  if (!dialect.strictTransports || !isMap(entry)) return undefined;
  const { launch, settings } = transportKeys(dialect, command === undefined);
  const own = command === undefined ? urlKeys(dialect).find((key) => key in entry) : commandKey;
  const foreign =
    own &&
    [...launch, ...settings].find((key) => key in entry && key !== 'httpUrl' && !dialect.otherKeys?.includes(key));
  if (foreign) return { reason: `"${foreign}" cannot be used with "${own}"`, fix: `Delete "${foreign}"` };
  const [refused, needs] =
    Object.entries(dialect.refusedKeys ?? {}).find(
      ([key, other]) => key in entry && (other === true || !(other in entry)),
    ) ?? [];
  if (!refused) return undefined;
  return {
    reason: `"${refused}" ${needs === true ? 'is not accepted' : `needs "${needs}"`}`,
    fix: `Delete "${refused}"`,
  };
}
