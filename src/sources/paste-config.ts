import type { Client } from '../clients/client.ts';
import type { Dialect } from '../clients/dialect.ts';
import { readEntry } from '../clients/read-entry.ts';
import { clients } from '../clients/registry.ts';
import type { Format } from '../formats/document.ts';
import { nearest } from '../formats/nearest.ts';
import { programName } from '../formats/shell.ts';
import { readCommand, type Word } from '../formats/shell-script.ts';
import { compact, isEmpty, isMap, type Json, type JsonMap, unique, valueAt } from '../formats/value.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import { attempt } from '../host/failure.ts';
import { validKeys } from '../manifest/schema.ts';
import { readPastedEntry } from './paste-entry.ts';
import { derivedName, isRunner, type Pasted } from './pasted.ts';

/** Where a pasted config keeps its servers. */
interface Block {
  /** The keys down to them, and the map or list itself. */
  keys: string[];
  servers: Json;
  /** The clients that keep servers under that key. */
  likely: Client[];
}

export interface PastedConfig extends Pasted {
  /** The key path in the pasted text that was read as `mcpServers`. */
  keys: string[];
}

/** Keys that only a manifest written for mcprig has. */
const manifestKeys = [
  'scope',
  'clients',
  'hooks',
  'rules',
  'checks',
  'allowTools',
  'denyTools',
  'onlyTools',
  'skills',
  'settings',
  'include',
  'profiles',
  'files',
  'downloads',
  'customClients',
];

/** A client's settings may have these keys too, in another shape. */
const hasOwnShape: Record<string, (value: Json | undefined) => boolean> = {
  hooks: (value) => !isMap(value),
  skills: Array.isArray,
  include: Array.isArray,
  files: (value) => isMap(value) && Object.values(value).every(isMap),
  downloads: Array.isArray,
  profiles: (value) => isMap(value) && Object.values(value).every(Array.isArray),
  settings: (value) => isMap(value) && Object.values(value).every(isMap),
};

/** A client's config, a block of one, a map of servers or one entry. Undefined if it holds no server. */
export function readConfig(config: JsonMap, format: Format): PastedConfig | undefined {
  const { mcpServers, hooks, inputs, name } = config;
  const isOwn = (key: string): boolean => key in config && (hasOwnShape[key]?.(config[key]) ?? true);
  const isManifest =
    !Array.isArray(mcpServers) &&
    !isEntry(config) &&
    (manifestKeys.some(isOwn) ||
      isMap(inputs) ||
      typeof name === 'string' ||
      (isMap(mcpServers) && Object.values(mcpServers).some((server) => Array.isArray(server) || isForMcprig(server))));
  // A manifest's settings may have a `command`, as a status line does, but that does not make them a server.
  const { settings, files: _, downloads: __, customClients: ___, ...rest } = config;
  const hasOwnSettings =
    isOwn('settings') && Object.keys(settings as JsonMap).every((key) => clients.some(({ id }) => id === key));
  const block = blockIn(
    hasOwnSettings || ['files', 'downloads', 'customClients'].some(isOwn) ? rest : config,
    [],
    format,
  );
  if (!block)
    return isManifest || Object.keys(config).some((key) => nearest(key, ['mcpServers']))
      ? { value: config, style: 'manifest', diagnostics: [], keys: ['mcpServers'] }
      : undefined;

  const style = isManifest ? 'manifest' : 'snippet';
  const entries = listEntries(block.servers).map(([key, entry]) => {
    const own =
      isMap(entry) && !(isNative(entry, style) && block.keys.at(-1) === 'mcpServers')
        ? readPastedEntry(key, entry, block.likely)
        : undefined;
    const read = own ?? { server: entry as JsonMap, diagnostics: [] };
    return {
      ...read,
      name: key || derivedName(read.server),
      ...(isMap(read.server) && withCommandLine(key, read.server, style, read.diagnostics)),
    };
  });
  const byServer = (key: 'denyTools' | 'onlyTools'): JsonMap | undefined => {
    const lists = {
      ...Object.fromEntries(entries.flatMap((entry) => (entry[key] ? [[entry.name, entry[key]]] : []))),
      ...(config[key] as object),
    };
    return isEmpty(lists) ? undefined : lists;
  };

  // A snippet's other settings are the client's. A near miss of a manifest's key is left for validation to refuse.
  const others =
    block.servers === config || isEntry(config)
      ? []
      : Object.keys(config).filter((key) => key !== block.keys[0] && key !== 'inputs');
  const kept = others.filter(
    (key) =>
      isManifest ||
      (block.keys[0] === 'mcpServers' &&
        key !== 'version' &&
        !Array.isArray(mcpServers) &&
        !isMap(hooks) &&
        nearest(key, validKeys[''] ?? [])),
  );
  const dropped = others.filter(
    (key) => !kept.includes(key) && !['$schema', 'name', 'version', 'schema'].includes(key),
  );
  const declared = inputs ?? valueAt(config, [...block.keys.slice(0, -1), 'inputs']);
  const value = compact({
    ...Object.fromEntries(kept.map((key) => [key, config[key]])),
    inputs: Array.isArray(declared) ? convertInputs(declared) : declared,
    mcpServers:
      isMap(block.servers) || Array.isArray(block.servers)
        ? Object.fromEntries(entries.map((entry) => [entry.name, entry.server]))
        : block.servers,
    denyTools: byServer('denyTools'),
    onlyTools: byServer('onlyTools'),
  });
  const diagnostics = entries.flatMap((entry) => entry.diagnostics);
  if (dropped.length > 0)
    diagnostics.push(note('warn', 'setting-dropped', `Only the servers are set up, and not: ${dropped.join(', ')}.`));
  return {
    value,
    style,
    diagnostics,
    keys: block.keys,
    recognised: isManifest ? undefined : describe(config, block, entries[0]?.client, format),
  };
}

function describe(config: JsonMap, { keys }: Block, client: Client | undefined, format: Format): string {
  if (keys.length === 0) return isEntry(config) ? "one server's entry" : 'a map of servers';
  return keys.at(-1) === 'mcpServers' && format === 'json'
    ? 'an mcpServers block'
    : `${client?.name ?? 'a client'}'s ${format.toUpperCase()} (${keys.join('.')})`;
}

function isEntry(value: Json | undefined): boolean {
  const hasLaunch = (dialect: Dialect): boolean => readEntry(dialect, value) !== undefined;
  return (
    isMap(value) &&
    (typeof valueAt(value, ['command', 'path']) === 'string' || clients.some(({ dialect }) => hasLaunch(dialect)))
  );
}

/** Whether an entry is already in the manifest's server format. */
function isNative(entry: JsonMap, style: Pasted['style']): boolean {
  const hasOwnKeys = Object.keys(entry).every((key) => validKeys.mcpServers?.includes(key));
  const hasOwnType = /^(?:undefined|stdio|http|sse|streamable-http|streamableHttp)$/.test(String(entry.type));
  const needsReading =
    style === 'snippet' && ('timeout' in entry || ('url' in entry && !('command' in entry) && !isEmpty(entry.env)));
  return hasOwnKeys && hasOwnType && !isMap(entry.command) && !needsReading;
}

/** The outermost place that holds servers. */
function blockIn(value: JsonMap, keys: string[], format: Format): Block | undefined {
  const likelyFor = (key: string): Client[] =>
    clients
      .filter(({ containers = [['mcpServers']] }) => containers.some((each) => each.at(-1) === key))
      .sort((a, b) => Number((b.format ?? 'json') === format) - Number((a.format ?? 'json') === format));
  if (keys.length === 0 && 'mcpServers' in value && !isEntry(value.mcpServers))
    return { keys: ['mcpServers'], servers: value.mcpServers as Json, likely: likelyFor('mcpServers') };
  if (keys.length === 0 && isEntry(value)) {
    const { inputs: _, ...entry } = value;
    return { keys, servers: [entry], likely: clients };
  }
  const holdsServers = (child: Json): boolean => listEntries(child).some(([, entry]) => isEntry(entry));
  if (keys.length === 0 && holdsServers(value)) return { keys, servers: value, likely: clients };
  const children = Object.entries(value);
  for (const [key, child] of children) {
    const likely =
      [key, key.split('.').at(-1) as string].map(likelyFor).find((each) => each.length > 0) ??
      (/mcp|server/i.test(key) ? clients : undefined);
    if (likely && holdsServers(child)) return { keys: [...keys, key], servers: child, likely };
  }
  return keys.length > 4
    ? undefined
    : children.map(([key, child]) => isMap(child) && blockIn(child, [...keys, key], format)).find(Boolean) || undefined;
}

/** A list's entries carry their own names. */
function listEntries(servers: Json): [string, Json][] {
  if (Array.isArray(servers))
    return servers.map((entry) => [String(valueAt(entry, ['name']) ?? valueAt(entry, ['id']) ?? ''), entry]);
  return isMap(servers) ? Object.entries(servers).filter(([name]) => name !== '...') : [];
}

/** VS Code's `inputs` as a manifest's. */
function convertInputs(list: Json[]): JsonMap | undefined {
  const inputs = list.filter(isMap).map(({ id, description, password, default: fallback, options }) => {
    const choices = Array.isArray(options)
      ? options.map((option) => String(valueAt(option, ['value']) ?? option))
      : undefined;
    return [
      String(id),
      compact({
        description,
        secret: password === true || undefined,
        default: fallback === undefined ? undefined : String(fallback),
        choices,
      }),
    ];
  });
  return inputs.length > 0 ? Object.fromEntries(inputs) : undefined;
}

/** A `command` that is a whole command line, as a list or as one string, becomes a command and its arguments. */
function withCommandLine(
  name: string,
  server: JsonMap,
  style: Pasted['style'],
  diagnostics: Diagnostic[],
): { server: JsonMap; diagnostics: Diagnostic[] } {
  const { command, args = [] } = server;
  if (!Array.isArray(args)) return { server, diagnostics };
  let words = Array.isArray(command) ? command.map(String) : [];
  // A path with a space in it is not a command line.
  if (
    style === 'snippet' &&
    typeof command === 'string' &&
    /^[\w.-]+ /.test(command) &&
    (args.length === 0 || isRunner(command.split(' ')[0] as string))
  )
    words = attempt(() => readCommand(command, 0).words.map((word) => word.map(asWritten).join(''))) ?? [];
  const [first = '', ...rest] = words;
  const isLine =
    !Array.isArray(command) || rest.some((word) => word.startsWith('-')) || (isRunner(first) && !rest.every(isRunner));
  if (rest.length > 0 && isLine)
    return withCommandLine(name, { ...server, command: first, args: [...rest, ...args] }, style, diagnostics);
  if (style === 'snippet' && unique(words.map(programName)).length > 1 && args.length === 0) {
    const message = `${name}: "command" is read as programs to try in turn. If it is one command line, move the arguments to "args".`;
    return { server, diagnostics: [...diagnostics, note('warn', 'ambiguous', message)] };
  }
  // mcprig adds this itself where Windows needs it.
  if (
    style === 'snippet' &&
    /^cmd(?:\.exe)?$/i.test(String(command)) &&
    /^\/c$/i.test(String(args[0])) &&
    isRunner(String(args[1]).split(' ')[0] as string)
  )
    return withCommandLine(name, { ...server, command: args[1] as string, args: args.slice(2) }, style, diagnostics);
  return { server, diagnostics };
}

function asWritten(part: Word[number]): string {
  if (typeof part === 'string') return part;
  return 'command' in part
    ? `$(${part.command})`
    : `\${${part.variable}${part.fallback === undefined ? '' : `:-${part.fallback}`}}`;
}

/** Whether an entry has a key or a variable that no client knows. */
function isForMcprig(entry: Json): boolean {
  return (
    isMap(entry) &&
    (['secrets', 'envFileFlag', 'migrate', 'when', 'verbatim'].some((key) => key in entry) ||
      /\$\{(?:project|home|manifestDir)\}/.test(JSON.stringify(entry)))
  );
}
