import { unique, uniqueBy } from '../../formats/value.ts';
import type { Host } from '../../host/host.ts';
import { listRecords } from './client.ts';
import type { ServerRecord } from './record.ts';

// The registry matches one substring of whole names, and neither ranks nor reads descriptions.

const PAGES = 5;
const MAX_WORDS = 3;
/** Nearly every name has these. */
const commonWords = ['mcp', 'server', 'servers', 'the', 'for'];

/** The latest records that match the text, the likeliest first. `hasMore` if the registry has names that were not read. */
export async function searchRegistry(host: Host, text: string): Promise<{ records: ServerRecord[]; hasMore: boolean }> {
  const typed = unique(text.toLowerCase().split(/\s+/));
  const telling = typed.filter((word) => !commonWords.includes(word));
  const words = telling.length > 0 ? telling : typed;
  const long = words.filter((word) => word.length >= 3);
  const found: ServerRecord[] = [];
  let hasMore = false;
  for (const word of (long.length > 0 ? long : words).slice(0, MAX_WORDS)) {
    const all = await listRecords(host, word, PAGES);
    // A word like `github` matches more than the page limit, so also search for it as a name and as a publisher.
    const narrower = all.hasMore
      ? await Promise.all([`/${word}`, `.${word}/`].map((each) => listRecords(host, each, PAGES)))
      : [];
    found.push(...[all, ...narrower].flatMap(({ records }) => records));
    hasMore ||= all.hasMore;
  }
  const records = uniqueBy(found, ({ name }) => name).filter(({ status }) => status !== 'deleted');
  const matching = records.filter(({ name, description }) =>
    words.every((word) => `${name} ${description}`.toLowerCase().includes(word)),
  );
  const ranked = matching.map((record) => ({ record, rank: rank(record, words) }));
  const compare = (a: number[], b: number[]): number =>
    a.map((each, at) => each - (b[at] as number)).find(Boolean) ?? 0;
  return { records: ranked.sort((a, b) => compare(a.rank, b.rank)).map(({ record }) => record), hasMore };
}

/** A sort key, lowest first. Prefers records that are not deprecated, then a matching publisher, then close names. */
function rank({ name, status }: ServerRecord, words: string[]): number[] {
  const [namespace = '', own = ''] = name.toLowerCase().split('/');
  const labels = namespace
    .replace(/^io\.github\./, '.')
    .split('.')
    .slice(1);
  const publisher = labels[0] ?? '';
  const parts = own.split(/[^a-z\d]+/).filter((part) => part && !commonWords.includes(part));
  return [
    Number(status === 'deprecated'),
    words.filter((word) => !own.includes(word) && publisher !== word).length,
    Number(!words.includes(publisher)),
    parts.filter((part) => !words.includes(part)).length,
    own.length,
  ];
}
