import fs from 'node:fs';
import { networkFile, networkPath } from '../bridge/network.ts';
import type { RemoteLaunch } from '../clients/spec.ts';
import { unique } from '../formats/value.ts';
import { type Diagnostic, failedIn, note, type Staged, toDiagnostic } from '../host/diagnostic.ts';
import { type Host, tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import type { Context } from '../inventory/context.ts';
import { lockPath } from '../inventory/lock.ts';
import { committedSecrets } from '../inventory/secret-faults.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { secretClaim } from '../kinds/secret.ts';
import { bridgedRemote } from '../launch/remote.ts';
import type { Launcher } from '../launch/resolve.ts';
import { keepCopy } from '../launch/self.ts';
import { dataFolder } from '../manifest/variables.ts';
import { changeClaims, liveChanges, type ServerChange, withChangeLaunches } from '../pipeline/changes.ts';
import { nextSteps } from '../pipeline/next-steps.ts';
import type { Operation, Preparation } from '../pipeline/operation.ts';
import { type Prepared, prepare } from '../pipeline/prepare.ts';
import { launchesOf } from '../pipeline/setup-launches.ts';
import { withLocks } from '../plan/lock.ts';
import { ownerAfterSetup } from '../plan/owners.ts';
import type { Plan } from '../plan/plan.ts';
import { planFor } from '../plan/reconcile.ts';
import { runChecks } from '../resolve/checks.ts';
import { type Ask, type Detected, detectClients } from '../resolve/clients.ts';
import { refuseUnknownInputs } from '../resolve/inputs.ts';
import { selfOf } from '../resolve/paths.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import { refuseUnknownSecrets } from '../resolve/shell-access.ts';
import { changesSource, isAgreed, refuseUnsafe, trustLines } from '../resolve/trust.ts';
import { noSecrets, valuesIn } from '../secrets/file.ts';
import type { Receipt, Setup } from '../store/state.ts';
import { writes } from '../store/step.ts';

/** What a run does besides its set-ups. */
export interface Besides {
  changes?: ServerChange[];
  /** Runs whose journals are lost, and that are to be forgotten. */
  lostRuns?: string[];
  /** A server that fails in one client holds its whole set-up or change back, since its manifest changes with it. */
  isAllOrNothing?: boolean;
}

/** Makes the machine match these set-ups: `setup`, `setup --check` and `add`. */
export function setupOperation(
  context: Context,
  requests: SetupRequest[],
  label: string,
  besides: Besides = {},
): Preparation {
  refuseUnknownInputs(context, requests);
  refuseUnknownSecrets(context, requests);
  return {
    detect: (ask) =>
      eachSetup(requests, (request) => {
        refuseUnsafe(context, request);
        return detectClients(
          context,
          request,
          context.options.yes || context.options.mode === 'check' ? undefined : ask,
        );
      }),
    resolve: (detected, ask) => resolveSetups(context, detected, { label, ...besides }, ask),
  };
}

/** The operation for set-ups whose clients are known. */
export async function resolveSetups(
  context: Context,
  detected: Detected[],
  run: Besides & { label: string },
  ask?: Ask,
): Promise<Staged<Operation>> {
  const asking = context.options.mode === 'check' ? undefined : ask;
  const { value, diagnostics } = await eachSetup(detected, (each) => prepare(context, each, asking));
  return { value: operationFor(context, value, { ...run, canAsk: asking !== undefined }), diagnostics };
}

/** The operation for changes that involve no set-up. */
export function changeOperation(context: Context, label: string, changes: ServerChange[]): Operation {
  return operationFor(context, [], { label, changes, canAsk: false });
}

/** Runs a stage for each set-up in turn. One that fails is left out, and the others go on. */
async function eachSetup<From extends SetupRequest, To>(
  items: From[],
  stage: (item: From) => Promise<Staged<To>>,
): Promise<Staged<To[]>> {
  const results: Staged<To | undefined>[] = [];
  for (const item of items) {
    const subject = { setup: item.setup.id };
    const result = await Promise.resolve(item)
      .then(stage)
      .catch((error) => ({ value: undefined, diagnostics: [toDiagnostic(error, subject)] }));
    results.push(failedIn(result.diagnostics)(subject) ? { ...result, value: undefined } : result);
  }
  return {
    value: results.flatMap(({ value }) => (value ? [value] : [])),
    diagnostics: results.flatMap(({ diagnostics }) => diagnostics),
  };
}

function operationFor(
  context: Context,
  results: (Prepared | undefined)[],
  { label, lostRuns, changes = [], canAsk, isAllOrNothing }: Besides & { label: string; canAsk: boolean },
): Operation {
  const { host, options } = context;
  const all = results.filter((each) => each !== undefined);
  const widened = (diagnostics: Diagnostic[]): Diagnostic[] =>
    isAllOrNothing
      ? diagnostics.map((each) => (each.subject.setup ? { ...each, subject: { setup: each.subject.setup } } : each))
      : diagnostics;
  const liveAfter = (diagnostics: Diagnostic[]): Prepared[] => {
    const hasFailed = failedIn(widened(diagnostics));
    return all.filter(({ setup }) => !hasFailed({ setup: setup.id }));
  };
  const unagreed = all.filter((each) => !isAgreed(context, each));
  return {
    secrets: [...all, ...changes]
      .flatMap(({ secrets = [] }) => secrets)
      .flatMap(({ file, variables = {} }) => [...valuesIn(file), ...Object.values(variables)]),
    preface: unagreed.flatMap((each) => trustLines(context, each)),
    consent:
      unagreed.length === 0
        ? undefined
        : {
            required: unagreed.some(changesSource),
            question: 'Trust this manifest?',
            without: (plan) =>
              withoutSetups(
                host,
                plan,
                unagreed.map(({ setup }) => setup),
              ),
          },
    async plan(earlier) {
      const live = liveAfter(earlier);
      const [claims, ownerAfter] = [live.flatMap((each) => each.claims), ownerAfterSetup(context, live)];
      const own = live.map(({ setup }) => setup);
      // A teammate's run takes a dropped server out, so the machine that first adopted it must not put it back.
      const locked = own.filter(lockPath).map(({ id }) => id);
      const dropsAdopted = ({ owners }: Receipt): boolean => owners.some(({ setup }) => locked.includes(setup));
      const planWith = (create: boolean): Promise<Plan> =>
        planFor(context, label, earlier, (errors) => {
          const direct = liveChanges(changes, widened(errors));
          const bridged = [
            ...claims.flatMap((claim) => (failedIn(errors)(claim.owner) ? [] : (claim.bridged ?? []))),
            ...direct.flatMap(({ targets = [] }) => targets.flatMap(({ entry }) => bridgedRemote(entry.spec))),
          ];
          const first = [...secretClaims(live, errors), ...networkClaims(context, bridged), ...changeClaims(direct)];
          const inherited = direct.flatMap((change) => change.inherited ?? []);
          return withLocks(context, own, { claims, ownerAfter, first, inherited, dropsAdopted }, { errors, create });
        });
      // A lock file that is missing is made only by a run that has consent, or needs it anyway.
      const hasConsent = options.mode !== 'check' && (options.yes || canAsk || options.mode === 'dry-run');
      const first = await planWith(hasConsent);
      const plan =
        !hasConsent && options.mode === 'apply' && own.some(lockPath) && first.steps.some(writes)
          ? await planWith(true)
          : first;
      const setups = live.flatMap(({ setup, before, takenFrom }) => [
        { id: setup.id, before, after: setup },
        ...takenFrom,
      ]);
      const released = liveChanges(changes, [...earlier, ...plan.diagnostics]).flatMap((change) => change.setups ?? []);
      const committed = options.mode === 'check' ? await committedSecrets(context, own) : [];
      return { ...plan, diagnostics: [...plan.diagnostics, ...committed], setups: [...released, ...setups], lostRuns };
    },
    launches:
      all.length > 0 || changes.some(({ targets }) => targets?.length)
        ? (plan, earlier) =>
            withChangeLaunches(
              launchesOf(context, liveAfter(earlier), plan, failedIn(earlier)),
              liveChanges(changes, earlier),
            )
        : undefined,
    async beforeProbes(plan, consented) {
      if (changes.length > 0) await keepSelfFor(context, plan);
      const { diagnostics } = await eachSetup(options.mode === 'apply' ? all : [], async (each) => {
        if (!consented && unagreed.includes(each)) return { value: each, diagnostics: [] };
        for (const launcher of Object.values(each.setup.launchers)) await keepCopyOnce(context, launcher);
        if (JSON.stringify(each.setup.manifest).includes('${dataDir}'))
          fs.mkdirSync(dataFolder(host, each.setup.manifest), { recursive: true, mode: 0o700 });
        return { value: each, diagnostics: await runChecks(context, each.setup, each.laterChecks) };
      });
      return diagnostics;
    },
    nextSteps: (plan, earlier) => nextSteps(context, liveAfter(earlier), plan, failedIn(earlier)),
  };
}

/** Secrets are stored for a client that gets the entry, or whose user is given it to paste. */
function secretClaims(live: Prepared[], errors: Diagnostic[]): DirectClaim[] {
  const [hasFailed, isPasted] = [failedIn(errors), errors.some(({ snippet }) => snippet)];
  return live
    .filter(({ claims }) => isPasted || claims.some(({ owner }) => !hasFailed(owner)))
    .flatMap(({ secrets }) => secrets.filter(({ needsStoring }) => needsStoring).map(secretClaim));
}

/** The bridge to each of these servers gets this shell's proxy and certificate settings, since the probe is made with them. */
export function networkClaims({ host, options, exists }: Context, remotes: RemoteLaunch[]): DirectClaim[] {
  if (options.mode === 'check' || remotes.length === 0) return [];
  const file = networkFile(host);
  return unique(remotes.map((remote) => networkPath(host, remote)))
    .filter((target) => file ?? (options.probe && exists(target)))
    .map((target) => {
      const claim = secretClaim({
        target,
        file: file ?? noSecrets,
        label: "the bridge's proxy and certificate settings",
      });
      return { ...claim, kind: 'file', value: file && claim.value };
    });
}

/** Makes the lasting copy of mcprig, if an entry of this plan names it. */
export async function keepSelfFor(context: Context, { steps }: Plan): Promise<void> {
  const self = selfOf(context);
  const own = JSON.stringify(self.args.at(-1) ?? self.command).slice(1, -1);
  if (steps.some(({ after }) => JSON.stringify(after ?? null).includes(own))) await keepCopy(context.host, self);
}

/** A plan that writes no file, less what it would remember of set-ups that the user has not agreed to. */
function withoutSetups(host: Host, plan: Plan, setups: Setup[]): Staged<Plan> {
  const ids = new Set(setups.map(({ id }) => id));
  const steps = plan.steps.filter(
    ({ receipt }) =>
      ![receipt?.before, receipt?.after].some((each) => each?.owners.some(({ setup }) => ids.has(setup))),
  );
  const diagnostics = setups.map((setup) =>
    note(
      'info',
      'needs-consent',
      `${tilde(host, setup.source as string)} is remembered only once you agree to it. To do that, add --yes.`,
    ),
  );
  return {
    value: { ...plan, steps, setups: plan.setups.filter(({ id, after }) => after && !ids.has(id)) },
    diagnostics,
  };
}

const keepCopyOnce = memoize(
  ({ host }: Context, launcher: Launcher) => keepCopy(host, launcher),
  (launcher) => JSON.stringify(launcher),
);
