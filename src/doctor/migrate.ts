import path from 'node:path';
import * as z from 'zod/mini';
import { buildPlan, decided } from '../engine/plan.ts';
import { prove } from '../engine/prove.ts';
import { hasFailed, note, type Run } from '../engine/run.ts';
import { keyOf } from '../engine/state.ts';
import type { Work } from '../engine/work.ts';
import { decode } from '../formats/encoding.ts';
import { shortId } from '../formats/ids.ts';
import { equal, type Json } from '../formats/value.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import { MiB, readBytes } from '../host/read.ts';
import { keepCopy, selfLauncher } from '../launch/self.ts';
import { type Finding, publicStep } from './findings.ts';

const savedPlan = z.object({
  schemaVersion: z.literal(1),
  cwd: z.optional(z.string()),
  manifest: z.optional(z.string()),
  steps: z.array(
    z.object({
      id: z.string(),
      file: z.string(),
      pointer: z.string(),
      sha256: z.string(),
      optional: z.optional(z.boolean()),
      after: z.unknown(),
    }),
  ),
});

/** What `migrate plan --json` printed. It only chooses steps; their content is worked out again. */
export type SavedPlan = z.infer<typeof savedPlan>;

export function readPlan(host: Host, given: string): SavedPlan {
  const file = path.resolve(host.cwd, given);
  const bytes = readBytes(file, 16 * MiB, tilde(host, file));
  const fix = 'Write one with: mcprig migrate plan --json > plan.json';
  if (!bytes) throw usageFailure(`There is no plan at ${tilde(host, file)}.`, fix);
  try {
    return savedPlan.parse(JSON.parse(decode(bytes).text));
  } catch {
    throw usageFailure(`${tilde(host, file)} is not a plan that this mcprig can read.`, fix);
  }
}

/** The findings of a reviewed plan that are still as reviewed. A stale one is a problem; one that is done is skipped. */
export function stillPlanned(run: Run, findings: Finding[], plan: SavedPlan, ids: string[]): Finding[] {
  return plan.steps.flatMap((saved) => {
    if (ids.length > 0 ? !ids.includes(saved.id) : saved.optional) return [];
    const finding = findings.find(({ id }) => id === saved.id);
    const now = finding && publicStep(run, finding);
    if (finding?.sha256 === saved.sha256 && equal(now?.after, saved.after)) return [finding];
    const outcomes = plan.steps.filter(
      (other) => other.file === saved.file && other.pointer === saved.pointer && (other.optional || other === saved),
    );
    // A repaired hook or rule is no finding any more; a server's entry always is one.
    const isDone = now
      ? outcomes.some((other) => equal(now.before, other.after))
      : run.state.receipts.some((receipt) => shortId(keyOf(receipt)) === saved.id && receipt.kind !== 'server');
    const what = `Step ${saved.id} (${finding?.label ?? saved.pointer})`;
    if (isDone) note(run, 'info', `${what} is already done.`);
    else
      run.problems.push({
        setup: saved.id,
        failure: new Failure(
          `${what} is stale: its entry or its repair changed after the plan was made.`,
          'It was left alone. Review it again with: mcprig migrate plan',
        ),
      });
    return [];
  });
}

/** Makes these repairs, each only if its server then starts. */
export function migrateWork(run: Run, chosen: Finding[]): Work {
  const findings = chosen.filter(({ id }) => !chosen.some((other) => other.extends === id && other.issues.length > 0));
  for (const { label, issues } of findings) {
    for (const { kind, detail } of issues) {
      if (kind === 'variable-conflict' || kind === 'blocked')
        run.notes.push({ level: 'warn', text: `${label}: ${detail}`, differs: true });
    }
  }
  const due = (): Finding[] =>
    findings.filter(
      ({ id, step }) => step.edits.length > 0 && !step.clients.some((client) => hasFailed(run, { setup: id, client })),
    );
  return {
    plan: () =>
      buildPlan(run, 'migrate apply', () =>
        due().flatMap(({ step, secrets }) => [...secrets.flatMap((each) => each.step ?? []), step].map(decided)),
      ),
    async probe() {
      const self = selfLauncher(run.host);
      if (
        due().some(({ step }) => JSON.stringify(step.after).includes(JSON.stringify(self.args.at(-1) ?? self.command)))
      )
        await keepCopy(run.host, self);
      const subjects = due().flatMap(({ id, entries, step }) =>
        entries.map((entry) => ({
          name: entry.name,
          setup: id,
          stored: { ...entry, value: step.after as Json },
          portable: entry.scope === 'project',
        })),
      );
      const unsaved = new Map(due().flatMap(({ secrets }) => secrets.map(({ id, file }) => [id, file] as const)));
      return prove(run, subjects, unsaved);
    },
  };
}
