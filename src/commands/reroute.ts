import { groupBy, unique } from '../formats/value.ts';
import { difference, note, type Staged, staged } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { entriesNamed } from '../inventory/select.ts';
import { entryClaim } from '../kinds/switch.ts';
import { type Delivery, deliveryOf } from '../launch/remote.ts';
import { detectedFor, probeTargetFor, type ServerChange } from '../pipeline/changes.ts';
import type { Preparation } from '../pipeline/operation.ts';
import { type Rerouting, rerouted } from '../plan/copy/remote.ts';
import type { Detected } from '../resolve/clients.ts';
import { requestAgain } from '../resolve/requests.ts';
import { noSecrets, readSecretFile, secretNamesIn, secretPath, withSecrets } from '../secrets/file.ts';
import { clientsServed, secretsId } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { resolveSetups } from './setup.ts';

/** The remote server of this name: its entries here, which must all lead to one URL. */
export async function remoteEntries(context: Context, name: string): Promise<Staged<Entry[]>> {
  const found = await entriesNamed(context, [name]);
  const entries = found.value.filter(({ spec }) => deliveryOf(spec));
  if (entries.length === 0)
    throw usageFailure(
      `"${name}" is not a remote server.`,
      'If it goes through mcp-remote, see: mcprig migrate status',
      'unsupported',
    );
  const urls = unique(entries.map(({ spec }) => deliveryOf(spec)?.remote.url));
  if (urls.length > 1)
    throw usageFailure(
      `"${name}" has different URLs in different clients.`,
      'Choose with --client or --scope.',
      'conflict',
    );
  return { ...found, value: entries };
}

/** Makes a remote server's entries use the bridge, or a stored key: by their set-ups where they have one, and else directly. */
export function rerouteOperation(
  context: Context,
  entries: Entry[],
  label: string,
  how: Pick<Rerouting, 'via' | 'given'>,
): Preparation {
  const { host, options } = context;
  const isProjectScope = ({ scope }: Entry): boolean => scope === 'project' && options.scope !== 'project';
  const own = entries.filter((entry) => !isProjectScope(entry));
  const { value: changes, diagnostics } = staged<ServerChange>(
    own
      .filter(({ setup }) => !setup)
      .map((entry) => {
        const next = rerouted(context, entry, deliveryOf(entry.spec) as Delivery, how);
        if (typeof next === 'string')
          return difference('not-copied', `${entry.name} is left as it is: ${next}.`, entry.client.id);
        const claims = [entryClaim(context, entry, next.value)];
        return {
          id: entry.name,
          claims,
          secrets: next.secrets,
          targets: probeTargetFor(entry, next.value, entry.spec?.disabled),
        };
      }),
  );
  const left = entries
    .filter(isProjectScope)
    .filter(({ spec }) => deliveryOf(spec)?.via !== 'bridge')
    .map(({ name, client }) =>
      note(
        'skip',
        'shared-file',
        `${name} stands in the team's file. To change that for everyone, add --scope project.`,
        client.id,
      ),
    );
  const requestOf = async (same: Entry[]): Promise<Detected> => {
    const { name, setup: before } = same[0] as Entry & { setup: Setup };
    const request = await requestAgain(context, before);
    const stored = readSecretFile(host, secretPath(host, secretsId(before, name), before.project));
    const keys = Object.fromEntries(secretNamesIn({ ...noSecrets, ...how.given }).map((key) => [key, 'all' as const]));
    const setup: Setup = {
      ...request.setup,
      ...(how.via && { via: { ...before.via, [name]: how.via } }),
      ...(how.given && { keys: { ...before.keys, [name]: { ...before.keys?.[name], ...keys } } }),
      ...(options.force && { allowHttp: true }),
    };
    const given = how.given && { [name]: withSecrets(stored ?? noSecrets, how.given) };
    return detectedFor(context, { ...request, setup, stored: given }, clientsServed(context.state, before.id));
  };
  return {
    detect: async () => ({
      value: await Promise.all(
        [
          ...groupBy(
            own.filter(({ setup }) => setup),
            ({ setup }) => setup?.id ?? '',
          ).values(),
        ].map(requestOf),
      ),
      diagnostics: [...diagnostics, ...left],
    }),
    resolve: (detected, ask) => resolveSetups(context, detected, { label, changes }, ask),
  };
}
