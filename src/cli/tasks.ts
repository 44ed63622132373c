import { Listr, type ListrDefaultRendererOptions, type ListrTask, type ListrTaskWrapper } from 'listr2';
import type { Job } from '../api/operation.ts';
import { isError, type Staged } from '../host/diagnostic.ts';
import type { Host } from '../host/host.ts';
import type { Question } from './prompts.ts';
import { oneLine, type Terminal } from './render/terminal.ts';

export type Asker = <Answer>(question: Question) => Promise<Answer>;

// biome-ignore lint/suspicious/noExplicitAny: Listr's wrapper is generic over its renderers, which do not matter to a task.
export type Wrapper<State> = ListrTaskWrapper<State, any, any>;
export type Task<State> = ListrTask<State>;

/** Runs a Listr task list. In a terminal its renderer draws the tasks, and clears them at the end; elsewhere it is silent. */
export async function runTasks<State extends object>(
  terminal: Terminal,
  state: State,
  tasks: Task<State>[],
): Promise<void> {
  const rendererOptions: ListrDefaultRendererOptions = { clearOutput: true, showErrorMessage: false };
  await new Listr<State>(tasks, {
    ctx: state,
    rendererOptions,
    silentRendererCondition: !terminal.interactive,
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
    async task(): Promise<void> {
      results[at] = run();
      const error = (await results[at]).diagnostics.find(isError);
      // Only for the renderer, which then marks the subtask as failed.
      if (error) throw new Error(error.code);
    },
  }));
  return task.newListr(tasks, { concurrent: atOnce, exitOnError: false, collectErrors: false }) as Listr<State>;
}

/** Asks below the running task. Undefined where there is no terminal to ask in. */
export function askerIn<State>(host: Host, terminal: Terminal, task: Wrapper<State>): Asker | undefined {
  if (!terminal.interactive) return undefined;
  return async (question) => {
    const [{ prompt }, { ListrEnquirerPromptAdapter }] = await Promise.all([
      import('./prompts.ts'),
      import('@listr2/prompt-adapter-enquirer'),
    ]);
    return prompt(host, question, (options, enquirer) =>
      task.prompt(ListrEnquirerPromptAdapter).run(options as never, { enquirer } as never),
    );
  };
}

/** Asks between task lists. */
export async function confirm(host: Host, message: string, initial: boolean): Promise<boolean> {
  return (await import('./prompts.ts')).prompt<boolean>(host, { type: 'confirm', initial, message });
}
