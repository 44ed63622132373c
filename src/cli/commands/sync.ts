import { clientById } from '../../clients/registry.ts';
import { syncOperation } from '../../commands/sync.ts';
import type { Ask } from '../../resolve/setup-request.ts';
import type { Invocation } from '../flags.ts';
import { runWriting } from '../pipeline.ts';

export function sync(invocation: Invocation<{ from?: string }>, names: string[]): Promise<number> {
  const { host, terminal, flags } = invocation;
  const choose: Ask['choose'] = async (question, choices) =>
    (await import('../prompts.ts')).choose(host, question, choices);
  const from = flags.from === undefined ? undefined : clientById(flags.from);
  return runWriting(invocation, (context) =>
    syncOperation(context, names, from, terminal.interactive && !flags.yes ? choose : undefined),
  );
}
