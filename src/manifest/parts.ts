import type { Json, JsonMap } from '../formats/value.ts';
import { compact, isEmpty, mapValues, valueAt, withValue } from '../formats/value.ts';
import type { Copied, Include, Manifest, Server } from './schema.ts';
import { serverTables } from './schema.ts';

// Takes a manifest apart by server.

/** One server of a manifest as a manifest of its own, with its tool lists and the inputs that it names. */
export function serverPart(manifest: Manifest, name: string): Manifest {
  const tables = serverTables.flatMap((key) => {
    const own = valueAt(manifest[key] as Json, [name]);
    return own === undefined ? [] : [[key, { [name]: own }]];
  });
  const text = JSON.stringify(valueAt(manifest.mcpServers as Json, [name]) ?? {});
  const inputs = Object.entries(manifest.inputs ?? {}).filter(([input]) => namesInput(text, input));
  return { ...Object.fromEntries(tables), ...(inputs.length > 0 && { inputs: Object.fromEntries(inputs) }) };
}

/** Whether a piece of a manifest, as JSON, has an input's name as a reference, a variable or a header. */
export function namesInput(json: string, input: string): boolean {
  const name = JSON.stringify(input).slice(1, -1);
  return [`"${name}"`, `{${name}}`, `:${name}}`, `{${name}:-`].some((form) => json.includes(form));
}

/** A manifest with only those servers that `isKept` accepts, and all its other parts. */
export function withServers(manifest: Manifest, isKept: (name: string) => boolean): Manifest {
  const tables = serverTables.flatMap((key) =>
    manifest[key] ? [[key, Object.fromEntries(Object.entries(manifest[key]).filter(([name]) => isKept(name)))]] : [],
  );
  return { ...manifest, ...Object.fromEntries(tables) };
}

/** Whether a manifest declares anything besides servers. */
export function hasOtherParts({ hooks, rules, skills, files, settings, downloads }: Manifest): boolean {
  return (hooks ?? rules ?? skills ?? files ?? settings ?? downloads) !== undefined;
}

export function includeSource(item: Include): string {
  return typeof item === 'string' ? item : item.source;
}

/** Merges single-server manifests into one manifest. */
export function joinParts(parts: Manifest[]): Manifest {
  const tables = (['inputs', ...serverTables] as const).map((key) => [
    key,
    Object.assign({}, ...parts.map((part) => part[key])),
  ]);
  return Object.fromEntries(tables.filter(([key, table]) => key === 'mcpServers' || !isEmpty(table)));
}

/** A server that is added again keeps its earlier tool filters, unless the new manifest has its own. */
export function withEarlierFilters(manifest: Manifest, earlier: Manifest | undefined, name: string): Manifest {
  const ids = Object.keys(earlier?.mcpServers?.[name]?.clients ?? {}).filter(
    (id) => manifest.mcpServers?.[name]?.clients?.[id] !== false,
  );
  const paths = ['denyTools', 'onlyTools'].flatMap((key) => [
    [key, name],
    ...ids.map((id) => ['mcpServers', name, 'clients', id, key]),
  ]);
  return paths.reduce((result, path) => {
    const value = valueAt(result as Json, path) ?? valueAt(earlier as Json | undefined, path);
    return value === undefined ? result : (withValue(result as Json, path, value) as Manifest);
  }, manifest);
}

/** A skill or a file of a manifest, in its long form. */
export function readCopied(item: Copied): Exclude<Copied, string> {
  return typeof item === 'string' ? { path: item } : item;
}

/** Converts a server back to manifest form. Only `disabled` and excluded clients are copied to its alternatives. */
export function asWritten(server: Server): Server | Server[] {
  const { alternatives, disabled, clients = {} } = server;
  const leftOut = Object.entries(clients).filter(([, part]) => part === false);
  const list = alternatives?.map(
    (each): Server =>
      compact({
        ...(each as JsonMap),
        disabled: disabled ?? each.disabled,
        clients:
          leftOut.length > 0 ? ({ ...each.clients, ...Object.fromEntries(leftOut) } as Json) : (each.clients as Json),
      }),
  );
  return list?.length === 1 ? (list[0] as Server) : (list ?? server);
}

/** The manifest as it was written, whichever alternatives this machine takes. */
export function withoutChoices(manifest: Manifest): Manifest {
  return {
    ...manifest,
    mcpServers: mapValues(manifest.mcpServers ?? {}, (server) =>
      server.alternatives ? { alternatives: server.alternatives } : server,
    ),
  };
}
