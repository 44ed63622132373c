import { detectLineBreak, indentAt, lineEnd, removeLines, type Span, type Splice, startsLine } from './syntax.ts';

/** A bracketed, comma-separated container of TOML or YAML: its own span, and its items'. */
export interface Inline extends Span {
  items: Span[];
}

export function insertInline(text: string, container: Inline, position: number, items: string[]): Splice[] {
  const following = container.items[position];
  const neighbour = following ?? container.items.at(-1);
  const at = (start: number, insert: string): Splice => ({ start, end: start, insert });
  if (!neighbour) return [at(container.start + 1, items.join(', '))];
  const ownLine = startsLine(text, neighbour.start);
  const separator = ownLine ? detectLineBreak(text) + indentAt(text, neighbour.start) : ' ';
  const item = items.join(`,${separator}`);
  if (following) return [at(following.start, `${item},${separator}`)];
  const endOfLine = lineEnd(text, neighbour.end);
  const comma = commaAfter(text, neighbour.end);
  if (!ownLine || endOfLine >= container.end || (comma ?? 0) > endOfLine) {
    return [at(neighbour.end, `,${separator}${item}`)];
  }
  // After the line's end, so that a comment there stays with its item.
  return comma === undefined
    ? [at(neighbour.end, ','), at(endOfLine, separator + item)]
    : [at(endOfLine, `${separator}${item},`)];
}

export function removeInline(text: string, container: Inline, position: number): Splice[] {
  const item = container.items[position] as Span;
  const previous = container.items[position - 1];
  const cut = (start: number, end: number): Splice => ({ start, end, insert: '' });
  const own = commaAfter(text, item.end);
  const comma = own ?? (previous && commaAfter(text, previous.end));
  const splices = comma === undefined ? [] : [cut(comma, comma + 1)];
  if (startsLine(text, item.start) && /^[\s,]*$/.test(text.slice(item.end, lineEnd(text, item.end)))) {
    return [...splices, removeLines(text, item.start, item.end)];
  }
  if (previous && /^[\s,]*$/.test(text.slice(previous.end, item.start))) return [cut(previous.end, item.end)];
  const spaced = own !== undefined && text[own + 1] === ' ' && text[own + 2] !== '#';
  return [...(spaced ? [cut(own, own + 2)] : splices), cut(item.start, item.end)];
}

function commaAfter(text: string, offset: number): number | undefined {
  const gap = /(?:\s|#[^\n]*\n)*,/y;
  gap.lastIndex = offset;
  return gap.test(text) ? gap.lastIndex - 1 : undefined;
}

/** A double-quoted string that TOML and YAML both read back exactly. */
export function quoted(value: string): string {
  return JSON.stringify(value).replaceAll(
    /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
