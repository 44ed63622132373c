import { clientById } from '../clients/registry.ts';
import { groupBy } from '../formats/value.ts';
import { memoize } from '../host/memo.ts';
import { pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import type { Claim, Target } from '../kinds/kind.ts';
import { findOwningServer } from '../kinds/registry.ts';
import type { Resolved } from '../resolve/resolve.ts';
import { serverIn } from '../store/setups.ts';
import type { Owner } from '../store/state.ts';
import type { DesiredState } from './reconcile.ts';

type Applied = Pick<Resolved, 'setup' | 'clients' | 'dropped' | 'takenFrom' | 'part'> & { claims: Claim[] };

/** Decides whether an owner with no remaining claim is kept, replaced or dropped when these setups are applied. */
export function ownerAfterSetup(context: Context, claimants: Applied[]): NonNullable<DesiredState['ownerAfter']> {
  const byId = new Map(claimants.map((each) => [each.setup.id, each]));
  const heirs = groupBy(
    claimants.flatMap((heir) => heir.takenFrom.map((change) => ({ heir, change }))),
    ({ change }) => change.id,
  );
  const claimsByName = memoize(
    (claimant: Applied) => new Map(claimant.claims.map((claim) => [nameKey(claim, claim.owner), claim])),
  );
  return (former, receipt) => {
    // A setup that loses all its servers hands over its other receipts too, such as lines in git's exclude file.
    const taken = heirs.get(former.setup)?.find(({ heir, change }) => {
      const server = findOwningServer(receipt);
      return server === undefined ? !change.after : serverIn(heir.setup.manifest, server);
    });
    const owner = taken ? { ...former, setup: taken.heir.setup.id } : former;
    const claimant = byId.get(owner.setup);
    if (claimant?.part && !claimant.part.servers.includes(findOwningServer(receipt) ?? '')) return owner;
    if (claimant?.dropped.includes(owner.client)) return undefined;
    if (!claimant?.clients.some(({ id }) => id === owner.client)) return owner;
    // Variables like CLAUDE_CONFIG_DIR select a profile. This run must not remove entries from another profile.
    const isStillRead = clientById(owner.client).alsoReads?.user?.(pathsIn(context)).includes(receipt.place.file);
    const isRelocatable = (claimant.setup.scope === 'user' || receipt.place.locked) && !isStillRead;
    const movedTo = isRelocatable && claimsByName(claimant).get(nameKey(receipt, owner));
    return movedTo && context.real(movedTo.place.file) !== context.real(receipt.place.file) ? owner : undefined;
  };
}

function nameKey({ kind, name }: Target, { client }: Owner): string {
  return `${kind} ${client} ${name}`;
}
