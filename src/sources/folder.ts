import path from 'node:path';
import { usageFailure } from '../host/failure.ts';
import { gitRoot } from '../host/git.ts';
import type { Host } from '../host/host.ts';
import { tilde } from '../host/host.ts';
import { exists, realPath } from '../host/read.ts';
import type { FetchPolicy } from './git/load.ts';
import { loadRemote } from './git/load.ts';
import type { Loaded } from './load.ts';
import { loadedFrom } from './load.ts';
import type { OfferSelection } from './offers.ts';
import { chooseOffers, readOffer } from './offers.ts';
import { findOrigin, PLUGIN_MARK } from './provenance.ts';

/** Loads the setups in a folder: its skills, its plugins, or those that its marketplace lists. */
export async function loadFolder(
  host: Host,
  given: string,
  picking: OfferSelection = {},
  fetching: FetchPolicy = { mayFetch: true },
): Promise<Loaded[]> {
  const all: Loaded[] = [];
  for (const offer of await chooseOffers(host, realPath(given), tilde(host, given), picking)) {
    const { kind, name, folder, marketplace = folder } = offer;
    if (offer.remote) all.push(...(await loadRemote(host, offer, fetching, true)));
    else {
      const source = kind === 'skill' ? path.join(folder, 'SKILL.md') : `${marketplace}${PLUGIN_MARK}${name}`;
      const origin = gitRoot(host, folder) ?? findOrigin(host, folder);
      all.push({ ...loadedFrom(host, await readOffer(host, offer), folder, origin), source });
    }
  }
  return all;
}

/** Loads the single skill or plugin that a setup's source points to. */
export async function loadFolderSource(host: Host, source: string): Promise<Loaded> {
  const [folder, plugin] = source.split(PLUGIN_MARK) as [string, string?];
  if (!exists(folder))
    throw usageFailure(`There is no ${tilde(host, folder)}.`, 'Copy its folder to this machine, or correct the path.');
  const [loaded] = await loadFolder(
    host,
    plugin ? folder : path.dirname(source),
    plugin ? { plugins: [plugin], isListed: true } : { isSkill: true },
  );
  return loaded as Loaded;
}
