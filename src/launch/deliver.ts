import { quotePosix } from '../formats/shell.ts';
import { Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { SecretFile } from '../secrets/file.ts';
import { findSecretFile, readSecretFile, secretNamesIn } from '../secrets/file.ts';
import { describeDestinations } from './destination.ts';

// The check that `mcprig run` and `mcprig bridge` make before they hand over a secret.

/** Adds destinations to the secret files that lack them. It is passed in, since it needs the whole inventory. */
export type BindSecrets = (host: Host) => Promise<void>;

/** The secret file of an id, with its destinations if they can be known. */
export async function readForDelivery(host: Host, id: string, bind: BindSecrets): Promise<SecretFile | undefined> {
  const file = findSecretFile(host, id);
  const stored = readSecretFile(host, file);
  if (!stored || stored.destinations) return stored;
  await bind(host);
  return readSecretFile(host, file);
}

export function wrongDestination({ server, destinations = [], ...secrets }: SecretFile, actual: string): Failure {
  const [key = 'KEY'] = secretNamesIn(secrets);
  return new Failure(
    'wrong-destination',
    `The stored secrets${server ? ` of ${server}` : ''} were given for ${describeDestinations(destinations)}, so they are not passed to ${describeDestinations([actual])}.`,
    `If this entry should have a secret, store one for it: mcprig secret set ${server ? quotePosix(server) : 'SERVER'} ${key}`,
  );
}
