import type { Staged } from '../host/diagnostic.ts';
import { exit } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import { writingContext } from '../pipeline/context.ts';
import type { Operation, Preparation } from '../pipeline/operation.ts';
import { type Driver, runOperation } from '../pipeline/pipeline.ts';
import { previewAndAsk } from './consent.ts';
import type { Invocation } from './flags.ts';
import { readOptions } from './options.ts';
import { askerIn, questionsBy } from './questions.ts';
import { report } from './render/report.ts';

/** Runs an operation in the terminal, and reports on it. Returns the exit code. */
export async function runPipeline(
  invocation: Invocation,
  start: Staged<Context>,
  work: Operation | Preparation,
): Promise<number> {
  const { host, terminal } = invocation;
  const driver: Driver = {
    isDrawn: terminal.interactive,
    askIn: (task) => (terminal.interactive ? questionsBy(askerIn(host, task)) : undefined),
    consent: (context, progress, isPreviewed) => previewAndAsk({ ...invocation, isPreviewed }, context, progress),
  };
  const result = await runOperation(driver, start, work);
  if (result) return report(invocation, result);
  terminal.say(invocation.declined ?? 'Nothing was changed.');
  return exit.failed;
}

/** The same for a command that makes its work from the context. */
export async function runWriting(
  invocation: Invocation,
  workFor: (context: Context) => Promise<Staged<Operation | Preparation>>,
): Promise<number> {
  const { value: context, diagnostics } = await writingContext(invocation.host, readOptions(invocation));
  const work = await workFor(context);
  return runPipeline(invocation, { value: context, diagnostics: [...diagnostics, ...work.diagnostics] }, work.value);
}
