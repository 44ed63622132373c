import path from 'node:path';
import { usageFailure } from '../host/failure.ts';
import { isLink } from '../host/read.ts';
import { policyFor } from '../sources/provenance.ts';
import { readTree } from '../sources/tree.ts';
import { isPlainPath } from '../sources/unpacked.ts';
import type { KindName } from '../store/state.ts';
import { makeReceiptKey } from '../store/state.ts';
import type { ClaimInput, DirectClaim } from './kind.ts';

// Implements a manifest's `replaces`: deletes files left by the product's older installer. `undo` restores them.

/** Deletes the files at or below `parent/name`, except those that a setup owns. A link is removed, not its target. */
export function takeoverClaims(
  { context, resolved, client }: ClaimInput,
  kind: KindName,
  parent: string,
  name: string,
): DirectClaim[] {
  const { host } = context;
  const { setup, receipts } = resolved;
  if (!policyFor(host, setup).joinsEntries)
    throw usageFailure(
      'A downloaded manifest may not use "replaces" to delete your files.',
      'Save the manifest in a folder, review it, then run mcprig setup on that copy.',
      'unsupported',
    );
  if (!isPlainPath(name))
    throw usageFailure(
      `"replaces" lists ${name}, which leads out of its folder.`,
      'Use a relative path inside that folder.',
      'invalid-manifest',
    );
  const target = path.join(parent, name);
  const clients = [client.id];
  if (isLink(target))
    return [
      {
        kind: 'link',
        name,
        clients,
        place: { file: path.dirname(target), format: 'links' },
        path: [path.basename(target)],
        value: undefined,
      },
    ];
  return Object.keys(context.exists(target) ? readTree(host, parent, [name]) : {})
    .map(
      (file): DirectClaim => ({
        kind,
        name: file,
        clients,
        place: { file: path.join(parent, file), format: 'bytes' },
        path: ['text'],
        value: undefined,
      }),
    )
    .filter((claim) => !receipts.has(makeReceiptKey(context, claim)));
}
