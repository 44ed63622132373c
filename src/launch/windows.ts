import { win32 } from 'node:path';

export function isBatchFile(command: string): boolean {
  return /\.(?:cmd|bat)$/i.test(command);
}

/** The script that a `.cmd` shim of npm, pnpm or Yarn hands to Node. */
export function scriptOfShim(shim: string, text: string): string | undefined {
  const folder = win32.dirname(shim);
  const own = /^(np[mx])\.cmd$/i.exec(win32.basename(shim))?.[1]?.toLowerCase();
  if (own && text.includes(`${own}-cli.js`)) return win32.join(folder, 'node_modules/npm/bin', `${own}-cli.js`);
  const script = /"%(?:~dp0|dp0%)\\?([^"%]+)"[ \t]+%\*/.exec(text)?.[1];
  return script && /\bnode(?:\.exe)?\b/i.test(text) && !/\.exe$/i.test(script) ? win32.join(folder, script) : undefined;
}

/**
 * Whether `cmd /c` passes these words on unchanged, however the client quotes them. It acts on its special
 * characters, and it drops quotes when the command and an argument both have them.
 */
export function survivesCmd([command = '', ...args]: string[]): boolean {
  const words = [command, ...args];
  const needsQuotes = (word: string): boolean => word === '' || /\s/.test(word);
  return !words.some((word) => /[&|<>^%!"()\r\n]/.test(word)) && !(needsQuotes(command) && args.some(needsQuotes));
}

/** Whether a path, seen from WSL, lies on a Windows drive. */
export function isOnWindowsDrive(env: Record<string, string | undefined>, file: string): boolean {
  return env.WSL_DISTRO_NAME !== undefined && /^\/mnt\/[a-z]\//i.test(file);
}
