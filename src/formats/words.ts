import { stripVTControlCharacters } from 'node:util';

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** "Codex, Cursor", or "10 clients". */
export function clientList(names: string[]): string {
  return names.length > 4 ? plural(names.length, 'client') : names.join(', ');
}

/** A name or a message with its line breaks spelled out, so that it cannot forge a line of output. */
export function oneLine(text: string): string {
  return text.replaceAll(/\r?\n|\r/g, '\\n');
}

/** Like `oneLine`, but keeps the line breaks before quoted server output (lines that start with `  | `). */
export function oneLineExceptQuotes(text: string): string {
  return text
    .split(/\n(?= {2}\| )/)
    .map(oneLine)
    .join('\n');
}

/** Strips terminal control characters from untrusted text. Tabs and line breaks stay. */
export function withoutControls(text: string): string {
  return stripVTControlCharacters(text).replaceAll(/[^\P{Cc}\t\n]|\p{Bidi_Control}/gu, '');
}

/** Like `withoutControls`, but returns one line of at most `length` characters. */
export function printable(text: string, length = 300): string {
  const line = withoutControls(text.slice(0, length * 8)).replaceAll(/\s*\n\s*/g, ' ');
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}

/** Whether a text matches a pattern in which `*` stands for any run of characters. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = '', ...pieces] = pattern.split('*');
  const last = pieces.pop();
  if (last === undefined) return text === first;
  let at = text.startsWith(first) ? first.length : -1;
  for (const piece of pieces) at = at === -1 || !text.includes(piece, at) ? -1 : text.indexOf(piece, at) + piece.length;
  return at !== -1 && text.slice(at).endsWith(last);
}
