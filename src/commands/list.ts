import { writeText } from '../clients/expansion.ts';
import { readEntry } from '../clients/read-entry.ts';
import { showText } from '../clients/references.ts';
import { clients } from '../clients/registry.ts';
import type { Launch } from '../clients/spec.ts';
import { unique } from '../formats/value.ts';
import { isError, type Staged } from '../host/diagnostic.ts';
import { cached } from '../host/memo.ts';
import { isInstalled, lookIn, pathsIn } from '../inventory/config-files.ts';
import { type Context, isSelected } from '../inventory/context.ts';
import { findFaults } from '../inventory/faults.ts';
import { groupByFingerprint } from '../inventory/fingerprint.ts';
import { type Entry, isVisibleHere, scan, secretsInEntries, warnOfUnreadableFiles } from '../inventory/scan.ts';
import { pickEffectiveEntries, selectorOver } from '../inventory/select.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { readDelivery } from '../launch/remote.ts';
import type { Scope } from '../manifest/schema.ts';
import { findDrift } from '../plan/drift.ts';
import { createFinder, redact } from '../secrets/redact.ts';
import { serverIn, setupLabel } from '../store/setups.ts';
import { whyLeftOut } from './left-out.ts';

export interface Listed {
  name: string;
  client: string;
  scope: Scope;
  project?: string;
  file: string;
  managed: boolean;
  setup?: string;
  /** The client plugin that provides this server. mcprig never changes such a server. */
  plugin?: string;
  /** `ok`, `off`, or the code of its worst problem, with spaces instead of hyphens. */
  state: string;
  transport?: Launch['transport'];
  target?: string;
}

export type Cell = 'ok' | 'missing' | 'off' | 'different' | 'warning' | 'broken';

/** The servers that a client started here would see, by the clients that are installed. */
export interface Grid {
  clients: string[];
  rows: { name: string; scopes: Scope[]; cells: Cell[]; hasGaps: boolean }[];
  /** How many entries belong to other projects. */
  elsewhere: number;
}

/** Every server in every selected client, whoever installed it. */
export async function listServers(context: Context): Promise<Staged<{ servers: Listed[]; grid: () => Grid }>> {
  const inventory = await scan(context);
  const find = createFinder(secretsInEntries(inventory.entries));
  const hidden = cached((target) => redact(target, find));
  const rows = new Map<Entry, Awaited<ReturnType<typeof listedEntry>>>();
  for (const entry of inventory.entries) rows.set(entry, await listedEntry(context, entry, hidden));
  const grid = (): Grid => buildGrid(context, inventory.entries, (entry) => rows.get(entry)?.cell as Cell);
  return {
    value: { servers: [...[...rows.values()].map(({ listed }) => listed), ...(await fromPlugins(context))], grid },
    diagnostics: warnOfUnreadableFiles(inventory),
  };
}

async function fromPlugins(context: Context): Promise<Listed[]> {
  const { options, project } = context;
  const listed: Listed[] = [];
  for (const { id, dialect, plugins } of clients.filter((each) => isSelected(options, each.id))) {
    for (const { value, isOn, ...server } of (await plugins?.(pathsIn(context, project), lookIn(context))) ?? []) {
      const transport = readEntry(dialect, value)?.launch.transport;
      if ((options.scope ?? server.scope) === server.scope)
        listed.push({ ...server, client: id, managed: false, state: isOn ? 'ok' : 'off', transport });
    }
  }
  return listed;
}

export async function listedEntry(
  context: Context,
  entry: Entry,
  hidden: (text: string) => string,
): Promise<{ listed: Listed; cell: Cell }> {
  const { name, client, scope, project, setup, spec } = entry;
  const step = (await findDrift(context)).get(entry.key)?.step;
  const faults = await findFaults(context, entry, { declared: serverIn(setup?.manifest, name), step });
  const worst = (faults.find(isError) ?? faults[0])?.code.replaceAll('-', ' ').replace('shell path', 'shell PATH');
  const launch = readDelivery(spec)?.remote ?? spec?.launch;
  const words = launch?.transport === 'stdio' ? decodeLaunch(launch).argv : launch && [launch.url];
  const listed: Listed = {
    name,
    client: client.id,
    scope,
    project,
    file: entry.at.place.file,
    managed: setup !== undefined,
    setup: setup && setupLabel(context.host, setup),
    state: spec?.disabled ? 'off' : (worst ?? 'ok'),
    transport: launch?.transport,
    target:
      words && hidden(words.map((word) => writeText(entry.at.dialect.expansion, word) ?? showText(word)).join(' ')),
  };
  return { listed, cell: spec?.disabled ? 'off' : faults.some(isError) ? 'broken' : worst ? 'warning' : 'ok' };
}

function buildGrid(context: Context, entries: Entry[], cellOf: (entry: Entry) => Cell): Grid {
  const here = entries.filter((entry) => isVisibleHere(context, entry));
  const columns = clients.filter(
    (client) =>
      isSelected(context.options, client.id) &&
      (isInstalled(context, client) || here.some((entry) => entry.client === client)),
  );
  const rows = [...selectorOver(here).servers].map(([name, same]) => {
    const used = pickEffectiveEntries(same);
    const [most, next] = groupByFingerprint(
      context,
      used.filter((entry) => cellOf(entry) !== 'off'),
    ).sort((a, b) => b.entries.length - a.entries.length);
    // With no majority, every variant is marked as different.
    const usual = most?.entries.length === next?.entries.length ? [] : (most?.entries ?? []);
    const cells = columns.map((client): Cell => {
      const entry = used.find((each) => each.client === client);
      if (!entry) return 'missing';
      return ['off', 'broken'].includes(cellOf(entry)) || usual.includes(entry) ? cellOf(entry) : 'different';
    });
    // `sync` copies neither a team's entry nor one that is off or broken.
    const source = used.find((entry) => entry.scope !== 'project' && !['off', 'broken'].includes(cellOf(entry)));
    const hasGaps = columns.some(
      (client, at) => source && cells[at] === 'missing' && !whyLeftOut(context, source, client),
    );
    return { name, scopes: unique(used.map(({ scope }) => scope)), cells, hasGaps };
  });
  return {
    clients: columns.map(({ id }) => id),
    rows: rows.sort((a, b) => a.name.localeCompare(b.name)),
    elsewhere: entries.length - here.length,
  };
}
