import { compact, isEmpty, isMap, type Json, mapValues, valueAt } from '../formats/value.ts';
import { type Dialect, type Duration, launchKeys, toolsPath, urlKeys } from './dialect.ts';
import { readText } from './expansion.ts';
import { mark } from './references.ts';
import { parseShellEntry } from './shell-line.ts';
import { guessTransport, type RemoteLaunch, type ServerSpec, type StdioLaunch } from './spec.ts';

/** The server that an entry describes; undefined if it has no command and no URL, as with a built-in extension. */
export function readEntry(dialect: Dialect, stored: Json | undefined): ServerSpec | undefined {
  const entry = valueAt(stored, launchKeys(dialect, stored));
  const launch = readStdio(dialect, entry) ?? readRemote(dialect, entry);
  if (!launch) return undefined;
  const at = (key: string | undefined): Json | undefined => (key === undefined ? undefined : valueAt(stored, [key]));
  const seconds = (duration: Duration | undefined): number | undefined => {
    const value = at(duration?.key);
    return typeof value === 'number' && value > 0 ? value / (duration?.unit === 'seconds' ? 1 : 1000) : undefined;
  };
  const isStdio = launch.transport === 'stdio';
  const envFile = isStdio && at(dialect.envFileKey);
  const [denyTools, onlyTools] = [dialect.denyToolsKey, dialect.onlyToolsKey].map((key) => {
    const path = toolsPath(dialect, key);
    return path && strings(valueAt(stored, path));
  });
  const login = compact(mapValues(dialect.login ?? {}, (path) => valueAt(stored, path)));
  const settings = compact({
    envFile: envFile && typeof envFile === 'string' ? readText(dialect.expansion, envFile) : undefined,
    passEnv: isStdio ? strings(at(dialect.passEnvKey)) : undefined,
    timeout: seconds(dialect.timeout),
    startupTimeout: seconds(dialect.startupTimeout),
    denyTools,
    onlyTools: onlyTools?.includes('*') ? undefined : onlyTools,
    login: isStdio || isEmpty(login) ? undefined : login,
    headersCommand: isStdio ? undefined : strings([at(dialect.headersCommandKey) ?? null])?.[0],
    disabled: (!dialect.ignoresDisabled && hasOffKey(stored)) || undefined,
  });
  return { launch, ...settings };
}

export function hasOffKey(stored: Json | undefined): boolean {
  return valueAt(stored, ['disabled']) === true || valueAt(stored, ['enabled']) === false;
}

function readStdio(dialect: Dialect, entry: Json | undefined): StdioLaunch | undefined {
  const command = valueAt(entry, [dialect.commandKey ?? 'command']);
  const stored = [command ?? [], valueAt(entry, ['args']) ?? []].flat();
  if (!command || typeof stored[0] !== 'string') return undefined;
  const read = (text: string): string => readText(dialect.expansion, text);
  const readWord = (text: string): string =>
    dialect.expandsTilde && text.startsWith('~/') ? mark({ kind: 'home', name: '' }) + read(text.slice(1)) : read(text);
  const [first = '', ...args] = parseShellEntry(dialect, stored.map(String)).map(readWord);
  const cwd = dialect.cwdKey === undefined ? undefined : valueAt(entry, [dialect.cwdKey]);
  const env = mapValues(stringMap(valueAt(entry, [dialect.envKey ?? 'env'])), (text) => read(text));
  return { transport: 'stdio', command: first, args, env, ...(typeof cwd === 'string' && { cwd: readWord(cwd) }) };
}

function readRemote(dialect: Dialect, entry: Json | undefined): RemoteLaunch | undefined {
  const urlKey = urlKeys(dialect).find((key) => typeof valueAt(entry, [key]) === 'string');
  if (urlKey === undefined) return undefined;
  const url = valueAt(entry, [urlKey]) as string;
  const type = valueAt(entry, [dialect.typeKey ?? 'type']);
  const spells = (transport: 'http' | 'sse'): boolean =>
    dialect[transport] !== undefined &&
    type === dialect[transport].type &&
    urlKey === (dialect[transport].urlKey ?? 'url');
  const isSse =
    type === 'sse' ||
    (type === undefined && dialect.untypedIsSse) ||
    (dialect.savesSseAsHttp && guessTransport(url) === 'sse') ||
    (spells('sse') && (!spells('http') || guessTransport(url) === 'sse'));

  const { expansion, bearerPath, headerVariablesKey, headersPath = ['headers'] } = dialect;
  const variable = (name: string): string => mark({ kind: 'env', name });
  const bearer = bearerPath && (valueAt(entry, bearerPath) ?? valueAt(entry, bearerPath.slice(-1)));
  const headers = {
    ...mapValues(stringMap(valueAt(entry, headersPath) ?? valueAt(entry, ['headers'])), (text) =>
      readText(expansion, text),
    ),
    ...(headerVariablesKey && mapValues(stringMap(valueAt(entry, [headerVariablesKey])), variable)),
    ...(typeof bearer === 'string' && { Authorization: `Bearer ${variable(bearer)}` }),
  };
  return { transport: isSse ? 'sse' : 'http', url: readText(expansion, url), headers };
}

function strings(list: Json | undefined): string[] | undefined {
  const items = Array.isArray(list) ? list.filter((item) => typeof item === 'string') : [];
  return items.length > 0 ? items : undefined;
}

function stringMap(map: Json | undefined): Record<string, string> {
  const entries = isMap(map) ? Object.entries(map).filter(([, value]) => typeof value !== 'object') : [];
  return Object.fromEntries(entries.map(([key, value]) => [key, String(value)]));
}
