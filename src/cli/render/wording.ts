import { oneLine } from '../../formats/words.ts';
import type { Change, ClientResult, Result } from '../../pipeline/result.ts';
import type { Action } from '../../store/step.ts';
import type { Terminal } from './terminal.ts';

export function explainSkippedChange(left: Change['left']): string {
  if (left?.cause === 'lost-journal')
    return 'cannot be restored to its state before mcprig changed it, since the journal of that run is lost';
  if (left?.cause === 'erased-secret') return 'cannot be put back, since it held a secret that has been deleted';
  if (left?.cause === 'own-value') return 'already has a different list of your own';
  return left?.cause === 'added'
    ? `was edited by hand (you added ${oneLine(left.keys.join(', '))})`
    : 'was edited by hand';
}

export function sign(terminal: Terminal, status: Exclude<ClientResult['status'], 'failed'>): string {
  if (status === 'skipped') return terminal.paint('dim', '–');
  return status === 'differs' ? terminal.paint('yellow', '!') : terminal.paint('green', '✔');
}

export const verbs: Record<Result['mode'], Partial<Record<Action, string>>> = {
  apply: { add: 'added', update: 'updated', adopt: 'merged', remove: 'removed', restore: 'put back' },
  'dry-run': {
    add: 'would add',
    update: 'would update',
    adopt: 'would merge',
    remove: 'would remove',
    restore: 'would put back',
  },
  check: {
    add: 'missing',
    update: 'out of date',
    adopt: 'different',
    remove: 'no longer wanted',
    restore: 'no longer wanted',
  },
};
