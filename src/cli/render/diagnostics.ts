import { oneLineExceptQuotes } from '../../formats/words.ts';
import { type Diagnostic, isError, note } from '../../host/diagnostic.ts';
import { jsonNote } from '../../pipeline/document.ts';
import { createRedactor, forOutput } from '../../pipeline/output.ts';
import type { Invocation } from '../flags.ts';
import type { Terminal } from './terminal.ts';

export function noteLine(terminal: Terminal, { level, message }: Pick<Diagnostic, 'level' | 'message'>): string {
  const signs = {
    info: terminal.paint('dim', '·'),
    skip: `${terminal.paint('dim', '–')} Skipped:`,
    warn: terminal.paint('yellow', '!'),
    todo: terminal.paint('cyan', '→'),
    error: terminal.paint('red', '✖'),
  };
  return `${signs[level]} ${oneLineExceptQuotes(message)}`;
}

export function failureLines(terminal: Terminal, { message, fix, stack }: Diagnostic, about?: string): string[] {
  return [
    `${terminal.paint('red', '✖')} ${about ? `${about}: ` : ''}${message.replaceAll(/\n(?! )/g, '\n  ')}`,
    ...[fix ?? [], (terminal.verbose && stack) || []].flat().map((line) => `  ${line}`),
  ];
}

/** Prints notes on standard error. With `--json` it prints nothing, and the caller outputs the returned notes. */
export function printNotes({ host, terminal }: Invocation, diagnostics: Diagnostic[]): object[] {
  const notes = forOutput(diagnostics.map(asWarning), createRedactor(host));
  terminal.complain(notes.map((each) => noteLine(terminal, each)));
  return notes.map(jsonNote);
}

/** Downgrades an error to a warning, because read-only commands continue after it. */
function asWarning(each: Diagnostic): Diagnostic {
  return isError(each) ? note('warn', each.code, `${each.message} ${each.fix ?? ''}`.trim()) : each;
}
