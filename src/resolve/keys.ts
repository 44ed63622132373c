import { isEmpty, valueAt } from '../formats/value.ts';
import { variable } from '../host/host.ts';
import { isPrivateChannel } from '../host/network.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { plainHttpFailure } from '../launch/bridge-arguments.ts';
import { covers } from '../launch/destination.ts';
import { takesVariables, type Via } from '../launch/remote.ts';
import { findInput } from '../manifest/inputs.ts';
import type { Server } from '../manifest/schema.ts';
import { expandFor } from '../manifest/variables.ts';
import { secretNames } from '../secrets/literals.ts';
import { serverIn } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { serverDestinations } from './secret-ids.ts';
import { isInUse, type NamedServer, serversWithSecrets } from './servers.ts';
import type { Ask, Detected } from './setup-request.ts';
import { needsSecretFlag } from './shell-access.ts';

/**
 * The setup with its choices for remote servers: how each is reached, and which of their secrets are stored. A key that
 * the user gives is stored. A plain `${NAME}` stays the client's variable, and so does one that was set up as such.
 */
export async function withKeys(context: Context, detected: Detected, ask?: Ask): Promise<Setup> {
  const { options } = context;
  const { setup, before } = detected;
  const remote = serversWithSecrets(detected).filter(({ server }) => server.url);
  if (remote.length === 0) return setup;
  const keys = Object.fromEntries(
    Object.entries(setup.keys ?? {}).filter(([name]) => serverIn(setup.manifest, name)?.disabled),
  );
  let { allowHttp } = setup;
  const isNew = !before && detected.takenFrom.length === 0;
  for (const named of remote) {
    const own: Record<string, 'all' | 'bridge'> = {};
    const url = expandFor(context.host, setup, named.server.url as string);
    const isExposed = url.startsWith('http:') && !isPrivateChannel(url);
    for (const name of secretNames(named.server)) {
      const reach = await chooseKeyReach(context, detected, { ...named, key: name, isExposed }, ask);
      if (reach) own[name] = reach;
    }
    if (isEmpty(own)) continue;
    // Consent to plain HTTP holds only for the addresses that the setup has stored a key for.
    const wasAllowed =
      setup.allowHttp &&
      (!before ||
        Object.entries(before.manifest.mcpServers ?? {}).some(
          ([name, each]) =>
            valueAt(before.keys, [name]) &&
            covers(serverDestinations(context, before, each), serverDestinations(context, setup, named.server)),
        ));
    const isGranted = may(
      context,
      isNew || detected.rerouted?.includes(named.name) ? 'plain-http-if-new' : 'plain-http',
    );
    if (isExposed && isGranted) allowHttp = true;
    if (isExposed && !isGranted && !wasAllowed && options.mode !== 'check')
      throw plainHttpFailure(named.name, 'Or, if that network is safe, add --allow-http.');
    keys[named.name] = own;
  }
  const via = options.via && Object.fromEntries(remote.map(({ name }) => [name, options.via as Via]));
  return { ...setup, keys: isEmpty(keys) ? undefined : keys, via: via ?? setup.via, allowHttp };
}

async function chooseKeyReach(
  context: Context,
  detected: Detected,
  { name, server, key, isExposed }: NamedServer & { key: string; isExposed: boolean },
  ask?: Ask,
): Promise<'all' | 'bridge' | undefined> {
  const { host, options } = context;
  const { setup, before, literals, clients } = detected;
  const isGiven =
    findInput(setup.manifest, key) !== undefined || literals.some((each) => each.server === name && each.name === key);
  // A team's entry depends on the manifest alone.
  const was = valueAt(setup.keys, [name, key]) as 'all' | 'bridge' | undefined;
  const earlier = serverIn(before?.manifest, name);
  const wasOther = earlier?.alternatives && (!earlier.url || !isInUse(earlier));
  const isNew = !earlier || wasOther || !secretNames(earlier).includes(key);
  const isRedirected = (): boolean =>
    before?.source !== setup.source ||
    !covers(
      serverDestinations(context, before as Setup, earlier as Server),
      serverDestinations(context, setup, server),
    );
  // If it stayed a reference, the client would send the variable's value without asking the user.
  if (needsSecretFlag(context, detected, key) && (isNew || isRedirected())) return 'all';
  if (options.secrets?.includes(key)) return 'all';
  if (setup.scope === 'project') return isGiven ? 'all' : was;
  if (was === 'all') return was;
  const isTypedNow = !setup.source && setup.manifest !== before?.manifest;
  const isNewInput = findInput(setup.manifest, key) && before && !findInput(before.manifest, key);
  if (isGiven && (isNew || isTypedNow || isNewInput || may(context, 'refresh') || options.via)) return 'all';
  if (isExposed) return was;
  const offer = `${name} reads ${key} from each client's environment. Store it privately instead, so that no client needs it?`;
  if (isNew && !options.yes && (await ask?.confirm(offer))) return 'all';
  const isNeeded = clients.some(({ dialect }) => !takesVariables(dialect));
  return (
    was ??
    (isNeeded && (isGiven || (variable(host, key) && !needsSecretFlag(context, detected, key))) ? 'bridge' : undefined)
  );
}
