import { writingContext } from '../../api/operation.ts';
import { undoOperation } from '../../api/undo.ts';
import type { Invocation } from '../flags.ts';
import { optionsOf } from '../options.ts';
import { runPipeline } from '../pipeline.ts';

export async function undo(invocation: Invocation): Promise<number> {
  const start = await writingContext(invocation.host, optionsOf(invocation));
  return runPipeline(invocation, start, undoOperation(start.value, start.recovered));
}
