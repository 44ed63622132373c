import { Listr, type ListrDefaultRendererOptions, type ListrTask, type ListrTaskWrapper } from 'listr2';
import { oneLine } from '../formats/words.ts';
import type { Job } from '../host/diagnostic.ts';
import { isError, type Staged } from '../host/diagnostic.ts';

// biome-ignore lint/suspicious/noExplicitAny: Listr's wrapper is generic over its renderers, which do not matter to a task.
export type Wrapper<State> = ListrTaskWrapper<State, any, any>;
export type Task<State> = ListrTask<State>;

/** Runs a Listr task list. With `isDrawn`, the tasks are drawn and then cleared; otherwise nothing is printed. */
export async function runTasks<State extends object>(
  isDrawn: boolean,
  state: State,
  tasks: Task<State>[],
): Promise<void> {
  const rendererOptions: ListrDefaultRendererOptions = { clearOutput: true, showErrorMessage: false };
  await new Listr<State>(tasks, {
    ctx: state,
    rendererOptions,
    silentRendererCondition: !isDrawn,
    registerSignalListeners: false,
  }).run();
}

/**
 * A subtask for each job, `atOnce` at a time. `results` gets each job's outcome, in order. A job that throws does not
 * stop the others, so that none leaves a process behind; awaiting its outcome throws the error.
 */
export function subtasks<State, Value>(
  task: Wrapper<State>,
  jobs: Job<Value>[],
  results: Promise<Staged<Value>>[],
  atOnce: number,
): Listr<State> {
  const tasks = jobs.map(({ title, run }, at) => ({
    title: oneLine(title),
    async task(_: State, own: Wrapper<State>): Promise<void> {
      results[at] = run((line) => {
        own.output = line;
      });
      const error = (await results[at]).diagnostics.find(isError);
      // Only for the renderer, which then marks the subtask as failed.
      if (error) throw new Error(error.code);
    },
  }));
  return task.newListr(tasks, { concurrent: atOnce, exitOnError: false, collectErrors: false }) as Listr<State>;
}
