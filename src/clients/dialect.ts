import { compact, isEmpty, isMap, type Json, type JsonMap, valueAt, withValue } from '../formats/value.ts';
import { fillSecrets, secretsNamedIn } from '../manifest/variables.ts';
import { type Expansion, expand } from './expansion.ts';

export interface StdioLaunch {
  transport: 'stdio';
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd?: string;
}

export interface RemoteLaunch {
  transport: 'http' | 'sse';
  url: string;
  /** `${NAME}` stands for a variable, whatever the client's own spelling. */
  headers: Record<string, string>;
}

export type Launch = StdioLaunch | RemoteLaunch;

/** How a client spells an entry. Defaults: `command`, `args`, `env`, `url`, `headers`, `type`. */
export interface Dialect {
  expansion: Expansion;
  typeKey?: string;
  stdioType?: string;
  /** It cannot do without the type, or without an empty `args`. */
  explicit?: true;
  commandKey?: string;
  /** The command and its arguments are one list. */
  commandList?: true;
  envKey?: string;
  /** Variables that it drops from an entry. */
  dropsEnv?: RegExp;
  cwdKey?: string;
  /** It reads a dotenv file named under this key. */
  envFileKey?: string;
  timeout?: { key: string; unit: 'seconds' | 'milliseconds' };
  /** Its variable for the project's root. */
  projectVariable?: string;
  /** Keys that a new entry gets, and that are the user's from then on. */
  seed?: JsonMap;
  /** The entry repeats its name. */
  named?: true;
  /** The launch may also stand one level down, under this key. */
  nestedKey?: string;
  http?: { type?: string; urlKey?: string };
  sse?: { type?: string; urlKey?: string };
  untypedIsSse?: true;
  headersPath?: string[];
  /** Keys that go with any headers. */
  withHeaders?: JsonMap;
  /** For a client with no references in headers: where it takes a bearer token's variable, and whole headers'. */
  bearerPath?: string[];
  headerVariablesKey?: string;
  /** The key that must list the variables that headers use. */
  declareKey?: string;
}

/** An entry's fields, and how they merge into an entry that is already there. */
export interface Fields {
  /** The fields that mcprig owns. */
  value: JsonMap;
  seed: JsonMap;
  /** Fields of `value` that may as well be absent. */
  implied: string[][];
  /** Fields of the other transport, which must not stay. */
  absent: string[][];
}

/** The entry for a launch, or the reason why this client cannot have one. */
export function fieldsFor(dialect: Dialect, name: string, launch: Launch, seconds?: number): Fields | string {
  const { typeKey = 'type', commandKey = 'command', envKey = 'env', timeout } = dialect;
  const own = launch.transport === 'stdio' ? stdioFields(dialect, launch) : remoteFields(dialect, launch);
  if (typeof own === 'string') return own;
  const value: JsonMap = { ...(dialect.named && { name }), ...own };
  if (timeout && seconds) value[timeout.key] = Math.ceil(seconds * (timeout.unit === 'seconds' ? 1 : 1000));

  const isStdio = launch.transport === 'stdio';
  const remoteKeys = ['url', 'httpUrl', dialect.http?.urlKey, dialect.sse?.urlKey];
  const foreign = isStdio
    ? [...remoteKeys, dialect.headersPath?.[0] ?? 'headers', dialect.bearerPath?.[0], dialect.headerVariablesKey]
    : [...remoteKeys, commandKey, 'args', envKey, dialect.cwdKey];
  const implied = isStdio
    ? [!dialect.explicit && typeKey, !dialect.explicit && launch.args.length === 0 && 'args']
    : [];
  const paths = (keys: unknown[]): string[][] => keys.filter((key) => typeof key === 'string').map((key) => [key]);
  return {
    value,
    seed: dialect.seed ?? {},
    implied: paths(implied),
    absent: paths([...foreign, typeKey]).filter(([key]) => !Object.hasOwn(value, key as string)),
  };
}

function stdioFields(dialect: Dialect, { command, args, env, cwd }: StdioLaunch): JsonMap {
  return compact({
    [dialect.typeKey ?? 'type']: dialect.stdioType,
    [dialect.commandKey ?? 'command']: dialect.commandList ? [command, ...args] : command,
    args: dialect.commandList ? undefined : args,
    [dialect.envKey ?? 'env']: isEmpty(env) ? undefined : env,
    ...(dialect.cwdKey && { [dialect.cwdKey]: cwd }),
  });
}

function remoteFields(dialect: Dialect, launch: RemoteLaunch): JsonMap | string {
  const spelling = dialect[launch.transport];
  if (!spelling) return dialect.http ? 'it has no SSE transport' : 'it takes only local (stdio) servers';
  const { expansion, bearerPath, headerVariablesKey, declareKey, headersPath = ['headers'] } = dialect;
  const literal = [launch.url, ...Object.values(launch.headers).map((text) => fillSecrets(text, () => ''))];
  if (literal.some((text) => expansion.touches.test(text))) return 'it would expand part of the URL or of a header';

  let entry = compact({ [dialect.typeKey ?? 'type']: spelling.type, [spelling.urlKey ?? 'url']: launch.url });
  const set = (path: string[], value: Json): void => {
    entry = withValue(entry, path, value) as JsonMap;
  };
  if (!isEmpty(launch.headers)) entry = { ...entry, ...dialect.withHeaders };
  for (const [header, text] of Object.entries(launch.headers)) {
    const [secret] = secretsNamedIn(text);
    if (secret === undefined || expansion.write)
      set([...headersPath, header], fillSecrets(text, expansion.write ?? String));
    else if (bearerPath && /^authorization$/i.test(header) && text === `Bearer \${${secret}}`) set(bearerPath, secret);
    else if (headerVariablesKey && text === `\${${secret}}`) set([headerVariablesKey, header], secret);
    else return `it cannot take the header ${header} from a variable, and mcprig writes no secret into its file`;
  }
  const secrets = Object.values(launch.headers).flatMap(secretsNamedIn);
  if (declareKey && secrets.length > 0) set([declareKey], secrets);
  return entry;
}

/** The keys from an entry down to its launch. */
export function launchKeys(dialect: Dialect, entry: Json | undefined): string[] {
  return dialect.nestedKey && isMap(valueAt(entry, [dialect.nestedKey])) ? [dialect.nestedKey] : [];
}

/** What an entry starts or connects to; undefined if it is neither, as with a client's built-in extension. */
export function launchOf(dialect: Dialect, stored: Json | undefined): Launch | undefined {
  const entry = valueAt(stored, launchKeys(dialect, stored));
  const at = (...path: (string | undefined)[]): Json | undefined =>
    path.includes(undefined) ? undefined : valueAt(entry, path as string[]);
  const words = [at(dialect.commandKey ?? 'command') ?? [], at('args') ?? []].flat();
  if (at(dialect.commandKey ?? 'command') && typeof words[0] === 'string') {
    const cwd = at(dialect.cwdKey);
    const env = texts(at(dialect.envKey ?? 'env'));
    const launch = { transport: 'stdio', command: words[0], args: words.slice(1).map(String), env } as const;
    return typeof cwd === 'string' ? { ...launch, cwd } : launch;
  }

  const urlKey = [dialect.http?.urlKey, dialect.sse?.urlKey, 'url', 'httpUrl'].find(
    (key) => typeof at(key) === 'string',
  );
  if (urlKey === undefined) return undefined;
  const url = at(urlKey) as string;
  const type = at(dialect.typeKey ?? 'type');
  const spells = (transport: 'http' | 'sse'): boolean =>
    dialect[transport] !== undefined &&
    type === dialect[transport].type &&
    urlKey === (dialect[transport].urlKey ?? 'url');
  const isSse =
    type === 'sse' ||
    (type === undefined && dialect.untypedIsSse) ||
    (spells('sse') && (!spells('http') || guessTransport(url) === 'sse'));

  const canonical = (name: string): string => `\${${name}}`;
  const mapped = (map: Json | undefined, convert: (text: string) => string): [string, string][] =>
    Object.entries(texts(map)).map(([header, text]) => [header, convert(text)]);
  const bearer = dialect.bearerPath && (at(...dialect.bearerPath) ?? at(dialect.bearerPath.at(-1)));
  const headers = Object.fromEntries([
    ...mapped(at(...(dialect.headersPath ?? ['headers'])) ?? at('headers'), (text) =>
      expand(dialect.expansion, text, canonical),
    ),
    ...mapped(at(dialect.headerVariablesKey), canonical),
    ...(typeof bearer === 'string' ? [['Authorization', `Bearer ${canonical(bearer)}`]] : []),
  ]);
  return { transport: isSse ? 'sse' : 'http', url, headers };
}

/** What is wrong with the type of an entry's fields, if anything. */
export function wrongType(dialect: Dialect, stored: Json): string | undefined {
  const entry = valueAt(stored, launchKeys(dialect, stored));
  const { commandKey = 'command', envKey = 'env' } = dialect;
  const areTexts = (values: Json[]): boolean => values.every((value) => typeof value === 'string');
  const [command, args = [], env = {}] = [commandKey, 'args', envKey].map((key) => valueAt(entry, [key]));
  if (command !== undefined && !areTexts([command].flat())) return `"${commandKey}" holds something that is not a text`;
  if (!Array.isArray(args) || !areTexts(args)) return '"args" is not a list of texts';
  return isMap(env) && areTexts(Object.values(env)) ? undefined : `"${envKey}" holds something that is not a text`;
}

export function guessTransport(url: string): 'http' | 'sse' {
  return /\/sse\/?(?:\?|$)/.test(url) ? 'sse' : 'http';
}

/** The variables that an entry asks its client to pass on, as Codex and Goose allow. */
export function passedByName(entry: Json | undefined): string[] {
  return ['env_vars', 'env_keys'].flatMap((key) => valueAt(entry, [key])).filter((name) => typeof name === 'string');
}

export function isSwitchedOff(entry: Json | undefined): boolean {
  return valueAt(entry, ['disabled']) === true || valueAt(entry, ['enabled']) === false;
}

function texts(map: Json | undefined): Record<string, string> {
  const entries = isMap(map) ? Object.entries(map).filter(([, value]) => typeof value !== 'object') : [];
  return Object.fromEntries(entries.map(([key, value]) => [key, String(value)]));
}
