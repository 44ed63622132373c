import type { Staged } from '../host/diagnostic.ts';
import { exit } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import { writingContext } from '../pipeline/context.ts';
import type { Operation } from '../pipeline/operation.ts';
import { runOperation } from '../pipeline/pipeline.ts';
import type { Driver } from '../pipeline/progress.ts';
import { previewAndAsk } from './consent.ts';
import type { Invocation } from './flags.ts';
import { readOptions } from './options.ts';
import { createQuestions, createTaskAsker } from './questions.ts';
import { report } from './render/report.ts';

/** Runs an operation in the terminal, and reports on it. Returns the exit code. */
export async function runPipeline(
  invocation: Invocation,
  start: Staged<Context>,
  operation: Operation,
): Promise<number> {
  const { host, terminal } = invocation;
  const driver: Driver = {
    isDrawn: terminal.interactive,
    askIn: (task) => (terminal.interactive ? createQuestions(createTaskAsker(host, task)) : undefined),
    consent: (context, progress, isPreviewed) => previewAndAsk({ ...invocation, isPreviewed }, context, progress),
  };
  const result = await runOperation(driver, start, operation);
  if (result) return report(invocation, result);
  terminal.say('Nothing was changed.');
  return exit.failed;
}

/** Like `runPipeline`, for a command that builds its operation from the context. */
export async function runWriting(
  invocation: Invocation,
  operationFor: (context: Context) => Promise<Operation>,
): Promise<number> {
  const start = await writingContext(invocation.host, readOptions(invocation));
  return runPipeline(invocation, start, await operationFor(start.value));
}
