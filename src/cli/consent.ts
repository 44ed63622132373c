import { unique } from '../formats/value.ts';
import { plural } from '../formats/words.ts';
import { usageFailure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import { plannedLaunches } from '../pipeline/launches.ts';
import { downgradeOptionalErrors, effectsAt, scriptPreview, secretValues } from '../pipeline/operation.ts';
import { createRedactor, forOutput } from '../pipeline/output.ts';
import { allDiagnostics, currentState, needsConsent, type Progress } from '../pipeline/pipeline.ts';
import { unagreedSetups } from '../pipeline/trust.ts';
import { writes } from '../store/step.ts';
import type { Invocation } from './flags.ts';
import { confirm } from './questions.ts';
import { caveatLines } from './render/report.ts';
import { printDiff, printScripts } from './render/terminal.ts';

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
  if (
    (isNeeded || isOffered || effectsAt(operation, 'after-consent').length > 0) &&
    (mode !== 'check' || terminal.verbose)
  ) {
    const { renderPreview, renderSummary } = await import('../pipeline/preview.ts');
    summary = mode === 'apply' && !terminal.verbose ? renderSummary(context, currentState(progress)) : undefined;
    if (!summary || terminal.json || terminal.interactive)
      progress.preview = renderPreview(context, currentState(progress));
  }
  if (!invocation.isPreviewed) printDiff(terminal, summary ?? progress.preview, summary !== undefined);
  if (terminal.json && mode === 'apply' && isNeeded && !invocation.isPreviewed) printScripts(scripts);
  progress.consented ||= operation.isConsented === true;
  if (mode !== 'apply' || progress.consented || !(isNeeded || isOffered)) return true;
  if (!terminal.interactive) {
    const fix = 'Nothing was changed. Pass --yes to agree, or --dry-run to preview.';
    throw usageFailure(
      'This needs your consent, which cannot be asked for in a pipe, in CI or with --json.',
      fix,
      'needs-consent',
    );
  }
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
