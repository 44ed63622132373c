import type { Diagnostic } from '../host/diagnostic.ts';
import { difference, isError, note } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { hasErasedSecret } from '../secrets/eraser.ts';
import type { Journal, JournalStep } from '../store/journal.ts';
import { writes } from '../store/step.ts';
import { decideReversal } from './decide.ts';
import { buildPlan, type Plan } from './plan.ts';

/** A run to take back. `joined` is the run just before it, if the two belong together. */
export interface Reversal {
  journal: Journal;
  joined?: { id: string; steps: JournalStep[] };
}

/** The steps that reverse a run, in the files as they are now. */
export async function planReversal(
  context: Context,
  { journal, joined }: Reversal,
  earlier: Diagnostic[],
): Promise<Plan> {
  const overwrites = may(context, 'overwrite');
  const planSteps = (steps: JournalStep[]): Promise<Plan> =>
    buildPlan(context, 'undo', earlier, () =>
      steps.toReversed().map((each) => ({
        place: each.step.place,
        clients: each.step.clients,
        decide: (tree) => decideReversal(each, journal.id, { tree, overwrites }),
      })),
    );
  const steps = [...(joined?.steps ?? []), ...journal.steps];
  const whole = await planSteps(steps);
  const isWhole = !whole.diagnostics.some(isError) && !whole.steps.some(({ action }) => action === 'edited');
  // An entry that stays still needs its secrets.
  const keepsSecrets = !isWhole && whole.steps.some(({ kind, action }) => kind === 'secret' && action !== 'edited');
  const plan = keepsSecrets ? await planSteps(steps.filter(({ step }) => step.kind !== 'secret')) : whole;
  return {
    ...plan,
    setups: isWhole ? journal.setups.map(({ id, before, after }) => ({ id, before: after, after: before })) : [],
    undoes: journal.id,
    joins: joined?.id,
    diagnostics: [
      ...plan.diagnostics,
      ...erasedNotes(journal, plan),
      note('info', 'reverses', `This reverses: mcprig ${journal.label}`),
    ],
  };
}

/** A run whose secret has since been deleted cannot be fully undone, unless the run only added things. */
function erasedNotes({ erased = [], steps }: Journal, plan: Plan): Diagnostic[] {
  const putsEntryBack = plan.steps.some(
    (step) =>
      step.kind !== 'secret' &&
      writes(step) &&
      step.after !== undefined &&
      /--secrets/.test(JSON.stringify(step.after)),
  );
  const replacedSecret = steps.some(({ step }) => step.kind === 'secret' && step.action !== 'add');
  if (
    !putsEntryBack &&
    !replacedSecret &&
    !plan.steps.some(({ after, action }) => action !== 'edited' && hasErasedSecret(after))
  )
    return [];
  return erased.map((label) =>
    difference(
      'secret-erased',
      `The earlier value of ${label} has been deleted, so it cannot be restored. To store a new value, see: mcprig secret set --help`,
    ),
  );
}
