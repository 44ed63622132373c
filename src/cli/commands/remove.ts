import { removeOperation, withRemovalScripts } from '../../commands/remove.ts';
import { usageFailure } from '../../host/failure.ts';
import type { Invocation } from '../flags.ts';
import { runWriting } from '../pipeline.ts';

export function remove(invocation: Invocation<{ all?: boolean }>, names: string[]): Promise<number> {
  const { all = false } = invocation.flags;
  if (all === names.length > 0)
    throw usageFailure('Name what to remove, or pass --all; not both.', 'To see what is installed, run: mcprig list');
  const label = `remove ${all ? '--all' : names.join(' ')}`;
  return runWriting(invocation, async (context) =>
    withRemovalScripts(context, await removeOperation(context, all ? 'all' : names, label)),
  );
}
