import { Listr, type ListrRenderer, ListrTaskEventType, type ListrTaskObject, type ListrTaskWrapper } from 'listr2';
import type { Host } from '../host/host.ts';
import type { Question } from './prompts.ts';
import type { Terminal } from './terminal.ts';

export type Asker = <Answer>(question: Question) => Promise<Answer>;

export interface Stage {
  title: string;
  /** Returns the lines that stay on the screen. `ask` is there only in a terminal. */
  run: (ask?: Asker) => Promise<string[] | undefined>;
  /** It prints by itself, so no spinner runs beside it. */
  still?: boolean;
}

const frames = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';

/** Runs the stages as one Listr task list. */
export async function runStages(host: Host, terminal: Terminal, stages: Stage[]): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    if (timer) terminal.print('\r\x1b[K');
    clearInterval(timer);
    timer = undefined;
  };
  const spin = (title: string): void => {
    const started = Date.now();
    timer ??= setInterval(() => {
      const elapsed = Date.now() - started;
      const clock = elapsed >= 2000 ? terminal.paint('dim', ` ${Math.floor(elapsed / 1000)} s`) : '';
      terminal.print(
        `\r${terminal.paint('cyan', frames.charAt((elapsed / 80) % frames.length))} ${title}${clock}\x1b[K`,
      );
    }, 80);
  };

  // Listr's own renderer redraws a block of lines and holds other output back, so a long diff could not scroll.
  class OneLine implements ListrRenderer {
    static nonTTY = true;
    static rendererOptions: never;
    static rendererTaskOptions: never;
    private readonly tasks: ListrTaskObject<unknown>[];
    constructor(tasks: ListrTaskObject<unknown>[]) {
      this.tasks = tasks;
    }
    render(): void {
      for (const [at, task] of this.tasks.entries()) {
        task.on(ListrTaskEventType.STATE, () =>
          task.isPending() && !task.isPrompt() && !stages[at]?.still ? spin(task.title ?? '') : stop(),
        );
      }
    }
    end = stop;
  }

  const tasks = stages.map(({ title, run }) => ({
    title,
    async task(_: unknown, task: ListrTaskWrapper<unknown, never, never>): Promise<void> {
      const ask: Asker = async (question) => {
        const [{ prompt }, { ListrEnquirerPromptAdapter }] = await Promise.all([
          import('./prompts.ts'),
          import('@listr2/prompt-adapter-enquirer'),
        ]);
        stop();
        return prompt(host, question, (options, enquirer) =>
          task.prompt(ListrEnquirerPromptAdapter).run(options as never, { enquirer, stdout: process.stdout } as never),
        );
      };
      const lines = await run(terminal.interactive ? ask : undefined);
      stop();
      terminal.say(...(lines ?? []));
    },
  }));
  // Silent where nothing is drawn: to choose any other renderer, Listr opens standard output's costly stream.
  const options = { renderer: OneLine as never, silentRendererCondition: !terminal.interactive };
  await new Listr(tasks as never, { ...options, registerSignalListeners: false }).run();
}
