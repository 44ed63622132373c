import { diffArrays, formatPatch, OMIT_HEADERS, type StructuredPatchHunk } from 'diff';
import type { Rewrite } from './rewrite.ts';
import type { Span } from './syntax.ts';

/** In a masked text, this replaces each character that must not be shown. */
export const HIDDEN = '\x00';

const CONTEXT_LINES = 3;
/** How much of a long line is shown on either side of a change. */
const REACH = 400;

/** The same part of the old and of the new text. */
interface Part extends Span {
  old: Span;
}

interface Row {
  sign: string;
  text: string;
}

/** The parts of both texts that a diff can show: each hunk's lines, and the lines around them. */
export function shownParts(change: Rewrite<unknown>): Part[] {
  return widened(change, CONTEXT_LINES + 1);
}

/**
 * The hunks of a unified diff. Only the lines that a splice touched are compared, so the cost is that of the change.
 * `masked` has both texts at the same length, with HIDDEN over what must not be shown.
 */
export function diffLines(change: Rewrite<unknown>, masked: Pick<Rewrite<unknown>, 'original' | 'text'>): string[] {
  const { original, text } = change;
  const blocks = widened(change, 0);
  const parts = shownParts(change);
  // Up to the first part both texts are the same, so those lines are counted once.
  const start = parts[0]?.start ?? 0;
  const old = lineCounter(original, 0, 1);
  const lineAt = { old, new: lineCounter(text, start, old(start)) };
  let next = 0;
  return parts.flatMap((part) => {
    const rows: Row[][] = [];
    const context = (start: number, end: number): Row[] =>
      shownLines(masked.text, { start, end }).map((line) => ({ sign: ' ', text: line }));
    let done = part.start;
    for (; (blocks[next]?.start ?? Number.POSITIVE_INFINITY) <= part.end; next++) {
      const block = blocks[next] as Part;
      rows.push(context(done, block.start));
      const [was, now] = [shownLines(masked.original, block.old), shownLines(masked.text, block)];
      let [inOld, inNew] = [0, 0];
      for (const { added, removed, count } of diffArrays(splitLines(original, block.old), splitLines(text, block))) {
        const lines = removed ? was.slice(inOld, inOld + count) : now.slice(inNew, inNew + count);
        rows.push(lines.map((line) => ({ sign: added ? '+' : removed ? '-' : ' ', text: line })));
        [inOld, inNew] = [inOld + (added ? 0 : count), inNew + (removed ? 0 : count)];
      }
      done = block.end;
    }
    rows.push(context(done, part.end));
    return withHeaders(removalsFirst(rows.flat()), lineAt.old(part.old.start), lineAt.new(part.start));
  });
}

/** Adjacent changes are compared separately. This shows them as one block, with the removed lines first. */
function removalsFirst(rows: Row[]): Row[] {
  const runs: Row[][] = [[]];
  for (const row of rows) {
    if (row.sign === ' ') runs.push([row], []);
    else runs.at(-1)?.push(row);
  }
  return runs.flatMap((run) => run.toSorted((a, b) => Number(a.sign === '+') - Number(b.sign === '+')));
}

/** Widens each hunk to whole lines, plus `extra` lines on each side, and merges hunks that then overlap. */
function widened({ text, hunks }: Rewrite<unknown>, extra: number): Part[] {
  const parts: Part[] = [];
  for (const hunk of hunks) {
    const above = text.slice(Math.max(0, hunk.start - REACH * (extra + 1)), hunk.start).split('\n');
    const below = text.slice(hunk.end, hunk.end + REACH * (extra + 1)).split('\n', extra + 2);
    const lead = measureContext(
      above.toReversed().map((line, at) => line.length + (at > 0 ? 1 : 0)),
      extra,
    );
    const tail = measureContext(
      below.map((line, at) => line.length + (at < below.length - 1 ? 1 : 0)),
      extra,
    );
    const [end, oldEnd] = [hunk.end + tail, hunk.old.end + tail];
    const last = parts.at(-1);
    if (last && hunk.start - lead < last.end + (extra > 0 ? 1 : 0)) [last.end, last.old.end] = [end, oldEnd];
    else parts.push({ start: hunk.start - lead, end, old: { start: hunk.old.start - lead, end: oldEnd } });
  }
  return parts;
}

/** The length of a hunk's own line and of `extra` more, up to the first that is too long to show whole. */
function measureContext(lengths: number[], extra: number): number {
  const [own = 0, ...others] = lengths.slice(0, extra + 1);
  if (own >= REACH) return REACH;
  const long = others.findIndex((length) => length >= REACH);
  return others.slice(0, long === -1 ? undefined : long).reduce((sum, length) => sum + length, own);
}

function splitLines(text: string, { start, end }: Span): string[] {
  return start >= end ? [] : text.slice(start, end).split(/(?<=\n)/);
}

function shownLines(masked: string, span: Span): string[] {
  const lines = splitLines(masked, span);
  return lines.map((line, at) => {
    const isCutBefore = at === 0 && span.start > 0 && masked[span.start - 1] !== '\n';
    const isCutAfter = !line.endsWith('\n') && span.end < masked.length;
    return `${isCutBefore ? '…' : ''}${line.replace(/\r?\n$/, '').replaceAll(/\0+/g, '***')}${isCutAfter ? '…' : ''}`;
  });
}

/** Keeps the changed rows and their context, under `@@` lines. `old` and `now` are the first row's line numbers. */
function withHeaders(rows: Row[], old: number, now: number): string[] {
  const hunks: { old: number; now: number; rows: Row[] }[] = [];
  const next = { old, now };
  let isOpen = false;
  for (const [at, row] of rows.entries()) {
    const isShown = rows
      .slice(Math.max(0, at - CONTEXT_LINES), at + CONTEXT_LINES + 1)
      .some(({ sign }) => sign !== ' ');
    if (isShown && !isOpen) hunks.push({ ...next, rows: [] });
    if (isShown) hunks.at(-1)?.rows.push(row);
    isOpen = isShown;
    if (row.sign !== '+') next.old++;
    if (row.sign !== '-') next.now++;
  }
  const count = (own: Row[], without: string): number => own.filter(({ sign }) => sign !== without).length;
  return hunkLines(
    hunks.map(({ old: oldStart, now: newStart, rows: own }) => ({
      oldStart,
      oldLines: count(own, '+'),
      newStart,
      newLines: count(own, '-'),
      lines: own.map(({ sign, text }) => sign + text),
    })),
  );
}

/** The lines of a unified diff, without its file names. */
export function hunkLines(hunks: StructuredPatchHunk[]): string[] {
  const patch = { oldFileName: '', newFileName: '', oldHeader: undefined, newHeader: undefined, hunks };
  return hunks.length > 0 ? formatPatch(patch, OMIT_HEADERS).split(/\r?\n/).slice(0, -1) : [];
}

/** Line numbers for offsets that come in rising order. `first` is the line of the offset `from`. */
function lineCounter(text: string, from: number, first: number): (offset: number) => number {
  let [line, at] = [first, text.indexOf('\n', from)];
  return (offset) => {
    for (; at !== -1 && at < offset; at = text.indexOf('\n', at + 1)) line++;
    return line;
  };
}
