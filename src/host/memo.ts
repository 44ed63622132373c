/**
 * Remembers a function's results for as long as its first argument lives. `keyOf` tells the other arguments apart; by
 * default they must be strings.
 */
export function memoize<Owner extends object, Args extends unknown[], Result>(
  compute: (owner: Owner, ...args: Args) => Result,
  keyOf: (...args: Args) => string = (...args) => args.join('\0'),
): (owner: Owner, ...args: Args) => Result {
  const caches = new WeakMap<Owner, Map<string, Result>>();
  return (owner, ...args) => {
    const cache = caches.get(owner) ?? new Map<string, Result>();
    if (cache.size === 0) caches.set(owner, cache);
    const key = keyOf(...args);
    if (!cache.has(key)) cache.set(key, compute(owner, ...args));
    return cache.get(key) as Result;
  };
}

/** Remembers the results of a function that takes one string. */
export function cached<Result>(compute: (key: string) => Result): (key: string) => Result {
  const cache = new Map<string, Result>();
  return (key) => {
    if (!cache.has(key)) cache.set(key, compute(key));
    return cache.get(key) as Result;
  };
}
