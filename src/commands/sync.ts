import type { Client } from '../clients/client.ts';
import { clients } from '../clients/registry.ts';
import { quotePosix } from '../formats/shell.ts';
import { equal, groupBy, unique, uniqueBy } from '../formats/value.ts';
import { type Diagnostic, difference, isDiagnostic, note, staged, toDiagnostic } from '../host/diagnostic.ts';
import { exit, usageFailure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import type { ServerFile } from '../inventory/config-files.ts';
import { entryName, isInstalled, serverFile, serverFiles } from '../inventory/config-files.ts';
import { type Context, isSelected } from '../inventory/context.ts';
import { groupByFingerprint } from '../inventory/fingerprint.ts';
import { type Entry, isBuiltIn, isOff, isRepositoryEntry, scan } from '../inventory/scan.ts';
import { entriesNamed, pickEffectiveEntries, selectorHere } from '../inventory/select.ts';
import { scanSkills } from '../inventory/skills.ts';
import { slotsIn } from '../inventory/slots.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { trackedIn } from '../kinds/registry.ts';
import { withProbe } from '../kinds/switch.ts';
import type { Operation } from '../pipeline/operation.ts';
import type { ServerChange } from '../plan/changes.ts';
import { onlyServers } from '../resolve/part.ts';
import type { SecretUpdate } from '../resolve/secrets.ts';
import type { Ask, Detected, SetupRequest } from '../resolve/setup-request.ts';
import { hasMoreThanServers, listSetupReceipts, serverNames } from '../store/setups.ts';
import { listOwnerClients, type Setup } from '../store/state.ts';
import { copyEntry } from '../transform/copy.ts';
import { canRestrictLike } from '../transform/entry-tools.ts';
import { withClients } from '../transform/manifest.ts';
import { settleConflict } from './adopt.ts';
import { whyLeftOut } from './left-out.ts';
import { syncSkill } from './own-skills.ts';
import { answerPrompts, areAsSetUp, chooseSource, withAllClients } from './sync-source.ts';

/** What `sync` does about one name. */
interface SyncAction {
  change?: ServerChange;
  /** A server in the machine's file, redefined to match the chosen entry; or a skill with its new clients. */
  settled?: SetupRequest;
  /** The setup to which these clients are added. */
  extension?: { setup: Setup; name: string; clients: string[] };
}

/**
 * Gives each installed client the servers that the others have here. When clients define a
 * name differently, `from` or a prompt decides.
 */
export async function syncOperation(
  context: Context,
  names: string[],
  from: Client | undefined,
  ask?: Ask,
): Promise<Operation> {
  const { options } = context;
  if (options.scope === 'project')
    throw usageFailure("A team's files are synced by their manifest.", 'To create one from them, run: mcprig init');
  const everywhere = withAllClients(context);
  const inventory = await scan(everywhere);
  const { servers } = await selectorHere(everywhere);
  const skills = names.filter((name) => scanSkills(everywhere).some((skill) => skill.name === name));
  const others = names.filter((name) => !skills.includes(name) || servers.has(name));
  const asked = names.length > 0 && new Set((await entriesNamed(everywhere, others)).value.map(({ key }) => key));
  const targets = clients.filter(
    (client) =>
      !client.isCustom &&
      isSelected(options, client.id) &&
      (options.clients.includes(client.id) || isInstalled(context, client)),
  );
  const made: (SyncAction | Diagnostic)[] = inventory.files.flatMap(({ client, failure }) =>
    failure && targets.includes(client) ? [toDiagnostic(failure, { client: client.id })] : [],
  );
  const readable = targets.filter((client) => !inventory.files.some((file) => file.client === client && file.failure));

  for (const [name, all] of servers) {
    if (asked && !all.some(({ key }) => asked.has(key))) continue;
    if (all.every(isBuiltIn)) {
      if (asked)
        made.push(note('info', 'not-copied', `${name} is built into ${all[0]?.client.name}, so it is not copied.`));
      continue;
    }
    const same = entriesInUse(context, all).map((entry) => ({ ...entry, name }));
    const source = await chooseSource(context, same, from, options.yes ? undefined : ask?.choose);
    const chosen = (asked && same.find((entry) => entry.client === from && !isOff(entry))) || source;
    const declared =
      chosen &&
      !isDiagnostic(chosen) &&
      ((asked && chosen.client === from) || !(await areAsSetUp(context, [chosen]))) &&
      (await findConflictingSetup(context, chosen, same, readable));
    const unable = declared ? same.filter((entry) => !canRestrictLike(context, entry, chosen)) : [];
    if (declared && unable.length > 0) {
      const message = `${name} cannot be restricted here as in ${chosen.client.name}, so it was not changed in any client.`;
      made.push(...unable.map(({ client }) => difference('unsupported', message, client.id)));
      continue;
    }
    if (declared) {
      const joining = readable.filter(({ id }) => options.clients.includes(id) || declared.adoption?.gaps.includes(id));
      const own = await settleConflict(context, declared, chosen, joining);
      made.push(...own.map((each) => (isDiagnostic(each) ? each : { settled: each })));
      continue;
    }
    if (source && isDiagnostic(source)) made.push(source);
    else if (source)
      made.push(
        ...(await syncServer(context, source, same, readable, { allNames: [...servers.keys()], ask }).catch((error) => [
          notCopiedError(name, error),
        ])),
      );
  }
  for (const name of skills)
    for (const each of await syncSkill(context, name, targets, from))
      made.push(isDiagnostic(each) ? each : 'claims' in each ? { change: each } : { settled: each });
  const { value, diagnostics: notes } = staged<SyncAction>(made);
  const setups = await extendSetups(
    context,
    value.flatMap(({ extension }) => extension ?? []),
  );
  return {
    label: ['sync', ...names].join(' '),
    desired: {
      setups: [...setups, ...value.flatMap(({ settled }) => settled ?? [])],
      changes: value.flatMap(({ change }) => change ?? []),
    },
    notes,
  };
}

/**
 * The setup in the machine's file that owns every entry that differs from
 * `source`, if this run may change them all.
 */
async function findConflictingSetup(
  context: Context,
  source: Entry,
  entries: Entry[],
  targets: Client[],
): Promise<Setup | undefined> {
  const on = entries.filter((entry) => !isOff(entry));
  const differing = groupByFingerprint(context, on).flatMap((each) =>
    each.entries.some(({ key }) => key === source.key) ? [] : each.entries,
  );
  const setup = differing[0]?.setup;
  const isOwn =
    setup?.declared && source.scope === 'user' && (source.setup ?? setup) === setup && !hasMoreThanServers(setup);
  return isOwn && differing.every(({ client }) => targets.includes(client)) && (await areAsSetUp(context, differing))
    ? setup
    : undefined;
}

/** Each client's winning entry. A client whose windows read different files, as with profiles, has one in each. */
function entriesInUse(context: Context, entries: Entry[]): Entry[] {
  return pickEffectiveEntries(entries).flatMap((winner) => {
    const files = serverFiles(context, winner.client, winner).map(({ place }) => place.file);
    const others = entries.filter(
      ({ client, scope, at }) => client === winner.client && scope === winner.scope && files.includes(at.place.file),
    );
    return unique([winner, ...others]);
  });
}

async function syncServer(
  context: Context,
  source: Entry,
  entries: Entry[],
  targets: Client[],
  { allNames, ask }: { allNames: string[]; ask?: Ask },
): Promise<(SyncAction | Diagnostic)[]> {
  const { name, setup, scope, project } = source;
  const on = entries.filter((entry) => !isOff(entry));
  const same =
    groupByFingerprint(context, on).find((each) => each.entries.some(({ key }) => key === source.key))?.entries ?? [];
  const differing = (await areAsSetUp(context, on))
    ? []
    : on.filter((entry) => !same.includes(entry) && targets.includes(entry.client));
  // The same files as `add` writes. A client that has the server at another scope, or switched off, is left alone.
  const gapsIn = (client: Client): ServerFile[] => {
    const own = entries.filter((entry) => entry.client === client);
    const files = serverFiles(context, client, source);
    const isIn = (at: ServerFile): boolean =>
      own.some((entry) => entry.at.place.file === at.place.file && equal(entry.at.prefix, at.prefix));
    return own.length === 0 || (files.some(isIn) && !own.some(isOff)) ? files.filter((at) => !isIn(at)) : [];
  };
  const lacking = targets.filter(
    (client) => !entries.some((entry) => entry.client === client) || gapsIn(client).length > 0,
  );

  const isLeftOut = (client: Client): boolean => whyLeftOut(context, source, client) !== undefined;
  const made: (SyncAction | Diagnostic)[] = lacking
    .filter(isLeftOut)
    .map((client) => note('skip', 'not-copied', `${name}: ${whyLeftOut(context, source, client)}`, client.id));
  const tracked = await trackedIn(context, { scope, project }, lacking);
  const open = lacking.flatMap((client) => {
    const at = isLeftOut(client) ? undefined : serverFile(context, client, source);
    const own = entryName(client, name);
    const twin = own !== name && allNames.find((other) => other !== name && entryName(client, other) === own);
    const reason = !at
      ? `it has no file for ${scope} scope`
      : twin
        ? `it cannot tell this name from "${twin}"`
        : tracked.has(at.place.file) && `git tracks ${tilde(context.host, at.place.file)}`;
    if (reason && !isLeftOut(client))
      made.push(note('skip', at && !twin ? 'tracked-file' : 'unsupported', `${name}: ${reason}.`, client.id));
    return reason || !at ? [] : gapsIn(client).map((each) => ({ client, at: each }));
  });
  // Extending a setup would also install its hooks and rules, which the user did not ask for.
  const isExtensible =
    setup && !setup.configFile && !hasMoreThanServers(setup) && (await areAsSetUp(context, [source]));
  if (isExtensible && open.length > 0)
    made.push({ extension: { setup, name, clients: open.map(({ client }) => client.id) } });

  const change = { id: `sync ${name}`, claims: [] as DirectClaim[], secrets: [] as SecretUpdate[] };
  const fresh = await Promise.all(
    (isExtensible ? [] : open).map(async ({ client, at }) => (await slotsIn(context, client, at))(name)),
  );
  const answers = fresh.length + differing.length > 0 ? await answerPrompts(context, source, ask) : {};
  if (typeof answers === 'string') return [...made, difference('missing-input', `${name} is not copied. ${answers}`)];
  for (const slot of [...fresh, ...differing]) {
    const old = differing.find((entry) => entry === slot);
    if (old && (old.scope === 'project' || isRepositoryEntry(old))) {
      made.push(difference('conflict', `${name} in the team's file is left as it is.`, slot.client.id));
      continue;
    }
    const { value: copy, diagnostics } = copyEntry(context, source, slot, { tracked, answers });
    const isRequired = old !== undefined || context.options.clients.includes(slot.client.id);
    made.push(
      ...(copy || !isRequired ? diagnostics : diagnostics.map((each) => ({ ...each, exitCode: exit.differs }))),
    );
    if (!copy) continue;
    const releases = old?.setup && old.setup !== setup ? { releases: true as const } : {};
    change.claims.push(
      ...copy.claims.map((claim) =>
        claim.kind === 'server' ? withProbe({ ...claim, ...releases }, { ...slot, scope, project }, change.id) : claim,
      ),
    );
    change.secrets.push(...copy.secrets);
  }
  return change.claims.length > 0 ? [...made, { change }] : made;
}

/** Each setup with its new clients, which get only the servers that were asked for. */
function extendSetups(context: Context, extensions: NonNullable<SyncAction['extension']>[]): Promise<Detected[]> {
  return Promise.all(
    [...groupBy(extensions, ({ setup }) => setup.id).values()].map((own) => {
      const before = own[0]?.setup as Setup;
      const ids = unique(own.flatMap(({ clients: each }) => each));
      const isAsked = (server: string, client?: string): boolean =>
        own.some((each) => each.name === server && each.clients.includes(client ?? ''));
      const has = (server: string, client: string): boolean =>
        listSetupReceipts(context.state, before.id).some(
          ({ name, owners }) => name === server && listOwnerClients(owners).includes(client),
        );
      const withheld = ids.flatMap((client) =>
        serverNames(before)
          .filter((server) => !isAsked(server, client) && !has(server, client))
          .map((server) => ({ server, client })),
      );
      const setup: Setup = {
        ...before,
        named: unique([...before.named, ...ids]),
        skipped: before.skipped.filter((id) => !ids.includes(id)),
        adoption: before.adoption && { gaps: before.adoption.gaps.filter((id) => !ids.includes(id)) },
        excluded: uniqueBy(
          [...before.excluded.filter(({ server, client }) => !isAsked(server, client)), ...withheld],
          (each) => JSON.stringify(each),
        ),
      };
      const request = { setup, before, literals: [], checks: [], diagnostics: [] };
      return withClients(
        context,
        onlyServers(
          request,
          own.map(({ name }) => name),
          before,
        ),
        ids,
      );
    }),
  );
}

function notCopiedError(name: string, error: unknown): Diagnostic {
  const found = toDiagnostic(error, { setup: `sync ${name}` });
  return {
    ...found,
    message: `${name} is not copied. ${found.message}`,
    fix: `${found.fix ?? ''} Or remove it: mcprig remove ${quotePosix(name)}`.trim(),
  };
}
