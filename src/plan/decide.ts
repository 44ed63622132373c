import type { Dialect } from '../clients/dialect.ts';
import type { Tree } from '../formats/document.ts';
import type { Path } from '../formats/path.ts';
import { locate, read } from '../formats/path.ts';
import { equal, isMap, type Json, leaves, uniqueBy, valueAt, withValue } from '../formats/value.ts';
import { positionAmong } from '../inventory/parked.ts';
import type { Claim, DirectClaim, Found, Target } from '../kinds/kind.ts';
import { addedKeys, changedKeys, editsBetween, merged, restored, usuallyImplied, without } from '../kinds/merge.ts';
import { isSame, kinds } from '../kinds/registry.ts';
import { keepHarmlessSettings } from '../kinds/server-replacement.ts';
import { hasErasedSecret } from '../secrets/eraser.ts';
import type { JournalStep } from '../store/journal.ts';
import type { Owner, Receipt } from '../store/state.ts';
import { type Action, type Edit, type HandEdits, reversed, type Step } from '../store/step.ts';
import { additionsLost, additionsTo, changesTo, credentialsTyped, listClientKeys } from './hand-edits.ts';

// The one comparison: what is wanted, what is found, and what mcprig last wrote.

export interface DecideContext {
  tree: Tree;
  /** Overwrite what the user has changed or added. */
  overwrites: boolean;
  /** All claims and receipts of the same kind. */
  peers: Target[];
  /** The step that first wrote a receipt's value, if its journal is still there. */
  firstStep: (receipt: Receipt) => JournalStep | undefined;
}

/** Decides the step for a wanted claim. `owners` are the value's owners after the step. */
export function decideWanted(
  claim: Claim,
  receipt: Receipt | undefined,
  owners: Owner[],
  context: DecideContext,
): Step {
  const { kind, name, place, path, tag, group, value, scaffold } = claim;
  const found = find(claim, receipt, context);
  const current = found.isMisplaced ? undefined : found.value;
  const fields = claim.fields ?? (isMap(value) ? { value, seed: {}, implied: [], absent: [] } : undefined);
  // The machine's file fully describes an adopted server, so a field removed there is not restored.
  const original = receipt?.adopted && !claim.setup.adoption ? context.firstStep(receipt)?.step.before : undefined;
  // Another server's headers, variables and approvals never carry over, neither from the entry nor from its past.
  const kept = claim.isOtherServer?.(current) ? keepHarmlessSettings(claim.dialect as Dialect, current) : current;
  const earlier =
    receipt?.replaced || claim.isOtherServer?.(original) || hasErasedSecret(original) ? undefined : original;
  // An entry that replaces another server's states its type, as a new entry does.
  const implied = fields?.implied.filter((keys) => kept === current || keys.at(-1) === 'args') ?? [];
  const after = fields
    ? merged(kept, { ...fields, implied }, kept === current ? receipt?.value : undefined, earlier)
    : value;
  const base = { kind, name, clients: [], place, scaffold };

  const changed = receipt && changesTo(found, receipt, value, fields?.implied);
  // An adopted entry's plain secret has been stored, so taking it out loses nothing.
  const stored = claim.setup.adoption ? (fields?.absent ?? []) : [];
  const present =
    found.value === undefined
      ? undefined
      : stored.reduce<Json>(
          (each, keys) => (valueAt(each, keys) === undefined || keys.length < 2 ? each : without(each, keys)),
          found.value,
        );
  const lost = receipt && additionsLost(present, after, receipt, original);
  // A team's manifest wins over a hand edit, since git keeps that; but git never had a credential.
  const isProjectScope = claim.setup.scope === 'project';
  const blocking = (isProjectScope && receipt ? credentialsTyped(found.value, receipt, after) : changed) ?? lost;
  if (receipt && blocking && !context.overwrites) {
    const left = { before: found.value, after: found.value, edits: [], handEdits: blocking };
    return { ...base, ...left, action: 'edited', path, receipt: { before: receipt, after: { ...receipt, owners } } };
  }

  if (claim.yieldsToExisting && !receipt && current !== undefined && !equal(current, after) && !context.overwrites)
    return {
      ...base,
      before: current,
      after: current,
      edits: [],
      action: 'edited',
      path,
      handEdits: { cause: 'own-value', keys: [] },
    };

  const change = found.set(after);
  // If a project's file already holds the value, assume that a teammate's run wrote it.
  const isOurs = kinds[kind].marked || (isProjectScope && change.edits.length === 0);
  const next: Receipt = {
    kind,
    name,
    place,
    path,
    value,
    owners,
    ...(tag && { tag }),
    ...(group && { group }),
    ...(current !== undefined && (receipt ? receipt.adopted : !isOurs) && { adopted: true }),
    ...(current !== undefined &&
      (receipt ? receipt.adopted : !isOurs) &&
      (kept !== current || receipt?.replaced) && { replaced: true }),
    ...(current !== undefined && receipt?.run && { run: receipt.run }),
  };
  const action = chooseAction(change.edits, found.value, receipt !== undefined || isOurs);
  const viaCli = action === 'add' ? claim.viaCli : undefined;
  return {
    ...base,
    ...change,
    action,
    before: current,
    after,
    receipt: { before: receipt, after: next },
    viaCli,
    handEdits: changed ?? lost,
  };
}

/** Leaves the entry of a disabled server untouched. Only its receipt is updated, or created on adoption. */
export function decideHeld(claim: Claim, receipt: Receipt | undefined, owners: Owner[]): Step {
  const { kind, name, place, path, value, off } = claim;
  const after: Receipt = { ...(receipt ?? { kind, name, place, path, adopted: true }), value, owners, off };
  return { ...keepStep(after), receipt: { before: receipt, after } };
}

/** For a receipt that has lost its last owner. With `putBack`, an adopted value is restored rather than taken out. */
export function decideUnwanted(receipt: Receipt, putBack: boolean, context: DecideContext): Step {
  const { kind, place, value, run } = receipt;
  const found = find(receipt, receipt, context);
  const unchanged: Step = { ...keepStep(receipt), before: found.value, after: found.value };
  if (found.value === undefined) return unchanged;
  const left = (handEdits: HandEdits): Step => ({
    ...unchanged,
    action: 'edited',
    handEdits,
    receipt: { before: receipt, after: receipt },
  });

  const first = context.firstStep(receipt);
  const mustRestore = receipt.adopted === true && putBack;
  if (mustRestore && !run) return unchanged;
  if (mustRestore && !first && !context.overwrites) return left({ cause: 'lost-journal', keys: [] });
  const isReplaced = receipt.replaced === true;
  const original =
    !mustRestore || !first ? undefined : isReplaced ? first.step.before : restored(found.value, value, first.step);
  if (hasErasedSecret(original) && !context.overwrites) return left({ cause: 'erased-secret', keys: [] });
  if (equal(found.value, original)) return unchanged;

  const changed = place.shared
    ? credentialsTyped(found.value, receipt, original)
    : changesTo(found, receipt, original, usuallyImplied);
  const isLost = (path: string[]): boolean => !equal(valueAt(found.value, path), valueAt(original, path));
  const handEdits =
    changed ?? (original === undefined || isReplaced ? additionsTo(found.value, receipt, isLost) : undefined);
  if (handEdits && !context.overwrites) return kinds[kind].yieldsToUser ? unchanged : left(handEdits);
  return {
    ...unchanged,
    ...found.restore(original, putBack ? first?.step : undefined),
    action: original === undefined ? 'remove' : 'restore',
    after: original,
    scaffold: first?.step.scaffold,
    reverses: first && { run: run as string, patches: first.patches },
    reencode: first && reversed(first.step).reencode,
  };
}

/** Leaves the file as it is. The receipt becomes `after`, or is dropped. */
export function keepStep(before: Receipt, after?: Receipt): Step {
  const { kind, name, place, path } = before;
  return {
    action: 'keep',
    kind,
    name,
    clients: [],
    place,
    path,
    edits: [],
    receipt: { before, ...(after && { after }) },
  };
}

/** Decides the step for a direct claim, with no check for hand edits. `receipt` is the existing one for that path. */
export function decideDirect(claim: DirectClaim, tree: Tree, receipt?: Receipt): Step {
  const { kind, name, clients, place, path, scaffold, reverses, renames, probe, spelling, turns } = claim;
  const found = read(tree, path);
  const value = claim.keeps ? found : claim.value;
  const edits = editsBetween(placeInList(claim, tree), found, value);
  const action = value === undefined && edits.length > 0 ? 'remove' : chooseAction(edits, found, true);
  const step: Step = {
    action,
    kind,
    name,
    clients,
    place,
    path,
    edits,
    scaffold,
    reverses,
    renames,
    probe,
    spelling,
    turns,
  };
  if (receipt && claim.releases) step.receipt = { before: receipt };
  if (receipt && claim.written !== undefined)
    step.receipt = { before: receipt, after: { ...receipt, value: withValuesFrom(claim.written, value) } };
  // A secret file's text is in its edit, and need not be in the step a second time.
  return place.secret ? step : { ...step, before: found, after: value };
}

/** In a list, a renamed entry keeps its position, and a restored entry returns to its former position. */
function placeInList({ path, renames, order }: DirectClaim, tree: Tree): Path {
  const item = path.at(-1);
  if (typeof item !== 'object' || !(renames ?? order)) return path;
  const list = path.slice(0, -1);
  const names = [read(tree, list) ?? []].flat().map((each) => String(valueAt(each, ['name'])));
  const at = renames
    ? (locate(tree, renames)[list.length] as number)
    : positionAmong(names, String(valueAt(item.like[0], ['name'])), order as string[]);
  return [...list, { ...item, at }];
}

/** The same fields, each with its value in `source`. */
function withValuesFrom(fields: Json, source: Json | undefined): Json {
  return leaves(fields).reduce(
    (each, keys) =>
      valueAt(source, keys) === undefined
        ? without(each, keys)
        : (withValue(each, keys, valueAt(source, keys)) as Json),
    fields,
  );
}

/** For a step of the run that `undo` reverses. */
export function decideReversal(
  { step, patches }: JournalStep,
  run: string,
  { tree, overwrites }: Pick<DecideContext, 'tree' | 'overwrites'>,
): Step {
  const back = reversed(step, { run, patches });
  // Half an entry would be of no use, so nothing is put back into one that the user has deleted.
  const isGone = back.before !== undefined && back.after !== undefined && read(tree, back.path) === undefined;
  const now = back.edits.map((edit) => ({ edit, found: read(tree, edit.path) }));
  const due = isGone ? [] : now.filter(({ edit, found }) => !isSame(back, found, edit.after));
  if (due.length === 0) return { ...back, action: 'keep', edits: [] };
  if (!overwrites && due.some(({ edit }) => hasErasedSecret(edit.after)))
    return {
      ...back,
      action: 'edited',
      edits: [],
      receipt: undefined,
      handEdits: { cause: 'erased-secret', keys: [] },
    };

  const ignored = listClientKeys(back, back.clients);
  const isAsLeft = ({ edit, found }: (typeof now)[number]): boolean =>
    isSame(back, found, edit.before) ||
    (isMap(found) &&
      isMap(edit.before) &&
      edit.after === undefined &&
      changedKeys(found, edit.before, undefined, usuallyImplied).length +
        addedKeys(found, edit.before, ignored).length ===
        0);
  if (!overwrites && !due.every(isAsLeft))
    return { ...back, action: 'edited', edits: [], receipt: undefined, handEdits: { cause: 'changed', keys: [] } };
  const edits = due.map(({ edit, found }) => ({ ...edit, before: found }));
  return { ...back, edits: [...edits, ...emptiedMaps(back, edits, tree)] };
}

/** Removes the maps, such as `env`, that the reversed step created and these edits leave empty. Innermost first. */
function emptiedMaps({ path, after }: Step, edits: Edit[], tree: Tree): Edit[] {
  const removed = edits.filter((edit) => edit.after === undefined).map((edit) => edit.path);
  const above = removed.flatMap((each) =>
    each.slice(path.length + 1).map((_, at) => each.slice(0, path.length + 1 + at)),
  );
  const emptied: Edit[] = [];
  for (const parent of uniqueBy(above, (each) => JSON.stringify(each)).sort((a, b) => b.length - a.length)) {
    const map = read(tree, parent);
    const isNew = isMap(after) && valueAt(after, parent.slice(path.length) as string[]) === undefined;
    if (
      !isNew ||
      !isMap(map) ||
      !Object.keys(map).every((key) => removed.some((each) => equal(each, [...parent, key])))
    )
      continue;
    emptied.push({ path: parent, before: {} });
    removed.push(parent);
  }
  return emptied;
}

function find(target: Target, receipt: Receipt | undefined, { tree, peers }: DecideContext): Found {
  const own = kinds[target.kind].find?.(tree, target, { written: receipt?.value, peers });
  if (own) return own;
  const value = read(tree, target.path);
  const set = (after: Json | undefined): ReturnType<Found['set']> => ({
    path: target.path,
    edits: editsBetween(target.path, value, after),
  });
  return { value, set, restore: set };
}

function chooseAction(edits: Edit[], found: Json | undefined, isOurs: boolean | undefined): Action {
  if (edits.length === 0) return 'keep';
  if (found === undefined) return 'add';
  return isOurs ? 'update' : 'adopt';
}
