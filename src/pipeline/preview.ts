import { clientById } from '../clients/registry.ts';
import { groupBy, unique, uniqueBy } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { kinds } from '../kinds/registry.ts';
import type { Plan } from '../plan/plan.ts';
import { renderDiff } from '../plan/preview.ts';
import { storedSecrets } from '../secrets/file.ts';
import { type Action, type Step, writes } from '../store/step.ts';
import type { Operation } from './operation.ts';

/** From this many clients on, the diff is too long to read at a prompt. */
const MANY_CLIENTS = 5;

const verbs: Partial<Record<Action, string>> = {
  add: '+ add',
  update: '~ update',
  adopt: '~ merge',
  remove: '- remove',
  restore: '~ put back',
};

/** All that a run would write and start. */
export function renderPreview(context: Context, operation: Operation, plan: Plan, earlier: Diagnostic[]): string[] {
  return [
    ...(operation.preface ?? []),
    ...renderDiff(context, plan, [...(operation.secrets ?? []), ...storedSecrets(context.host)]),
    ...(operation.launches?.(plan, earlier).preview() ?? []),
    ...(operation.afterCommit?.lines ?? []),
  ];
}

/** The same by server, hook and rule, with all that would run; undefined where the diff is short enough. */
export function renderSummary(
  context: Context,
  operation: Operation,
  plan: Plan,
  earlier: Diagnostic[],
): string[] | undefined {
  const { host } = context;
  const steps = plan.steps.filter((step) => writes(step) && !kinds[step.kind].auxiliary);
  if (unique(steps.flatMap(({ clients }) => clients)).length < MANY_CLIENTS) return undefined;
  const changes = [
    ...groupBy(
      steps,
      ({ action, kind, name }) => `${kind} ${kinds[kind].isTree ? name.split('/')[0] : name} ${action}`,
    ).values(),
  ].map((same) => {
    const { action, kind } = same[0] as Step;
    const where = same.flatMap(({ clients, place }) =>
      clients.length > 0
        ? clients.map((id) => clientById(id).name)
        : [kinds[kind].isTree ? "mcprig's own folder" : tilde(host, place.file)],
    );
    return `${verbs[action]} ${kinds[kind].label(unique(same.map(({ name }) => name)))}: ${unique(where).join(', ')}`;
  });
  // Values that the lines above only name. Each is shown once, however many clients get it.
  const values = unique(steps.flatMap((step) => (step.after !== undefined && kinds[step.kind].describe?.(step)) || []));
  const isForeign = operation.consent !== undefined || operation.scripts !== undefined;
  const texts = uniqueBy(
    steps.filter(({ kind, after }) => isForeign && after !== undefined && (kind === 'rules' || kind === 'skill')),
    ({ kind, after }) => JSON.stringify([kind, after]),
  );
  const files = new Set(texts.map(({ place }) => context.real(place.file)));
  const drafts = new Map([...plan.drafts].filter(([real]) => files.has(real)));
  return [
    ...(operation.preface ?? []),
    ...changes,
    ...(operation.launches?.(plan, earlier).preview(true) ?? []),
    ...values.map((line) => `# ${line}`),
    ...(drafts.size > 0 ? renderDiff(context, { drafts }, [...(operation.secrets ?? []), ...storedSecrets(host)]) : []),
    ...(operation.afterCommit?.lines ?? []),
  ];
}
