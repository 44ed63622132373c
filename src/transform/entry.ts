import { readEntry } from '../clients/read-entry.ts';
import { clients } from '../clients/registry.ts';
import type { ServerSpec } from '../clients/spec.ts';
import { uncarriedKeys } from '../clients/uncarried.ts';
import { equal, type Json } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { difference, type Staged, staged } from '../host/diagnostic.ts';
import { trackedFiles } from '../host/git.ts';
import { entryName } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { readStoredSecrets } from '../inventory/fingerprint.ts';
import type { Install } from '../inventory/installs.ts';
import { findProcessInstall, mayInstall, withInstall, withoutNewInstall } from '../inventory/installs.ts';
import { findPolicyFault } from '../inventory/policy.ts';
import type { Entry } from '../inventory/scan.ts';
import { scanClients } from '../inventory/scan.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { launchIn, rewriteEntry, specStarting } from '../kinds/server-entry.ts';
import { entryClaim, withProbe } from '../kinds/switch.ts';
import { secretFilePaths } from '../launch/as-client.ts';
import type { BridgeSpec } from '../launch/bridge-arguments.ts';
import { dataInRunnerCache } from '../launch/package-data.ts';
import { withVersions } from '../launch/packages.ts';
import { type Delivery, readDelivery } from '../launch/remote.ts';
import type { ProcessSpec } from '../launch/wrapper.ts';
import type { ServerChange } from '../plan/changes.ts';
import { type Rerouting, resolveRemoteEntry } from '../resolve/entry-remote.ts';
import type { SecretUpdate } from '../resolve/secrets.ts';
import { withNewLaunch } from './entry-launch.ts';
import { withFilters } from './entry-tools.ts';
import { renameClaims } from './rename.ts';
import { disableEntry, enableEntry } from './switch.ts';
import type { Selection, Transform } from './transform.ts';
import { touchedVariables } from './transform.ts';
import { withVariables } from './variables.ts';

// A transform of entries that no manifest owns. Each is read into a `ServerSpec`, changed, and written back.

/** The id of the change to a hand-made server. */
export function changeId(name: string): string {
  return `server ${name}`;
}

/** `renamed` are all the entries that the run renames. */
export async function transformEntries(
  context: Context,
  { name, entries, transform }: Selection,
  renamed: Entry[],
): Promise<Staged<ServerChange>> {
  const id = changeId(name);
  if (transform.enabled !== undefined) {
    const inProject = entries.filter(({ scope }) => scope === 'project').map(({ at }) => at.place.file);
    const tracked = await trackedFiles(context.host, context.project ?? '', transform.enabled ? [] : inProject);
    const { value: claims, diagnostics } = staged<DirectClaim>(
      entries.flatMap((entry) =>
        transform.enabled ? enableEntry(context, entry, id) : disableEntry(context, entry, tracked),
      ),
    );
    return { value: { id, claims }, diagnostics };
  }

  const keys = new Set(entries.map(({ key }) => key));
  const outside = (await scanClients(context, touchedVariables(transform).length > 0 ? clients : [])).entries.filter(
    ({ key }) => !keys.has(key),
  );
  const isShared = (file: string): boolean =>
    outside.some((entry) => secretFilePaths(context.host, entry).includes(file));
  const change = { id, claims: [] as DirectClaim[], secrets: [] as SecretUpdate[] };
  const diagnostics: Diagnostic[] = [];
  for (const entry of entries) {
    const moved = transform.launch
      ? withNewLaunch(context, entry, transform.launch)
      : { entry, secrets: [], diagnostics: [] };
    const next =
      typeof moved === 'string'
        ? moved
        : transform.route
          ? rerouteEntry(context, entry, readDelivery(entry.spec) as Delivery, transform.route)
          : relaunchEntry(context, moved.entry, transform, isShared);
    if (typeof next === 'string' || typeof moved === 'string') {
      diagnostics.push(difference('not-copied', `${name} is left as it is: ${next}.`, entry.client.id));
      continue;
    }
    const filtered = transform.tools && withFilters(context, entry, next.value, transform.tools);
    const value = filtered?.value ?? next.value;
    diagnostics.push(...moved.diagnostics, ...(filtered?.diagnostics ?? []));
    const [claim, ...others] =
      transform.rename === undefined
        ? [
            {
              ...entryClaim(context, entry, value),
              ...(equal(value, entry.value) && !entry.parked && { keeps: true as const }),
            },
          ]
        : await renameClaims(context, entry, { name: transform.rename, value }, renamed);
    change.claims.push(
      entry.spec?.disabled ? claim : withProbe(claim, entry, id),
      ...others,
      ...(filtered?.rules ?? []),
    );
    change.secrets.push(...moved.secrets, ...next.secrets);
  }
  return { value: change, diagnostics };
}

/** Changes a local server's variables or version. Returns the reason as a string if its client cannot support that. */
function relaunchEntry(
  context: Context,
  entry: Entry,
  transform: Transform,
  isShared: (file: string) => boolean,
): { value: Json; secrets: SecretUpdate[] } | string {
  const { versions = {} } = transform;
  const touched = touchedVariables(transform);
  if (!launchIn(entry, entry.value) || (touched.length === 0 && !transform.versions))
    return { value: entry.value, secrets: [] };
  const { process, secrets } = withVariables(context, entry, transform, isShared);
  const argv = withVersions(process.argv, versions);
  const usual = specStarting(context, entry, entry.value, withoutNewInstall(context, { ...process, argv }));
  const spec = (context.options.install && installedEntry(context, entry, { ...process, argv })) || usual;
  const { value, misfits } = rewriteEntry(entry, entry.name, {
    ...spec,
    passEnv: spec.passEnv?.filter((key) => !touched.includes(key)),
  });
  return value === undefined ? (misfits[0]?.reason as string) : { value, secrets };
}

/** The entry rewritten to run an installed copy of its package. Undefined if it must keep using npx or uvx. */
export function installedEntry(context: Context, entry: Entry, process: ProcessSpec): ServerSpec | undefined {
  const names = Object.keys(readStoredSecrets(context, entry).values);
  const isEligible =
    mayInstall(context) && entry.scope !== 'project' && !process.installed && !findPolicyFault(context, entry);
  const installed = isEligible ? withInstall(context, process, names, entry.project) : undefined;
  if (installed && dataInRunnerCache(context.host, (findProcessInstall(installed) as Install).line).length > 0)
    return undefined;
  const spec = installed && specStarting(context, entry, entry.value, installed);
  return spec && !findPolicyFault(context, { ...entry, spec }) ? spec : undefined;
}

/** Changes how a client reaches a remote server. Returns the reason as a string if that is impossible. */
export function rerouteEntry(
  context: Context,
  entry: Entry,
  delivery: BridgeSpec,
  how: Pick<Rerouting, 'via' | 'given'>,
): { value: Json; secrets: SecretUpdate[] } | string {
  const { at, client, name, value } = entry;
  const [vital] = uncarriedKeys(at.dialect, value).vital;
  if (vital) return `the bridge cannot take its setting "${vital}"`;
  const copied = resolveRemoteEntry(context, entry, delivery, { dialect: at.dialect, client, ...how });
  if (typeof copied === 'string') return copied;
  const { timeout, startupTimeout, denyTools, onlyTools } = readEntry(at.dialect, value) as ServerSpec;
  const next = rewriteEntry(entry, entryName(client, name), {
    timeout,
    startupTimeout,
    denyTools,
    onlyTools,
    ...copied.spec,
  });
  return next.value === undefined
    ? (next.misfits[0]?.reason as string)
    : { value: next.value, secrets: copied.secrets };
}
