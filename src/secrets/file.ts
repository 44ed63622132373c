import path from 'node:path';
import { digestContent } from '../formats/content.ts';
import { shortId } from '../formats/ids.ts';
import { equal, pickKeys } from '../formats/value.ts';
import { attempt, Failure } from '../host/failure.ts';
import { folders } from '../host/folders.ts';
import { findRepository, gitRoot, projectRoot } from '../host/git.ts';
import { type Env, type Host, tilde } from '../host/host.ts';
import { exists, MiB, namesIn, readBytes, realPath } from '../host/read.ts';
import { fillSecrets, secretsNamedIn } from '../manifest/variables.ts';

/** The secrets of one setup's server. */
export interface SecretFile {
  version: 1;
  /** The server that they were given for, and its destinations. A file that lacks these gets them from `bindStoredSecrets`. */
  server?: string;
  destinations?: string[];
  values: Record<string, string>;
  /** Variables that are built from secrets, as in `postgres://me:${PASSWORD}@db`. */
  templates: Record<string, string>;
  /** The secrets that came from the server's env file: `setup` follows that file when they change there. */
  followed: string[];
  /** The values last taken from the manifest's text. While those are unchanged there, a rotated value is kept. */
  literals: Record<string, string>;
  /** The secrets that a program prints at each start. */
  commands?: Record<string, SecretCommand>;
  /** Secrets that the server no longer declares. They are kept in case it does again, but are not passed to it. */
  unused?: Secrets;
  /** The names that `secret remove` deleted. The bridge must not take them from its environment instead. */
  removed?: string[];
}

/** Secrets by name: values, and commands that print one. */
export type Secrets = Pick<SecretFile, 'values' | 'commands'>;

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
  return !project || exists(fileOf(project)) ? fileOf(project) : fileOf(findRepository(project));
}

/** The file for an id, as seen from the folder in which a client started the server. */
export function findSecretFile(host: Host, id: string): string {
  const start = realPath(host.cwd);
  const own = secretPath(host, id, start);
  if (!id.startsWith(PROJECT_PREFIX)) return own;
  // A nested clone is another project, so the search ends at the first repository.
  const top = gitRoot(host, start);
  for (let folder = start; folder !== path.dirname(folder); folder = path.dirname(folder)) {
    if (exists(secretPath(host, id, folder)) || folder === top) return secretPath(host, id, folder);
  }
  // Some clients start servers in the home or root folder. That is unambiguous only if one project has this server.
  const [only, another] = namesIn(path.dirname(own)).filter((name) => name.startsWith(`${id}.`));
  return only && !another && !projectRoot(host, start) ? path.join(path.dirname(own), only) : own;
}

/** A random id, so that a repository cannot guess it and refer to the file from its own entry. */
export function randomSecretsId(stem: string): string {
  return `${stem}-${Buffer.from(crypto.getRandomValues(new Uint8Array(8))).toString('hex')}`;
}

/** Strips the random part from secret file ids, since two plans for the same change generate different ids. */
export function withoutSecretsIds(text: string): string {
  return text.replaceAll(/--secrets(?:","| )[\w.-]+/g, (id) => id.replaceAll(/-[\da-f]{10,16}\b/g, ''));
}

export function secretsFolder(host: Host): string {
  return path.join(folders(host).config, 'secrets');
}

/** Every secret file that can be read, by its path. */
export function secretFiles(host: Host): Map<string, SecretFile> {
  const files = namesIn(secretsFolder(host))
    .filter((name) => /^\w.*\.json$/.test(name))
    .map((name) => path.join(secretsFolder(host), name));
  return new Map(
    files.flatMap((file) =>
      [attempt(() => readSecretFile(host, file)) ?? []].flat().map((stored) => [file, stored] as const),
    ),
  );
}

export function secretFileText(file: SecretFile): string {
  return `${JSON.stringify(file, null, 2)}\n`;
}

/** Whether two files deliver the same. Recording a file's destinations does not change that. */
export function sameSecrets(a: SecretFile | undefined, b: SecretFile | undefined): boolean {
  const isBound = a?.destinations !== undefined && b?.destinations !== undefined;
  const [x, y] = [a, b].map((file) =>
    isBound ? file : file && { ...file, server: undefined, destinations: undefined },
  );
  return equal(JSON.parse(JSON.stringify(x ?? null)), JSON.parse(JSON.stringify(y ?? null)));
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

/** Every stored secret value, so that output can hide them. Unreadable files are skipped. */
export function storedSecrets(host: Host): string[] {
  return [...secretFiles(host).values()].flatMap(valuesIn);
}

export function valuesIn({ values, literals, unused }: SecretFile): string[] {
  return [values, literals, unused?.values ?? {}].flatMap((table) => Object.values(table));
}

export function secretNamesIn({ values, commands }: Secrets): string[] {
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
export function withSecrets(file: SecretFile, given: Secrets): SecretFile {
  const rest = withoutSecrets(file, secretNamesIn(given));
  const commands = { ...rest.commands, ...given.commands };
  return {
    ...rest,
    values: { ...rest.values, ...given.values },
    ...(Object.keys(commands).length > 0 && { commands }),
  };
}

export function withoutSecrets({ commands, unused, removed = [], ...file }: SecretFile, names: string[]): SecretFile {
  const isKept = (name: string): boolean => !names.includes(name);
  const spare = unused && pickSecrets(unused, isKept);
  return {
    ...file,
    ...pickSecrets({ values: file.values, commands }, isKept),
    templates: pickSecrets({ values: file.templates }, isKept).values,
    followed: file.followed.filter(isKept),
    ...(spare && secretNamesIn(spare).length > 0 && { unused: spare }),
    ...(removed.some(isKept) && { removed: removed.filter(isKept) }),
  };
}

export function pickSecrets({ values, commands = {} }: Secrets, isPicked: (name: string) => boolean): Secrets {
  return {
    values: pickKeys(values, isPicked),
    ...(Object.keys(pickKeys(commands, isPicked)).length > 0 && { commands: pickKeys(commands, isPicked) }),
  };
}

/** The digest that replaces a manifest's literal value once the value is erased. */
export function literalDigest(value: string): string {
  return `sha256:${digestContent(value)}`;
}

export function isLiteralDigest(value: string): boolean {
  return /^sha256:[\da-f]{64}$/.test(value);
}

/** A program that prints a secret, such as a password manager's. */
export interface SecretCommand {
  /** The program's absolute path, and its arguments. */
  argv: string[];
  /** Variables saved from the shell, which such programs need and clients do not pass on. */
  env: Record<string, string>;
  seconds: number;
}
