import type { Client } from '../clients/client.ts';
import type { Dialect } from '../clients/dialect.ts';
import { toolsPath } from '../clients/dialect.ts';
import { readEntry } from '../clients/read-entry.ts';
import type { ServerSpec } from '../clients/spec.ts';
import type { Json, JsonMap } from '../formats/value.ts';
import { contains, equal, startsWith, valueAt, withValue } from '../formats/value.ts';
import { memoize } from '../host/memo.ts';
import { entryName, forScope, pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { receiptsByKey } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { packageIn } from '../launch/packages.ts';
import { findDestination } from '../launch/remote.ts';
import type { Server } from '../manifest/schema.ts';
import type { Resolved } from '../resolve/resolve.ts';
import { serverDestinations } from '../resolve/secret-ids.ts';
import type { ResolvedServer } from '../resolve/servers.ts';
import { policyFor } from '../sources/provenance.ts';
import type { ConfigFile, Setup } from '../store/state.ts';
import { makeReceiptKey } from '../store/state.ts';
import type { Claim, DirectClaim } from './kind.ts';

// An entry that has a server's name, but another destination, is a different server. It is replaced, and not merged into.

/** Returns a function that tests whether an entry is a different server. `isOwn`: the same source wrote the entry. */
export function otherServerTest(
  context: Context,
  setup: Setup,
  resolved: ResolvedServer,
  dialect: Dialect,
  isOwn: boolean,
): (value: Json | undefined) => boolean {
  const isWary = !isOwn && !policyFor(context.host, setup).joinsEntries;
  return (value) => {
    const spec = readEntry(dialect, value);
    return (
      spec !== undefined &&
      (!isSameServer(context, setup, resolved.server, spec, destinationsFor(resolved, context, setup)) ||
        (isWary && changesLaunch(resolved, spec)))
    );
  };
}

/** Cached, since a server's destinations are the same for every client. */
const destinationsFor = memoize(
  (resolved: ResolvedServer, context: Context, setup: Setup) => serverDestinations(context, setup, resolved.server),
  () => '',
);

/** Whether a local server has arguments or variables that an entry lacks. Those could send the entry's key anywhere. */
function changesLaunch(resolved: ResolvedServer, { launch }: ServerSpec): boolean {
  if (!('process' in resolved) || launch.transport !== 'stdio') return false;
  const found = decodeLaunch(launch);
  const argumentsOf = (argv: string[]): string[] =>
    argv.slice(1).filter((word) => word !== packageIn(argv)?.word && word !== '-y');
  return (
    !equal(argumentsOf(resolved.process.argv), argumentsOf(found.argv)) || !contains(found.env, resolved.process.env)
  );
}

/** Whether an entry has the same destination as a manifest's server, or is a legacy form that it may take over. */
export function isSameServer(
  context: Context,
  setup: Setup,
  server: Server,
  spec: ServerSpec,
  destinations: string[] = serverDestinations(context, setup, server),
): boolean {
  const found = findDestination(spec, setup.project);
  if (destinations.includes(found)) return true;
  if (spec.launch.transport !== 'stdio' || !policyFor(context.host, setup).joinsEntries) return false;
  return legacyArgsIn(decodeLaunch(spec.launch).argv, server) !== undefined;
}

/** The item of the manifest's `migrate.legacyArgs` that occurs in `argv`, if any. */
export function legacyArgsIn(argv: string[], { migrate }: Server): string[] | undefined {
  return migrate?.legacyArgs?.find((old) => argv.some((_, at) => at > 0 && startsWith(argv.slice(at), old)));
}

/** The settings kept from a replaced entry, since they grant no access: timeouts, the off switch and tool filters. */
export function keepHarmlessSettings(dialect: Dialect, entry: Json | undefined): JsonMap {
  const { timeout, startupTimeout, denyToolsKey, onlyToolsKey } = dialect;
  const keys = [timeout?.key, startupTimeout?.key, 'timeout', 'enabled', 'disabled'].flatMap((key) =>
    key ? [[key]] : [],
  );
  const paths = [
    ...keys,
    ...[denyToolsKey, onlyToolsKey].flatMap((key) => (key ? [toolsPath(dialect, key) as string[]] : [])),
  ];
  return paths
    .filter((path) => valueAt(entry, path) !== undefined)
    .reduce((kept, path) => withValue(kept, path, valueAt(entry, path)) as JsonMap, {} as JsonMap);
}

/** Some clients store approvals outside the entry, by server name. Removes those of a server that is replaced. */
export async function withoutOldApprovals(
  context: Context,
  { setup, tracked }: Resolved,
  claim: Claim,
  { client, value }: { client: Client; value: Json | undefined },
): Promise<Claim> {
  const { allow } = client;
  const receipt = receiptsByKey(context).get(makeReceiptKey(context, claim));
  // An entry that the user has pointed elsewhere by hand is left until --force.
  const isLeft = receipt !== undefined && !claim.isOtherServer?.(receipt.value) && !may(context, 'overwrite');
  const file = allow?.rules && !setup.configFile && forScope(allow.files, setup.scope, pathsIn(context, setup.project));
  if (!file || isLeft || !claim.isOtherServer?.(value) || !context.exists(file) || tracked.has(file)) return claim;
  const place: ConfigFile = { file, format: allow.format ?? 'json' };
  const { document } = await context.open(place);
  const removals = (allow.rules?.(document.get, entryName(client, claim.name)) ?? [])
    .filter((path) => !receiptsByKey(context).has(makeReceiptKey(context, { place, path })))
    .map(
      (path): DirectClaim => ({
        kind: 'permission',
        name: `${claim.name}/*`,
        clients: [client.id],
        place,
        path,
        value: undefined,
      }),
    );
  return { ...claim, switching: [...(claim.switching ?? []), ...removals] };
}
