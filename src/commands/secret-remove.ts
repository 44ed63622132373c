import fs from 'node:fs';
import path from 'node:path';
import { lockAndSettle } from '../apply/recover.ts';
import { isNetworkFile } from '../bridge/network.ts';
import { clients } from '../clients/registry.ts';
import { quotePosix } from '../formats/shell.ts';
import type { Json } from '../formats/value.ts';
import { equal, groupBy, unique } from '../formats/value.ts';
import type { Diagnostic, Staged } from '../host/diagnostic.ts';
import { difference, note } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { dropUnusedIgnore, writePrivate } from '../host/write.ts';
import type { Context } from '../inventory/context.ts';
import { copyText, withParkedValue } from '../inventory/parked.ts';
import type { Entry } from '../inventory/scan.ts';
import { entryLabel, scanClients } from '../inventory/scan.ts';
import { secretFilePaths } from '../launch/as-client.ts';
import { describeDestinations } from '../launch/destination.ts';
import { readDelivery } from '../launch/remote.ts';
import type { Operation } from '../pipeline/operation.ts';
import { createEraser } from '../secrets/eraser.ts';
import type { SecretFile } from '../secrets/file.ts';
import {
  isLiteralDigest,
  pickSecrets,
  secretFiles,
  secretFileText,
  secretNamesIn,
  secretsFolder,
} from '../secrets/file.ts';
import { isPlaceholder } from '../secrets/placeholders.ts';
import { looksSecret, splitScheme } from '../secrets/recognise.ts';
import { withoutSecretArguments, withoutUrlSecrets } from '../sources/take-secrets.ts';
import type { Erasure } from '../store/erase.ts';
import { backedUpSecretFiles, eraseFromHistory, pastSecretFiles, withoutErased } from '../store/erase.ts';
import { loadState } from '../store/load.ts';
import { endLogins, loginsIn } from './login.ts';
import { secretFilesNamed } from './secret-list.ts';

// Deletes a server's secrets from all of mcprig's folders. This is the one change that `undo` cannot reverse.

interface StoredSecretFile {
  file: string;
  stored: SecretFile;
}

export interface SecretChoice {
  server: string;
  /** One secret's name, or `login`. Default: all of them. */
  key?: string;
  /** Only the secrets that no entry uses any more. */
  unused?: boolean;
}

export async function removeSecretOperation(
  context: Context,
  { server, key, unused }: SecretChoice,
): Promise<Operation> {
  const { host, state } = context;
  const found = await secretFilesNamed(context, server);
  const [present, past] = [secretFiles(host), pastSecretFiles(host, state)];
  const live = found.entries.flatMap((entry) => secretFilePaths(host, entry)).filter((file) => present.has(file));
  const entries = unused ? [] : found.entries;
  // A file that was deleted by hand, or by `undo`, is still in the journal or among the backups.
  const deleted = past
    .filter(({ file, stored }) => stored.server === server && !present.has(file))
    .map(({ file }) => file);
  const own = unique([...found.files, ...deleted]);
  const backups = backedUpSecretFiles(host).flatMap(({ stored, isOf }) => {
    const file = [...own, ...present.keys()].find(isOf) ?? '';
    return own.includes(file) || (!file && stored.server === server) ? [{ file, stored }] : [];
  });
  const isSpared = ({ file }: StoredSecretFile, name: string): boolean =>
    unused === true && live.includes(file) && secretNamesIn(present.get(file) as SecretFile).includes(name);
  const versions = [...[...present].map(([file, stored]) => ({ file, stored })), ...past]
    .filter(({ file }) => own.includes(file))
    .concat(backups)
    .filter((each) => !('login' in each.stored && unused && live.includes(each.file)));

  const logins = loginsIn(
    host,
    ['login', 'client_secret', undefined].includes(key) ? versions.map(({ file }) => file) : [],
  );
  const held = versions.filter(({ stored }) => !('login' in stored));
  const parked = entries.flatMap((entry) => (entry.parked ? Object.entries(plainValues(entry)) : []));
  const erasable = (each: StoredSecretFile): string[] => allNames(each.stored).filter((name) => !isSpared(each, name));
  const known = unique([...held.flatMap(erasable), ...parked.map(([name]) => name)]);
  const names = known.filter((name) => (key ?? name) === name);
  if (names.length + logins.length === 0)
    throw usageFailure(
      key
        ? `"${server}" has no stored secret ${key}.`
        : `No ${unused ? 'unused ' : ''}secret is stored for "${server}".`,
      known.length > 0 ? `It has: ${known.join(', ')}.` : 'See: mcprig secret list',
      'missing-secret',
    );

  const doomed = (each: StoredSecretFile): string[] => erasable(each).filter((name) => names.includes(name));
  const spared = unused ? live.flatMap((file) => Object.values(present.get(file)?.values ?? {})) : [];
  const values = unique([
    ...held.flatMap((each) => valuesNamed([each], doomed(each))),
    ...parked.flatMap(([name, value]) => (names.includes(name) ? [value] : [])),
  ]).filter((value) => !spared.includes(value));
  const files = new Map(
    [...groupBy(held, ({ file }) => file)].map(([file, same]) => [file, unique(same.flatMap(doomed))]),
  );
  const label = `${[...names, ...(logins.length > 0 ? ['the login'] : [])].join(', ')} of ${server}`;
  const users = unique(
    entries
      .filter((entry) => secretFilePaths(host, entry).some((file) => present.has(file)))
      .map(({ client }) => client.name),
  );
  const perform = async (): Promise<Staged<string>> => {
    const diagnostics = await endLogins(host, server, logins, found.entries);
    if (names.length > 0) diagnostics.push(...(await eraseSecrets(context, { label, names, values, files }, entries)));
    if (users.length > 0) {
      const command = names[0] ? `secret set ${quotePosix(server)} ${names[0]}` : `login ${quotePosix(server)}`;
      diagnostics.push(
        note(
          'todo',
          'missing-secret',
          `${server} is still set up in ${users.join(', ')}. To make it work again, run: mcprig ${command}`,
        ),
      );
    }
    return { value: `Deleted ${label}. This cannot be undone.`, diagnostics };
  };
  const stored = [...files].flatMap(([file, keys]) => {
    const { destinations = [], values: now = {} } = present.get(file) ?? {};
    const use = live.includes(file) && keys.some((name) => name in now) ? 'in use' : 'used by no entry';
    return present.has(file) && keys.length > 0
      ? [`#   ${keys.join(', ')}, given for ${describeDestinations(destinations)}, ${use}`]
      : [];
  });
  const lines = [
    `# deletes ${label} from the secret files and the journal, and each backup that holds it`,
    ...stored,
    '# this cannot be undone',
  ];
  return {
    label: 'secret remove',
    desired: {},
    secrets: values,
    effects: [{ stage: 'after-commit', preview: lines, perform }],
  };
}

/** After `secret set --from-command`: erases the values that these files had for a key which a command now supplies. */
export async function eraseReplacedValues(
  context: Context,
  label: string,
  files: string[],
  key: string,
): Promise<void> {
  const { host } = context;
  const { lock } = await lockAndSettle(host);
  try {
    const state = loadState(host);
    const held = [
      ...pastSecretFiles(host, state).filter(({ file }) => files.includes(file)),
      ...backedUpSecretFiles(host).filter(({ isOf }) => files.some(isOf)),
    ];
    const values = valuesNamed(held, [key]);
    if (values.length > 0)
      await eraseFromHistory(host, state, {
        label,
        values,
        files: new Map(files.map((file) => [file, [key]])),
        names: [key],
        keepsCommands: true,
      });
  } finally {
    lock.release();
  }
}

/** Erases the history first, so that repeating an interrupted run still finds the values in the secret files. */
async function eraseSecrets(context: Context, erasure: Erasure, entries: Entry[]): Promise<Diagnostic[]> {
  const { host } = context;
  const inventory = await scanClients(context, clients);
  const eraser = createEraser(erasure);
  const { lock } = await lockAndSettle(host);
  try {
    await eraseFromHistory(host, loadState(host), erasure);
    for (const { parked } of entries) {
      const value = parked && eraser.erase(parked.value);
      if (parked && !equal(value, parked.value))
        await writePrivate(parked.copy, copyText(host, withParkedValue(parked, value as Json)));
    }
    const sharers: string[] = [];
    for (const [file, stored] of secretFiles(host)) {
      const isOwn = erasure.files.has(file);
      const same = allNames(stored).filter((name) =>
        valuesNamed([{ stored }], [name]).some((value) => erasure.values.includes(value)),
      );
      if ('login' in stored || isNetworkFile(file) || (!isOwn && same.length === 0)) continue;
      // The user gave the same value to another server too, and this may be its only copy.
      if (!isOwn) {
        sharers.push(stored.server ?? path.basename(file));
        continue;
      }
      const rest = withoutErased(stored, erasure.files.get(file) ?? []);
      if (rest) await writePrivate(file, secretFileText(rest));
      else fs.rmSync(file);
    }
    dropUnusedIgnore(secretsFolder(host));
    const inPlainText = inventory.entries.filter(
      (entry) =>
        eraser.isIn(JSON.stringify(entry.value)) && !(entry.parked && entries.some(({ key }) => key === entry.key)),
    );
    return [
      ...unique(sharers).map((name) =>
        difference(
          'secrets-kept',
          `${name} has the same value, and keeps it. To delete that too, run: mcprig secret remove ${quotePosix(name)}`,
        ),
      ),
      ...inPlainText.map((entry) =>
        note('warn', 'plain-secret', `${entryLabel(context, entry)} has the same value in plain text, which stays.`),
      ),
    ];
  } finally {
    lock.release();
  }
}

function allNames(stored: SecretFile): string[] {
  return [...secretNamesIn(stored), ...(stored.unused ? secretNamesIn(stored.unused) : [])];
}

function valuesNamed(held: Pick<StoredSecretFile, 'stored'>[], names: string[]): string[] {
  const tables = held.flatMap(({ stored }) => [stored.values, stored.literals, stored.unused?.values ?? {}]);
  return unique(
    tables.flatMap((table) => Object.values(pickSecrets({ values: table }, (name) => names.includes(name)).values)),
  ).filter((value) => value !== '' && !isLiteralDigest(value));
}

/** The credentials that a switched-off entry has in plain text, by variable or header. */
function plainValues({ spec, name }: Entry): Record<string, string> {
  const launch = readDelivery(spec)?.remote ?? spec?.launch;
  if (!launch) return {};
  const found: Record<string, string> = {};
  const take = (variable: string, value: string): string => {
    found[variable] = value;
    return '';
  };
  if (launch.transport === 'stdio')
    withoutSecretArguments(launch.args, { server: name, settled: new Set(), plain: [] }, take);
  else withoutUrlSecrets(launch.url, { server: name, plain: [] }, take);
  for (const [key, text] of Object.entries(launch.transport === 'stdio' ? launch.env : launch.headers))
    if (looksSecret(key, text) && !isPlaceholder(text, key)) take(key, splitScheme(text)[1]);
  return found;
}
