import fs from 'node:fs';
import path from 'node:path';
import { type Host, variable } from '../host/host.ts';
import { exists, namesIn, realPath } from '../host/read.ts';

const cache = /[\\/](?:_npx|dlx(?:-\d+)?|bunx-[^\\/]*|archive-v\d+)[\\/]/;
const versioned =
  /[\\/](?:fnm_multishells|Cellar|node-versions|versions[\\/]node|(?:mise|\.?asdf)[\\/]installs|nix[\\/]store)[\\/]/;

/** Whether a package runner may delete this path at any time. */
export function isCachePath(file: string): boolean {
  return cache.test(file);
}

/** Whether this path goes away with the shell, or with the next upgrade. */
export function isVersionedPath(file: string): boolean {
  return versioned.test(file) && !/[\\/]installs[\\/][^\\/]+[\\/](?:latest|lts|\d+)[\\/]/.test(file);
}

/** Another name for the same file that outlives upgrades; else the best name that there is. */
export function stableAlias(host: Host, file: string): string {
  if (!isVersionedPath(file)) return file;
  const lasting = outOfShellFolder(file);
  const real = realPath(file);
  return aliasesOf(host, lasting).find((alias) => exists(alias) && realPath(alias) === real) ?? lasting;
}

/** fnm gives each shell a link of its own, which goes with that shell. */
function outOfShellFolder(file: string): string {
  const [, link, rest] = /^(.*[\\/]fnm_multishells[\\/][^\\/]+)(.*)$/.exec(file) ?? [];
  if (!link || !fs.lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink()) return file;
  return path.resolve(path.dirname(link), fs.readlinkSync(link)) + rest;
}

function aliasesOf(host: Host, file: string): string[] {
  const name = path.basename(file);
  const [, brew, formula, inKeg] = /^(.*)\/Cellar\/([^/]+)\/[^/]+\/(.*)$/.exec(file) ?? [];
  if (brew !== undefined) return [`${brew}/bin/${name}`, `${brew}/opt/${formula}/${inKeg}`];

  const [, fnm, inFnm] = /^(.*)[\\/]node-versions[\\/][^\\/]+[\\/]installation[\\/](.*)$/.exec(file) ?? [];
  if (fnm && inFnm) return [path.join(fnm, 'aliases/default', inFnm)];

  const [, nvm, inNvm] = /^(.*)\/versions\/node\/[^/]+\/(.*)$/.exec(file) ?? [];
  if (nvm) return [`${nvm}/current/${inNvm}`];

  const [, tool, inTool] = /^(.*[\\/]installs[\\/][^\\/]+)[\\/][^\\/]+[\\/](.*)$/.exec(file) ?? [];
  if (tool && inTool) {
    const majors = namesIn(tool).filter((version) => /^\d+$/.test(version));
    return ['latest', 'lts', ...majors].map((version) => path.join(tool, version, inTool));
  }
  const profiles = [
    `${host.home}/.nix-profile`,
    `/etc/profiles/per-user/${variable(host, 'USER')}`,
    '/run/current-system/sw',
  ];
  return [...profiles, '/nix/var/nix/profiles/default'].map((profile) => `${profile}/bin/${name}`);
}
