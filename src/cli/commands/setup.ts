import { setupOperation } from '../../commands/setup.ts';
import { isEmpty } from '../../formats/value.ts';
import { note } from '../../host/diagnostic.ts';
import { may } from '../../inventory/permissions.ts';
import { writingContext } from '../../pipeline/context.ts';
import { lostJournals, lostRuns } from '../../store/journal.ts';
import { findPackFolder, setupLabel } from '../../store/setups.ts';
import type { Invocation } from '../flags.ts';
import { readOptions } from '../options.ts';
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
    ? { ...readOptions(invocation, 'check'), probe: flags.probeMcp ?? false }
    : readOptions(invocation);
  const { value: context, diagnostics } = await writingContext(host, options);
  if (manifest?.endsWith('mcprig.pack.json')) {
    const { installOperation } = await import('../../commands/pack-install.ts');
    const declined = 'Nothing was set up. mcprig itself stays installed; to remove it, run: mcprig self uninstall';
    return runPipeline(
      { ...invocation, declined },
      { value: context, diagnostics },
      await installOperation(context, manifest),
    );
  }
  const requests = await findRequests(invocation, context, manifest);
  const label = ['setup', ...requests.value.map(({ setup }) => setupLabel(host, setup))].join(' ');
  const lost = flags.all && options.mode === 'apply' ? lostRuns(host, context.state) : [];
  if (lost.length > 0) diagnostics.push(note('warn', 'lost-journal', `This is the last notice: ${lostJournals(lost)}`));
  const start = { value: context, diagnostics: [...diagnostics, ...requests.diagnostics] };
  // A pack's scripts run for a new set-up of it, and for new answers.
  const [first] = manifest && !flags.check ? requests.value : [];
  const isNew = first && (!first.before || may(context, 'refresh') || !isEmpty(options.inputs));
  const folder = isNew ? findPackFolder(host, first.setup) : undefined;
  const packed = folder && (await (await import('../../commands/pack-install.ts')).reinstallOperation(context, folder));
  return runPipeline(invocation, start, packed || setupOperation(context, requests.value, label, lost));
}
