import type { Client } from '../../clients/client.ts';
import { readEntry } from '../../clients/read-entry.ts';
import { hasReference } from '../../clients/references.ts';
import type { ServerSpec } from '../../clients/spec.ts';
import { uncarriedKeys } from '../../clients/uncarried.ts';
import type { Json, JsonMap } from '../../formats/value.ts';
import { compact, equal, groupBy, isEmpty, mapValues, unique, valueAt } from '../../formats/value.ts';
import type { Diagnostic, Staged } from '../../host/diagnostic.ts';
import { difference, note, staged } from '../../host/diagnostic.ts';
import { absolutePath, within } from '../../host/host.ts';
import type { Context } from '../../inventory/context.ts';
import { conflictText, groupByFingerprint } from '../../inventory/fingerprint.ts';
import type { Entry } from '../../inventory/scan.ts';
import { isBuiltIn, isOff } from '../../inventory/scan.ts';
import { pickEffectiveEntries, selectorOver } from '../../inventory/select.ts';
import { isPath } from '../../launch/resolve.ts';
import { joinParts, serverPart } from '../../manifest/parts.ts';
import type { Manifest } from '../../manifest/schema.ts';
import { withEntryReferences } from '../../resolve/entry-references.ts';
import { serverIn } from '../../store/setups.ts';
import type { Exported } from './server.ts';
import { exportServer } from './server.ts';
import type { Variant } from './variants.ts';
import { hasPattern, joinVariants } from './variants.ts';

export interface Exporting {
  /** The client whose entry wins when clients define the same name differently. */
  from?: Client;
  /** For a team's manifest: it lists these clients, and has no path of this machine. */
  team?: Client[];
  /**
   * The manifest must give each client exactly what it has now. Otherwise equivalent
   * entries are merged, and share their settings.
   */
  isExact?: boolean;
}

/** One server as a manifest. */
export interface ExportedPart {
  manifest: Manifest;
  /** The entries that it describes. */
  entries: Entry[];
  /** The values of its secrets, as far as those entries have them. */
  values: Record<string, string>;
}

/** The servers of these entries, with their restrictions and the tools that all of their clients pre-approve. */
export function manifestOfEntries(context: Context, entries: Entry[], exporting: Exporting): Staged<Manifest> {
  const made = [...selectorOver(entries.filter((entry) => !isBuiltIn(entry))).servers].flatMap(([name, same]) =>
    exportEntries(
      context,
      pickEffectiveEntries(same).map((entry) => ({ ...entry, name })),
      exporting,
    ),
  );
  const { value: parts, diagnostics } = staged<ExportedPart>(made);
  return { value: joinParts(parts.map(({ manifest }) => manifest)), diagnostics };
}

/** `entries` all have the same name, one for each client. */
export function exportEntries(context: Context, entries: Entry[], exporting: Exporting): (ExportedPart | Diagnostic)[] {
  const { from, team, isExact } = exporting;
  const { name } = entries[0] as Entry;
  const on = entries.filter((entry) => !isOff(entry));
  const meanings = groupByFingerprint(context, on.length > 0 ? on : entries);
  const chosen = meanings.find((each) => each.entries.some(({ client }) => client === from));
  const { value: all, diagnostics } = staged<Variant>(
    (chosen ? [chosen] : meanings).flatMap((meaning) => readVariants(context, meaning.entries, exporting)),
  );
  if (all.length === 0 || (diagnostics.length > 0 && !isExact)) return diagnostics.slice(0, 1);
  const { base, server, parts, apart } = joinVariants(all);
  const conflict = meanings.length > 1 && !chosen ? conflictText(name, meanings) : undefined;
  if (apart.length > 0 && !isExact)
    return [difference('conflict', `${conflict} It is left out. To choose, add --from CLIENT.`)];

  const joined = all.filter((variant) => !apart.includes(variant));
  const described = joined.flatMap((variant) => variant.entries);
  const has = (client: Client, some: Entry[]): boolean => some.some((entry) => entry.client === client);
  const leftAlone = chosen
    ? []
    : meanings.flatMap((each) => each.entries).filter((entry) => !described.includes(entry));
  // A client that lacks the server could not start it, would be allowed more, or might get the wrong variant.
  const isLimited =
    hasPattern(base.filters) || (isExact && base.exported.isBound) || (team && (conflict || leftAlone.length > 0));
  const without = (team ?? []).filter(
    (client) => !has(client, described) && (isLimited || (has(client, entries) && !has(client, on))),
  );
  const byClient = { ...parts, ...Object.fromEntries(without.map(({ id }) => [id, false])) };
  const allowTools = allowedInAll(described);
  const tables = mapValues(
    compact({
      ...(!hasPattern(base.filters) && base.filters),
      allowTools: allowTools.length > 0 ? allowTools : undefined,
    }),
    (tools) => ({ [name]: tools }),
  );
  const whole = compact({
    ...(server as JsonMap),
    disabled: on.length === 0 || undefined,
    when: isLimited && !team ? { client: described.map(({ client }) => client.id) } : undefined,
    clients: isEmpty(byClient as Json) ? undefined : (byClient as Json),
  });
  const inputs = Object.assign({}, ...joined.map(({ exported }) => exported.inputs), base.exported.inputs);
  const manifest = serverPart({ inputs, mcpServers: { [name]: whole }, ...tables }, name);

  const dropped = isExact ? [] : unique(described.flatMap(({ at, value }) => uncarriedKeys(at.dialect, value).others));
  const others = unique(apart.flatMap((variant) => variant.entries.map(({ client }) => client.name)));
  return [
    { manifest, entries: described, values: Object.assign({}, ...joined.map(({ exported }) => exported.values)) },
    ...diagnostics,
    ...(dropped.length > 0
      ? [
          note(
            'warn',
            'setting-dropped',
            `${name}: ${dropped.map((key) => `"${key}"`).join(', ')} is not carried over.`,
          ),
        ]
      : []),
    ...(others.length > 0
      ? [
          difference(
            'conflict',
            `${conflict ?? `${name} is written in different ways.`} It stays hand-made in ${others.join(', ')}.`,
          ),
        ]
      : conflict && !isEmpty(parts as Json)
        ? [note('warn', 'conflict', `${conflict} Each keeps its own, under "clients".`)]
        : []),
  ];
}

/** Groups equivalent entries into one variant. For an exact manifest, they must also export identically. */
function readVariants(context: Context, entries: Entry[], { team, isExact }: Exporting): (Variant | Diagnostic)[] {
  const { value: variants, diagnostics } = staged<Variant>(
    entries.map((entry) => {
      const exported = exportServer(context, entry, team !== undefined);
      const refusal = typeof exported === 'string' ? exported : team && findTeamRefusal(context, entry, exported);
      if (refusal) return difference('not-exported', `${entry.name} in ${entry.client.name} is left out: ${refusal}.`);
      // A team's manifest cannot write tool rules outside the entry in every client, so those rules stay in place.
      const { denyTools, onlyTools } = (team ? readEntry(entry.at.dialect, entry.value) : entry.spec) ?? {};
      const hasOwnRules = !equal([denyTools, onlyTools], [entry.spec?.denyTools, entry.spec?.onlyTools]);
      const own = exported as Exported;
      return {
        entries: [entry],
        exported: { ...own, isBound: own.isBound || hasOwnRules },
        filters: compact({ denyTools, onlyTools }),
      };
    }),
  );
  const groups = groupBy(variants, ({ exported, filters }) => (isExact ? JSON.stringify([exported, filters]) : ''));
  const merged = [...groups.values()].map((same): Variant => {
    const first = same[0] as Variant;
    // Some clients cannot store a timeout or login setting, so take it from whichever entry has one.
    const settings = (['timeout', 'startupTimeout', 'login'] as const).map((key) => [
      key,
      same.map(({ exported }) => exported.server[key]).find(Boolean),
    ]);
    const server = compact({ ...(first.exported.server as JsonMap), ...Object.fromEntries(settings) });
    return { ...first, entries: same.flatMap((each) => each.entries), exported: { ...first.exported, server } };
  });
  return [...merged, ...diagnostics];
}

/** Why `setup` would refuse this server at project scope. */
function findTeamRefusal({ host, project }: Context, { spec }: Entry, { server }: Exported): string | undefined {
  const form = withEntryReferences({}, server, spec as ServerSpec);
  if (JSON.stringify(form).includes('${home}'))
    return 'it has a path in your home folder, which a teammate does not have';
  const isOutside = (file: string | undefined): boolean =>
    file !== undefined &&
    !file.includes('${') &&
    !hasReference(file) &&
    within(project as string, absolutePath(host, project as string, file)) === undefined;
  const files = [form.cwd, form.envFile, ...[form.command ?? []].flat().filter(isPath)];
  return files.some(isOutside) ? 'it has a path outside the project, which a teammate does not have' : undefined;
}

/** A manifest pre-approves a tool in every client, so all clients that support approvals must approve it now. */
function allowedInAll(entries: Entry[]): string[] {
  const lists = entries
    .filter(({ client }) => client.allow)
    .map(({ name, setup, value }) => {
      const declared = serverIn(setup?.manifest, name);
      const byMode = Object.entries(valueAt(value, ['tools']) ?? {}).flatMap(([tool, each]) =>
        valueAt(each, ['approval_mode']) === 'approve' ? [tool] : [],
      );
      const listed = [
        valueAt(setup?.manifest.allowTools, [name]),
        declared?.autoApprove,
        declared?.alwaysAllow,
        valueAt(value, ['autoApprove']),
        valueAt(value, ['alwaysAllow']),
      ];
      return [...listed.flat(), ...byMode].filter((tool) => typeof tool === 'string');
    });
  const declared = entries
    .flatMap(({ setup, name }) => valueAt(setup?.manifest.allowTools as Json, [name]) ?? [])
    .filter((tool) => typeof tool === 'string');
  return unique([...declared, ...(lists[0] ?? []).filter((tool) => lists.every((list) => list.includes(tool)))]);
}
