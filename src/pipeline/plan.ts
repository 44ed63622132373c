import { networkFile, networkPath } from '../bridge/network.ts';
import { readEntry } from '../clients/read-entry.ts';
import { clientById } from '../clients/registry.ts';
import type { RemoteLaunch } from '../clients/spec.ts';
import { unique } from '../formats/value.ts';
import { type Diagnostic, difference, failedIn, isError } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import { findPolicyFault, refuseByPolicy } from '../inventory/policy.ts';
import { committedSecrets } from '../inventory/secret-faults.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { secretClaim } from '../kinds/secret.ts';
import { bridgedRemote } from '../launch/remote.ts';
import { changeClaims, liveChanges, releasedSetups, type ServerChange } from '../plan/changes.ts';
import type { Desired } from '../plan/desired.ts';
import { withLocks } from '../plan/lock.ts';
import { lockPath } from '../plan/lock-file.ts';
import { withMachineFile } from '../plan/machine-file.ts';
import { ownerAfterSetup } from '../plan/owners.ts';
import type { Plan } from '../plan/plan.ts';
import type { DesiredState } from '../plan/reconcile.ts';
import { planFor } from '../plan/reconcile.ts';
import { planRemoval } from '../plan/removal.ts';
import { planReversal } from '../plan/reversal.ts';
import { isMachineServer } from '../resolve/declaration.ts';
import { recordChange } from '../resolve/part.ts';
import { noSecrets } from '../secrets/file.ts';
import { serverIn } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { writes } from '../store/step.ts';
import type { Run } from './operation.ts';
import type { Prepared } from './prepare.ts';

/** Plans a run. `earlier` are its diagnostics so far; it is planned again when a probe has ruled some clients out. */
export async function planRun(context: Context, run: Run, earlier: Diagnostic[]): Promise<Plan> {
  const blocked = blockedChanges(context, run.operation.desired);
  const plan = await planAllowed(context, run, [...earlier, ...blocked]);
  return { ...plan, diagnostics: [...blocked, ...plan.diagnostics] };
}

/** Errors for direct changes (entries that no manifest declares) that a policy forbids. */
function blockedChanges(context: Context, { changes = [] }: Desired): Diagnostic[] {
  return changes
    .flatMap(({ claims }) => claims)
    .flatMap(({ name, clients, value, probe }) =>
      (probe ? clients : []).flatMap((id) => {
        const { dialect, project, change } = probe as NonNullable<typeof probe>;
        return (
          refuseByPolicy(context, { client: clientById(id), name, spec: readEntry(dialect, value), project }, change) ??
          []
        );
      }),
    );
}

/** `undo` puts an entry back as it was, and says so if a policy forbids that entry. */
function warnOfBlockedRestores(context: Context, { steps }: Plan): Diagnostic[] {
  return steps
    .filter((step) => step.kind === 'server' && writes(step))
    .flatMap(({ name, clients, after }) =>
      clients.map(clientById).flatMap((client) => {
        const found = findPolicyFault(context, { client, name, spec: readEntry(client.dialect, after) });
        return found ? [difference(found.code, `${name} is back, but ${found.message} ${found.fix}`, client.id)] : [];
      }),
    );
}

async function planAllowed(context: Context, run: Run, earlier: Diagnostic[]): Promise<Plan> {
  const { options } = context;
  const { label, desired } = run.operation;
  if (desired.reversal) {
    const plan = await planReversal(context, desired.reversal, earlier);
    return { ...plan, diagnostics: [...plan.diagnostics, ...warnOfBlockedRestores(context, plan)] };
  }
  // A missing lock file or machine's file is created only by a run that has consent, or must ask for it anyway.
  const hasConsent = options.mode !== 'check' && (options.yes || run.canAsk === true || options.mode === 'dry-run');
  if (desired.removal) {
    const { unrecorded, keepsMachineFile, isNamed } = desired.removal;
    const removal = await planRemoval(context, label, desired.removal, earlier);
    return keepsMachineFile
      ? removal
      : withMachineFile(context, removal, {
          requests: new Map(),
          migrates: removal.steps.some(writes),
          unrecorded,
          isNamed,
        });
  }

  const live = liveSetups(run, earlier);
  const own = live.map(({ setup }) => setup);
  const planWith = (create: boolean): Promise<Plan> =>
    planFor(context, label, earlier, (errors) =>
      withLocks(context, own, desiredState(context, desired, live, errors), { errors, create }),
    );
  const first = await planWith(hasConsent);
  const needsLock = !hasConsent && options.mode === 'apply' && own.some(lockPath) && first.steps.some(writes);
  const plan = needsLock ? await planWith(true) : first;

  const released = releasedSetups(context, survivingChanges(desired, [...earlier, ...plan.diagnostics]));
  const committed = options.mode === 'check' ? await committedSecrets(context, own) : [];
  const hasFailed = failedIn([...earlier, ...plan.diagnostics]);
  // A server from the machine's file is not recorded if it failed in every one of its clients.
  const recorded = live.filter(
    ({ setup, claims }) =>
      !isMachineServer(setup) ||
      (claims.length === 0 && !earlier.some((each) => isError(each) && each.subject.setup === setup.id)) ||
      claims.some(({ owner }) => !hasFailed(owner)),
  );
  const whole = {
    ...plan,
    diagnostics: [...plan.diagnostics, ...committed],
    setups: [...released, ...recorded.flatMap((each) => [recordChange(each), ...each.takenFrom])],
    lostRuns: desired.lostRuns,
    joins: desired.joins,
  };
  const requests = new Map(recorded.map((each) => [each.setup.id, each]));
  return withMachineFile(context, whole, { requests, migrates: hasConsent || plan.steps.some(writes) });
}

/** The run's setups that no error has excluded. */
export function liveSetups({ operation, prepared }: Run, diagnostics: Diagnostic[]): Prepared[] {
  const hasFailed = failedIn(spreadErrorsToGroups(operation.desired, diagnostics));
  const failing = new Set(diagnostics.filter(isError).map(({ subject }) => subject.setup));
  // If a server was renamed by hand in the machine's file, the old name is removed only once the new one works.
  const unborn = (operation.desired.setups ?? []).flatMap(({ declaration, before, setup }) =>
    declaration && !before && failing.has(setup.id) ? [launchText(setup)] : [],
  );
  return prepared.filter(
    ({ setup, before, isEnding }) =>
      !hasFailed({ setup: setup.id }) && !(isEnding && before?.declared && unborn.includes(launchText(before))),
  );
}

function launchText({ manifest, name = '' }: Setup): string {
  const { command, url } = serverIn(manifest, name) ?? {};
  return JSON.stringify([command, url]);
}

export function survivingChanges(desired: Desired, diagnostics: Diagnostic[]): ServerChange[] {
  return liveChanges(desired.changes ?? [], spreadErrorsToGroups(desired, diagnostics));
}

/** Copies each error to all the setups that must succeed or fail together with its subject. */
function spreadErrorsToGroups({ together = [] }: Desired, diagnostics: Diagnostic[]): Diagnostic[] {
  return diagnostics.filter(isError).flatMap((error) => {
    const group = together.find((ids) => ids.includes(error.subject.setup ?? ''));
    return group?.map((setup) => ({ ...error, subject: { setup } })) ?? [error];
  });
}

function desiredState(context: Context, desired: Desired, live: Prepared[], errors: Diagnostic[]): DesiredState {
  const hasFailed = failedIn(errors);
  const changes = survivingChanges(desired, errors);
  const claims = [...live.flatMap((each) => each.claims), ...changes.flatMap(({ owned = [] }) => owned)];
  const direct = changeClaims(changes);
  const bridged = [
    ...claims.flatMap((claim) => (hasFailed(claim.owner) ? [] : (claim.bridged ?? []))),
    ...direct.flatMap(({ probe, value, keeps }) =>
      probe && !keeps ? bridgedRemote(readEntry(probe.dialect, value)) : [],
    ),
  ];
  // A teammate's run removes a dropped server, so the machine that first adopted it must not restore the original.
  const locked = live.flatMap(({ setup }) => (lockPath(setup) ? [setup.id] : []));
  const discarded = live.flatMap(({ setup, isAdopting }) => (setup.adoption && !isAdopting ? [setup.id] : []));
  return {
    claims,
    first: [...secretClaims(live, errors), ...networkClaims(context, bridged), ...direct],
    ownerAfter: ownerAfterSetup(context, live),
    dropsAdopted: ({ owners }) => owners.some(({ setup }) => locked.includes(setup)),
    discards: ({ owners }) => owners.some(({ setup }) => discarded.includes(setup)),
    overwrites: desired.overwrites,
  };
}

/** Secrets are stored only if some client gets the entry, or the user is given a snippet to paste by hand. */
function secretClaims(live: Prepared[], errors: Diagnostic[]): DirectClaim[] {
  const [hasFailed, isPasted] = [failedIn(errors), errors.some(({ snippet }) => snippet)];
  return live
    .filter(
      ({ claims, rerouted }) =>
        isPasted || claims.some(({ owner }) => !hasFailed(owner)) || (rerouted && claims.length === 0),
    )
    .flatMap(({ secrets }) => secrets.filter(({ needsStoring }) => needsStoring).map(secretClaim));
}

/** The bridge to each of these servers gets this shell's proxy and certificate settings, since the probe is made with them. */
function networkClaims({ host, options, exists }: Context, remotes: RemoteLaunch[]): DirectClaim[] {
  if (remotes.length === 0) return [];
  const file = networkFile(host);
  return unique(remotes.map((remote) => networkPath(host, remote)))
    .filter((target) => file ?? (options.probe && exists(target)))
    .map((target) => {
      const claim = secretClaim({
        target,
        file: file ?? noSecrets,
        label: "the bridge's proxy and certificate settings",
      });
      return { ...claim, kind: 'network', value: file && claim.value };
    });
}
