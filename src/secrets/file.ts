import path from 'node:path';
import { shortId } from '../formats/ids.ts';
import { Failure } from '../host/failure.ts';
import { folders } from '../host/folders.ts';
import { gitRoot, repositoryOf } from '../host/git.ts';
import { type Env, type Host, tilde } from '../host/host.ts';
import { exists, MiB, namesIn, readBytes, realPath } from '../host/read.ts';
import { fillSecrets, secretsNamedIn } from '../manifest/variables.ts';
import type { SecretCommand } from './command.ts';

/** The secrets of one set-up's server. */
export interface SecretFile {
  version: 1;
  values: Record<string, string>;
  /** Variables that are built from secrets, as in `postgres://me:${PASSWORD}@db`. */
  templates: Record<string, string>;
  /** The secrets that came from the server's env file: `setup` follows that file when they change there. */
  followed: string[];
  /** The values last taken from the manifest's text. While it still holds them, a rotated value stands. */
  literals: Record<string, string>;
  /** The secrets that a program prints at each start. */
  commands?: Record<string, SecretCommand>;
}

/** Ids with this prefix are the same on every machine, and name a different file for each project. */
export const PROJECT_PREFIX = 'project.';
/** Ids with this prefix hold what `migrate` moved out of an entry. */
export const MOVED_PREFIX = 'moved.';

/** `entryEnv` is the entry's own environment, which may name another config folder. */
export function secretPath(host: Host, id: string, project?: string, entryEnv: Env = {}): string {
  if (!/^\w[\w.-]*$/.test(id))
    throw new Failure('missing-secret', `"${id}" is not the id of a secret file.`, 'Run: mcprig setup');
  const folder = path.join(folders({ ...host, env: { ...host.env, ...entryEnv } }).config, 'secrets');
  if (!id.startsWith(PROJECT_PREFIX)) return path.join(folder, `${id}.json`);
  // Worktrees share their repository's file, unless one has its own already.
  const fileOf = (owner: string | undefined): string => path.join(folder, `${id}.${shortId(owner)}.json`);
  return !project || exists(fileOf(project)) ? fileOf(project) : fileOf(repositoryOf(project));
}

/** The file for an id, as seen from the folder in which a client started the server. */
export function findSecretFile(host: Host, id: string): string {
  const start = realPath(host.cwd);
  const own = secretPath(host, id, start);
  if (!id.startsWith(PROJECT_PREFIX)) return own;
  for (let folder = start; folder !== path.dirname(folder); folder = path.dirname(folder)) {
    if (exists(secretPath(host, id, folder))) return secretPath(host, id, folder);
  }
  // Some clients start servers outside the project. That is clear only while one project has this server.
  const [only, another] = namesIn(path.dirname(own)).filter((name) => name.startsWith(`${id}.`));
  return only && !another && !gitRoot(host, start) ? path.join(path.dirname(own), only) : own;
}

export const noSecrets: SecretFile = { version: 1, values: {}, templates: {}, followed: [], literals: {} };

/** `remake` is the command that writes the file anew. */
export function readSecretFile(host: Host, file: string, remake: string = 'setup'): SecretFile | undefined {
  const shown = tilde(host, file);
  const text = readBytes(file, 16 * MiB, shown)?.toString();
  if (text === undefined) return undefined;
  let stored: Partial<SecretFile> | undefined;
  try {
    stored = JSON.parse(text);
  } catch {
    // The parser's message would quote the secrets.
  }
  if (Number(stored?.version) > 1)
    throw new Failure('newer-format', `${shown} was written by a newer mcprig.`, 'Upgrade mcprig.');
  if (stored?.version !== 1 || !stored.values)
    throw new Failure('damaged-state', `${shown} is damaged.`, `Delete it, then run: mcprig ${remake}`);
  return { ...noSecrets, ...stored };
}

/** Every stored secret, for output to hide. A file that cannot be read has none to show either. */
export function storedSecrets(host: Host): string[] {
  const folder = path.join(folders(host).config, 'secrets');
  return namesIn(folder).flatMap((name) => {
    try {
      return valuesIn(readSecretFile(host, path.join(folder, name)) ?? noSecrets);
    } catch {
      return [];
    }
  });
}

export function valuesIn({ values, literals }: SecretFile): string[] {
  return [...Object.values(values), ...Object.values(literals)];
}

export function secretNamesIn({ values, commands }: SecretFile): string[] {
  return Object.keys({ ...values, ...commands });
}

/** The variables that a server gets from its secret file. A template may also use a variable of `env`. */
export function secretEnvironment({ values, templates }: SecretFile, env: Env = {}): Record<string, string> {
  const known = { ...env, ...values };
  // One that needs an optional secret with no value is left out.
  const built = Object.entries(templates)
    .filter(([, template]) => secretsNamedIn(template).every((key) => Object.hasOwn(known, key)))
    .map(([name, template]) => [name, fillSecrets(template, (key) => known[key])]);
  return { ...values, ...Object.fromEntries(built) };
}

/** The file with these secrets in place of any of the same names. */
export function withSecrets(file: SecretFile, given: Pick<SecretFile, 'values' | 'commands'>): SecretFile {
  const rest = withoutSecrets(file, secretNamesIn({ ...noSecrets, ...given }));
  const commands = { ...rest.commands, ...given.commands };
  return {
    ...rest,
    values: { ...rest.values, ...given.values },
    ...(Object.keys(commands).length > 0 && { commands }),
  };
}

export function withoutSecrets({ commands = {}, ...file }: SecretFile, names: string[]): SecretFile {
  const rest = <Value>(table: Record<string, Value>): Record<string, Value> =>
    Object.fromEntries(Object.entries(table).filter(([name]) => !names.includes(name)));
  return {
    ...{ ...file, values: rest(file.values), templates: rest(file.templates) },
    followed: file.followed.filter((name) => !names.includes(name)),
    ...(Object.keys(rest(commands)).length > 0 && { commands: rest(commands) }),
  };
}
