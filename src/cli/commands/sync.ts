import { clientById } from '../../clients/registry.ts';
import { syncOperation } from '../../commands/sync.ts';
import { writingContext } from '../../pipeline/context.ts';
import type { Invocation } from '../flags.ts';
import { readOptions } from '../options.ts';
import { runPipeline } from '../pipeline.ts';

export async function sync(invocation: Invocation<{ from?: string }>, names: string[]): Promise<number> {
  const { from } = invocation.flags;
  const start = await writingContext(invocation.host, readOptions(invocation));
  return runPipeline(
    invocation,
    start,
    syncOperation(start.value, names, from === undefined ? undefined : clientById(from)),
  );
}
