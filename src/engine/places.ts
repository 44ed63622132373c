import path from 'node:path';
import type { ByScope, Client } from '../clients/client.ts';
import { type Dialect, wrongType } from '../clients/dialect.ts';
import { type Where, whereOn } from '../clients/where.ts';
import type { Document } from '../formats/document.ts';
import type { Path } from '../formats/edit.ts';
import { placeOf } from '../formats/syntax.ts';
import { isMap, type JsonMap } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { mainCheckout } from '../host/git.ts';
import { type Host, tilde } from '../host/host.ts';
import { exists, namesIn, readHead } from '../host/read.ts';
import { findProgram, pathFolders } from '../launch/search.ts';
import { isOnWindowsDrive } from '../launch/windows.ts';
import type { Scope } from '../manifest/schema.ts';
import type { Place } from './state.ts';

/** Where one client keeps its servers at one scope. */
export interface ServerPlace {
  place: Place;
  dialect: Dialect;
  /** The keys above the client's container. */
  prefix: string[];
}

export function where(host: Host, project?: string): Where {
  return whereOn(
    host,
    { exists, namesIn, firstLine: (file) => readHead(file, 4096).split('\n')[0]?.trim() ?? '' },
    project,
  );
}

export function isInstalled(host: Host, client: Client): boolean {
  const at = where(host);
  const paths = client.detect?.paths?.(at) ?? [path.dirname(client.files.user?.(at) as string)];
  return paths.some(exists) || (client.detect?.commands ?? []).some((name) => clientProgram(host, name));
}

/** A client's own program: not VS Code's `copilot` shim, and not a Windows app seen from WSL. */
export function clientProgram(host: Host, name: string): string | undefined {
  const own = pathFolders(host).filter(
    (folder) => !folder.includes('globalStorage') && !isOnWindowsDrive(host.env, folder),
  );
  return findProgram(host, name, own);
}

/** The entry for a scope. At local scope, a client with no file of its own for that uses the project's. */
export function forScope<Result>(byScope: ByScope<Result> | undefined, scope: Scope, at: Where): Result | undefined {
  return (byScope?.[scope] ?? (scope === 'local' ? byScope?.project : undefined))?.(at) || undefined;
}

export function serverPlace(
  host: Host,
  client: Client,
  target: { scope: Scope; project?: string; configFile?: string },
): ServerPlace | undefined {
  const { scope, project, configFile } = target;
  const file = configFile ?? forScope(client.files, scope, where(host, project));
  if (!file) return undefined;
  const prefix = scope === 'local' && project && client.localKeys ? client.localKeys(mainCheckout(project)) : [];
  const isUserFile = scope === 'user' || prefix.length > 0;
  const place: Place = {
    file,
    format: client.format ?? 'json',
    ...(client.locks && isUserFile && { locked: true }),
    ...(scope === 'project' && { shared: true }),
  };
  return { place, prefix, dialect: (isUserFile ? undefined : client.projectDialect) ?? client.dialect };
}

/** The keys under which this file keeps its servers. */
export function containerIn(document: Document, client: Client, prefix: string[]): string[] {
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

export function entryPath(client: Client, container: string[], name: string): Path {
  return [...container, client.listed ? { like: [{ name }] } : name];
}

/** Why the client would refuse a file that mcprig can read. `mending` is an entry that is about to be rewritten. */
export function rejection(
  host: Host,
  client: Client,
  file: string,
  document: Document,
  mending?: string,
): Failure | undefined {
  const container = client.rejects?.includes('wrongType') ? containerIn(document, client, []) : undefined;
  for (const [name, entry] of Object.entries((container && document.get(container)) ?? {})) {
    const fault = name === mending ? undefined : wrongType(client.dialect, entry);
    if (!fault) continue;
    const place = placeOf(document.text, document.offsetOf([...(container ?? []), name]) ?? 0);
    return new Failure(
      `${tilde(host, file)}, ${place}: in "${name}", ${fault}, so ${client.name} refuses the whole file.`,
      'Put the value in quotes, then run the command again.',
    );
  }
  for (const extra of ['comment', 'trailingComma'] as const) {
    const offset = document.extras?.[extra];
    if (offset === undefined || !client.rejects?.includes(extra)) continue;
    const what = extra === 'comment' ? 'comment' : 'trailing comma';
    return new Failure(
      `${tilde(host, file)}, ${placeOf(document.text, offset)}: ${client.name} does not read a file that has a ${what}.`,
      `Remove the ${what}, then run the command again.`,
    );
  }
  return undefined;
}
