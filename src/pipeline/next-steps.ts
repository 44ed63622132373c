import { clientById } from '../clients/registry.ts';
import { quotePosix } from '../formats/shell.ts';
import { type Diagnostic, failedIn, note } from '../host/diagnostic.ts';
import { exists } from '../host/read.ts';
import { hookGaps, obstacleTo, pendingApproval, shadowedBy, shadowing } from '../inventory/activation.ts';
import type { Context } from '../inventory/context.ts';
import { kinds } from '../kinds/registry.ts';
import type { Plan } from '../plan/plan.ts';
import { secretPath } from '../secrets/file.ts';
import { secretsId, serverNames } from '../store/setups.ts';
import { type Step, writes } from '../store/step.ts';
import type { RunState } from './operation.ts';
import { liveSetups } from './plan.ts';

/** What is left for the user to do in each client. */
export async function nextSteps(context: Context, run: RunState): Promise<Diagnostic[]> {
  const { plan, operation } = run;
  if (operation.desired.reversal) return [];
  const [live, hasFailed] = [liveSetups(run, run.diagnostics), failedIn(run.diagnostics)];
  const diagnostics = hookGaps(
    context.host,
    plan.setups.flatMap(({ id, after }) => (after?.manifest.hooks ? [id] : [])),
  );
  if (operation.desired.removal) return [...diagnostics, ...keptSecrets(context, plan)];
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
      // This run has just written every spelling of the project's path, but the files were read before that.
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

/** A removed server's secret file may be the only copy, and `undo` needs it. */
function keptSecrets({ host }: Context, { setups }: Plan): Diagnostic[] {
  return setups
    .flatMap(({ before, after }) => (before && !after ? [before] : []))
    .flatMap((setup) =>
      serverNames(setup).filter((name) => exists(secretPath(host, secretsId(setup, name), setup.project))),
    )
    .map((name) =>
      note(
        'info',
        'secrets-kept',
        `The stored secrets of ${name} are kept, for \`undo\`. To delete them, run: mcprig secret remove ${quotePosix(name)}`,
      ),
    );
}
