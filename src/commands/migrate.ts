import { beginCommit, type Commit } from '../apply/commit.ts';
import { equal, unique } from '../formats/value.ts';
import { isError, type Staged } from '../host/diagnostic.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { installIn } from '../inventory/installs.ts';
import { scan, warnOfUnreadableFiles } from '../inventory/scan.ts';
import { withProbe } from '../kinds/switch.ts';
import type { Operation } from '../pipeline/operation.ts';
import { secretValues } from '../pipeline/operation.ts';
import { planRun } from '../pipeline/plan.ts';
import type { ServerChange } from '../plan/changes.ts';
import { emptyPlan } from '../plan/plan.ts';
import { renderDiff } from '../plan/preview.ts';
import { secretsIn } from '../secrets/recognise.ts';
import { type Finding, findAll, hashFinding } from '../transform/migrate/findings.ts';
import type { GivenManifest } from '../transform/migrate/wanted.ts';

/** Every entry, hook and rule with its repair, whether or not it needs one. */
export async function migrationFindings(
  context: Context,
  atHand: GivenManifest | undefined,
): Promise<Staged<Finding[]>> {
  const inventory = await scan(context);
  const { value, diagnostics } = await findAll(context, inventory.entries, atHand);
  return { value, diagnostics: [...warnOfUnreadableFiles(inventory), ...diagnostics] };
}

/** Makes these repairs, each only if its server then starts. */
export function migrateOperation(context: Context, chosen: Finding[]): Operation {
  const { host } = context;
  const included = new Set(chosen.flatMap((finding) => (finding.issues.length > 0 && finding.extends) || []));
  const findings = chosen.filter(({ id }) => !included.has(id));
  // Issues that the migration rules cannot repair automatically.
  const undecided = findings.flatMap(({ label, issues }) =>
    issues.filter(({ exitCode }) => exitCode).map((issue) => ({ ...issue, message: `${label}: ${issue.message}` })),
  );
  const changes = findings
    // An install is repaired with no change to its entry.
    .filter(
      ({ before, after, entries: [entry], issues }) =>
        !equal(before, after) || (issues.length > 0 && installIn(entry?.spec)),
    )
    .map(({ id, claim, entries: [entry], secrets }): ServerChange => {
      if ('owner' in claim) return { id, claims: [], owned: [claim] };
      return { id, claims: [entry && !entry.spec?.disabled ? withProbe(claim, entry, id) : claim], secrets };
    });
  const manifests = unique(findings.flatMap(({ manifest }) => manifest ?? []));
  return {
    label: 'migrate apply',
    desired: { changes, overwrites: true },
    notes: undecided,
    preface: manifests.map((manifest) => `# compared with the manifest ${tilde(host, manifest)}`),
    secrets: findings.flatMap(({ before }) => secretsIn(before, false)),
  };
}

/** Silences a finding until its entry changes. */
export async function ignoreFinding(context: Context, finding: Finding): Promise<void> {
  const plan = { ...emptyPlan('migrate ignore'), ignores: { [finding.id]: hashFinding(finding) } };
  const { finish, abort } = (await beginCommit(context, plan, [])).value as Commit;
  await finish([]).catch(async (error) => Promise.reject(await abort(error)));
}

/** The diff of these repairs, with a line for each that cannot be made. */
export async function repairDiff(context: Context, findings: Finding[]): Promise<string[]> {
  const run = { operation: migrateOperation(context, findings), prepared: [] };
  const plan = await planRun(context, run, []);
  return [
    ...renderDiff(context, plan, secretValues(run)),
    ...plan.diagnostics.filter(isError).map(({ message }) => `# ${message}`),
  ];
}
