import path from 'node:path';
import { parseDotenv } from '../formats/dotenv.ts';
import { decode } from '../formats/encoding.ts';
import { TextError } from '../formats/syntax.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import { type Env, type Host, tilde, variable } from '../host/host.ts';
import { MiB, readBytes } from '../host/read.ts';
import { findSecretFile, readSecretFile, type SecretFile, secretEnvironment } from '../secrets/file.ts';
import { systemFolders } from './search.ts';

/** What `mcprig run` is asked to do. */
export interface ProcessSpec {
  secrets: string[];
  envFile?: string;
  env: Record<string, string>;
  /** Folders to put before the PATH that the client gives. */
  path?: string[];
  cwd?: string;
  /** Its values are percent-encoded, to get past a client that expands `$`. */
  percent?: boolean;
  argv: string[];
}

const RUN_USAGE = 'Usage: mcprig run [--secrets ID] [--env-file FILE] -- COMMAND [ARG...]';

/** The arguments for mcprig, from `run` on. */
export function wrapperArguments(wrapped: ProcessSpec): string[] {
  // No argument can hold a NUL, so %00 is free to stand for an empty one. A marked reference is left for the client.
  const encode = (text: string): string =>
    wrapped.percent
      ? text.replaceAll(/\0[^\0]*\0|[%$`{"]|\\$/g, (sign) =>
          sign.length > 1 ? sign : `%${sign.charCodeAt(0).toString(16).toUpperCase()}`,
        ) || '%00'
      : text;
  const option = (flag: string, value: string | undefined): string[] =>
    value === undefined ? [] : [flag, encode(value)];
  return [
    'run',
    ...(wrapped.percent ? ['--percent'] : []),
    ...wrapped.secrets.flatMap((id) => option('--secrets', id)),
    ...option('--env-file', wrapped.envFile),
    ...Object.entries(wrapped.env).flatMap(([name, value]) => option('--env', `${name}=${value}`)),
    ...(wrapped.path ?? []).flatMap((folder) => option('--path', folder)),
    ...option('--cwd', wrapped.cwd),
    '--',
    ...wrapped.argv.map(encode),
  ];
}

/** Reads the arguments after `run`. By hand, because this is on the start-up path of every wrapped server. */
export function parseWrapper(args: string[]): ProcessSpec {
  const wrapped: ProcessSpec = { secrets: [], env: {}, argv: [] };
  const decoded = (text: string): string =>
    wrapped.percent
      ? text.replaceAll(/\0[^\0]*\0|%00|%([0-7][0-9A-F])/g, (whole, hex) =>
          hex ? String.fromCharCode(Number.parseInt(hex, 16)) : whole.replace(/^%00$/, ''),
        )
      : text;
  const rest = [...args];
  while (rest[0]?.startsWith('-')) {
    const [, flag, attached] = /^([^=]*)(?:=(.*))?$/s.exec(rest.shift() as string) ?? [];
    const value = (): string => {
      const text = attached ?? rest.shift();
      if (text === undefined || text === '--') throw usageFailure(`${flag} needs a value.`, RUN_USAGE);
      return decoded(text);
    };
    if (flag === '--') break;
    if (flag === '--percent') wrapped.percent = true;
    else if (flag === '--secrets') wrapped.secrets.push(value());
    else if (flag === '--env-file') wrapped.envFile = value();
    else if (flag === '--path') wrapped.path = [...(wrapped.path ?? []), value()];
    else if (flag === '--cwd') wrapped.cwd = value();
    else if (flag === '--env') {
      const [, name, text] = /^([^=]+)=(.*)$/s.exec(value()) ?? [];
      if (name === undefined) throw usageFailure('--env takes NAME=VALUE.', RUN_USAGE);
      wrapped.env[name] = text as string;
    } else throw usageFailure(`mcprig run has no option ${flag}.`, RUN_USAGE);
  }
  if (rest.length === 0) throw usageFailure('mcprig run needs a command.', RUN_USAGE);
  return { ...wrapped, argv: rest.map(decoded) };
}

/** If a stored launch is `mcprig run`: the words that start mcprig, and what it is asked to do. */
export function unwrap(argv: string[]): { self: string[]; wrapped: ProcessSpec } | undefined {
  const at = argv
    .slice(0, 4)
    .findIndex((word, index) => /(?:^|[\\/])mcprig[^\\/]*$/i.test(word) && argv[index + 1] === 'run');
  if (at === -1) return undefined;
  try {
    return { self: argv.slice(0, at + 1), wrapped: parseWrapper(argv.slice(at + 2)) };
  } catch {
    return undefined; // Starting it will say what is wrong.
  }
}

/** The server's environment: the env file, below the real environment, below `--env`, below the secrets. */
export function wrappedEnvironment(host: Host, wrapped: ProcessSpec, unsaved?: Map<string, SecretFile>): Env {
  const fromFile = wrapped.envFile === undefined ? {} : readEnvFile(host, path.resolve(host.cwd, wrapped.envFile));
  const secrets = wrapped.secrets.map((id) => {
    const file = findSecretFile(host, id);
    const stored = unsaved?.get(id) ?? readSecretFile(host, file);
    if (stored) return secretEnvironment(stored);
    throw new Failure('missing-secret', `The secret file ${tilde(host, file)} is missing.`, 'Run: mcprig setup');
  });
  const env = layered(host, fromFile ?? {}, host.env, wrapped.env, ...secrets);
  if (!wrapped.path) return env;
  const given = variable({ ...host, env }, 'PATH') ?? systemFolders(host).join(path.delimiter);
  return layered(host, env, { PATH: [...wrapped.path, given].join(path.delimiter) });
}

/** Later layers win. On Windows `Path` and `PATH` are one variable. */
export function layered(host: Pick<Host, 'platform'>, ...layers: Env[]): Env {
  const entries = layers.flatMap((layer) => Object.entries(layer));
  if (host.platform !== 'win32') return Object.fromEntries(entries);
  return Object.fromEntries(new Map(entries.map((entry) => [entry[0].toUpperCase(), entry])).values());
}

export function readEnvFile(host: Host, file: string): Record<string, string> | undefined {
  const bytes = readBytes(file, MiB, tilde(host, file));
  try {
    return bytes && parseDotenv(decode(bytes).text);
  } catch (error) {
    throw error instanceof TextError ? new Failure('bad-env-file', error.in(tilde(host, file)), error.fix) : error;
  }
}
