export function sha256(content: Buffer | string): string {
  // Loaded on first use: node:crypto takes some milliseconds, and most starts of a wrapped server need no hash.
  const { createHash } = require('node:crypto') as typeof import('node:crypto');
  return createHash('sha256').update(content).digest('hex');
}
