import type { Document, Parser } from './document.ts';
import { type Editor, liveSlots, type Slot, valueIn } from './editor.ts';
import { type Rewrite, rewrite, unchanged } from './rewrite.ts';
import { type Span, type Splice, TextError } from './syntax.ts';
import { equal, type Json, type Key, valueAt } from './value.ts';

export interface Edited<Author> extends Rewrite<Author> {
  document: Document;
}

/** The splices for some of an editor's slots. `settle` marks those slots as written. */
interface Change<Author> extends Span {
  splices: Splice[];
  due: NonNullable<Slot<Author>['due']>;
  settle: () => void;
}

/**
 * Writes an editor's changes into its text as one batch of splices, parses the result, and confirms that it is the old
 * value plus those changes. A change that touches the same characters as another waits for a further batch.
 * The editor cannot be used afterwards.
 */
export function writeEdits<Author>(
  parse: Parser,
  editor: Editor<Author>,
  base: Rewrite<Author> = unchanged(editor.text),
): Edited<Author> {
  let result: Edited<Author> = { ...base, document: editor.document };
  for (;;) {
    const batch = withoutCollisions(changesIn(editor, result.document, editor.root, []));
    if (batch.length === 0) break;
    const next = rewrite(
      result,
      batch.flatMap(({ splices, due }) => splices.map((each) => ({ ...each, by: due.by }))),
    );
    if (next.text === result.text && batch.every(({ due }) => due.change === 'remove')) throw unsafe();
    result = { ...next, document: reparse(parse, next.text) };
    for (const change of batch) change.settle();
  }
  if (!isConfirmed(editor.document, result.document, editor.root, [])) throw unsafe();
  return result;
}

function changesIn<Author>(
  editor: Editor<Author>,
  document: Document,
  parent: Slot<Author>,
  keys: Key[],
): Change<Author>[] {
  const { open } = parent;
  if (!open) return [];
  const change = (slot: Slot<Author>, splices: Splice[], settle: () => void): Change<Author> => ({
    start: splices.reduce((least, each) => Math.min(least, each.start), document.text.length),
    end: splices.reduce((most, each) => Math.max(most, each.end), 0),
    splices,
    due: slot.due as Change<Author>['due'],
    settle,
  });
  const value = (slot: Slot<Author>): Json => valueIn(editor.document, slot);
  const written = (slot: Slot<Author>): void =>
    void Object.assign(slot, { value: value(slot), source: undefined, open: undefined, due: undefined });
  open.slots = open.slots.filter((slot) => reconcileSlot(document, slot, keys));

  const changes: Change<Author>[] = [];
  const insertions = new Map<number, Slot<Author>[]>();
  const removals: Change<Author>[] = [];
  let position = 0;
  for (const slot of open.slots) {
    if (slot.due?.change === 'insert') {
      const at = slot.name === undefined ? position : 0;
      if (!insertions.get(at)?.push(slot)) insertions.set(at, [slot]);
      continue;
    }
    const index = position++;
    if (!slot.due && !slot.open) continue;
    const at = [...keys, slot.name ?? index];
    const replacement = slot.due?.change === 'replace' && document.replace(at, value(slot));
    if (!slot.due) changes.push(...changesIn(editor, document, slot, at));
    else if (replacement) changes.push(change(slot, replacement, () => written(slot)));
    else {
      const { due } = slot;
      removals.push(
        change(slot, document.remove(at), () => {
          // A map's key is checked again instead: dotted keys may spread one value over several places.
          if (slot.name !== undefined) return;
          if (due.change === 'replace') due.change = 'insert';
          else open.slots.splice(open.slots.indexOf(slot), 1);
        }),
      );
    }
  }
  for (const [at, slots] of insertions) {
    const splices = document.insert(
      keys,
      slots.map((slot) => [slot.name ?? at, value(slot)]),
    );
    changes.push(change(slots[0] as Slot<Author>, splices, () => slots.forEach(written)));
  }
  // Removals wait for a later batch if there are insertions, which are placed relative to their neighbours. A
  // container's last member is also removed separately, since that decides how the empty container is written.
  if (insertions.size > 0) return changes;
  return [...changes, ...(removals.length === position && position > 1 ? removals.slice(0, -1) : removals)];
}

/** Detects a key that is no longer in the text: a finished removal, or a TOML table that vanished with its last key. */
function reconcileSlot(document: Document, slot: Slot<unknown>, keys: Key[]): boolean {
  const mayBeGone = slot.name !== undefined && (slot.due ? slot.due.change !== 'insert' : slot.open);
  if (!mayBeGone || document.peek([...keys, slot.name as string]) !== undefined) return true;
  const isHollow = ({ open, due }: Slot<unknown>): boolean =>
    due ? due.change === 'remove' : open?.slots.every(isHollow) === true;
  if (isHollow(slot)) return false;
  const authorIn = (each: Slot<unknown>): unknown => each.due?.by ?? each.open?.slots.map(authorIn).find(Boolean);
  slot.due = { change: 'insert', by: authorIn(slot) };
  return true;
}

function withoutCollisions<Author>(changes: Change<Author>[]): Change<Author>[] {
  const batch: Change<Author>[] = [];
  for (const change of changes.toSorted((a, b) => a.start - b.start)) {
    const last = batch.at(-1);
    const mayAbut =
      last?.due.change !== 'insert' &&
      last?.start !== last?.end &&
      (change.due.change !== 'insert' || last?.due.change === 'replace');
    if (!last || change.start > last.end || (change.start === last.end && mayAbut)) batch.push(change);
  }
  return batch;
}

/** Whether the new document has each edited value, and every other value as it was. */
function isConfirmed(before: Document, after: Document, slot: Slot<unknown>, keys: Key[]): boolean {
  if (!slot.open) return slot.source !== undefined || equal(after.get(keys), slot.value);
  const [was, now] = [before.peek(slot.source as Key[]), after.peek(keys)];
  const slots = liveSlots(slot.open);
  if (typeof now !== 'object' || Object.keys(now ?? {}).length !== slots.length) return false;
  return slots.every((member, at) =>
    member.source && !member.open
      ? equal(valueAt(now, [member.name ?? at]), valueAt(was, member.source.slice(-1)))
      : isConfirmed(before, after, member, [...keys, member.name ?? at]),
  );
}

function reparse(parse: Parser, text: string): Document {
  try {
    return parse(text);
  } catch (error) {
    throw error instanceof TextError ? unsafe() : error;
  }
}

function unsafe(): TextError {
  const fix = 'Make this change by hand; `mcprig snippet` prints the entry.';
  return new TextError('the file is laid out in a way that mcprig cannot edit safely', undefined, fix);
}
