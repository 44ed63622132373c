import { clientById } from '../clients/registry.ts';
import type { Document } from '../formats/document.ts';
import { groupBy } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import { exists } from '../host/read.ts';
import { assertWritable } from '../host/write.ts';
import type { Claim } from './claim.ts';
import { clientsOf, decideUnwanted, decideWanted, hookKeysOf } from './decide.ts';
import { fileFailure, type Snapshot } from './files.ts';
import { firstStepOf, type SetupChange } from './journal.ts';
import { rejection } from './places.ts';
import { hasFailed, note, type Run } from './run.ts';
import { ownedBy } from './setups.ts';
import { renderPieces } from './snippet.ts';
import { keyOf, type Owner, type Place, type Receipt, sameOwner } from './state.ts';
import { type Draft, perform, type Step, startDraft } from './step.ts';

/** What a run would do, with every file already edited in memory. */
export interface Plan {
  /** The command, for `undo` to name. */
  label: string;
  steps: Step[];
  /** By real path. */
  drafts: Map<string, Draft>;
  setups: SetupChange[];
  /** The run that this one takes off the undo stack. */
  undoes?: string;
  /** Migration steps to silence, each with the hash of its entry. */
  ignores?: Record<string, string>;
}

/** A step still to be decided against its file, as the steps before it left that file. */
export interface Pending {
  place: Place;
  clients: string[];
  decide: (document: Document, snapshot: Snapshot) => Step;
}

export interface Wishes {
  claims: Claim[];
  /** What becomes of a receipt's owner that has no claim on it in this run: itself, another, or none. */
  ownerAfter: (owner: Owner, receipt: Receipt) => Owner | undefined;
  /** Whether an adopted value is put back, rather than taken out. */
  putBack: boolean;
}

/** Decides and rehearses the steps. When a client's file fails, that client is left out and the rest planned anew. */
export async function buildPlan(run: Run, label: string, pending: () => Pending[]): Promise<Plan> {
  for (;;) {
    const plan: Plan = { label, steps: [], drafts: new Map(), setups: [] };
    const known = run.problems.length;
    for (const item of pending().filter(
      ({ clients }) => clients.length === 0 || clients.some((client) => !hasFailed(run, { client })),
    )) {
      let unwritten: Step | undefined;
      try {
        const snapshot = await run.open(item.place);
        const draft = plan.drafts.get(snapshot.real) ?? startDraft(snapshot, run.state.created[snapshot.real]);
        plan.drafts.set(snapshot.real, draft);
        const step = { ...item.decide(draft.document, snapshot), clients: item.clients };
        if (step.edits.length > 0) {
          unwritten = step;
          if (run.options.mode !== 'check') assertWritable(snapshot.real, tilde(run.host, item.place.file));
          perform(draft, step);
        }
        plan.steps.push(step);
      } catch (error) {
        const failure = fileFailure(run.host, item.place, error);
        if (item.clients.length === 0) throw failure;
        const wanted = unwritten?.receipt?.after;
        const snippet = wanted?.kind === 'server' ? await renderPieces(item.place.format, [wanted]) : undefined;
        run.problems.push(
          ...item.clients
            .filter((client) => !hasFailed(run, { client }))
            .map((client) => ({ client, failure, snippet })),
        );
      }
    }
    if (run.problems.length === known) return plan;
  }
}

/** A step that needs no deciding. */
export function decided(step: Step): Pending {
  return { place: step.place, clients: step.clients, decide: () => step };
}

/** The steps that take the machine from its receipts to these wishes: removals first, and of those the newest first. */
export function reconcile(run: Run, wishes: Wishes): Pending[] {
  const { host, state, options } = run;
  const claims = groupBy(
    wishes.claims.filter((claim) => !hasFailed(run, claim.owner)),
    keyOf,
  );
  const receipts = new Map(state.receipts.map((receipt) => [keyOf(receipt), receipt]));
  const ourHooks = hookKeysOf([...wishes.claims, ...state.receipts]);
  const lost = state.setups.filter(({ project }) => project && !exists(project)).map(({ id }) => id);
  const orphans = state.receipts.filter(({ owners }) => owners.some((owner) => lost.includes(owner.setup)));
  const remaining = (receipt: Receipt | undefined): Owner[] =>
    receipt?.owners.flatMap((owner) => (hasFailed(run, owner) ? [owner] : (wishes.ownerAfter(owner, receipt) ?? []))) ??
    [];

  const unwanted = [...receipts].reverse().flatMap(([key, receipt]): Pending[] => {
    const owners = remaining(receipt);
    const gone = receipt.owners.filter((owner) => !owners.some((other) => sameOwner(owner, other)));
    if (claims.has(key) || gone.length === 0) return [];
    const { kind, name, place, path } = receipt;
    const handOver: Step = {
      action: 'keep',
      kind,
      name,
      clients: [],
      place,
      path,
      edits: [],
      receipt: { before: receipt, after: { ...receipt, owners } },
    };
    const decide = (document: Document): Step =>
      owners.length > 0
        ? handOver
        : decideUnwanted(receipt, firstStepOf(host, receipt), {
            document,
            ourHooks,
            force: options.force,
            putBack: wishes.putBack || kind !== 'server',
          });
    return [{ place, clients: clientsOf(gone), decide }];
  });

  const wanted = [...claims].map(([key, sharers]): Pending => {
    const claim = sharers[0] as Claim;
    const receipt = receipts.get(key);
    const own = sharers
      .map((each) => each.owner)
      .filter((owner, at, all) => all.findIndex((other) => sameOwner(owner, other)) === at);
    const others = remaining(receipt).filter((owner) => !own.some((other) => sameOwner(owner, other)));
    const isExclusive = claim.kind === 'server' || claim.kind === 'rules';
    const rivals = isExclusive ? others.filter((owner) => owner.setup !== claim.owner.setup) : [];
    const decide = (document: Document, snapshot: Snapshot): Step => {
      const rival = state.setups.find((setup) => setup.id === rivals[0]?.setup);
      if (rival && !lost.includes(rival.id) && !options.force)
        throw ownedBy(host, rival, `"${claim.name}" in ${tilde(host, claim.place.file)}`);
      const moved = orphans.filter(({ name }) => name === claim.name).map(({ value }) => value);
      const owners = [...others.filter((owner) => !rivals.includes(owner)), ...own];
      return readable(
        run,
        decideWanted(claim, receipt, owners, { document, ourHooks, moved, force: options.force }),
        own,
        snapshot,
      );
    };
    return { place: claim.place, clients: clientsOf(own), decide };
  });
  return [...unwanted, ...wanted];
}

/** An entry in a file that its client refuses would be inert. A BOM is ours to drop; the rest is the user's. */
function readable(run: Run, step: Step, owners: Owner[], { document, encoding, place }: Snapshot): Step {
  if (place.format !== 'json' && place.format !== 'toml' && place.format !== 'yaml') return step;
  const clients = clientsOf(owners).map(clientById);
  const refusal = clients
    .map((client) => rejection(run.host, client, place.file, document, step.name.split('/')[0]))
    .find(Boolean);
  if (refusal) throw refusal;
  const shown = tilde(run.host, place.file);
  const picky = encoding === 'utf8' ? undefined : clients.find((client) => client.rejects?.includes('bom'));
  if (picky && step.edits.length === 0 && step.kind === 'server') {
    throw new Failure(
      `${shown} starts with a BOM, and ${picky.name} does not read such a file.`,
      'Save it as plain UTF-8.',
    );
  }
  if (picky) note(run, 'info', `${shown} is saved as UTF-8 with no BOM, since ${picky.name} refuses one.`, picky.id);
  else if (encoding.startsWith('utf16'))
    note(run, 'warn', `${shown} is UTF-16, which few clients read. Save it as UTF-8.`, clients[0]?.id);
  return picky ? { ...step, reencode: { from: encoding, to: 'utf8' } } : step;
}
