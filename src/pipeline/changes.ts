import { readEntry } from '../clients/read-entry.ts';
import { clients } from '../clients/registry.ts';
import { type Json, uniqueBy } from '../formats/value.ts';
import { type Diagnostic, failedIn } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { secretClaim } from '../kinds/secret.ts';
import { launchLines } from '../plan/preview.ts';
import type { Launches, ProbeTarget } from '../probe/target.ts';
import { type Detected, trackedIn } from '../resolve/clients.ts';
import { forClients } from '../resolve/resolve.ts';
import type { ServerSecrets } from '../resolve/secrets.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import type { SetupChange } from '../store/journal.ts';
import { clientsOf, type Receipt } from '../store/state.ts';

/** What a command does to one server's entries by itself, with no manifest to ask for it. */
export interface ServerChange {
  /** What its failure rules out: a set-up's id, or any other name. */
  id: string;
  claims: DirectClaim[];
  secrets?: ServerSecrets[];
  /** The entries to start, as they will be. */
  targets?: Omit<ProbeTarget, 'setup'>[];
  /** Receipts that move along with their entries, and set-ups that lose an entry. */
  inherited?: Receipt[];
  setups?: SetupChange[];
}

/** The changes that still stand, without the clients that have failed. */
export function liveChanges(changes: ServerChange[], diagnostics: Diagnostic[]): ServerChange[] {
  const hasFailed = failedIn(diagnostics);
  return changes.flatMap((change) => {
    const stands = (client?: string): boolean => !hasFailed({ setup: change.id, client });
    const claims = change.claims.filter(({ clients }) => clients.every(stands));
    const targets = change.targets?.filter(({ entry }) => stands(entry.client.id));
    const isSpent = !stands() || (targets?.length === 0 && change.targets?.length !== 0);
    const inherited = change.inherited?.filter(({ owners }) => clientsOf(owners).every(stands));
    return isSpent ? [] : [{ ...change, claims, targets, inherited }];
  });
}

export function changeClaims(changes: ServerChange[]): DirectClaim[] {
  const secrets = changes.flatMap((change) => change.secrets ?? []).filter(({ needsStoring }) => needsStoring);
  return [...uniqueBy(secrets, ({ target }) => target).map(secretClaim), ...changes.flatMap(({ claims }) => claims)];
}

/** The launches of set-ups, with those of these changes. */
export function withChangeLaunches(base: Launches, changes: ServerChange[]): Launches {
  const targets = changes.flatMap(({ id, targets: own = [] }) => own.map((target) => ({ ...target, setup: id })));
  if (targets.length === 0) return base;
  const secrets = new Map(changes.flatMap((change) => change.secrets ?? []).map((each) => [each.id, each]));
  const blocks = (): string[][] =>
    targets.map(({ name, entry: { spec } }) => launchLines({ name, spec, own: spec.launch, secrets }));
  return {
    targets: [...base.targets, ...targets],
    unsaved: new Map([...base.unsaved, ...[...secrets].map(([id, { file }]) => [id, file] as const)]),
    preview: (all) => [...base.preview(all), ...uniqueBy(blocks(), (lines) => lines.join('\n')).flat()],
    isAgreed: false,
  };
}

/** An entry with another value, to be started. */
export function probeTargetFor(
  entry: Pick<Entry, 'name' | 'client' | 'project' | 'scope' | 'at'>,
  value: Json,
  isOff?: true,
): Omit<ProbeTarget, 'setup'>[] {
  const { name, client, project, scope, at } = entry;
  const spec = readEntry(at.dialect, value);
  return spec && !isOff
    ? [
        {
          name,
          entry: { client, project, value, spec: { ...spec, disabled: undefined } },
          portable: scope === 'project',
        },
      ]
    : [];
}

/** A set-up for those of its clients that the run may write to. */
export async function detectedFor(context: Context, request: SetupRequest, ids: string[]): Promise<Detected> {
  const chosen = clients.filter(({ id }) => ids.includes(id));
  return { ...forClients(request, chosen), tracked: await trackedIn(context, request.setup, chosen) };
}
