import { equal, unique } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { type Journal, UNDO_DEPTH } from './journal.ts';
import type { Plan } from './plan.ts';
import type { Run } from './run.ts';
import { keyOf, type Owner, type State, sameOwner, setupLabel } from './state.ts';
import type { Draft } from './step.ts';

interface Outcome {
  plan: Plan;
  journal: Journal;
  landings: { real: string; draft: Draft }[];
}

/** Whether a plan that writes no client's file still has something to remember. */
export function changesState(plan: Plan): boolean {
  const changes = [...plan.setups, ...plan.steps.flatMap((step) => step.receipt ?? [])];
  return (plan.undoes ?? plan.ignores) !== undefined || changes.some(({ before, after }) => !sameStored(before, after));
}

/** Another run may have committed since this one was planned. That is fine, unless it changed the same set-up. */
export function assertUnchanged(host: Host, state: State, plan: Plan): void {
  const overtaken = (what: string): Failure =>
    new Failure(`Another mcprig run changed ${what} meanwhile. Nothing was changed.`, 'Run the command again.');
  if (plan.undoes && state.history.at(-1)?.id !== plan.undoes) throw overtaken('what there is to undo');
  for (const { id, before, after } of plan.undoes ? [] : plan.setups) {
    const now = state.setups.find((setup) => setup.id === id);
    const any = now ?? before;
    if (any && !sameStored(now, before) && !sameStored(now, after))
      throw overtaken(`the set-up "${setupLabel(host, any)}"`);
  }
}

/** The receipts after a run. Changes are merged into the state as it is now, not as it was when planning. */
export function nextState(run: Run, state: State, { plan, journal, landings }: Outcome): State {
  const receipts = new Map(state.receipts.map((receipt) => [keyOf(receipt), receipt]));
  const has = (owners: Owner[] | undefined, owner: Owner): boolean =>
    owners?.some((other) => sameOwner(owner, other)) ?? false;
  for (const { step } of journal.steps) {
    const { before, after } = step.receipt ?? {};
    const either = after ?? before;
    if (!either) continue;
    const current = receipts.get(keyOf(either));
    const others = current?.owners.filter((owner) => !has(before?.owners, owner) && !has(after?.owners, owner)) ?? [];
    const owners = [...others, ...(after?.owners ?? [])];
    const firstRun =
      after?.run ?? (step.edits.length > 0 && !plan.undoes ? journal.id : plan.undoes ? undefined : current?.run);
    if (owners.length === 0) receipts.delete(keyOf(either));
    else receipts.set(keyOf(either), { ...(after ?? current ?? either), owners, run: after ? firstRun : current?.run });
  }

  const setups = new Map(state.setups.map((setup) => [setup.id, setup]));
  for (const { id, after } of plan.setups) {
    const ownsSomething = [...receipts.values()].some((receipt) => receipt.owners.some((owner) => owner.setup === id));
    // A set-up that nothing came of is not remembered; one that still owns something is not forgotten.
    if (after && (ownsSomething || run.problems.length === 0)) setups.set(id, after);
    else if (!after && !ownsSomething) setups.delete(id);
  }

  const created = { ...state.created };
  for (const { real, draft } of landings) {
    const isBare = draft.created.containers.length === 0 && !draft.created.file && !draft.created.blank;
    if (draft.deleted || isBare) delete created[real];
    else created[real] = draft.created;
  }

  const needs = unique(journal.steps.flatMap(({ step }) => step.receipt?.before?.run ?? []));
  const isWhole = run.problems.length === 0 && !plan.steps.some((step) => step.action === 'edited');
  const history = plan.undoes
    ? state.history.filter(({ id }) => id !== plan.undoes || !isWhole)
    : [...state.history, ...(landings.length > 0 ? [{ id: journal.id, needs }] : [])].slice(-UNDO_DEPTH);
  const ignored = { ...state.ignored, ...plan.ignores };
  return {
    ...state,
    setups: [...setups.values()],
    receipts: [...receipts.values()],
    created,
    history,
    ignored,
    lastRun: journal.id,
  };
}

/** Equal once stored, where an undefined field is an absent one. */
function sameStored(a: unknown, b: unknown): boolean {
  return equal(JSON.parse(JSON.stringify(a ?? null)), JSON.parse(JSON.stringify(b ?? null)));
}
