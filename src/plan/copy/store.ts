import { readEntry } from '../../clients/read-entry.ts';
import type { ServerSpec } from '../../clients/spec.ts';
import { type WrittenEntry, writeEntry } from '../../clients/write-entry.ts';
import { shortId, slug } from '../../formats/ids.ts';
import type { Json } from '../../formats/value.ts';
import type { Host } from '../../host/host.ts';
import { memoize } from '../../host/memo.ts';
import type { Context } from '../../inventory/context.ts';
import type { Entry } from '../../inventory/scan.ts';
import type { Slot } from '../../inventory/slots.ts';
import { merged } from '../../kinds/merge.ts';
import { covers } from '../../launch/destination.ts';
import { destinationOf } from '../../launch/remote.ts';
import type { ServerSecrets } from '../../resolve/secrets.ts';
import type { Secrets } from '../../secrets/file.ts';
import {
  MOVED_PREFIX,
  noSecrets,
  PROJECT_PREFIX,
  randomSecretsId,
  readSecretFile,
  secretNamesIn,
  secretPath,
  withSecrets,
} from '../../secrets/file.ts';

/** A private file for secrets that were taken out of an entry that no set-up owns. `purpose` tells several apart. */
export function movedSecrets(
  context: Context,
  entry: Entry,
  given: Secrets,
  { from = 'the entry', purpose = '' }: { from?: string; purpose?: string } = {},
): ServerSecrets[] {
  const { host } = context;
  const names = secretNamesIn(given);
  if (names.length === 0) return [];
  const destinations = [destinationOf(entry.spec as ServerSpec, entry.project)];
  const id =
    entry.scope === 'project'
      ? projectSecretsId(host, entry, destinations)
      : movedSecretsId(context, entry.name, JSON.stringify([purpose, destinations, given]));
  const target = secretPath(host, id, entry.project);
  const file = withSecrets({ server: entry.name, destinations, ...noSecrets, ...readSecretFile(host, target) }, given);
  const sources = Object.fromEntries(names.map((name) => [name, from]));
  const label = `${names.join(', ')} of ${entry.name}`;
  return [{ server: entry.name, id, target, file, needsStoring: true, label, sources, missing: [], omitted: [] }];
}

/** Within a run, entries with the same secrets for the same destination share a file. */
export const movedSecretsId: (context: Context, name: string, content: string) => string = memoize(
  (_: Context, name: string, _content: string) => randomSecretsId(MOVED_PREFIX + slug(name)),
);

/** The id in a team's file is the same for everyone. A second destination under one name gets an id of its own. */
function projectSecretsId(host: Host, { name, project }: Entry, destinations: string[]): string {
  const usual = PROJECT_PREFIX + slug(name);
  const given = readSecretFile(host, secretPath(host, usual, project))?.destinations ?? destinations;
  return covers(given, destinations) ? usual : `${usual}-${shortId(destinations)}`;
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
