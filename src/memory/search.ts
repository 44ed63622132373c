import type { Database, Entry } from './database.ts';
import { hasTags, inScope, scopeOf } from './entries.ts';
import { cursorAt } from './files.ts';
import { limits } from './limits.ts';
import { nearestKeys } from './nearest.ts';
import { extractKeywords, extractTerms, fold } from './words.ts';
import type { Workspace } from './workspace.ts';

export interface Query {
  query: string;
  tags?: string[];
  limit: number;
}

export interface Hit {
  id: string;
  excerpt: string;
  tags: string[];
  created: string;
  path?: string;
  line?: number;
  cursor?: string;
}

// Keys only, so that no content is read for a row that is not returned.
const ranked = `
  SELECT key, path IS NULL AS isMemory FROM terms CROSS JOIN entries ON key = terms.rowid
  WHERE terms MATCH ? AND ${inScope} AND ${hasTags} ORDER BY bm25(terms), key DESC LIMIT ?`;

// Reciprocal rank fusion. The usual offset of 60 suits many long lists; with two, it would let a row that is middling
// in both push out the best of either.
const RANK_OFFSET = 5;
const FUSED_RANKS = 100;

type Matcher = (match: string, count: number) => { key: number; isMemory: number }[];

/** The best rows by keyword; given the query's vector, by keyword and meaning together. */
export function search(
  database: Database,
  workspace: Workspace,
  { query, tags = [], limit }: Query,
  vector?: Int8Array,
): Hit[] {
  const keywords = extractKeywords(query);
  if (keywords.length === 0) return [];
  const phrases = keywords.map((keyword) => `"${extractTerms(keyword)}"`);
  const wanted = JSON.stringify(tags);
  const find: Matcher = (match, count) => database.all(ranked, match, ...scopeOf(workspace), wanted, wanted, count);

  const entries = database.read(() => {
    const keys = vector
      ? fuse(
          find(phrases.join(' OR '), FUSED_RANKS).map(({ key }) => key),
          nearestKeys(database, workspace, vector, tags, FUSED_RANKS),
        )
      : byKeyword(find, phrases, limit);
    return keys.slice(0, limit).flatMap((key) => database.all<Entry>('SELECT * FROM entries WHERE key = ?', key));
  });
  return entries.map(({ id, content, tags, created, path, line, part }) => ({
    id,
    excerpt: makeExcerpt(content, keywords),
    tags: JSON.parse(tags),
    created,
    ...(path !== null && { path, line: line ?? 1, cursor: cursorAt(id, part) }),
  }));
}

/** What holds every keyword, best first. If no memory does, what holds some of them follows. */
function byKeyword(find: Matcher, phrases: string[], limit: number): number[] {
  const every = phrases.join(' AND ');
  const rows = find(every, limit);
  if (phrases.length > 1 && rows.length < limit && !rows.some((row) => row.isMemory)) {
    rows.push(...find(`(${phrases.join(' OR ')}) NOT (${every})`, limit - rows.length));
  }
  return rows.map(({ key }) => key);
}

/** One ranking from several. Among equals, the earlier list wins. */
function fuse(...rankings: number[][]): number[] {
  const scores = new Map<number, number>();
  for (const ranking of rankings) {
    for (const [at, key] of ranking.entries()) scores.set(key, (scores.get(key) ?? 0) + 1 / (RANK_OFFSET + at + 1));
  }
  return [...scores].sort((a, b) => b[1] - a[1]).map(([key]) => key);
}

/** The stretch of the content that holds the most keywords. */
function makeExcerpt(content: string, keywords: string[]): string {
  if (content.length <= limits.excerpt) return content;
  const width = limits.excerpt - 2;
  // The index matches by stem, so the ending of a keyword may differ here.
  const stems = keywords.map((keyword) => keyword.slice(0, Math.max(4, keyword.length - 3)));
  let best = { start: 0, score: 0 };
  for (let start = 0; start < content.length && best.score < 2 * keywords.length; start += Math.floor(width / 2)) {
    const stretch = fold(content.slice(start, start + width));
    const score = [...stems, ...keywords].filter((text) => stretch.includes(text)).length;
    if (score > best.score) best = { start, score };
  }
  const end = best.start + width;
  const whole = content.slice(best.start, end).replaceAll(/\p{Surrogate}/gu, '');
  return `${best.start > 0 ? '…' : ''}${whole}${end < content.length ? '…' : ''}`;
}
