import { writingContext } from '../../api/operation.ts';
import { syncOperation } from '../../api/sync.ts';
import { clientById } from '../../clients/registry.ts';
import type { Invocation } from '../flags.ts';
import { optionsOf } from '../options.ts';
import { runPipeline } from '../pipeline.ts';

export async function sync(invocation: Invocation<{ from?: string }>, names: string[]): Promise<number> {
  const { from } = invocation.flags;
  const start = await writingContext(invocation.host, optionsOf(invocation));
  return runPipeline(
    invocation,
    start,
    syncOperation(start.value, names, from === undefined ? undefined : clientById(from)),
  );
}
