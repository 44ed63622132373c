import path from 'node:path';
import type { FileTree } from '../formats/content.ts';
import { asStoredOn, digestContent } from '../formats/content.ts';
import { read } from '../formats/path.ts';
import type { Json } from '../formats/value.ts';
import { unique } from '../formats/value.ts';
import { plural } from '../formats/words.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { difference } from '../host/diagnostic.ts';
import { trackedFiles } from '../host/git.ts';
import { tilde } from '../host/host.ts';
import { may } from '../inventory/permissions.ts';
import type { ConfigFile, KindName } from '../store/state.ts';
import { keyOf, sameOwner } from '../store/state.ts';
import type { Claim, Claimant, ClaimInput, Found, Kind } from './kind.ts';
import { editsBetween } from './merge.ts';

// A kind whose things are whole files under a folder. A claim's name is its path from that folder, and its value a digest.

/** Files that stand or fall together, such as one skill. */
export interface NamedTree {
  name: string;
  /** The folder that holds the tree's own folder. */
  parent: string;
  files: FileTree;
}

/** "3 files of the skill pdf". */
export function treeLabel(noun: string): Kind['label'] {
  return (names) =>
    `${plural(names.length, 'file')} of the ${noun} ${unique(names.map((name) => name.split('/')[0])).join(', ')}`;
}

export function fileTreeKind(noun: string, own: Pick<Kind, 'manifestKeys' | 'files' | 'claims'>): Kind {
  return {
    ...own,
    label: treeLabel(noun),
    exclusive: true,
    isTree: true,
    find(tree, { path, content }) {
      const before = read(tree, path) as string | undefined;
      const to = (after: Json | undefined): ReturnType<Found['set']> => ({
        path,
        edits: editsBetween(path, before, after),
      });
      return {
        value: before && digestContent(before),
        set: () => to(content),
        restore: (original, first) => to(original === undefined ? undefined : first?.edits[0]?.before),
      };
    },
  };
}

/** The claims on a tree's files. If one of them is the user's own, the whole tree is left as it is. */
export async function treeClaims(
  input: ClaimInput,
  kind: KindName,
  { name, parent, files }: NamedTree,
): Promise<(Claim | Diagnostic)[]> {
  const { context, resolved, client } = input;
  const { host } = context;
  const { setup, receipts } = resolved;
  const owner = { setup: setup.id, client: client.id };
  const claims = Object.entries(files).map(([file, given]): Claim => {
    const content = asStoredOn(host.platform, given);
    const place: ConfigFile = { file: path.join(parent, name, file), format: 'bytes' };
    return {
      kind,
      name: `${name}/${file}`,
      owner,
      setup,
      place,
      path: ['text'],
      value: digestContent(content),
      content,
    };
  });
  for (const claim of may(context, 'overwrite') ? [] : claims) {
    const { file } = claim.place;
    const isUnknown = context.exists(file) && !receipts.has(keyOf(context, claim));
    if (!isUnknown || (await context.open(claim.place)).document.text === claim.content) continue;
    // A team's manifest wins over a committed file, which git keeps.
    if (setup.scope === 'project' && (await trackedFiles(host, setup.project as string, [file])).size > 0) continue;
    const message = `${tilde(host, file)} is your own, so the ${kind} ${name} is left as it is. To replace it, add --force.`;
    return [
      difference('name-taken', message, client.id),
      ...heldClaims(resolved, kind, client.id).filter((held) => held.name.startsWith(`${name}/`)),
    ];
  }
  return claims;
}

/** Claims that keep what a set-up has written of this kind for a client. */
export function heldClaims({ setup, receipts }: Claimant, kind: KindName, client: string): Claim[] {
  const owner = { setup: setup.id, client };
  return [...receipts.values()]
    .filter((receipt) => receipt.kind === kind && receipt.owners.some((each) => sameOwner(each, owner)))
    .map((receipt) => ({ ...receipt, owner, setup, isHeld: true }));
}
