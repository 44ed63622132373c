import { HELPER_URL_VARIABLE } from '../clients/parts.ts';
import { hasReference, literalPart } from '../clients/references.ts';
import { quotePosix } from '../formats/shell.ts';
import { attempt, Failure, usageFailure } from '../host/failure.ts';
import { type Env, type Host, variable } from '../host/host.ts';
import { isPrivateChannel } from '../host/network.ts';
import {
  type BridgeSpec,
  filledRemote,
  hasCredentials,
  parseBridge,
  plainHttpFailure,
} from '../launch/bridge-arguments.ts';
import type { BindSecrets } from '../launch/deliver.ts';
import { readForDelivery, wrongDestination } from '../launch/deliver.ts';
import { covers, remoteDestination } from '../launch/destination.ts';
import { withCommandValues } from '../secrets/command.ts';
import type { SecretFile } from '../secrets/file.ts';
import { PROJECT_PREFIX } from '../secrets/file.ts';
import { isUnbound, loginsTo, makeLoginKey } from '../secrets/login.ts';
import type { ResolvedEndpoint, Streams } from './serve.ts';

/** `mcprig bridge`. As a header helper it only prints the headers, and loads nothing of the protocol. */
export async function runBridge(host: Host, args: string[], streams: Streams, bind: BindSecrets): Promise<void> {
  const spec = parseBridge(args);
  const files = await Promise.all(spec.secrets.map((id) => readForDelivery(host, id, bind)));
  if (attempt(() => loginsTo(host, makeLoginKey(spec).url))?.some(({ stored }) => isUnbound(stored))) await bind(host);
  const filled = withValues(host, spec, files);
  if (!spec.printsHeaders && variable(host, 'CLAUDECODE'))
    (await import('../launch/denial.ts')).refuseDenied(host, { name: spec.name ?? '', url: filled.endpoint.url });
  if (!spec.printsHeaders) return (await import('./serve.ts')).serveBridge(host, spec, filled, streams);
  await new Promise((resolve) => streams.output.write(`${JSON.stringify(filled.endpoint.headers)}\n`, resolve));
}

function withValues(host: Host, spec: BridgeSpec, found: (SecretFile | undefined)[]): ResolvedEndpoint {
  const { name = 'the server', remote, secrets: ids, allowHttp, printsHeaders } = spec;
  const files = found.filter((file) => file !== undefined);
  // A header helper's output goes to the URL in the client's entry, which need not be the one in its arguments.
  const told = printsHeaders ? variable(host, HELPER_URL_VARIABLE) : undefined;
  const isFixed = !hasReference(/^[^/]*\/*[^/?]*/.exec(remote.url)?.[0] ?? '');
  for (const actual of [remote.url, ...(told && isFixed ? [told] : [])].map(remoteDestination)) {
    const foreign = files.find(({ destinations = [] }) => !covers(destinations, [actual]));
    if (foreign) throw wrongDestination(foreign, actual);
  }
  // A variable of the same name in the environment was not meant for this server. Only project entries may use it.
  const isWithheld = (key: string): boolean =>
    found.some((file, at) => (file ? file.removed?.includes(key) : !ids[at]?.startsWith(PROJECT_PREFIX)));
  const values: Env = Object.assign({}, ...files.map((file) => withCommandValues(host, file).values));
  const secrets: string[] = [];
  const launch = filledRemote(printsHeaders ? { ...remote, url: literalPart(remote.url) } : remote, (reference) => {
    const exported = isWithheld(reference.name) ? undefined : variable(host, reference.name);
    const value = values[reference.name] ?? exported ?? reference.fallback;
    const fix =
      ids.length > 0
        ? `Run: mcprig secret set ${quotePosix(name)} ${reference.name}`
        : 'Set it in the environment that the client starts in.';
    if (value === undefined) throw new Failure('missing-secret', `The secret ${reference.name} has no value.`, fix);
    secrets.push(value);
    return value;
  });
  if (!printsHeaders && !(/^https?:\/\//.test(launch.url) && URL.canParse(launch.url)))
    throw usageFailure('Its URL is not valid.', 'It must start with http:// or https://.');
  const isSafe = allowHttp || !launch.url.startsWith('http:') || isPrivateChannel(launch.url);
  if (!isSafe && hasCredentials(remote)) throw plainHttpFailure(name, 'Or add --allow-http.');
  return { endpoint: { ...launch, loginKey: isSafe ? makeLoginKey(spec) : undefined }, secrets };
}
