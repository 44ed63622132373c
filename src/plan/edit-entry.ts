import type { Switch } from '../clients/client.ts';
import { readEntry } from '../clients/read-entry.ts';
import { hasReference, mark } from '../clients/references.ts';
import { equal, type Json, mapValues, unique, valueAt, withValue } from '../formats/value.ts';
import { usageFailure } from '../host/failure.ts';
import { entryName, entryPath } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { mayLoad } from '../inventory/secret-faults.ts';
import { switchesOf } from '../inventory/switches.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { denyRulesFile } from '../kinds/permission.ts';
import { entryClaim, switchClaim } from '../kinds/switch.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { fillSecrets } from '../manifest/variables.ts';
import type { ServerSecrets } from '../resolve/secrets.ts';
import {
  PROJECT_PREFIX,
  readSecretFile,
  secretNamesIn,
  secretPath,
  withoutSecrets,
  withSecrets,
} from '../secrets/file.ts';
import { looksSecret } from '../secrets/recognise.ts';
import type { Receipt } from '../store/state.ts';
import { denyClaims } from './copy/copy.ts';
import { movedSecrets, movedSecretsId } from './copy/store.ts';
import { launchIn, withLaunch } from './migrate/with-launch.ts';

export interface Edits {
  env: Record<string, string>;
  unset: string[];
  rename?: string;
}

/**
 * A value that is a secret goes into a private file. So does any that one of the entry's files has, since that wins.
 * `isShared` says that an entry outside this edit loads a file too; this entry then gets a changed copy of it.
 */
export function withVariables(
  context: Context,
  entry: Entry,
  { env, unset }: Pick<Edits, 'env' | 'unset'>,
  isShared: (file: string) => boolean = () => false,
): { value: Json; secrets: ServerSecrets[] } {
  const { host, options } = context;
  const launch = launchIn(entry, entry.value);
  const touched = [...Object.keys(env), ...unset];
  if (!launch || touched.length === 0) return { value: entry.value, secrets: [] };
  const process = decodeLaunch(launch);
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
      const secrets = {
        server: entry.name,
        id,
        target,
        file,
        needsStoring: true,
        label,
        sources: {},
        missing: [],
        omitted: [],
      };
      return [{ held, oldId, secrets }];
    });
  const fresh = Object.keys(env).filter((key) => !updated.some(({ held }) => held.includes(key)));
  const pick = (keys: string[]): Record<string, string> =>
    Object.fromEntries(keys.map((key) => [key, env[key] as string]));
  const moved = movedSecrets(
    context,
    entry,
    { values: pick(fresh.filter(isSecret)) },
    { from: 'you', purpose: 'edit' },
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
  const { passEnvKey } = entry.at.dialect;
  const passed = entry.spec?.passEnv?.filter((key) => !touched.includes(key));
  const value = withLaunch(context, entry, entry.value, next);
  return {
    value: passEnvKey && passed ? (withValue(value, [passEnvKey], passed) as Json) : value,
    secrets: [...updated.map(({ secrets }) => secrets), ...moved],
  };
}

/** Moves an entry to another name, with the switches and deny rules that go by its name. */
export function renamed(
  context: Context,
  entry: Entry,
  value: Json,
  name: string,
): { claims: DirectClaim[]; inherited: Receipt[] } {
  const { client, at, receipt, switches = [] } = entry;
  const own = entryName(client, name);
  const next = { ...entry, name, path: entryPath(client, entry.path.slice(0, -1) as string[], own) };
  const withName = (each: Json): Json =>
    at.dialect.named || valueAt(each, ['name']) === entry.name ? (withValue(each, ['name'], own) as Json) : each;
  const [before, after] = [entry, next].map((each) => switchesOf(context, each)) as [Switch[], Switch[]];
  const moved = switches.flatMap((set) => {
    const twin = after[before.findIndex((each) => equal(each, set))] as Switch;
    return [switchClaim(context, entry, set, undefined), switchClaim(context, next, twin, twin.value)];
  });
  const inEntry = readEntry(at.dialect, value)?.denyTools ?? [];
  const declared = valueAt(entry.setup?.manifest.denyTools, [entry.name]);
  const byRule = (entry.spec?.denyTools ?? []).filter((tool) => ![inEntry, declared].flat().includes(tool));
  const rulesFile = denyRulesFile(context, client, entry.scope === 'project' ? { ...entry, scope: 'local' } : entry);
  if (byRule.length > 0 && !rulesFile)
    throw usageFailure(
      `${client.name} denies tools of "${entry.name}" by its name, and would offer them afterwards.`,
      'Rename it there by hand.',
      'unsupported',
    );
  const claims = [
    ...denyClaims(client, name, byRule, rulesFile ?? ''),
    { ...entryClaim(context, next, withName(value)), renames: entry.path },
    entryClaim(context, entry, undefined),
    ...moved,
  ];
  return {
    claims,
    inherited: receipt
      ? [
          {
            ...receipt,
            name,
            path: next.path,
            value: withName(receipt.value),
            adopted: undefined,
            replaced: undefined,
            run: undefined,
          },
        ]
      : [],
  };
}
