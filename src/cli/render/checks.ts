import type { CheckLine } from '../../commands/doctor-lines.ts';
import { oneLine, oneLineExceptQuotes } from '../../formats/words.ts';
import type { Terminal } from './terminal.ts';

export function checkLines(terminal: Terminal, { name, status, detail, fix }: CheckLine): string[] {
  const signs = {
    ok: terminal.paint('green', '✔'),
    warn: terminal.paint('yellow', '!'),
    fail: terminal.paint('red', '✖'),
    skip: terminal.paint('dim', '–'),
  };
  return [
    `${signs[status]} ${terminal.paint('bold', oneLine(name))}: ${oneLineExceptQuotes(detail)}`,
    ...(fix ? [`  ${terminal.paint('cyan', '→')} ${oneLine(fix)}`] : []),
  ];
}
