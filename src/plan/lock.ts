import { groupBy } from '../formats/value.ts';
import { type Diagnostic, failedIn } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { kinds } from '../kinds/registry.ts';
import { listSetupReceipts } from '../store/setups.ts';
import { type ConfigFile, makeReceiptKey, type Receipt, type Setup } from '../store/state.ts';
import { lockedReceipts, lockPath, lockText } from './lock-file.ts';
import type { DesiredState } from './reconcile.ts';

/**
 * Adds these setups' lock files to the desired state: their contents count as written by mcprig, and they are updated.
 * Without `create`, a lock that is missing or differs only in values is left alone.
 */
export function withLocks(
  context: Context,
  setups: Setup[],
  desired: DesiredState,
  { errors, create }: { errors: Diagnostic[]; create: boolean },
): DesiredState {
  const { claims = [], ownerAfter = (owner) => owner } = desired;
  const hasFailed = failedIn(errors);
  const locked = setups.filter((setup) => lockPath(setup));
  const inherited = [...locked.flatMap((setup) => lockedReceipts(context, setup)), ...(desired.inherited ?? [])];

  const updates = locked.flatMap((setup): DirectClaim[] => {
    const file = lockPath(setup) as string;
    if (!create && !context.exists(file)) return [];
    // This machine's receipts may come from another branch, so they are used only if there is no lock file.
    const earlier = context.exists(file) ? lockedReceipts(context, setup) : listSetupReceipts(context.state, setup.id);
    const staying = earlier.map((receipt) => ({
      ...receipt,
      owners: receipt.owners.filter((owner) => hasFailed(owner) || ownerAfter(owner, receipt)?.setup === setup.id),
    }));
    const claimed = claims
      .filter(({ owner }) => owner.setup === setup.id && !hasFailed(owner))
      .map((claim): Receipt => ({ ...claim, owners: [claim.owner] }));
    const owned = [...groupBy([...claimed, ...staying], (each) => makeReceiptKey(context, each)).values()]
      .map((same) => ({ ...(same[0] as Receipt), owners: same.flatMap(({ owners }) => owners) }))
      .filter(({ kind, owners }) => owners.length > 0 && !kinds[kind].auxiliary)
      // A marked block is found by its name.
      .map((receipt) => (kinds[receipt.kind].marked ? { ...receipt, value: '' } : receipt));
    const outline = (receipts: Receipt[]): string =>
      lockText(
        setup,
        receipts.map((each) => ({ ...each, value: null })),
      );
    if (!create && outline(owned) === outline(earlier)) return [];
    const value = owned.length > 0 ? lockText(setup, owned) : undefined;
    const place: ConfigFile = { file, format: 'whole', shared: true };
    return [{ kind: 'file', name: 'mcprig.lock', clients: [], place, path: ['text'], value }];
  });
  return { ...desired, inherited, last: [...(desired.last ?? []), ...updates] };
}
