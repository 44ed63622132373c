import { type Finding, findAll, openFindings, publicStep } from '../doctor/findings.ts';
import { migrateWork, readPlan, stillPlanned } from '../doctor/migrate.ts';
import { commit } from '../engine/commit.ts';
import { previewOf } from '../engine/preview.ts';
import { note, type Run } from '../engine/run.ts';
import { scanAndTell } from '../engine/scan.ts';
import { hideValues } from '../formats/secrets.ts';
import { exit, usageFailure } from '../host/failure.ts';
import { exists } from '../host/read.ts';
import type { Invocation } from './flags.ts';
import { readingRun, writingRun } from './options.ts';
import { runPipeline } from './pipeline.ts';
import { noteLine } from './report.ts';
import { loadManifest } from './sources.ts';
import { plural, printDiff, printDocument } from './terminal.ts';

export function status(invocation: Invocation, manifest: string | undefined): Promise<number> {
  return tell(invocation, manifest, false);
}

export function plan(invocation: Invocation, manifest: string | undefined): Promise<number> {
  return tell(invocation, manifest, true);
}

export async function apply(
  invocation: Invocation<{ id?: string[]; plan?: string }>,
  manifest: string | undefined,
): Promise<number> {
  const { terminal, flags } = invocation;
  const saved = flags.plan === undefined ? undefined : readPlan(invocation.host, flags.plan);
  const loaded = await loadManifest(invocation.host, manifest ?? saved?.manifest);
  // A plan is worked out again where it was made.
  const host = saved?.cwd && exists(saved.cwd) ? { ...invocation.host, cwd: saved.cwd } : invocation.host;
  const run = await writingRun({ ...invocation, host });
  const findings = await findAll(
    run,
    await scanAndTell(run),
    saved && !saved.manifest && !manifest ? undefined : loaded,
  );
  const ids = flags.id?.flatMap((id) => id.split(',')) ?? [];
  for (const id of ids) assertKnown<{ id: string }>(id, saved?.steps ?? findings);

  const open = openFindings(run, findings);
  const chosen = saved
    ? stillPlanned(run, findings, saved, ids)
    : ids.length > 0
      ? findings.filter(({ id }) => ids.includes(id))
      : open.filter((each) => !each.extends);
  for (const finding of saved || ids.length > 0 ? [] : open.filter((each) => each.extends)) {
    const offer = `${finding.label}: ${finding.issues.at(-1)?.detail}`;
    const canAsk = terminal.interactive && !flags.yes && !flags.dryRun;
    if (canAsk) terminal.say(offer);
    if (
      canAsk &&
      (await (await import('./prompts.ts')).prompt(host, { type: 'confirm', initial: false, message: 'Move it?' }))
    )
      chosen.push(finding);
    else if (!canAsk) note(run, 'info', `${offer} To do that, run: mcprig migrate apply --id ${finding.id}`);
  }
  return runPipeline(invocation, run, migrateWork(run, chosen));
}

export async function ignore(invocation: Invocation, id: string, manifest: string | undefined): Promise<number> {
  const { host, terminal } = invocation;
  const run = await writingRun(invocation);
  const findings = await findAll(run, await scanAndTell(run), await loadManifest(host, manifest));
  const { label, sha256 } = assertKnown(id, findings);
  await commit(run, { label: 'migrate ignore', steps: [], drafts: new Map(), setups: [], ignores: { [id]: sha256 } });
  if (terminal.json) printDocument(terminal, exit.ok, { ignored: id });
  terminal.say(`${label} is ignored until its entry changes.`);
  return exit.ok;
}

async function tell(invocation: Invocation, manifest: string | undefined, withDiffs: boolean): Promise<number> {
  const { host, terminal } = invocation;
  const run = readingRun(invocation);
  const loaded = await loadManifest(host, manifest);
  const findings = openFindings(run, await findAll(run, await scanAndTell(run), loaded));
  const exitCode = findings.length > 0 ? exit.differs : exit.ok;
  if (terminal.json) {
    printDocument(terminal, exitCode, {
      cwd: host.cwd,
      manifest: loaded?.source,
      steps: findings.map((finding) => publicStep(run, finding)),
      notes: run.notes,
    });
    return exitCode;
  }
  for (const finding of findings) {
    const issues = (finding.extends ? finding.issues.slice(-1) : finding.issues).map(
      ({ kind, detail }) => `  ${kind}: ${hideValues(detail, run.secrets)}`,
    );
    terminal.say(
      `${terminal.paint('yellow', finding.id)} ${terminal.paint('bold', finding.label)}${finding.extends ? ', only with --id' : ''}`,
      ...issues,
    );
    if (withDiffs) printDiff(terminal, await diffOf(run, finding));
  }
  const next = withDiffs ? 'To repair, run: mcprig migrate apply' : 'To see the repairs, run: mcprig migrate plan';
  const closing =
    findings.length > 0
      ? `${plural(findings.length, 'finding')}. ${next}${manifest && manifest !== '-' ? ` ${manifest}` : ''}`
      : 'Nothing to migrate.';
  terminal.say(
    ...run.notes.map((each) => noteLine(terminal, each)),
    ...(findings.length > 0 && !withDiffs ? [''] : []),
    terminal.paint('bold', closing),
  );
  return exitCode;
}

async function diffOf(run: Run, finding: Finding): Promise<string[]> {
  const scratch: Run = { ...run, notes: [], problems: [] };
  const planned = await migrateWork(scratch, [finding]).plan();
  return [...previewOf(scratch, planned), ...scratch.problems.map(({ failure }) => `# ${failure.message}`)];
}

function assertKnown<Known extends { id: string }>(id: string, known: Known[]): Known {
  const found = known.find((each) => each.id === id);
  if (!found) throw usageFailure(`There is no step with the id "${id}".`, 'See the ids with: mcprig migrate status');
  return found;
}
