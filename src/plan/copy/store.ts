import { readEntry } from '../../clients/read-entry.ts';
import type { ServerSpec } from '../../clients/spec.ts';
import { type WrittenEntry, writeEntry } from '../../clients/write-entry.ts';
import { shortId, slug } from '../../formats/ids.ts';
import type { Json } from '../../formats/value.ts';
import type { Context } from '../../inventory/context.ts';
import type { Entry } from '../../inventory/scan.ts';
import { merged } from '../../kinds/merge.ts';
import type { Slot } from '../../kinds/server.ts';
import type { ServerSecrets } from '../../resolve/secrets.ts';
import {
  MOVED_PREFIX,
  noSecrets,
  PROJECT_PREFIX,
  readSecretFile,
  type SecretFile,
  secretNamesIn,
  secretPath,
  withSecrets,
} from '../../secrets/file.ts';

/** A private file for secrets that were taken out of an entry that no set-up owns. `purpose` tells several apart. */
export function movedSecrets(
  { host }: Context,
  entry: Pick<Entry, 'name' | 'scope' | 'project' | 'key'>,
  given: Pick<SecretFile, 'values' | 'commands'>,
  { from = 'the entry', purpose }: { from?: string; purpose?: string } = {},
): ServerSecrets[] {
  const names = secretNamesIn({ ...noSecrets, ...given });
  if (names.length === 0) return [];
  const own = purpose ? shortId(entry.key, purpose) : shortId(entry.key);
  const id =
    entry.scope === 'project' ? PROJECT_PREFIX + slug(entry.name) : `${MOVED_PREFIX}${slug(entry.name)}-${own}`;
  const target = secretPath(host, id, entry.project);
  const file = withSecrets(readSecretFile(host, target) ?? noSecrets, given);
  const sources = Object.fromEntries(names.map((name) => [name, from]));
  const label = `${names.join(', ')} of ${entry.name}`;
  return [{ server: entry.name, id, target, file, needsStoring: true, label, sources, missing: [], omitted: [] }];
}

/** An entry's value with this spec in place of its own. All that a spec does not hold stays. */
export function rewrittenEntry(
  { at, value }: Pick<Slot, 'at' | 'value'>,
  name: string,
  spec: ServerSpec,
): WrittenEntry & { value?: Json } {
  const written = writeEntry(at.dialect, name, spec, value);
  if (!written.fields) return written;
  const own = readEntry(at.dialect, value);
  const was = own && writeEntry(at.dialect, name, { ...own, disabled: undefined }, value).fields?.value;
  return { ...written, value: merged(value, written.fields, was) };
}
