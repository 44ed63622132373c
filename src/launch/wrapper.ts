import path from 'node:path';
import { parseDotenv } from '../formats/dotenv.ts';
import { decode } from '../formats/encoding.ts';
import { isJsonArgument, isPlainWord, shellScriptAt } from '../formats/shell.ts';
import { TextError } from '../formats/syntax.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import { type Env, type Host, tilde, variable } from '../host/host.ts';
import { MiB, readBytes } from '../host/read.ts';
import { withoutArguments } from '../manifest/inputs.ts';
import { withCommandValues } from '../secrets/command.ts';
import { findSecretFile, readSecretFile, type SecretFile, secretEnvironment } from '../secrets/file.ts';
import { wrongDestination } from './deliver.ts';
import { coversProcess, localDestination } from './destination.ts';
import type { Installed } from './installed.ts';
import { systemFolders } from './search.ts';

/** What `mcprig run` is asked to do. */
export interface ProcessSpec {
  secrets: string[];
  envFile?: string;
  env: Record<string, string>;
  /** Variables whose values replace `{{NAME}}` in the arguments. A name that ends in `?` is optional. */
  fill?: string[];
  /** Folders to put before the PATH that the client gives. */
  path?: string[];
  cwd?: string;
  /** Relative paths start at the project's root, in whichever subfolder the client was started. */
  inProject?: boolean;
  /** Its values are percent-encoded, to get past a client that expands `$`. */
  percent?: boolean;
  /** `argv` is a pinned runner's line, and the entry starts that package from its install. */
  installed?: Installed;
  argv: string[];
}

const RUN_USAGE = 'Usage: mcprig run [--secrets ID] [--env-file FILE] -- COMMAND [ARG...]';

/** The arguments for mcprig, from `run` on. */
export function wrapperArguments(wrapped: ProcessSpec): string[] {
  // No argument can hold a NUL, so %00 is free to stand for an empty one. A marked reference is left for the client.
  const encode = (text: string): string =>
    wrapped.percent
      ? text.replaceAll(/\0[^\0]*\0|[%$`{"]|\\$/g, (sign) => (sign.length > 1 ? sign : percentEncoded(sign))) || '%00'
      : text;
  const option = (flag: string, value: string | undefined): string[] =>
    value === undefined ? [] : [flag, encode(value)];
  return [
    'run',
    ...(wrapped.percent ? ['--percent'] : []),
    ...(wrapped.inProject ? ['--in-project'] : []),
    ...wrapped.secrets.flatMap((id) => option('--secrets', id)),
    ...(wrapped.fill ?? []).flatMap((name) => option('--fill', name)),
    ...option('--env-file', wrapped.envFile),
    ...Object.entries(wrapped.env).flatMap(([name, value]) => option('--env', `${name}=${value}`)),
    ...(wrapped.path ?? []).flatMap((folder) => option('--path', folder)),
    ...option('--cwd', wrapped.cwd),
    '--',
    ...wrapped.argv.map(encode),
  ];
}

export function percentEncoded(sign: string): string {
  return `%${sign.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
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
    else if (flag === '--in-project') wrapped.inProject = true;
    else if (flag === '--secrets') wrapped.secrets.push(value());
    else if (flag === '--env-file') wrapped.envFile = value();
    else if (flag === '--fill') wrapped.fill = [...(wrapped.fill ?? []), value()];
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
  const at = ownCommandAt(argv, 'run');
  if (at === -1) return undefined;
  try {
    return { self: argv.slice(0, at), wrapped: parseWrapper(argv.slice(at + 1)) };
  } catch {
    return undefined; // Starting it will say what is wrong.
  }
}

/** The index of this subcommand in a command line that starts mcprig, or -1. */
export function ownCommandAt(argv: string[], command: 'run' | 'bridge' | 'memory'): number {
  return argv
    .slice(0, 5)
    .findIndex((word, at) => word === command && /(?:^|[\\/])mcprig[^\\/]*$/i.test(argv[at - 1] ?? ''));
}

/** The server's environment, from lowest to highest priority: env file, real environment, `--env`, secrets. */
export function wrappedEnvironment(host: Host, wrapped: ProcessSpec, unsaved?: Map<string, SecretFile>): Env {
  const fromFile = wrapped.envFile === undefined ? {} : readEnvFile(host, path.resolve(host.cwd, wrapped.envFile));
  const secrets = wrapped.secrets.map((id) => {
    const file = findSecretFile(host, id);
    const stored = unsaved?.get(id) ?? readSecretFile(host, file);
    if (!stored)
      throw new Failure('missing-secret', `The secret file ${tilde(host, file)} is missing.`, 'Run: mcprig setup');
    const actual = localDestination(wrapped.argv);
    // A secret file with no recorded destination is allowed, since a local program could read it anyway.
    if (stored.destinations && !coversProcess(stored.destinations, actual)) throw wrongDestination(stored, actual);
    return secretEnvironment(withCommandValues(host, stored), host.env);
  });
  const env = layered(host, fromFile ?? {}, host.env, wrapped.env, ...secrets);
  if (!wrapped.path) return env;
  const given = variable({ ...host, env }, 'PATH') ?? systemFolders(host).join(path.delimiter);
  return layered(host, env, { PATH: [...wrapped.path, given].join(path.delimiter) });
}

/** The command line with its secrets filled in. An argument that lacks an optional one is left out, with its flag. */
export function filledArguments({ argv, fill }: ProcessSpec, env: Env): string[] {
  if (!fill) return argv;
  const names = fill.map((name) => name.replace(/\?$/, ''));
  const unset = names.filter((name) => env[name] === undefined);
  const required = unset.find((name) => fill.includes(name));
  if (required) throw new Failure('missing-secret', `The secret ${required} has no value.`, 'Run: mcprig setup');
  const kept = withoutArguments(argv, (word) => unset.some((name) => word.includes(`{{${name}}}`)));
  return kept.map((word, at) =>
    word.replaceAll(/\{\{(\w+)\}\}/g, (whole, name: string) => {
      if (!names.includes(name)) return whole;
      const value = asText(name, env[name] as string, at >= shellScriptAt(kept));
      return isJsonArgument(word) ? JSON.stringify(value).slice(1, -1) : value;
    }),
  );
}

/** Refuses a value that would become code in a shell's script. */
export function asText(name: string, value: string, isInScript: boolean): string {
  if (!isInScript || isPlainWord(value)) return value;
  const fix = 'Pass it as a variable instead, and let the script read that.';
  throw new Failure(
    'exposed-secret',
    `The value of ${name} contains shell metacharacters, which the server's shell would interpret.`,
    fix,
  );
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
