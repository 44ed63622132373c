import type { Client } from '../clients/client.ts';
import { clients } from '../clients/registry.ts';
import { quotePosix } from '../formats/shell.ts';
import { groupBy, unique, uniqueBy } from '../formats/value.ts';
import { type Diagnostic, difference, isDiagnostic, note, staged, toDiagnostic } from '../host/diagnostic.ts';
import { exit, usageFailure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import { entryName, isInstalled, serverFile } from '../inventory/config-files.ts';
import { type Context, isSelected } from '../inventory/context.ts';
import { byMeaning } from '../inventory/fingerprint.ts';
import { type Entry, isOff, isRepositoryEntry, scan } from '../inventory/scan.ts';
import { entriesNamed, selectorHere, winners } from '../inventory/select.ts';
import { slotsIn } from '../inventory/slots.ts';
import { detectedFor, probeTargetFor, type ServerChange } from '../pipeline/changes.ts';
import type { Preparation } from '../pipeline/operation.ts';
import { copyInto } from '../plan/copy/copy.ts';
import { type Detected, trackedIn } from '../resolve/clients.ts';
import { hasMoreThanServers, receiptsOf, serverIn, serverNames } from '../store/setups.ts';
import { clientsOf, type Setup } from '../store/state.ts';
import { resolveSetups } from './setup.ts';
import { areAsSetUp, chooseSource, withAllClients } from './sync-source.ts';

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
      const { servers } = await selectorHere(everywhere);
      const asked = names.length > 0 && new Set((await entriesNamed(everywhere, names)).value.map(({ key }) => key));
      const targets = clients.filter(
        (client) =>
          isSelected(options, client.id) && (options.clients.includes(client.id) || isInstalled(context, client)),
      );
      const made: (Spread | Diagnostic)[] = inventory.files.flatMap(({ client, failure }) =>
        failure && targets.includes(client) ? [toDiagnostic(failure, { client: client.id })] : [],
      );
      const readable = targets.filter(
        (client) => !inventory.files.some((file) => file.client === client && file.failure),
      );
      for (const [name, all] of servers) {
        if (asked && !all.some(({ key }) => asked.has(key))) continue;
        const same = winners(all).map((entry) => ({ ...entry, name }));
        const source = await chooseSource(context, same, from, options.yes ? undefined : ask);
        if (source && isDiagnostic(source)) made.push(source);
        else if (source)
          made.push(
            ...(await spread(context, source, same, readable, [...servers.keys()]).catch((error) => [
              failureOf(name, error),
            ])),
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
    async resolve(detected, ask) {
      const made = await resolveSetups(context, detected, { label: ['sync', ...names].join(' '), changes }, ask);
      // Each client that cannot take a server has been skipped with the reason, and the others have it already.
      return { ...made, diagnostics: made.diagnostics.filter(({ code }) => code !== 'no-client') };
    },
  };
}

async function spread(
  context: Context,
  source: Entry,
  entries: Entry[],
  targets: Client[],
  allNames: string[],
): Promise<(Spread | Diagnostic)[]> {
  const { name, setup, scope, project } = source;
  const on = entries.filter((entry) => !isOff(entry));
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
    const own = entryName(client, name);
    const twin = own !== name && allNames.find((other) => other !== name && entryName(client, other) === own);
    const reason = !at
      ? `it has no file for ${scope} scope`
      : twin
        ? `it cannot tell this name from "${twin}"`
        : tracked.has(at.place.file) && `git tracks ${tilde(context.host, at.place.file)}`;
    if (reason && !isLeftOut(client))
      made.push(note('skip', at && !twin ? 'tracked-file' : 'unsupported', `${name}: ${reason}.`, client.id));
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
    if (old && (old.scope === 'project' || isRepositoryEntry(old))) {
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
    change.targets.push(...probeTargetFor({ ...slot, name, scope, project }, copy.value));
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
  const found = toDiagnostic(error, { setup: `sync ${name}` });
  return {
    ...found,
    message: `${name} is not copied. ${found.message}`,
    fix: `${found.fix ?? ''} Or take it out: mcprig remove ${quotePosix(name)}`.trim(),
  };
}
