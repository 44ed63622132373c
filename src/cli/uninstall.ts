import { uninstallWork } from '../distribute/uninstall.ts';
import type { Invocation } from './flags.ts';
import { writingRun } from './options.ts';
import { runPipeline } from './pipeline.ts';

export async function uninstall(invocation: Invocation<{ purge?: boolean }>): Promise<number> {
  const run = await writingRun(invocation);
  return runPipeline(invocation, run, await uninstallWork(run, invocation.flags.purge ?? false));
}
