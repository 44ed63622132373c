/** The valid word that a misspelt one most likely meant, if any is close. */
export function nearest(word: string, valid: readonly string[]): string | undefined {
  const lower = word.toLowerCase();
  const scored = valid.map((candidate) => {
    const other = candidate.toLowerCase();
    const overlaps = lower.length > 2 && (other.includes(lower) || lower.includes(other));
    return { candidate, score: Math.min(distance(lower, other), overlaps ? 2 : Number.POSITIVE_INFINITY) };
  });
  const best = scored.sort((a, b) => a.score - b.score)[0];
  return best && best.score <= Math.max(Math.min(2, word.length - 1), word.length / 3) ? best.candidate : undefined;
}

function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, at) => at);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const [diagonal, above, left] = [row[j], row[j + 1], next[j]] as [number, number, number];
      next.push(Math.min(diagonal + (a[i] === b[j] ? 0 : 1), above + 1, left + 1));
    }
    row = next;
  }
  return row.at(-1) as number;
}
