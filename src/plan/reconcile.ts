import type { Tree } from '../formats/document.ts';
import type { Json } from '../formats/value.ts';
import { groupBy, uniqueBy, valueAt, withValue } from '../formats/value.ts';
import { type Diagnostic, failedIn, type HasFailed } from '../host/diagnostic.ts';
import { tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { type Context, receiptsByKey, withInherited } from '../inventory/context.ts';
import { parkedEntries } from '../inventory/parked.ts';
import { may } from '../inventory/permissions.ts';
import type { Claim, DirectClaim, Target } from '../kinds/kind.ts';
import { findOwningServer, kinds } from '../kinds/registry.ts';
import { copyClaim } from '../kinds/switch.ts';
import { type JournalStep, tryReadJournal } from '../store/journal.ts';
import { areSiblings, ownershipFailure, setupsById } from '../store/setups.ts';
import { listOwnerClients, makeReceiptKey, type Owner, type Receipt, sameOwner } from '../store/state.ts';
import type { Step } from '../store/step.ts';
import { type DecideContext, decideDirect, decideHeld, decideUnwanted, decideWanted, keepStep } from './decide.ts';
import { buildPlan, type Pending, type Plan } from './plan.ts';

/** What a command wants of the machine. Whatever it does not mention stays as it is. */
export interface DesiredState {
  claims?: Claim[];
  /** `first` is decided before the claims, and `last` after them. */
  first?: DirectClaim[];
  last?: DirectClaim[];
  /** Maps a receipt's owner that has no claim in this run to itself (the default), another owner, or none. */
  ownerAfter?: (owner: Owner, receipt: Receipt) => Owner | undefined;
  /** Receipts from elsewhere, such as a team's lock file. They win over this machine's. */
  inherited?: Receipt[];
  /** Take a server's entry out even if it was there before mcprig. */
  dropsAdopted?: (receipt: Receipt) => boolean;
  /** Remove the whole entry, including the user's changes to it, as if it were hand-made. */
  discards?: (receipt: Receipt) => boolean;
  /** Overwrite hand edits, whatever the run's permissions. */
  overwrites?: boolean;
}

/** The planner. `desiredAfter` is asked again whenever an error has ruled a client out. */
export function planFor(
  context: Context,
  label: string,
  earlier: Diagnostic[],
  desiredAfter: (errors: Diagnostic[]) => DesiredState,
): Promise<Plan> {
  return buildPlan(context, label, earlier, (errors) => reconcile(context, desiredAfter(errors), failedIn(errors)));
}

/** The steps that take the machine from its receipts to the desired state: removals first, and of those the newest first. */
function reconcile(context: Context, desired: DesiredState, hasFailed: HasFailed): Pending[] {
  const { claims: all = [], ownerAfter = (owner) => owner, overwrites = may(context, 'overwrite') } = desired;
  const { inherited = [], first = [] } = desired;
  const stored = receiptsByKey(context);
  const receipts = withInherited(context, [
    ...inherited,
    ...renamedReceipts(context, first, withInherited(context, inherited)),
  ]);
  // The journal must say what this machine's receipts were, so that `undo` brings those back.
  const asStored = (key: string, step: Step): Step =>
    receipts === stored ? step : { ...step, receipt: { before: stored.get(key), after: step.receipt?.after } };
  const direct = (list: DirectClaim[] = []): Pending[] =>
    list.map((claim) => ({
      place: claim.place,
      clients: claim.clients,
      decide: (tree) =>
        decideDirect(
          claim,
          tree,
          claim.releases || claim.written !== undefined ? stored.get(makeReceiptKey(context, claim)) : undefined,
        ),
    }));
  const claims = groupBy(
    all.filter(({ owner }) => !hasFailed(owner)),
    (claim) => makeReceiptKey(context, claim),
  );
  const peers = groupBy<Target>([...all, ...receipts.values()], ({ kind }) => kind);
  const against = (tree: Tree, { kind }: Target): DecideContext => ({
    tree,
    overwrites,
    peers: peers.get(kind) ?? [],
    firstStep: (receipt) => findFirstStep(context, receipt),
  });
  const remaining = (receipt: Receipt | undefined): Owner[] =>
    receipt?.owners.flatMap((owner) => (hasFailed(owner) ? [owner] : (ownerAfter(owner, receipt) ?? []))) ?? [];

  const unwanted = [...receipts].reverse().flatMap(([key, receipt]): Pending[] => {
    const owners = claims.has(key) ? receipt.owners : remaining(receipt);
    const gone = ownersNotIn(receipt.owners, owners);
    if (gone.length === 0) return [];
    const { name, place } = receipt;
    const isDiscarded =
      (findOwningServer(receipt) !== undefined || receipt.kind === 'skill') && desired.discards?.(receipt) === true;
    const putBack = !isDiscarded && (!desired.dropsAdopted?.(receipt) || findOwningServer(receipt) !== name);
    const decide = (tree: Tree): Step =>
      owners.length > 0
        ? keepStep(receipt, { ...receipt, owners })
        : decideUnwanted(receipt, putBack, { ...against(tree, receipt), ...(isDiscarded && { overwrites: true }) });
    const parked = owners.length === 0 && (!receipt.adopted || !putBack) && parkedEntries(context).get(key);
    return [
      { place, clients: listOwnerClients(gone), decide: (tree) => asStored(key, decide(tree)) },
      ...direct(parked ? [copyClaim(parked, undefined)] : []),
    ];
  });

  const wanted = [...claims].flatMap(([key, sharers]): Pending[] => {
    const claim = sharers[0] as Claim;
    const receipt = receipts.get(key);
    const own = uniqueBy(
      sharers.map(({ owner }) => owner),
      ({ setup, client }) => `${setup} ${client}`,
    );
    const others = ownersNotIn(remaining(receipt), own);
    const isRival = ({ setup: id }: Owner): boolean => {
      const other = setupsById(context.state).get(id);
      return id !== claim.owner.setup && !(other && areSiblings(other, claim.setup));
    };
    const rivals = kinds[claim.kind].exclusive ? others.filter(isRival) : [];
    const owners = [...ownersNotIn(others, rivals), ...own];
    const decide = (tree: Tree): Step => {
      const rival = setupsById(context.state).get(rivals[0]?.setup ?? '');
      if (rival && !may(context, 'take-over') && (!rival.project || context.exists(rival.project)))
        throw ownershipFailure(context.host, rival, `"${claim.name}" in ${tilde(context.host, claim.place.file)}`);
      if (claim.isHeld) return decideHeld(claim, receipt, owners);
      return decideWanted(claim, receipt, owners, against(tree, claim));
    };
    return [
      ...direct(sharers.flatMap(({ switching }) => switching ?? [])),
      { place: claim.place, clients: listOwnerClients(own), decide: (tree) => asStored(key, decide(tree)) },
    ];
  });

  return [...direct(first), ...unwanted, ...wanted, ...direct(desired.last)];
}

/** A renamed entry's receipt moves with it. What was there before mcprig had the old name, so the new one counts as mcprig's own. */
function renamedReceipts(context: Context, claims: DirectClaim[], receipts: Map<string, Receipt>): Receipt[] {
  return claims.flatMap(({ kind, name, place, path, value, renames }) => {
    const receipt = kind === 'server' && renames && receipts.get(makeReceiptKey(context, { place, path: renames }));
    if (!receipt) return [];
    const isNamed = valueAt(receipt.value, ['name']) !== undefined;
    const written = isNamed ? (withValue(receipt.value, ['name'], valueAt(value, ['name'])) as Json) : receipt.value;
    return [{ ...receipt, name, path, value: written, adopted: undefined, replaced: undefined, run: undefined }];
  });
}

export function ownersNotIn(owners: Owner[], others: Owner[]): Owner[] {
  return owners.filter((owner) => !others.some((other) => sameOwner(owner, other)));
}

function findFirstStep(context: Context, receipt: Receipt): JournalStep | undefined {
  return receipt.run ? stepsOfRun(context, receipt.run).get(makeReceiptKey(context, receipt)) : undefined;
}

/** A journal's steps, by the key of the receipt that each made. */
const stepsOfRun = memoize((context: Context, run: string) => {
  const steps = tryReadJournal(context.host, context.state, run)?.steps ?? [];
  return new Map(
    steps
      .toReversed()
      .flatMap((each) =>
        each.step.receipt?.after ? [[makeReceiptKey(context, each.step.receipt.after), each] as const] : [],
      ),
  );
});
