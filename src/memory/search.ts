import type { Database } from './database.ts';
import { type Entry, inScope, scopeOf } from './entries.ts';
import { cursorAt } from './files.ts';
import { limits } from './limits.ts';
import { fold, keywordsOf, termsOf } from './words.ts';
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

// The inner query ranks keys only, so that no content is read for a row that is not returned.
const ranked = `
  SELECT entries.* FROM (
    SELECT key, bm25(terms) AS score FROM terms CROSS JOIN entries ON key = terms.rowid
    WHERE terms MATCH ? AND ${inScope} AND (? = '[]' OR NOT EXISTS (
      SELECT 1 FROM json_each(?) AS wanted WHERE lower(wanted.value) NOT IN (SELECT lower(value) FROM json_each(tags))
    ))
    ORDER BY score, key DESC LIMIT ?
  ) AS best CROSS JOIN entries USING (key) ORDER BY score, key DESC`;

/** What holds every keyword, best first. If no memory does, what holds some of them follows. */
export function search(database: Database, workspace: Workspace, { query, tags = [], limit }: Query): Hit[] {
  const keywords = keywordsOf(query);
  if (keywords.length === 0) return [];
  const phrases = keywords.map((keyword) => `"${termsOf(keyword)}"`);
  const wanted = JSON.stringify(tags);
  const find = (match: string, count: number): Entry[] =>
    database.all<Entry>(ranked, match, ...scopeOf(workspace), wanted, wanted, count);

  const every = phrases.join(' AND ');
  const entries = find(every, limit);
  if (phrases.length > 1 && entries.length < limit && entries.every((entry) => entry.path !== null)) {
    entries.push(...find(`(${phrases.join(' OR ')}) NOT (${every})`, limit - entries.length));
  }
  return entries.map(({ id, content, tags, created, path, line, part }) => ({
    id,
    excerpt: excerptOf(content, keywords),
    tags: JSON.parse(tags),
    created,
    ...(path !== null && { path, line: line ?? 1, cursor: cursorAt(id, part) }),
  }));
}

/** The stretch of the content that holds the most keywords. */
function excerptOf(content: string, keywords: string[]): string {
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
