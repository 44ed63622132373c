import type { Client } from '../clients/client.ts';
import { hasReference, showText } from '../clients/references.ts';
import { clients } from '../clients/registry.ts';
import { contains, equal, groupBy, mapValues } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import type { Context } from '../inventory/context.ts';
import { type Entry, scanClients } from '../inventory/scan.ts';
import { mayLoad } from '../inventory/secret-faults.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { deliveryOf, secretFilesOf } from '../launch/remote.ts';
import { isPath, programName } from '../launch/resolve.ts';
import { inputReference } from '../manifest/inputs.ts';
import { expandFor, fillSecrets } from '../manifest/variables.ts';
import { readSecretFile, secretEnvironment, secretPath } from '../secrets/file.ts';
import { embeddedSecrets, looksSecret } from '../secrets/recognise.ts';
import { withoutSecretArguments } from '../sources/take-secrets.ts';
import type { Setup } from '../store/state.ts';
import type { NamedServer } from './servers.ts';

const entriesByName = memoize(async (context: Context) =>
  groupBy((await scanClients(context, clients)).entries, ({ name }) => name),
);

/** The value that an entry of the same name and launch already has, as after `export | setup -`. */
export async function fromExistingEntry(
  context: Context,
  setup: Setup,
  named: NamedServer,
  key: string,
): Promise<{ value: string; client: Client } | undefined> {
  for (const entry of (await entriesByName(context)).get(named.name) ?? []) {
    // Someone else's manifest gets only what stands in its own project's entries, and is no other set-up's.
    if (setup.origin && (entry.project !== setup.origin || (entry.setup && entry.setup.source !== setup.source)))
      continue;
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
  const [command = '', ...args] = argv;
  // A manifest must not get a credential for some other program, or for the same one pointed elsewhere.
  const isSameProgram = [server.command ?? []]
    .flat()
    .map(expand)
    .some((each) => (isPath(each) ? each === command : each === programName(command)));
  // Only a credential may stand where the manifest has a secret input.
  const inArguments: Record<string, string> = {};
  const masked = withoutSecretArguments(args, { server: entry.name, settled: new Set(), plain: [] }, (name, value) => {
    inArguments[name] = value;
    return `{{${name}}}`;
  });
  if (
    !isSameProgram ||
    !equal(
      masked,
      (server.args ?? []).map((arg) => expand(arg).replaceAll(inputReference, '{{$1}}')),
    ) ||
    !contains(env, mapValues(server.env ?? {}, expand))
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
  const remote = deliveryOf(entry.spec)?.remote;
  if (!remote) return undefined;
  const valueIn = (template: string, found = ''): string | undefined => {
    const [prefix = '', suffix] = fillSecrets(template, (name) => (name === key ? '\0' : undefined)).split('\0');
    const fits = suffix !== undefined && found.startsWith(prefix) && found.endsWith(suffix) && !hasReference(found);
    return fits ? found.slice(prefix.length, found.length - suffix.length) : undefined;
  };
  if (showText(remote.url) !== server.url) {
    // Only the key may differ, so that it goes to no other address.
    const inUrl = valueIn(server.url as string, remote.url);
    return inUrl && embeddedSecrets(remote.url).includes(inUrl) ? attempt(() => decodeURIComponent(inUrl)) : undefined;
  }
  const inHeaders = Object.entries(server.headers ?? {}).map(([header, template]) =>
    valueIn(template, remote.headers[header]),
  );
  return storedValue(host, setup, entry, key) ?? inHeaders.find((value) => value && looksSecret('token', value));
}

function storedValue(host: Host, { origin }: Setup, entry: Entry, key: string): string | undefined {
  const { secrets, env } = secretFilesOf(entry.spec);
  const files = secrets
    .filter((id) => !origin || mayLoad(entry, id))
    .map((id) => readSecretFile(host, secretPath(host, id, entry.project, env)));
  return files.map((file) => file && secretEnvironment(file)[key]).findLast(Boolean);
}
