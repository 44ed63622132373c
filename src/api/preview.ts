import type { Diagnostic } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import type { Plan } from '../plan/plan.ts';
import { diffOf } from '../plan/preview.ts';
import { storedSecrets } from '../secrets/file.ts';
import type { Operation } from './operation.ts';

/** All that a run would write and start. */
export function previewOf(context: Context, operation: Operation, plan: Plan, earlier: Diagnostic[]): string[] {
  return [
    ...(operation.preface ?? []),
    ...diffOf(context, plan, [...(operation.secrets ?? []), ...storedSecrets(context.host)]),
    ...(operation.launches?.(plan, earlier).preview() ?? []),
    ...(operation.afterCommit?.lines ?? []),
  ];
}
