import { type Diagnostic, isError, note } from '../host/diagnostic.ts';
import { exit } from '../host/failure.ts';
import { absolutePath } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { Check } from '../manifest/schema.ts';
import { expandFor } from '../manifest/variables.ts';
import type { Setup } from '../store/state.ts';
import { isInsideOrigin } from './trust.ts';

export function usesNetwork({ http, tcp }: Check): boolean {
  return (http ?? tcp) !== undefined;
}

/** Whether running a check would connect, or look at a file outside the manifest's own project. */
export function accessesOutsideProject(context: Context, setup: Setup, check: Check): boolean {
  const file = check.file && absolutePath(context.host, setup.folder, expandFor(context.host, setup, check.file));
  return usesNetwork(check) || (file !== undefined && !isInsideOrigin(context, setup, file));
}

/** Runs one of a manifest's checks. One that is required and fails is an error of its setup. */
export async function checkResult({ host }: Context, setup: Setup, check: Check): Promise<Diagnostic | undefined> {
  const problem = await (await import('../launch/checks.ts')).runCheck(host, check, setup);
  if (!problem) return undefined;
  // Its advice is quoted, so that it cannot pass for mcprig's own.
  const advice = check.fix && `The manifest says: ${JSON.stringify(check.fix)}`;
  const common = { code: 'check-failed', subject: { setup: setup.id }, message: problem } as const;
  if (check.required === false) return { ...common, level: 'warn', fix: advice ?? 'Install or start it.' };
  return {
    ...common,
    level: 'error',
    exitCode: exit.failed,
    fix: advice ?? 'The manifest requires this: install or start it.',
  };
}

export async function runChecks(context: Context, setup: Setup, checks: Check[]): Promise<Diagnostic[]> {
  const results = await Promise.all(checks.map((check) => checkResult(context, setup, check)));
  return results.flatMap((result, at) => {
    if (!result) return [];
    const message = `${checks[at]?.name}: ${result.message}`;
    return [isError(result) ? { ...result, message } : note('warn', result.code, `${message} ${result.fix}`)];
  });
}
