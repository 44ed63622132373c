import { distance } from 'fastest-levenshtein';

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
