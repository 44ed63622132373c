import type { Client } from '../clients/client.ts';
import { type Dialect, launchKeys, withWrittenType } from '../clients/dialect.ts';
import { readEntry } from '../clients/read-entry.ts';
import { clientById } from '../clients/registry.ts';
import { mapTexts, type RemoteLaunch, type ServerSpec } from '../clients/spec.ts';
import { type Fields, type WrittenEntry, writeEntry } from '../clients/write-entry.ts';
import type { Tree } from '../formats/document.ts';
import { read } from '../formats/path.ts';
import { equal, groupBy, isEmpty, isMap, type Json, type JsonMap, unique, valueAt } from '../formats/value.ts';
import { type Diagnostic, isDiagnostic, note } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import { entryName, pathsIn, type ServerFile, serverFiles } from '../inventory/config-files.ts';
import { type Context, receiptsByKey } from '../inventory/context.ts';
import { lockPath } from '../inventory/lock.ts';
import { plainVariables } from '../inventory/secret-faults.ts';
import type { Slot } from '../inventory/slots.ts';
import { slotsIn } from '../inventory/slots.ts';
import { describeDestinations } from '../launch/destination.ts';
import { deliveryOf, destinationOf } from '../launch/remote.ts';
import { pathPattern } from '../manifest/variables.ts';
import type { Resolved } from '../resolve/resolve.ts';
import type { ResolvedServer } from '../resolve/servers.ts';
import { areSiblings, isExcluded, receiptsOf, serverIn, serverNames } from '../store/setups.ts';
import { keyOf, type Receipt, type Setup } from '../store/state.ts';
import type { Claim, ClaimInput, Found, Kind, Target } from './kind.ts';
import { changedKeys, clientKeys, editsBetween } from './merge.ts';
import { denyRulesFile } from './permission.ts';
import { withPrompts } from './server-prompts.ts';
import { otherServerTest, withoutOldApprovals } from './server-replacement.ts';
import { specFor } from './server-spec.ts';
import { disabledClaim, receiptsFor, withSwitches } from './server-switching.ts';

/** A server's entry in a client's file. */
export const serverKind: Kind = {
  label: (names) => unique(names).join(', '),
  serverOf: (name) => name,
  exclusive: true,
  clientKeys: (client) => [...clientKeys, ...(client.dialect.addsKeys ?? [])],
  // Clients add and drop an entry's empty `args`, `env` and the like as they please.
  same: (a, b) => (isMap(a) && isMap(b) ? equal(essentials(a), essentials(b)) : equal(a, b)),
  claims: serverClaims,
  find: findEntry,
};

function essentials(entry: JsonMap): JsonMap {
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
    !isExcluded(setup, name, client.id) && serverIn(setup.manifest, name)?.clients?.[client.id] !== false;
  const servers = resolved.servers
    .filter(({ name }) => isWanted(name))
    .map((server) => server.variants?.[client.id] ?? server);
  const disabled = serverNames(setup).filter((name) => serverIn(setup.manifest, name)?.disabled && isWanted(name));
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
    const slotOf = await settledSlots(context, setup, client, at);
    for (const server of servers) {
      const slot = slotOf(server.name);
      for (const item of serverClaim(context, resolved, server, slot)) {
        const own = isDiagnostic(item) ? [item] : await withSwitches(context, resolved, item, slot);
        for (const each of own)
          made.push(isDiagnostic(each) ? each : await withoutOldApprovals(context, resolved, each, slot));
      }
    }
    for (const name of disabled) made.push(...(await disabledClaim(context, setup, name, slotOf(name))));
  }
  return made;
}

/** Like `slotsIn`, but until `--force` an entry stays in the file that it was written to, if the client still reads that. */
async function settledSlots(
  context: Context,
  setup: Setup,
  client: Client,
  at: ServerFile,
): ReturnType<typeof slotsIn> {
  const usual = await slotsIn(context, client, at);
  const others =
    (!context.options.force &&
      !setup.configFile &&
      client.alsoReads?.[setup.scope]?.(pathsIn(context, setup.project))) ||
    [];
  const settled = new Map<string, typeof usual>();
  for (const { kind, name, place } of others.length > 0 ? receiptsOf(context.state, setup.id) : [])
    if (kind === 'server' && place.file !== at.place.file && others.includes(place.file) && context.exists(place.file))
      settled.set(name, await slotsIn(context, client, { ...at, place }));
  return (name) => (settled.get(name) ?? usual)(name);
}

/** The claim on a server's entry in one client, if it can have one, and what there is to say about it. */
export function serverClaim(
  context: Context,
  resolved: Sender,
  server: ResolvedServer,
  slot: Slot,
): (Claim | Diagnostic)[] {
  const { client, at, value: found } = slot;
  const made = claimIn(context, resolved, server, slot);
  const [claim] = made;
  const changes = client.firstRelease?.dialect;
  if (!changes || !claim || isDiagnostic(claim) || context.options.force) return made;
  const differs = ({ value }: Claim): boolean =>
    found === undefined || changedKeys(found, value, value, claim.fields?.implied).length > 0;
  if (found === undefined ? !wasSkippedBefore(context, resolved, slot) : !differs(claim)) return made;
  const [older, ...notes] = claimIn(context, resolved, server, {
    ...slot,
    at: { ...at, dialect: { ...at.dialect, ...changes } },
  });
  if (!older || isDiagnostic(older) || older.bridged)
    return found === undefined ? [leftOut(client, server.name)] : made;
  return differs(older) ? made : [{ ...older, dialect: at.dialect, renewed: claim }, ...notes];
}

type Sender = Pick<Resolved, 'setup' | 'self'> & Partial<Pick<Resolved, 'before' | 'tracked' | 'secretValues'>>;

function leftOut({ id }: Client, name: string): Diagnostic {
  return note('skip', 'unsupported', `${name}: an earlier mcprig left it out here. To add it, run: mcprig setup`, id);
}

function claimIn(context: Context, resolved: Sender, server: ResolvedServer, slot: Slot): (Claim | Diagnostic)[] {
  const { setup, self, tracked } = resolved;
  const { client, at, path, value: found } = slot;
  const { name } = server;
  const isRenamed = entryName(client, name) !== name;
  const { before = setup } = resolved;
  const isOwn =
    receiptsFor(context, setup).has(keyOf(context, { place: at.place, path })) &&
    equal([before.source, before.record?.name], [setup.source, setup.record?.name]);
  const isOtherServer = otherServerTest(context, setup, server, at.dialect, isOwn);
  const present = readEntry(at.dialect, found);
  const existing = isOtherServer(found) ? undefined : present;
  const receiver = { dialect: at.dialect, client, existing, renews: context.options.force };
  const spec = forFirstWorktree(
    context,
    setup,
    slot,
    specFor(context.host, resolved, withPrompts(setup, server, existing), receiver),
  );
  const byRule = (spec.denyTools ?? spec.onlyTools) && denyRulesFile(context, client, setup, tracked);
  const ruled = byRule && { denyTools: undefined, ...(client.deny?.except && { onlyTools: undefined }) };
  const { fields, misfits } = writeEntry(at.dialect, name, { ...spec, ...ruled }, found);
  const diagnostics = misfitNotes(client, name, { fields, misfits });
  if (!fields) return diagnostics;

  const delivery = deliveryOf(spec);
  if (
    found === undefined &&
    (delivery?.via === 'bridge' || spec.denyTools || spec.onlyTools || at.isAlternative) &&
    wasSkippedBefore(context, resolved, slot)
  )
    return [leftOut(client, name)];
  if (isRenamed) {
    const message = `It does not accept the name "${name}", so it has that server as "${entryName(client, name)}".`;
    diagnostics.push(note('info', 'renamed', message, client.id));
  }
  if (present && !existing) {
    const message = `${name}: the entry for ${describeDestinations([destinationOf(present, setup.project)])} is replaced. Its variables, headers and approvals are not carried over.`;
    diagnostics.push(note('warn', 'replaced', message, client.id));
  }
  const plain = plainVariables(existing?.launch).filter((key) => server.secretNames.includes(key));
  const pathOf = (key: string): string[] => [...launchKeys(at.dialect, found), at.dialect.envKey ?? 'env', key];
  // A team's file is about to be committed, so a value that is stored now leaves it as the entry is adopted.
  const moved = plain.filter(
    (key) =>
      setup.scope === 'project' &&
      valueAt(found, pathOf(key)) === resolved.secretValues?.get(name)?.[key] &&
      !receiptsFor(context, setup).has(keyOf(context, { place: at.place, path })),
  );
  const exposed = plain.filter((key) => !moved.includes(key));
  if (exposed.length > 0) {
    const message = `${name}: an entry still holds its old plain-text ${exposed.join(', ')}. To move that out, see: mcprig migrate status`;
    diagnostics.push(note('warn', 'plain-secret', message));
  }
  const claim: Claim = {
    kind: 'server',
    name,
    owner: { setup: setup.id, client: client.id },
    setup,
    place: at.place,
    path,
    value: fields.value,
    fields:
      delivery?.via === 'helper'
        ? withoutOwnHeaders(at.dialect, fields, delivery.remote)
        : { ...fields, absent: [...fields.absent, ...moved.map(pathOf)] },
    isOtherServer,
    scaffold: client.scaffold,
    dialect: at.dialect,
    viaCli:
      setup.configFile || at.isAlternative || isRenamed || spec.headersCommand
        ? undefined
        : { scope: setup.scope, project: setup.project },
    usesSelf: delivery?.via === 'helper' || (spec.launch.transport === 'stdio' && spec.launch.command === self.command),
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

/** A header that the helper supplies must not stand in the entry too. */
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

/** After an upgrade, a check must pass on a machine that nobody has touched. */
function wasSkippedBefore(
  context: Context,
  { setup, before }: Pick<Resolved, 'setup' | 'before'>,
  { at, path }: Slot,
): boolean {
  if (context.options.mode !== 'check' || receiptsByKey(context).has(keyOf(context, { place: at.place, path })))
    return false;
  return setup.scope === 'project' ? !context.exists(lockPath(setup) ?? '') : before !== undefined && !before.edition;
}

/** A client may have one entry for all of a repository's worktrees. Its paths are those of the first that was set up. */
function forFirstWorktree(context: Context, setup: Setup, { at, path }: Slot, spec: ServerSpec): ServerSpec {
  const owners =
    at.prefix.length > 0 ? receiptsByKey(context).get(keyOf(context, { place: at.place, path }))?.owners : undefined;
  if (!owners?.some((owner) => owner.setup !== setup.id)) return spec;
  const first = context.state.setups.find(
    ({ id, project }) => owners.some((owner) => owner.setup === id) && context.exists(project ?? ''),
  );
  if (!first || !areSiblings(first, setup)) return spec;
  const moved = (text: string): string =>
    text.replaceAll(pathPattern(setup.project as string), () => first.project as string);
  return { ...spec, launch: mapTexts(spec.launch, moved) };
}
