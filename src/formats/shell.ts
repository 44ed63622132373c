import path from 'node:path';

/** One word for a POSIX shell, which reads it back as exactly this text. */
export function quotePosix(word: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** One word for PowerShell, where the typographic single quotes delimit strings too. */
export function quotePowerShell(word: string): string {
  return /^[A-Za-z][\w-]*$/.test(word) ? word : `'${word.replaceAll(/['‘’‚‛]/g, '$&$&')}'`;
}

/** The words of a command line that uses only quotes and backslashes. Nothing is expanded. */
export function splitWords(line: string, backslashEscapes = true): string[] {
  const part = backslashEscapes
    ? /'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)|([^\s'"\\]+)/gs
    : /'([^']*)'|"([^"]*)"|([^\s'"]+)/g;
  const words: string[] = [];
  let end = -1;
  for (const match of line.matchAll(part)) {
    const double = backslashEscapes ? match[2]?.replaceAll(/\\(["\\$`])/g, '$1') : match[2];
    const text = match[1] ?? double ?? match[3] ?? match[4] ?? '';
    words.push((match.index === end ? words.pop() : '') + text);
    end = match.index + match[0].length;
  }
  return words;
}

/** The index of the first word of a command line that a shell or ssh will interpret. Infinity if there is none. */
export function shellScriptAt(argv: string[]): number {
  const at = argv.findIndex(
    (word, index) =>
      (index === 0 && /(?:^|[\\/])ssh(?:\.exe)?$/.test(word)) ||
      (/(?:^|[\\/])(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell)(?:\.exe)?$/.test(word) &&
        argv.slice(index + 1, index + 4).some((flag) => /^-(?:[a-z]*c|Command)$/.test(flag))),
  );
  return at === -1 ? Number.POSITIVE_INFINITY : at + 1;
}

/** Whether a shell reads this as the same text, inside quotes or not. */
export function isPlainWord(text: string): boolean {
  return /^[\w@%+=:,./-]*$/.test(text);
}

/** Whether an argument is a JSON object, alone or after `--flag=`. */
export function isJsonArgument(word: string): boolean {
  return /^(?:--?[\w-]+=)?\s*\{\s*"/.test(word);
}

/** A launcher's name without its folder and its Windows extension. */
export function programName(command: string): string {
  return path.win32.basename(command).replace(/\.(?:exe|cmd|bat)$/i, '');
}

/** Quotes a path that may start with `~/`, which the shell must still expand. */
export function quotePath(shown: string): string {
  return shown.startsWith('~/') ? `~/${quotePosix(shown.slice(2))}` : quotePosix(shown);
}
