import { writingContext } from '../../api/operation.ts';
import { setupOperation } from '../../api/setup.ts';
import { note } from '../../host/diagnostic.ts';
import { lostJournals, lostRuns } from '../../store/journal.ts';
import { setupLabel } from '../../store/setups.ts';
import type { Invocation } from '../flags.ts';
import { optionsOf } from '../options.ts';
import { runPipeline } from '../pipeline.ts';
import { findRequests } from '../requests.ts';

interface SetupFlags {
  check?: boolean;
  probeMcp?: boolean;
  all?: boolean;
}

export async function setup(invocation: Invocation<SetupFlags>, manifest: string | undefined): Promise<number> {
  const { flags, host } = invocation;
  const options = flags.check
    ? { ...optionsOf(invocation, 'check'), probe: flags.probeMcp ?? false }
    : optionsOf(invocation);
  const { value: context, diagnostics } = await writingContext(host, options);
  const requests = await findRequests(invocation, context, manifest);
  const label = ['setup', ...requests.value.map(({ setup }) => setupLabel(host, setup))].join(' ');
  const lost = flags.all && options.mode === 'apply' ? lostRuns(host, context.state) : [];
  if (lost.length > 0) diagnostics.push(note('warn', 'lost-journal', `This is the last notice: ${lostJournals(lost)}`));
  const start = { value: context, diagnostics: [...diagnostics, ...requests.diagnostics] };
  return runPipeline(invocation, start, setupOperation(context, requests.value, label, { lostRuns: lost }));
}
