import type { Client } from '../clients/client.ts';
import type { Dialect } from '../clients/dialect.ts';
import { mark, referencesIn, showReference } from '../clients/references.ts';
import { listLaunchTexts } from '../clients/spec.ts';
import { writeEntry } from '../clients/write-entry.ts';
import { compact, mapValues, unique } from '../formats/value.ts';
import { variable } from '../host/host.ts';
import { isPrivateChannel } from '../host/network.ts';
import type { Context } from '../inventory/context.ts';
import { readStoredSecrets } from '../inventory/fingerprint.ts';
import { may } from '../inventory/permissions.ts';
import type { Entry } from '../inventory/scan.ts';
import { wasWritten } from '../inventory/secret-faults.ts';
import type { BridgeSpec } from '../launch/bridge-arguments.ts';
import {
  encodeRemote,
  type RemoteSpec,
  readDelivery,
  takesVariables,
  type Via,
  type WantedRemote,
} from '../launch/remote.ts';
import { headerVariable } from '../manifest/variables.ts';
import type { Secrets } from '../secrets/file.ts';
import { looksSecret, splitScheme } from '../secrets/recognise.ts';
import { withoutUrlSecrets } from '../sources/take-secrets.ts';
import type { ResolvedEntry } from './entry-secrets.ts';
import { movedSecrets } from './entry-secrets.ts';
import { findSelf } from './paths.ts';

export interface Rerouting {
  dialect: Dialect;
  client: Client;
  via?: Via;
  /** More secrets to store, for variables that the entry names. */
  given?: Secrets;
}

/** Translates a remote entry for a client and stores its plain-text keys. Returns the reason as a string on failure. */
export function resolveRemoteEntry(
  context: Context,
  source: Entry,
  delivery: BridgeSpec,
  rerouting: Rerouting,
): ResolvedEntry | string {
  const { host } = context;
  const { name } = source;
  const { dialect, client, given } = rerouting;
  const values = { ...given?.values };
  const take = (key: string, value: string): string => {
    values[key] = value;
    return mark({ kind: 'env', name: key });
  };
  const headers = mapValues(delivery.remote.headers, (text, header) => {
    const [scheme, value] = splitScheme(text);
    return looksSecret(header, value) && !wasWritten(source, text)
      ? scheme + take(headerVariable(name, header), value)
      : text;
  });
  const remote = {
    ...delivery.remote,
    headers,
    url: withoutUrlSecrets(delivery.remote.url, { server: name, plain: [] }, take),
  };

  const stored = [
    ...Object.keys(readStoredSecrets(context, source).values),
    ...Object.keys({ ...values, ...given?.commands }),
  ];
  const variables = listLaunchTexts(remote)
    .flatMap(referencesIn)
    .filter((each) => !stored.includes(each.name));
  const asked = variables.find(({ kind }) => kind !== 'env');
  if (asked) return `it cannot fill in ${showReference(asked)}`;
  const isExposed = remote.url.startsWith('http:') && !isPrivateChannel(remote.url);
  const allowHttp = delivery.allowHttp || (isExposed && may(context, 'plain-http-if-new')) || undefined;
  if (isExposed && !allowHttp && stored.length > 0)
    return 'its key would go over plain HTTP; if that network is safe, add --allow-http';
  const fromShell = compact(
    Object.fromEntries(takesVariables(dialect) ? [] : variables.map((each) => [each.name, variable(host, each.name)])),
  ) as Record<string, string>;

  const secrets = [
    ...movedSecrets(
      context,
      source,
      { values, commands: given?.commands },
      { from: given ? 'user' : { clientName: source.client.name } },
    ),
    ...movedSecrets(context, source, { values: fromShell }, { from: 'shell', purpose: 'variables' }),
  ];
  const wanted: WantedRemote = {
    name,
    remote,
    allowHttp,
    login: delivery.login,
    via: rerouting.via,
    secrets: unique([...delivery.secrets, ...secrets.map(({ id }) => id)]),
    keys: Object.fromEntries([...stored, ...Object.keys(fromShell)].map((key) => [key, 'all'])),
  };
  const encode = (via: Via | undefined): RemoteSpec =>
    encodeRemote(
      host,
      { ...wanted, via },
      { dialect, client, portable: source.scope === 'project', self: findSelf(context) },
    );
  // Without its login settings a client would register anew, and might be granted more.
  const losesLogin = (spec: RemoteSpec): boolean =>
    writeEntry(dialect, name, spec).misfits.some(({ part }) => part === 'login');
  const first = encode(wanted.via);
  const spec = losesLogin(first) && !wanted.via ? encode('bridge') : first;
  if (losesLogin(spec)) return 'it cannot take its login settings';

  const headersCommand = readDelivery(source.spec)?.via === 'native' ? source.spec?.headersCommand : undefined;
  const isNative = readDelivery(spec)?.via === 'native';
  if (headersCommand && !isNative) return 'it cannot take headers from a command';
  if (isNative && (stored.length > 0 || wanted.via === 'bridge') && wanted.via !== 'native')
    return 'its key or its variables would not reach the bridge';
  return { spec: { headersCommand, ...spec }, secrets, frozen: Object.keys(fromShell) };
}
