import { unique } from '../formats/value.ts';
import { plural } from '../formats/words.ts';
import type { Context } from '../inventory/context.ts';
import { plannedLaunches } from '../pipeline/launches.ts';
import { downgradeOptionalErrors, effectsAt, scriptPreview, secretValues } from '../pipeline/operation.ts';
import { createRedactor, forOutput } from '../pipeline/output.ts';
import { needsConsent } from '../pipeline/pipeline.ts';
import type { Progress } from '../pipeline/progress.ts';
import { allDiagnostics, currentState } from '../pipeline/progress.ts';
import { unagreedSetups } from '../pipeline/trust.ts';
import { writes } from '../store/step.ts';
import type { Invocation } from './flags.ts';
import { confirm, noConsent } from './questions.ts';
import { caveatLines } from './render/report.ts';
import { printDiff, printScripts } from './render/terminal.ts';

/** A longer diff scrolls out of view before the question, so its changes are listed again below it. */
const SCREEN_LINES = 50;

/** Shows what would be done, and asks. Returns false if the user declines. */
export async function previewAndAsk(invocation: Invocation, context: Context, progress: Progress): Promise<boolean> {
  const { host, terminal } = invocation;
  const { mode, probe } = context.options;
  const { operation } = progress;
  const scripts = scriptPreview(operation);
  const isUnagreed = unagreedSetups(context, progress).length > 0;
  const files = new Set(progress.plan.steps.filter(writes).map((step) => step.place.file));
  const isNeeded = needsConsent(context, progress);
  const isOffered = isUnagreed && (terminal.interactive || progress.consented || mode === 'dry-run');

  const names = unique(progress.detected.flatMap(({ clients }) => clients.map(({ name }) => name)));
  const detects = operation.desired.setups?.some((each) => !('clients' in each) && !each.isAdopting);
  if (mode === 'apply' && detects && names.length > 0 && !invocation.isPreviewed)
    terminal.say(`Clients: ${names.join(', ')}`, '');
  let summary: string[] | undefined;
  let recap: string[] = [];
  if (
    (isNeeded || isOffered || effectsAt(operation, 'after-consent').length > 0) &&
    (mode !== 'check' || terminal.verbose)
  ) {
    const { changesMany, listChanges, renderPreview, renderSummary } = await import('../pipeline/preview.ts');
    const run = currentState(progress);
    summary = mode === 'apply' && !terminal.verbose && changesMany(run) ? renderSummary(context, run) : undefined;
    if (!summary || terminal.json || terminal.interactive) progress.preview = renderPreview(context, run);
    const isAsked = mode === 'apply' && terminal.interactive && !progress.consented;
    if (!summary && isAsked && progress.preview.length > SCREEN_LINES) recap = listChanges(run);
  }
  if (!invocation.isPreviewed) printDiff(terminal, summary ?? progress.preview, summary !== undefined);
  if (!invocation.isPreviewed && recap.length > 0) printDiff(terminal, ['In short:', ...recap], true);
  if (terminal.json && mode === 'apply' && isNeeded && !invocation.isPreviewed) printScripts(scripts);
  progress.consented ||= operation.isConsented === true;
  if (mode !== 'apply' || progress.consented || !(isNeeded || isOffered)) return true;
  if (!terminal.interactive) throw noConsent();
  const caveats = caveatLines(
    terminal,
    forOutput(
      downgradeOptionalErrors(operation, allDiagnostics(progress)),
      createRedactor(host, () => secretValues(progress)),
    ),
  );
  terminal.say(...caveats, ...(caveats.length > 0 ? [''] : []));
  // Info notes were just shown, so drop them. Warnings are repeated in the final report.
  progress.earlier = progress.earlier.filter(({ level }) => level !== 'info');
  const starts =
    probe && plannedLaunches(context, progress, progress.plan, allDiagnostics(progress)).targets.length > 0;
  const change = `${starts ? 'Try the servers, then change' : 'Change'} ${plural(files.size, 'file')}?`;
  const isUndoable = effectsAt(operation, 'after-commit').length === 0 && scripts.length === 0;
  const question = !isUndoable
    ? 'Go ahead?'
    : files.size > 0
      ? change
      : isUnagreed
        ? 'Trust this manifest?'
        : 'Go ahead?';
  const answer = summary ? await (await import('./prompts.ts')).confirmOrDiff(host, question, isUndoable) : 'ask';
  if (answer === 'diff') printDiff(terminal, ['', ...progress.preview]);
  progress.consented = typeof answer === 'boolean' ? answer : await confirm(host, question, isUndoable);
  terminal.say('');
  return progress.consented;
}
