import type { ServerSpec } from '../clients/spec.ts';
import { shortId, slug } from '../formats/ids.ts';
import { memoize } from '../host/memo.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { covers } from '../launch/destination.ts';
import { findDestination, type RemoteSpec } from '../launch/remote.ts';
import type { Secrets } from '../secrets/file.ts';
import {
  MOVED_PREFIX,
  noSecrets,
  PROJECT_PREFIX,
  randomSecretsId,
  readSecretFile,
  secretNamesIn,
  secretPath,
  withSecrets,
} from '../secrets/file.ts';
import type { SecretOrigin } from '../secrets/origin.ts';
import type { SecretUpdate } from './secrets.ts';

/** A private file for secrets moved out of an entry that no setup owns. `purpose` separates files of one entry. */
export function movedSecrets(
  context: Context,
  entry: Entry,
  given: Secrets,
  { from = 'entry', purpose = '' }: { from?: SecretOrigin; purpose?: string } = {},
): SecretUpdate[] {
  const { host } = context;
  const names = secretNamesIn(given);
  if (names.length === 0) return [];
  const destinations = [findDestination(entry.spec as ServerSpec, entry.project)];
  const id =
    entry.scope === 'project'
      ? projectSecretsId(context, entry, destinations, from === 'user' ? {} : given.values)
      : movedSecretsId(context, entry.name, JSON.stringify([purpose, destinations, given]));
  const target = secretPath(host, id, entry.project);
  const file = withSecrets({ server: entry.name, destinations, ...noSecrets, ...readSecretFile(host, target) }, given);
  const sources = Object.fromEntries(names.map((name) => [name, from]));
  const label = `${names.join(', ')} of ${entry.name}`;
  return [{ id, target, file, needsStoring: true, label, sources }];
}

/** Within a run, entries with the same secrets for the same destination share a file. */
export const movedSecretsId: (context: Context, name: string, content: string) => string = memoize(
  (_: Context, name: string, _content: string) => randomSecretsId(MOVED_PREFIX + slug(name)),
);

/**
 * The id in a team's file is the same for everyone. A second destination under one name gets an id of its own, and so
 * does a client whose entry has other `values` than those that another client relies on.
 */
function projectSecretsId(
  context: Context,
  { name, project, client }: Entry,
  destinations: string[],
  values: Secrets['values'],
): string {
  const { host } = context;
  const usual = PROJECT_PREFIX + slug(name);
  const file = secretPath(host, usual, project);
  const stored = readSecretFile(host, file);
  if (!covers(stored?.destinations ?? destinations, destinations)) return `${usual}-${shortId(destinations)}`;
  const taken = { ...valuesMovedInto(context, file), ...stored?.values };
  if (Object.entries(values).some(([key, value]) => (taken[key] || value) !== value)) return `${usual}-${client.id}`;
  Object.assign(valuesMovedInto(context, file), values);
  return usual;
}

const valuesMovedInto = memoize((_: Context, _file: string): Record<string, string> => ({}));

/** A server's launch in another client's terms. */
export interface ResolvedEntry {
  spec: RemoteSpec;
  /** What must be stored for it. */
  secrets: SecretUpdate[];
  /** The variables whose current values were copied in, since the target client cannot expand them. */
  frozen: string[];
}
