import { quotePosix } from '../formats/shell.ts';
import { compact, isEmpty, unique } from '../formats/value.ts';
import { usageFailure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import { findInput, referenceTo } from '../manifest/inputs.ts';
import type { Server } from '../manifest/schema.ts';
import { serverTables } from '../manifest/schema.ts';
import { createPathReplacer } from '../manifest/variables.ts';
import { isGivenForServer } from '../resolve/secret-ids.ts';
import { serversWithSecrets } from '../resolve/servers.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import {
  noSecrets,
  pickSecrets,
  readSecretFile,
  secretNamesIn,
  secretPath,
  withoutSecrets,
  withSecrets,
} from '../secrets/file.ts';
import { secretNames, withoutLiterals } from '../secrets/literals.ts';
import { withoutSecretArguments, withoutUrlSecrets } from '../sources/take-secrets.ts';
import { secretsId, serverIn } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import type { LayerEdit } from './layer.ts';
import { packagesIn } from './pin.ts';
import { withRecord } from './record.ts';
import type { Owned, Transform } from './transform.ts';
import { touchedVariables } from './transform.ts';

// The part of a transform that is outside the manifest's text: secrets, routes, and server names in a stored setup.

/** `values` holds the values of the secrets that the edit refers to. */
export interface ServerEdit extends LayerEdit {
  values: Record<string, string>;
}

/** Converts a transform to a manifest edit, which refers to secrets by name only. */
export function layerEdit({ host, options }: Context, name: string, transform: Transform, setups: Setup[]): ServerEdit {
  const { env = {}, unset = [], rename, versions = {}, route, tools, enabled } = transform;
  const manifests = setups.map(({ manifest }) => manifest);
  const isShared = setups.some(({ scope }) => scope === 'project');
  const servers = manifests.flatMap((manifest) => serverIn(manifest, name) ?? serverIn(manifest, rename ?? name) ?? []);
  if (servers.length === 0) throw usageFailure(`"${name}" is no longer in its manifest.`, 'First run: mcprig setup');
  const declared = servers.flatMap((server) => server.secrets ?? []).filter((key) => Object.hasOwn(env, key));
  const { manifest, literals } = withoutLiterals(
    { mcpServers: { [name]: { command: '-', env, secrets: unique(declared) } } },
    { plain: options.plain ?? [] },
  );
  const { env: plain = {}, secrets = [] } = serverIn(manifest, name) as Server;
  const keys = isShared && route?.given ? secretNamesIn(route.given) : [];
  const inLaunch: Record<string, string> = {};
  const take = (key: string, value: string): string => {
    inLaunch[key] = value;
    return transform.launch && 'url' in transform.launch ? `\${${key}}` : referenceTo(key);
  };
  const site = { server: name, settled: new Set<string>(), plain: options.plain ?? [] };
  const portable = createPathReplacer(host, setups.find(({ project }) => project)?.project);
  const [command, ...args] = transform.launch && 'argv' in transform.launch ? transform.launch.argv.map(portable) : [];
  const launch =
    transform.launch &&
    ('url' in transform.launch
      ? { url: withoutUrlSecrets(transform.launch.url, site, take) }
      : { command, args: withoutSecretArguments(args, site, take) });
  const inputs = [...keys, ...Object.keys(inLaunch)].filter((key) => !manifests.some((each) => findInput(each, key)));
  return {
    name,
    rename,
    versions,
    unset,
    inputs,
    env: plain,
    secrets: [...secrets, ...(launch?.url ? [] : Object.keys(inLaunch))],
    launch,
    tools,
    disabled: enabled === undefined ? undefined : !enabled,
    values: { ...inLaunch, ...Object.fromEntries(literals.map((each) => [each.name, each.value])) },
  };
}

/** Renames a server everywhere in a stored setup. */
export function withRename(setup: Setup, { name, transform: { rename } }: Owned): Setup {
  const server = serverIn(setup.manifest, name);
  if (rename === undefined || !server) return setup;
  const moved = <Value>(table: Record<string, Value> | undefined): Record<string, Value> | undefined =>
    table && Object.fromEntries(Object.entries(table).map(([key, value]) => [key === name ? rename : key, value]));
  const hasOwnFile = setup.scope !== 'project' && secretNames(server).length > 0;
  return {
    ...setup,
    name: setup.name === name && !setup.manifest.name ? rename : setup.name,
    manifest: compact({
      ...setup.manifest,
      ...Object.fromEntries(serverTables.map((key) => [key, moved<unknown>(setup.manifest[key])])),
    }),
    via: moved(setup.via),
    probed: moved(setup.probed),
    keys: moved(setup.keys),
    secretIds: moved(hasOwnFile ? { ...setup.secretIds, [name]: secretsId(setup, name) } : setup.secretIds),
    idle: setup.idle?.map((each) => (each === name ? rename : each)),
    excluded: setup.excluded.map((each) => (each.server === name ? { ...each, server: rename } : each)),
  };
}

/**
 * Adds to the request what a transform sets outside the manifest: the route and secret
 * values. `current` is the setup before the transform.
 */
export function withChoices(
  context: Context,
  request: SetupRequest,
  { name, transform }: Owned,
  current: Setup,
  edits: ServerEdit[],
): SetupRequest {
  const { host } = context;
  const { rename = name, route, record, versions } = transform;
  if (record) return withRecord(request, name, record);
  const { platforms: _, ...server } = serverIn(request.setup.manifest, rename) ?? {};
  if (packagesIn(server).some(({ word }) => Object.hasOwn(versions ?? {}, word)))
    throw usageFailure(
      `The version of "${name}" is not in a list of "args" in its manifest.`,
      'Change it there yourself, then run: mcprig setup',
      'unsupported',
    );
  if (versions) return request;
  if (transform.enabled !== undefined)
    return transform.enabled ? { ...request, enabling: [...(request.enabling ?? []), name] } : request;

  const touched = touchedVariables(transform);
  const values = edits.find((edit) => edit.name === name)?.values ?? {};
  const given = route?.given ?? pickSecrets({ values }, (key) => secretNames(server).includes(key));
  const earlier = readSecretFile(
    host,
    secretPath(host, secretsId(current, serverIn(current.manifest, name) ? name : rename), current.project),
  );
  // A new command or URL may be another destination, which gets only the secrets given in this run.
  const found =
    earlier && (!transform.launch || isGivenForServer(context, request, rename, earlier)) ? earlier : undefined;
  const keys = Object.fromEntries(secretNamesIn(given).map((key) => [key, 'all' as const]));
  const { setup } = request;
  return {
    ...request,
    setup: {
      ...setup,
      ...(route?.via && { via: { ...setup.via, [name]: route.via } }),
      ...(route?.given && { keys: { ...setup.keys, [name]: { ...setup.keys?.[name], ...keys } } }),
    },
    literals: request.literals.filter((each) => each.server !== rename || !touched.includes(each.name)),
    stored:
      found || secretNamesIn(given).length > 0
        ? { ...request.stored, [rename]: withSecrets(withoutSecrets(found ?? noSecrets, touched), given) }
        : request.stored,
    rerouted: route || !isEmpty(values) ? [...(request.rerouted ?? []), rename] : request.rerouted,
  };
}

/** Refuses a secret that would be dropped: secrets are stored only for servers that some client has an entry for. */
export function refuseLostSecrets({ name, rename = name, values }: ServerEdit, requests: SetupRequest[]): void {
  const stored = requests.flatMap((request) =>
    serversWithSecrets(request).flatMap((each) =>
      each.name === rename && !request.setup.idle?.includes(rename) ? secretNames(each.server) : [],
    ),
  );
  const lost = Object.keys(values).find((key) => !stored.includes(key));
  if (lost)
    throw usageFailure(
      `"${name}" is disabled in your overrides, so ${lost} cannot be stored.`,
      `First run: mcprig enable ${quotePosix(name)}`,
      'switched-off',
    );
}
