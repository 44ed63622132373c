import { oneLine } from '../formats/words.ts';

export interface Question {
  type: 'confirm' | 'multiselect' | 'select' | 'password' | 'input' | 'form';
  message: string;
  choices?: { name: string; message: string }[];
  initial?: unknown;
  hint?: string;
  /** For a yes-or-no question, the keys that it offers. */
  default?: string;
  limit?: number;
  format?: (this: never, value: never) => string;
  validate?: (answer: string & string[]) => true | string;
}

/** Builds a select prompt whose answer is the index of the chosen item. */
export function choiceQuestion(message: string, choices: string[]): Question {
  const named = choices.map((each, at) => ({ name: String(at), message: oneLine(each) }));
  return { type: 'select', message: oneLine(message), choices: named, format: chosenLabel };
}

function chosenLabel(this: { state: { submitted: boolean }; focused: { message: string } }): string {
  const { message } = this.focused;
  // A long label gets its own line, where it fits as it was wrapped.
  return this.state.submitted ? `${message.length > 20 ? '\n  ' : ''}${message}` : '';
}
