import { nextLineStart, TextError } from './syntax.ts';

const blank = /[ \t]*(?:#[^\n]*)?(?:\n|$)/y;
const assignment = /[ \t]*(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=([ \t]*)/y;
const quoted = /"((?:\\[\s\S]|[^"\\])*)"|'([^']*)'|`([^`]*)`/y;
const escapes: Record<string, string> = { n: '\n', r: '\r', '"': '"', '\\': '\\' };

/**
 * Reads a dotenv file. Nothing is expanded. Node's own parser cuts `a#b` at the `#` and passes over a line that it
 * cannot read; either would hand a server a wrong credential in silence.
 */
export function parseDotenv(source: string): Record<string, string> {
  const text = source.replaceAll(/\r\n?/g, '\n');
  const entries: [string, string][] = [];
  let offset = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = offset;
    const match = pattern.exec(text);
    if (match) offset = pattern.lastIndex;
    return match;
  };
  const fail = (message: string): TextError => new TextError(message, { text, offset }, 'Write it as NAME="value".');

  while (offset < text.length) {
    if (take(blank)) continue;
    const [, name, gap] = take(assignment) ?? [];
    if (name === undefined) throw fail('expected NAME=value');
    if (/["'`]/.test(text.charAt(offset))) {
      const match = take(quoted);
      if (!match) throw fail(`the quote around the value of ${name} is never closed`);
      if (!take(blank)) throw fail(`text follows the closing quote of ${name}`);
      const double = match[1]?.replaceAll(/\\([\s\S])/g, (whole, letter: string) => escapes[letter] ?? whole);
      entries.push([name, double ?? match[2] ?? match[3] ?? '']);
    } else {
      const end = nextLineStart(text, offset);
      entries.push([name, `${gap}${text.slice(offset, end)}`.replace(/[ \t]#.*/, '').trim()]);
      offset = end;
    }
  }
  return Object.fromEntries(entries);
}
