// Scripts that put no space between words, or (Hangul) none before a particle. Each of their characters is a term and
// a word is searched as a run of them, so the index does not depend on any dictionary.
const unspaced = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar', 'Tibetan']
  .map((script) => `\\p{scx=${script}}`)
  .join('');
const letter = '[\\p{L}\\p{N}\\p{M}]';
const unspacedLetter = `(?=${letter})[${unspaced}]`;
const spacedWord = `(?:(?![${unspaced}])${letter})+`;
const term = new RegExp(`[a-z0-9]+(?![^\\0-\\x7f]|[a-z0-9])|${unspacedLetter}|${spacedWord}|\\p{So}`, 'gu');
const word = new RegExp(`((?:${unspacedLetter})+)|${spacedWord}|\\p{So}`, 'gu');
// Accents, Hebrew and Arabic vowel points, and variation selectors. The marks of Indic scripts are letters, and stay.
const optionalMark = /(?=\p{Mn})[\u02ff-\u036f\u0590-\u06ff\ufdff-\ufe0f]/gu;

const stopWords = new Set(
  `a about after all also an and any are as at be because been before but by can could did do does for from had has have
   how i if in into is it its me my no not of on only or our should so than that the their them then there these they
   this to us was we were what when where which who why will with would you your`.split(/\s+/),
);

/** Text as the index holds it: folded terms with a space between them, and no character that FTS takes as syntax. */
export function extractTerms(text: string): string {
  return fold(text).match(term)?.join(' ') ?? '';
}

/** The distinct words of a query, folded. Stop words such as "the" are kept only if there are no other words. */
export function extractKeywords(query: string): string[] {
  const words = [...new Set([...fold(query).matchAll(word)].flatMap(([whole, run]) => (run ? split(run) : whole)))];
  const telling = words.filter((word) => !stopWords.has(word));
  return telling.length > 0 ? telling : words;
}

/** The content's #hashtags, then its most frequent words, the earlier first among equals. */
export function deriveTags(content: string, count: number, maxLength: number): string[] {
  const text = content.normalize('NFC').toLowerCase();
  const hashtags = text.match(/(?<=(?:^|\s)#)\p{L}[\p{L}\p{N}\p{M}_-]*/gu) ?? [];
  const counts = new Map<string, number>();
  for (const [whole, run] of text.matchAll(word)) {
    if (run || whole.length < 3 || stopWords.has(whole) || /^\d+$/.test(whole)) continue;
    counts.set(whole, (counts.get(whole) ?? 0) + 1);
  }
  const frequent = [...counts].sort((a, b) => b[1] - a[1]).map(([word]) => word);
  return [...new Set([...hashtags, ...frequent])].filter((tag) => tag.length <= maxLength).slice(0, count);
}

/** Text without the differences that a search ignores: case, accents and character width. */
export function fold(text: string): string {
  const lower = text.normalize('NFKD').replaceAll(optionalMark, '').toLowerCase();
  return lower.replaceAll('ß', 'ss').replaceAll('ς', 'σ').normalize('NFC');
}

let segmenter: Intl.Segmenter | undefined;

function split(run: string): string[] {
  segmenter ??= new Intl.Segmenter('en', { granularity: 'word' });
  return Array.from(segmenter.segment(run), ({ segment }) => segment);
}
