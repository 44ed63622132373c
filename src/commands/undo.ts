import { addCustomClients } from '../clients/custom.ts';
import { Failure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import type { Operation } from '../pipeline/operation.ts';
import { tryReadJournal } from '../store/journal.ts';

/** Undoes the last change. `recovered` is an interrupted run that has just been rolled back. */
export function undoOperation({ host, state }: Context, recovered?: string): Operation {
  // The interrupted run was the last one. An interrupted undo is done again.
  const id = recovered && recovered !== 'undo' ? undefined : state.history.at(-1)?.id;
  if (!id) return { label: 'undo', desired: {} };
  const journal = tryReadJournal(host, state, id);
  if (!journal) {
    const fix = 'Use `mcprig remove`, or restore a backup by hand. To forget that run: mcprig setup --all';
    throw new Failure('lost-journal', 'The journal of the last run is gone or damaged, so it cannot be undone.', fix);
  }
  for (const { before } of journal.setups) addCustomClients(before?.manifest.customClients);
  const joins = state.history.at(-2)?.id === journal.joins ? journal.joins : undefined;
  const joined =
    joins === undefined ? undefined : { id: joins, steps: tryReadJournal(host, state, joins)?.steps ?? [] };
  return { label: 'undo', desired: { reversal: { journal: { ...journal, id }, joined } } };
}
