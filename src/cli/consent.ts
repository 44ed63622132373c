import { unique } from '../formats/value.ts';
import { plural } from '../formats/words.ts';
import { usageFailure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import type { Operation } from '../pipeline/operation.ts';
import { createRedactor, forOutput } from '../pipeline/output.ts';
import { allDiagnostics, needsConsent, type Progress } from '../pipeline/pipeline.ts';
import { writes } from '../store/step.ts';
import type { Invocation } from './flags.ts';
import { confirm } from './questions.ts';
import { caveatLines } from './render/report.ts';
import { printDiff, printScripts } from './render/terminal.ts';

/** Shows what would be done, and asks. Returns false if the user declines. */
export async function previewAndAsk(invocation: Invocation, context: Context, progress: Progress): Promise<boolean> {
  const { host, terminal } = invocation;
  const { mode, probe } = context.options;
  const operation = progress.operation as Operation;
  const { consent, afterCommit, launches, scripts = [] } = operation;
  const files = new Set(progress.plan.steps.filter(writes).map((step) => step.place.file));
  const isNeeded = needsConsent(progress);
  const isOffered = consent !== undefined && (terminal.interactive || progress.consented || mode === 'dry-run');

  const names = unique(progress.detected.flatMap(({ clients }) => clients.map(({ name }) => name)));
  if (mode === 'apply' && names.length > 0 && !invocation.isPreviewed) terminal.say(`Clients: ${names.join(', ')}`, '');
  let summary: string[] | undefined;
  if ((isNeeded || isOffered || operation.afterConsent) && (mode !== 'check' || terminal.verbose)) {
    const { renderPreview, renderSummary } = await import('../pipeline/preview.ts');
    summary =
      mode === 'apply' && !terminal.verbose
        ? renderSummary(context, operation, progress.plan, allDiagnostics(progress))
        : undefined;
    if (!summary || terminal.json || terminal.interactive)
      progress.preview = renderPreview(context, operation, progress.plan, allDiagnostics(progress));
  }
  if (!invocation.isPreviewed) printDiff(terminal, summary ?? progress.preview, summary !== undefined);
  if (terminal.json && mode === 'apply' && isNeeded) printScripts(scripts);
  progress.consented ||= operation.isConsented === true;
  if (mode !== 'apply' || progress.consented || !(isNeeded || isOffered)) return true;
  if (!terminal.interactive) {
    const fix = 'Nothing was changed. Pass --yes to agree, or --dry-run to only look.';
    throw usageFailure(
      'This needs your consent, which cannot be asked for in a pipe, in CI or with --json.',
      fix,
      'needs-consent',
    );
  }
  const caveats = caveatLines(
    terminal,
    forOutput(
      allDiagnostics(progress),
      createRedactor(host, () => operation.secrets ?? []),
    ),
  );
  terminal.say(...caveats, ...(caveats.length > 0 ? [''] : []));
  // A warning bears repeating in the report.
  progress.earlier = progress.earlier.filter(({ level }) => level !== 'info');
  const change = `${launches && probe ? 'Try the servers, then change' : 'Change'} ${plural(files.size, 'file')}?`;
  const isUndoable = !afterCommit && scripts.length === 0;
  const question = !isUndoable ? 'Go ahead?' : files.size > 0 ? change : (consent?.question ?? 'Go ahead?');
  const answer = summary ? await (await import('./prompts.ts')).confirmOrDiff(host, question, isUndoable) : 'ask';
  if (answer === 'diff') printDiff(terminal, ['', ...progress.preview]);
  progress.consented = typeof answer === 'boolean' ? answer : await confirm(host, question, isUndoable);
  terminal.say('');
  return progress.consented;
}
