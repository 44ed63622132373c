import Enquirer from 'enquirer';
import { interruption, usageFailure } from '../host/failure.ts';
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

/** Asks in the terminal. Ctrl-C, Ctrl-D and Escape become an interruption. */
export async function prompt<Answer>(host: Host, question: Question, show: Show = directly): Promise<Answer> {
  const enquirer = new Enquirer();
  let cancel = (): void => {};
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
    cancel = () => open.cancel();
  });
  const onEnd = (): void => cancel();
  // A paste of several lines would be cut at the first, and the rest would go to the shell.
  let isPastedLines = false;
  const onInput = (chunk: Buffer | string): void => {
    isPastedLines ||= question.type === 'password' && /[\r\n]\s*[^\s\p{Cc}]/u.test(String(chunk));
  };
  host.signal.addEventListener('abort', onEnd);
  // Ctrl-D closes the input, and enquirer would then wait for ever.
  process.once('beforeExit', onEnd);
  process.stdin.prependListener('data', onInput);
  let answer: Answer;
  try {
    const look = {
      limit: Math.max(5, (process.stdout.rows || 24) - 4),
      styles: { enabled: !variable(host, 'NO_COLOR') },
      ...(question.type === 'password' && {
        validate: (text: string) => text !== '' || 'Type or paste it; it stays hidden.',
      }),
      // enquirer tells chosen from unchosen by colour alone.
      ...(question.type === 'multiselect' && {
        indicator: (_: unknown, choice: { enabled: boolean }) => (choice.enabled ? '[x]' : '[ ]'),
      }),
      ...(question.type === 'confirm' && { format: yesOrNo }),
    };
    answer = (await show({ ...look, ...question }, enquirer)) as Answer;
  } catch {
    throw interruption();
  } finally {
    host.signal.removeEventListener('abort', onEnd);
    process.off('beforeExit', onEnd);
    process.stdin.off('data', onInput).pause();
  }
  if (!isPastedLines) return answer;
  throw usageFailure(
    'The prompt takes one line, and several were pasted.',
    'Export the value, or pipe it into `mcprig secret set`.',
  );
}

function yesOrNo(this: { state: { submitted: boolean; cancelled: boolean } }, value: boolean): string {
  return this.state.submitted && !this.state.cancelled ? (value ? 'yes' : 'no') : '';
}
