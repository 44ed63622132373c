import { writingContext } from '../../api/operation.ts';
import { removeOperation } from '../../api/remove.ts';
import { usageFailure } from '../../host/failure.ts';
import type { Invocation } from '../flags.ts';
import { optionsOf } from '../options.ts';
import { runPipeline } from '../pipeline.ts';

export async function remove(invocation: Invocation<{ all?: boolean }>, names: string[]): Promise<number> {
  const { all = false } = invocation.flags;
  if (all === names.length > 0)
    throw usageFailure('Name what to remove, or pass --all; not both.', 'See what there is with: mcprig list');
  const start = await writingContext(invocation.host, optionsOf(invocation));
  return runPipeline(
    invocation,
    start,
    removeOperation(start.value, all ? 'all' : names, `remove ${all ? '--all' : names.join(' ')}`),
  );
}
