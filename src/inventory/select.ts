import type { Client } from '../clients/client.ts';
import { clientById } from '../clients/registry.ts';
import { nearest } from '../formats/nearest.ts';
import { groupBy, unique } from '../formats/value.ts';
import type { Staged } from '../host/diagnostic.ts';
import { toDiagnostic } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { clientsServed, serverNames } from '../store/setups.ts';
import type { Setup, State } from '../store/state.ts';
import { entryName, scopesByPrecedence } from './config-files.ts';
import type { Context } from './context.ts';
import type { Entry } from './scan.ts';
import { isVisibleHere, scan } from './scan.ts';

// Maps the server names that a user types to entries, including entries that a client needed renamed.

export interface Selector {
  /** Entries by server name. An entry that was renamed for its client is listed under the original name. */
  servers: Map<string, Entry[]>;
  /** The entries of the server of this name, in any client's spelling of it. */
  select: (name: string) => Entry[];
  /** The entry that a new server of this name would collide with in one of these clients. */
  takenBy: (name: string, among: Client[]) => Entry | undefined;
}

export function selectorOver(entries: Entry[]): Selector {
  const servers = groupByServer(entries);
  const byOwnName = groupBy(entries, ({ client, name }) => `${client.id} ${entryName(client, name)}`);
  const present = unique(entries.map(({ client }) => client));
  const spelled = (name: string, among: Client[]): Entry[] =>
    among.flatMap((client) => byOwnName.get(`${client.id} ${entryName(client, name)}`) ?? []);
  return {
    servers,
    select: (name) => servers.get(name) ?? spelled(name, present),
    takenBy: (name, among) => servers.get(name)?.[0] ?? spelled(name, among)[0],
  };
}

/** The selector for what a client started here would see, within the run's `--client` and `--scope`. */
export const selectorHere: (context: Context) => Promise<Selector> = memoize(async (context: Context) =>
  selectorOver((await scan(context)).entries.filter((entry) => isVisibleHere(context, entry))),
);

/** The entries of these names that a client started here would see. An unknown name is a usage error. */
export async function entriesNamed(context: Context, names: string[]): Promise<Staged<Entry[]>> {
  const { entries, files } = await scan(context);
  const { select, servers } = await selectorHere(context);
  // The server may be in a file that cannot be read, so that client must be reported as failed.
  const diagnostics = files.flatMap(({ client, failure }) =>
    failure ? [toDiagnostic(failure, { client: client.id })] : [],
  );
  const unknown = names.find((name) => select(name).length === 0);
  const chosen = new Set(names.flatMap(select));
  if (unknown === undefined) return { value: entries.filter((entry) => chosen.has(entry)), diagnostics };
  const elsewhere = selectorOver(entries).select(unknown)[0]?.project;
  const meant = nearest(unknown, [...servers.keys()]);
  const unread = diagnostics.map(({ message }) => `\n${message}`).join('');
  throw usageFailure(
    `There is no server "${unknown}" here.${meant ? ` Did you mean "${meant}"?` : ''}${unread}`,
    elsewhere ? `It is in the project ${tilde(context.host, elsewhere)}: run this there.` : 'See: mcprig list',
    'unknown-server',
  );
}

/** The servers of a setup that match these names, or a client's form of them. Reads no client files. */
export function serversNamed(state: State, setup: Setup, names: string[]): string[] {
  const served = clientsServed(state, setup.id).map(clientById);
  const own = serverNames(setup);
  const isKnown = (name: string): boolean => allServerNames(state).has(name);
  return own.filter((server) =>
    names.some(
      (name) => name === server || (!isKnown(name) && served.some((client) => entryName(client, server) === name)),
    ),
  );
}

const allServerNames = memoize((state: State) => new Set(state.setups.flatMap(serverNames)));

/** Given entries of the same name, picks the one with the highest scope precedence in each client. */
export function pickEffectiveEntries(entries: Entry[]): Entry[] {
  const rank = ({ client, scope }: Entry): number => scopesByPrecedence(client).indexOf(scope);
  return [...groupBy(entries, ({ client }) => client.id).values()].map(
    (own) => own.toSorted((a, b) => rank(a) - rank(b))[0] as Entry,
  );
}

function groupByServer(entries: Entry[]): Map<string, Entry[]> {
  const names = unique(entries.map(({ name }) => name));
  const renamedIn = memoize((client: Client) =>
    groupBy(
      names.filter((name) => entryName(client, name) !== name),
      (name) => entryName(client, name),
    ),
  );
  return groupBy(entries, ({ name, client }) => {
    const [original, twin] = renamedIn(client).get(name) ?? [];
    if (original === undefined || twin !== undefined) return name;
    const isOtherServer = entries.some((each) => each.name === name && entryName(each.client, original) !== name);
    return isOtherServer ? name : original;
  });
}
