import { undoWork } from '../engine/undo.ts';
import type { Invocation } from './flags.ts';
import { writingRun } from './options.ts';
import { runPipeline } from './pipeline.ts';

export async function undo(invocation: Invocation): Promise<number> {
  const run = await writingRun(invocation);
  // The interrupted run was the last one, and it has just been taken back. An interrupted undo is done again.
  if (run.recovered && run.recovered !== 'undo') run.state.history = [];
  return runPipeline(invocation, run, undoWork(run));
}
