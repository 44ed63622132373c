import { type Continuation, type Operation, type Preparation, writingContext } from '../api/operation.ts';
import { type ProbeResult, probeServers } from '../api/probe.ts';
import { type Outcome, resultOf } from '../api/result.ts';
import { beginCommit, type Commit, type FileWrite } from '../apply/commit.ts';
import { verify } from '../apply/verify.ts';
import { clientById } from '../clients/registry.ts';
import { type Diagnostic, isError, joined, type Staged } from '../host/diagnostic.ts';
import { exit, interruption } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { emptyPlan } from '../plan/plan.ts';
import type { Ask, Detected } from '../resolve/clients.ts';
import { previewAndAsk } from './consent.ts';
import type { Invocation } from './flags.ts';
import { optionsOf } from './options.ts';
import { questionsBy } from './questions.ts';
import { report } from './render/report.ts';
import { askerIn, runTasks, subtasks, type Task, type Wrapper } from './tasks.ts';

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

const PROBES_AT_ONCE = 4;

/**
 * Takes a command through detect, resolve and plan; the preview and consent; then probe, write and verify.
 * The preview stands between two task lists, since a renderer holds other output back. Returns the exit code.
 */
export async function runPipeline(
  invocation: Invocation,
  start: Staged<Context>,
  work: Operation | Preparation,
): Promise<number> {
  const { host, terminal } = invocation;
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
      terminal,
      progress,
      tasks.map((each) => interruptible(host, each)),
    );

  await run([...('plan' in work ? [] : preparing(invocation, work)), { title: 'Planning', task: plan }]);
  if (!(await previewAndAsk(invocation, context, progress))) {
    terminal.say('Nothing was changed.');
    return exit.failed;
  }
  const { continuation } = progress.operation as Operation;
  const hasWork = progress.plan.setups.length + progress.plan.steps.length > 0;
  if (continuation && mode === 'apply' && hasWork)
    return runOn(invocation, await continuation(progress.plan), start.diagnostics);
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
  if (afterCommit) progress.closing = take(progress, await afterCommit.perform(progress.plan, allOf(progress)));
  return report(invocation, resultOf(context, progress.operation, { ...progress, diagnostics: allOf(progress) }));
}

async function runOn(
  invocation: Invocation,
  { context, work, settle }: Continuation,
  diagnostics: Diagnostic[],
): Promise<number> {
  let code: number = exit.failed;
  try {
    code = await runPipeline({ ...invocation, isPreviewed: true }, { value: context, diagnostics }, work);
    return code;
  } finally {
    await settle(code !== exit.ok && code !== exit.differs);
  }
}

/** The same for a command that makes its work from the context. */
export async function runWriting(
  invocation: Invocation,
  workFor: (context: Context) => Promise<Staged<Operation | Preparation>>,
): Promise<number> {
  const { value: context, diagnostics } = await writingContext(invocation.host, optionsOf(invocation));
  const work = await workFor(context);
  return runPipeline(invocation, { value: context, diagnostics: [...diagnostics, ...work.diagnostics] }, work.value);
}

function preparing({ host, terminal }: Invocation, { detect, resolve }: Preparation): Task<Progress>[] {
  const questions = (task: Wrapper<Progress>): Ask | undefined => {
    const ask = askerIn(host, terminal, task);
    return ask && questionsBy(ask);
  };
  return [
    {
      title: 'Detecting clients',
      async task(progress, task) {
        progress.detected = take(progress, await detect(questions(task)));
      },
    },
    {
      title: 'Resolving launchers',
      async task(progress, task) {
        progress.operation = take(progress, await resolve(progress.detected, questions(task)));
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
          ? probeServers(context, launches(progress.plan, allOf(progress)), progress.consented)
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
        progress.commit = take(progress, await beginCommit(context, agreed, allOf(progress)));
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
          ...((await nextSteps?.(progress.plan, allOf(progress), progress.probes)) ?? []),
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

export function allOf({ earlier, plan }: Progress): Diagnostic[] {
  return [...earlier, ...plan.diagnostics];
}

function interruptible(host: Host, { title, task }: Task<Progress>): Task<Progress> {
  return {
    title,
    task(progress, wrapper) {
      if (host.signal.aborted) throw interruption();
      return task(progress, wrapper);
    },
  };
}
