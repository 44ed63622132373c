import { clientById } from '../clients/registry.ts';
import type { Landing } from '../engine/commit.ts';
import type { Plan } from '../engine/plan.ts';
import type { Proof } from '../engine/prove.ts';
import { hasFailed, type Note, type Run } from '../engine/run.ts';
import type { Action, Step } from '../engine/step.ts';

export interface Outcome {
  plan: Plan;
  diff: string[];
  proofs: Proof[];
  landings: Landing[];
  declined?: boolean;
  /** The closing line of what was done besides editing files. */
  besides?: string;
}

export interface Change {
  action: Action;
  kind: Step['kind'];
  name: string;
  file: string;
  route?: string;
  backup?: string;
}

export interface ClientResult {
  id: string;
  name: string;
  status: 'changed' | 'unchanged' | 'differs' | 'skipped' | 'failed';
  changes: Change[];
  notes: Pick<Note, 'level' | 'text'>[];
}

/** A client's changes; with no client, those that serve the whole run. */
export function changesOf(run: Run, { plan, landings }: Outcome, client: string | undefined): Change[] {
  const own = plan.steps.filter((step) => (client ? step.clients.includes(client) : step.clients.length === 0));
  return own.flatMap((step): Change[] => {
    const change = { action: step.action, kind: step.kind, name: step.name, file: step.place.file };
    if (step.action === 'edited' || (run.options.mode !== 'apply' && step.edits.length > 0)) return [change];
    const landing = landings.find(({ steps }) => steps.includes(step));
    if (!landing) return [];
    const byCli =
      landing.cli && step.viaCli ? `${landing.cli.name} CLI${landing.cli.mended ? ', then file edit' : ''}` : undefined;
    return [{ ...change, route: byCli ?? 'file edit', backup: landing.backup }];
  });
}

/** What the run came to for one client; nothing if it had no part in it. */
export function clientResult(run: Run, { plan }: Outcome, id: string, changes: Change[]): ClientResult[] {
  const client = clientById(id);
  const notes = run.notes.filter((note) => note.client === id).map(({ level, text }) => ({ level, text }));
  const isInPlan = plan.steps.some((step) => step.clients.includes(id));
  const failed = run.problems.some((problem) => problem.client === id);
  if (!isInPlan && !failed && notes.length === 0) return [];
  const isChanged = run.options.mode === 'apply' && changes.some(({ action }) => action !== 'edited');
  if (isChanged && !hasFailed(run, { client: id })) {
    const isRemoval = changes.every(({ action }) => action === 'remove');
    notes.unshift({
      level: 'todo',
      text: (isRemoval && client.id !== 'claude-desktop' ? undefined : client.advice) ?? `Restart ${client.name}.`,
    });
  }
  const isSkipped = !isInPlan && notes.some(({ level }) => level === 'skip');
  const status = failed
    ? 'failed'
    : isChanged
      ? 'changed'
      : changes.length > 0
        ? 'differs'
        : isSkipped
          ? 'skipped'
          : 'unchanged';
  return [{ id, name: client.name, status, changes, notes }];
}
