import type { Json } from '../../formats/value.ts';
import { type Diagnostic, note } from '../../host/diagnostic.ts';
import type { Context } from '../../inventory/context.ts';
import { writes } from '../../store/step.ts';
import { decideWanted } from '../decide.ts';
import type { Drift } from '../drift.ts';
import type { Repair } from './repair.ts';

// What an earlier mcprig wrote stays while it works. Today's form is an optional step.

export const olderForm: Diagnostic = note(
  'info',
  'older-form',
  'it is as an earlier mcprig wrote it; this client now gets a better form.',
);

/** The claim and the step that give an untouched entry or hook today's form, if it has an older one. */
export async function renewalOf(context: Context, drift: Drift): Promise<Pick<Drift, 'claim' | 'step'> | undefined> {
  const { receipt, claim: kept } = drift;
  if (!kept.renewed || writes(drift.step)) return undefined;
  const claim = { ...kept.renewed, tag: kept.tag };
  const { document } = await context.open(receipt.place);
  const against = { tree: document, force: true, peers: [], firstStep: () => undefined };
  return { claim, step: decideWanted(claim, receipt, receipt.owners, against) };
}

export async function inTodaysForm(
  context: Context,
  base: Repair,
  drift: Drift | undefined,
): Promise<Repair | undefined> {
  const step = drift && base.issues.length === 0 ? (await renewalOf(context, drift))?.step : undefined;
  return step && { ...base, issues: [olderForm], value: step.after as Json, receipt: step.receipt?.after };
}
