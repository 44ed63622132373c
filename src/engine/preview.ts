import { diffLines } from '../formats/diff.ts';
import { read } from '../formats/edit.ts';
import { redact, secretsIn } from '../formats/secrets.ts';
import { isMap, type Json, leaves, valueAt } from '../formats/value.ts';
import { tilde } from '../host/host.ts';
import type { Plan } from './plan.ts';
import type { Run } from './run.ts';
import type { Draft } from './step.ts';

const SMALL_FILE = 256 * 1024;

/** A plan as a unified diff, with no secret in it: neither ours nor one in a neighbouring entry. */
export function previewOf(run: Run, plan: Pick<Plan, 'drafts'>): string[] {
  return [...plan.drafts.values()].flatMap((draft) => {
    const { snapshot, document, deleted, performed } = draft;
    if (document.text === snapshot.document.text) return [];
    const shown = tilde(run.host, snapshot.place.file);
    const header = [`--- ${snapshot.bytes ? shown : '/dev/null'}`, `+++ ${deleted ? '/dev/null' : shown}`];
    if (snapshot.place.secret)
      return [...header, ...performed.map(({ step }) => `# the secret ${step.name}; values are not shown`)];
    const hidden = [...run.secrets, ...hiddenIn(draft)];
    return [...header, ...diffLines(snapshot.document.text, document.text, (line) => redact(line, hidden))];
  });
}

/** Every variable and header near the change, except the values that we write ourselves. */
function hiddenIn({ snapshot, performed }: Draft): string[] {
  const { document } = snapshot;
  const steps = performed.map(({ step }) => step);
  const safely = (look: () => Json | undefined): Json | undefined => {
    try {
      return look();
    } catch {
      return undefined; // A duplicate key in a part that we do not edit; the patterns still apply to it.
    }
  };
  // In a huge file, the containers that we edit hold all that a few lines of context can reach.
  const whole = document.text.length <= SMALL_FILE ? safely(() => document.get([])) : undefined;
  const near = whole ? [whole] : steps.map((step) => safely(() => read(document, step.path.slice(0, -1))));
  const ours = steps.flatMap((step) => [step.receipt?.before?.value, step.receipt?.after?.value]);
  const own = ours.flatMap((value) => (isMap(value) ? leaves(value).map((path) => valueAt(value, path)) : []));
  const values = [...near, ...steps.flatMap((step) => [step.before, step.after])];
  return values.flatMap((value) => [
    ...secretsIn(value, true).filter((each) => !own.includes(each)),
    ...secretsIn(value, false),
  ]);
}
