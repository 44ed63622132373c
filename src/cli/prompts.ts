import fs from 'node:fs';
import { createInterface } from 'node:readline';
import { ReadStream } from 'node:tty';
import Enquirer from 'enquirer';
import { oneLine, plural } from '../formats/words.ts';
import { interruption, usageFailure } from '../host/failure.ts';
import { type Host, variable } from '../host/host.ts';
import type { Question } from './question.ts';
import { choiceQuestion } from './question.ts';
import { keyboardPath, type Terminal, wrap } from './render/terminal.ts';

/** Shows a question; inside the pipeline, that goes through Listr's adapter. */
export type Show = (question: Question, enquirer: Enquirer) => Promise<unknown>;

const directly: Show = async (question, enquirer) =>
  ((await enquirer.prompt({ ...question, name: 'answer' } as never)) as { answer: unknown }).answer;

/** Asks in the terminal. Ctrl-C, Ctrl-D and Escape become an interruption. */
export async function prompt<Answer>(host: Host, question: Question, show: Show = directly): Promise<Answer> {
  // Where standard input carried data, the keys come from the terminal itself.
  const stdin = process.stdin.isTTY ? process.stdin : new ReadStream(fs.openSync(keyboardPath(host), 'r+'));
  const enquirer = new Enquirer();
  let cancel = (): void => {};
  enquirer.on('prompt', (open: { stop?: () => void; cancel: () => void }) => {
    // On Ctrl-C enquirer pauses a readline that is closed already, which throws on Node 24.
    let stop: (() => void) | undefined = open.stop;
    const guarded = (): void => {
      try {
        stop?.();
      } catch {
        stdin.setRawMode(false).pause();
      }
    };
    Object.defineProperty(open, 'stop', { get: () => stop && guarded, set: (given) => (stop = given) });
    cancel = () => open.cancel();
  });
  const onEnd = (): void => cancel();
  // A paste of several lines would be cut at the first, and the rest would go to the shell.
  let isPastedLines = false;
  const onInput = (chunk: Buffer | string): void => {
    isPastedLines ||=
      (question.type === 'password' || question.type === 'form') && /[\r\n]\s*[^\s\p{Cc}]/u.test(String(chunk));
  };
  host.signal.addEventListener('abort', onEnd);
  // Ctrl-D closes the input, and enquirer would then wait for ever.
  process.once('beforeExit', onEnd);
  stdin.prependListener('data', onInput);
  let answer: Answer;
  try {
    const look = {
      stdin,
      limit: Math.max(5, (process.stdout.rows || 24) - 4),
      styles: { enabled: !variable(host, 'NO_COLOR') },
      ...(question.type === 'password' && {
        validate: (text: string) => text !== '' || 'Type or paste the value; it stays hidden.',
      }),
      // By default, enquirer marks selected items only by colour.
      ...(question.type === 'multiselect' && {
        indicator: (_: unknown, choice: { enabled: boolean }) => (choice.enabled ? '[x]' : '[ ]'),
        format: chosenLabels,
      }),
      ...(question.type === 'confirm' && { format: yesOrNo }),
    };
    answer = (await show({ ...look, ...fitToScreen(question) }, enquirer)) as Answer;
  } catch {
    throw interruption();
  } finally {
    host.signal.removeEventListener('abort', onEnd);
    process.off('beforeExit', onEnd);
    stdin.off('data', onInput).pause();
    if (stdin !== process.stdin) stdin.destroy();
  }
  if (!isPastedLines) return answer;
  throw usageFailure(
    'The prompt takes one line, and several were pasted.',
    'Export the value, or pipe it into `mcprig secret set`.',
  );
}

/** enquirer would break a long question or choice in the middle of a word. */
function fitToScreen(question: Question): Question {
  const columns = (process.stdout.columns || 80) - 6;
  const indented = (text: string): string => wrap(text, columns).replaceAll('\n', '\n  ');
  const message = indented(question.message);
  // After a yes-or-no question come its keys, and then the answer.
  const tail = question.type === 'confirm' ? (question.default ?? '(Y/n)').length + 2 : 0;
  const isCrowded = tail > 0 && (message.split('\n').at(-1) as string).length + tail > columns;
  const choices =
    question.type === 'select' && question.choices?.map((each) => ({ ...each, message: indented(each.message) }));
  return { ...question, message: isCrowded ? `${message}\n ` : message, ...(choices && { choices }) };
}

export async function choose(host: Host, message: string, choices: string[]): Promise<number> {
  return Number(await prompt(host, choiceQuestion(message, choices)));
}

/** Shows a form with several editable fields, and returns their values in order. */
export async function askForm(
  host: Host,
  message: string,
  fields: { label: string; initial: string; hint?: string; isSecret: boolean }[],
): Promise<string[]> {
  const answers: string[] = [];
  const choices = fields.map(({ label, initial, hint, isSecret }, at) => {
    const shown = (text: string): string => (isSecret ? '*'.repeat(Math.min(text.length, 20)) : withoutControls(text));
    let isClosed = false;
    return {
      name: String(at),
      message: withoutControls(label),
      hint: hint && `(${withoutControls(hint)})`,
      // enquirer's own `initial` vanishes at the first key, and a submitted form prints each `input` as it is.
      onChoice(state: { submitted: boolean }, choice: { input: string; cursor: number }): void {
        if (isClosed) return;
        if (answers[at] === undefined) Object.assign(choice, { input: initial, cursor: initial.length });
        answers[at] = choice.input;
        isClosed = state.submitted;
        if (isClosed) choice.input = shown(choice.input);
      },
      ...((isSecret || shown(initial) !== initial) && { format: shown }),
    };
  });
  await prompt(host, { type: 'form', message, hint: '(arrows move, enter accepts)', choices, limit: choices.length });
  return answers;
}

function withoutControls(text: string): string {
  return oneLine(text).replaceAll(/[\p{Cc}\p{Bidi_Control}]/gu, '\ufffd');
}

/** A yes-or-no question with a third answer: `d` asks to see the diff. */
export async function confirmOrDiff(host: Host, message: string, initial: boolean): Promise<boolean | 'diff'> {
  let isDiff = false;
  const question = {
    ...({
      type: 'confirm',
      initial,
      message,
      default: initial ? '(Y/n, d for the diff)' : '(y/N, d for the diff)',
    } as const),
    isFalse(key: unknown): boolean {
      isDiff ||= key === 'd' || key === 'D';
      return /^[dfn0]/i.test(String(key));
    },
    format(this: { state: { submitted: boolean; cancelled: boolean } }, value: boolean): string {
      return isDiff ? 'diff' : yesOrNo.call(this, value);
    },
  };
  const answer = await prompt<boolean>(host, question);
  return isDiff ? 'diff' : answer;
}

/** Reads a multi-line paste. It ends when the user types an empty line or Ctrl-D. */
export async function askForPaste(host: Host, terminal: Terminal): Promise<string> {
  terminal.say(
    `${terminal.paint('cyan', '?')} ${terminal.paint('bold', "Paste the server's block, command or link.")} End with an empty line, or Ctrl-D.`,
  );
  // Nothing is echoed, since a paste may hold a secret.
  const reader = createInterface({ input: process.stdin, terminal: true, historySize: 0, signal: host.signal });
  const lines: string[] = [];
  let timer: NodeJS.Timeout | undefined;
  let isInterrupted = false;
  const wait = (): void => clearTimeout(timer);
  process.stdin.prependListener('keypress', wait);
  reader.on('line', (line) => {
    lines.push(line);
    terminal.print(
      terminal.paint('dim', `\r  ${plural(lines.filter((each) => each.trim()).length, 'line')} so far, hidden`),
    );
    // An empty line inside a paste is followed by more input immediately, so wait briefly before ending.
    if (line.trim() === '' && lines.some((each) => each.trim())) timer = setTimeout(() => reader.close(), 200);
  });
  reader.on('SIGINT', () => {
    isInterrupted = true;
    reader.close();
  });
  // readline treats Ctrl-D as end of input only on an empty line, and a paste may lack its last line break.
  const onKey = (_: string, key: { ctrl?: boolean; name?: string }): void => {
    if (key.ctrl && key.name === 'd' && reader.line !== '') reader.write('\n');
  };
  process.stdin.prependListener('keypress', onKey);
  await new Promise((resolve) => reader.once('close', resolve));
  wait();
  process.stdin.off('keypress', wait).off('keypress', onKey);
  terminal.print('\n');
  if (isInterrupted || host.signal.aborted) throw interruption();
  return lines.join('\n');
}

function chosenLabels(this: {
  state: { submitted: boolean; cancelled: boolean };
  selected: { message: string }[];
}): string {
  const labels = this.state.submitted && !this.state.cancelled ? this.selected.map(({ message }) => message) : [];
  return labels.length > 2 ? `${labels.length} chosen` : labels.join(', ');
}

function yesOrNo(this: { state: { submitted: boolean; cancelled: boolean } }, value: boolean): string {
  return this.state.submitted && !this.state.cancelled ? (value ? 'yes' : 'no') : '';
}
