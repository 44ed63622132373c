import type { Allow, Client } from '../clients/client.ts';
import { toolsPath } from '../clients/dialect.ts';
import { readEntry } from '../clients/read-entry.ts';
import type { ServerSpec } from '../clients/spec.ts';
import type { Path } from '../formats/path.ts';
import type { Json } from '../formats/value.ts';
import { equal, valueAt, withValue } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { difference } from '../host/diagnostic.ts';
import { entryName } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { without } from '../kinds/merge.ts';
import { denyRulesFile } from '../kinds/permission.ts';
import type { ToolChange, ToolFilters } from './transform.ts';
import { changeFilters } from './transform.ts';

// Hides a server's tools in one client: by its entry's own keys, or else by the client's rules.

/** Whether the client can hide tools in the way that this change asks for. */
export function canFilter(context: Context, entry: Entry, { deny, only }: Pick<ToolChange, 'deny' | 'only'>): boolean {
  const { client, at } = entry;
  const hasRules = denyRulesFile(context, client, entry) !== undefined;
  return (
    (deny.length === 0 || at.dialect.denyToolsKey !== undefined || hasRules) &&
    (only.length === 0 || at.dialect.onlyToolsKey !== undefined || (hasRules && client.deny?.except !== undefined))
  );
}

export function cannotFilter({ name, client }: Entry): Diagnostic {
  return difference(
    'unsupported',
    `${name} still offers those tools, since no file of this client can hide them in that way.`,
    client.id,
  );
}

/** The entry's value with other filters, and the claims on the client's rules. */
export function withFilters(
  context: Context,
  entry: Entry,
  value: Json,
  change: ToolChange,
): { value: Json; rules: DirectClaim[]; diagnostics: Diagnostic[] } {
  if (!canFilter(context, entry, change)) return { value, rules: [], diagnostics: [cannotFilter(entry)] };
  const { client, at, name } = entry;
  const { dialect } = at;
  const before: ToolFilters = entry.spec ?? {};
  const file = denyRulesFile(context, client, entry);
  if (!file) {
    const after = changeFilters(readEntry(dialect, value) ?? {}, change);
    const keys = [
      [dialect.denyToolsKey, after.denyTools],
      [dialect.onlyToolsKey, after.onlyTools],
    ] as const;
    const next = keys.reduce((each, [key, tools]) => {
      const path = toolsPath(dialect, key);
      if (!path || (!tools && valueAt(each, path) === undefined)) return each;
      return tools ? (withValue(each, path, tools) as Json) : without(each, path);
    }, value);
    return { value: next, rules: [], diagnostics: [] };
  }
  const [was, now] = [before, changeFilters(before, change)].map((filters) =>
    listRules(client, entryName(client, name), filters),
  ) as [Rule[], Rule[]];
  const claim = ({ tool, path, value: own }: Rule, isWanted: boolean): DirectClaim => ({
    kind: 'permission',
    name: `${name}/${tool}`,
    clients: [client.id],
    place: file === at.place.file ? at.place : { file, format: 'json' },
    path,
    value: isWanted ? own : undefined,
  });
  const gone = was.filter((rule) => !now.some(({ path }) => equal(path, rule.path)));
  return {
    value,
    rules: [...gone.map((rule) => claim(rule, false)), ...now.map((rule) => claim(rule, true))],
    diagnostics: [],
  };
}

interface Rule {
  tool: string;
  path: Path;
  value: Json;
}

/** The last rule wins: all tools off, then the only ones on, then the denied ones off. */
function listRules({ deny }: Client, server: string, { denyTools = [], onlyTools }: ToolFilters): Rule[] {
  const rule = (place: Allow['place'] | undefined, tool: string): Rule[] =>
    place ? [{ tool, ...place(server, tool) }] : [];
  const offered = onlyTools
    ?.filter((tool) => !denyTools.includes(tool))
    .flatMap((tool) => rule(deny?.except?.place, tool));
  return [
    ...(offered ? [...rule(deny?.place, '*'), ...offered] : []),
    ...denyTools.flatMap((tool) => rule(deny?.place, tool)),
  ];
}

/** Whether an entry's client can apply the source's tool filters and sandbox. If not, it would lose the server. */
export function canRestrictLike(context: Context, entry: Entry, source: Entry): boolean {
  const { denyTools: deny = [], onlyTools: only = [], sandbox } = source.spec as ServerSpec;
  const keepsSandbox = sandbox === undefined || entry.at.dialect === source.at.dialect;
  return keepsSandbox && canFilter(context, entry, { deny, only });
}
