import { note, type Staged } from '../host/diagnostic.ts';
import { type Host, tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { Plan } from '../plan/plan.ts';
import { isAgreed } from '../resolve/trust.ts';
import type { Setup } from '../store/state.ts';
import type { Run } from './operation.ts';
import type { Prepared } from './prepare.ts';

/** The run's setups whose manifests the user has not agreed to yet. */
export function unagreedSetups(context: Context, { prepared }: Run): Prepared[] {
  return prepared.filter((each) => !isAgreed(context, each));
}

/** For a plan that writes no file: drops the records and receipts of setups that the user has not agreed to. */
export function withoutSetups(host: Host, plan: Plan, setups: Setup[]): Staged<Plan> {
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
