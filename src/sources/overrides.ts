import path from 'node:path';
import { parseJson } from '../formats/json.ts';
import { nearest } from '../formats/nearest.ts';
import { TextError } from '../formats/syntax.ts';
import { compact, equal, isMap, type Json, type JsonMap, mapValues, valueAt } from '../formats/value.ts';
import { type Failure, usageFailure } from '../host/failure.ts';
import { validateManifest } from '../manifest/parse.ts';
import type { Manifest, Override, Server } from '../manifest/schema.ts';
import { serverTables, toolTables } from '../manifest/schema.ts';
import { serverIn } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
// Overrides applied to a manifest on one machine: its `platforms` section, and the user's mcprig.local.json.

export const LOCAL_FILE = 'mcprig.local.json';

const localKeys = ['$schema', 'mcpServers', 'inputs', 'clients', 'allowTools', 'denyTools', 'onlyTools'];

/** The user's own file beside a team's `mcprig.json`. Other manifests have none. */
export function localFilePath(source: string | undefined): string | undefined {
  return source && path.basename(source) === 'mcprig.json' ? path.join(path.dirname(source), LOCAL_FILE) : undefined;
}

/** Whether a setup holds one user's overrides (mcprig.local.json) of a project-scope manifest. */
export function isPersonal({ source }: Pick<Setup, 'source'>): boolean {
  return source !== undefined && path.basename(source) === LOCAL_FILE;
}

export function parseLocal(text: string, written: Manifest, shown: string): JsonMap {
  let local: JsonMap;
  try {
    local = (parseJson(text).get([]) ?? {}) as JsonMap;
  } catch (error) {
    throw error instanceof TextError ? usageFailure(error.in(shown), 'Correct it.', 'invalid-manifest') : error;
  }
  const refuse = (message: string, fix: string): Failure =>
    usageFailure(`${shown}: ${message}`, fix, 'invalid-manifest');
  const unknown = Object.keys(local).find((key) => !localKeys.includes(key));
  if (unknown) throw refuse(`it cannot have the key "${unknown}".`, `Valid keys: ${localKeys.slice(1).join(', ')}.`);
  const servers = Object.entries(isMap(local.mcpServers) ? local.mcpServers : {});
  // The team may have dropped a server that this user had switched off, or changed.
  const isStale = ([name, server]: [string, Json]): boolean =>
    !serverIn(written, name) && isMap(server) && !('command' in server || 'url' in server);
  const stale = [
    ...servers.filter(isStale).map(([name]) => name),
    ...toolTables
      .flatMap((key) => Object.keys(isMap(local[key]) ? local[key] : {}))
      .filter((name) => !serverIn(written, name) && !valueAt(local.mcpServers, [name])),
  ];
  const meant = stale
    .map((name) => [name, nearest(name, Object.keys(written.mcpServers ?? {}))])
    .find(([, other]) => other);
  if (meant)
    throw refuse(`there is no server "${meant[0]}". Did you mean "${meant[1]}"?`, 'Correct the name, or delete it.');
  const kept = servers.filter((each) => !isStale(each));
  const isLive = (name: string): boolean =>
    serverIn(written, name) !== undefined || kept.some(([other]) => other === name);
  const tables = serverTables.flatMap((key) =>
    isMap(local[key]) ? [[key, Object.fromEntries(Object.entries(local[key]).filter(([name]) => isLive(name)))]] : [],
  );
  const live = { ...local, ...Object.fromEntries(tables) };
  validateManifest(overlaid(written as JsonMap, live) as JsonMap, () => shown);
  return live;
}

/** The manifest for this machine. A team's shared files are made without this. */
export function withOverrides(written: Manifest, platform: NodeJS.Platform, local?: JsonMap): Manifest {
  const servers = written.mcpServers ?? {};
  if (
    !local &&
    !Object.values(servers).some((server) => (server.alternatives ?? [server]).some(({ platforms }) => platforms))
  )
    return written;
  const mcpServers = mapValues(servers, (server, name) => {
    const onPlatform = (each: Server): Json => {
      const override = valueAt(each.platforms as Json, [platform]);
      return overlaid(each as JsonMap, override === false ? { disabled: true } : (override ?? {}));
    };
    const alternatives = server.alternatives?.map((each) =>
      overlaid(onPlatform(each), valueAt(local, ['mcpServers', name]) ?? {}),
    );
    return compact({ ...(onPlatform(server) as JsonMap), alternatives });
  });
  return validateManifest(
    overlaid({ ...(written as JsonMap), mcpServers }, local ?? {}) as JsonMap,
    () => `on ${platform}`,
  );
}

/** The servers that the user has switched off. */
export function locallyDisabled(local: JsonMap | undefined): string[] {
  return Object.entries(local?.mcpServers ?? {}).flatMap(([name, server]) =>
    valueAt(server, ['disabled']) === true ? [name] : [],
  );
}

/** Reduces a merged manifest to the servers that the user's overrides change or add. */
export function personalPart(merged: Manifest, local: JsonMap = {}): Manifest {
  const changed = serverTables
    .flatMap((key) => Object.entries(local[key] ?? {}))
    .flatMap(([name, own]) => (serverIn(merged, name)?.disabled || equal(own, { disabled: false }) ? [] : [name]));
  const own = serverTables.map((key) => [
    key,
    Object.fromEntries(Object.entries(merged[key] ?? {}).filter(([name]) => changed.includes(name))),
  ]);
  return compact({
    scope: 'local',
    clients: merged.clients,
    inputs: merged.inputs as Json,
    ...Object.fromEntries(own),
  });
}

/** A server as one client gets it; undefined if that client is left out. */
export function serverFor(server: Server, client: string): ClientServer | undefined {
  const override = valueAt(server.clients as Json, [client]);
  return override === false ? undefined : override ? (overlaid(server as JsonMap, override) as Server) : server;
}

/** A per-client override may have tool filters. They replace the manifest's, and an empty list hides nothing. */
export type ClientServer = Server & Pick<Override, 'denyTools' | 'onlyTools'>;

/** Whether a manifest gives this server to a client. */
export function isForClient({ when, clients }: Server, client: string): boolean {
  return valueAt(clients as Json, [client]) !== false && (when?.client?.includes(client) ?? true);
}

/** Objects merge by key, null takes a key out, and anything else replaces. */
function overlaid(base: Json | undefined, over: Json): Json {
  if (!isMap(over)) return over;
  const kept = Object.entries(isMap(base) ? base : {}).filter(([key]) => over[key] !== null);
  const set = Object.entries(over).flatMap(([key, value]) =>
    value === null ? [] : [[key, overlaid(valueAt(base, [key]), value)]],
  );
  return Object.fromEntries([...kept, ...set]);
}
