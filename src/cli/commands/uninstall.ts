import { writingContext } from '../../api/operation.ts';
import { uninstallOperation } from '../../api/uninstall.ts';
import type { Invocation } from '../flags.ts';
import { optionsOf } from '../options.ts';
import { runPipeline } from '../pipeline.ts';

export async function uninstall(invocation: Invocation<{ purge?: boolean }>): Promise<number> {
  const { value: context, diagnostics } = await writingContext(invocation.host, optionsOf(invocation));
  const operation = await uninstallOperation(context, invocation.flags.purge ?? false);
  return runPipeline(
    invocation,
    { value: context, diagnostics: [...diagnostics, ...operation.diagnostics] },
    operation.value,
  );
}
