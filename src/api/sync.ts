import type { Client } from '../clients/client.ts';
import { clients } from '../clients/registry.ts';
import type { ServerSpec } from '../clients/spec.ts';
import { uncarriedKeys } from '../clients/uncarried.ts';
import { quotePosix } from '../formats/shell.ts';
import { contains, groupBy, unique, uniqueBy, valueAt } from '../formats/value.ts';
import { type Diagnostic, difference, errorOf, isDiagnostic, note, staged } from '../host/diagnostic.ts';
import { exit, usageFailure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { isInstalled, serverFile } from '../inventory/config-files.ts';
import { type Context, contextOf, isSelected } from '../inventory/context.ts';
import { byMeaning, conflictText, winners } from '../inventory/meaning.ts';
import { type Entry, isVisibleHere, scan } from '../inventory/scan.ts';
import { addedKeys, clientKeys } from '../kinds/merge.ts';
import { slotsIn } from '../kinds/server.ts';
import { copyInto } from '../plan/copy/copy.ts';
import { driftOf } from '../plan/drift.ts';
import { type Ask, type Detected, trackedIn } from '../resolve/clients.ts';
import { hasMoreThanServers, receiptsOf, serverIn, serverNames } from '../store/setups.ts';
import { clientsOf, type Setup } from '../store/state.ts';
import { writes } from '../store/step.ts';
import { detectedFor, entriesNamed, type ServerChange, targetOf } from './changes.ts';
import type { Preparation } from './operation.ts';
import { resolveSetups } from './setup.ts';
import { launchText } from './show.ts';

/** What `sync` does about one name. */
interface Spread {
  change?: ServerChange;
  /** The set-up that takes these clients on. */
  extension?: { setup: Setup; name: string; clients: string[] };
}

/** Gives each installed client the servers that the others have here. `from` settles a name that means different things. */
export function syncOperation(context: Context, names: string[], from: Client | undefined): Preparation {
  let changes: ServerChange[] = [];
  return {
    async detect(ask) {
      const { options } = context;
      if (options.scope === 'project')
        throw usageFailure(
          "A team's files are kept in line by its manifest.",
          'To write one from them, run: mcprig init',
        );
      const everywhere = withAllClients(context);
      const inventory = await scan(everywhere);
      const entries =
        names.length > 0
          ? (await entriesNamed(everywhere, names)).value
          : inventory.entries.filter((each) => isVisibleHere(context, each));
      const targets = clients.filter(
        (client) =>
          isSelected(options, client.id) && (options.clients.includes(client.id) || isInstalled(context, client)),
      );
      const made: (Spread | Diagnostic)[] = inventory.files.flatMap(({ client, failure }) =>
        failure && targets.includes(client) ? [errorOf(failure, { client: client.id })] : [],
      );
      const readable = targets.filter(
        (client) => !inventory.files.some((file) => file.client === client && file.failure),
      );
      for (const [name, same] of groupBy(entries, (entry) => entry.name)) {
        const source = await sourceOf(context, winners(same), from, options.yes ? undefined : ask);
        if (source && isDiagnostic(source)) made.push(source);
        else if (source)
          made.push(
            ...(await spread(context, source, winners(same), readable).catch((error) => [failureOf(name, error)])),
          );
      }
      const { value, diagnostics } = staged<Spread>(made);
      changes = value.flatMap(({ change }) => change ?? []);
      return {
        value: await extended(
          context,
          value.flatMap(({ extension }) => extension ?? []),
        ),
        diagnostics,
      };
    },
    resolve: (detected, ask) => resolveSetups(context, detected, { label: ['sync', ...names].join(' '), changes }, ask),
  };
}

/** `--client` chooses where copies go, and any client may be their source. */
const withAllClients = memoize(({ host, options, state }: Context) =>
  contextOf(host, { ...options, clients: [], skipClients: [], scope: undefined }, state),
);

/** The entry to copy from; or why this name is left alone. */
async function sourceOf(
  context: Context,
  entries: Entry[],
  from: Client | undefined,
  ask?: Ask,
): Promise<Entry | Diagnostic | undefined> {
  const { name } = entries[0] as Entry;
  const on = entries.filter(({ spec }) => spec && !spec.disabled);
  const isInScope = ({ scope }: Entry): boolean => scope !== 'project' && (context.options.scope ?? scope) === scope;
  const candidates = on.filter(isInScope);
  if (on.length === 0)
    return entries.some(({ spec }) => spec)
      ? note('info', 'switched-off', `${name} is switched off, so it is not copied.`)
      : note('info', 'not-copied', `${name} has neither a command nor a URL, so it is not copied.`);
  if (candidates.length === 0)
    return context.options.scope
      ? undefined
      : note(
          'info',
          'not-copied',
          `${name} is in the team's files only. To give it to more clients, see: mcprig init --help`,
        );

  const meanings = byMeaning(context, on);
  // A manifest may want its server to differ by client.
  const isAsSetUp = await areAsSetUp(context, on);
  const named = candidates.find(({ client }) => client === from);
  if (meanings.length === 1 || isAsSetUp)
    return named && !isAsSetUp ? withSettingsOf(named, on) : fullest(candidates, on);
  const choices = meanings.flatMap((each) =>
    each.entries.some(isInScope) ? [fullest(each.entries.filter(isInScope), each.entries)] : [],
  );
  const labels = choices.map((entry) => `${entry.client.name}'s: ${launchText(context, entry)}`);
  const chosen =
    named ??
    (ask &&
      choices[
        await ask.choose(`${conflictText(name, meanings)} Which is right?`, [...labels, 'Leave them as they are'])
      ]);
  if (chosen) return chosen;
  // No client is suggested: a pasted command could turn a staging entry into a production one.
  const fix = `See \`mcprig show ${quotePosix(name)}\`, then run: mcprig sync ${quotePosix(name)} --from CLIENT`;
  return difference('conflict', `${conflictText(name, meanings)} It is left as it is. ${fix}`);
}

/** Of entries that do the same, the one to go by: at user scope if there is one, and a set-up's before any other. */
function fullest(candidates: Entry[], same: Entry[]): Entry {
  const rank = ({ scope, setup, at, value }: Entry): number =>
    (scope === 'user' ? 0 : 4) + (uncarriedKeys(at.dialect, value).vital.length > 0 ? 0 : 2) + (setup ? 0 : 1);
  return withSettingsOf(candidates.toSorted((a, b) => rank(a) - rank(b))[0] as Entry, same);
}

/** A client may have had no key for a timeout or a login setting that another's entry has. */
function withSettingsOf(entry: Entry, same: Entry[]): Entry {
  const first = <Key extends 'timeout' | 'startupTimeout' | 'login'>(key: Key): ServerSpec[Key] =>
    [entry, ...same].map(({ spec }) => spec?.[key]).find(Boolean) as ServerSpec[Key];
  return {
    ...entry,
    spec: {
      ...(entry.spec as ServerSpec),
      timeout: first('timeout'),
      startupTimeout: first('startupTimeout'),
      login: first('login'),
    },
  };
}

/** Whether one set-up has all these entries, and nobody has changed them or added to them. */
async function areAsSetUp(context: Context, entries: Entry[]): Promise<boolean> {
  const { setup } = entries[0] as Entry;
  if (!setup || entries.some((entry) => entry.setup !== setup)) return false;
  const drifts = await driftOf(withAllClients(context));
  return entries.every(({ key, value, receipt, spec, name }) => {
    const step = drifts.get(key)?.step;
    const denied = valueAt(setup.manifest.denyTools, [name]) ?? [];
    const isUnchanged = step && !writes(step) && addedKeys(value, receipt?.value ?? null, clientKeys).length === 0;
    return (
      isUnchanged &&
      contains(denied, spec?.denyTools ?? []) &&
      (!spec?.onlyTools || valueAt(setup.manifest.onlyTools, [name]))
    );
  });
}

async function spread(
  context: Context,
  source: Entry,
  entries: Entry[],
  targets: Client[],
): Promise<(Spread | Diagnostic)[]> {
  const { name, setup, scope, project } = source;
  const on = entries.filter(({ spec }) => !spec?.disabled);
  const same = byMeaning(context, on).find((each) => each.entries.some(({ key }) => key === source.key))?.entries ?? [];
  const differing = (await areAsSetUp(context, on))
    ? []
    : on.filter((entry) => !same.includes(entry) && targets.includes(entry.client));
  const lacking = targets.filter((client) => !entries.some((entry) => entry.client === client));

  const isLeftOut = ({ id }: Client): boolean =>
    setup?.manifest.clients?.includes(id) === false || serverIn(setup?.manifest, name)?.clients?.[id] === false;
  const made: (Spread | Diagnostic)[] = lacking
    .filter(isLeftOut)
    .map(({ id }) => note('skip', 'not-copied', `${name}: its manifest leaves this client out.`, id));
  const tracked = await trackedIn(context, { scope, project }, lacking);
  const open = lacking.flatMap((client) => {
    const at = isLeftOut(client) ? undefined : serverFile(context, client, source);
    const reason = !at
      ? `it has no file for ${scope} scope`
      : tracked.has(at.place.file) && `git tracks ${tilde(context.host, at.place.file)}`;
    if (reason && !isLeftOut(client))
      made.push(note('skip', at ? 'tracked-file' : 'unsupported', `${name}: ${reason}.`, client.id));
    return at && !reason ? [{ client, at }] : [];
  });
  // A set-up with hooks or rules would bring those along, which nobody has asked for.
  const isExtensible =
    setup && !setup.configFile && !hasMoreThanServers(setup) && (await areAsSetUp(context, [source]));
  if (isExtensible && open.length > 0)
    made.push({ extension: { setup, name, clients: open.map(({ client }) => client.id) } });

  const change: Required<ServerChange> = {
    id: `sync ${name}`,
    claims: [],
    secrets: [],
    targets: [],
    inherited: [],
    setups: [],
  };
  const fresh = await Promise.all(
    (isExtensible ? [] : open).map(async ({ client, at }) => (await slotsIn(context, client, at))(name)),
  );
  for (const slot of [...fresh, ...differing]) {
    const old = differing.find((entry) => entry === slot);
    if (old?.scope === 'project') {
      made.push(difference('conflict', `${name} in the team's file is left as it is.`, slot.client.id));
      continue;
    }
    const { value: copy, diagnostics } = copyInto(context, source, slot, tracked);
    made.push(...(copy || !old ? diagnostics : diagnostics.map((each) => ({ ...each, exitCode: exit.differs }))));
    if (!copy) continue;
    const isReleased = old?.setup && old.setup !== setup;
    change.claims.push(
      ...copy.claims.map((claim) =>
        isReleased && claim.kind === 'server' ? { ...claim, receipt: { before: old.receipt } } : claim,
      ),
    );
    change.secrets.push(...copy.secrets);
    change.targets.push(...targetOf({ ...slot, name, scope, project }, copy.value));
  }
  const released = differing.filter((entry) =>
    change.claims.some(({ receipt }) => receipt && receipt.before === entry.receipt),
  );
  change.setups = [...groupBy(released, (entry) => entry.setup?.id ?? '')].map(([id, own]) => {
    const before = own[0]?.setup as Setup;
    return {
      id,
      before,
      after: {
        ...before,
        excluded: [...before.excluded, ...own.map(({ client }) => ({ server: name, client: client.id }))],
      },
    };
  });
  return change.claims.length > 0 ? [...made, { change }] : made;
}

/** Each set-up with its new clients, which get only the servers that were asked for. */
function extended(context: Context, extensions: NonNullable<Spread['extension']>[]): Promise<Detected[]> {
  return Promise.all(
    [...groupBy(extensions, ({ setup }) => setup.id).values()].map((own) => {
      const before = own[0]?.setup as Setup;
      const ids = unique(own.flatMap(({ clients: each }) => each));
      const isAsked = (server: string, client?: string): boolean =>
        own.some((each) => each.name === server && each.clients.includes(client ?? ''));
      const has = (server: string, client: string): boolean =>
        receiptsOf(context.state, before.id).some(
          ({ name, owners }) => name === server && clientsOf(owners).includes(client),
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
        excluded: uniqueBy(
          [...before.excluded.filter(({ server, client }) => !isAsked(server, client)), ...withheld],
          (each) => JSON.stringify(each),
        ),
      };
      return detectedFor(context, { setup, before, literals: [], checks: [], diagnostics: [] }, ids);
    }),
  );
}

function failureOf(name: string, error: unknown): Diagnostic {
  const found = errorOf(error, { setup: `sync ${name}` });
  return {
    ...found,
    message: `${name} is not copied. ${found.message}`,
    fix: `${found.fix ?? ''} Or take it out: mcprig remove ${quotePosix(name)}`.trim(),
  };
}
