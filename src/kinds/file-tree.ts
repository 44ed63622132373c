import path from 'node:path';
import { variablesInMarkdown } from '../clients/plugin-formats.ts';
import type { FileTree } from '../formats/content.ts';
import { asStoredOn, decodeContent, digestContent, encodeContent } from '../formats/content.ts';
import { read } from '../formats/path.ts';
import type { Json } from '../formats/value.ts';
import { mapValues, unique, valueAt } from '../formats/value.ts';
import { plural } from '../formats/words.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { difference } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { trackedFiles } from '../host/git.ts';
import type { Host } from '../host/host.ts';
import { tilde } from '../host/host.ts';
import { exists, isLink, tryStat } from '../host/read.ts';
import { may } from '../inventory/permissions.ts';
import { expandFor } from '../manifest/variables.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import { isForeignLayout, PLUGIN_MARK } from '../sources/provenance.ts';
import { readTree } from '../sources/tree.ts';
import type { ConfigFile, KindName, Setup } from '../store/state.ts';
import { makeReceiptKey, sameOwner } from '../store/state.ts';
import type { Claim, Claimant, ClaimInput, Found, Kind } from './kind.ts';
import { editsBetween } from './merge.ts';
import { takeoverClaims } from './takeover.ts';

// Kinds that copy whole files into a folder. A claim's name is the relative path, and its value is a digest.

/** Files that are written together or not at all, such as one skill. */
export interface NamedTree {
  name: string;
  /** The folder that holds the tree's own folder. */
  parent: string;
  /** A tree that is a single file uses the empty path as its key. */
  files: FileTree;
  /**
   * `replaces` names older trees to delete, and may include this tree's own name. `alsoIn` lists more folders to delete
   * them from; the new tree is not written there.
   */
  replaces?: string[];
  alsoIn?: string[];
}

/** "3 files of the skill pdf". */
export function treeLabel(noun: string): Kind['label'] {
  return (names) =>
    `${names.length === 1 ? names[0]?.replace(/^.*?\//, '') : plural(names.length, 'file')} of the ${noun} ${unique(names.map((name) => name.split('/')[0])).join(', ')}`;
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
  { name, parent, files, replaces = [], alsoIn = [] }: NamedTree,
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
      name: path.posix.join(name, file),
      owner,
      setup,
      place,
      path: ['text'],
      value: digestContent(content),
      content,
    };
  });
  // Once mcprig owns the tree, any other file in it belongs to the user.
  const takesOwn =
    replaces.includes(name) &&
    !isLink(path.join(parent, name)) &&
    !claims.some((claim) => receipts.has(makeReceiptKey(context, claim)));
  const switching = [
    ...(takesOwn ? takeoverClaims(input, kind, parent, name) : []),
    ...replaces.filter((old) => old !== name).flatMap((old) => takeoverClaims(input, kind, parent, old)),
    ...alsoIn.flatMap((folder) => replaces.flatMap((old) => takeoverClaims(input, kind, folder, old))),
  ];
  for (const claim of may(context, 'overwrite') || replaces.includes(name) ? [] : claims) {
    const { file } = claim.place;
    const isUnknown = tryStat(file)?.isFile() && !receipts.has(makeReceiptKey(context, claim));
    if (!isUnknown || (await context.open(claim.place)).document.text === claim.content) continue;
    // A team's manifest wins over a committed file, which git keeps.
    if (setup.scope === 'project' && (await trackedFiles(host, setup.project as string, [file])).size > 0) continue;
    const message = `${tilde(host, file)} was not written by mcprig, so the ${kind} ${name} is left as it is. To replace it, add --force.`;
    return [
      difference('name-taken', message, client.id),
      ...heldClaims(resolved, kind, client.id).filter((held) => `${held.name}/`.startsWith(`${name}/`)),
    ];
  }
  return claims.map((claim, at) => (at === 0 ? { ...claim, switching } : claim));
}

/** Claims that keep what a setup has written of this kind for a client. */
export function heldClaims({ setup, receipts }: Claimant, kind: KindName, client: string): Claim[] {
  const owner = { setup: setup.id, client };
  return [...receipts.values()]
    .filter((receipt) => receipt.kind === kind && receipt.owners.some((each) => sameOwner(each, owner)))
    .map((receipt) => ({ ...receipt, owner, setup, isHeld: true }));
}

/** Reads the files at a path from a setup's folder. Undefined if what the setup was made from is gone. */
export function treeReader(
  host: Host,
  { setup, before, carried }: SetupRequest,
  paths: string[],
): ((folder: string) => FileTree) | undefined {
  const { folder, source, origin } = setup;
  if (origin && !path.isAbsolute(origin))
    throw usageFailure(
      'A manifest at a URL cannot have skills or files.',
      'Download its folder, then run mcprig setup on the local copy.',
      'unsupported',
    );
  if (carried) return () => carried;
  const isGone = source
    ? !exists(isForeignLayout(setup) ? folder : source)
    : before !== undefined && paths.every((each) => !exists(path.resolve(folder, each)));
  if (isGone) return undefined;
  const isPlugin = source?.includes(PLUGIN_MARK);
  return (each) =>
    mapValues(readTree(host, folder, [each]), (content, file) =>
      isPlugin && file.endsWith('.md') ? withPluginFolders(host, setup, content) : content,
    );
}

/** A client expands these variables in a plugin's Markdown but not in a copy, so mcprig expands them. */
function withPluginFolders(host: Host, setup: Setup, content: string): string {
  const { bytes, executable } = decodeContent(content);
  const filled = bytes.toString().replaceAll(/\$\{(\w+)\}/g, (whole, name) => {
    const own = valueAt(variablesInMarkdown, [name]);
    return own ? expandFor(host, setup, String(own)) : whole;
  });
  return filled === bytes.toString() ? content : encodeContent(Buffer.from(filled), executable);
}
