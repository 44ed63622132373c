import type { Tree } from './document.ts';
import { TextError } from './syntax.ts';
import { contains, isMap, type Json, type Key } from './value.ts';

/** Selects the first item of a list that contains one of the patterns. A new item goes to `at`, else to the end. */
interface Selector {
  like: Json[];
  at?: number;
  /** Selects the last item, whatever it contains. */
  last?: true;
}

/** A place in a document that stays the same while the list items around it come and go. */
export type Path = (string | Selector)[];

/** Resolves `path` to concrete keys, as far as it exists. Throws if a container has the wrong type. */
export function locate(document: Tree, path: Path): Key[] {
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
      : segment.last
        ? (container as Json[]).length - 1
        : (document.get(keys) as Json[]).findIndex((item) => segment.like.some((like) => contains(item, like)));
    if (!Object.hasOwn(container as object, key)) break;
    keys.push(key);
  }
  return keys;
}

export function read(document: Tree, path: Path): Json | undefined {
  const keys = locate(document, path);
  return keys.length === path.length ? document.get(keys) : undefined;
}
