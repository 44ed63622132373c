import { stripVTControlCharacters } from 'node:util';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';

/** Takes the place of a space at which a line must not break. It is a private-use character, one column wide. */
const UNBROKEN = '\uf8ff';

export function wrapProse(line: string, columns: number): string {
  if (stringWidth(line) <= columns) return line;
  const [lead = ''] = /^ *(?:[^\w\s"] +)?/.exec(stripVTControlCharacters(line)) ?? [];
  const head = lead.trim() === '' ? lead : (/^ *\S+ +/.exec(line)?.[0] ?? '');
  // A command to run stays in one piece, so that it can be copied; so does a short remark in brackets.
  const body = line
    .slice(head.length)
    .replaceAll(/(?<=: )mcprig .*|\([\w ,]{1,30}\)/g, (piece) => piece.replaceAll(' ', UNBROKEN));
  const rows = wrapAnsi(body, Math.max(1, columns - lead.length))
    .split('\n')
    .filter((row) => row !== '');
  return head + rows.join(`\n${' '.repeat(lead.length)}`).replaceAll(UNBROKEN, ' ');
}

export function padToWidth(text: string, width: number): string {
  return text + ' '.repeat(Math.max(0, width - stringWidth(text)));
}

export function widest(texts: string[]): number {
  return texts.reduce((most, text) => Math.max(most, stringWidth(text)), 0);
}

export function truncateToWidth(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  return `${wrapAnsi(text, width - 1, { hard: true, wordWrap: false, trim: false }).split('\n')[0]}…`;
}
