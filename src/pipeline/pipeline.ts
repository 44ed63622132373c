import { beginCommit, type Commit, type FileWrite } from '../apply/commit.ts';
import { verify } from '../apply/verify.ts';
import { clientById } from '../clients/registry.ts';
import { type Diagnostic, isError, joined, type Staged } from '../host/diagnostic.ts';
import { interruption } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { emptyPlan, type Plan } from '../plan/plan.ts';
import { probeServers } from '../probe/servers.ts';
import type { ProbeResult } from '../probe/target.ts';
import type { Ask, Detected } from '../resolve/clients.ts';
import { writes } from '../store/step.ts';
import type { Continuation, Operation, Preparation } from './operation.ts';
import { buildResult, type Outcome, type Result } from './result.ts';
import { runTasks, subtasks, type Task, type Wrapper } from './tasks.ts';

/** The task list's context: what the stages have returned so far. */
export interface Progress extends Outcome {
  detected: Detected[];
  operation?: Operation;
  consented: boolean;
  /** The plan's diagnostics are kept apart, since a second plan replaces them. */
  earlier: Diagnostic[];
  probing: Promise<Staged<ProbeResult[]>>[];
  commit?: Commit;
  writing: Promise<Staged<FileWrite[]>>[];
}

/** Who a run is for: a terminal, or a program that uses the library. */
export interface Driver {
  /** Whether Listr draws the tasks. */
  isDrawn: boolean;
  /** How a task may ask its questions, if it may. */
  askIn?: (task: Wrapper<Progress>) => Ask | undefined;
  onStage?: (title: string) => Promise<void>;
  /** Shows what would be done, and asks. Returns false if the user declines. `isPreviewed` if they have agreed to this run already. */
  consent: (context: Context, progress: Progress, isPreviewed: boolean) => Promise<boolean>;
}

const PROBES_AT_ONCE = 4;

/**
 * Takes a command through detect, resolve and plan; the preview and consent; then probe, write and verify.
 * The preview stands between two task lists, since a renderer holds other output back. Undefined if the user declines.
 */
export async function runOperation(
  driver: Driver,
  start: Staged<Context>,
  work: Operation | Preparation,
  isPreviewed = false,
): Promise<Result | undefined> {
  const context = start.value;
  const { mode, probe, yes } = context.options;
  const progress: Progress = {
    ...{
      plan: emptyPlan(''),
      preview: [],
      probes: [],
      written: [],
      diagnostics: [],
      detected: [],
      probing: [],
      writing: [],
    },
    operation: 'plan' in work ? work : undefined,
    consented: yes,
    earlier: [...start.diagnostics],
  };
  const run = (tasks: Task<Progress>[]): Promise<void> =>
    runTasks(
      driver.isDrawn,
      progress,
      tasks.map((each) => asStage(context.host, driver, each)),
    );

  await run([...('plan' in work ? [] : preparing(driver, work)), { title: 'Planning', task: plan }]);
  if (!(await driver.consent(context, progress, isPreviewed))) return undefined;
  const { continuation } = progress.operation as Operation;
  if (continuation && mode === 'apply' && hasWork(progress.plan))
    return runOn(driver, await continuation(progress.plan), start.diagnostics);
  const done = mode === 'apply' ? await progress.operation?.afterConsent?.() : undefined;
  if (done) progress.closing = done;
  const isProbing = mode === 'apply' || (mode === 'check' && probe);
  try {
    if (isProbing) await run([...probing(context), ...(mode === 'apply' ? changing(context) : [])]);
  } catch (error) {
    throw progress.commit ? await progress.commit.abort(error) : error;
  }
  // Outside the task list, since it may run a script that prints and asks.
  const afterCommit = mode === 'apply' ? progress.operation?.afterCommit : undefined;
  if (afterCommit)
    progress.closing = take(progress, await afterCommit.perform(progress.plan, allDiagnostics(progress)));
  return buildResult(context, progress.operation, { ...progress, diagnostics: allDiagnostics(progress) });
}

async function runOn(
  driver: Driver,
  { context, work, settle }: Continuation,
  diagnostics: Diagnostic[],
): Promise<Result | undefined> {
  let result: Result | undefined;
  try {
    result = await runOperation(driver, { value: context, diagnostics }, work, true);
    return result;
  } finally {
    await settle(result?.errors.length !== 0);
  }
}

/** Whether a planned run may go on only with consent. */
export function needsConsent({ plan, operation }: Progress): boolean {
  const { afterCommit, continuation, consent } = operation as Operation;
  const goesOn = afterCommit !== undefined || (continuation !== undefined && hasWork(plan));
  return plan.steps.some(writes) || goesOn || consent?.required === true;
}

function hasWork({ setups, steps }: Plan): boolean {
  return setups.length + steps.length > 0;
}

function preparing({ askIn }: Driver, { detect, resolve }: Preparation): Task<Progress>[] {
  return [
    {
      title: 'Detecting clients',
      async task(progress, task) {
        progress.detected = take(progress, await detect(askIn?.(task)));
      },
    },
    {
      title: 'Resolving launchers',
      async task(progress, task) {
        progress.operation = take(progress, await resolve(progress.detected, askIn?.(task)));
      },
    },
  ];
}

/** Errors of an earlier plan stand, so that a client that failed then is not tried again. */
async function plan(progress: Progress): Promise<void> {
  progress.earlier = [...progress.earlier, ...progress.plan.diagnostics.filter(isError)];
  progress.plan = await (progress.operation as Operation).plan(progress.earlier);
}

function probing(context: Context): Task<Progress>[] {
  let errors = 0;
  return [
    {
      title: 'Starting servers',
      async task(progress, task) {
        const { beforeProbes, launches } = progress.operation as Operation;
        errors = progress.earlier.filter(isError).length;
        progress.earlier = [...progress.earlier, ...((await beforeProbes?.(progress.plan, progress.consented)) ?? [])];
        const jobs = launches
          ? probeServers(context, launches(progress.plan, allDiagnostics(progress)), progress.consented)
          : [];
        return subtasks(task, jobs, progress.probing, PROBES_AT_ONCE);
      },
    },
    {
      async task(progress) {
        progress.probes = take(progress, joined(await Promise.all(progress.probing)));
        if (context.options.mode === 'apply' && progress.earlier.filter(isError).length > errors) await plan(progress);
      },
    },
  ];
}

function changing(context: Context): Task<Progress>[] {
  return [
    {
      title: 'Writing',
      async task(progress, task) {
        const { consent } = progress.operation as Operation;
        const agreed = consent && !progress.consented ? take(progress, consent.without(progress.plan)) : progress.plan;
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
        const { nextSteps } = progress.operation as Operation;
        const results = await Promise.all(progress.writing);
        take(progress, joined(results));
        progress.written = (await progress.commit?.finish(results)) ?? [];
        progress.commit = undefined;
        progress.earlier = [...progress.earlier, ...(await verify(context.host, progress.written))];
        progress.earlier = [
          ...progress.earlier,
          ...((await nextSteps?.(progress.plan, allDiagnostics(progress), progress.probes)) ?? []),
        ];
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
