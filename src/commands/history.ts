import { groupBy, unique } from '../formats/value.ts';
import type { Context } from '../inventory/context.ts';
import { createRedactor } from '../pipeline/output.ts';
import { tryReadJournal } from '../store/journal.ts';
import { writes } from '../store/step.ts';

/** A run that `undo` can reverse. */
export interface PastRun {
  id: string;
  time: string;
  /** Undefined if its journal is lost. */
  command?: string;
  clients: string[];
  files: string[];
}

/** Newest first, which is the order in which `undo` reverses them. */
export function pastRuns({ host, state }: Context): PastRun[] {
  const hidden = createRedactor(host);
  const runs = state.history.map(({ id }) => ({ id, journal: tryReadJournal(host, state, id) }));
  // A pack's files are stored in a separate run, which `undo` reverses together with the next run.
  const joined = groupBy(runs, (run) => runs.find(({ journal }) => journal?.joins === run.id)?.id ?? run.id);
  return [...joined].toReversed().map(([id, parts]) => {
    const journal = parts.at(-1)?.journal;
    const steps = parts.flatMap((part) => part.journal?.steps.map(({ step }) => step) ?? []).filter(writes);
    return {
      id,
      time: id.replace(/^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(\d{3})Z.*/, '$1-$2-$3T$4:$5:$6.$7Z'),
      command: journal && hidden(journal.label),
      clients: unique(steps.flatMap(({ clients }) => clients)),
      files: unique(steps.map(({ place }) => place.file)),
    };
  });
}
