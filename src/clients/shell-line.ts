import { quotePosix, splitWords } from '../formats/shell.ts';
import type { Dialect } from './dialect.ts';

// For a client that joins an entry's command and arguments with spaces, and gives the line to a shell.

/** cmd.exe's metacharacters. Quoting does not help, since Node escapes quotes in a way that cmd.exe cannot read. */
export const cmdMetacharacters: RegExp = /[\s&|<>^"()]/g;

/** The argv that such an entry runs. A line that uses shell syntax beyond quoting is returned as a shell script. */
export function parseShellEntry({ shell }: Dialect, stored: string[]): string[] {
  if (!shell) return stored;
  const line = stored.join(' ');
  if (shell === 'cmd') return /[&|<>^"()]/.test(line) ? ['cmd', '/c', line] : line.split(' ').filter(Boolean);
  const unquoted = line.replaceAll(/'[^']*'|"[^"$`\\]*"|\\[^\n]/g, '_');
  return /['"$`\\&|;<>()*\n]|(?:^|\s)[~#]|^\w+=/.test(unquoted) ? ['/bin/sh', '-c', line] : splitWords(line);
}

/** The reverse of `wordsRun`. Undefined if the words cannot be passed through the shell unchanged. */
export function quoteShellEntry({ shell }: Dialect, words: string[]): string[] | undefined {
  if (shell === 'cmd')
    return words.some((word) => word === '' || word.search(cmdMetacharacters) !== -1) ? undefined : words;
  if (!shell) return words;
  return words.map((word, at) => (at === 0 && /^\w+=[^']*$/.test(word) ? `'${word}'` : quotePosix(word)));
}
