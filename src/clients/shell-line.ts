import { quotePosix, splitWords } from '../formats/shell.ts';
import type { Dialect } from './dialect.ts';

// For a client that joins an entry's command and arguments with spaces, and gives the line to a shell.

/** What cmd.exe acts on. No quoting helps, since Node escapes the line's quotes in a way that cmd.exe does not know. */
export const cmdSigns: RegExp = /[\s&|<>^"()]/g;

/** What such an entry starts. A line that needs the shell for more than its quotes is read as that shell's script. */
export function wordsRun({ shell }: Dialect, stored: string[]): string[] {
  if (!shell) return stored;
  const line = stored.join(' ');
  if (shell === 'cmd') return /[&|<>^"()]/.test(line) ? ['cmd', '/c', line] : line.split(' ').filter(Boolean);
  const unquoted = line.replaceAll(/'[^']*'|"[^"$`\\]*"|\\[^\n]/g, '_');
  return /['"$`\\&|;<>()*\n]|(?:^|\s)[~#]|^\w+=/.test(unquoted) ? ['/bin/sh', '-c', line] : splitWords(line);
}

/** The reverse of `wordsRun`. Undefined if the words cannot be brought past the shell. */
export function wordsStored({ shell }: Dialect, words: string[]): string[] | undefined {
  if (shell === 'cmd') return words.some((word) => word === '' || word.search(cmdSigns) !== -1) ? undefined : words;
  if (!shell) return words;
  return words.map((word, at) => (at === 0 && /^\w+=[^']*$/.test(word) ? `'${word}'` : quotePosix(word)));
}
