import { MAX_DEPTH, TextError } from './syntax.ts';
import type { Key } from './value.ts';

/** One value in the text. A member also has its key, where that starts, and the comma after it. */
export interface Node {
  start: number;
  end: number;
  key: Key;
  head: number;
  comma?: number;
  members?: Node[];
}

export interface Scanner {
  /** Checks the whole text and returns its root, if it has one, with the root's members. */
  root(): Node | undefined;
  /** The members of a container, found on first use. */
  members(node: Node, levels: number): Node[];
  extras: { comment?: number; trailingComma?: number };
}

const QUOTE = 34;
const COMMA = 44;
const SLASH = 47;
const COLON = 58;
const OPEN_LIST = 91;
const OPEN_MAP = 123;

// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids these in a string.
const plainRun = /[^"\\\x00-\x1f]*/y;
const escapeSequence = /\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})/y;
const literal = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const comment = /\/\/[^\r\n]*|\/\*[\s\S]*?\*\//y;

const blanks = String.raw`[ \t\r\n]*`;
const quoted = `"${plainRun.source}(?:${escapeSequence.source}${plainRun.source}){0,200}"`;
const member = String.raw`${quoted}${blanks}:${blanks}(?:${quoted}|${literal.source}|\{\}|\[\])${blanks}`;
/** An object of plain JSON with nothing nested, as most are in a large file. The bounds keep the pattern's stack small. */
const flatObject = new RegExp(String.raw`\{${blanks}${member}(?:,${blanks}${member}){0,200}\}`, 'y');
/** Several such objects in a list, up to the start of another object. */
const flatRun = new RegExp(String.raw`(?:${flatObject.source}${blanks},${blanks}(?=\{)){1,20}`, 'y');

/**
 * A validating scanner for JSON with comments and trailing commas. It builds nodes only for the levels asked for:
 * Claude Code's file reaches hundreds of megabytes, and a library's tree of it costs ten times the scan.
 */
export function scanner(text: string): Scanner {
  const extras: Scanner['extras'] = {};
  let at = 0;

  function fail(message: string): never {
    throw new TextError(at < text.length ? message : `the file ends too early (${message})`, { text, offset: at });
  }

  function take(pattern: RegExp): boolean {
    pattern.lastIndex = at;
    if (!pattern.test(text)) return false;
    at = pattern.lastIndex;
    return true;
  }

  /** Skips blanks and comments, and returns the next character's code. */
  function next(): number {
    for (;;) {
      let to = at;
      let code = text.charCodeAt(to);
      while (code === 32 || code === 10 || code === 9 || code === 13) code = text.charCodeAt(++to);
      at = to;
      if (code !== SLASH) return code;
      extras.comment ??= at;
      if (!take(comment)) fail('a comment is malformed or never closed');
    }
  }

  function string(): void {
    for (at++; take(plainRun) && text.charCodeAt(at) !== QUOTE; ) {
      if (take(escapeSequence)) continue;
      fail(text[at] === '\\' ? 'a backslash in a string must be doubled' : 'a string is not closed on its line');
    }
    at++;
  }

  function value(depth: number, levels: number): Node[] | undefined {
    const code = text.charCodeAt(at);
    if (code === OPEN_MAP && levels <= 0 && depth + 1 < MAX_DEPTH && take(flatObject)) return undefined;
    if (code === OPEN_MAP || code === OPEN_LIST) return container(code, depth, levels);
    if (code === QUOTE) string();
    else if (!take(literal)) fail(expected('a value'));
    return undefined;
  }

  function container(open: number, depth: number, levels: number): Node[] | undefined {
    if (depth >= MAX_DEPTH) fail(`values are nested deeper than the limit of ${MAX_DEPTH}`);
    const close = open + 2;
    const members: Node[] | undefined = levels > 0 ? [] : undefined;
    at++;
    for (let code = next(); code !== close; ) {
      if (!members && open === OPEN_LIST && code === OPEN_MAP && depth + 2 < MAX_DEPTH && take(flatRun)) continue;
      const head = at;
      let key: Key = members?.length ?? 0;
      if (open === OPEN_MAP) {
        if (code !== QUOTE) fail(expected('a key in double quotes, or "}"'));
        string();
        if (members) key = JSON.parse(text.slice(head, at));
        if (next() !== COLON) fail('expected ":" after the key');
        at++;
        next();
      }
      const start = at;
      const inner = value(depth + 1, levels - 1);
      const end = at;
      code = next();
      const comma = code === COMMA ? at++ : undefined;
      members?.push({ start, end, key, head, comma, members: inner });
      if (comma === undefined && code !== close) fail(`expected "," or "${String.fromCharCode(close)}"`);
      code = next();
      if (comma !== undefined && code === close) extras.trailingComma ??= comma;
    }
    at++;
    return members;
  }

  function expected(what: string): string {
    const found = text.charAt(at);
    if (/['“”‘’]/.test(found)) return `expected ${what}, but JSON takes straight double quotes, not ${found}`;
    return found === '\u00a0' ? `expected ${what}, but found a non-breaking space` : `expected ${what}`;
  }

  return {
    extras,
    root() {
      if (Number.isNaN(next())) return undefined;
      const start = at;
      // Two levels, so that looking up one of many projects takes no second pass.
      const members = value(0, 2);
      const end = at;
      if (!Number.isNaN(next())) fail('more text follows the end of the value');
      return { start, end, key: '', head: start, members };
    },
    members(node, levels) {
      at = node.start;
      node.members ??= value(0, levels) ?? [];
      return node.members;
    },
  };
}
