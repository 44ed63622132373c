import type { Diagnostic } from '../host/diagnostic.ts';
import { difference, isError, note } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import type { Operation } from '../pipeline/operation.ts';
import { decideReversal } from '../plan/decide.ts';
import { buildPlan, emptyPlan, type Plan } from '../plan/plan.ts';
import { hasErasedSecret } from '../secrets/eraser.ts';
import type { Journal } from '../store/journal.ts';
import { type JournalStep, survivingJournal } from '../store/journal.ts';
import { writes } from '../store/step.ts';

/** Reverses the last run that wrote, in the files as they are now. `recovered` is a run that has just been taken back. */
export function undoOperation(context: Context, recovered?: string): Operation {
  const { host, state, options } = context;
  return {
    async plan(earlier) {
      // The interrupted run was the last one. An interrupted undo is done again.
      const id = recovered && recovered !== 'undo' ? undefined : state.history.at(-1)?.id;
      if (!id) return emptyPlan('undo');
      const journal = survivingJournal(host, state, id);
      if (!journal) {
        const fix = 'Use `mcprig remove`, or restore a backup by hand. To forget that run: mcprig setup --all';
        throw new Failure(
          'lost-journal',
          'The journal of the last run is gone or damaged, so it cannot be undone.',
          fix,
        );
      }
      const planOf = (steps: JournalStep[]): Promise<Plan> =>
        buildPlan(context, 'undo', earlier, () =>
          steps.toReversed().map((each) => ({
            place: each.step.place,
            clients: each.step.clients,
            decide: (tree) => decideReversal(each, id, { tree, force: options.force }),
          })),
        );
      const joins = state.history.at(-2)?.id === journal.joins ? journal.joins : undefined;
      const steps = [...((joins && survivingJournal(host, state, joins)?.steps) || []), ...journal.steps];
      const whole = await planOf(steps);
      const isWhole = !whole.diagnostics.some(isError) && !whole.steps.some(({ action }) => action === 'edited');
      // An entry that stays still needs its secrets.
      const keepsSecrets = !isWhole && whole.steps.some(({ kind, action }) => kind === 'secret' && action !== 'edited');
      const plan = keepsSecrets ? await planOf(steps.filter(({ step }) => step.kind !== 'secret')) : whole;
      return {
        ...plan,
        setups: isWhole ? journal.setups.map(({ id, before, after }) => ({ id, before: after, after: before })) : [],
        undoes: id,
        joins,
        diagnostics: [
          ...plan.diagnostics,
          ...erasedNotes(journal, plan),
          note('info', 'reverses', `This reverses: mcprig ${journal.label}`),
        ],
      };
    },
  };
}

/** A run whose secret has been deleted since cannot be taken back whole, unless all that it did was to add. */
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
      `The earlier value of ${label} has been deleted, so it does not come back. To store one, see: mcprig secret set --help`,
    ),
  );
}
