export type Json = null | boolean | number | string | Json[] | JsonMap;
export type JsonMap = { [key: string]: Json };
export type Key = string | number;

export function isMap(value: unknown): value is JsonMap {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isEmpty(value: Json | undefined): boolean {
  return value === undefined || value === null || (typeof value === 'object' && Object.keys(value).length === 0);
}

/** Equality by value: the order of a map's keys does not count. */
export function equal(a: unknown, b: unknown): boolean {
  if (a === b || Object.is(a, b)) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, at) => equal(item, b[at]));
  if (!isMap(a) || !isMap(b)) return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && equal(a[key], b[key]));
}

/**
 * Whether `value` has all that `pattern` has. A null in the pattern also matches an absent key. A map with a `length`
 * matches a list by position.
 */
export function contains(value: Json | undefined, pattern: Json): boolean {
  if (Array.isArray(pattern)) {
    return Array.isArray(value) && pattern.every((part) => value.some((item) => contains(item, part)));
  }
  if (!isMap(pattern)) return (value ?? null) === pattern;
  if (Array.isArray(value) && 'length' in pattern)
    return equal({ ...(value as object), length: value.length }, pattern);
  if (!isMap(value)) return false;
  for (const key in pattern) {
    if (!contains(Object.hasOwn(value, key) ? value[key] : undefined, pattern[key] as Json)) return false;
  }
  return true;
}

/** Reads own keys only, so that a name such as `constructor` is just a name. */
export function valueAt(value: Json | undefined, path: readonly Key[]): Json | undefined {
  let current = value;
  for (const key of path) {
    const fits = typeof key === 'number' ? Array.isArray(current) : isMap(current);
    if (!fits || !Object.hasOwn(current as object, key)) return undefined;
    current = (current as JsonMap)[key];
  }
  return current;
}

/** A copy with the value at `path` replaced, or taken out if `next` is undefined. */
export function withValue(value: Json | undefined, path: readonly Key[], next: Json | undefined): Json | undefined {
  const [key, ...rest] = path;
  if (key === undefined) return next;
  const child = withValue(valueAt(value, [key]), rest, next);
  if (typeof key === 'number') {
    return (Array.isArray(value) ? value : []).toSpliced(key, 1, ...(child === undefined ? [] : [child]));
  }
  const map = isMap(value) ? value : {};
  if (child !== undefined) return { ...map, [key]: child };
  return Object.fromEntries(Object.entries(map).filter(([other]) => other !== key));
}

/** The path of every value that is not a map. */
export function leaves(value: Json | undefined, path: string[] = []): string[][] {
  if (!isMap(value)) return value === undefined ? [] : [path];
  return Object.entries(value).flatMap(([key, child]) => leaves(child, [...path, key]));
}

/** The map without its undefined values. */
export function compact(map: Record<string, Json | undefined>): JsonMap {
  return Object.fromEntries(Object.entries(map).filter((entry): entry is [string, Json] => entry[1] !== undefined));
}

export function startsWith(path: readonly unknown[], prefix: readonly unknown[]): boolean {
  return prefix.length <= path.length && prefix.every((key, at) => equal(key, path[at]));
}

export function groupBy<Item>(items: Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

export function unique<Item>(items: Item[]): Item[] {
  return [...new Set(items)];
}

/** The first item for each key. */
export function uniqueBy<Item>(items: Item[], keyOf: (item: Item) => string): Item[] {
  return [...groupBy(items, keyOf).values()].map((group) => group[0] as Item);
}

export function mapValues<From, To>(
  map: Record<string, From>,
  convert: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, convert(value, key)]));
}

/** Converts every string in a value, keys included. Safe for a server's response, which may be very deeply nested. */
export function mapJsonTexts<Value>(value: Value, convert: (text: string) => string): Value {
  return JSON.parse(
    JSON.stringify(value).replaceAll(/"[^"\\]*(?:\\.[^"\\]*)*"/g, (text) => JSON.stringify(convert(JSON.parse(text)))),
  );
}

export function pickKeys<Value>(table: Record<string, Value>, isKept: (key: string) => boolean): Record<string, Value> {
  return Object.fromEntries(Object.entries(table).filter(([key]) => isKept(key)));
}
