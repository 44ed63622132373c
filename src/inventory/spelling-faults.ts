import { expansions } from '../clients/expansion.ts';
import { hasOffKey } from '../clients/read-entry.ts';
import { fillReferences } from '../clients/references.ts';
import { listLaunchTexts } from '../clients/spec.ts';
import { quotePosix } from '../formats/shell.ts';
import type { Json } from '../formats/value.ts';
import { valueAt } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { fault } from './launcher-faults.ts';
import type { Entry } from './scan.ts';

// Parts of an entry that look right, and that its client ignores.

/** Variable references in another client's syntax, or in JavaScript's. */
const foreignReference = /\$\{(?:input:|env:|process\.env\.)[^}]{0,256}\}/;

export function spellingFaults(entry: Entry, file: () => string): Diagnostic[] {
  const { client, name, at, value, spec } = entry;
  const faults: Diagnostic[] = [];
  if (lacksType(entry, value))
    faults.push(
      fault(
        'error',
        'missing-type',
        `it has a URL and no "type", so ${client.name} skips it.`,
        'Run: mcprig doctor --fix',
      ),
    );
  if (at.dialect.ignoresDisabled && hasOffKey(value))
    faults.push(
      fault(
        'warn',
        'ignored-key',
        `${client.name} ignores the key that marks it as disabled, and starts it.`,
        `To switch it off, run: mcprig disable ${quotePosix(name)} --client ${client.id}`,
      ),
    );
  // An entry that mcprig wrote has such a text on purpose.
  const texts =
    spec && !entry.receipt && at.dialect.expansion !== expansions.unknown ? listLaunchTexts(spec.launch) : [];
  const [reference] = texts.flatMap(
    (text) => foreignReference.exec(fillReferences(text, (each) => (each.kind === 'native' ? each.name : ''))) ?? [],
  );
  if (reference) {
    const own = at.dialect.expansion.write?.('NAME');
    faults.push(
      fault(
        'warn',
        'unexpanded',
        `${client.name} does not fill in ${reference}, so the server gets that text.`,
        `Correct it in ${file()}${own ? `, where a variable is written as ${own}` : ''}.`,
      ),
    );
  }
  return faults;
}

export function lacksType({ at: { dialect } }: Pick<Entry, 'at'>, value: Json): boolean {
  const has = (key: string): boolean => valueAt(value, [key]) !== undefined;
  return dialect.needsRemoteType === true && has('url') && !has('command') && !has('type');
}
