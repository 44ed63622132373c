import path from 'node:path';
import type { JsonMap } from '../../formats/value.ts';
import { compact } from '../../formats/value.ts';
import { printable } from '../../formats/words.ts';
import { note } from '../../host/diagnostic.ts';
import { exit, Failure, usageFailure } from '../../host/failure.ts';
import type { Host } from '../../host/host.ts';
import { tilde, within } from '../../host/host.ts';
import { realPath, tryStat } from '../../host/read.ts';
import { discard } from '../../host/write.ts';
import { includeSource } from '../../manifest/parts.ts';
import type { Loaded } from '../load.ts';
import { loadedFrom } from '../load.ts';
import type { Offer, OfferSelection } from '../offers.ts';
import { chooseOffers, readOffer, wholeOffer } from '../offers.ts';
import type { WrittenManifest } from '../paste.ts';
import { readPaste } from '../paste.ts';
import { readSmallText } from '../read-text.ts';
import { findEditedFile, recordBelow } from '../unpacked.ts';
import type { GitAddress } from './address.ts';
import { folderPart, gitSource, readGitAddress, shortCommit } from './address.ts';
import type { Checkout } from './checkout.ts';
import { fetchCheckout, findCheckout } from './checkout.ts';

/** What a run may do about a commit that this machine lacks, or whose files have been edited here. */
export interface FetchPolicy {
  mayFetch: boolean;
  overwrites?: boolean;
}

/** Loads the setups at a git address, each pinned to a commit. */
export async function loadGit(
  host: Host,
  given: GitAddress,
  fetching: FetchPolicy,
  picking: OfferSelection = {},
): Promise<Loaded[]> {
  const known = findCheckout(host, given);
  if (!known && !fetching.mayFetch)
    throw new Failure(
      given.commit ? 'missing-checkout' : 'not-pinned',
      `${gitSource(given)} ${given.commit ? `has not been fetched at ${shortCommit(given.commit)}` : 'is not pinned to a commit'}.`,
      'Run: mcprig setup',
      exit.differs,
    );
  const { address, root } = known ?? (await fetchCheckout(host, given));
  const start = path.join(root, address.path ?? '');
  const edited = known && findEditedFile(root, start);
  if (edited && !(fetching.overwrites && fetching.mayFetch))
    throw new Failure(
      'edited',
      `${tilde(host, edited)} differs from commit ${shortCommit(address.commit)}.`,
      'To fetch it again, run: mcprig setup --all --force',
      exit.differs,
    );
  if (edited) {
    discard(path.dirname(root));
    return loadGit(host, address, { mayFetch: true }, picking);
  }
  if (!tryStat(start)?.isDirectory() || within(root, realPath(start)) === undefined)
    throw usageFailure(
      `${address.url} has no folder ${address.path}.`,
      'Check the path, or leave it out to see what the repository has.',
      'withdrawn',
    );
  const { plugin, skill } = address;
  const named = { ...picking, ...(plugin && { plugins: [plugin], isListed: true }), ...(skill && { skills: [skill] }) };
  const offers = await chooseOffers(host, start, gitSource({ ...address, plugin: undefined, skill: undefined }), named);
  const all: Loaded[] = [];
  for (const offer of offers)
    all.push(
      ...(offer.remote
        ? await loadRemote(host, offer, fetching, address.url.startsWith('file:'))
        : [await loadOffer(host, offer, { address, root })]),
    );
  return all;
}

/** Loads a marketplace's plugin from another repository, pinned to a commit of that repository. */
export function loadRemote(
  host: Host,
  { name, remote }: Offer,
  fetching: FetchPolicy,
  isLocal: boolean,
): Promise<Loaded[]> {
  if (typeof remote === 'string')
    throw usageFailure(
      `The plugin ${name} ${remote}.`,
      "Install it with its client's own plugin command.",
      'unsupported',
    );
  if (remote?.url.startsWith('file:') && !isLocal)
    throw usageFailure(
      `The plugin ${name} names a repository on this machine.`,
      "Tell the marketplace's owner.",
      'outside-project',
    );
  return loadGit(host, { ...(remote as GitAddress), plugin: name }, fetching);
}

async function loadOffer(host: Host, offer: Offer, { address, root }: Checkout): Promise<Loaded> {
  const { kind, name, folder } = offer;
  const anchor = offer.marketplace ?? folder;
  const { url, ref, commit } = address;
  const source = gitSource({
    url,
    path: folderPart(path.relative(root, anchor).replaceAll(path.sep, '/')),
    plugin: kind === 'plugin' ? name : undefined,
    skill: kind === 'skill' && wholeOffer(host, folder)?.kind !== 'skill' ? name : undefined,
  });
  const written =
    kind === 'manifest'
      ? await readOwnManifest(host, offer, source)
      : await readOffer(host, offer, { isPublished: true });
  const left = Object.entries(recordBelow(root, folder)).flatMap(([file, digest]) => (digest ? [] : [file]));
  const told =
    left.length > 0
      ? [
          note(
            'warn',
            'outside-project',
            `${name}: left out as a submodule, or a link that leads nowhere inside the repository: ${printable(left.slice(0, 5).join(', '))}${left.length > 5 ? ', and more' : ''}.`,
          ),
        ]
      : [];
  const loaded = loadedFrom(host, { ...written, diagnostics: [...written.diagnostics, ...told] }, folder, root);
  return { ...loaded, source, git: ref ? { commit, ref } : { commit } };
}

async function readOwnManifest(host: Host, { name, folder }: Offer, source: string): Promise<WrittenManifest> {
  const label = `the mcprig.json of ${source}`;
  const { manifest, ...read } = await readPaste(readSmallText(host, path.join(folder, 'mcprig.json')) ?? '', label);
  if (
    manifest.include?.some(
      (item) => !readGitAddress(includeSource(item))?.commit && !includeSource(item).startsWith('builtin:'),
    )
  )
    throw usageFailure(
      `${label} includes a source that is not pinned to a commit.`,
      'Clone the repository, then run: mcprig setup FOLDER',
      'not-pinned',
    );
  // Project scope is for those who work in that repository.
  const scope = manifest.scope === 'project' ? undefined : manifest.scope;
  return { ...read, manifest: compact({ ...(manifest as JsonMap), name: manifest.name ?? name, scope }) };
}
