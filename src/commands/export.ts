import type { Client } from '../clients/client.ts';
import { clients } from '../clients/registry.ts';
import { uncarriedKeys } from '../clients/uncarried.ts';
import type { Tree } from '../formats/document.ts';
import {
  compact,
  equal,
  isEmpty,
  type Json,
  type JsonMap,
  mapValues,
  unique,
  uniqueBy,
  valueAt,
} from '../formats/value.ts';
import { plural } from '../formats/words.ts';
import { type Diagnostic, difference, note, type Staged, staged } from '../host/diagnostic.ts';
import { attempt, exit } from '../host/failure.ts';
import { absolutePath, tilde } from '../host/host.ts';
import { forScope, pathsIn } from '../inventory/config-files.ts';
import { type Context, isSelected } from '../inventory/context.ts';
import type { Meaning } from '../inventory/fingerprint.ts';
import { byMeaning, conflictText, readStoredSecrets } from '../inventory/fingerprint.ts';
import { handlerCommand, handlersAt } from '../inventory/hooks.ts';
import { type Entry, isOff, isVisibleHere, passedOver, scan } from '../inventory/scan.ts';
import { selectorOver, winners } from '../inventory/select.ts';
import { isPath } from '../launch/resolve.ts';
import { type Manifest, type Scope, type Server, scopes, toolTables, validKeys } from '../manifest/schema.ts';
import { expandFor } from '../manifest/variables.ts';
import { secretsIn } from '../secrets/recognise.ts';
import { serverFor } from '../sources/overrides.ts';
import { clientsServed, serverIn, setupLabel } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { type Exported, exportedServer, portableIn } from './exported-server.ts';

export interface Exporting {
  /** The client whose entry counts where a name means different things. */
  from?: Client;
  /** For a team's manifest: it lists these clients, keeps their differences as their own parts, and has no home path. */
  team?: Client[];
}

/** A manifest of what a client started here would see. It holds no secret and no home path. */
export async function exportManifest(context: Context, from?: Client): Promise<Staged<Manifest>> {
  const inventory = await scan(context);
  const entries = inventory.entries.filter((each) => isVisibleHere(context, each));
  const { value: servers, diagnostics } = manifestOfEntries(context, entries, { from });
  if (isEmpty(servers.mcpServers as Json))
    diagnostics.push(note('warn', 'not-exported', 'No server was found to export.'));
  const others = hooksAndRules(context);
  // Hooks and rules need a set-up to belong to, and with no server that takes a name.
  const name = isEmpty(servers.mcpServers as Json) && !isEmpty(others as Json) ? { name: 'exported' } : {};
  const foreign = await foreignHooks(context, scopes);
  return {
    value: { ...name, ...servers, ...others },
    diagnostics: [
      ...passedOver(inventory).map((each) => ({ ...each, exitCode: exit.differs })),
      ...diagnostics,
      ...foreign,
      ...uncarriedParts(context),
    ],
  };
}

/** The servers of these entries, with their restrictions and the tools that all of their clients pre-approve. */
export function manifestOfEntries(context: Context, entries: Entry[], exporting: Exporting): Staged<Manifest> {
  const made = [...selectorOver(entries).servers].flatMap(([name, same]) =>
    serverOfEntries(
      context,
      winners(same).map((entry) => ({ ...entry, name })),
      exporting,
    ),
  );
  const { value: parts, diagnostics } = staged<Manifest>(made);
  const tables = (['inputs', 'mcpServers', ...toolTables] as const).map((key) => [
    key,
    Object.assign({}, ...parts.map((part) => part[key])),
  ]);
  return {
    value: Object.fromEntries(tables.filter(([key, table]) => key === 'mcpServers' || !isEmpty(table))),
    diagnostics,
  };
}

/** Hooks that mcprig did not write are in each client's own terms, which a manifest cannot carry to another. */
export async function foreignHooks(context: Context, within: readonly Scope[]): Promise<Diagnostic[]> {
  const own = context.state.receipts.map(({ value }) => handlerCommand(value));
  const reach = within.filter(
    (scope) => (context.options.scope ?? scope) === scope && (scope === 'user' || context.project),
  );
  const files = clients
    .filter(({ id }) => isSelected(context.options, id))
    .flatMap(({ hooks }) =>
      reach.flatMap((scope) => forScope(hooks?.files, scope, pathsIn(context, context.project)) ?? []),
    );
  const found: Diagnostic[] = [];
  for (const file of unique(files).filter(context.exists)) {
    const document = (await context.open({ file, format: 'json' }).catch(() => undefined))?.document;
    const handlers = Object.keys(document?.get(['hooks']) ?? {}).flatMap(
      (event) => attempt(() => handlersAt(document as Tree, ['hooks', event])) ?? [],
    );
    const count = handlers.filter(({ command }) => !own.includes(command)).length;
    if (count > 0)
      found.push(
        difference(
          'not-exported',
          `Left out: ${plural(count, 'hook')} in ${tilde(context.host, file)} that mcprig did not set up.`,
        ),
      );
  }
  return found;
}

function serverOfEntries(context: Context, entries: Entry[], { from, team }: Exporting): (Manifest | Diagnostic)[] {
  const { name } = entries[0] as Entry;
  const on = entries.filter((entry) => !isOff(entry));
  const meanings = byMeaning(context, on.length > 0 ? on : entries);
  const chosen = meanings.find((each) => each.entries.some(({ client }) => client === from));
  const [main, ...others] = chosen
    ? [chosen]
    : (meanings.toSorted((a, b) => b.entries.length - a.entries.length) as [Meaning]);
  const exports = main.entries.map((entry) => ({ entry, exported: exportedServer(context, entry) }));
  const leaveOut = (reason: string, where = ''): Diagnostic[] => [
    difference('not-exported', `${name}${where} is left out: ${reason}.`),
  ];
  const refused = exports.find(({ exported }) => typeof exported === 'string');
  if (refused) return leaveOut(refused.exported as string, ` in ${refused.entry.client.name}`);

  // A client may have had no key for a timeout or a login setting that another's entry has.
  const all = exports.map(({ exported }) => exported as Exported);
  const { server: first, inputs } = all[0] as Exported;
  const settings = (['timeout', 'startupTimeout', 'login'] as const).map((key) => [
    key,
    all.map(({ server }) => server[key]).find(Boolean),
  ]);
  const server: Server = compact({
    ...(first as JsonMap),
    ...Object.fromEntries(settings),
    disabled: on.length === 0 || undefined,
  });
  const parts = clientParts(context, server, main, others);
  if (!parts)
    return [difference('conflict', `${conflictText(name, meanings)} It is left out. To choose, add --from CLIENT.`)];
  if (team && JSON.stringify([server, parts]).includes('${home}'))
    return leaveOut('it has a path in your home folder, which a teammate does not have');

  // It cannot be known which of the variants a client that has none should get.
  const without = (team ?? []).filter((client) =>
    isEmpty(parts)
      ? entries.some((entry) => entry.client === client && !on.includes(entry) && on.length > 0)
      : !on.some((entry) => entry.client === client),
  );
  const byClient = { ...parts, ...Object.fromEntries(without.map(({ id }) => [id, false])) };
  const { denyTools, onlyTools } = main.entries[0]?.spec ?? {};
  const allowTools = allowedInAll(main.entries);
  const tables = mapValues(
    compact({ denyTools, onlyTools, allowTools: allowTools.length > 0 ? allowTools : undefined }),
    (tools) => ({ [name]: tools }),
  );
  const dropped = unique(main.entries.flatMap(({ at, value }) => uncarriedKeys(at.dialect, value).others));
  return [
    {
      inputs,
      mcpServers: { [name]: isEmpty(byClient) ? server : ({ ...server, clients: byClient } as Server) },
      ...tables,
    },
    ...(dropped.length > 0
      ? [
          note(
            'warn',
            'setting-dropped',
            `${name}: ${dropped.map((key) => `"${key}"`).join(', ')} is not carried over.`,
          ),
        ]
      : []),
    ...(!isEmpty(parts)
      ? [note('warn', 'conflict', `${conflictText(name, meanings)} Each keeps its own, under "clients".`)]
      : []),
  ];
}

/** The other variants as parts for their clients; undefined if one differs in what a part cannot say. */
function clientParts(context: Context, base: Server, main: Meaning, others: Meaning[]): JsonMap | undefined {
  const parts: JsonMap = {};
  for (const other of others) {
    const exported = exportedServer(context, other.entries[0] as Entry);
    if (typeof exported === 'string') return undefined;
    const { server } = exported;
    const differing = (validKeys.overrides ?? []).filter(
      (key) => !equal(valueAt(base as Json, [key]), valueAt(server as Json, [key])),
    );
    const part = compact(
      Object.fromEntries(
        differing.map((key) => [key, valueAt(server as Json, [key]) ?? (key === 'args' ? [] : undefined)]),
      ),
    );
    const launchOf = ({ timeout: _, startupTimeout: __, args = [], ...rest }: Server): unknown => ({ ...rest, args });
    const rebuilt = serverFor({ ...base, clients: { own: part } }, 'own') as Server;
    const isPlain =
      equal(unpartable(context, main), unpartable(context, other)) &&
      !/\$\{(?!project\}|home\})/.test(JSON.stringify(part));
    if (
      isEmpty(part) ||
      !isPlain ||
      !equal(launchOf({ ...rebuilt, clients: undefined }), launchOf({ ...server, clients: undefined }))
    )
      return undefined;
    for (const { client } of other.entries) parts[client.id] = part;
  }
  return parts;
}

/** What a client's part of a manifest cannot hold: other tool filters, or other values of the secrets. */
function unpartable(context: Context, { entries }: Meaning): unknown[] {
  const entry = entries[0] as Entry;
  const { denyTools = [], onlyTools } = entry.spec ?? {};
  const secrets = [...secretsIn(entry.value, false), ...Object.values(readStoredSecrets(context, entry).values)];
  return [denyTools, onlyTools, secrets].map((list) => list && unique(list).sort());
}

/** A manifest pre-approves in every client, so a tool counts only if each client that could approve it does. */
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
  const declared = entries.flatMap(({ setup, name }) => valueAt(setup?.manifest.allowTools, [name]) ?? []) as string[];
  return unique([...declared, ...(lists[0] ?? []).filter((tool) => lists.every((list) => list.includes(tool)))]);
}

/** The set-ups that reach a selected client here. */
function setupsHere({ state, options, project: here }: Context): Setup[] {
  return state.setups.filter(
    ({ id, scope, project }) =>
      (options.scope ?? scope) === scope &&
      (scope === 'user' || project === here) &&
      clientsServed(state, id).some((client) => isSelected(options, client)),
  );
}

function uncarriedParts(context: Context): Diagnostic[] {
  return setupsHere(context).flatMap((setup) =>
    (['skills', 'settings'] as const)
      .filter((key) => setup.manifest[key])
      .map((key) => difference('not-exported', `Left out: the ${key} of "${setupLabel(context.host, setup)}".`)),
  );
}

function hooksAndRules(context: Context): Pick<Manifest, 'hooks' | 'rules'> {
  const { host } = context;
  const setups = setupsHere(context);
  const hooks = setups.flatMap((setup) => {
    const text = (template: string): string => portableIn(host, setup.project)(expandFor(host, setup, template));
    const program = (each: string): string =>
      text(isPath(each) ? absolutePath(host, setup.folder, expandFor(host, setup, each)) : each);
    return (setup.manifest.hooks ?? []).map((hook) => ({
      ...hook,
      command: typeof hook.command === 'string' ? program(hook.command) : hook.command.map(program),
      args: hook.args?.map(text),
    }));
  });
  const rules = unique(setups.flatMap((setup) => setup.rules?.trim() || [])).join('\n\n');
  return {
    ...(hooks.length > 0 && { hooks: uniqueBy(hooks, (hook) => JSON.stringify(hook)) }),
    ...(rules && { rules: { text: rules } }),
  };
}
