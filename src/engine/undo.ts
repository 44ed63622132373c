import type { Document } from '../formats/document.ts';
import { read } from '../formats/edit.ts';
import { Failure } from '../host/failure.ts';
import { type JournalStep, readJournal } from './journal.ts';
import { buildPlan } from './plan.ts';
import { note, type Run } from './run.ts';
import { matches, reversed, type Step } from './step.ts';
import type { Work } from './work.ts';

/** Reverses the last run that wrote, in the files as they are now. */
export function undoWork(run: Run): Work {
  return {
    async plan() {
      const id = run.state.history.at(-1)?.id;
      const journal = id && readJournal(run.host, id);
      if (id && !journal)
        throw new Failure(
          'The journal of the last run is gone, so it cannot be undone.',
          'Use `mcprig remove`, or restore a backup by hand.',
        );
      if (!journal) return buildPlan(run, 'undo', () => []);
      const steps = journal.steps.toReversed();
      const plan = await buildPlan(run, 'undo', () =>
        steps.map((each) => ({
          place: each.step.place,
          clients: each.step.clients,
          decide: (document) => reverseNow(run, each, document),
        })),
      );
      note(run, 'info', `This reverses: mcprig ${journal.label}`);
      const isWhole = run.problems.length === 0 && !plan.steps.some((step) => step.action === 'edited');
      const setups = isWhole
        ? journal.setups.map(({ id, before, after }) => ({ id, before: after, after: before }))
        : [];
      return { ...plan, setups, undoes: journal.id };
    },
  };
}

function reverseNow(run: Run, { step, patches }: JournalStep, document: Document): Step {
  const back = reversed(step, patches);
  const entry = read(document, back.path);
  // Half an entry would be of no use, so nothing is put back into one that the user has deleted.
  const isGone = entry === undefined && back.before !== undefined && back.after !== undefined;
  const now = back.edits.map((edit) => ({ edit, found: read(document, edit.path) }));
  const due = isGone ? [] : now.filter(({ edit, found }) => !matches(back, found, edit.after));
  if (due.length === 0) return { ...back, action: 'keep', edits: [] };
  const isChanged = due.some(({ edit, found }) => !matches(back, found, edit.before));
  if (isChanged && !run.options.force) return { ...back, action: 'edited', edits: [], receipt: undefined };
  return { ...back, edits: due.map(({ edit, found }) => ({ ...edit, before: found })) };
}
