import { readEntry } from '../clients/read-entry.ts';
import { clientById } from '../clients/registry.ts';
import { type Launch, listLaunchTexts } from '../clients/spec.ts';
import { type Json, uniqueBy } from '../formats/value.ts';
import type { HasFailed } from '../host/diagnostic.ts';
import { type Diagnostic, failedIn } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import { addedKeys, clientKeys } from '../kinds/merge.ts';
import { readDelivery } from '../launch/remote.ts';
import type { Plan } from '../plan/plan.ts';
import { launchLines } from '../plan/preview.ts';
import type { Launches, ProbeTarget } from '../probe/target.ts';
import { startLimitKey } from '../probe/verdict.ts';
import { withDisableHint } from '../resolve/servers.ts';
import { isAgreed } from '../resolve/trust.ts';
import { serverIn } from '../store/setups.ts';
import { makeReceiptKey } from '../store/state.ts';
import type { Step } from '../store/step.ts';
import { writes } from '../store/step.ts';
import type { Run } from './operation.ts';
import { liveSetups, survivingChanges } from './plan.ts';
import type { Prepared } from './prepare.ts';

/** The servers that a run's plan would have the clients start. */
export function plannedLaunches(context: Context, run: Run, plan: Plan, diagnostics: Diagnostic[]): Launches {
  const ofSetups = setupLaunches(context, liveSetups(run, diagnostics), plan, failedIn(diagnostics));
  const targets = plan.steps.flatMap(stepTargets);
  if (targets.length === 0) return ofSetups;
  const updates = survivingChanges(run.operation.desired, diagnostics).flatMap(({ secrets = [] }) => secrets);
  const secrets = new Map(updates.map((each) => [each.id, each]));
  const blocks = (): string[][] =>
    targets.map(({ name, entry: { spec }, was }) =>
      launchLines({ name, spec, own: changedPart(spec.launch, was), secrets }),
    );
  return {
    targets: [...ofSetups.targets, ...targets],
    unsaved: new Map([...ofSetups.unsaved, ...updates.map(({ id, file }) => [id, file] as const)]),
    preview: (all) => [...ofSetups.preview(all), ...uniqueBy(blocks(), (lines) => lines.join('\n')).flat()],
    isAgreed: false,
  };
}

/** Probe targets for an entry that no manifest declares. `was` is its launch before the step changes it. */
function stepTargets({ probe, name, clients, before, after, action }: Step): (ProbeTarget & { was?: Launch })[] {
  const spec = probe && readEntry(probe.dialect, after);
  if (!probe || !spec) return [];
  return clients.map((id) => ({
    name,
    setup: probe.change,
    entry: {
      client: clientById(id),
      project: probe.project,
      value: after as Json,
      spec: { ...spec, disabled: undefined },
    },
    portable: probe.scope === 'project',
    was: action === 'update' ? readEntry(probe.dialect, before)?.launch : undefined,
  }));
}

function setupLaunches(context: Context, live: Prepared[], plan: Plan, hasFailed: HasFailed): Launches {
  const steps = new Map(
    plan.steps.flatMap((step) => (step.receipt?.after ? [[makeReceiptKey(context, step.receipt.after), step]] : [])),
  );
  const planned = live.flatMap((prepared) => {
    const { setup, claims, secrets } = prepared;
    const isNew = !isAgreed(context, prepared);
    const byServer = new Map(secrets.map((each) => [each.server, each]));
    return claims.flatMap((claim) => {
      const { name, owner, dialect } = claim;
      const step = dialect && !hasFailed(owner) ? steps.get(makeReceiptKey(context, claim)) : undefined;
      const spec = dialect && step?.action !== 'edited' ? readEntry(dialect, step?.after) : undefined;
      if (!dialect || !step || !spec || setup.idle?.includes(name)) return [];
      // A hand-made entry that is taken over is probed once, even if it is disabled.
      const isOff = claim.isOff || spec.disabled;
      const switched = { ...spec, disabled: isOff ? (true as const) : undefined };
      const entry = {
        client: clientById(owner.client),
        value: step.after as Json,
        spec: switched,
        project: setup.project,
      };
      const variables = readDelivery(spec) && { ...byServer.get(name)?.file.values, ...byServer.get(name)?.variables };
      const target: ProbeTarget = {
        name,
        setup: setup.id,
        entry,
        portable: setup.scope === 'project',
        isTried: step.action === 'adopt' && !prepared.isAdopting,
        canWaitLonger:
          setup.scope !== 'project' &&
          context.options.mode === 'apply' &&
          startLimitKey(entry.client) !== undefined &&
          serverIn(setup.manifest, name)?.startupTimeout === undefined,
        variables,
        blame: (failure) => withDisableHint(setup, [name], failure),
      };
      // In a project's files, any extra keys in an entry may have been added by someone other than the user.
      const isInUserFile = setup.scope === 'user' || claim.place.locked === true;
      const isUsersOwn = isInUserFile || addedKeys(entry.value, claim.value, clientKeys).length === 0;
      const changesSecrets = byServer.get(name)?.needsStoring ?? false;
      const isAllInDiff = step.action === 'add' && !byServer.has(name);
      const isShown = !isAllInDiff && (isNew || writes(step) || changesSecrets);
      return [
        {
          target,
          claim,
          dialect,
          isNew,
          isShown,
          isWritten: writes(step),
          isAgreed: !isNew && isUsersOwn && !writes(step) && !changesSecrets,
        },
      ];
    });
  });
  const secrets = new Map(live.flatMap((each) => each.secrets.map((own) => [own.id, own] as const)));
  const preview: Launches['preview'] = (all) => {
    const shown = uniqueBy(
      planned.filter(({ isShown, isWritten }) => isShown || (all && isWritten)),
      ({ target }) => JSON.stringify([target.name, target.entry.spec]),
    );
    const blocks = shown.map(({ target, claim, dialect, isNew }) =>
      launchLines({
        name: target.name,
        spec: target.entry.spec,
        own: readEntry(dialect, claim.value)?.launch,
        isNew,
        secrets,
      }),
    );
    return uniqueBy(blocks, (lines) => lines.join('\n')).flat();
  };
  const unsaved = new Map([...secrets].map(([id, { file }]) => [id, file]));
  return {
    targets: planned.map(({ target }) => target),
    unsaved,
    preview,
    isAgreed: planned.every((each) => each.isAgreed),
  };
}

/** A launch with only the variables or headers whose values are new. */
function changedPart(launch: Launch, was: Launch | undefined): Launch {
  const old = was ? listLaunchTexts(was) : [];
  const fresh = (map: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(map).filter(([, text]) => !old.includes(text)));
  return launch.transport === 'stdio'
    ? { ...launch, args: [], env: fresh(launch.env) }
    : { ...launch, headers: fresh(launch.headers) };
}
