import { loadManifest } from '../../commands/load-source.ts';
import { ignoreFinding, migrateOperation, migrationFindings, repairDiff } from '../../commands/migrate.ts';
import { readPlan, stillPlanned } from '../../commands/saved-plan.ts';
import { oneLine, plural } from '../../formats/words.ts';
import type { Code } from '../../host/codes.ts';
import { type Diagnostic, note, type Staged, staged } from '../../host/diagnostic.ts';
import { exit, usageFailure } from '../../host/failure.ts';
import { tilde } from '../../host/host.ts';
import { exists } from '../../host/read.ts';
import { readingContext, writingContext } from '../../pipeline/context.ts';
import { jsonNote } from '../../pipeline/document.ts';
import { createRedactor, forOutput } from '../../pipeline/output.ts';
import { secretsIn } from '../../secrets/recognise.ts';
import { type Finding, openFindings, ownIssues, publicStep } from '../../transform/migrate/findings.ts';
import type { GivenManifest } from '../../transform/migrate/wanted.ts';
import type { Invocation } from '../flags.ts';
import { pastedText, readOptions } from '../options.ts';
import { runPipeline } from '../pipeline.ts';
import { confirm } from '../questions.ts';
import { noteLine } from '../render/diagnostics.ts';
import { printDiff, printDocument } from '../render/terminal.ts';

export function status(invocation: Invocation, manifest: string | undefined): Promise<number> {
  return reportFindings(invocation, manifest, false);
}

export function plan(invocation: Invocation, manifest: string | undefined): Promise<number> {
  return reportFindings(invocation, manifest, true);
}

export async function apply(
  invocation: Invocation<{ id?: string[]; plan?: string }>,
  manifest: string | undefined,
): Promise<number> {
  const { flags } = invocation;
  const saved = flags.plan === undefined ? undefined : readPlan(invocation.host, flags.plan);
  const atHand =
    saved && !saved.manifest && !manifest
      ? undefined
      : await loadComparedManifest(invocation, manifest ?? saved?.manifest);
  // A saved plan is recomputed in the folder where it was made.
  const host = saved?.cwd && exists(saved.cwd) ? { ...invocation.host, cwd: saved.cwd } : invocation.host;
  const start = await writingContext(host, readOptions(invocation));
  const context = start.value;
  const findings = await migrationFindings(context, atHand);
  const ids = flags.id?.flatMap((id) => id.split(',')) ?? [];
  for (const id of ids) known<{ id: string }>(id, saved?.steps ?? findings.value);

  const byId = { value: findings.value.filter(({ id }) => ids.includes(id)), diagnostics: [] };
  const chosen = saved
    ? stillPlanned(context, findings.value, saved, ids)
    : ids.length > 0
      ? byId
      : await offer(invocation, openFindings(context, findings.value));
  const diagnostics = [start, findings, chosen].flatMap((each) => each.diagnostics);
  return runPipeline(invocation, { value: context, diagnostics }, migrateOperation(context, chosen.value));
}

export async function ignore(invocation: Invocation, id: string, manifest: string | undefined): Promise<number> {
  const { host, terminal } = invocation;
  const { value: context } = await writingContext(host, readOptions(invocation));
  const finding = known(id, (await migrationFindings(context, await loadComparedManifest(invocation, manifest))).value);
  await ignoreFinding(context, finding);
  if (terminal.json) printDocument(terminal, exit.ok, { ignored: id });
  terminal.say(`${oneLine(finding.label)} is ignored until its entry changes.`);
  return exit.ok;
}

async function reportFindings(
  invocation: Invocation,
  manifest: string | undefined,
  withDiffs: boolean,
): Promise<number> {
  const { host, terminal } = invocation;
  const start = readingContext(host, readOptions(invocation, 'check'));
  const context = start.value;
  const atHand = await loadComparedManifest(invocation, manifest);
  const found = await migrationFindings(context, atHand);
  const findings = openFindings(context, found.value);
  const exitCode = findings.length > 0 ? exit.differs : exit.ok;
  const hidden = createRedactor(host, () => findings.flatMap(({ before }) => secretsIn(before, false)));
  const notes = forOutput([...start.diagnostics, ...found.diagnostics], hidden);
  if (terminal.json) {
    printDocument(terminal, exitCode, {
      cwd: host.cwd,
      manifest: atHand?.loaded.source,
      steps: findings.map(publicStep),
      notes: notes.map(jsonNote),
    });
    return exitCode;
  }
  terminal.say(
    findings.flatMap((finding) => {
      const against = finding.manifest ? `, compared with ${tilde(host, finding.manifest)}` : '';
      const head = `${terminal.paint('yellow', finding.id)} ${terminal.paint('bold', oneLine(finding.label))}${against}${finding.extends ? ', only with --id' : ''}`;
      return [head, ...ownIssues(finding).map(({ code, message }) => `  ${code}: ${oneLine(hidden(message))}`)];
    }),
    findings.length > 0 ? [''] : [],
  );
  if (withDiffs) {
    printDiff(
      terminal,
      await repairDiff(
        context,
        findings.filter((finding) => !finding.extends),
      ),
    );
    const optional = await repairDiff(
      context,
      findings.filter((finding) => finding.extends),
    );
    printDiff(terminal, optional.length > 0 ? ['# with the steps that need --id:', ...optional] : []);
  }
  const next = withDiffs ? 'To repair, run: mcprig migrate apply' : 'To see the repairs, run: mcprig migrate plan';
  const closing =
    findings.length > 0
      ? `${plural(findings.length, 'finding')}. ${next}${manifest && manifest !== '-' ? ` ${manifest}` : ''}`
      : 'Nothing to migrate.';
  terminal.say(
    notes.map((each) => noteLine(terminal, each)),
    terminal.paint('bold', closing),
  );
  return exitCode;
}

/** The default repairs, and the optional ones that the user then agrees to. */
async function offer({ host, terminal, flags }: Invocation, open: Finding[]): Promise<Staged<Finding[]>> {
  const chosen: (Finding | Diagnostic)[] = open.filter((finding) => !finding.extends);
  for (const finding of open.filter((each) => each.extends)) {
    const issues = ownIssues(finding);
    const what = `${finding.label}: ${issues.map(({ message }) => message).join(' ')}`;
    if (!terminal.interactive || flags.yes || flags.dryRun) {
      chosen.push(
        note('info', issues[0]?.code as Code, `${what} To change that, run: mcprig migrate apply --id ${finding.id}`),
      );
      continue;
    }
    terminal.say(oneLine(what));
    if (await confirm(host, 'Change that too?', false)) chosen.push(finding);
  }
  return staged(chosen);
}

async function loadComparedManifest(
  invocation: Invocation,
  given: string | undefined,
): Promise<GivenManifest | undefined> {
  const loaded = await loadManifest(invocation.host, given, () => pastedText(invocation));
  return loaded && { loaded, isNamed: given !== undefined };
}

function known<Item extends { id: string }>(id: string, items: Item[]): Item {
  const found = items.find((each) => each.id === id);
  if (!found) throw usageFailure(`There is no step with the id "${id}".`, 'See the ids with: mcprig migrate status');
  return found;
}
