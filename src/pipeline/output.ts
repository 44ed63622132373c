import { uniqueBy } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import type { Host } from '../host/host.ts';
import { cached } from '../host/memo.ts';
import { storedSecrets } from '../secrets/file.ts';
import { looksSecret } from '../secrets/recognise.ts';
import { createFinder, type Finder, hide } from '../secrets/redact.ts';

/** Redacts every known secret: stored, set in this shell, or returned by `more`. All messages pass through it. */
export function createRedactor(host: Host, more: () => string[] = () => []): (text: string) => string {
  let find: Finder | undefined;
  return (text) => {
    const inShell = (): string[] =>
      Object.entries(host.env).flatMap(([name, value = '']) =>
        value.length >= 8 && looksSecret(name, value) ? [value] : [],
      );
    find ??= createFinder([...storedSecrets(host), ...inShell(), ...more()]);
    return hide(text, find(text));
  };
}

/** Removes duplicate diagnostics, and redacts secrets in the rest. */
export function forOutput(diagnostics: Diagnostic[], hideIn: (text: string) => string): Diagnostic[] {
  const hidden = cached(hideIn);
  return uniqueBy(diagnostics, ({ level, subject, message }) => `${level} ${subject.client} ${message}`).map(
    (each) => ({
      ...each,
      message: hidden(each.message),
      snippet: each.snippet && hidden(each.snippet),
      stack: each.stack && hidden(each.stack),
    }),
  );
}
