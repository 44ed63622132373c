/** An error in a text, with its position if that is known. Callers add the file's name. */
export class TextError extends Error {
  readonly place: string | undefined;
  readonly fix: string | undefined;

  constructor(message: string, at?: { text: string; offset: number }, fix?: string) {
    super(message);
    this.place = at && describePosition(at.text, at.offset);
    this.fix = fix;
  }

  /** "file, line 3, column 9: what is wrong." */
  in(file: string): string {
    return `${file}${this.place ? `, ${this.place}` : ''}: ${this.message}.`;
  }
}

export const MAX_DEPTH = 256;

export function describePosition(text: string, offset: number): string {
  let line = 1;
  for (let at = text.indexOf('\n'); at !== -1 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return `line ${line}, column ${offset - lineStart(text, offset) + 1}`;
}

export function lineStart(text: string, offset: number): number {
  return offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
}

/** Where the line's content ends: before its line break, or at the end of the text. */
export function lineEnd(text: string, offset: number): number {
  const at = text.indexOf('\n', offset);
  if (at === -1) return text.length;
  return at > offset && text[at - 1] === '\r' ? at - 1 : at;
}

export function nextLineStart(text: string, offset: number): number {
  return text.indexOf('\n', offset) + 1 || text.length;
}

export function indentAt(text: string, offset: number): string {
  const blanks = /[ \t]*/y;
  blanks.lastIndex = lineStart(text, offset);
  return blanks.exec(text)?.[0] ?? '';
}

export function startsLine(text: string, offset: number): boolean {
  return lineStart(text, offset) + indentAt(text, offset).length === offset;
}

export function detectLineBreak(text: string): string {
  return text[text.indexOf('\n') - 1] === '\r' ? '\r\n' : '\n';
}

export interface Span {
  start: number;
  end: number;
}

/** Replace `text.slice(start, end)` with `insert`. */
export interface Splice extends Span {
  insert: string;
}

/** Applies splices that do not overlap, all given against the same text. */
export function splice(text: string, splices: Splice[]): string {
  let result = '';
  let done = 0;
  for (const { start, end, insert } of splices.toSorted((a, b) => a.start - b.start)) {
    result += text.slice(done, start) + insert;
    done = Math.max(done, end);
  }
  return result + text.slice(done);
}

/** Adds whole lines after the line that holds `offset`. A missing final line break is not added. */
export function insertLinesAfter(text: string, offset: number, lines: string[]): Splice {
  const eol = detectLineBreak(text);
  if (text === '') return { start: 0, end: 0, insert: lines.join(eol) + eol };
  const at = lineEnd(text, offset);
  return { start: at, end: at, insert: eol + lines.join(eol) };
}

/** Adds whole lines at the end of the text, after a blank line if `apart`. */
export function appendLines(text: string, lines: string[], apart: boolean): Splice {
  const last = text.length - (/\r?\n$/.exec(text.slice(-2))?.[0].length ?? 0);
  return insertLinesAfter(text, last, apart && text !== '' ? ['', ...lines] : lines);
}

/** Removes the lines from `start` to `end`, and the blank line above if `apart`: the inverse of the two above. */
export function removeLines(text: string, start: number, end: number, apart = false): Splice {
  let first = lineStart(text, start);
  if (apart && first > 0 && text.slice(lineStart(text, first - 1), first).trim() === '') {
    first = lineStart(text, first - 1);
  }
  if (first === 0) return { start: 0, end: nextLineStart(text, end), insert: '' };
  return { start: lineEnd(text, lineStart(text, first - 1)), end: lineEnd(text, end), insert: '' };
}

/** Removes one `key = value` with its lines. A `#` comment after it is the user's, and stays. */
export function removePair(text: string, start: number, end: number): Splice {
  const gap = /^[ \t]*(?=#)/.exec(text.slice(end, lineEnd(text, end)))?.[0];
  return gap === undefined ? removeLines(text, start, end) : { start, end: end + gap.length, insert: '' };
}
