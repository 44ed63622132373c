import type { Client } from '../clients/client.ts';
import { hasReference, showText } from '../clients/references.ts';
import { clients } from '../clients/registry.ts';
import type { ServerSpec } from '../clients/spec.ts';
import { contains, equal, mapValues } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { type Entry, scanClients } from '../inventory/scan.ts';
import { mayLoad } from '../inventory/secret-faults.ts';
import { selectorOver } from '../inventory/select.ts';
import { isGivenFor } from '../launch/as-client.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { findDestination, readDelivery, readSecretIds } from '../launch/remote.ts';
import { inputReference } from '../manifest/inputs.ts';
import { expandFor, fillSecrets, secretsNamedIn } from '../manifest/variables.ts';
import { readSecretFile, secretEnvironment, secretPath } from '../secrets/file.ts';
import { embeddedSecrets, looksSecret } from '../secrets/recognise.ts';
import { findProvenance } from '../sources/provenance.ts';
import { withoutSecretArguments } from '../sources/take-secrets.ts';
import type { Setup } from '../store/state.ts';
import { startsTheSame } from './other-setups.ts';
import { serverDestinations } from './secret-ids.ts';
import type { NamedServer } from './servers.ts';

const allEntries = memoize(async (context: Context) => selectorOver((await scanClients(context, clients)).entries));

/** The value that an entry of the same name and destination already has, as after `export | setup -`. */
export async function fromExistingEntry(
  context: Context,
  setup: Setup,
  named: NamedServer,
  key: string,
): Promise<{ value: string; client: Client } | undefined> {
  const destinations = serverDestinations(context, setup, named.server);
  for (const entry of (await allEntries(context)).select(named.name)) {
    if (!entry.spec || !destinations.includes(findDestination(entry.spec, entry.project))) continue;
    // A third-party manifest may only reuse values from its own project's entries that no other setup owns.
    const isForeign = entry.project !== setup.origin || (entry.setup && entry.setup.source !== setup.source);
    if (setup.origin && isForeign && !takesOverUnchanged(context, setup, entry)) continue;
    const value = named.server.url
      ? remoteValue(context.host, setup, entry, { ...named, key })
      : variableValue(context.host, setup, entry, { ...named, key });
    if (value) return { value, client: entry.client };
  }
  return undefined;
}

function variableValue(
  host: Host,
  setup: Setup,
  entry: Entry,
  { server, key }: NamedServer & { key: string },
): string | undefined {
  if (entry.spec?.launch.transport !== 'stdio') return undefined;
  const expand = (text: string): string => expandFor(host, setup, text);
  const { argv, env } = decodeLaunch(entry.spec.launch);
  const args = argv.slice(1);
  // The arguments match only if the entry has a credential wherever the manifest has a secret input.
  const inArguments: Record<string, string> = {};
  const masked = withoutSecretArguments(args, { server: entry.name, settled: new Set(), plain: [] }, (name, value) => {
    inArguments[name] = value;
    return `{{${name}}}`;
  });
  const hasSameArguments = equal(
    masked,
    (server.args ?? []).map((arg) => expand(arg).replaceAll(inputReference, '{{$1}}')),
  );
  // A variable, or someone else's arguments, could point the same program at another host.
  if (
    !contains(env, mapValues(server.env ?? {}, expand)) ||
    !(hasSameArguments || findProvenance(host, setup) === 'own')
  )
    return undefined;
  const plain = env[key] && hasReference(env[key]) ? undefined : env[key];
  return storedValue(host, setup, entry, key) ?? plain ?? inArguments[key];
}

function remoteValue(
  host: Host,
  setup: Setup,
  entry: Entry,
  { server, key }: NamedServer & { key: string },
): string | undefined {
  const remote = readDelivery(entry.spec)?.remote;
  if (!remote) return undefined;
  const valueIn = (template: string, found = ''): string | undefined => {
    const [prefix = '', suffix] = fillSecrets(template, (name) => (name === key ? '\0' : undefined)).split('\0');
    const fits = suffix !== undefined && found.startsWith(prefix) && found.endsWith(suffix) && !hasReference(found);
    return fits ? found.slice(prefix.length, found.length - suffix.length) : undefined;
  };
  if (secretsNamedIn(server.url as string).includes(key) && showText(remote.url) !== server.url) {
    const inUrl = valueIn(server.url as string, remote.url);
    return inUrl && embeddedSecrets(remote.url).includes(inUrl) ? attempt(() => decodeURIComponent(inUrl)) : undefined;
  }
  const inHeaders = Object.entries(server.headers ?? {}).map(([header, template]) =>
    valueIn(template, remote.headers[header]),
  );
  return storedValue(host, setup, entry, key) ?? inHeaders.find((value) => value && looksSecret('token', value));
}

function storedValue(host: Host, { origin }: Setup, entry: Entry, key: string): string | undefined {
  const { secrets, env } = readSecretIds(entry.spec);
  const files = secrets
    .filter((id) => !origin || mayLoad(entry, id))
    .map((id) => readSecretFile(host, secretPath(host, id, entry.project, env)));
  return (
    files
      .map((file) => file && isGivenFor(file, entry.spec as ServerSpec) && secretEnvironment(file)[key])
      .findLast(Boolean) || undefined
  );
}

/** Whether the user's own export, kept in a repository, takes over a server of the machine's file and changes nothing about it. */
function takesOverUnchanged(context: Context, setup: Setup, { setup: owner, name }: Entry): boolean {
  const isTaking =
    may(context, 'take-over') && setup.scope === 'user' && findProvenance(context.host, setup) === 'repository';
  return isTaking && owner?.declared === true && startsTheSame(context, owner, setup, name);
}
