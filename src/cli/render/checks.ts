import type { CheckLine } from '../../commands/doctor-lines.ts';
import { oneLine } from '../../formats/words.ts';
import type { Terminal } from './terminal.ts';

export function checkLines(terminal: Terminal, { name, status, detail, fix }: CheckLine): string[] {
  const signs = {
    ok: terminal.paint('green', '✔'),
    warn: terminal.paint('yellow', '!'),
    fail: terminal.paint('red', '✖'),
    skip: terminal.paint('dim', '–'),
  };
  // Only what a server printed, which is quoted, may take more lines.
  const lines = detail
    .split(/\n(?= {2}\| )/)
    .map(oneLine)
    .join('\n');
  return [
    `${signs[status]} ${terminal.paint('bold', oneLine(name))}: ${lines}`,
    ...(fix ? [`  ${terminal.paint('cyan', '→')} ${oneLine(fix)}`] : []),
  ];
}
