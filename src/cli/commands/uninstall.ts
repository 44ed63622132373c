import { uninstallOperation } from '../../commands/uninstall.ts';
import type { Invocation } from '../flags.ts';
import { runWriting } from '../pipeline.ts';

export function uninstall(invocation: Invocation<{ purge?: boolean }>): Promise<number> {
  return runWriting(invocation, (context) => uninstallOperation(context, invocation.flags.purge ?? false));
}
