import { createHash } from 'node:crypto';
import { shortId } from '../../formats/ids.ts';
import { locate } from '../../formats/path.ts';
import { groupBy, isMap, type Json, type Key } from '../../formats/value.ts';
import type { Code } from '../../host/codes.ts';
import { type Diagnostic, note, type Staged, staged, toDiagnostic } from '../../host/diagnostic.ts';
import { tilde } from '../../host/host.ts';
import type { Context } from '../../inventory/context.ts';
import { type Entry, entryLabel } from '../../inventory/scan.ts';
import type { Claim, DirectClaim } from '../../kinds/kind.ts';
import { findOwningServer } from '../../kinds/registry.ts';
import { driftLabel, findDrift, isHandEdited } from '../../plan/drift.ts';
import type { SecretUpdate } from '../../resolve/secrets.ts';
import { valuesIn } from '../../secrets/file.ts';
import { secretsIn } from '../../secrets/recognise.ts';
import { redactValue } from '../../secrets/redact.ts';
import type { Repair } from './repair.ts';
import { planRepair, withOptionalRepairs } from './rules.ts';
import { type GivenManifest, wantedFor, warnOfSkippedRules } from './wanted.ts';

/** One entry, hook or rule, and the claim that repairs it. With no issues, it is right as it is. */
export interface Finding {
  id: string;
  label: string;
  pointer: string;
  issues: Diagnostic[];
  /** The value now, and once repaired. */
  before: Json | undefined;
  after: Json | undefined;
  clients: string[];
  claim: Claim | DirectClaim;
  entries: Entry[];
  secrets: SecretUpdate[];
  /** The manifest file that it was compared with. */
  manifest?: string;
  /** Set on an optional repair, which is made only on request: the id of the finding that it includes. */
  extends?: string;
}

/** Runs the migration rules on every entry, and finds the hooks, rules and allowed tools that were edited by hand. */
export async function findAll(
  context: Context,
  entries: Entry[],
  atHand: GivenManifest | undefined,
): Promise<Staged<Finding[]>> {
  const drifts = await findDrift(context);
  const made: (Finding | Diagnostic)[] = [];
  for (const [key, sharers] of groupBy(
    entries.filter(({ parked }) => !parked),
    (entry) => entry.key,
  )) {
    const entry = sharers[0] as Entry;
    if (entry.project && !context.exists(entry.project)) {
      made.push(
        note('info', 'project-gone', `${tilde(context.host, entry.project)} is gone, so its entries are left alone.`),
      );
      continue;
    }
    const wanted = await wantedFor(context, entry, atHand).catch((error) => {
      const { code, message } = toDiagnostic(error);
      made.push(note('warn', code, `${entryLabel(context, entry)} was not compared with its manifest. ${message}`));
      return undefined;
    });
    made.push(...(await warnOfSkippedRules(context, entry, atHand)));
    const repair = await planRepair(context, entry, wanted, drifts.get(key));
    const optional = withOptionalRepairs(context, entry, repair, wanted) ?? {
      issues: [],
      value: entry.value,
      secrets: [],
    };
    const [id, manifest] = [shortId(key), wanted?.request.setup.source];
    made.push(
      { ...buildFinding(context, sharers, repair), id, manifest },
      { ...buildFinding(context, sharers, optional), id: shortId(key, 'secrets'), manifest, extends: id },
    );
  }
  for (const [key, drift] of drifts) {
    const { receipt, step, claim } = drift;
    if (findOwningServer(receipt) === receipt.name || !isHandEdited(drift)) continue;
    made.push({
      id: shortId(key),
      label: driftLabel(drift),
      before: step.before,
      after: step.after,
      clients: step.clients,
      claim,
      pointer: toJsonPointer(locate((await context.open(step.place)).document, step.path)),
      issues: [note('warn', 'hand-edited', 'it changed after mcprig wrote it.')],
      entries: [],
      secrets: [],
    });
  }
  return staged(made);
}

/** The findings to report: those that have issues, unless the user has silenced them. */
export function openFindings({ state }: Context, findings: Finding[]): Finding[] {
  return findings.filter(
    (finding) =>
      finding.issues.length > 0 && (!state.ignored[finding.id] || state.ignored[finding.id] !== hashFinding(finding)),
  );
}

/** A finding's own issues: an optional one does not repeat those of the finding that it includes. */
export function ownIssues({ issues, extends: base }: Finding): Diagnostic[] {
  return base ? issues.filter(({ level }) => level === 'info') : issues;
}

export interface PublicStep {
  id: string;
  file: string;
  pointer: string;
  clients: string[];
  manifest?: string;
  issues: { kind: Code; detail: string }[];
  optional: boolean;
  before: Json;
  after: Json;
  sha256: string;
}

/** A finding as it appears in a saved plan, with secrets redacted. */
export function publicStep(finding: Finding): PublicStep {
  const { id, pointer, clients, manifest, claim, secrets } = finding;
  const hidden = [...secrets.flatMap(({ file }) => valuesIn(file)), ...secretsIn(finding.before, false)];
  const [before, after] = redactValue([finding.before ?? null, finding.after ?? null], hidden) as [Json, Json];
  const issues = finding.issues.map(({ code, message }) => ({
    kind: code,
    detail: redactValue(message, hidden) as string,
  }));
  return {
    id,
    file: claim.place.file,
    pointer,
    clients,
    manifest,
    issues,
    optional: finding.extends !== undefined,
    before,
    after,
    sha256: hashFinding(finding),
  };
}

/** Hashes only the entry, so that the rest of its file may change. */
export function hashFinding({ before }: Finding): string {
  const sorted = (_: string, each: unknown): unknown =>
    isMap(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each;
  return createHash('sha256')
    .update(JSON.stringify(before ?? null, sorted))
    .digest('hex');
}

function buildFinding(
  context: Context,
  entries: Entry[],
  { issues, value, receipt, secrets }: Repair,
): Omit<Finding, 'id'> {
  const entry = entries[0] as Entry;
  const { name, at, path, keys } = entry;
  const clients = entries.map(({ client }) => client.id);
  const written = issues.length > 0 ? receipt?.value : undefined;
  const claim: DirectClaim = { kind: 'server', name, clients, place: at.place, path, value, written };
  return {
    label: entryLabel(context, entry),
    pointer: toJsonPointer(keys),
    issues,
    before: entry.value,
    after: value,
    clients,
    claim,
    entries,
    secrets,
  };
}

function toJsonPointer(keys: Key[]): string {
  return keys.map((key) => `/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}
