import { structuredPatch } from 'diff';
import { commonEnds, lineStart, nextLineStart } from './syntax.ts';

const CONTEXT_LINES = 3;
const LINE_WIDTH = 400;

/** The hunks of a unified diff. `mask` sees each whole line before a long one is clipped around its change. */
export function diffLines(before: string, after: string, mask: (line: string) => string): string[] {
  // Only the part that differs goes to the diff algorithm, so a huge file costs one comparison.
  const [prefix, suffix] = commonEnds(before, after);
  let start = lineStart(before, prefix);
  let end = before.length - suffix;
  for (let count = 0; count <= CONTEXT_LINES; count++) {
    if (start > 0 && count < CONTEXT_LINES) start = lineStart(before, start - 1);
    end = nextLineStart(before, end);
  }
  let skipped = 0;
  for (let at = before.indexOf('\n'); at !== -1 && at < start; at = before.indexOf('\n', at + 1)) skipped++;
  const [was, now] = [before.slice(start, end), after.slice(start, after.length - (before.length - end))];

  return structuredPatch('', '', was, now, '', '', { context: CONTEXT_LINES }).hunks.flatMap((hunk) => {
    const range = (first: number, count: number): string => `${first + skipped - (count === 0 ? 1 : 0)},${count}`;
    const changed = (sign: string): string | undefined => hunk.lines.find((line) => line.startsWith(sign))?.slice(1);
    const focus = commonEnds(changed('-') ?? '', changed('+') ?? '')[0];
    return [
      `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
      ...hunk.lines.map((line) => line.charAt(0) + clip(line.slice(1).replace(/\r$/, ''), focus, mask)),
    ];
  });
}

function clip(line: string, focus: number, mask: (line: string) => string): string {
  if (line.length <= LINE_WIDTH * 2) return mask(line);
  // Masked with a wide margin, so that a cut cannot split a secret and let half of it through.
  const margin = 16_384;
  const at = Math.min(focus, line.length);
  const head = mask(line.slice(Math.max(0, at - margin), at));
  const whole = mask(line.slice(Math.max(0, at - margin), at + margin));
  const start = Math.max(0, commonEnds(head, whole)[0] - 40);
  const shown = whole.slice(start, start + LINE_WIDTH);
  return `${start > 0 ? '…' : ''}${shown}${start + LINE_WIDTH < whole.length ? '…' : ''}`;
}
