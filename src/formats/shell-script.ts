import { TextError } from './syntax.ts';

// Reads pasted shell text. Nothing in it is run or expanded here: what a shell would fill in is handed to the caller.

/** What a shell would put into a word: a variable with its default, or the output of a command. */
export type Substitution = { variable: string; fallback?: string } | { command: string };

export type Word = (string | Substitution)[];

const quotes: Record<string, string> = { '"': '"', "'": "'", '“': '”', '‘': '’' };
/** A line continuation: a backslash, PowerShell's backtick or cmd's caret. */
const continuation = /(?:\\|(?<=[\s"'])[`^])[ \t]*\r?\n/y;
/** In PowerShell, a quote inside a string is escaped with a backtick, or tripled for an external program. */
const powerShellQuote = /\\?`(["$])|""(")/y;
const variable = /\$(?:\{(?:env:)?([A-Za-z_]\w*)(?::?-([^}]*))?\}|(?:env:)?([A-Za-z_]\w*))/y;
/** To a shell these are redirections, but a README means a placeholder. */
const placeholder = /<<?[A-Za-z_][^<>\n]{0,200}(?<!\s)>>?/y;

/** The words of the one command that starts at `offset`, and where it ends. */
export function readCommand(text: string, offset: number): { words: Word[]; end: number } {
  const words: Word[] = [];
  let word: Word | undefined;
  let at = offset;
  const isPowerShell = /[{,:[] ?(?:\\?`"|""")/.test(text);
  const add = (part: Word[number]): void => {
    word ??= [];
    if (word.length === 0) words.push(word);
    if (typeof part === 'string' && typeof word.at(-1) === 'string') word[word.length - 1] += part;
    else word.push(part);
  };
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  };
  const fail = (message: string, start: number): TextError =>
    new TextError(message, { text, offset: start }, 'Copy the whole command.');

  const substitution = (): boolean => {
    const start = at;
    const named = take(variable);
    if (named) add({ variable: (named[1] ?? named[3]) as string, fallback: named[2] });
    else if (text[at] === '`') {
      const command = take(/`([^`]*)`/y)?.[1];
      if (command === undefined) throw fail('a backtick is never closed', start);
      add({ command });
    } else if (text.startsWith('$(', at)) {
      let depth = 0;
      for (at++; at < text.length && (depth > 0 || at === start + 1); at++)
        depth += text[at] === '(' ? 1 : text[at] === ')' ? -1 : 0;
      if (depth > 0) throw fail('a $( is never closed', start);
      add({ command: text.slice(start + 2, at - 1) });
    }
    return at > start;
  };

  const quoted = (close: string): void => {
    const start = at++;
    add('');
    while (
      text[at] !== close ||
      (isPowerShell && close === '"' && text.startsWith('"""', at) && /\S/.test(text.charAt(at + 3)))
    ) {
      if (at >= text.length) throw fail('a quote is never closed', start);
      const isLiteral = close === "'" || close === '’';
      const escaped = isLiteral ? null : (isPowerShell && take(powerShellQuote)) || take(/\\(?:\r?\n|(["\\$`]))/y);
      if (escaped) add(escaped[1] ?? escaped[2] ?? '');
      else if (isLiteral || !substitution()) add(text[at++] as string);
    }
    at++;
  };

  while (at < text.length) {
    const sign = text[at] as string;
    if (take(continuation)) continue;
    if (/[\n;|&]/.test(sign) && !(sign === '&' && isInAddress(word) && /\w/.test(text.charAt(at + 1)))) break;
    if (sign === '#' && !word) take(/[^\n]*/y);
    else if (/\s/.test(sign)) [word, at] = [undefined, at + 1];
    else if (quotes[sign]) quoted(quotes[sign]);
    else if (sign === '~' && !word && /^[\s/]?$/.test(text.charAt(++at))) add({ variable: 'HOME' });
    else if (sign === '~' && !word) add('~');
    // A Windows path keeps its backslashes.
    else if (sign === '\\') add(take(/\\(\W)/sy)?.[1] ?? (text[at++] as string));
    else if (sign === '<' || sign === '>') {
      const start = at;
      const found = take(placeholder);
      if (!found)
        throw new TextError(
          "a server's command cannot contain a shell redirection",
          { text, offset: start },
          'Leave it out, or put it in quotes.',
        );
      add(found[0]);
    } else if (!substitution()) add(text[at++] as string);
  }
  return { words, end: at };
}

/** READMEs often leave the quotes off a URL with a query. */
function isInAddress(word: Word | undefined): boolean {
  return typeof word?.[0] === 'string' && /^https?:\/\/.*\?/.test(word[0]);
}
