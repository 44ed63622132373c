import type { Cell, Grid } from '../../commands/list.ts';
import { quotePosix } from '../../formats/shell.ts';
import { oneLine } from '../../formats/words.ts';
import type { Colour, Terminal } from './terminal.ts';
import { padToWidth, truncateToWidth, widest } from './width.ts';

const signs: Record<Cell, [sign: string, colour: Colour]> = {
  ok: ['✔', 'green'],
  missing: ['·', 'dim'],
  off: ['○', 'dim'],
  different: ['≠', 'yellow'],
  warning: ['!', 'yellow'],
  broken: ['✖', 'red'],
};

const NAME_WIDTH = 26;

/** Renders the server-by-client grid. If the client ids do not fit on one line, each gets its own header line. */
export function gridLines(terminal: Terminal, { clients, rows }: Grid): string[] {
  const labels = rows.map(({ name, scopes }) => {
    const scope = scopes.length === 1 && scopes[0] !== 'user' ? ` (${scopes[0]})` : '';
    const own = oneLine(name);
    const room = NAME_WIDTH - scope.length;
    return truncateToWidth(own, room) + scope;
  });
  const margin = widest(labels) + 2;
  const room = terminal.columns - margin;
  const sign = (cell: Cell): string => terminal.paint(signs[cell][1], signs[cell][0]);
  const block = (from: number, count: number, widthOf: (id: string) => number): string[] =>
    rows.map(({ cells }, row) => {
      const own = cells
        .slice(from, from + count)
        .map((cell, at) => sign(cell) + ' '.repeat(widthOf(clients[from + at] as string) - 1));
      return `${padToWidth(labels[row] ?? '', margin)}${own.join('')}`.trimEnd();
    });
  const header = (text: string): string => ' '.repeat(margin) + terminal.paint('bold', text);

  const lines: string[] = [];
  if (clients.join('  ').length <= room)
    lines.push(header(clients.join('  ')), ...block(0, clients.length, (id) => id.length + 2), '');
  for (let from = lines.length > 0 ? clients.length : 0; from < clients.length; ) {
    const tooWide = clients.slice(from).findIndex((id, at) => at > 0 && at * 2 + id.length > room);
    const count = tooWide === -1 ? clients.length - from : tooWide;
    lines.push(
      ...clients.slice(from, from + count).map((id, at) => header('│ '.repeat(at) + id)),
      ...block(from, count, () => 2),
      '',
    );
    from += count;
  }
  const used = (Object.keys(signs) as Cell[]).filter((cell) => rows.some(({ cells }) => cells.includes(cell)));
  return [...lines, used.map((cell) => `${sign(cell)} ${cell}`).join('  ')];
}

/** Suggests a command for each kind of problem that the grid shows. */
export function gridHints({ rows, elsewhere }: Grid): string[] {
  const firstWith = (...cells: Cell[]): string | undefined =>
    rows.find((row) => row.cells.some((cell) => cells.includes(cell)))?.name;
  const different = firstWith('different');
  return [
    firstWith('broken', 'warning') && 'For causes and fixes, run: mcprig doctor',
    different && `To see what differs, run: mcprig show ${oneLine(quotePosix(different))}`,
    rows.some(({ hasGaps }) => hasGaps) && 'To fill the gaps, run: mcprig sync',
    elsewhere > 0 && `Other projects have ${elsewhere} more. To see every entry, run: mcprig list --verbose`,
  ].filter((line) => typeof line === 'string');
}
