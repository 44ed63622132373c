import { equal, unique } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import type { Rendered } from '../plan/draft.ts';
import type { Plan } from '../plan/plan.ts';
import { ownersNotIn } from '../plan/reconcile.ts';
import { type Journal, UNDO_DEPTH } from '../store/journal.ts';
import { findRivals, ownershipFailure, setupLabel, setupsById } from '../store/setups.ts';
import { makeReceiptKey, type Receipt, type State } from '../store/state.ts';
import { writes } from '../store/step.ts';

interface Outcome {
  plan: Plan;
  journal: Journal;
  written: { real: string; rendered: Rendered }[];
  /** Nothing in the run failed. */
  isClean: boolean;
}

/** Whether a plan that writes no client's file still has something to remember. */
export function changesState(plan: Plan): boolean {
  const changes = [...plan.setups, ...plan.steps.flatMap((step) => step.receipt ?? [])];
  return (
    Boolean(plan.undoes ?? plan.ignores ?? plan.lostRuns?.length) ||
    changes.some(({ before, after }) => !sameStored(before, after))
  );
}

/** A run that committed after this one was planned is fine, unless it changed the same setup or took its names. */
export function assertUnchanged({ host, state: planned }: Context, state: State, plan: Plan): void {
  if (state.lastRun === planned.lastRun) return;
  const overtaken = (what: string): Failure =>
    new Failure('overtaken', `Another mcprig run changed ${what} meanwhile.`, 'Run the command again.');
  if (plan.undoes && state.history.at(-1)?.id !== plan.undoes) throw overtaken('the undo history');
  const involved = new Set(plan.setups.map(({ id }) => id));
  for (const { id, before, after } of plan.undoes ? [] : plan.setups) {
    const now = setupsById(state).get(id);
    const any = now ?? before;
    if (any && !sameStored(now, before) && !sameStored(now, after))
      throw overtaken(`the manifest "${setupLabel(host, any)}"`);
    const taken = after && findRivals(state, after).find(({ rival }) => !involved.has(rival.id));
    if (taken) throw ownershipFailure(host, taken.rival, `The server "${taken.names[0]}"`);
  }
}

/** The receipts after a run. Changes are merged into the state as it is now, not as it was when planning. */
export function nextState(context: Context, state: State, outcome: Outcome): State {
  const { plan, journal, written, isClean } = outcome;
  const receipts = nextReceipts(context, state, outcome);
  const owning = new Set(receipts.flatMap(({ owners }) => owners.map(({ setup }) => setup)));
  const setups = new Map(setupsById(state));
  for (const { id, after } of plan.setups) {
    // A failed run does not record a setup that owns nothing. A removed setup stays while it still owns something.
    if (after && (owning.has(id) || isClean)) setups.set(id, after);
    else if (!after && !owning.has(id)) setups.delete(id);
  }

  const created = { ...state.created };
  for (const { real, rendered } of written) {
    const { containers, file, blank, empties, placeholders, locals } = rendered.created;
    const isBare = containers.length === 0 && !file && !blank && !empties?.length && !placeholders && !locals?.length;
    if (rendered.deleted || isBare) delete created[real];
    else created[real] = rendered.created;
  }

  const needs = unique(journal.steps.flatMap(({ step }) => step.receipt?.before?.run ?? []));
  const isWhole = isClean && !plan.steps.some((step) => step.action === 'edited');
  const lostRuns = [...(state.lostRuns ?? []), ...(plan.lostRuns ?? [])];
  const earlier = state.history.filter(
    ({ id }) => !lostRuns.includes(id) && !(plan.undoes && isWhole && [plan.undoes, plan.joins].includes(id)),
  );
  const history = [...earlier, ...(written.length > 0 && !plan.undoes ? [{ id: journal.id, needs }] : [])].slice(
    -UNDO_DEPTH,
  );
  const ignored = { ...state.ignored, ...plan.ignores };
  const keptOut = plan.keptOut?.length ? unique([...(state.keptOut ?? []), ...plan.keptOut]) : state.keptOut;
  const known = {
    ...state,
    setups: [...setups.values()],
    receipts,
    created,
    history,
    ignored,
    keptOut,
    lastRun: journal.id,
  };
  return lostRuns.length > 0 ? { ...known, lostRuns } : known;
}

function nextReceipts(context: Context, state: State, { plan, journal }: Outcome): Receipt[] {
  const receipts = new Map(state.receipts.map((receipt) => [makeReceiptKey(context, receipt), receipt]));
  for (const { step } of journal.steps) {
    const { before, after } = step.receipt ?? {};
    const either = after ?? before;
    if (!either) continue;
    const key = makeReceiptKey(context, either);
    const current = receipts.get(key);
    const owners = [
      ...ownersNotIn(current?.owners ?? [], [...(before?.owners ?? []), ...(after?.owners ?? [])]),
      ...(after?.owners ?? []),
    ];
    const firstRun = after?.run ?? (plan.undoes ? undefined : writes(step) ? journal.id : current?.run);
    if (owners.length === 0) receipts.delete(key);
    else receipts.set(key, { ...(after ?? current ?? either), owners, run: after ? firstRun : current?.run });
  }
  return [...receipts.values()];
}

/** Compares two values as they would be stored in JSON, where an undefined field is absent. */
function sameStored(a: unknown, b: unknown): boolean {
  return equal(JSON.parse(JSON.stringify(a ?? null)), JSON.parse(JSON.stringify(b ?? null)));
}
