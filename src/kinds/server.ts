import type { Client } from '../clients/client.ts';
import { type Dialect, launchKeys, withWrittenType } from '../clients/dialect.ts';
import { readEntry } from '../clients/read-entry.ts';
import { clientById } from '../clients/registry.ts';
import { mapTexts, type RemoteLaunch, type ServerSpec } from '../clients/spec.ts';
import { type Fields, type WrittenEntry, writeEntry } from '../clients/write-entry.ts';
import type { Tree } from '../formats/document.ts';
import { read } from '../formats/path.ts';
import { equal, groupBy, isEmpty, isMap, type Json, type JsonMap, unique, valueAt } from '../formats/value.ts';
import { type Diagnostic, difference, isDiagnostic, note } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import { entryName, forScope, pathsIn, type ServerFile, serverFiles } from '../inventory/config-files.ts';
import { type Context, receiptsByKey } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { findAllowedForm, refuseByPolicy } from '../inventory/policy.ts';
import { plainVariables } from '../inventory/secret-faults.ts';
import type { Slot } from '../inventory/slots.ts';
import { slotsIn } from '../inventory/slots.ts';
import { describeDestinations } from '../launch/destination.ts';
import { findDestination, readDelivery } from '../launch/remote.ts';
import type { Server } from '../manifest/schema.ts';
import { pathPattern } from '../manifest/variables.ts';
import { serversFor } from '../resolve/resolve.ts';
import type { ResolvedServer } from '../resolve/servers.ts';
import { isForClient, serverFor } from '../sources/overrides.ts';
import { areSiblings, isExcluded, listSetupReceipts, serverIn, serverNames } from '../store/setups.ts';
import { makeReceiptKey, type Receipt, type Setup } from '../store/state.ts';
import type { Claim, Claimant, ClaimInput, Found, Kind, Target } from './kind.ts';
import { clientKeys, editsBetween } from './merge.ts';
import { denyRulesFile } from './permission.ts';
import { installedSpec } from './server-install.ts';
import { fieldsAsFound } from './server-meaning.ts';
import { otherServerTest, withoutOldApprovals } from './server-replacement.ts';
import { specFor } from './server-spec.ts';
import { disabledClaim, withSwitches } from './server-switching.ts';

/** A server's entry in a client's file. */
export const serverKind: Kind = {
  label: (names) => unique(names).join(', '),
  serverOf: (name) => name,
  exclusive: true,
  clientKeys: (client) => [...clientKeys, ...(client.dialect.addsKeys ?? [])],
  // Clients add and drop an entry's empty `args`, `env` and the like as they please.
  same: (a, b) => (isMap(a) && isMap(b) ? equal(normalizeForComparison(a), normalizeForComparison(b)) : equal(a, b)),
  manifestKeys: ['mcpServers'],
  files: (client, { scope }, at) => [{ file: forScope(client.files, scope, at), format: client.format ?? 'json' }],
  claims: serverClaims,
  find: findEntry,
};

function normalizeForComparison(entry: JsonMap): JsonMap {
  return withoutEmpties(entry.type === 'sse' ? { ...entry, type: 'http' } : entry);
}

/** An entry whose type its client has saved in another way counts as unchanged, and keeps that type. */
function findEntry(tree: Tree, target: Target): Found {
  const { path } = target;
  const stored = read(tree, path);
  const owner = (target as Claim).owner ?? (target as Receipt).owners[0];
  const value = owner ? withWrittenType(clientById(owner.client).dialect, stored, target.value) : stored;
  const set = (after: Json | undefined): ReturnType<Found['set']> => {
    const keepsType = value !== stored && isMap(after) && after.type === 'sse';
    return { path, edits: editsBetween(path, stored, keepsType ? { ...after, type: 'http' } : after) };
  };
  return { value, set, restore: set };
}

async function serverClaims({ context, resolved, client }: ClaimInput): Promise<(Claim | Diagnostic)[]> {
  const { setup } = resolved;
  const isWanted = (name: string): boolean =>
    !isExcluded(setup, name, client.id) && isForClient(serverIn(setup.manifest, name) as Server, client.id);
  const isDisabled = (name: string): boolean =>
    serverFor(serverIn(setup.manifest, name) as Server, client.id)?.disabled === true;
  const servers = serversFor(resolved, client).filter(({ name }) => isWanted(name) && !isDisabled(name));
  const disabled = serverNames(setup).filter((name) => isWanted(name) && isDisabled(name));
  if (servers.length + disabled.length === 0) return [];
  const twins = [...groupBy(servers, ({ name }) => entryName(client, name)).values()].find((group) => group.length > 1);
  if (twins)
    throw new Failure(
      'invalid-name',
      `${client.name} cannot tell "${twins[0]?.name}" from "${twins[1]?.name}".`,
      'Rename one of them.',
    );

  const made: (Claim | Diagnostic)[] = [];
  for (const at of serverFiles(context, client, setup)) {
    const slotOf = await slotsKeepingCurrentFile(context, setup, client, at);
    for (const server of servers) {
      const slot = slotOf(server.name);
      for (const item of serverClaim(context, resolved, server, slot)) {
        const own = isDiagnostic(item) ? [item] : await withSwitches(context, resolved, item, slot);
        for (const each of own)
          made.push(isDiagnostic(each) ? each : await withoutOldApprovals(context, resolved, each, slot));
      }
    }
    for (const name of disabled) made.push(...(await disabledClaim(context, resolved, name, slotOf(name))));
  }
  return made;
}

/** Like `slotsIn`, but until `--force` an entry stays in the file that it was written to, if the client still reads that. */
async function slotsKeepingCurrentFile(
  context: Context,
  setup: Setup,
  client: Client,
  at: ServerFile,
): ReturnType<typeof slotsIn> {
  const usual = await slotsIn(context, client, at);
  const others =
    (!may(context, 'refresh') &&
      !setup.configFile &&
      client.alsoReads?.[setup.scope]?.(pathsIn(context, setup.project))) ||
    [];
  const settled = new Map<string, typeof usual>();
  for (const { kind, name, place } of others.length > 0 ? listSetupReceipts(context.state, setup.id) : [])
    if (kind === 'server' && place.file !== at.place.file && others.includes(place.file) && context.exists(place.file))
      settled.set(name, await slotsIn(context, client, { ...at, place }));
  return (name) => (settled.get(name) ?? usual)(name);
}

type Sender = Pick<Claimant, 'setup' | 'self' | 'receipts'> &
  Partial<Pick<Claimant, 'before' | 'tracked' | 'secretValues' | 'rerouted' | 'failedInstalls'>>;

/** The claim on a server's entry in one client, if the client supports the server, plus any diagnostics. */
export function serverClaim(
  context: Context,
  resolved: Sender,
  server: ResolvedServer,
  slot: Slot,
): (Claim | Diagnostic)[] {
  const { setup, self, tracked, receipts } = resolved;
  const { client, at, path, value: found } = slot;
  const { name } = server;
  const isRenamed = entryName(client, name) !== name;
  const { before = setup } = resolved;
  const receipt = receipts.get(makeReceiptKey(context, { place: at.place, path }));
  const isOwn =
    receipt !== undefined && equal([before.source, before.record?.name], [setup.source, setup.record?.name]);
  const isOtherServer = otherServerTest(context, setup, server, at.dialect, isOwn);
  const present = readEntry(at.dialect, found);
  const existing = isOtherServer(found) ? undefined : present;
  const keepsLauncher = (file: string): boolean =>
    !may(context, 'refresh') &&
    (context.exists(file) || JSON.stringify(receipt?.value ?? '').includes(JSON.stringify(file)));
  const receiver = { dialect: at.dialect, client, existing, keepsLauncher };
  const usual = forFirstWorktree(context, setup, slot, specFor(context.host, resolved, server, receiver));
  const governed = { client, name, spec: usual, project: setup.project };
  // A team's entry is the same for everyone, whatever this machine's policy.
  const allowed = setup.scope === 'project' ? undefined : findAllowedForm(context, governed);
  const candidate = {
    setup,
    server,
    governed,
    existing,
    isWritten: receipt !== undefined,
    failed: resolved.failedInstalls ?? [],
  };
  const spec = allowed ?? installedSpec(context, { dialect: at.dialect, portable: false, self }, candidate) ?? usual;
  const byRule = (spec.denyTools ?? spec.onlyTools) && denyRulesFile(context, client, setup, tracked);
  const ruled = byRule && { denyTools: undefined, ...(client.deny?.except && { onlyTools: undefined }) };
  const { fields, misfits } = writeEntry(at.dialect, name, { ...spec, ...ruled }, found);
  const diagnostics = misfitNotes(client, name, { fields, misfits });
  if (!fields) return diagnostics;

  if (isRenamed) {
    const message = `It does not accept the name "${name}", so the server is added as "${entryName(client, name)}".`;
    diagnostics.push(note('info', 'renamed', message, client.id));
  }
  if (present && !existing) {
    const message = `${name}: the entry for ${describeDestinations([findDestination(present, setup.project)])} is replaced. Its variables, headers and approvals are not carried over.`;
    diagnostics.push(note('warn', 'replaced', message, client.id));
  }
  const plain = plainVariables(existing?.launch).filter((key) => server.secretNames.includes(key));
  const pathOf = (key: string): string[] => [...launchKeys(at.dialect, found), at.dialect.envKey ?? 'env', key];
  // A team's file will be committed, so a secret stored by this run is removed from it, as with `setup --adopt`.
  const isMoving = setup.adoption !== undefined || (setup.scope === 'project' && !receipt);
  const moved = plain.filter(
    (key) => isMoving && valueAt(found, pathOf(key)) === resolved.secretValues?.get(name)?.[key],
  );
  const exposed = plain.filter((key) => !moved.includes(key));
  if (exposed.length > 0) {
    const message = `${name}: an entry still holds its old plain-text ${exposed.join(', ')}. To store it privately, run: mcprig doctor --fix`;
    diagnostics.push(note('warn', 'plain-secret', message));
  }
  const wanted = readDelivery(spec);
  const preferred =
    wanted?.via === 'helper'
      ? withoutOwnHeaders(at.dialect, fields, wanted.remote)
      : { ...fields, absent: [...fields.absent, ...moved.map(pathOf)] };
  const isKeyGiven = wanted && server.secretNames.some((key) => context.options.secrets?.includes(key));
  const isChosen = may(context, 'refresh') || isKeyGiven || resolved.rerouted?.includes(name);
  const latitude = {
    isShared: setup.scope === 'project',
    isRouteChosen: (valueAt(setup.via, [name]) ?? server.server.via) !== undefined,
    exists: context.exists,
  };
  const kept =
    existing && !isChosen && !allowed
      ? fieldsAsFound(at.dialect, found as Json, preferred, receipt?.value, latitude)
      : undefined;
  const final = kept ? (existing as ServerSpec) : spec;
  const refusal = refuseByPolicy(context, { ...governed, spec: final }, setup.id);
  if (refusal && setup.scope !== 'project') return [refusal];
  if (refusal) diagnostics.push(difference(refusal.code, `${refusal.message} ${refusal.fix}`, client.id));
  const delivery = readDelivery(final);
  const claim: Claim = {
    kind: 'server',
    name,
    owner: { setup: setup.id, client: client.id },
    setup,
    place: at.place,
    path,
    value: (kept ?? preferred).value,
    fields: kept ?? preferred,
    isOtherServer,
    scaffold: client.scaffold,
    dialect: at.dialect,
    viaCli:
      setup.configFile || at.isAlternative || isRenamed || spec.headersCommand
        ? undefined
        : { scope: setup.scope, project: setup.project },
    usesSelf:
      delivery?.via === 'helper' || (final.launch.transport === 'stdio' && final.launch.command === self.command),
    bridged: delivery?.via === 'bridge' ? delivery.remote : undefined,
  };
  return [claim, ...diagnostics];
}

/** Why a client does not get a server, or which of its settings it does not get. */
export function misfitNotes(client: Client, name: string, { fields, misfits }: WrittenEntry): Diagnostic[] {
  return misfits.map(({ reason }) =>
    fields
      ? note(
          'info',
          'setting-dropped',
          `${name}: ${reason.replace(/^it /, 'this client ')}, so that is left out.`,
          client.id,
        )
      : note('skip', 'unsupported', `${name}: ${reason}.`, client.id),
  );
}

export function withoutEmpties(entry: JsonMap): JsonMap {
  return Object.fromEntries(Object.entries(entry).filter(([, value]) => !isEmpty(value)));
}

/** Removes the headers that the header helper supplies from the entry. */
function withoutOwnHeaders(dialect: Dialect, fields: Fields, { headers }: RemoteLaunch): Fields {
  const { headersPath = ['headers'], bearerPath } = dialect;
  const paths = Object.keys(headers).flatMap((header) => [
    [...headersPath, header],
    ...(bearerPath && /^authorization$/i.test(header) ? [bearerPath] : []),
  ]);
  return {
    ...fields,
    absent: [...fields.absent, ...paths.filter((each) => valueAt(fields.value, each) === undefined)],
  };
}

/** A client may have one entry for all of a repository's worktrees. Its paths are those of the first that was set up. */
function forFirstWorktree(context: Context, setup: Setup, { at, path }: Slot, spec: ServerSpec): ServerSpec {
  const owners =
    at.prefix.length > 0
      ? receiptsByKey(context).get(makeReceiptKey(context, { place: at.place, path }))?.owners
      : undefined;
  if (!owners?.some((owner) => owner.setup !== setup.id)) return spec;
  const first = context.state.setups.find(
    ({ id, project }) => owners.some((owner) => owner.setup === id) && context.exists(project ?? ''),
  );
  if (!first || !areSiblings(first, setup)) return spec;
  const moved = (text: string): string =>
    text.replaceAll(pathPattern(setup.project as string), () => first.project as string);
  return { ...spec, launch: mapTexts(spec.launch, moved) };
}
