// The opt-in settings. They are stored in the database, so they apply to every client.
import { usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { exists } from '../host/read.ts';
import { type Database, databaseFile, withDatabase } from './database.ts';

/** What `memory settings` can change. `model` belongs to `memory model`. */
const editable = {
  'ingest-url': { expected: 'on or off', accepts: (value) => /^(?:on|off)$/.test(value) },
  'other-workspaces': { expected: 'on or off', accepts: (value) => /^(?:on|off)$/.test(value) },
  'allow-private': {
    expected: 'all, or host names and addresses with commas between them, such as wiki.corp,10.0.0.7,[::1]',
    accepts: (value) => value.split(',').every((name) => parseHostname(name) !== undefined),
  },
  'retag-url': {
    expected: 'an http or https address with no key in it, such as http://localhost:11434/v1',
    accepts: (value) => /^https?:\/\/[^\s@?#]+$/.test(value) && URL.canParse(value),
  },
  'retag-model': { expected: "a model's name", accepts: (value) => /^\S{1,256}$/.test(value) },
} satisfies Record<string, { expected: string; accepts(value: string): boolean }>;

type Name = keyof typeof editable | 'model';
export type Preferences = Partial<Record<Name, string>>;

export function preferencesIn(database: Pick<Database, 'all'>): Preferences {
  const rows = database.all<{ name: string; value: string }>('SELECT name, value FROM settings');
  return Object.fromEntries(rows.map(({ name, value }) => [name, value]));
}

/** Like `preferencesIn`, but does not create the database if there is none. */
export function savedPreferences(host: Host, database: Database): Preferences {
  return exists(databaseFile(host)) ? preferencesIn(database) : {};
}

/** Sets or unsets one setting, within the caller's transaction. */
export function putPreference(database: Database, name: Name, value: string | undefined): void {
  if (value === undefined) database.run('DELETE FROM settings WHERE name = ?', name);
  else database.run('INSERT OR REPLACE INTO settings VALUES (?, ?)', name, value);
}

/** Every setting or the named one, after `change` if there is one. Null stands for unset. */
export function editPreferences(
  host: Host,
  name?: string,
  change?: { value: string | undefined },
): Promise<Record<string, string | null>> {
  const names = Object.keys(editable) as (keyof typeof editable)[];
  const named = names.find((each) => each === name);
  if (name !== undefined && !named)
    throw usageFailure(`There is no setting ${name}.`, `Use one of: ${names.join(', ')}.`);
  if (named && change?.value !== undefined && !editable[named].accepts(change.value)) {
    throw usageFailure(
      `${named} must be ${editable[named].expected}.`,
      'Nothing was changed. Give a valid value, or use --unset.',
    );
  }
  return withDatabase(host, async (database) => {
    if (named && change) database.write(() => putPreference(database, named, change.value));
    const saved = savedPreferences(host, database);
    return Object.fromEntries((named ? [named] : names).map((each) => [each, saved[each] ?? null]));
  });
}

/** A host name or address as a URL spells it. Undefined if it has a port, a path or a wildcard. */
export function parseHostname(written: string): string | undefined {
  const name = written.trim();
  return /^(?:[\p{L}\p{N}._-]+|\[[\da-f:.]+\])$/iu.test(name) ? URL.parse(`http://${name}`)?.hostname : undefined;
}
