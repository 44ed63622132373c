import type { Document, Parser } from './document.ts';
import { type Splice, splice, TextError } from './syntax.ts';
import { contains, equal, isEmpty, isMap, type Json, type Key, withValue } from './value.ts';

/** Names the first item of a list that contains one of the patterns. A new item goes to `at`, else to the end. */
export interface Selector {
  like: Json[];
  at?: number;
}

/** A place in a document that stays the same while the list items around it come and go. */
export type Path = (string | Selector)[];

/** A change of text with its surroundings, so that it can be found and reversed after other edits. */
export interface Patch {
  lead: string;
  from: string;
  to: string;
  tail: string;
}

/** A container that an edit had to make. `wasNull` if a null stood there, as in YAML's bare `key:`. */
export interface Made {
  path: Path;
  wasNull?: true;
}

export interface Edited {
  document: Document;
  patches: Patch[];
  made: Made[];
}

const CONTEXT = 24;

/** The keys that `path` stands for now, as far as it exists. Throws where a container has the wrong shape. */
export function locate(document: Document, path: Path): Key[] {
  const keys: Key[] = [];
  for (const segment of path) {
    const container = document.peek(keys);
    if (container === null) break;
    const isKey = typeof segment === 'string';
    if (isKey ? !isMap(container) : !Array.isArray(container)) {
      const found = Array.isArray(container) ? 'a list' : isMap(container) ? 'an object' : `a ${typeof container}`;
      const offset = document.offsetOf(keys);
      throw new TextError(
        `"${keys.join('.')}" is ${found}, but must be ${isKey ? 'an object' : 'a list'}`,
        offset === undefined ? undefined : { text: document.text, offset },
      );
    }
    const key = isKey
      ? segment
      : (document.get(keys) as Json[]).findIndex((item) => segment.like.some((like) => contains(item, like)));
    if (!Object.hasOwn(container as object, key)) break;
    keys.push(key);
  }
  return keys;
}

export function read(document: Document, path: Path): Json | undefined {
  const keys = locate(document, path);
  return keys.length === path.length ? document.get(keys) : undefined;
}

/** Sets the value at `path`, or removes it if `value` is undefined. The result is parsed and checked. */
export function edit(parse: Parser, start: Document, path: Path, value: Json | undefined): Edited {
  const result: Edited = { document: start, patches: [], made: [] };
  const apply = (splices: Splice[]): void => {
    const { text } = result.document;
    result.document = reparse(parse, splice(text, splices));
    if (splices.length > 0) result.patches.push(patchOf(text, result.document.text, splices));
  };
  const removeAll = (keys: Key[]): void => {
    // Dotted keys may spread one value over several places.
    do apply(result.document.remove(keys));
    while (typeof keys.at(-1) === 'string' && result.document.peek(keys) !== undefined && result.patches.length < 99);
  };

  const keys = locate(start, path);
  if (value === undefined) {
    if (keys.length < path.length) return result;
    removeAll(keys);
    confirm(start, result.document, keys, 'removed', undefined);
    return result;
  }

  const nest = (from: number): Json =>
    path.slice(from).reduceRight<Json>((inner, key) => (typeof key === 'string' ? { [key]: inner } : [inner]), value);
  for (let depth = keys.length + 1; depth < path.length; depth++) result.made.push({ path: path.slice(0, depth) });

  const missing = path[keys.length];
  const found = start.peek(keys);
  if (missing !== undefined && found !== null) {
    const length = Array.isArray(found) ? found.length : 0;
    const key = typeof missing === 'string' ? missing : Math.min(missing.at ?? length, length);
    apply(start.insert(keys, key, nest(keys.length + 1)));
    confirm(start, result.document, [...keys, key], 'inserted', nest(keys.length + 1));
    return result;
  }

  if (missing !== undefined) result.made.unshift({ path: path.slice(0, keys.length), wasNull: true });
  const next = nest(keys.length);
  const splices = start.replace(keys, next);
  if (splices) apply(splices);
  else {
    removeAll(keys);
    // Tables that were only implied went with the old value.
    const depth = keys.findLastIndex((_, at) => result.document.peek(keys.slice(0, at)) !== undefined);
    const whole = withValue(undefined, keys.slice(depth + 1), next) as Json;
    apply(result.document.insert(keys.slice(0, depth), keys[depth] as Key, whole));
  }
  confirm(start, result.document, keys, 'replaced', next);
  return result;
}

/** The text with these patches taken back, if each can still be found, once, with its surroundings. */
export function unpatch(text: string, patches: Patch[]): string | undefined {
  let result = text;
  for (const { lead, from, to, tail } of patches.toReversed()) {
    const needle = lead + to + tail;
    const at = result.indexOf(needle);
    if (at === -1 || (needle === '' ? result !== '' : result.includes(needle, at + 1))) return undefined;
    result = splice(result, [{ start: at + lead.length, end: at + lead.length + to.length, insert: from }]);
  }
  return result;
}

export function patchOf(before: string, after: string, splices: Pick<Splice, 'start' | 'end'>[]): Patch {
  const start = Math.min(...splices.map((each) => each.start));
  const end = Math.max(...splices.map((each) => each.end));
  return {
    lead: before.slice(Math.max(0, start - CONTEXT), start),
    from: before.slice(start, end),
    to: after.slice(start, after.length - (before.length - end)),
    tail: before.slice(end, end + CONTEXT),
  };
}

function reparse(parse: Parser, text: string): Document {
  try {
    return parse(text);
  } catch (error) {
    throw error instanceof TextError ? unsafe() : error;
  }
}

/** Checks that `after` is `before` plus this one change, at every level from the root down. */
function confirm(
  before: Document,
  after: Document,
  keys: Key[],
  change: 'inserted' | 'replaced' | 'removed',
  value: Json | undefined,
): void {
  for (const [depth, key] of keys.entries()) {
    const isLast = depth === keys.length - 1;
    const others = (document: Document, holdsKey: boolean): Json | undefined => {
      const container = document.peek(keys.slice(0, depth));
      return holdsKey ? withValue(container, [key], undefined) : container;
    };
    const was = others(before, !isLast || change !== 'inserted');
    const now = others(after, !isLast || change !== 'removed');
    // A TOML table that was only implied goes with its last key.
    if (!equal(was, now) && !(isEmpty(was) && isEmpty(now))) throw unsafe();
  }
  if (value !== undefined && !equal(after.get(keys), value)) throw unsafe();
}

function unsafe(): TextError {
  const fix = 'Make this change by hand; `mcprig snippet` prints the entry.';
  return new TextError('the file is laid out in a way that mcprig cannot edit safely', undefined, fix);
}
