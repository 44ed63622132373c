import type { Client } from '../clients/client.ts';
import { type Dialect, findEntryError, transportKeys } from '../clients/dialect.ts';
import { readEntry } from '../clients/read-entry.ts';
import { showText } from '../clients/references.ts';
import { clients } from '../clients/registry.ts';
import { guessTransport, mapTexts, type ServerSpec } from '../clients/spec.ts';
import { nearest } from '../formats/nearest.ts';
import {
  compact,
  equal,
  isEmpty,
  isMap,
  type Json,
  type JsonMap,
  mapValues,
  unique,
  valueAt,
} from '../formats/value.ts';
import type { Code } from '../host/codes.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import { memoize } from '../host/memo.ts';
import { validKeys } from '../manifest/schema.ts';
import { fillSecrets } from '../manifest/variables.ts';

/** One entry of a snippet, as a manifest's server. */
export interface PastedEntry {
  server: JsonMap;
  denyTools?: string[];
  onlyTools?: string[];
  /** The client whose spelling fits it best. */
  client?: Client;
  diagnostics: Diagnostic[];
}

const typeKeys = ['type', 'transport', 'transportType'];
/** These say nothing about how the server runs. */
const metadataKeys = ['name', 'id', 'source', 'version', 'gallery', 'bundled', 'display_name', 'title', '$schema'];

/**
 * Reads an entry in the dialect of the `likely` client that knows the most of its keys. READMEs mix formats, so other
 * dialects fill in the rest. A mistyped key is passed on, for the manifest's validation to refuse.
 */
export function readPastedEntry(name: string, written: JsonMap, likely: Client[]): PastedEntry {
  const entry = flattened(written);
  const keys = Object.keys(entry);
  const score = ({ dialect }: Client): number =>
    keys.filter((key) => listDialectKeys(dialect).includes(key)).length + (isOwnType(dialect, entry) ? 0.5 : 0);
  const ranked = [likely, clients].flatMap((group) => group.toSorted((a, b) => score(b) - score(a)));
  const readings = ranked.flatMap((client) => {
    // A README's arguments are taken literally, even if this client would pass them to a shell.
    const spec = readEntry({ ...client.dialect, shell: undefined }, entry);
    return spec && !findEntryError({ ...client.dialect, strictTransports: undefined }, entry) ? [{ client, spec }] : [];
  });
  const [best] = readings;
  if (!best) return { server: written, diagnostics: [] };

  const diagnostics: Diagnostic[] = [];
  const tell = (code: Code, message: string): void =>
    void diagnostics.push(note(code === 'ambiguous' ? 'info' : 'warn', code, `${name}: ${message}`));
  const specs = readings.map(({ spec }) => spec);
  const { envFile, passEnv, startupTimeout, denyTools, onlyTools, disabled } = Object.assign(
    {},
    ...specs.toReversed(),
  ) as ServerSpec;
  const login = Object.assign({}, ...specs.map((spec) => spec.login)) as JsonMap;
  const peers = likely.filter((client) => score(client) === score(best.client));
  const timeout =
    typeof entry.timeout === 'number'
      ? toSeconds(entry.timeout, peers, tell)
      : (specs.find((spec) => spec.timeout)?.timeout ??
        (typeof entry.tool_timeout_ms === 'number' ? entry.tool_timeout_ms / 1000 : undefined));
  const launch = readLaunch(entry, specs);
  const [passed, known] = [keys.filter(isPassedToManifest), validKeys.mcpServers ?? []];
  const foreign = passed.filter((key) => !known.includes(key) && !nearest(key, known));
  const own = Object.fromEntries(passed.filter((key) => !foreign.includes(key)).map((key) => [key, entry[key]]));
  const server = compact({
    ...own,
    ...launch,
    envFile: envFile ? showText(envFile) : own.envFile,
    secrets: 'command' in launch && passEnv ? [...passEnv, ...((own.secrets as Json[]) ?? [])] : own.secrets,
    // In a manifest, 1000 and more are milliseconds.
    timeout: timeout && timeout >= 1000 ? timeout * 1000 : timeout,
    startupTimeout:
      startupTimeout ??
      (typeof entry.startup_timeout_ms === 'number' ? entry.startup_timeout_ms / 1000 : own.startupTimeout),
    login: isEmpty(login) ? own.login : login,
    disabled,
  });
  for (const key of [...lostKeys(entry, 'url' in launch, login), ...foreign])
    tell('setting-dropped', `"${key}" is not carried over.`);
  return { server, denyTools, onlyTools, client: likely.includes(best.client) ? best.client : undefined, diagnostics };
}

/** The launch, with the variables and headers that any dialect finds in it. */
function readLaunch(entry: JsonMap, specs: ServerSpec[]): JsonMap {
  const { launch } = specs[0] as ServerSpec;
  const all = specs.toReversed().map((spec) => spec.launch);
  const filled = (maps: Record<string, string>[]): JsonMap | undefined => {
    const merged: Record<string, string> = Object.assign({}, ...maps);
    return isEmpty(merged) ? undefined : mapValues(merged, (text) => showText(text));
  };
  if (launch.transport === 'stdio') {
    const { command, args } = mapTexts(launch, showText);
    const cwd = all.map((each) => (each.transport === 'stdio' ? each.cwd : undefined)).findLast(Boolean);
    return compact({
      command,
      args,
      env: filled(all.map((each) => ('env' in each ? each.env : {}))),
      cwd: cwd && showText(cwd),
    });
  }
  const named = [...typeKeys.map((key) => entry[key]), valueAt(entry, ['transport', 'type'])]
    .filter((each) => typeof each === 'string')
    .join(' ');
  const type = /sse/i.test(named)
    ? 'sse'
    : /http/i.test(named) || 'httpUrl' in entry
      ? 'http'
      : guessTransport(launch.url);
  const variables = isMap(entry.env) ? entry.env : {};
  // A remote server has no environment, but a README may give a header's variable there.
  const inlined = (text: Json): string =>
    fillSecrets(String(text), (key) => (Object.hasOwn(variables, key) ? String(variables[key]) : undefined));
  const headers = filled(all.map((each) => ('headers' in each ? each.headers : {})));
  return compact({ type, url: inlined(showText(launch.url)), headers: headers && mapValues(headers, inlined) });
}

/** `timeout` is in seconds for some clients and in milliseconds for others. */
function toSeconds(value: number, peers: Client[], tell: (code: Code, message: string) => void): number {
  const units = unique(
    peers.flatMap(({ dialect }) => (dialect.timeout?.key === 'timeout' ? [dialect.timeout.unit] : [])),
  );
  const guess = value >= 10_000 || (value >= 1000 && value % 500 === 0) ? 'milliseconds' : 'seconds';
  const unit = units.length === 1 ? units[0] : guess;
  if (units.length !== 1)
    tell('ambiguous', `"timeout": ${value} is read as ${unit}, since clients differ in its unit.`);
  return unit === 'seconds' ? value : value / 1000;
}

/** Zed's older form keeps the launch in a map under `command`. */
function flattened(entry: JsonMap): JsonMap {
  if (!isMap(entry.command)) return entry;
  const { path, ...launch } = entry.command;
  return compact({ ...entry, ...launch, command: path });
}

const listDialectKeys = memoize((dialect: Dialect) => {
  const {
    typeKey = 'type',
    timeout,
    startupTimeout,
    denyToolsKey,
    onlyToolsKey,
    switchKey,
    nestedKey,
    addsKeys = [],
    otherKeys = [],
  } = dialect;
  const transports = [true, false].flatMap((isStdio) => Object.values(transportKeys(dialect, isStdio)).flat());
  return [
    ...transports,
    typeKey,
    timeout?.key,
    startupTimeout?.key,
    dialect.toolsUnder ?? denyToolsKey,
    dialect.toolsUnder ?? onlyToolsKey,
    switchKey,
    nestedKey,
    ...addsKeys,
    ...otherKeys,
  ];
});

function isOwnType(dialect: Dialect, entry: JsonMap): boolean {
  const type = entry[dialect.typeKey ?? 'type'];
  return type !== undefined && [dialect.stdioType, dialect.http?.type, dialect.sse?.type].includes(type as string);
}

/** Whether a key is a manifest key other than the launch keys, or is unknown to every client. */
function isPassedToManifest(key: string): boolean {
  const isLaunch = ['command', 'args', 'env', 'cwd', 'url', 'headers', 'type', 'timeout', 'disabled'].includes(key);
  return (
    !isLaunch &&
    (validKeys.mcpServers?.includes(key) ||
      !(metadataKeys.includes(key) || clients.some(({ dialect }) => listDialectKeys(dialect).includes(key))))
  );
}

/** The keys that some client has, that hold something, and that a ServerSpec has no place for. */
function lostKeys(entry: JsonMap, isRemote: boolean, login: JsonMap): string[] {
  const dialects = clients.map(({ dialect }) => dialect);
  const unread = dialects.flatMap(({ addsKeys = [], otherKeys = [], otherRemoteKeys = [], headersCommandKey }) => [
    headersCommandKey,
    ...addsKeys,
    ...otherKeys,
    ...otherRemoteKeys,
  ]);
  const carried = [
    ...typeKeys,
    ...metadataKeys,
    ...(validKeys.mcpServers ?? []),
    'startup_timeout_ms',
    'tool_timeout_ms',
  ];
  const misplaced = dialects.flatMap((dialect) => Object.values(transportKeys(dialect, isRemote)).flat());
  const loginKeys = dialects.flatMap((dialect) => Object.values(dialect.login ?? {}).map(([key]) => key));
  return Object.entries(entry).flatMap(([key, value]) => {
    if (isEmpty(value) || value === false) return [];
    if (isRemote && loginKeys.includes(key) && isMap(value))
      return Object.entries(value).flatMap(([inner, each]) =>
        inner === 'enabled' || Object.values(login).some((kept) => equal(kept, each)) ? [] : [`${key}.${inner}`],
      );
    if (key === 'env' && isRemote && isMap(value))
      return Object.keys(value).flatMap((variable) =>
        JSON.stringify([entry.url, entry.headers]).includes(`\${${variable}}`) ? [] : [`env.${variable}`],
      );
    const isLost =
      (unread.includes(key) && !carried.includes(key) && !(key === 'tools' && Array.isArray(value))) ||
      (misplaced.includes(key) && !['env_keys', 'envFile'].includes(key)) ||
      (key === 'tools' && isMap(value));
    return isLost && !(isRemote && loginKeys.includes(key)) ? [key] : [];
  });
}
