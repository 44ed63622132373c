import { clientById } from '../clients/registry.ts';
import { TextError } from '../formats/syntax.ts';
import { groupBy, isMap } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { memoize } from '../host/memo.ts';
import { type Context, isSelected } from '../inventory/context.ts';
import { parkedEntries } from '../inventory/parked.ts';
import type { Claim, Target } from '../kinds/kind.ts';
import { usuallyImplied } from '../kinds/merge.ts';
import { withEntryForms } from '../resolve/entry-references.ts';
import { requestAgain } from '../resolve/remembered.ts';
import { forClients, resolveSetup } from '../resolve/resolve.ts';
import { clientsServed, listSetupReceipts } from '../store/setups.ts';
import { listOwnerClients, makeReceiptKey, type Owner, type Receipt, type Setup } from '../store/state.ts';
import type { Step } from '../store/step.ts';
import { collectClaims } from './claims.ts';
import { decideWanted } from './decide.ts';

/** How a value that mcprig wrote compares with what its manifest wants now. */
export interface Drift {
  receipt: Receipt;
  setup: Setup;
  claim: Claim;
  /** What `setup --force` would do: `keep`, `add` if it is missing, or `update`, with `handEdits` if the user changed it. */
  step: Step;
}

/**
 * Compares everything mcprig wrote with the current manifests, as `setup --check` does, keyed by receipt. If a manifest
 * cannot be resolved, its receipts are used instead. Unreadable files are reported elsewhere.
 */
export const findDrift: (context: Context) => Promise<Map<string, Drift>> = memoize(async (context: Context) => {
  const { host, state, options } = context;
  const inReach = state.setups.filter(
    (setup) => (options.scope ?? setup.scope) === setup.scope && context.exists(setup.project ?? host.home),
  );
  const drifts = new Map<string, Drift>();
  const peers = groupBy<Target>(state.receipts, ({ kind }) => kind);
  for (const setup of inReach) {
    const wanted = new Map((await wantedBy(context, setup)).map((claim) => [makeReceiptKey(context, claim), claim]));
    for (const receipt of listSetupReceipts(state, setup.id)) {
      const key = makeReceiptKey(context, receipt);
      const [owner] = receipt.owners as [Owner];
      if (owner.setup !== setup.id || !receipt.owners.some(({ client }) => isSelected(options, client))) continue;
      const claim = wanted.get(key) ?? claimOfReceipt(receipt, setup);
      if (claim.isHeld || receipt.off || parkedEntries(context).has(key)) continue;
      try {
        const { document } = await context.open(receipt.place);
        const against = {
          tree: document,
          overwrites: true,
          peers: peers.get(receipt.kind) ?? [],
          firstStep: () => undefined,
        };
        const step = decideWanted(claim, receipt, receipt.owners, against);
        drifts.set(key, { receipt, setup, claim, step: { ...step, clients: listOwnerClients(receipt.owners) } });
      } catch (error) {
        if (!(error instanceof Failure || error instanceof TextError)) throw error;
      }
    }
  }
  return drifts;
});

export function isHandEdited({ step }: Drift): boolean {
  return step.handEdits?.cause === 'changed';
}

export function driftLabel({ receipt, step }: Drift): string {
  return `${receipt.kind} ${receipt.name} in ${step.clients.map((id) => clientById(id).name).join(', ')}`;
}

async function wantedBy(context: Context, setup: Setup): Promise<Claim[]> {
  const served = clientsServed(context.state, setup.id).map(clientById);
  const resolved = await requestAgain(context, setup)
    .then((request) => withEntryForms(context, forClients(request, served)))
    .then((detected) => resolveSetup(context, detected).value)
    .catch(() => undefined);
  return resolved ? (await collectClaims(context, resolved)).value : [];
}

function claimOfReceipt(receipt: Receipt, setup: Setup): Claim {
  const { value, owners } = receipt;
  const fields = isMap(value) ? { value, seed: {}, implied: usuallyImplied, absent: [] } : undefined;
  return { ...receipt, owner: owners[0] as Owner, setup, fields };
}
