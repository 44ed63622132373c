import { commit } from '../engine/commit.ts';
import type { Plan } from '../engine/plan.ts';
import type { Ask, Run } from '../engine/run.ts';
import { verify } from '../engine/verify.ts';
import type { Work } from '../engine/work.ts';
import { interruption, usageFailure } from '../host/failure.ts';
import type { Invocation } from './flags.ts';
import type { Outcome } from './outcome.ts';
import type { Asker, Stage } from './progress.ts';
import { pendingNotes, report } from './report.ts';
import { plural, printDiff } from './terminal.ts';

/** Takes a command's work through detect, resolve, plan, confirm, probe, register and verify. Returns the exit code. */
export async function runPipeline(invocation: Invocation, run: Run, work: Work): Promise<number> {
  const { host, terminal, flags } = invocation;
  const { mode } = run.options;
  const outcome: Outcome = {
    plan: { label: '', steps: [], drafts: new Map(), setups: [] },
    diff: [],
    proofs: [],
    landings: [],
  };
  const writes = (plan: Plan): boolean =>
    plan.steps.some((step) => step.edits.length > 0) || work.besides !== undefined;
  let consented = flags.yes ?? false;

  const looking: Stage[] = [
    {
      title: 'Detecting clients',
      async run(ask) {
        const found = await work.detect?.(ask && !flags.yes ? questions(ask) : undefined);
        return found && mode === 'apply' ? [`Clients: ${found}`, ''] : undefined;
      },
    },
    { title: 'Resolving launchers', run: async (ask) => void (await work.resolve?.(ask && questions(ask))) },
    {
      title: 'Planning',
      async run() {
        outcome.plan = await work.plan();
        if (!writes(outcome.plan) || (mode === 'check' && !flags.verbose)) return undefined;
        outcome.diff = [
          ...(await import('../engine/preview.ts')).previewOf(run, outcome.plan),
          ...(work.besides?.lines ?? []),
        ];
        return undefined;
      },
    },
    {
      title: 'Confirming',
      still: true,
      async run(ask) {
        printDiff(terminal, outcome.diff);
        if (mode !== 'apply' || consented || !writes(outcome.plan)) return undefined;
        if (!ask)
          throw usageFailure(
            'This needs your consent, which cannot be asked for in a pipe, in CI or with --json.',
            'Nothing was changed. Pass --yes to agree, or --dry-run to only look.',
          );
        const files = new Set(outcome.plan.steps.flatMap((step) => (step.edits.length > 0 ? [step.place.file] : [])));
        const starts = work.probe && run.options.probe ? 'Try the servers, then change' : 'Change';
        const caveats = pendingNotes(invocation, run);
        terminal.say(...caveats, ...(caveats.length > 0 ? [''] : []));
        consented = await ask<boolean>({
          type: 'confirm',
          initial: !work.besides,
          message: work.besides ? 'Go ahead?' : `${starts} ${plural(files.size, 'file')}?`,
        });
        outcome.declined = !consented;
        return [''];
      },
    },
  ];
  const probing: Stage = {
    title: 'Starting servers',
    async run() {
      const known = run.problems.length;
      outcome.proofs = (await work.probe?.(outcome.plan, consented)) ?? [];
      if (run.problems.length > known && mode === 'apply') outcome.plan = await work.plan();
      return undefined;
    },
  };
  const changing: Stage[] = [
    {
      title: 'Registering',
      async run() {
        outcome.landings = await commit(run, outcome.plan);
        return undefined;
      },
    },
    {
      title: 'Verifying',
      async run() {
        await verify(run, outcome.landings);
        await work.advise?.(outcome.plan);
        outcome.besides = await work.besides?.perform(outcome.plan);
        return undefined;
      },
    },
  ];

  const all =
    mode === 'apply'
      ? [...looking, probing, ...changing]
      : mode === 'check' && run.options.probe
        ? [...looking, probing]
        : looking;
  const stages = all.map((stage) => ({
    ...stage,
    async run(ask?: Asker): Promise<string[] | undefined> {
      // Once the changes are committed, an interruption has nothing left to stop.
      if (host.signal.aborted && outcome.landings.length === 0) throw interruption();
      return outcome.declined ? undefined : stage.run(ask);
    },
  }));
  // A run that only looks has no progress to draw, and is quicker without the task list.
  if (all === looking) for (const stage of stages) await stage.run();
  else await (await import('./progress.ts')).runStages(host, terminal, stages);
  return report(invocation, run, outcome);
}

function questions(ask: Asker): Ask {
  return {
    clients: (found, preselected) =>
      ask({
        type: 'multiselect',
        message: 'Which clients?',
        hint: '(space toggles, enter accepts)',
        choices: found.map(({ id, name }) => ({ name: id, message: name })),
        initial: preselected ? found.map(({ id }) => id) : [],
        validate: (chosen) => chosen.length > 0 || 'Choose at least one.',
      }),
    secret: (server, name) => ask({ type: 'password', message: `${name} for ${server}` }),
  };
}
