import { beginCommit } from '../apply/commit.ts';
import { verify } from '../apply/verify.ts';
import { clientById } from '../clients/registry.ts';
import { isError, joined, type Staged } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import { probeServers } from '../probe/servers.ts';
import type { Detected, SetupRequest } from '../resolve/setup-request.ts';
import { refuseUnsafe } from '../resolve/trust.ts';
import { withProbeFindings } from './after-probes.ts';
import { prepareLaunches } from './before-probes.ts';
import { detectClients } from './detect.ts';
import { withDownloads } from './downloads.ts';
import { eachSetup } from './each-setup.ts';
import { installErrors, installJobs, withoutFailedInstalls } from './installs.ts';
import { plannedLaunches } from './launches.ts';
import { nextSteps } from './next-steps.ts';
import { downgradeOptionalErrors } from './operation.ts';
import { planRun } from './plan.ts';
import { prepare } from './prepare.ts';
import type { Driver, Progress } from './progress.ts';
import { allDiagnostics, currentState, performEffects, take } from './progress.ts';
import { moveLogins, renamedLogins } from './renamed-logins.ts';
import { subtasks, type Task } from './tasks.ts';
import { unagreedSetups, withoutSetups } from './trust.ts';

// The Listr tasks of each stage.

const PROBES_AT_ONCE = 4;
const INSTALLS_AT_ONCE = 3;

export function preparing(context: Context, { askIn }: Driver): Task<Progress>[] {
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
export async function plan(context: Context, progress: Progress): Promise<void> {
  progress.earlier = [...progress.earlier, ...progress.plan.diagnostics.filter(isError)];
  progress.plan = await planRun(context, progress, progress.earlier);
}

export function downloading(context: Context): Task<Progress> {
  return {
    title: 'Downloading',
    async task(progress) {
      progress.prepared = take(progress, await eachSetup(progress.prepared, (each) => withDownloads(context, each)));
      await plan(context, progress);
    },
  };
}

export function installing(context: Context): Task<Progress>[] {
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

export function probing(context: Context): Task<Progress>[] {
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

export function changing(context: Context): Task<Progress>[] {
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
