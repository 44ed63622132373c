import { hasReference, mark } from '../clients/references.ts';
import type { StdioLaunch } from '../clients/spec.ts';
import { mapValues, unique } from '../formats/value.ts';
import { usageFailure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { mayLoad } from '../inventory/secret-faults.ts';
import { decodeLaunch } from '../launch/encode.ts';
import type { ProcessSpec } from '../launch/wrapper.ts';
import { fillSecrets } from '../manifest/variables.ts';
import { movedSecrets, movedSecretsId } from '../resolve/entry-secrets.ts';
import type { SecretUpdate } from '../resolve/secrets.ts';
import {
  PROJECT_PREFIX,
  readSecretFile,
  secretNamesIn,
  secretPath,
  withoutSecrets,
  withSecrets,
} from '../secrets/file.ts';
import { looksSecret } from '../secrets/recognise.ts';
import type { Transform } from './transform.ts';

/**
 * Sets and unsets variables. Secrets go into a private file, as does any variable already in one, since the file wins.
 * `isShared` tells whether an entry outside this edit loads a file too; this entry then gets a changed copy of it.
 */
export function withVariables(
  context: Context,
  entry: Entry,
  { env = {}, unset = [] }: Transform,
  isShared: (file: string) => boolean,
): { process: ProcessSpec; secrets: SecretUpdate[] } {
  const { host, options } = context;
  const touched = [...Object.keys(env), ...unset];
  const process = decodeLaunch(entry.spec?.launch as StdioLaunch);
  const isSecret = (key: string): boolean => looksSecret(key, env[key] ?? '') && !options.plain?.includes(key);

  const updated = process.secrets
    .filter((id) => mayLoad(entry, id))
    .flatMap((oldId) => {
      const oldTarget = secretPath(host, oldId, entry.project, process.env);
      const stored = readSecretFile(host, oldTarget);
      const held = touched.filter(
        (key) => stored && [...secretNamesIn(stored), ...Object.keys(stored.templates)].includes(key),
      );
      if (!stored || held.length === 0) return [];
      const values = Object.fromEntries(
        held.flatMap((key) => (unset.includes(key) ? [] : [[key, env[key] as string]])),
      );
      const file = withSecrets(withoutSecrets(stored, held), { values });
      const id =
        isShared(oldTarget) && !oldId.startsWith(PROJECT_PREFIX) ? movedSecretsId(context, entry.name, oldId) : oldId;
      const target = secretPath(host, id, entry.project, process.env);
      const label = `${held.join(', ')} of ${entry.name}`;
      const secrets = { id, target, file, needsStoring: true, label, sources: {} };
      return [{ held, oldId, secrets }];
    });
  const fresh = Object.keys(env).filter((key) => !updated.some(({ held }) => held.includes(key)));
  const pick = (keys: string[]): Record<string, string> =>
    Object.fromEntries(keys.map((key) => [key, env[key] as string]));
  const moved = movedSecrets(
    context,
    entry,
    { values: pick(fresh.filter(isSecret)) },
    { from: 'user', purpose: 'edit' },
  );
  const plain = mapValues(pick(fresh.filter((key) => !isSecret(key))), (text) =>
    fillSecrets(text, (key) => mark({ kind: 'env', name: key })),
  );
  const unreadable = Object.keys(plain).find(
    (key) => hasReference(plain[key] ?? '') && !entry.at.dialect.expansion.write,
  );
  if (unreadable)
    throw usageFailure(
      `${entry.client.name} cannot fill a variable into ${unreadable}.`,
      `Give the value itself, or add --skip-client ${entry.client.id}.`,
      'unsupported',
    );

  const kept = Object.entries(process.env).filter(([key]) => !touched.includes(key) || Object.hasOwn(plain, key));
  const next = {
    ...process,
    env: { ...Object.fromEntries(kept), ...plain },
    secrets: unique([
      ...process.secrets.map((id) => updated.find(({ oldId }) => oldId === id)?.secrets.id ?? id),
      ...moved.map(({ id }) => id),
    ]),
  };
  return { process: next, secrets: [...updated.map(({ secrets }) => secrets), ...moved] };
}
