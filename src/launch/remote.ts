import type { Client } from '../clients/client.ts';
import type { Dialect } from '../clients/dialect.ts';
import { mark, referencesIn } from '../clients/references.ts';
import type { StdioLaunch } from '../clients/spec.ts';
import { listLaunchTexts, type RemoteLaunch, type ServerSpec } from '../clients/spec.ts';
import { writeEntry } from '../clients/write-entry.ts';
import { quotePosix, splitWords } from '../formats/shell.ts';
import { isEmpty, unique } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import { folderVariables } from '../host/folders.ts';
import type { Host } from '../host/host.ts';
import { isPrivateChannel } from '../host/network.ts';
import { type BridgeSpec, bridgeArguments, hasCredentials, parseBridge } from './bridge-arguments.ts';
import { localDestination, remoteDestination } from './destination.ts';
import { decodeLaunch, type Encoder, encodeLaunch, toArgv } from './encode.ts';
import { ownCommandAt } from './wrapper.ts';

// A client reaches a remote server in one of three ways: natively, with mcprig as header helper, or via the bridge.

export type Via = 'native' | 'bridge';

/** A remote server as one entry has it. */
export interface Delivery extends BridgeSpec {
  via: Via | 'helper';
  /** The words that start mcprig, and the variables that it gets. */
  self: string[];
  env: Record<string, string>;
}

export interface WantedRemote extends BridgeSpec {
  /** The stored secrets by name. `all`: every client gets the stored value. `bridge`: only the bridge does. */
  keys: Record<string, 'all' | 'bridge'>;
  via?: Via;
}

export type RemoteSpec = Pick<ServerSpec, 'launch' | 'login' | 'headersCommand' | 'passEnv'>;

/** The entry that makes a client reach this server. The bridge is used where the client cannot do that by itself. */
export function encodeRemote(host: Host, wanted: WantedRemote, encoder: Encoder & { client?: Client }): RemoteSpec {
  const { remote, login, keys, via } = wanted;
  const { dialect, portable } = encoder;
  const native = { launch: remote, login };
  const isStored = (text: string): boolean => referencesIn(text).some(({ name }) => keys[name] === 'all');
  const fits = (spec: RemoteSpec): boolean => writeEntry(dialect, '', spec).fields !== undefined;
  if (via !== 'bridge' && !listLaunchTexts(remote).some(isStored) && fits(native)) return native;

  // The helper is a shell command, and only a POSIX shell has been seen to run it.
  const canHelp = !portable && host.platform !== 'win32' && remote.transport === 'http' && !isStored(remote.url);
  if (via !== 'bridge' && canHelp) {
    const [headers = {}, others = {}] = [true, false].map((side) =>
      Object.fromEntries(Object.entries(remote.headers).filter(([, text]) => isStored(text) === side)),
    );
    const args = bridgeArguments({ ...wanted, remote: { ...remote, headers }, login: undefined, printsHeaders: true });
    const settings = Object.entries(folderVariables(host, 'config')).map(([key, each]) => `${key}=${quotePosix(each)}`);
    const headersCommand = [...settings, ...[...toArgv(encoder.self), ...args].map(quotePosix)].join(' ');
    const helped = { launch: { ...remote, headers: others }, login, headersCommand };
    if (!isEmpty(headers) && fits(helped)) return helped;
  }
  return (via !== 'native' && bridged(host, wanted, encoder)) || native;
}

/** The reverse of `encodeRemote`. Undefined for a local server. */
export function readDelivery(spec: ServerSpec | undefined): Delivery | undefined {
  if (!spec) return undefined;
  const { launch, login, headersCommand } = spec;
  if (launch.transport === 'stdio') {
    const { argv, env, secrets } = decodeLaunch(launch);
    const bridge = bridgeIn(argv);
    return bridge && { ...bridge, secrets: [...secrets, ...bridge.secrets], via: 'bridge', env };
  }
  const words = splitWords(headersCommand ?? '');
  const settings = words.filter((word) => /^MCPRIG_\w+=/.test(word));
  const helper = bridgeIn(words.slice(settings.length));
  if (!helper) return { remote: launch, login, secrets: [], via: 'native', self: [], env: {} };
  const remote = { ...launch, headers: { ...launch.headers, ...helper.remote.headers } };
  const env = Object.fromEntries(settings.map((word) => word.split(/=(.*)/s)));
  return { ...helper, printsHeaders: undefined, remote, login, via: 'helper', env };
}

/** The ids of the secret files that an entry loads, and its variables, which may say where the files are. */
export function readSecretIds(spec: ServerSpec | undefined): Pick<Delivery, 'secrets' | 'env'> {
  const launch = spec?.launch;
  return readDelivery(spec) ?? (launch?.transport === 'stdio' ? decodeLaunch(launch) : { secrets: [], env: {} });
}

/** Whether the client can be told to hand a variable to a server. */
export function takesVariables({ expansion, passEnvKey, bearerPath }: Dialect): boolean {
  return (expansion.write ?? passEnvKey ?? bearerPath) !== undefined;
}

/** Undefined if the bridge would not get its variables, or would have to send them in the clear. */
function bridged(host: Host, wanted: WantedRemote, encoder: Encoder & { client?: Client }): RemoteSpec | undefined {
  const { remote, keys, allowHttp } = wanted;
  const { dialect, portable, self, client } = encoder;
  const references = listLaunchTexts(remote).flatMap(referencesIn);
  if (references.some(({ kind }) => kind !== 'env')) return undefined;
  if (hasCredentials(remote) && !isPrivateChannel(remote.url) && remote.url.startsWith('http:') && !allowHttp)
    return undefined;

  const unstored = unique(
    references.flatMap(({ name, fallback }) => (keys[name] || fallback !== undefined ? [] : [name])),
  );
  const dropped = unstored.filter((name) => client?.inherits?.test(name) === false);
  if (dropped.length > 0 && !dialect.expansion.write && !dialect.passEnvKey) return undefined;
  const passed = dialect.expansion.write && !dialect.passEnvKey ? unstored : [];
  const env = {
    ...(!portable && folderVariables(host, 'config')),
    ...Object.fromEntries(passed.map((name) => [name, mark({ kind: 'env', name })])),
  };
  const argv = [...(portable ? ['mcprig'] : toArgv(self)), ...bridgeArguments(wanted)];
  const passEnv = dialect.passEnvKey && unstored.length > 0 ? unstored : undefined;
  return { launch: encodeLaunch(host, { argv, env, secrets: [] }, encoder), passEnv };
}

function bridgeIn(argv: string[]): (BridgeSpec & { self: string[] }) | undefined {
  const at = ownCommandAt(argv, 'bridge');
  // Starting it will say what is wrong with its arguments.
  return at === -1 ? undefined : attempt(() => ({ ...parseBridge(argv.slice(at + 1)), self: argv.slice(0, at) }));
}

/** The server that an entry reaches through the bridge, if it does. */
export function bridgedRemote(spec: ServerSpec | undefined): RemoteLaunch[] {
  const delivery = readDelivery(spec);
  return delivery?.via === 'bridge' ? [delivery.remote] : [];
}

/** Who receives an entry's secrets, whichever wrapper or bridge it goes through. */
export function findDestination(spec: ServerSpec, project?: string): string {
  const remote = readDelivery(spec)?.remote;
  return remote
    ? remoteDestination(remote.url)
    : localDestination(decodeLaunch(spec.launch as StdioLaunch).argv, project);
}
