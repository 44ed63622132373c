import { referencesIn } from '../clients/references.ts';
import { clients } from '../clients/registry.ts';
import { firstSettings, listLaunchTexts } from '../clients/spec.ts';
import { unique, uniqueBy } from '../formats/value.ts';
import type { Staged } from '../host/diagnostic.ts';
import { isInstalled } from '../inventory/config-files.ts';
import { type Context, isSelected } from '../inventory/context.ts';
import { differingParts, groupByFingerprint, readStoredSecrets } from '../inventory/fingerprint.ts';
import { type Entry, secretsInEntries } from '../inventory/scan.ts';
import { plainSecrets } from '../inventory/secret-faults.ts';
import { entriesNamed } from '../inventory/select.ts';
import { loginOfEntry } from '../launch/as-client.ts';
import { readDelivery } from '../launch/remote.ts';
import { describeLaunch } from '../plan/preview.ts';
import { storedSecrets } from '../secrets/file.ts';
import { isSecretName } from '../secrets/recognise.ts';
import { createFinder, hide } from '../secrets/redact.ts';
import { canRestrictLike } from '../transform/entry-tools.ts';
import { type Listed, listedEntry } from './list.ts';

/** One server across clients. It holds no secret's value. */
export interface Shown {
  name: string;
  /** Each distinct configuration of the server, with the entries that use it. */
  variants: {
    launch: string[];
    entries: Pick<Listed, 'client' | 'scope' | 'file' | 'managed' | 'setup' | 'state'>[];
  }[];
  /** The parts in which the variants differ. */
  differences: string[];
  /** The clients that cannot apply another variant's tool filters or sandbox. */
  unrestricted: string[];
  /** The installed clients that do not have it. */
  missing: string[];
  secrets: { name: string; where: string }[];
}

export async function showServer(context: Context, name: string): Promise<Staged<Shown>> {
  const { value: entries, diagnostics } = await entriesNamed(context, [name]);
  const meanings = groupByFingerprint(context, entries);
  const rowOf = async (entry: Entry): Promise<Shown['variants'][number]['entries'][number]> => {
    const { client, scope, file, managed, setup, state } = (await listedEntry(context, entry, String)).listed;
    return { client, scope, file, managed, setup, state };
  };
  const variants = await Promise.all(
    meanings.map(async ({ entries: same }) => ({
      launch: describe(context, same),
      entries: await Promise.all(same.map(rowOf)),
    })),
  );
  const missing = clients.filter(
    (client) =>
      isSelected(context.options, client.id) &&
      isInstalled(context, client) &&
      !entries.some((entry) => entry.client === client),
  );
  const unrestricted = entries.filter((entry) =>
    entries.some((other) => other.spec && !canRestrictLike(context, entry, other)),
  );
  const secrets = uniqueBy(
    entries.flatMap((entry) => describeSecrets(context, entry)),
    (each) => JSON.stringify(each),
  );
  return {
    value: {
      name,
      variants,
      differences: differingParts(meanings),
      unrestricted: unique(unrestricted.map(({ client }) => client.id)),
      missing: missing.map(({ id }) => id),
      secrets,
    },
    diagnostics,
  };
}

/** What an entry starts or connects to, on one line. */
export function launchText(context: Context, entry: Entry): string {
  return describe(context, [entry]).join(', ');
}

function describe({ host }: Context, entries: Entry[]): string[] {
  const { name, spec } = entries[0] as Entry;
  if (!spec) return ['has neither a command nor a URL'];
  const { timeout, startupTimeout, login } = firstSettings(entries.map((entry) => entry.spec));
  const hidden = createFinder([...secretsInEntries(entries), ...storedSecrets(host)]);
  const [action, ...details] = describeLaunch({ name, spec, own: spec.launch }, 'a secret');
  return [
    action,
    ...details.map((detail) => `with ${detail}`),
    spec.denyTools && `without the tools ${spec.denyTools.join(', ')}`,
    spec.onlyTools && `with only the tools ${spec.onlyTools.join(', ')}`,
    timeout && `with ${timeout} s for a call`,
    startupTimeout && `with ${startupTimeout} s to start`,
    login?.clientId && `with the OAuth client ${login.clientId}`,
  ].flatMap((line) => (line ? [hide(line, hidden(line))] : []));
}

function describeSecrets(context: Context, entry: Entry): Shown['secrets'] {
  const { spec, client } = entry;
  if (!spec) return [];
  const { values, commands } = readStoredSecrets(context, entry);
  const stored = Object.keys(values);
  const variables = [
    ...listLaunchTexts(readDelivery(spec)?.remote ?? spec.launch)
      .flatMap(referencesIn)
      .map(({ name }) => name),
    ...(spec.passEnv ?? []),
  ];
  return [
    ...stored.map((name) => ({ name, where: commands?.[name] ? 'from a command, at each start' : 'stored privately' })),
    ...(loginOfEntry(context.host, spec) ? [{ name: 'its login', where: 'stored privately' }] : []),
    ...variables
      .filter((name) => isSecretName(name) && !stored.includes(name))
      .map((name) => ({ name, where: `from the environment of ${client.name}` })),
    ...plainSecrets(entry).map((name) => ({ name, where: `in plain text in ${client.name}'s file` })),
  ];
}
