import path from 'node:path';
import { clients } from '../clients/registry.ts';
import type { Path } from '../formats/path.ts';
import { quotePosix } from '../formats/shell.ts';
import { compact, equal, groupBy, isEmpty, type Json, type JsonMap, mapValues, unique } from '../formats/value.ts';
import type { Staged } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { type Context, isSelected } from '../inventory/context.ts';
import { readStoredSecrets } from '../inventory/fingerprint.ts';
import { type Entry, isVisibleHere, scan, scanClients } from '../inventory/scan.ts';
import { entriesNamed, selectorOver } from '../inventory/select.ts';
import { entryClaim } from '../kinds/switch.ts';
import { secretFilePaths } from '../launch/as-client.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { deliveryOf } from '../launch/remote.ts';
import { validateManifest } from '../manifest/parse.ts';
import type { Server } from '../manifest/schema.ts';
import { detectedFor, probeTargetFor, type ServerChange } from '../pipeline/changes.ts';
import { manifestEdits, toolTables } from '../pipeline/manifest-edit.ts';
import type { Preparation } from '../pipeline/operation.ts';
import { type Edits, renamed, withVariables } from '../plan/edit-entry.ts';
import { launchIn } from '../plan/migrate/with-launch.ts';
import type { Detected } from '../resolve/clients.ts';
import { requestAgain } from '../resolve/requests.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import { noSecrets, readSecretFile, secretPath, withoutSecrets, withSecrets } from '../secrets/file.ts';
import { secretNames, withoutLiterals } from '../secrets/literals.ts';
import { isPlaceholder } from '../secrets/placeholders.ts';
import { absoluteIfRelative } from '../sources/typed-paths.ts';
import { receiptsOf, secretsId, serverIn, setupLabel } from '../store/setups.ts';
import { clientsOf, type Setup } from '../store/state.ts';
import { resolveSetups } from './setup.ts';
/** Changes one server's variables or name in every client, and in its set-up's manifest if it has one. All else stays. */
export async function editOperation(context: Context, name: string, typed: Edits): Promise<Staged<Preparation>> {
  const { value: entries, diagnostics } = await entriesNamed(context, [name]);
  // A team's files and manifest keep a relative path, which starts at their project.
  const isPortable = entries.some(({ scope, setup }) => scope === 'project' || setup?.origin);
  const edits = isPortable
    ? typed
    : { ...typed, env: mapValues(typed.env, (value) => absoluteIfRelative(context.host, value)) };
  await refuseImpossible(context, entries, edits);
  const owned = [
    ...groupBy(
      entries.filter(({ setup }) => setup && isEditable(setup)),
      ({ setup }) => setup?.id ?? '',
    ).values(),
  ];
  const inManifests = await Promise.all(owned.map((same) => editedSetup(context, same, edits)));
  const direct = new Set(entries.filter((entry) => !owned.flat().includes(entry)).map(({ key }) => key));
  const outside = (await scanClients(context, clients)).entries.filter(({ key }) => !direct.has(key));
  const loadedElsewhere = new Set(outside.flatMap((entry) => secretFilePaths(context.host, entry)));
  const others = entries
    .filter((entry) => !owned.flat().includes(entry))
    .map((entry) => editedEntry(context, entry, edits, (file) => loadedElsewhere.has(file)));
  const changes = [...inManifests.map(({ change }) => change), ...others];
  const value: Preparation = {
    detect: async () => ({ value: inManifests.map(({ detected }) => detected), diagnostics: [] }),
    resolve: (detected, ask) =>
      resolveSetups(context, detected, { label: `edit ${name}`, changes, isAllOrNothing: true }, ask),
  };
  return { value, diagnostics };
}

/** A built-in or downloaded manifest is not ours to change. What is added to its entries counts as the user's own. */
function isEditable({ source }: Setup): boolean {
  return source === undefined || path.isAbsolute(source);
}

async function refuseImpossible(context: Context, entries: Entry[], { env, unset, rename }: Edits): Promise<void> {
  const { name } = entries[0] as Entry;
  const keys = [...Object.keys(env), ...unset];
  if (keys.length === 0 && rename === undefined)
    throw usageFailure('There is nothing to change.', 'Give --env, --unset or --rename.');
  const both = unset.find((key) => Object.hasOwn(env, key));
  if (both) throw usageFailure(`${both} is named by both --env and --unset.`, 'Leave one of them out.');
  validateManifest({ mcpServers: { [rename ?? name]: { command: '-', env } } }, () => 'mcprig edit');
  const placeholder = Object.keys(env).find((key) => isPlaceholder(env[key] as string, key) && !context.options.force);
  if (placeholder)
    throw usageFailure(
      `The value of ${placeholder} looks like a placeholder.`,
      'Give the real value. If it is meant so, add --force.',
    );
  if (keys.length > 0 && entries.some(({ spec }) => !spec || deliveryOf(spec)))
    throw usageFailure(
      `"${name}" is a remote server, and has no variables.`,
      `To replace its key, run: mcprig secret set ${quotePosix(name)} KEY`,
    );
  const known = unique(entries.flatMap((entry) => variablesOf(context, entry)));
  const absent = unset.find((key) => !known.includes(key));
  if (absent)
    throw usageFailure(
      `"${name}" has no variable ${absent}.`,
      known.length > 0 ? `It has: ${known.join(', ')}.` : 'It has none.',
    );
  if (rename === undefined) return;
  const others = (await scan(context)).entries.filter(
    (entry) => isVisibleHere(context, entry) && !entries.includes(entry),
  );
  const taken = selectorOver(others).takenBy(
    rename,
    entries.map(({ client }) => client),
  );
  if (taken)
    throw usageFailure(
      `${taken.client.name} has a server "${taken.name}" already.`,
      'Choose another name.',
      'name-taken',
    );
  if (entries.some(({ parked }) => parked))
    throw usageFailure(`"${name}" is switched off.`, `First run: mcprig enable ${quotePosix(name)}`, 'switched-off');
  const fixed = entries.find(({ setup }) => setup && !isEditable(setup))?.setup;
  if (fixed)
    throw usageFailure(
      `"${name}" has its name from ${fixed.source}.`,
      'Save that manifest as a file, and set that up.',
      'unsupported',
    );
}

function variablesOf(context: Context, entry: Entry): string[] {
  const launch = launchIn(entry, entry.value);
  const { values, templates } = readStoredSecrets(context, entry);
  return [
    ...Object.keys({ ...(launch && decodeLaunch(launch).env), ...values, ...templates }),
    ...(entry.spec?.passEnv ?? []),
  ];
}

function editedEntry(context: Context, entry: Entry, edits: Edits, isShared: (file: string) => boolean): ServerChange {
  const { value, secrets } = withVariables(context, entry, edits, isShared);
  const claims =
    edits.rename === undefined
      ? [entryClaim(context, entry, value)]
      : renamed(context, entry, value, edits.rename).claims;
  return {
    id: `edit ${entry.name}`,
    claims,
    secrets,
    targets: probeTargetFor({ ...entry, name: edits.rename ?? entry.name }, value, entry.spec?.disabled),
  };
}

/** The set-up with its manifest changed, and what must be done to its entries before it is applied. */
async function editedSetup(
  context: Context,
  entries: Entry[],
  edits: Edits,
): Promise<{ detected: Detected; change: ServerChange }> {
  const { host, options } = context;
  const { name, setup: before } = entries[0] as Entry & { setup: Setup };
  const { env, unset, rename = name } = edits;
  const served = clientsOf(
    receiptsOf(context.state, before.id).flatMap((receipt) => (receipt.name === name ? receipt.owners : [])),
  );
  if (served.some((id) => !isSelected(options, id)))
    throw usageFailure(
      `"${name}" is one server of the set-up "${setupLabel(host, before)}", in all its clients.`,
      'Leave --client out. For a difference in one client, use "clients" in a manifest.',
    );
  const request = await requestAgain(context, before);
  const server = serverIn(request.setup.manifest, name);
  if (!server) throw usageFailure(`"${name}" is no longer in its manifest.`, 'First run: mcprig setup');

  const touched = [...Object.keys(env), ...unset];
  const kept = Object.entries(server.env ?? {}).filter(([key]) => !unset.includes(key));
  const changed = {
    ...server,
    env: { ...Object.fromEntries(kept), ...env },
    secrets: server.secrets?.filter((key) => !unset.includes(key)),
  };
  const plain = [...(options.plain ?? []), ...kept.map(([key]) => key).filter((key) => !touched.includes(key))];
  const clean = withoutLiterals({ mcpServers: { [rename]: compact(changed as JsonMap) } }, { plain });
  const next = withoutEmptyMaps(serverIn(clean.manifest, rename) as Server);
  const byNewName = <Value>(table: Record<string, Value> | undefined): Record<string, Value> | undefined =>
    table && Object.fromEntries(Object.entries(table).map(([key, value]) => [key === name ? rename : key, value]));
  const { manifest } = request.setup;
  const tables = Object.fromEntries(toolTables.map((key) => [key, byNewName(manifest[key])]));
  const setup: Setup = {
    ...request.setup,
    name: before.name === name && !manifest.name ? rename : before.name,
    manifest: compact({
      ...(manifest as JsonMap),
      ...tables,
      mcpServers: { ...byNewName(manifest.mcpServers), [rename]: next } as Json,
    }),
    via: byNewName(before.via),
    keys: byNewName(before.keys),
    secretIds: byNewName(
      before.scope !== 'project' && secretNames(server).length > 0
        ? { ...before.secretIds, [name]: secretsId(before, name) }
        : before.secretIds,
    ),
    excluded: before.excluded.map((each) => (each.server === name ? { ...each, server: rename } : each)),
  };
  const stored = readSecretFile(host, secretPath(host, secretsId(before, name), before.project)) ?? noSecrets;
  const given = Object.fromEntries(clean.literals.map((each) => [each.name, each.value]));
  const edited: SetupRequest = {
    ...{ ...request, setup },
    literals: request.literals.filter((each) => each.server !== name),
    stored: { [rename]: withSecrets(withoutSecrets(stored, touched), { values: given }) },
  };

  // What the user added to an entry by hand is not the manifest's to take out.
  const added = {
    env: {},
    unset: touched.filter((key) => server.env?.[key] === undefined && !server.secrets?.includes(key)),
  };
  const direct = entries.map((entry) => {
    const { value } = withVariables(context, entry, added);
    if (rename !== name) return renamed(context, entry, value, rename);
    return { claims: equal(value, entry.value) ? [] : [entryClaim(context, entry, value)], inherited: [] };
  });
  const inFile = await manifestEdits(context, before, [{ name, rename, set: fileEdits(server, next, touched) }]);
  return {
    detected: await detectedFor(context, edited, served),
    change: {
      id: before.id,
      claims: [...inFile, ...direct.flatMap(({ claims }) => claims)],
      inherited: direct.flatMap(({ inherited }) => inherited),
    },
  };
}

function withoutEmptyMaps({ env, secrets, ...server }: Server): Server {
  return { ...server, ...(!isEmpty(env) && { env }), ...(!isEmpty(secrets) && { secrets }) };
}

/** The same change for the manifest's file, in which a secret stands by its name alone. */
function fileEdits(was: Server, next: Server, touched: string[]): [Path, Json | undefined][] {
  return touched.flatMap((key): [Path, Json | undefined][] => {
    const isSecret = next.secrets?.includes(key) ?? false;
    const listed: [Path, Json | undefined][] =
      isSecret || was.secrets?.includes(key) ? [[['secrets', { like: [key] }], isSecret ? key : undefined]] : [];
    return [[['env', key], next.env?.[key]], ...listed];
  });
}
