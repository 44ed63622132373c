import path from 'node:path';
import { compact } from '../../formats/value.ts';
import { attempt } from '../../host/failure.ts';
import type { Setup } from '../../store/state.ts';
// Parses and formats addresses of folders in git repositories.

export interface GitAddress {
  url: string;
  /** A folder of the repository. */
  path?: string;
  /** The plugin or skill to use from that folder. */
  plugin?: string;
  skill?: string;
  /** The branch or tag that `update` follows. Default: the repository's default branch. */
  ref?: string;
  commit?: string;
  /** From a web address: a ref and a path, which only the repository can tell apart. */
  refAndPath?: string;
}

const GITHUB = 'https://github.com/';
const webPages = [
  /^(https:\/\/(?:www\.)?github\.com\/[\w.-]+\/[\w.-]+)(?:\/(?:tree|blob)\/(.+))?$/,
  /^(https:\/\/(?:codeberg|bitbucket)\.org\/[\w.-]+\/[\w.-]+)(?:\/src\/(?:(?:branch|tag|commit)\/)?(.+))?$/,
  /^(https:\/\/[^/]+(?:\/\w[\w.-]*){2,})\/-\/(?:tree|blob)\/(.+)$/,
  /^(https:\/\/gitlab\.com(?:\/\w[\w.-]*){2,})(?<!\.json)$/,
  /^((?:https?|ssh|file):\/\/.+\.git|[\w.-]+@[\w.-]+:.+)$/,
];

/** Undefined for a text that does not name a repository. */
export function readGitAddress(text: string): GitAddress | undefined {
  const [, place = '', query, fragment] = /^([^?#]*?)\/*(?:\?([^#]*))?(?:#(.*))?$/s.exec(text) ?? [];
  const [, repository, below] = /^github:([\w.-]+\/[\w.-]+)(?:\/(.+))?$/.exec(place) ?? [];
  const [, page, refAndPath] = webPages.map((each) => each.exec(place)).find(Boolean) ?? [];
  const url = repository ? GITHUB + repository : place.startsWith('git+') ? place.slice('git+'.length) : page;
  if (url === undefined) return undefined;
  const parameters = new URLSearchParams(query);
  const given = (name: string): string | undefined => parameters.get(name) || undefined;
  // On a web page, a fragment is a place on that page.
  const pinned = refAndPath === undefined && fragment !== 'readme' ? fragment : undefined;
  const isCommit = /^(?:[\da-f]{40}|[\da-f]{64})$/i.test(pinned ?? '');
  return compact({
    url: url.replace(/^https:\/\/(?:www\.)?github\.com\/(.+?)(?:\.git)?$/, `${GITHUB}$1`),
    path: folderPart(below ?? given('path')),
    plugin: given('plugin'),
    skill: given('skill'),
    ref: (isCommit ? undefined : pinned) || given('ref'),
    commit: isCommit ? pinned?.toLowerCase() : undefined,
    refAndPath: refAndPath && (attempt(() => decodeURIComponent(refAndPath)) ?? refAndPath),
  }) as unknown as GitAddress;
}

/** Normalises a path in a repository, and strips a trailing `SKILL.md` or `mcprig.json`. */
export function folderPart(written: string | undefined): string | undefined {
  const folder = path.posix.normalize(written ?? '').replace(/(?:^|\/)(?:SKILL\.md|mcprig\.json)?$/, '');
  return folder === '.' || folder === '' ? undefined : folder;
}

export function gitAddressText({ url, path: folder, plugin, skill, ref, commit }: GitAddress): string {
  const isShort = url.startsWith(GITHUB) && !/[?#]/.test(folder ?? '');
  const place = isShort ? `github:${url.slice(GITHUB.length)}${folder ? `/${folder}` : ''}` : `git+${url}`;
  const query = new URLSearchParams(
    compact({ path: isShort ? undefined : folder, plugin, skill, ref }) as Record<string, string>,
  );
  return `${place}${query.size > 0 ? `?${String(query).replaceAll('%2F', '/')}` : ''}${commit ? `#${commit}` : ''}`;
}

/** The address that a setup stores as its source. It stays the same from one commit to the next. */
export function gitSource(address: GitAddress): string {
  return gitAddressText({ ...address, ref: undefined, commit: undefined });
}

export function pinnedAddress({ source = '', git }: Pick<Setup, 'source' | 'git'>): GitAddress {
  return { ...(readGitAddress(source) as GitAddress), ...git };
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 7);
}
