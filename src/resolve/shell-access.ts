import { unique } from '../formats/value.ts';
import { usageFailure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import { covers } from '../launch/destination.ts';
import { findInput } from '../manifest/inputs.ts';
import type { Manifest, Server } from '../manifest/schema.ts';
import { secretNames } from '../secrets/literals.ts';
import type { Policy } from '../sources/provenance.ts';
import { policies, policyFor } from '../sources/provenance.ts';
import { serverIn } from '../store/setups.ts';
import { machineManifest } from './machine.ts';
import { serverDestinations } from './secret-ids.ts';
import type { Ask, SetupRequest } from './setup-request.ts';
import { isTrusted } from './trust.ts';

// A third-party manifest may not read the user's shell variables without consent.

/** Whether a setup may take this variable from the shell without a question. */
export function mayReadVariable(context: Context, request: SetupRequest, name: string): boolean {
  if (context.options.secrets?.includes(name)) return true;
  const namesakes = findServersSharingSecretName(context, request, name);
  const isNew = (server: string): boolean =>
    !context.state.setups.some((setup) => setup.declared && setup.name === server);
  if (namesakes.some(isNew)) return false;
  // The machine's file names only those secrets of a registry's server that the user once gave it.
  if (request.declaration && !request.before) return true;
  const readsShell = shellPolicy(context, request);
  if (readsShell === 'once-agreed') return isTrusted(context, request);
  return readsShell === 'always' || (readsShell === 'at-install' && (request.isInstalling === true || !request.before));
}

/**
 * The other servers in the machine's file that store a secret of this name for a different destination. Each has its
 * own value, so a single shell variable cannot supply them all.
 */
export function findServersSharingSecretName(
  context: Context,
  { declaration, setup }: SetupRequest,
  name: string,
): string[] {
  if (!declaration) return [];
  const file = machineManifest(context) as Manifest;
  const stores = (server: Server): boolean =>
    secretNames(server).includes(name) && (!server.url || findInput(file, name)?.secret === true);
  const own = serverIn(setup.manifest, setup.name as string);
  if (!own || !stores(own)) return [];
  const destinations = serverDestinations(context, setup, own);
  return Object.entries(file.mcpServers ?? {})
    .filter(([other, server]) => other !== setup.name && stores(server))
    .filter(([, server]) => !covers(destinations, serverDestinations(context, setup, server)))
    .map(([other]) => other);
}

/** Whether only `--secret NAME`, and not the run's consent, lets a setup have a variable. */
export function needsSecretFlag(context: Context, request: SetupRequest, name: string): boolean {
  return !mayReadVariable(context, request, name) && shellPolicy(context, request) !== 'once-agreed';
}

/** Asks whether a value that the setup may not take by itself should go to `receiver`. The default is No. */
export async function askToPass(ask: Ask | undefined, name: string, from: string, receiver: string): Promise<boolean> {
  return (await ask?.confirm(`${name} is set in ${from}. Give its value to ${receiver}?`)) ?? false;
}

/** Refuses a `--secret` that nothing asks for, since it would silently do nothing. */
export function refuseUnknownSecrets({ options }: Context, requests: SetupRequest[]): void {
  const known = unique(
    requests.flatMap(({ setup: { manifest } }) => [
      ...Object.values(manifest.mcpServers ?? {}).flatMap(secretNames),
      ...Object.keys(manifest.inputs ?? {}),
    ]),
  );
  const unknown = options.secrets?.find((name) => !known.includes(name));
  if (unknown === undefined || requests.length === 0) return;
  throw usageFailure(
    `No server here asks for the secret ${unknown}.`,
    known.length > 0 ? `Known names: ${known.join(', ')}.` : 'Leave --secret out, or declare it under "secrets".',
  );
}

function shellPolicy({ host }: Context, { setup, isForeign }: SetupRequest): Policy['readsShell'] {
  return (isForeign ? policies.stranger : policyFor(host, setup)).readsShell;
}
