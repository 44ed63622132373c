import Enquirer from 'enquirer';
import { interruption } from '../host/failure.ts';
import { type Host, variable } from '../host/host.ts';

export interface Question {
  type: 'confirm' | 'multiselect' | 'select' | 'password' | 'input';
  message: string;
  choices?: { name: string; message: string }[];
  initial?: unknown;
  hint?: string;
  limit?: number;
  validate?: (answer: string & string[]) => true | string;
}

/** Shows a question; inside the pipeline, that goes through Listr's adapter. */
export type Show = (question: Question, enquirer: Enquirer) => Promise<unknown>;

const directly: Show = async (question, enquirer) =>
  ((await enquirer.prompt({ ...question, name: 'answer' } as never)) as { answer: unknown }).answer;

/** Asks in the terminal. Ctrl-C and Escape become an interruption. */
export async function prompt<Answer>(host: Host, question: Question, show: Show = directly): Promise<Answer> {
  const enquirer = new Enquirer();
  enquirer.on('prompt', (open: { stop?: () => void; cancel: () => void }) => {
    // On Ctrl-C enquirer pauses a readline that is closed already, which throws on Node 24.
    let stop: (() => void) | undefined = open.stop;
    const guarded = (): void => {
      try {
        stop?.();
      } catch {
        process.stdin.setRawMode(false).pause();
      }
    };
    Object.defineProperty(open, 'stop', { get: () => stop && guarded, set: (given) => (stop = given) });
    host.signal.addEventListener('abort', () => open.cancel());
  });
  try {
    const look = {
      limit: Math.max(5, (process.stdout.rows || 24) - 4),
      styles: { enabled: !variable(host, 'NO_COLOR') },
      ...(question.type === 'confirm' && { format: yesOrNo }),
    };
    return (await show({ ...look, ...question }, enquirer)) as Answer;
  } catch {
    throw interruption();
  }
}

function yesOrNo(this: { state: { submitted: boolean; cancelled: boolean } }, value: boolean): string {
  return this.state.submitted && !this.state.cancelled ? (value ? 'yes' : 'no') : '';
}
