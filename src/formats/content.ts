// The planner handles a copied file as a string: `x` or `-` for its executable bit, then its bytes in base64.

export interface WholeFile {
  bytes: Buffer;
  executable: boolean;
}

/** Encoded file contents, keyed by the path from the tree's root, with forward slashes. */
export type FileTree = Record<string, string>;

export function encodeContent(bytes: Buffer, executable = false): string {
  return (executable ? 'x' : '-') + bytes.toString('base64');
}

export function decodeContent(content: string): WholeFile {
  return { bytes: Buffer.from(content.slice(1), 'base64'), executable: content.startsWith('x') };
}

/** A text's SHA-256, as a receipt stores it instead of the content. */
export function digestContent(content: string): string {
  // Loaded on first use, to keep node:crypto out of the start of a wrapped server.
  const { createHash } = require('node:crypto') as typeof import('node:crypto');
  return createHash('sha256').update(content).digest('hex');
}

/** Windows has no executable bit, so there a file is read back without one. */
export function asStoredOn(platform: NodeJS.Platform, content: string): string {
  return platform === 'win32' ? `-${content.slice(1)}` : content;
}
