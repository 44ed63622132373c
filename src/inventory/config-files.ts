import path from 'node:path';
import type { ByScope, Client } from '../clients/client.ts';
import { type Dialect, malformation } from '../clients/dialect.ts';
import { type PathContext, pathContext } from '../clients/paths.ts';
import type { Document, Tree } from '../formats/document.ts';
import type { Path } from '../formats/path.ts';
import { placeOf } from '../formats/syntax.ts';
import { isMap, type JsonMap } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { mainCheckout } from '../host/git.ts';
import { type Host, tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { namesIn, readHead } from '../host/read.ts';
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
}

export const pathsIn: (context: Context, project?: string) => PathContext = memoize(
  (context: Context, project?: string) => {
    const firstLine = (file: string): string => readHead(file, 4096).split('\n')[0]?.trim() ?? '';
    return pathContext(context.host, { exists: context.exists, namesIn, firstLine }, project);
  },
);

export const isInstalled: (context: Context, client: Client) => boolean = memoize(
  (context: Context, client: Client) => {
    const at = pathsIn(context);
    const paths = client.detect?.paths?.(at) ?? [path.dirname(client.files.user?.(at) as string)];
    return (
      paths.some(context.exists) || (client.detect?.commands ?? []).some((name) => clientProgram(context.host, name))
    );
  },
  ({ id }) => id,
);

export const mainCheckoutOf: (context: Context, project: string) => string = memoize((_: Context, project: string) =>
  mainCheckout(project),
);

/** A client's own program: not VS Code's `copilot` shim, and not a Windows app seen from WSL. */
export function clientProgram(host: Host, name: string): string | undefined {
  const own = pathFolders(host).filter(
    (folder) => !folder.includes('globalStorage') && !isOnWindowsDrive(host.env, folder),
  );
  return findProgram(host, name, own);
}

/** The entry for a scope. At local scope, a client with no file of its own for that uses the project's. */
export function forScope<Result>(
  byScope: ByScope<Result> | undefined,
  scope: Scope,
  at: PathContext,
): Result | undefined {
  return (byScope?.[scope] ?? (scope === 'local' ? byScope?.project : undefined))?.(at) || undefined;
}

export function serverFile(
  context: Context,
  client: Client,
  target: { scope: Scope; project?: string; configFile?: string },
): ServerFile | undefined {
  const { scope, project, configFile } = target;
  const file = configFile ?? forScope(client.files, scope, pathsIn(context, project));
  if (!file) return undefined;
  const prefix =
    scope === 'local' && project && client.localKeys ? client.localKeys(mainCheckoutOf(context, project)) : [];
  const isUserFile = scope === 'user' || prefix.length > 0;
  const place: ConfigFile = {
    file,
    format: client.format ?? 'json',
    ...(client.locks && isUserFile && { locked: true }),
    ...(scope === 'project' && { shared: true }),
  };
  return { place, prefix, dialect: (isUserFile ? undefined : client.projectDialect) ?? client.dialect };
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
      const fault = malformation(client.dialect, entry);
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
    if (entry === undefined || !malformation(client.dialect, entry)) continue;
    return new Failure(
      'rejected-file',
      `${tilde(host, file)}, ${placeOf(document.text, document.offsetOf(keys) ?? 0)}: in "${name}", ${reason}, so ${client.name} refuses the whole file.`,
      `${fix}, then run the command again.`,
    );
  }
  for (const extra of ['comment', 'trailingComma'] as const) {
    const offset = document.extras?.[extra];
    if (offset === undefined || !client.rejects?.includes(extra)) continue;
    const what = extra === 'comment' ? 'comment' : 'trailing comma';
    return new Failure(
      'rejected-file',
      `${tilde(host, file)}, ${placeOf(document.text, offset)}: ${client.name} does not read a file that has a ${what}.`,
      `Remove the ${what}, then run the command again.`,
    );
  }
  return undefined;
}
