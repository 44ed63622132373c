import { decideAgain, hookKeysOf } from '../engine/decide.ts';
import { isSelected, type Run } from '../engine/run.ts';
import type { Receipt, Setup } from '../engine/state.ts';
import type { Step } from '../engine/step.ts';
import { exists } from '../host/read.ts';

export interface Drift {
  receipt: Receipt;
  setup: Setup;
  /** The step that makes it stand again: `add` if it is missing, `update` if it was edited. */
  step: Step;
}

/** What mcprig wrote and is no longer there as written. Files that cannot be read are reported elsewhere. */
export async function driftOf(run: Run, isOfInterest: (receipt: Receipt) => boolean): Promise<Drift[]> {
  const { receipts, setups } = run.state;
  const ourHooks = hookKeysOf(receipts);
  const drifts: Drift[] = [];
  for (const receipt of receipts.filter(isOfInterest)) {
    const setup = setups.find(({ id }) => id === receipt.owners[0]?.setup);
    const isInReach =
      setup && (run.options.scope ?? setup.scope) === setup.scope && exists(setup.project ?? run.host.home);
    if (!isInReach || !receipt.owners.some(({ client }) => isSelected(run.options, client))) continue;
    const step = await run
      .open(receipt.place)
      .then(({ document }) => decideAgain(receipt, setup, { document, force: true, ourHooks }))
      .catch(() => undefined);
    if (step?.edits.length) drifts.push({ receipt, setup, step });
  }
  return drifts;
}
