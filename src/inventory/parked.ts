import path from 'node:path';
import { shortId, slug } from '../formats/ids.ts';
import type { Json } from '../formats/value.ts';
import { equal } from '../formats/value.ts';
import { folders } from '../host/folders.ts';
import { absolutePath, type Host, tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { namesIn } from '../host/read.ts';
import type { Scope } from '../manifest/schema.ts';
import { parkedShape } from '../store/shapes.ts';
import { makeReceiptKey, type Receipt, readStored } from '../store/state.ts';
import type { Context } from './context.ts';
/** An entry that was taken out of its file, since its client has no off switch. It may hold secrets. */
export interface Parked extends Pick<Receipt, 'name' | 'place' | 'path' | 'value'> {
  clients: string[];
  scope: Scope;
  project?: string;
  /** For an entry of a list: the names of all its items then, in order. */
  order?: string[];
  /** Its text in that list, comments included. */
  spelling?: string;
  /** The private file that keeps it. */
  copy: string;
}

type StoredCopy = Omit<Parked, 'copy'> & { version: 1 };

/** All parked entries, keyed by their original location. */
export const parkedEntries: (context: Context) => Map<string, Parked> = memoize((context: Context) => {
  const { host } = context;
  const copies = namesIn(parkedFolder(host))
    .filter((name) => name.endsWith('.json'))
    .map((name): Parked => {
      const copy = path.join(parkedFolder(host), name);
      const { version: _, place, project, ...rest } = readStored<StoredCopy>(host, copy, parkedShape) as StoredCopy;
      const here = (file: string): string => absolutePath(host, host.home, file);
      return { ...rest, copy, place: { ...place, file: here(place.file) }, project: project && here(project) };
    });
  return new Map(copies.map((parked) => [makeReceiptKey(context, parked), parked]));
});

export function copyPathFor(context: Context, entry: Pick<Parked, 'name' | 'place' | 'path'>): string {
  const key = makeReceiptKey(context, entry);
  const fresh = path.join(parkedFolder(context.host), `${slug(entry.name)}-${shortId(key)}.json`);
  return parkedEntries(context).get(key)?.copy ?? fresh;
}

/** Serialises a parked entry. Paths start with `~`, so that they still work if the home folder moves. */
export function copyText(host: Host, { copy: _, place, project, ...rest }: Parked): string {
  const stored: StoredCopy = {
    version: 1,
    ...rest,
    place: { ...place, file: tilde(host, place.file) },
    project: project && tilde(host, project),
  };
  return `${JSON.stringify(stored, null, 2)}\n`;
}

export function parkedFolder(host: Host): string {
  return path.join(folders(host).config, 'disabled');
}

/** Changes a parked entry's value, and drops its saved text, which no longer matches. */
export function withParkedValue(parked: Parked, value: Json): Parked {
  return equal(value, parked.value) ? parked : { ...parked, value, spelling: undefined };
}

/** The index at which to insert `name` into `names`: after the last name that preceded it in `order`. */
export function positionAmong(names: string[], name: string, order: string[]): number {
  const earlier = order.slice(0, Math.max(0, order.indexOf(name)));
  return names.findLastIndex((each) => earlier.includes(each)) + 1;
}
