import path from 'node:path';
import { isNetworkFile } from '../bridge/network.ts';
import { readEntry } from '../clients/read-entry.ts';
import { clientById } from '../clients/registry.ts';
import type { ServerSpec } from '../clients/spec.ts';
import { shortId } from '../formats/ids.ts';
import { groupBy, unique } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { MiB, readBytes } from '../host/read.ts';
import { ignoreInGit, writeAtomically } from '../host/write.ts';
import type { Context, Options } from '../inventory/context.ts';
import { createContext } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { scan } from '../inventory/scan.ts';
import { mayLoad } from '../inventory/secret-faults.ts';
import { remoteDestination } from '../launch/destination.ts';
import { findDestination, readDelivery, readSecretIds } from '../launch/remote.ts';
import { serverDestinations } from '../resolve/secret-ids.ts';
import type { SecretFile } from '../secrets/file.ts';
import { MOVED_PREFIX, readSecretFile, secretFiles, secretFileText, secretPath } from '../secrets/file.ts';
import { secretNames } from '../secrets/literals.ts';
import type { StoredLogin } from '../secrets/login.ts';
import { isUnbound, loginsTo, makeLoginKey, saveLogin, setServers, underLoginLock } from '../secrets/login.ts';
import { tryReadJournal } from '../store/journal.ts';
import { secretsId } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';

// The migration of secret files that record no destination, and of logins that record no server.

interface Binding {
  file: string;
  server: string;
  destinations: string[];
}

/**
 * Records in each old secret file where its secrets go now, using its setup's manifest and the user's entries that load
 * it, or else the journal, so that `undo` still works. A file found in none is left alone, and no bridge uses it.
 */
export async function bindStoredSecrets(host: Host): Promise<void> {
  const unbound = [...secretFiles(host)].filter(([file, stored]) => isUnbound(stored) && !isNetworkFile(file));
  const options: Options = {
    mode: 'check',
    clients: [],
    skipClients: [],
    yes: false,
    permissions: [],
    probe: false,
    hostCli: false,
  };
  const context = unbound.length > 0 ? attempt(() => createContext(host, options)) : undefined;
  if (!context) return;
  const { entries } = await scan(context);
  const present = groupBy(
    [...fromSetups(context, context.state.setups), ...entries.flatMap((entry) => fromEntry(context, entry))],
    ({ file }) => file,
  );
  let past: Binding[] | undefined;
  for (const [file, stored] of unbound) {
    const { login } = stored as Partial<StoredLogin>;
    if (login) {
      await bindLogin(host, file, login.url, entries).catch(() => {});
      continue;
    }
    past ??= present.has(file) ? undefined : fromJournals(context);
    const own = present.get(file) ?? past?.filter((each) => each.file === file).slice(-1) ?? [];
    const destinations = unique(own.flatMap((each) => each.destinations));
    if (destinations.length === 0) continue;
    // A file that cannot be written now is tried again by the next run.
    await rebind(host, file, { server: own[0]?.server, destinations }).catch(() => {});
  }
}

/** Binds a login to the servers that use it now. If none does, the first server to use it can still claim it. */
function bindLogin(host: Host, file: string, url: string, entries: Entry[]): Promise<void> {
  const users = entries.flatMap(({ spec, name }) => {
    const delivery = readDelivery(spec);
    return delivery?.via === 'bridge' && makeLoginKey(delivery).url === url ? [delivery.name ?? name] : [];
  });
  return underLoginLock(host, url, async () => {
    const found = loginsTo(host, url).find((each) => each.file === file);
    const stored = found && { ...found.stored, destinations: [remoteDestination(url)] };
    if (!stored) return;
    if (!found.stored.destinations) await saveLogin(host, { file, stored });
    if (users.length > 0 && !stored.login.servers) await setServers(host, { file, stored }, unique(users));
  });
}

/** Another run may store a secret at any time, so the file is replaced only if it is as it was just read. */
async function rebind(host: Host, file: string, binding: Pick<SecretFile, 'server' | 'destinations'>): Promise<void> {
  const bytes = readBytes(file, 16 * MiB);
  const stored = readSecretFile(host, file);
  if (!stored || stored.destinations) return;
  ignoreInGit(path.dirname(file));
  await writeAtomically(file, Buffer.from(secretFileText({ ...stored, ...binding })), { expect: { bytes } });
}

function fromSetups(context: Context, setups: Setup[]): Binding[] {
  return setups.flatMap((setup) =>
    Object.entries(setup.manifest.mcpServers ?? {}).flatMap(([name, server]) => {
      const destinations = secretNames(server).length > 0 && attempt(() => serverDestinations(context, setup, server));
      const file = secretPath(context.host, secretsId(setup, name), setup.project);
      return destinations ? [{ file, server: name, destinations }] : [];
    }),
  );
}

/** An entry in a repository counts only if the secret file was made from that entry or belongs to that project. */
function fromEntry({ host }: Context, entry: Entry): Binding[] {
  const { spec, project, name, setup } = entry;
  if (!spec) return [];
  const { secrets, env } = readSecretIds(spec);
  // A team's manifest decides where its secrets go. A change to the entry that arrives by `git pull` must not.
  const isOwn = (id: string): boolean =>
    (setup?.scope !== 'project' && mayLoad(entry, id)) || id.endsWith(shortId(entry.key));
  const files = secrets.filter(isOwn).flatMap((id) => attempt(() => secretPath(host, id, project, env)) ?? []);
  return files.map((file) => ({ file, server: name, destinations: [findDestination(spec, project)] }));
}

/** Oldest first. */
function fromJournals(context: Context): Binding[] {
  const { host, state } = context;
  return state.history.flatMap(({ id }) => {
    const { setups = [], steps = [] } = tryReadJournal(host, state, id) ?? {};
    const written = steps.flatMap(
      ({
        step: {
          kind,
          name,
          clients: [client],
          before,
          after,
        },
      }) => {
        const specs =
          kind === 'server' && client
            ? [before, after].map((value) => readEntry(clientById(client).dialect, value))
            : [];
        return specs.flatMap((spec) =>
          readSecretIds(spec)
            .secrets.filter((each) => each.startsWith(MOVED_PREFIX))
            .map((each) => ({
              file: secretPath(host, each),
              server: name,
              destinations: [findDestination(spec as ServerSpec)],
            })),
        );
      },
    );
    return [
      ...written,
      ...fromSetups(
        context,
        setups.flatMap(({ before, after }) => after ?? before ?? []),
      ),
    ];
  });
}
