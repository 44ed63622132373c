import { ejectOperation } from '../../commands/eject.ts';
import { uninstallOperation } from '../../commands/uninstall.ts';
import { exit, Failure } from '../../host/failure.ts';
import type { Invocation } from '../flags.ts';
import { runWriting } from '../pipeline.ts';
import { confirm } from '../questions.ts';

/** In a terminal, first offers to `eject` the entries that would stop working without mcprig. */
export async function uninstall(invocation: Invocation<{ purge?: boolean }>): Promise<number> {
  const { host, terminal, flags } = invocation;
  const run = (): Promise<number> =>
    runWriting(invocation, (context) => uninstallOperation(context, flags.purge ?? false));
  try {
    return await run();
  } catch (error) {
    const details = error instanceof Failure && error.code === 'still-registered' ? error.details : undefined;
    const { servers }: { servers?: string[] } = details ?? {};
    if (!servers || !terminal.interactive || flags.yes || flags.dryRun) throw error;
    terminal.say((error as Failure).message);
    if (!(await confirm(host, 'Rewrite them so that they work without mcprig?', true))) throw error;
    const ejected = await runWriting(invocation, (context) => ejectOperation(context, servers));
    return ejected === exit.ok ? run() : ejected;
  }
}
