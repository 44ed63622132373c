import type { Client } from '../clients/client.ts';
import { clientById } from '../clients/registry.ts';
import type { Tree } from '../formats/document.ts';
import { groupBy, unique, uniqueBy } from '../formats/value.ts';
import { type Diagnostic, failedIn, isError, note, toDiagnostic } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import { assertWritable } from '../host/write.ts';
import { rejection } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { fileFailure, type Snapshot } from '../inventory/files.ts';
import { findOwningServer } from '../kinds/registry.ts';
import { renderPieces } from '../kinds/snippet.ts';
import type { SetupChange } from '../store/journal.ts';
import type { ConfigFile } from '../store/state.ts';
import { type Step, writes } from '../store/step.ts';
import { type Draft, perform, render, startDraft } from './draft.ts';

/** What a run would do, with every file already edited in memory. */
export interface Plan {
  /** The command, for `undo` to name. */
  label: string;
  steps: Step[];
  /** By real path. */
  drafts: Map<string, Draft>;
  diagnostics: Diagnostic[];
  setups: SetupChange[];
  /** The run that this one takes off the undo stack. */
  undoes?: string;
  /** The previous run, if `undo` should reverse it together with this one. In an `undo` plan: the joined run. */
  joins?: string;
  /** Migration steps to silence, each with the hash of its entry. */
  ignores?: Record<string, string>;
  /** Runs whose journals are lost, and that are to be forgotten. */
  lostRuns?: string[];
  /** More ids for the state's `keptOut`. */
  keptOut?: string[];
}

/** A step still to be decided against its file, as the steps before it left that file. */
export interface Pending {
  place: ConfigFile;
  clients: string[];
  decide: (tree: Tree) => Step;
}

export function emptyPlan(label: string): Plan {
  return { label, steps: [], drafts: new Map(), diagnostics: [], setups: [] };
}

/**
 * Decides the steps and edits their files in memory. `earlier` holds the run's errors so far. When a client's file
 * fails, that client is left out and the rest is planned anew, so `pendingAfter` gets all errors each time.
 */
export async function buildPlan(
  context: Context,
  label: string,
  earlier: Diagnostic[],
  pendingAfter: (errors: Diagnostic[]) => Pending[],
): Promise<Plan> {
  const own: Diagnostic[] = [];
  for (;;) {
    const errors = [...earlier.filter(isError), ...own];
    const hasFailed = failedIn(errors);
    const pending = pendingAfter(errors).filter(
      ({ clients }) => clients.length === 0 || clients.some((client) => !hasFailed({ client })),
    );
    const plan = await decideAll(context, label, pending);
    const fresh = plan.diagnostics.filter((each) => isError(each) && !hasFailed(each.subject));
    if (fresh.length === 0)
      return { ...plan, diagnostics: [...own, ...plan.diagnostics.filter((each) => !isError(each))] };
    own.push(...uniqueBy(fresh, ({ subject }) => subject.client as string));
  }
}

async function decideAll(context: Context, label: string, pending: Pending[]): Promise<Plan> {
  const plan = emptyPlan(label);
  const stepsIn = new Map<Draft, Step[]>();
  const fail = async (place: ConfigFile, clients: string[], error: unknown, unwritten: Step[] = []): Promise<void> => {
    const failure = fileFailure(context.host, place, error);
    if (clients.length === 0) throw failure;
    const entries = unwritten.flatMap(({ receipt }) =>
      receipt?.after && findOwningServer(receipt.after) === receipt.after.name ? [receipt.after] : [],
    );
    const snippet = entries.length > 0 ? await renderPieces(place.format, entries) : undefined;
    plan.diagnostics.push(...unique(clients).map((client) => ({ ...toDiagnostic(failure, { client }), snippet })));
  };

  // Each file has one draft, so it needs the `oldBlocks` of every step that edits the file.
  const withOldBlocks = groupBy(
    pending.filter(({ place }) => place.oldBlocks),
    ({ place }) => context.real(place.file),
  );
  for (const { place: own, clients, decide } of pending) {
    const oldBlocks = withOldBlocks.get(context.real(own.file))?.flatMap((each) => each.place.oldBlocks ?? []);
    const place = oldBlocks ? { ...own, oldBlocks } : own;
    try {
      const snapshot = await context.open(place);
      const draft = plan.drafts.get(snapshot.real) ?? startDraft(snapshot, context.state.created[snapshot.real]);
      plan.drafts.set(snapshot.real, draft);
      const step = withEncoding({ ...decide(draft.editor), clients, ...(oldBlocks && { place }) }, snapshot);
      perform(draft, step);
      plan.steps.push(step);
      if (!stepsIn.get(draft)?.push(step)) stepsIn.set(draft, [step]);
    } catch (error) {
      await fail(place, clients, error);
    }
  }

  for (const [draft, steps] of stepsIn) {
    const { place, real } = draft.snapshot;
    const clients = steps.flatMap((step) => step.clients);
    let unwritten: Step[] = [];
    try {
      plan.diagnostics.push(...checkClientsCanRead(context.host, draft, steps));
      unwritten = steps.filter(writes);
      if (unwritten.length === 0 || context.options.mode === 'check') continue;
      assertWritable(real, tilde(context.host, place.file));
      render(draft);
    } catch (error) {
      await fail(place, clients, error, unwritten);
    }
  }
  return plan;
}

/** The clients that must be able to read a step's file afterwards. */
function listReaders({ place, receipt, clients, after }: Step): Client[] {
  const isConfig = ['json', 'toml', 'yaml'].includes(place.format);
  return isConfig && after !== undefined && receipt?.after?.owners.some(({ client }) => clients.includes(client))
    ? clients.map(clientById)
    : [];
}

/** Re-encodes the file as plain UTF-8 if a client that reads it rejects a BOM. */
function withEncoding(step: Step, { encoding }: Snapshot): Step {
  const isRefused =
    encoding !== 'utf8' && !step.reverses && listReaders(step).some(({ rejects }) => rejects?.includes('bom'));
  return isRefused ? { ...step, reencode: { from: encoding, to: 'utf8' } } : step;
}

/** Throws for a file that its client would refuse, since an entry in it would do nothing. */
function checkClientsCanRead(host: Host, { snapshot, editor }: Draft, steps: Step[]): Diagnostic[] {
  const { encoding, place } = snapshot;
  const readers = unique(steps.filter(({ reverses }) => !reverses).flatMap(listReaders));
  const refusal = readers.map((client) => rejection(host, client, snapshot, editor)).find(Boolean);
  if (refusal) throw refusal;
  if (encoding === 'utf8' || readers.length === 0) return [];
  const shown = tilde(host, place.file);
  const strict = readers.find(({ rejects }) => rejects?.includes('bom'));
  if (strict && !steps.some(writes))
    throw new Failure(
      'rejected-file',
      `${shown} starts with a BOM, and ${strict.name} does not read such a file.`,
      'Save it as plain UTF-8.',
    );
  if (strict)
    return [
      note('info', 'encoding', `${shown} is saved as UTF-8 with no BOM, since ${strict.name} refuses one.`, strict.id),
    ];
  return encoding === 'utf8-bom'
    ? []
    : [note('warn', 'encoding', `${shown} is UTF-16, which few clients read. Save it as UTF-8.`, readers[0]?.id)];
}
