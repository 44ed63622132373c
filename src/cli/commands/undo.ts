import { undoOperation } from '../../commands/undo.ts';
import { writingContext } from '../../pipeline/context.ts';
import type { Invocation } from '../flags.ts';
import { readOptions } from '../options.ts';
import { runPipeline } from '../pipeline.ts';

export async function undo(invocation: Invocation): Promise<number> {
  const start = await writingContext(invocation.host, readOptions(invocation));
  return runPipeline(invocation, start, undoOperation(start.value, start.recovered));
}
