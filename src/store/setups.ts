import path from 'node:path';
import { digestContent } from '../formats/content.ts';
import { shortId, slug } from '../formats/ids.ts';
import { groupBy, unique, valueAt } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { folders } from '../host/folders.ts';
import { type Host, tilde, within } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { realPath } from '../host/read.ts';
import { hasOtherParts } from '../manifest/parts.ts';
import type { Manifest, Server } from '../manifest/schema.ts';
import { PROJECT_PREFIX } from '../secrets/file.ts';
import { listOwnerClients, type Receipt, type Setup, type State } from './state.ts';

// Look-ups in the stored setups. Each index is built once for a state.

export const setupsById: (state: State) => Map<string, Setup> = memoize(
  (state: State) => new Map(state.setups.map((setup) => [setup.id, setup])),
);

const byPlace = memoize((state: State) => groupBy(state.setups, placeKey));

const receiptsBySetup = memoize((state: State) => {
  const pairs = state.receipts.flatMap((receipt) =>
    unique(receipt.owners.map(({ setup }) => setup)).map((setup) => ({ setup, receipt })),
  );
  return groupBy(pairs, ({ setup }) => setup);
});

export function listSetupReceipts(state: State, setup: string): Receipt[] {
  return (receiptsBySetup(state).get(setup) ?? []).map(({ receipt }) => receipt);
}

/** The clients in which a setup owns something. */
export function clientsServed(state: State, setup: string): string[] {
  return listOwnerClients(
    listSetupReceipts(state, setup).flatMap(({ owners }) => owners.filter((owner) => owner.setup === setup)),
  );
}

type SetupPlace = Pick<Setup, 'scope' | 'project' | 'configFile'>;

/** The setups at one scope and project. A server's name belongs to one of them. */
export function setupsAt(state: State, place: SetupPlace): Setup[] {
  return byPlace(state).get(placeKey(place)) ?? [];
}

const byServer = memoize((state: State) =>
  groupBy(
    state.setups.flatMap((setup) => serverNames(setup).map((name) => ({ setup, name }))),
    ({ setup, name }) => placeKey(setup) + name,
  ),
);

/** The other setups that have one of this one's server names at its place, each with those names. */
export function findRivals(state: State, setup: Setup): { rival: Setup; names: string[] }[] {
  const clashes = serverNames(setup).flatMap((name) => byServer(state).get(placeKey(setup) + name) ?? []);
  const others = groupBy(
    clashes.filter((each) => each.setup.id !== setup.id),
    (each) => each.setup.id,
  );
  return [...others.values()].map((own) => ({ rival: own[0]?.setup as Setup, names: own.map(({ name }) => name) }));
}

export function serverNames(setup: Setup): string[] {
  return Object.keys(setup.manifest.mcpServers ?? {}).filter((name) => !isExcluded(setup, name, undefined));
}

export function isExcluded(setup: Setup, server: string, client: string | undefined): boolean {
  return setup.excluded.some((each) => each.server === server && (each.client === undefined || each.client === client));
}

/** A manifest's server of that name. Only own keys count, so that `constructor` is just a name. */
export function serverIn(manifest: Manifest | undefined, name: string): Server | undefined {
  return Object.hasOwn(manifest?.mcpServers ?? {}, name) ? manifest?.mcpServers?.[name] : undefined;
}

export function setupLabel(host: Host, setup: Setup): string {
  return setup.name ?? tilde(host, setup.source ?? '');
}

export function ownershipFailure(host: Host, owner: Setup, what: string, instead = 'Choose another name'): Failure {
  return new Failure(
    'name-taken',
    `${what} belongs to the applied manifest "${setupLabel(host, owner)}" at ${owner.scope} scope.`,
    `${instead}. Or take it over with --force.`,
  );
}

/** The id under which a server's secrets are stored. */
export function secretsId(setup: Setup, server: string): string {
  return (valueAt(setup.secretIds, [server]) as string | undefined) ?? secretsStem(setup, server);
}

/** What the ids of a server's secret files start with. It is the same for a setup that is removed and made again. */
export function secretsStem(setup: Setup, server: string): string {
  if (setup.scope === 'project') return PROJECT_PREFIX + slug(server);
  const key = setup.secretsKey ?? setup.id;
  return `${slug(server)}-${slug(server) === server ? key : shortId(key, server)}`;
}

function placeKey({ scope, project, configFile }: SetupPlace): string {
  return JSON.stringify([scope, scope === 'user' || project, configFile]);
}

/** Whether two records are one setup, in two git worktrees of a repository. */
export function areSiblings(a: Setup, b: Setup): boolean {
  const inProject = ({ source, project }: Setup): string | undefined => source && project && within(project, source);
  return (
    a.scope !== 'user' &&
    a.scope === b.scope &&
    a.project !== b.project &&
    (a.repository ?? a.project) === (b.repository ?? b.project) &&
    a.name === b.name &&
    (inProject(a) ?? a.source) === (inProject(b) ?? b.source)
  );
}

export function hasMoreThanServers({ manifest }: Setup): boolean {
  return hasOtherParts(manifest);
}

/** The folder where a pack is stored. A name that is not a valid folder name on every platform is sanitised. */
export function packFolder(host: Host, name: string): string {
  const plain = name.replaceAll(/[^\w-]+/g, '-').slice(0, 60);
  return path.join(
    realPath(folders(host).data),
    'packs',
    plain === name ? name : `${plain}-${digestContent(name).slice(0, 8)}`,
  );
}

/** The stored pack that a setup was made from, if it was. */
export function findPackFolder(host: Host, { source }: Pick<Setup, 'source'>): string | undefined {
  const folder = path.dirname(source ?? '');
  return source && path.basename(path.dirname(folder)) === 'packs' && folder === packFolder(host, path.basename(folder))
    ? folder
    : undefined;
}

/** A setup of one server, with that server left out of these clients. */
export function withoutClients(setup: Setup, ids: string[]): Setup {
  const excluded = ids
    .filter((id) => !isExcluded(setup, setup.name as string, id))
    .map((client) => ({ server: setup.name as string, client }));
  return {
    ...setup,
    skipped: setup.skipped.filter((id) => !ids.includes(id)),
    excluded: [...setup.excluded, ...excluded],
    adoption: setup.adoption && { gaps: setup.adoption.gaps.filter((id) => !ids.includes(id)) },
  };
}

/** Records clients that `add` skipped as excluded in the machine's file, unless they already have the server. */
export function withSkippedExcluded(state: State, setup: Setup): Setup {
  const served = clientsServed(state, setup.id);
  return hasMoreThanServers(setup)
    ? setup
    : withoutClients(
        setup,
        setup.skipped.filter((id) => !served.includes(id)),
      );
}

/** The names of the skills that a setup has written. */
export function listSkillNames(state: State, { id }: Setup): string[] {
  return unique(
    listSetupReceipts(state, id).flatMap(({ kind, name }) => (kind === 'skill' ? [name.split('/')[0] as string] : [])),
  );
}
