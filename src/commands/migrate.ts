import { beginCommit, type Commit } from '../apply/commit.ts';
import { readEntry } from '../clients/read-entry.ts';
import { type Launch, textsOf } from '../clients/spec.ts';
import { equal, unique, uniqueBy } from '../formats/value.ts';
import { type Diagnostic, failedIn, isError, type Staged } from '../host/diagnostic.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { passedOver, scan } from '../inventory/scan.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { secretClaim } from '../kinds/secret.ts';
import { bridgedRemote } from '../launch/remote.ts';
import type { Operation } from '../pipeline/operation.ts';
import { type Finding, findAll, hashOf } from '../plan/migrate/findings.ts';
import type { ManifestAtHand } from '../plan/migrate/wanted.ts';
import { emptyPlan } from '../plan/plan.ts';
import { launchLines, renderDiff } from '../plan/preview.ts';
import { planFor } from '../plan/reconcile.ts';
import type { Launches } from '../probe/target.ts';
import { valuesIn } from '../secrets/file.ts';
import { secretsIn } from '../secrets/recognise.ts';
import { keepSelfFor, networkClaims } from './setup.ts';

/** Every entry, hook and rule with its repair, whether or not it needs one. */
export async function migrationFindings(
  context: Context,
  atHand: ManifestAtHand | undefined,
): Promise<Staged<Finding[]>> {
  const inventory = await scan(context);
  const { value, diagnostics } = await findAll(context, inventory.entries, atHand);
  return { value, diagnostics: [...passedOver(inventory), ...diagnostics] };
}

/** Makes these repairs, each only if its server then starts. */
export function migrateOperation(context: Context, chosen: Finding[]): Operation {
  const { host } = context;
  const included = new Set(chosen.flatMap((finding) => (finding.issues.length > 0 && finding.extends) || []));
  const findings = chosen.filter(({ id }) => !included.has(id));
  // What the rules cannot decide.
  const undecided = findings.flatMap(({ label, issues }) =>
    issues.filter(({ exitCode }) => exitCode).map((issue) => ({ ...issue, message: `${label}: ${issue.message}` })),
  );
  const dueAfter = (diagnostics: Diagnostic[]): Finding[] => {
    const hasFailed = failedIn(diagnostics);
    return findings.filter(
      ({ id, before, after, clients }) =>
        !equal(before, after) && !clients.some((client) => hasFailed({ setup: id, client })),
    );
  };
  const manifests = unique(findings.flatMap(({ manifest }) => manifest ?? []));
  return {
    secrets: findings.flatMap(({ before, secrets }) => [
      ...secretsIn(before, false),
      ...secrets.flatMap(({ file }) => valuesIn(file)),
    ]),
    preface: manifests.map((manifest) => `# compared with the manifest ${tilde(host, manifest)}`),
    async plan(earlier) {
      const plan = await planFor(context, 'migrate apply', earlier, (errors) => {
        const due = dueAfter(errors);
        const claims = due.map(({ claim }) => claim);
        return {
          force: true,
          first: [
            ...due.flatMap(({ secrets }) => secrets.filter(({ needsStoring }) => needsStoring).map(secretClaim)),
            ...networkClaims(
              context,
              launchesOf(due).targets.flatMap(({ entry }) => bridgedRemote(entry.spec)),
            ),
          ],
          claims: claims.filter((claim) => 'owner' in claim),
          last: claims.filter((claim): claim is DirectClaim => !('owner' in claim)),
        };
      });
      return { ...plan, diagnostics: [...undecided, ...plan.diagnostics] };
    },
    launches: (_, earlier) => launchesOf(dueAfter(earlier)),
    beforeProbes: (plan) => keepSelfFor(context, plan).then(() => []),
  };
}

/** Silences a finding until its entry changes. */
export async function ignoreFinding(context: Context, finding: Finding): Promise<void> {
  const plan = { ...emptyPlan('migrate ignore'), ignores: { [finding.id]: hashOf(finding) } };
  const { finish, abort } = (await beginCommit(context, plan, [])).value as Commit;
  await finish([]).catch(async (error) => Promise.reject(await abort(error)));
}

/** The diff of these repairs, with a line for each that cannot be made. */
export async function repairDiff(context: Context, findings: Finding[]): Promise<string[]> {
  const operation = migrateOperation(context, findings);
  const plan = await operation.plan([]);
  return [
    ...renderDiff(context, plan, operation.secrets ?? []),
    ...plan.diagnostics.filter(isError).map(({ message }) => `# ${message}`),
  ];
}

function launchesOf(due: Finding[]): Launches {
  const targets = due.flatMap(({ id, entries, after = null }) =>
    entries.flatMap((entry) => {
      const spec = readEntry(entry.at.dialect, after);
      return spec && !entry.spec?.disabled
        ? [
            {
              name: entry.name,
              setup: id,
              entry: { ...entry, value: after, spec },
              portable: entry.scope === 'project',
              was: entry.spec,
            },
          ]
        : [];
    }),
  );
  const secrets = new Map(due.flatMap((finding) => finding.secrets.map((each) => [each.id, each] as const)));
  const preview = (): string[] => {
    const blocks = targets.map(({ name, entry: { spec }, was }) =>
      launchLines({ name, spec, own: changedPart(spec.launch, was?.launch), secrets }),
    );
    return uniqueBy(blocks, (lines) => lines.join('\n')).flat();
  };
  return { targets, unsaved: new Map([...secrets].map(([id, { file }]) => [id, file])), preview, isAgreed: false };
}

/** A launch with only the variables or headers whose values the repair brings. */
function changedPart(launch: Launch, was: Launch | undefined): Launch {
  const old = was ? textsOf(was) : [];
  const fresh = (map: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(map).filter(([, text]) => !old.includes(text)));
  return launch.transport === 'stdio'
    ? { ...launch, args: [], env: fresh(launch.env) }
    : { ...launch, headers: fresh(launch.headers) };
}
