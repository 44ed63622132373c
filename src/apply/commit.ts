import path from 'node:path';
import { equal, groupBy, unique } from '../formats/value.ts';
import {
  type Diagnostic,
  failedIn,
  type HasFailed,
  isError,
  type Staged,
  staged,
  toDiagnostic,
} from '../host/diagnostic.ts';
import { asFailure, attempt, Failure, interruption } from '../host/failure.ts';
import type { Lock } from '../host/lock.ts';
import { namesIn } from '../host/read.ts';
import { ignoreInGit, writePrivate } from '../host/write.ts';
import type { Context } from '../inventory/context.ts';
import { fileFailure, type Snapshot } from '../inventory/files.ts';
import { parkedFolder } from '../inventory/parked.ts';
import { collectPatches, type Rendered, render } from '../plan/draft.ts';
import type { Plan } from '../plan/plan.ts';
import { secretsFolder } from '../secrets/file.ts';
import { backUp } from '../store/backups.ts';
import { type Journal, type JournalStep, journalPath, newRunId, tidy } from '../store/journal.ts';
import { loadState } from '../store/load.ts';
import { type State, saveState, statePath } from '../store/state.ts';
import { type Step, writes } from '../store/step.ts';
import { addByCli, cliCalls } from './host-cli.ts';
import { assertUnchanged, changesState, nextState } from './record.ts';
import { lockAndSettle, rollBack, settlePending } from './recover.ts';
import { type FileSteps, replaySteps, writeSteps } from './write.ts';

/** One file that a run writes. */
export interface FileWrite extends FileSteps {
  real: string;
  clients: string[];
  rendered: Rendered;
  /** The host CLI that added entries, and whether a file edit followed it. */
  cli?: { name: string; fixed: boolean };
  backup?: string;
  bytes?: Buffer;
}

/** Files that succeed or roll back together: one client's, and those of the clients that share a file with it. */
interface Unit {
  clients: string[];
  write: () => Promise<Staged<FileWrite[]>>;
}

/**
 * A plan being written under mcprig's lock, with its journal already saved. Saving the receipts commits it; if the run
 * dies before that, the next run rolls it back. Either `finish` or `abort` must be called.
 */
export interface Commit {
  /** The units may be written concurrently. */
  units: Unit[];
  /** Takes what the units returned. Returns all the files that were written. */
  finish: (written: Staged<FileWrite[]>[]) => Promise<FileWrite[]>;
  /** Rolls everything back, and returns the failure to report. */
  abort: (error: unknown) => Promise<Failure>;
}

const WRITES_AT_ONCE = 64;

/** `earlier` are the run's diagnostics so far. There is no commit if the plan changes nothing. */
export async function beginCommit(
  context: Context,
  plan: Plan,
  earlier: Diagnostic[],
): Promise<Staged<Commit | undefined>> {
  const { host } = context;
  if (!plan.steps.some(writes) && !changesState(plan)) return { value: undefined, diagnostics: [] };
  const { lock } = await lockAndSettle(host);
  const abort = async (error: unknown): Promise<Failure> => {
    const { code, message, fix, exitCode } = asFailure(error);
    const outcome = await settlePending(host, lock).then(
      () => 'Nothing was changed.',
      () => 'Some changes could not be rolled back yet; the next run does that first.',
    );
    lock.release();
    return Object.assign(new Failure(code, message, [outcome, fix].join(' ').trim(), exitCode), { cause: error });
  };

  try {
    // The journal and the backups hold secrets too.
    for (const folder of [statePath(host), parkedFolder(host), secretsFolder(host)])
      if (namesIn(folder).length > 0) ignoreInGit(folder);
    const state = loadState(host);
    assertUnchanged(context, state, plan);
    const id = newRunId(host, state);
    const { value: files, diagnostics } = await prepare(context, plan, state);
    const journalOf = (written: FileWrite[], errors: Diagnostic[]): Journal => ({
      version: 1,
      id,
      label: plan.label,
      setups: plan.setups,
      home: state.home,
      moves: state.moves?.length,
      joins: plan.undoes ? undefined : plan.joins,
      steps: journalSteps(plan, written, failedIn(errors)),
      created: Object.fromEntries(written.map(({ real, rendered }) => [real, rendered.created])),
    });
    const record = (journal: Journal): Promise<void> =>
      writePrivate(journalPath(host, 'pending'), JSON.stringify(journal), lock.assertHeld);
    const intended = journalOf(files, [...earlier, ...diagnostics]);
    if (files.length > 0) await record(intended);
    const takeBack = (own: FileWrite[]): Promise<void> => {
      const reals = new Set(own.map(({ real }) => real));
      return rollBack(
        host,
        { ...intended, steps: intended.steps.filter(({ step }) => reals.has(context.real(step.place.file))) },
        lock,
      );
    };
    const writeAll = async (own: FileWrite[]): Promise<FileWrite[]> => {
      const written: FileWrite[] = [];
      for (const file of own) written.push(await writeFile(context, file, { id, lock }));
      return written;
    };

    // Secrets first, since entries need them. They are written concurrently, to share one sync of their folder.
    const unowned = files.filter(({ clients }) => clients.length === 0);
    const secrets = unowned.filter(({ place }) => place.secret);
    const support: FileWrite[] = [];
    for (let at = 0; at < secrets.length; at += WRITES_AT_ONCE) {
      const started = secrets.slice(at, at + WRITES_AT_ONCE).map((file) => writeFile(context, file, { id, lock }));
      // Wait for all the writes to end before a failure triggers the rollback.
      await Promise.allSettled(started);
      support.push(...(await Promise.all(started)));
    }
    support.push(...(await writeAll(unowned.filter(({ place }) => !place.secret))));
    const units = groupIntoUnits(files.filter(({ clients }) => clients.length > 0)).map((own): Unit => {
      const clients = unique(own.flatMap((file) => file.clients));
      const write = (): Promise<Staged<FileWrite[]>> =>
        writeAll(own).then(
          (value) => ({ value, diagnostics: [] }),
          async (error) => {
            await takeBack(own);
            return { value: [], diagnostics: clients.map((client) => toDiagnostic(error, { client })) };
          },
        );
      return { clients, write };
    });

    const finish: Commit['finish'] = async (results) => {
      const ofClients = results.flatMap(({ value }) => value);
      const isInVain = units.length > 0 && ofClients.length === 0;
      if (isInVain) await takeBack(support);
      if (host.signal.aborted) throw interruption();
      const written = isInVain ? [] : [...support, ...ofClients];
      const errors = [...earlier, ...diagnostics, ...results.flatMap((each) => each.diagnostics)].filter(isError);
      const planned = new Set(files.map(({ rendered }) => rendered));
      const isAsIntended = written.length === files.length && written.every(({ rendered }) => planned.has(rendered));
      const journal = isAsIntended ? intended : journalOf(written, errors);
      if (!isAsIntended) await record(journal);
      // If every client failed, the machine's file was rolled back too, so no setup is recorded.
      const done = isInVain ? { ...plan, setups: [] } : plan;
      const next = nextState(context, state, { plan: done, journal, written, isClean: errors.length === 0 });
      await saveState(host, next, lock.assertHeld);
      // The run is committed. If this cleanup fails, the next run archives the journal.
      attempt(() => tidy(host, next));
      lock.release();
      return written;
    };
    return { value: { units, finish, abort }, diagnostics };
  } catch (error) {
    throw await abort(error);
  }
}

/** Under the lock: reads each file again, and checks that our parts are as planned. */
async function prepare(context: Context, plan: Plan, state: State): Promise<Staged<FileWrite[]>> {
  const files: (Omit<FileWrite, 'rendered'> & { rendered?: Rendered; failure?: Failure })[] = [];
  for (const [real, steps] of groupBy(plan.steps.filter(writes), (step) => context.real(step.place.file))) {
    const { place } = steps[0] as Step;
    const file = {
      place,
      steps,
      real,
      created: state.created[real],
      clients: unique(steps.flatMap((step) => step.clients)),
    };
    const planned = equal(file.created, context.state.created[real]) ? plan.drafts.get(real) : undefined;
    try {
      files.push({ ...file, rendered: await replaySteps(context.host, file, planned && render(planned)) });
    } catch (error) {
      const failure = fileFailure(context.host, place, error);
      if (file.clients.length === 0) throw failure;
      files.push({ ...file, failure });
    }
  }
  return staged<FileWrite>(
    groupIntoUnits(files).flatMap((unit): (FileWrite | Diagnostic)[] => {
      const failure = unit.find((file) => file.failure)?.failure;
      if (failure)
        return unique(unit.flatMap(({ clients }) => clients)).map((client) => toDiagnostic(failure, { client }));
      return (unit as FileWrite[]).filter(({ rendered }) => rendered.text !== rendered.original);
    }),
  );
}

async function writeFile(
  { host, options }: Context,
  file: FileWrite,
  { id, lock }: { id: string; lock: Lock },
): Promise<FileWrite> {
  let backup: string | undefined;
  const keepOld = async ({ real, bytes }: Snapshot): Promise<void> => {
    if (bytes)
      backup = await backUp(host, id, real, bytes).catch((error) => Promise.reject(asFailure(error, 'The backup')));
  };
  try {
    if (host.signal.aborted) throw interruption();
    const { snapshot } = file.rendered;
    const calls = options.hostCli ? cliCalls(host, file.steps, snapshot) : [];
    if (calls.length === 0) {
      const written = await writeSteps(host, file, { replayed: file.rendered, backUp: keepOld, lock });
      return { ...file, ...written, backup };
    }
    await keepOld(snapshot);
    const { used, fixes } = await addByCli(host, calls, snapshot);
    // The journal keeps the planned edit, since that records the file's content before the CLI ran.
    const { rendered, bytes } = await writeSteps(host, { ...file, steps: [...fixes, ...file.steps] }, { lock });
    const cli = { name: path.parse(calls[0]?.program ?? '').name, fixed: bytes !== rendered.snapshot.bytes };
    return { ...file, bytes, backup, cli: used ? cli : undefined };
  } catch (error) {
    throw fileFailure(host, file.place, error);
  }
}

/** The steps of the clients that did not fail, each with the edits that it really made. */
function journalSteps(plan: Plan, written: FileWrite[], hasFailed: HasFailed): JournalStep[] {
  const edits = new Map(written.flatMap(({ rendered }) => [...rendered.performed]));
  const patches = new Map(written.flatMap(({ rendered }) => [...collectPatches(rendered)]));
  return plan.steps
    .filter((step) => !step.clients.some((client) => hasFailed({ client })))
    .filter((step) => !step.probe || writes(step) || step.receipt)
    .map((step) => {
      const stored = {
        ...step,
        reverses: undefined,
        renames: undefined,
        handEdits: undefined,
        probe: undefined,
        spelling: undefined,
      };
      return { step: { ...stored, edits: edits.get(step) ?? [] }, patches: patches.get(step) ?? [] };
    });
}

/** Groups the items that are connected by a common client. An item with no client forms its own group. */
function groupIntoUnits<Item extends { clients: string[] }>(items: Item[]): Item[][] {
  const leaders = new Map<string, string>();
  const leaderOf = (client: string): string => (leaders.has(client) ? leaderOf(leaders.get(client) as string) : client);
  for (const { clients } of items) {
    const [first, ...others] = unique(clients.map(leaderOf));
    for (const other of others) leaders.set(other, first as string);
  }
  let alone = 0;
  return [...groupBy(items, ({ clients: [client] }) => (client ? leaderOf(client) : String(alone++))).values()];
}
