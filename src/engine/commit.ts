import path from 'node:path';
import { equal, groupBy } from '../formats/value.ts';
import { asFailure, Failure, interruption } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { realPath } from '../host/read.ts';
import { writePrivate } from '../host/write.ts';
import { fileFailure, type Snapshot } from './files.ts';
import { addByCli, cliCalls } from './host-cli.ts';
import { backUp, type Journal, type JournalStep, journalPath, newRunId, tidy } from './journal.ts';
import { type FileWork, land, rehearse } from './land.ts';
import type { Plan } from './plan.ts';
import { assertUnchanged, changesState, nextState } from './record.ts';
import { exclusively, rollBack, settlePending } from './recover.ts';
import { hasFailed, type Run } from './run.ts';
import { loadState, type State, saveState } from './state.ts';
import type { Draft, Step } from './step.ts';

/** One file of a run, on its way to the disk. */
export interface Landing extends FileWork {
  real: string;
  clients: string[];
  draft: Draft;
  /** The host CLI that added entries, and whether a file edit followed it. */
  cli?: { name: string; mended: boolean };
  backup?: string;
  bytes?: Buffer;
}

/**
 * Makes a plan real. The journal goes first and the receipts last: they are the commit, and a run that dies before
 * them is reversed by the next. Returns the files that were written.
 */
export async function commit(run: Run, plan: Plan): Promise<Landing[]> {
  const { host } = run;
  if (!plan.steps.some((step) => step.edits.length > 0) && !changesState(plan)) return [];
  return exclusively(host, async () => {
    const state = loadState(host);
    assertUnchanged(host, state, plan);
    const id = newRunId();
    let landings = await prepare(run, plan, state);
    const journalOf = (): Journal => ({
      version: 1,
      id,
      label: plan.label,
      steps: journalSteps(run, plan, landings),
      setups: plan.setups,
      created: Object.fromEntries(landings.map(({ real, draft }) => [real, draft.created])),
    });
    try {
      const intended = JSON.stringify(journalOf());
      if (landings.length > 0) await writePrivate(journalPath(host, 'pending'), intended);
      const hadWork = landings.length > 0;
      landings = await landAll(run, id, landings, journalOf());
      if (host.signal.aborted) throw interruption();
      const journal = journalOf();
      if (hadWork && JSON.stringify(journal) !== intended)
        await writePrivate(journalPath(host, 'pending'), JSON.stringify(journal));
      const next = nextState(run, state, { plan, journal, landings });
      await saveState(host, next);
      tidyQuietly(host, next);
      return landings;
    } catch (error) {
      const failure = asFailure(error);
      const stuck = await settlePending(host).then(
        () => false,
        () => true,
      );
      const outcome = stuck
        ? 'Some changes could not be taken back yet; the next run does that first.'
        : 'Nothing was changed.';
      throw Object.assign(new Failure(failure.message, [outcome, failure.fix].join(' ').trim(), failure.exitCode), {
        cause: error,
      });
    }
  });
}

/** Under the lock: reads each file again, and checks that our parts are as planned. */
async function prepare(run: Run, plan: Plan, state: State): Promise<Landing[]> {
  const writing = plan.steps.filter((step) => step.edits.length > 0);
  const landings: Landing[] = [];
  for (const [real, steps] of groupBy(writing, (step) => realPath(step.place.file))) {
    const { place } = steps[0] as Step;
    const work = { place, steps, created: state.created[real], real, clients: steps.flatMap((step) => step.clients) };
    const planned = equal(work.created, run.state.created[real]) ? plan.drafts.get(real) : undefined;
    try {
      landings.push({ ...work, draft: await rehearse(run.host, work, planned) });
    } catch (error) {
      const failure = fileFailure(run.host, place, error);
      if (work.clients.length === 0) throw failure;
      fail(run, unitsOf([...landings, work]).find((unit) => unit.includes(work)) ?? [], failure);
    }
  }
  const sound = unitsOf(landings).filter(
    (unit) => !unit.some(({ clients }) => clients.some((client) => hasFailed(run, { client }))),
  );
  const survivors = sound.flat();
  for (const landing of landings.filter((each) => !survivors.includes(each))) {
    fail(
      run,
      [landing],
      new Failure('It shares a file with a client that failed.', 'Mend that, then run the command again.'),
    );
  }
  return survivors.filter(({ draft }) => draft.document.text !== draft.snapshot.document.text);
}

/** Secrets first, since entries need them; then each client's files, all or none, with the clients side by side. */
async function landAll(run: Run, id: string, landings: Landing[], journal: Journal): Promise<Landing[]> {
  const support = landings.filter(({ clients }) => clients.length === 0);
  const undoAll = (unit: Landing[]): Promise<void> =>
    rollBack(
      run.host,
      journal.steps.filter(({ step }) => unit.some(({ real }) => real === realPath(step.place.file))),
      journal.created,
    );
  for (const landing of support) await landOne(run, id, landing);

  const units = unitsOf(landings.filter((landing) => !support.includes(landing)));
  const outcomes = await Promise.allSettled(
    units.map(async (unit) => {
      try {
        for (const landing of unit) await landOne(run, id, landing);
        return unit;
      } catch (error) {
        fail(run, unit, asFailure(error));
        await undoAll(unit);
        return [];
      }
    }),
  );
  const landed = outcomes.flatMap((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  });
  if (units.length === 0 || landed.length > 0) return [...support, ...landed];
  await undoAll(support);
  return [];
}

async function landOne(run: Run, id: string, landing: Landing): Promise<void> {
  const { host } = run;
  const keepOld = async ({ real, bytes }: Snapshot): Promise<void> => {
    if (bytes)
      landing.backup = await backUp(host, id, real, bytes).catch((error) =>
        Promise.reject(asFailure(error, 'The backup')),
      );
  };
  try {
    if (host.signal.aborted) throw interruption();
    const { snapshot } = landing.draft;
    const calls = run.options.hostCli ? cliCalls(host, landing.steps, snapshot) : [];
    if (calls.length === 0) {
      Object.assign(landing, await land(host, landing, landing.draft, keepOld));
      return;
    }
    await keepOld(snapshot);
    const { used, mends } = await addByCli(host, calls, snapshot);
    // The rehearsed draft stays the record: it tells what was there before the CLI.
    const { draft, bytes } = await land(host, { ...landing, steps: [...mends, ...landing.steps] });
    landing.bytes = bytes;
    if (used) landing.cli = { name: path.parse(calls[0]?.program ?? '').name, mended: bytes !== draft.snapshot.bytes };
  } catch (error) {
    throw fileFailure(host, landing.place, error);
  }
}

/** The plan's steps of the clients that stand, each with what it really changed. */
function journalSteps(run: Run, plan: Plan, landings: Landing[]): JournalStep[] {
  const performed = landings.flatMap(({ draft }) => draft.performed);
  return plan.steps.flatMap((step) => {
    if (step.clients.some((client) => hasFailed(run, { client }))) return [];
    const done = performed.find((each) => each.step === step && each.patches.length > 0);
    return [{ step: { ...step, edits: done?.edits ?? [], reverses: undefined }, patches: done?.patches ?? [] }];
  });
}

/** Groups files so that a client's files, and clients that share a file, stand or fall together. */
function unitsOf<Item extends { clients: string[] }>(items: Item[]): Item[][] {
  return items.reduce<Item[][]>((units, item) => {
    const joined = units.filter((unit) =>
      unit.some((other) => other.clients.some((client) => item.clients.includes(client))),
    );
    return [...units.filter((unit) => !joined.includes(unit)), [...joined.flat(), item]];
  }, []);
}

function fail(run: Run, unit: { clients: string[] }[], failure: Failure): void {
  for (const client of unit.flatMap(({ clients }) => clients)) {
    if (!hasFailed(run, { client })) run.problems.push({ client, failure });
  }
}

function tidyQuietly(host: Host, state: State): void {
  try {
    tidy(host, state);
  } catch {
    // The run is committed; the next one files its journal.
  }
}
