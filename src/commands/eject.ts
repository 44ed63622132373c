import path from 'node:path';
import { equal, groupBy, unique, uniqueBy } from '../formats/value.ts';
import { difference, note } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { gitRoot, trackedFiles } from '../host/git.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { scan } from '../inventory/scan.ts';
import { entriesNamed } from '../inventory/select.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { findOwningServer } from '../kinds/registry.ts';
import { entryClaim, withProbe } from '../kinds/switch.ts';
import { loginOfEntry } from '../launch/as-client.ts';
import type { Operation } from '../pipeline/operation.ts';
import type { ServerChange } from '../plan/changes.ts';
import { listSetupReceipts } from '../store/setups.ts';
import { listOwnerClients } from '../store/state.ts';
import type { Ejected } from '../transform/eject.ts';
import { ejectEntry, needsMcprig } from '../transform/eject.ts';
import { changeId } from '../transform/entry.ts';

/** Rewrites entries to work without mcprig, and stops managing them. Project-scope entries are not ejected. */
export async function ejectOperation(context: Context, names: string[]): Promise<Operation> {
  const { host, options } = context;
  if (options.scope === 'project')
    throw usageFailure(
      "A team's files must hold no secret, so they cannot be ejected.",
      'Change the manifest instead.',
    );
  const inventory = await scan(context);
  const { value: named, diagnostics } = await entriesNamed(context, names);
  const entries = (names.length > 0 ? named : inventory.entries).filter(
    (entry) => (entry.receipt ?? needsMcprig(entry)) && context.exists(entry.project ?? host.home),
  );
  const notes = [...diagnostics];
  const changes: ServerChange[] = [];
  const written: { entry: Entry; ejected: Ejected }[] = [];
  for (const [, same] of groupBy(
    uniqueBy(entries, ({ key }) => key),
    ({ name }) => name,
  )) {
    const { name } = same[0] as Entry;
    const claims: DirectClaim[] = [];
    for (const entry of same) {
      const ejected = entry.scope === 'project' ? "it is in the team's file" : await ejectUntracked(context, entry);
      if (typeof ejected === 'string') {
        const told = difference('not-ejected', `${name} is left as it is: ${ejected}.`, entry.client.id);
        if (needsMcprig(entry) || entry.parked || names.length > 0) notes.push(told);
        continue;
      }
      written.push({ entry, ejected });
      const claim = entryClaim(context, entry, ejected.value);
      const isChanged = !equal(ejected.value, entry.value);
      claims.push(
        ...(isChanged ? [entry.spec?.disabled ? claim : withProbe(claim, entry, changeId(name))] : []),
        ...releaseClaims(context, entry),
      );
      if (loginOfEntry(host, entry.spec))
        notes.push(note('todo', 'unauthorized', `Log in to ${name} again in this client.`, entry.client.id));
    }
    changes.push({ id: changeId(name), claims });
  }
  const preface = [
    ...groupBy(
      written.filter(({ ejected }) => ejected.secrets.length > 0),
      ({ entry, ejected }) => `${ejected.secrets.join(', ')} of ${entry.name}`,
    ),
  ].map(
    ([label, same]) =>
      `# writes ${label} in plain text into ${unique(same.map(({ entry }) => tilde(host, entry.at.place.file))).join(', ')}`,
  );
  return {
    label: ['eject', ...names].join(' '),
    desired: { changes },
    preface,
    notes,
    secrets: written.flatMap(({ ejected }) => ejected.values),
  };
}

/** No secret goes into a file that git tracks. */
async function ejectUntracked(context: Context, entry: Entry): Promise<Ejected | string> {
  const { host } = context;
  const ejected = ejectEntry(context, entry);
  if (typeof ejected === 'string' || ejected.secrets.length === 0) return ejected;
  const file = context.real(entry.at.place.file);
  const repository = gitRoot(host, path.dirname(file));
  const isTracked = repository !== undefined && (await trackedFiles(host, repository, [file])).size > 0;
  return isTracked ? `its secrets would go into ${tilde(host, file)}, which git tracks` : ejected;
}

/** Drops the setup's ownership of everything it wrote for this server in this client, without deleting it. */
function releaseClaims({ state }: Context, { setup, name, receipt }: Entry): DirectClaim[] {
  const having = listOwnerClients(receipt?.owners ?? []);
  return (setup ? listSetupReceipts(state, setup.id) : [])
    .filter(
      (each) =>
        each === receipt ||
        (each.kind !== 'server' &&
          findOwningServer(each) === name &&
          each.owners.some(({ client }) => having.includes(client))),
    )
    .map(({ kind, name: own, place, path: keys, owners }) => ({
      kind,
      name: own,
      place,
      path: keys,
      clients: listOwnerClients(owners),
      value: undefined,
      keeps: true,
      releases: true,
    }));
}
