import { removeWork } from '../engine/remove.ts';
import { usageFailure } from '../host/failure.ts';
import type { Invocation } from './flags.ts';
import { writingRun } from './options.ts';
import { runPipeline } from './pipeline.ts';

export async function remove(invocation: Invocation<{ all?: boolean }>, names: string[]): Promise<number> {
  const { all = false } = invocation.flags;
  if (all === names.length > 0)
    throw usageFailure('Name what to remove, or pass --all; not both.', 'See what there is with: mcprig list');
  const run = await writingRun(invocation);
  return runPipeline(
    invocation,
    run,
    removeWork(run, all ? 'all' : names, `remove ${all ? '--all' : names.join(' ')}`),
  );
}
