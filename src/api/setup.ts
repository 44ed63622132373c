import { type Diagnostic, errorOf, failedIn, note, type Staged } from '../host/diagnostic.ts';
import { type Host, tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import type { Context } from '../inventory/context.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { secretClaim } from '../kinds/secret.ts';
import type { Launcher } from '../launch/resolve.ts';
import { keepCopy } from '../launch/self.ts';
import { ownerAfterSetup } from '../plan/owners.ts';
import type { Plan } from '../plan/plan.ts';
import { planFor } from '../plan/reconcile.ts';
import { runChecks } from '../resolve/checks.ts';
import { detectClients } from '../resolve/clients.ts';
import { refuseUnknownInputs } from '../resolve/inputs.ts';
import type { SetupRequest } from '../resolve/requests.ts';
import { changesSource, isAgreed, refuseUnsafe, trustLines } from '../resolve/trust.ts';
import { valuesIn } from '../secrets/file.ts';
import type { Setup } from '../store/state.ts';
import { nextSteps } from './next-steps.ts';
import type { Operation, Preparation } from './operation.ts';
import { type Prepared, prepare } from './prepare.ts';
import { launchesOf } from './setup-launches.ts';

/** Makes the machine match these set-ups: `setup`, `setup --check` and `add`. `lostRuns` are forgotten along the way. */
export function setupOperation(
  context: Context,
  requests: SetupRequest[],
  label: string,
  lostRuns: string[] = [],
): Preparation {
  refuseUnknownInputs(context, requests);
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
    async resolve(detected, ask) {
      const { value, diagnostics } = await eachSetup(detected, (each) =>
        prepare(context, each, context.options.mode === 'check' ? undefined : ask),
      );
      return { value: operationFor(context, value, label, lostRuns), diagnostics };
    },
  };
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
      .catch((error) => ({ value: undefined, diagnostics: [errorOf(error, subject)] }));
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
  label: string,
  lostRuns: string[],
): Operation {
  const { host, options } = context;
  const all = results.filter((each) => each !== undefined);
  const liveAfter = (diagnostics: Diagnostic[]): Prepared[] => {
    const hasFailed = failedIn(diagnostics);
    return all.filter(({ setup }) => !hasFailed({ setup: setup.id }));
  };
  const unagreed = all.filter((each) => !isAgreed(context, each));
  return {
    secrets: all.flatMap(({ secrets }) => secrets.flatMap(({ file }) => valuesIn(file))),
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
      const plan = await planFor(context, label, earlier, (errors) => ({
        claims,
        ownerAfter,
        first: secretClaims(live, errors),
      }));
      const setups = live.flatMap(({ setup, before, takenFrom }) => [
        { id: setup.id, before, after: setup },
        ...takenFrom,
      ]);
      return { ...plan, setups, lostRuns };
    },
    launches: (plan, earlier) => launchesOf(context, liveAfter(earlier), plan, failedIn(earlier)),
    async beforeProbes(_, consented) {
      const { diagnostics } = await eachSetup(options.mode === 'apply' ? all : [], async (each) => {
        if (!consented && unagreed.includes(each)) return { value: each, diagnostics: [] };
        for (const launcher of Object.values(each.setup.launchers)) await keepCopyOnce(context, launcher);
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
