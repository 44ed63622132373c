import { compact, equal, isEmpty, type Json, type JsonMap, valueAt, withValue } from '../formats/value.ts';
import { type Dialect, type Duration, launchKeys, toolsPath, transportKeys, urlKeys } from './dialect.ts';
import { writeText } from './expansion.ts';
import { literalPart, mark, PROJECT, referencesIn } from './references.ts';
import { parseShellEntry, quoteShellEntry } from './shell-line.ts';
import { type Login, listLaunchTexts, mapTexts, type RemoteLaunch, type ServerSpec, type StdioLaunch } from './spec.ts';

/** An entry's fields, and how they merge into an entry that is already there. */
export interface Fields {
  /** The fields that mcprig owns. */
  value: JsonMap;
  seed: JsonMap;
  /** Fields of `value` that an existing entry may omit, since they are defaults. */
  implied: string[][];
  /** Fields of the other transport, which must be removed. */
  absent: string[][];
}

/** A part of a ServerSpec that a client cannot express. */
interface UnsupportedPart {
  part: keyof ServerSpec;
  reason: string;
}

export interface WrittenEntry {
  /** Undefined if the entry would not start, or would allow more than the spec does. */
  fields?: Fields;
  misfits: UnsupportedPart[];
}

const essential: (keyof ServerSpec)[] = ['launch', 'denyTools', 'onlyTools', 'headersCommand', 'sandbox', 'disabled'];

/** Converts a server to a client's dialect. `found` is the existing entry, whose layout is kept. */
export function writeEntry(dialect: Dialect, name: string, spec: ServerSpec, found?: Json): WrittenEntry {
  const { launch } = spec;
  const own = launch.transport === 'stdio' ? stdioFields(dialect, launch, found) : remoteFields(dialect, launch);
  if (typeof own === 'string') return { misfits: [{ part: 'launch', reason: own }] };
  const keys = launchKeys(dialect, found);
  let value = withValue({}, keys, { ...(dialect.named && { name }), ...own }) as JsonMap;
  const misfits: UnsupportedPart[] = [];
  for (const [part, what, path, setting] of listSettings(dialect, spec)) {
    if (setting !== undefined && path?.[0] !== undefined)
      value = withValue(value, path as string[], setting) as JsonMap;
    else misfits.push({ part, reason: `it cannot take ${what}` });
  }
  const blocking = misfits.filter(({ part }) => essential.includes(part));
  if (blocking.length > 0) return { misfits: blocking };

  const isStdio = launch.transport === 'stdio';
  const { typeKey = 'type' } = dialect;
  const other = transportKeys(dialect, !isStdio);
  const hadOther = other.launch.some((key) => valueAt(found, [...keys, key]) !== undefined);
  const foreign = [...other.launch, ...(hadOther || dialect.strictTransports ? other.settings : []), typeKey];
  const implied = isStdio && !dialect.explicit ? [typeKey, ...(launch.args.length === 0 ? ['args'] : [])] : [];
  const paths = (names: string[]): string[][] => names.map((key) => [...keys, key]);
  const absent = paths([...foreign, ...(isStdio ? [] : urlKeys(dialect))]).filter(
    (path) => valueAt(value, path) === undefined,
  );
  const seed = { ...dialect.seed, ...(!isStdio && dialect.remoteSeed) };
  return { fields: { value, seed, implied: paths(implied), absent }, misfits };
}

/** Builds a complete new entry, with its seed keys. */
export function newEntry({ value, seed }: Fields): JsonMap {
  return { ...value, ...seed, ...value };
}

type Setting = [
  part: keyof ServerSpec,
  what: string,
  path: (string | undefined)[] | undefined,
  value: Json | undefined,
];

/** Each setting that the spec has, with its place and value in this dialect. */
function listSettings(dialect: Dialect, spec: ServerSpec): Setting[] {
  const { timeout, startupTimeout, switchKey } = dialect;
  const inUnit = (duration: Duration | undefined, seconds = 0): number =>
    Math.min(
      Math.ceil(seconds * (duration?.unit === 'seconds' ? 1 : 1000) - 1e-6),
      duration?.max ?? Number.POSITIVE_INFINITY,
    );
  const all: Setting[] = [
    ['envFile', 'an env file', [dialect.envFileKey], spec.envFile && writeText(dialect.expansion, spec.envFile)],
    ['passEnv', 'a list of variables to pass on', [dialect.passEnvKey], spec.passEnv],
    ['timeout', 'a timeout', [timeout?.key], inUnit(timeout, spec.timeout)],
    ['startupTimeout', 'a start-up timeout', [startupTimeout?.key], inUnit(startupTimeout, spec.startupTimeout)],
    ['denyTools', 'a list of denied tools', toolsPath(dialect, dialect.denyToolsKey), spec.denyTools],
    ['onlyTools', 'a list of the only tools to offer', toolsPath(dialect, dialect.onlyToolsKey), spec.onlyTools],
    ['headersCommand', 'headers from a command', [dialect.headersCommandKey], spec.headersCommand],
    ['sandbox', 'a sandbox', [dialect.sandboxKeys?.[0]], true],
    ...(isEmpty(spec.sandbox)
      ? []
      : [['sandbox', "a sandbox's rules", [dialect.sandboxKeys?.[1]], spec.sandbox] satisfies Setting]),
    ['disabled', 'an entry that is switched off', [switchKey], switchKey === 'disabled'],
    ...Object.entries(spec.login ?? {}).map(
      ([key, value]): Setting => [
        'login',
        `the login setting ${key}`,
        // The client would expand a variable here, and send its value to the login server.
        dialect.expansion.touches.test(String(value)) ? undefined : dialect.login?.[key as keyof Login],
        value,
      ],
    ),
  ];
  return all.filter(([part]) => spec[part] !== undefined);
}

function stdioFields(dialect: Dialect, launch: StdioLaunch, found: Json | undefined): JsonMap | string {
  if (launch.cwd !== undefined && !dialect.cwdKey) return 'it cannot start a server in a given folder';
  let fits = true;
  const { env, cwd, ...line } = mapTexts(launch, (text) => {
    const written = writeText(dialect.expansion, text);
    fits &&= written !== undefined;
    return written ?? '';
  });
  if (!fits && listLaunchTexts(launch).some((text) => text.includes(PROJECT)))
    return 'it has no variable for the open project. Set the server up in each project, with --scope local';
  if (!fits) return 'it has different rules for expanding variables';
  const words = [line.command, ...line.args];
  if (dialect.expandsTilde && [...words, cwd].some((word) => word?.startsWith('~/')))
    return 'it would expand a leading ~/';
  // If the existing command line already runs the same words, keep its quoting.
  const present = [valueAt(found, ['command']) ?? [], valueAt(found, ['args']) ?? []].flat().map(String);
  const isKept = dialect.shell && equal(parseShellEntry(dialect, present), words);
  const [command, ...args] = (isKept ? present : quoteShellEntry(dialect, words)) ?? [];
  if (command === undefined)
    return "it runs the command through cmd.exe, which cannot handle a space or a metacharacter in mcprig's path";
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
  const url = writeText(expansion, launch.url);
  if (listLaunchTexts(launch).some((text) => expansion.touches.test(literalPart(text))))
    return 'it would expand part of the URL or of a header';
  if (url === undefined)
    return 'it cannot take part of the URL from a variable, and mcprig never writes secrets to client files';

  let entry = compact({ [dialect.typeKey ?? 'type']: spelling.type, [spelling.urlKey ?? 'url']: url });
  const set = (path: string[], value: Json): void => {
    entry = withValue(entry, path, value) as JsonMap;
  };
  if (!isEmpty(launch.headers)) entry = { ...entry, ...dialect.withHeaders };
  for (const [header, text] of Object.entries(launch.headers)) {
    const written = writeText(expansion, text);
    const name = referencesIn(text)[0]?.name ?? '';
    const variable = mark({ kind: 'env', name });
    if (written !== undefined) set([...headersPath, header], written);
    else if (bearerPath && /^authorization$/i.test(header) && text === `Bearer ${variable}`) set(bearerPath, name);
    else if (headerVariablesKey && text === variable) set([headerVariablesKey, header], name);
    else return `it cannot take the header ${header} from a variable, and mcprig never writes secrets to client files`;
  }
  const variables = listLaunchTexts(launch)
    .flatMap(referencesIn)
    .filter(({ kind }) => kind === 'env');
  if (declareKey && variables.length > 0)
    set(
      [declareKey],
      variables.map(({ name }) => name),
    );
  return entry;
}
