import { clientById } from '../clients/registry.ts';
import { equal, type Json, valueAt } from '../formats/value.ts';
import type { Found, Target } from '../kinds/kind.ts';
import { addedKeys, changedKeys, usuallyImplied } from '../kinds/merge.ts';
import { kinds } from '../kinds/registry.ts';
import { looksSecret, secretsIn, variableMaps } from '../secrets/recognise.ts';
import { listOwnerClients, type Receipt } from '../store/state.ts';
import type { HandEdits } from '../store/step.ts';

/** How the user has changed what mcprig wrote, to something other than `wanted`. */
export function changesTo(
  found: Found,
  receipt: Receipt,
  wanted: Json | undefined,
  implied?: string[][],
): HandEdits | undefined {
  if (found.value === undefined) return undefined;
  if (found.isMisplaced) return { cause: 'changed', keys: [] };
  return handEditsAt('changed', changedKeys(found.value, receipt.value, wanted, implied));
}

/** What the user has added to what mcprig wrote. In a team's file, which git keeps, only a credential counts. */
export function additionsTo(
  found: Json,
  receipt: Receipt,
  counts: (path: string[]) => boolean = () => true,
): HandEdits | undefined {
  const added = addedKeys(found, receipt.value, listClientKeys(receipt, listOwnerClients(receipt.owners)));
  return handEditsAt(
    'added',
    added.filter((path) => (!receipt.place.shared || isCredential(found, path)) && counts(path)),
  );
}

/** The variables and headers that the user added and that an update would drop; and a credential that it would overwrite. */
export function additionsLost(
  found: Json | undefined,
  after: Json,
  receipt: Receipt,
  original: Json | undefined,
): HandEdits | undefined {
  if (found === undefined || equal(found, after)) return undefined;
  return additionsTo(found, receipt, (path) => {
    const [was, now] = [valueAt(found, path), valueAt(after, path)];
    const isLost =
      variableMaps.test(path.at(-2) ?? '') && (now === undefined || (now !== was && isCredential(found, path)));
    // A value from before the adoption is restored on removal, so it is not lost.
    return isLost && valueAt(original, path) !== was;
  });
}

/** Where the user has typed a credential into what mcprig wrote, and `after` would lose it. */
export function credentialsTyped(
  found: Json | undefined,
  receipt: Receipt,
  after: Json | undefined,
): HandEdits | undefined {
  if (found === undefined) return undefined;
  const kept = secretsIn([receipt.value, after ?? null], false);
  const hasNew = (path: string[]): boolean =>
    secretsIn(valueAt(found, path), false, path.at(-1), variableMaps.test(path.at(-2) ?? '')).some(
      (each) => !kept.includes(each),
    );
  return handEditsAt('changed', changedKeys(found, receipt.value, after, usuallyImplied).filter(hasNew));
}

function isCredential(entry: Json, path: string[]): boolean {
  return looksSecret(path.at(-1) ?? '', String(valueAt(entry, path)));
}

export function listClientKeys({ kind }: Pick<Target, 'kind'>, clients: string[]): string[] {
  return clients.flatMap((id) => kinds[kind].clientKeys?.(clientById(id)) ?? []);
}

function handEditsAt(cause: HandEdits['cause'], paths: string[][]): HandEdits | undefined {
  return paths.length > 0 ? { cause, keys: paths.map((path) => path.join('.')).filter(Boolean) } : undefined;
}
