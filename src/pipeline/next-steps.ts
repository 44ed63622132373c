import { clientById } from '../clients/registry.ts';
import { type Diagnostic, type HasFailed, note } from '../host/diagnostic.ts';
import { hookGaps, obstacleTo, pendingApproval, shadowedBy, shadowing } from '../inventory/activation.ts';
import type { Context } from '../inventory/context.ts';
import { kinds } from '../kinds/registry.ts';
import type { Plan } from '../plan/plan.ts';
import { type Step, writes } from '../store/step.ts';
import type { Prepared } from './prepare.ts';

/** What is left for the user to do in each client. */
export async function nextSteps(
  context: Context,
  live: Prepared[],
  plan: Plan,
  hasFailed: HasFailed,
): Promise<Diagnostic[]> {
  const diagnostics = hookGaps(
    context.host,
    live.flatMap(({ setup }) => (setup.manifest.hooks ? [setup.id] : [])),
  );
  for (const {
    claims,
    setup: { scope, project },
  } of live) {
    for (const { name, owner, place } of claims.filter((claim) => claim.dialect && !hasFailed(claim.owner))) {
      const client = clientById(owner.client);
      const approval = await pendingApproval(context, client, { name, scope, project });
      if (approval) diagnostics.push(note('todo', 'needs-trust', approval, client.id));
      const winner = await shadowedBy(context, client, { name, scope, project });
      const isLeaving = (step: Step): boolean =>
        step.action === 'remove' && step.kind === 'server' && step.name === name && step.clients.includes(client.id);
      if (winner && !plan.steps.some(isLeaving))
        diagnostics.push(note('warn', 'shadowed', shadowing(client, name, winner), client.id));
      const obstacle = await obstacleTo(context, client, { name, scope, project }, place.file);
      // The set-up has just written every spelling, which the files as they were read do not show.
      if (obstacle && obstacle.code !== 'other-spelling')
        diagnostics.push(
          note(
            obstacle.level === 'warn' ? 'warn' : 'info',
            obstacle.code,
            `${obstacle.message} ${obstacle.fix}`,
            client.id,
          ),
        );
    }
  }
  for (const { kind, clients } of plan.steps.filter((step) => step.after !== undefined && writes(step))) {
    for (const id of clients) {
      const advice = kinds[kind].advice?.(clientById(id));
      if (advice && !hasFailed({ client: id })) diagnostics.push(note('todo', 'needs-trust', advice, id));
    }
  }
  return diagnostics;
}
