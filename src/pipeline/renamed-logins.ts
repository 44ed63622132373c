import { readEntry } from '../clients/read-entry.ts';
import { clientById, clients } from '../clients/registry.ts';
import { equal, groupBy, unique, uniqueBy } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { scanClients } from '../inventory/scan.ts';
import { readDelivery } from '../launch/remote.ts';
import type { Plan } from '../plan/plan.ts';
import type { Launches } from '../probe/target.ts';
import type { LoginKey } from '../secrets/login.ts';
import { loginsTo, makeLoginKey, readLogin, setServers, underLoginLock } from '../secrets/login.ts';
import type { Step } from '../store/step.ts';
import { writes } from '../store/step.ts';

/** Logins are stored by server name, so they must move when a plan renames a server or undoes a rename. */
export function renamedLogins(host: Host, { steps }: Plan): NonNullable<Launches['renamedLogins']> {
  const byEntry = groupBy(
    steps.filter((step) => step.kind === 'server' && writes(step)),
    ({ place, name }) => `${place.file} ${name}`,
  );
  // A renamed entry is moved by one step, and gets its new arguments from the next.
  const written = [...byEntry.values()].map((own) => ({ ...(own[0] as Step), after: own.at(-1)?.after }));
  const keysIn = (side: 'before' | 'after'): LoginKey[] =>
    uniqueBy(
      written.flatMap(({ clients: [id], [side]: value }) => {
        const delivery =
          id && JSON.stringify(value ?? '').includes('"bridge"')
            ? readDelivery(readEntry(clientById(id).dialect, value))
            : undefined;
        return delivery?.via === 'bridge' ? [makeLoginKey(delivery)] : [];
      }),
      (key) => JSON.stringify(key),
    );
  const [before, after] = [keysIn('before'), keysIn('after')];
  // It is not a rename if the entry stays and only gains its own name as an argument.
  const left = new Set(written.filter((step) => step.after === undefined).map(({ name }) => name));
  const onlyIn = (keys: LoginKey[], others: LoginKey[], url: string): LoginKey | undefined => {
    const own = keys.filter((key) => key.url === url && !others.some((other) => equal(key, other)));
    return own.length === 1 ? own[0] : undefined;
  };
  return unique(before.map(({ url }) => url)).flatMap((url) => {
    const [from, to] = [onlyIn(before, after, url), onlyIn(after, before, url)];
    return from?.name && to?.name && left.has(from.name) && attempt(() => readLogin(host, from)) ? [{ from, to }] : [];
  });
}

export async function moveLogins(context: Context, plan: Plan): Promise<void> {
  const { host } = context;
  for (const { from, to } of renamedLogins(host, plan)) {
    const isKept = (await scanClients(context, clients)).entries.some(({ spec, at, name }) => {
      const delivery = readDelivery(spec);
      const isWritten = plan.steps.some(
        (step) => writes(step) && step.place.file === at.place.file && step.name === name,
      );
      return !isWritten && delivery?.via === 'bridge' && equal(makeLoginKey(delivery), from);
    });
    const heirs = (isKept ? [from.name, to.name] : [to.name]) as string[];
    await underLoginLock(host, from.url, async () => {
      const all = loginsTo(host, from.url);
      // If a removed server with the new name left a login behind, detach the name from that login.
      for (const each of all.filter(({ stored }) => stored.login.servers)) {
        const servers = (each.stored.login.servers as string[]).filter((name) => name !== to.name);
        await setServers(
          host,
          each,
          servers.flatMap((name) => (name === from.name ? heirs : name)),
        );
      }
    });
  }
}
