import { clientById } from '../../clients/registry.ts';
import { syncOperation } from '../../commands/sync.ts';
import type { Invocation } from '../flags.ts';
import { runWriting } from '../pipeline.ts';
import { terminalQuestions } from '../questions.ts';

export function sync(invocation: Invocation<{ from?: string }>, names: string[]): Promise<number> {
  const { from } = invocation.flags;
  const source = from === undefined ? undefined : clientById(from);
  return runWriting(invocation, (context) => syncOperation(context, names, source, terminalQuestions(invocation)));
}
