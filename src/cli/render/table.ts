import { oneLine } from '../../formats/words.ts';
import type { Terminal } from './terminal.ts';
import { padToWidth, widest } from './width.ts';

export function tableLines(terminal: Terminal, header: string[], cells: string[][]): string[] {
  const rows = cells.map((row) => row.map(oneLine));
  const widths = header.map((title, at) => widest([title, ...rows.map((row) => row[at] ?? '')]));
  const line = (row: string[]): string =>
    row
      .map((cell, at) => padToWidth(cell, widths[at] ?? 0))
      .join('  ')
      .trimEnd();
  return [terminal.paint('bold', line(header)), ...rows.map(line)];
}
