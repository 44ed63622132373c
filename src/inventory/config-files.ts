import path from 'node:path';
import type { ByScope, Client, Look } from '../clients/client.ts';
import { type Dialect, findEntryError } from '../clients/dialect.ts';
import { type PathContext, pathContext } from '../clients/paths.ts';
import type { Document, Tree } from '../formats/document.ts';
import { type Path, read } from '../formats/path.ts';
import { describePosition } from '../formats/syntax.ts';
import { equal, isMap, type JsonMap } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { mainCheckout } from '../host/git.ts';
import { type Host, tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { openDisk } from '../launch/disk.ts';
import { findProgram, pathFolders } from '../launch/search.ts';
import { isOnWindowsDrive } from '../launch/windows.ts';
import type { Scope } from '../manifest/schema.ts';
import type { ConfigFile } from '../store/state.ts';
import type { Context } from './context.ts';
import type { Snapshot } from './files.ts';

/** Where one client keeps its servers at one scope. */
export interface ServerFile {
  place: ConfigFile;
  dialect: Dialect;
  /** The keys above the client's container. */
  prefix: string[];
  /** True if the client's own CLI would write somewhere else. */
  isAlternative?: true;
}

interface Target {
  scope: Scope;
  project?: string;
  configFile?: string;
}

export const pathsIn: (context: Context, project?: string) => PathContext = memoize(
  (context: Context, project?: string) => pathContext(context.host, openContextDisk(context), project),
);

const openContextDisk = memoize((context: Context) => openDisk(context.exists));

export function lookIn(context: Context): Look {
  return (file, format, keys) =>
    context
      .open({ file, format })
      .then(({ document }) => read(document, keys))
      .catch(() => undefined);
}

export const isInstalled: (context: Context, client: Client) => boolean = memoize(
  (context: Context, client: Client) => {
    const at = pathsIn(context);
    const paths =
      client.detect?.paths?.(at) ?? [client.files.user?.(at)].flatMap((file) => (file ? [path.dirname(file)] : []));
    return (
      paths.some(context.exists) || (client.detect?.commands ?? []).some((name) => clientProgram(context.host, name))
    );
  },
  ({ id }) => id,
);

export const findMainCheckout: (context: Context, project: string) => string = memoize((_: Context, project: string) =>
  mainCheckout(project),
);

/** A client's own program: not VS Code's `copilot` shim, and not a Windows app seen from WSL. */
export function clientProgram(host: Host, name: string): string | undefined {
  const own = pathFolders(host).filter(
    (folder) => !folder.includes('globalStorage') && !isOnWindowsDrive(host.env, folder),
  );
  return findProgram(host, name, own);
}

/** Looks up the value for a scope. Local scope falls back to project scope if the client has no local value. */
export function forScope<Result>(
  byScope: ByScope<Result> | undefined,
  scope: Scope,
  at: PathContext,
): Result | undefined {
  return (byScope?.[scope] ?? (scope === 'local' ? byScope?.project : undefined))?.(at) || undefined;
}

export function serverFile(context: Context, client: Client, target: Target): ServerFile | undefined {
  const { scope, project, configFile } = target;
  const file = configFile ?? forScope(client.files, scope, pathsIn(context, project));
  if (!file) return undefined;
  const [{ prefix, isAlternative } = { prefix: [] }] = listPrefixes(context, client, target);
  const isUserFile = scope === 'user' || prefix.length > 0;
  const place: ConfigFile = {
    file,
    format: client.format ?? 'json',
    ...(client.locks && isUserFile && { locked: true }),
    ...(scope === 'project' && { shared: true }),
  };
  const dialect = (isUserFile ? undefined : client.projectDialect) ?? client.dialect;
  const isCmd = (dialect.shell ?? dialect.cmdOnWindows) && context.host.platform === 'win32' && scope !== 'project';
  return {
    place,
    prefix,
    dialect: isCmd ? { ...dialect, shell: 'cmd' } : dialect,
    ...(isAlternative && { isAlternative }),
  };
}

/** Marks a file as holding a local-scope copy. Not needed if the client keeps local servers in its user file. */
export function forLocalCopy(at: ServerFile): ServerFile {
  return at.prefix.length > 0 ? at : { ...at, place: { ...at.place, shared: undefined, local: true } };
}

/** Every place a setup's entries go: `serverFile`, other profiles' files, and other forms of the project's path. */
export function serverFiles(context: Context, client: Client, target: Target): ServerFile[] {
  const main = serverFile(context, client, target);
  if (!main || target.configFile) return main ? [main] : [];
  const files = (target.scope === 'user' && client.alsoWrites?.(pathsIn(context))) || [];
  const others = [
    ...files.map((file) => ({ ...main, place: { ...main.place, file } })),
    ...listPrefixes(context, client, target).map(({ prefix }) => ({ ...main, prefix })),
  ];
  const all: ServerFile[] = [main, ...others.map((each) => ({ ...each, isAlternative: true as const }))];
  return all.filter(
    (each, at) =>
      !all
        .slice(0, at)
        .some(
          (other) =>
            context.real(other.place.file) === context.real(each.place.file) && equal(other.prefix, each.prefix),
        ),
  );
}

function listPrefixes(
  context: Context,
  client: Client,
  { scope, project }: Target,
): Pick<ServerFile, 'prefix' | 'isAlternative'>[] {
  const { localKeys, spellings } = client;
  if (scope !== 'local' || !project || !localKeys) return [];
  const checkout = findMainCheckout(context, project);
  return (spellings?.(pathsIn(context, project), checkout) ?? [checkout]).map((each) => ({
    prefix: localKeys(each),
    isAlternative: each !== checkout || undefined,
  }));
}

/** The keys under which this file keeps its servers. */
export function containerIn(document: Tree, client: Client, prefix: string[]): string[] {
  const choices = (client.containers ?? [['mcpServers']]).map((keys) => [...prefix, ...keys]);
  const last = choices.at(-1) as string[];
  const holdsServers = (keys: string[]): boolean => {
    const value = document.get(keys);
    if (!isMap(value) || !Object.values(value).every(isMap)) return false;
    const entries = Object.values(value) as JsonMap[];
    return keys.length > 0 || (entries.length > 0 && entries.every((entry) => 'command' in entry || 'url' in entry));
  };
  return choices.slice(0, -1).find(holdsServers) ?? last;
}

/** The name of a server's entry in a client. */
export function entryName(client: Client, name: string): string {
  return client.safeName?.(name) ?? name;
}

export function entryPath(client: Client, container: string[], name: string): Path {
  return [...container, client.listed ? { like: [{ name }] } : name];
}

/** The entries for which a client refuses a whole file. */
const malformedEntries = memoize(
  (document: Document, client: Client) => {
    const container = client.rejects?.includes('malformedEntry') ? containerIn(document, client, []) : undefined;
    return Object.entries((container && document.get(container)) ?? {}).flatMap(([name, entry]) => {
      const fault = findEntryError(client.dialect, entry);
      return fault ? [{ ...fault, name, keys: [...(container ?? []), name] }] : [];
    });
  },
  ({ id }) => id,
);

/** Why the client would refuse a file that mcprig can read. With `edited`, entries that its edits have fixed do not count. */
export function rejection(
  host: Host,
  client: Client,
  { place, document }: Snapshot,
  edited: Tree = document,
): Failure | undefined {
  const { file } = place;
  for (const { name, keys, reason, fix } of malformedEntries(document, client)) {
    const entry = edited.get(keys);
    if (entry === undefined || !findEntryError(client.dialect, entry)) continue;
    return new Failure(
      'rejected-file',
      `${tilde(host, file)}, ${describePosition(document.text, document.offsetOf(keys) ?? 0)}: in "${name}", ${reason}, so ${client.name} refuses the whole file.`,
      `${fix}, then run the command again.`,
    );
  }
  for (const extra of ['comment', 'trailingComma'] as const) {
    const offset = document.extras?.[extra];
    if (offset === undefined || !client.rejects?.includes(extra)) continue;
    const what = extra === 'comment' ? 'comment' : 'trailing comma';
    return new Failure(
      'rejected-file',
      `${tilde(host, file)}, ${describePosition(document.text, offset)}: ${client.name} does not read a file that has a ${what}.`,
      `Remove the ${what}, then run the command again.`,
    );
  }
  return undefined;
}

/** The client's own config folder. Undefined if its file is in a shared folder, such as home or the project root. */
export function ownFolder(client: Client, scope: Scope, at: PathContext): string | undefined {
  const file = forScope(client.files, scope, at);
  const folder = forScope(client.folder, scope, at) ?? (file && path.dirname(file));
  return [at.home(), at.root(), at.xdg(), at.app()].includes(folder ?? '') ? undefined : folder;
}

/** The scopes in the order in which a client prefers their entries. */
export function scopesByPrecedence(client: Client): Scope[] {
  return client.precedence ?? ['local', 'project', 'user'];
}
