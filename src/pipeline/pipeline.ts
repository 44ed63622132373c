import { clientById } from '../clients/registry.ts';
import type { Diagnostic, Staged } from '../host/diagnostic.ts';
import { interruption } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { emptyPlan, type Plan } from '../plan/plan.ts';
import { changesSource } from '../resolve/trust.ts';
import { writes } from '../store/step.ts';
import { neededDownloads, noteKeptFolders } from './downloads.ts';
import { neededInstalls, tidyInstalls } from './installs.ts';
import type { Continuation, Operation } from './operation.ts';
import { effectsAt } from './operation.ts';
import type { Driver, Progress } from './progress.ts';
import { currentState, performEffects } from './progress.ts';
import { buildResult, type Result } from './result.ts';
import { changing, downloading, installing, plan, preparing, probing } from './stages.ts';
import { runTasks, type Task } from './tasks.ts';
import { unagreedSetups } from './trust.ts';

/**
 * Takes a command through detect, resolve and plan; the preview and consent; then probe, write and verify.
 * The preview comes between two task lists, since a renderer holds other output back. Undefined if the user declines.
 */
export async function runOperation(
  driver: Driver,
  start: Staged<Context>,
  operation: Operation,
  isPreviewed = false,
): Promise<Result | undefined> {
  const context = start.value;
  const { mode, probe, yes, clients, skipClients } = context.options;
  // Validate the client ids here, since the manifests' custom clients are not known earlier.
  [...clients, ...skipClients].forEach(clientById);
  const progress: Progress = {
    operation,
    prepared: [],
    plan: emptyPlan(''),
    preview: [],
    probes: [],
    written: [],
    diagnostics: [],
    detected: [],
    installing: [],
    installs: [],
    probing: [],
    writing: [],
    consented: yes,
    earlier: [...start.diagnostics, ...(operation.notes ?? [])],
  };
  const run = (tasks: Task<Progress>[]): Promise<void> =>
    runTasks(
      driver.isDrawn,
      progress,
      tasks.map((each) => asStage(context.host, driver, each)),
    );

  await run([
    ...(operation.desired.setups ? preparing(context, driver) : []),
    { title: 'Planning', task: () => plan(context, progress) },
  ]);
  if (!(await driver.consent(context, progress, isPreviewed))) return undefined;

  const [restart] = effectsAt(operation, 'restart');
  if (restart && mode === 'apply' && hasWork(progress.plan))
    return runContinuation(driver, await restart.perform(currentState(progress)), start.diagnostics);
  await performEffects(context, progress, 'after-consent');
  const isProbing = mode === 'apply' || (mode === 'check' && probe);
  try {
    if (mode === 'apply' && progress.consented && neededDownloads(context, progress).length > 0)
      await run([downloading(context)]);
    const installs = mode === 'apply' && progress.consented && neededInstalls(context, progress.plan).length > 0;
    if (installs) await run(installing(context));
    if (isProbing) await run([...probing(context), ...(mode === 'apply' ? changing(context) : [])]);
  } catch (error) {
    throw progress.commit ? await progress.commit.abort(error) : error;
  }
  if (mode === 'apply')
    progress.earlier = [...progress.earlier, ...(await tidyInstalls(context, progress.plan, progress.installs))];
  if (mode === 'apply') noteKeptFolders(context.host, progress.plan);
  await performEffects(context, progress, 'after-commit');
  return buildResult(context, currentState(progress));
}

async function runContinuation(
  driver: Driver,
  { context, operation, settle }: Continuation,
  diagnostics: Diagnostic[],
): Promise<Result | undefined> {
  let result: Result | undefined;
  try {
    result = await runOperation(driver, { value: context, diagnostics }, operation, true);
    // The pack's files were written before this run was planned.
    return result && operation.desired.joins && result.errors.length === 0
      ? { ...result, filesWritten: result.filesWritten || 1 }
      : result;
  } finally {
    await settle(result?.errors.length !== 0);
  }
}

/** Whether a planned run may go on only with consent. */
export function needsConsent(context: Context, progress: Progress): boolean {
  const { plan, operation } = progress;
  const goesOn =
    effectsAt(operation, 'after-commit').length > 0 || (effectsAt(operation, 'restart').length > 0 && hasWork(plan));
  return (
    plan.steps.some(writes) ||
    goesOn ||
    neededInstalls(context, plan).length + neededDownloads(context, progress).length > 0 ||
    unagreedSetups(context, progress).some(changesSource)
  );
}

function hasWork({ setups, steps }: Plan): boolean {
  return setups.length + steps.length > 0;
}

function asStage(host: Host, { onStage }: Driver, { title, task }: Task<Progress>): Task<Progress> {
  return {
    title,
    async task(progress, wrapper) {
      if (title) await onStage?.(String(title));
      if (host.signal.aborted) throw interruption();
      return task(progress, wrapper);
    },
  };
}
