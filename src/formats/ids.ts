/** A hash of these parts as ten hex digits (FNV-1a). Stored ids depend on it. Not for integrity checks. */
export function shortId(...parts: unknown[]): string {
  // The 64-bit product in two halves, since BigInt is some 50 times slower. The prime is 2 ** 40 + 0x1b3.
  let [high, low] = [0xcbf29ce4, 0x84222325];
  for (const byte of Buffer.from(JSON.stringify(parts))) {
    low = (low ^ byte) >>> 0;
    const product = low * 0x1b3;
    high = (Math.imul(high, 0x1b3) + (low << 8) + Math.floor(product / 2 ** 32)) >>> 0;
    low = product >>> 0;
  }
  const hash = (BigInt(high) << 32n) | BigInt(low);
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
