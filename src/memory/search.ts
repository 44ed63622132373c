import type { Database, Entry } from './database.ts';
import type { EntryKind } from './entries.ts';
import { entryKinds, getPagesKey, getScopeValues, hasTags, inScope } from './entries.ts';
import { cursorAt } from './files.ts';
import { limits } from './limits.ts';
import { nearestKeys } from './nearest.ts';
import { extractKeywords, extractTerms, fold } from './words.ts';
import type { Workspace } from './workspace.ts';
import { PERSONAL } from './workspace.ts';

export interface Query {
  query: string;
  tags?: string[];
  limit: number;
  kind?: EntryKind;
}

export interface Hit {
  id: string;
  excerpt: string;
  tags: string[];
  created: string;
  path?: string;
  line?: number;
  cursor?: string;
  personal?: true;
}

// Keys only, so that no content is read for a row that is not returned.
const ranked = (kind: EntryKind): string => `
  SELECT key FROM terms CROSS JOIN entries ON key = terms.rowid
  WHERE terms MATCH ? AND ${entryKinds[kind]} AND ${inScope} AND ${hasTags}
  ORDER BY bm25(terms), key DESC LIMIT ?`;

/** Notes and files are ranked apart, since a folder of documents would crowd a few short notes out. */
const NOTES_FOR_EACH_FILE = 2;

// Reciprocal rank fusion. The usual offset of 60 suits many long lists; with two, it would let a row that is middling
// in both push out the best of either.
const RANK_OFFSET = 5;
const FUSED_RANKS = 100;

type Matcher = (match: string, count: number) => number[];

/** The best rows by keyword; given the query's vector, by keyword and meaning together. */
export function search(
  database: Database,
  workspace: Workspace,
  { query, tags = [], limit, kind }: Query,
  vector?: Int8Array,
): Hit[] {
  const keywords = extractKeywords(query);
  if (keywords.length === 0) return [];
  const phrases = keywords.map((keyword) => `"${extractTerms(keyword)}"`);
  const wanted = JSON.stringify(tags);
  const best = (own: EntryKind): number[] => {
    const find: Matcher = (match, count) =>
      database
        .all<Entry>(ranked(own), match, ...getScopeValues(workspace), wanted, wanted, count)
        .map(({ key }) => key);
    if (!vector) return byKeyword(find, phrases, limit);
    return fuse(
      find(phrases.join(' OR '), FUSED_RANKS),
      nearestKeys(database, { workspace, kind: own, tags }, vector, FUSED_RANKS),
    );
  };
  const entries = database.read(() => {
    const notes = kind === 'files' ? [] : best('notes');
    const files = kind === 'notes' || !hasFiles(database, workspace) ? [] : best('files');
    return interleave(notes, files, NOTES_FOR_EACH_FILE)
      .slice(0, limit)
      .flatMap((key) => database.all<Entry>('SELECT * FROM entries WHERE key = ?', key));
  });
  return entries.map(({ id, content, tags, created, path, line, part, workspace: filed }) => ({
    id,
    excerpt: makeExcerpt(content, keywords),
    tags: JSON.parse(tags),
    created,
    ...(filed === PERSONAL && { personal: true as const }),
    ...(path !== null && { path, line: line ?? 1, cursor: cursorAt(id, part) }),
  }));
}

function hasFiles(database: Database, workspace: Workspace): boolean {
  const sql = 'SELECT 1 FROM entries WHERE workspace IN (?, ?) AND path IS NOT NULL LIMIT 1';
  return database.all(sql, workspace.folder ?? null, getPagesKey(workspace)).length > 0;
}

/** The rows that contain every keyword, best first. If there are none, the rows that contain any keyword. */
function byKeyword(find: Matcher, phrases: string[], limit: number): number[] {
  const keys = find(phrases.join(' AND '), limit);
  return keys.length === 0 && phrases.length > 1 ? find(phrases.join(' OR '), limit) : keys;
}

/** Merges two lists, taking `share` items from the first for each item from the second. */
export function interleave<Item>(first: Item[], second: Item[], share: number): Item[] {
  return [
    ...second.flatMap((item, at) => [...first.slice(at * share, (at + 1) * share), item]),
    ...first.slice(second.length * share),
  ];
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
