/** Ten hex digits that stand for these parts (FNV-1a). Stored ids depend on it. Not for integrity. */
export function shortId(...parts: unknown[]): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(JSON.stringify(parts))) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  return BigInt.asUintN(40, hash ^ (hash >> 24n))
    .toString(16)
    .padStart(10, '0');
}

/** A name made fit for a file name on any system. */
export function slug(name: string): string {
  return name
    .replaceAll(/[^\w-]+/g, '_')
    .replace(/^-/, '_')
    .slice(0, 64);
}
