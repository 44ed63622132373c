// The stored form of an embedding: for each window of the text, a unit vector with one signed byte a dimension.
export const DIMENSIONS = 384;
// A component of a unit vector of this length stays below a half, so this uses the whole byte.
const SCALE = 256;

export function quantize(direction: number[]): Int8Array {
  const length = Math.hypot(...direction);
  return Int8Array.from(direction, (value) => Math.max(-127, Math.min(127, Math.round((value / length) * SCALE))));
}

/** The cosine between the query's first window and the nearest window of a text. */
export function similarity(query: Int8Array, text: Int8Array): number {
  let best = Number.NEGATIVE_INFINITY;
  for (let start = 0; start < text.length; start += DIMENSIONS) {
    let sum = 0;
    for (let at = 0; at < DIMENSIONS; at++) sum = (sum + (query[at] as number) * (text[start + at] as number)) | 0;
    if (sum > best) best = sum;
  }
  return best / SCALE ** 2;
}
