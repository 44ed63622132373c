import { beginCommit, type Commit, type FileWrite } from '../apply/commit.ts';
import { verify } from '../apply/verify.ts';
import { clientById } from '../clients/registry.ts';
import { type Diagnostic, isError, joined, type Staged } from '../host/diagnostic.ts';
import { Failure, interruption } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { emptyPlan, type Plan } from '../plan/plan.ts';
import { probeServers } from '../probe/servers.ts';
import type { ProbeResult } from '../probe/target.ts';
import type { Ask, Detected, SetupRequest } from '../resolve/setup-request.ts';
import { changesSource, refuseUnsafe } from '../resolve/trust.ts';
import { writes } from '../store/step.ts';
import { withProbeFindings } from './after-probes.ts';
import { prepareLaunches } from './before-probes.ts';
import { detectClients } from './detect.ts';
import { neededDownloads, noteKeptFolders, withDownloads } from './downloads.ts';
import { eachSetup } from './each-setup.ts';
import type { InstallResult } from './installs.ts';
import { installErrors, installJobs, neededInstalls, tidyInstalls, withoutFailedInstalls } from './installs.ts';
import { plannedLaunches } from './launches.ts';
import { nextSteps } from './next-steps.ts';
import type { Continuation, Effect, Operation, Run, RunState } from './operation.ts';
import { downgradeOptionalErrors, effectsAt } from './operation.ts';
import { planRun } from './plan.ts';
import { prepare } from './prepare.ts';
import { moveLogins, renamedLogins } from './renamed-logins.ts';
import { buildResult, type Outcome, type Result } from './result.ts';
import { runTasks, subtasks, type Task, type Wrapper } from './tasks.ts';
import { unagreedSetups, withoutSetups } from './trust.ts';

/** The task list's context: what the stages have returned so far. */
export interface Progress extends Outcome, Run {
  detected: Detected[];
  consented: boolean;
  /** The plan's diagnostics are kept apart, since a second plan replaces them. */
  earlier: Diagnostic[];
  installing: Promise<Staged<InstallResult[]>>[];
  installs: InstallResult[];
  probing: Promise<Staged<ProbeResult[]>>[];
  commit?: Commit;
  writing: Promise<Staged<FileWrite[]>>[];
}

/** The front end of a run: the terminal, or a program that uses the library. */
export interface Driver {
  /** Whether Listr draws the tasks. */
  isDrawn: boolean;
  /** How a task may ask its questions, if it may. */
  askIn?: (task: Wrapper<Progress>) => Ask | undefined;
  onStage?: (title: string) => Promise<void>;
  /** Shows the plan and asks; false if the user declines. `isPreviewed` means that they have already agreed. */
  consent: (context: Context, progress: Progress, isPreviewed: boolean) => Promise<boolean>;
}

const PROBES_AT_ONCE = 4;
const INSTALLS_AT_ONCE = 3;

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

async function performEffects(
  { options }: Context,
  progress: Progress,
  stage: Exclude<Effect['stage'], 'restart'>,
): Promise<void> {
  for (const { perform } of options.mode === 'apply' ? effectsAt(progress.operation, stage) : [])
    progress.closing = take(progress, await perform(currentState(progress))) ?? progress.closing;
}

/** The run so far, with all its diagnostics. */
export function currentState(progress: Progress): Progress & RunState {
  return { ...progress, diagnostics: allDiagnostics(progress) };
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

function preparing(context: Context, { askIn }: Driver): Task<Progress>[] {
  const { mode, yes } = context.options;
  return [
    {
      title: 'Detecting clients',
      async task(progress, task) {
        const ask = yes || mode === 'check' ? undefined : askIn?.(task);
        const detect = async (request: SetupRequest | Detected): Promise<Staged<Detected>> => {
          if ('clients' in request) return { value: request, diagnostics: [] };
          refuseUnsafe(context, request);
          return detectClients(context, request, ask);
        };
        progress.detected = take(progress, await eachSetup(progress.operation.desired.setups ?? [], detect));
      },
    },
    {
      title: 'Resolving launchers',
      async task(progress, task) {
        const ask = mode === 'check' ? undefined : askIn?.(task);
        const prepared = take(progress, await eachSetup(progress.detected, (each) => prepare(context, each, ask)));
        progress.prepared = prepared.filter((each) => each !== undefined);
        progress.canAsk = ask !== undefined;
      },
    },
  ];
}

/** Errors from an earlier plan are kept, so that a client that failed then is not tried again. */
async function plan(context: Context, progress: Progress): Promise<void> {
  progress.earlier = [...progress.earlier, ...progress.plan.diagnostics.filter(isError)];
  progress.plan = await planRun(context, progress, progress.earlier);
}

function downloading(context: Context): Task<Progress> {
  return {
    title: 'Downloading',
    async task(progress) {
      progress.prepared = take(progress, await eachSetup(progress.prepared, (each) => withDownloads(context, each)));
      await plan(context, progress);
    },
  };
}

function installing(context: Context): Task<Progress>[] {
  return [
    {
      title: 'Installing',
      task: (progress, task) =>
        subtasks(task, installJobs(context, progress.plan), progress.installing, INSTALLS_AT_ONCE),
    },
    {
      async task(progress) {
        const results = take(progress, joined(await Promise.all(progress.installing)));
        progress.installs = results;
        const failure = results.find((each) => each.failure)?.failure;
        if (!failure) return;
        // `undo` reverts a run completely or not at all.
        if (progress.operation.desired.reversal)
          throw new Failure(
            failure.code,
            failure.message,
            'Nothing was changed. Check your connection, then run the command again.',
          );
        progress.prepared = await Promise.all(
          progress.prepared.map((each) => withoutFailedInstalls(context, each, results)),
        );
        await plan(context, progress);
        progress.earlier = [...progress.earlier, ...installErrors(context, progress.plan, results)];
        await plan(context, progress);
      },
    },
  ];
}

function probing(context: Context): Task<Progress>[] {
  let errors = 0;
  return [
    {
      title: 'Starting servers',
      async task(progress, task) {
        errors = progress.earlier.filter(isError).length;
        await performEffects(context, progress, 'before-probes');
        progress.earlier = [...progress.earlier, ...(await prepareLaunches(context, currentState(progress)))];
        const launches = plannedLaunches(context, progress, progress.plan, allDiagnostics(progress));
        const jobs = probeServers(
          context,
          { ...launches, renamedLogins: renamedLogins(context.host, progress.plan) },
          progress.consented,
        );
        return subtasks(task, jobs, progress.probing, PROBES_AT_ONCE);
      },
    },
    {
      async task(progress) {
        progress.probes = take(progress, joined(await Promise.all(progress.probing)));
        if (context.options.mode !== 'apply') return;
        const { prepared, probes, consented } = progress;
        if (consented)
          progress.prepared = take(
            progress,
            await eachSetup(prepared, (each) => withProbeFindings(context, each, probes)),
          );
        const hasChanged = progress.prepared.some((each, at) => each !== prepared[at]);
        if (hasChanged || progress.earlier.filter(isError).length > errors) await plan(context, progress);
      },
    },
  ];
}

function changing(context: Context): Task<Progress>[] {
  return [
    {
      title: 'Writing',
      async task(progress, task) {
        const unagreed = progress.consented ? [] : unagreedSetups(context, progress).map(({ setup }) => setup);
        const agreed =
          unagreed.length > 0 ? take(progress, withoutSetups(context.host, progress.plan, unagreed)) : progress.plan;
        progress.commit = take(progress, await beginCommit(context, agreed, allDiagnostics(progress)));
        const jobs = (progress.commit?.units ?? []).map(({ clients, write }) => ({
          title: clients.map((id) => clientById(id).name).join(', '),
          run: write,
        }));
        return subtasks(task, jobs, progress.writing, Number.POSITIVE_INFINITY);
      },
    },
    {
      title: 'Verifying',
      async task(progress) {
        const results = await Promise.all(progress.writing);
        take(progress, joined(results));
        progress.written = (await progress.commit?.finish(results)) ?? [];
        progress.commit = undefined;
        if (progress.written.length > 0) await moveLogins(context, progress.plan);
        progress.earlier = [...progress.earlier, ...(await verify(context.host, progress.written))];
        const closing = downgradeOptionalErrors(progress.operation, allDiagnostics(progress)).some(isError)
          ? []
          : (progress.operation.closingNotes ?? []);
        progress.earlier = [...progress.earlier, ...(await nextSteps(context, currentState(progress))), ...closing];
        await performEffects(context, progress, 'after-verify');
      },
    },
  ];
}

/** Keeps a stage's diagnostics, and returns its value. */
function take<Value>(progress: Progress, { value, diagnostics }: Staged<Value>): Value {
  progress.earlier = [...progress.earlier, ...diagnostics];
  return value;
}

export function allDiagnostics({ earlier, plan }: Progress): Diagnostic[] {
  return [...earlier, ...plan.diagnostics];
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
