import path from 'node:path';
import * as z from 'zod/mini';
import { decode } from '../formats/encoding.ts';
import { shortId } from '../formats/ids.ts';
import { equal, groupBy } from '../formats/value.ts';
import { note, type Staged, staged, toDiagnostic } from '../host/diagnostic.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { MiB, readBytes } from '../host/read.ts';
import { type Context, receiptsByKey } from '../inventory/context.ts';
import { findOwningServer } from '../kinds/registry.ts';
import { withoutSecretsIds } from '../secrets/file.ts';
import { type Finding, publicStep } from '../transform/migrate/findings.ts';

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

/** The findings of a reviewed plan that are still as reviewed. A stale one is an error; one that is done is skipped. */
export function stillPlanned(context: Context, findings: Finding[], plan: SavedPlan, ids: string[]): Staged<Finding[]> {
  const byId = new Map(findings.map((finding) => [finding.id, finding]));
  const byPlace = groupBy(plan.steps, ({ file, pointer }) => file + pointer);
  const chosen = plan.steps.filter((saved) => (ids.length > 0 ? ids.includes(saved.id) : !saved.optional));
  return staged<Finding>(
    chosen.map((saved) => {
      const finding = byId.get(saved.id);
      const now = finding && publicStep(finding);
      if (finding && now?.sha256 === saved.sha256 && isSameRepair(now.after, saved.after)) return finding;
      const outcomes = (byPlace.get(saved.file + saved.pointer) ?? []).filter(
        (other) => other.optional || other === saved,
      );
      // A repaired hook or rule no longer has a finding, whereas a server entry always has one.
      const isDone = now
        ? outcomes.some((other) => isSameRepair(now.before, other.after))
        : otherReceiptIds(context).has(saved.id);
      const what = `Step ${saved.id} (${finding?.label ?? saved.pointer})`;
      if (isDone) return note('info', 'already-done', `${what} is already done.`);
      const message = `${what} is stale: its entry or its repair changed after the plan was made.`;
      return toDiagnostic(
        new Failure('stale-step', message, 'It was left alone. Review it again with: mcprig migrate plan'),
        { setup: saved.id },
      );
    }),
  );
}

function isSameRepair(a: unknown, b: unknown): boolean {
  const [x, y] = [a, b].map((value) => JSON.parse(withoutSecretsIds(JSON.stringify(value ?? null))));
  return equal(x, y);
}

const otherReceiptIds = memoize(
  (context: Context) =>
    new Set(
      [...receiptsByKey(context)].flatMap(([key, receipt]) =>
        findOwningServer(receipt) === receipt.name ? [] : [shortId(key)],
      ),
    ),
);
