import { type Span, type Splice, splice } from './syntax.ts';

/** A part of the new text, and the part of the old text that it replaces. */
export interface Hunk<Author> extends Span {
  old: Span;
  by: Author;
}

/** A text, and how it differs from the one that it was made from. */
export interface Rewrite<Author> {
  original: string;
  text: string;
  hunks: Hunk<Author>[];
}

/** A hunk as the journal stores it: with its surroundings, so that it can be found after other edits. */
export interface Patch {
  lead: string;
  from: string;
  to: string;
  tail: string;
  /** The patch's offset in the new text. Patches without one were applied one by one, and are undone one by one. */
  at?: number;
}

const CONTEXT = 24;

export function unchanged<Author>(text: string): Rewrite<Author> {
  return { original: text, text, hunks: [] };
}

/** Applies one batch of splices to the new text. Hunks that touch become one. */
export function rewrite<Author>(base: Rewrite<Author>, batch: (Splice & { by: Author })[]): Rewrite<Author> {
  if (batch.length === 0) return base;
  let done = 0;
  const fresh = batch
    .toSorted((a, b) => a.start - b.start)
    .map(({ start, end, insert, by }) => {
      const span = { start: Math.max(start, done), end: Math.max(end, done) };
      done = span.end;
      return { ...span, by, inOld: 0, inNew: insert.length - measureSpan(span) };
    });
  const earlier = base.hunks.map((hunk) => ({ ...hunk, inOld: measureSpan(hunk.old) - measureSpan(hunk), inNew: 0 }));

  // Offsets refer to `base.text`. `inOld` and `inNew` say how much longer a piece is in the original and new texts.
  const hunks: Hunk<Author>[] = [];
  let [reach, oldShift, newShift] = [-1, 0, 0];
  for (const { start, end, by, inOld, inNew } of [...earlier, ...fresh].sort((a, b) => a.start - b.start)) {
    if (start > reach) hunks.push({ start: start + newShift, end: 0, old: { start: start + oldShift, end: 0 }, by });
    [reach, oldShift, newShift] = [Math.max(reach, end), oldShift + inOld, newShift + inNew];
    const hunk = hunks.at(-1) as Hunk<Author>;
    [hunk.old.end, hunk.end] = [reach + oldShift, reach + newShift];
  }
  return { original: base.original, text: splice(base.text, batch), hunks };
}

export function toPatch({ original, text }: Rewrite<unknown>, { start, end, old }: Hunk<unknown>): Patch {
  return {
    lead: text.slice(Math.max(0, start - CONTEXT), start),
    from: original.slice(old.start, old.end),
    to: text.slice(start, end),
    tail: text.slice(end, end + CONTEXT),
    at: start,
  };
}

/** Undoes one run's patches, given newest first. Skips those that can no longer be found. */
export function unpatch<Author>(base: Rewrite<Author>, patches: (Patch & { by: Author })[]): Rewrite<Author> {
  const isBatch = patches.every(({ at }) => at !== undefined);
  const batches = isBatch ? [patches.toSorted((a, b) => Number(a.at) - Number(b.at))] : patches.map((each) => [each]);
  return batches.reduce((current, batch) => {
    let shift = 0;
    const splices = batch.flatMap((patch) => {
      const start = findPatch(current.text, patch, shift);
      if (start === undefined) return [];
      shift = start - (patch.at ?? start);
      return [{ start, end: start + patch.to.length, insert: patch.from, by: patch.by }];
    });
    return rewrite(current, splices);
  }, base);
}

function findPatch(text: string, { lead, to, tail, at }: Patch, shift: number): number | undefined {
  if (lead + tail === '') return text === to ? 0 : undefined;
  const needle = lead + to + tail;
  if (at !== undefined && at + shift >= lead.length && text.startsWith(needle, at + shift - lead.length))
    return at + shift;
  const onlyPlace = (before: string, after: string): number | undefined => {
    const found = text.indexOf(before + after);
    return found === -1 || text.includes(before + after, found + 1) ? undefined : found + before.length;
  };
  // Deleted text can be restored next to the context on one side, if the context on the other side has changed.
  const isCut = to === '' && !text.includes(needle);
  return isCut ? (onlyPlace(lead, '') ?? onlyPlace('', tail)) : onlyPlace(lead, to + tail);
}

function measureSpan({ start, end }: Span): number {
  return end - start;
}
