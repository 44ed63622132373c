import fs from 'node:fs';
import path from 'node:path';
import { type Host, variable } from '../host/host.ts';
import { exists, namesIn, readHead, realPath } from '../host/read.ts';

const cache = /[\\/](?:_npx|dlx(?:-\d+)?|bunx-[^\\/]*|archive-v\d+)[\\/]/;
const versioned =
  /[\\/](?:fnm_multishells|Cellar|node-versions|versions[\\/]node|(?:mise|\.?asdf)[\\/]installs|nix[\\/]store)[\\/]/;

/** Whether a package runner may delete this path at any time. */
export function isCachePath(file: string): boolean {
  return cache.test(file);
}

/** The files in a package runner's cache that these arguments name. */
export function cachedArguments(args: string[]): string[] {
  const files = args.map((arg) => arg.replace(/^--[\w-]+=/, ''));
  return files.filter(
    (file) =>
      path.isAbsolute(file) && isCachePath(file) && /[\\/](?:_npx|node_modules|bin|site-packages)[\\/]/.test(file),
  );
}

/**
 * The program behind an asdf shim whose version is chosen only in `folder` or above it. The shim itself fails wherever
 * else a client starts it. Any other file is returned as it is.
 */
export function behindShim(host: Host, file: string, folder: string): string {
  if (path.basename(path.dirname(file)) !== 'shims') return file;
  const offered = [...readHead(file, 8192).matchAll(/^# asdf-plugin: (\S+) (\S+)$/gm)];
  const chosenIn = (each: string): string[][] =>
    readHead(path.join(each, '.tool-versions'), 8192)
      .split('\n')
      .map((line) => line.trim().split(/\s+/))
      .filter(([tool]) => offered.some(([, plugin]) => plugin === tool));
  if (offered.length === 0 || chosenIn(host.home).length > 0) return file;
  const chosen = folder.split(path.sep).flatMap((_, up) => chosenIn(path.resolve(folder, '../'.repeat(up))));
  const programs = chosen.flatMap(([tool = '', ...versions]) =>
    versions
      .filter((version) => offered.some(([, plugin, has]) => plugin === tool && has === version))
      .map((version) => path.join(file, '../../installs', tool, version, 'bin', path.basename(file))),
  );
  return programs.find(exists) ?? file;
}

/** Whether this path goes away with the shell, or with the next upgrade. */
export function isVersionedPath(file: string): boolean {
  return versioned.test(file) && !/[\\/]installs[\\/][^\\/]+[\\/](?:latest|lts|\d+)[\\/]/.test(file);
}

/** Finds a path to the same file that survives upgrades, or else the most stable path available. */
export function stableAlias(host: Host, file: string): string {
  if (!isVersionedPath(file)) return file;
  const lasting = resolveFnmShellLink(file);
  const real = realPath(file);
  return findAliases(host, lasting).find((alias) => exists(alias) && realPath(alias) === real) ?? lasting;
}

/** Resolves fnm's per-shell link, which lasts only as long as that shell. */
function resolveFnmShellLink(file: string): string {
  const [, link, rest] = /^(.*[\\/]fnm_multishells[\\/][^\\/]+)(.*)$/.exec(file) ?? [];
  if (!link || !fs.lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink()) return file;
  return path.resolve(path.dirname(link), fs.readlinkSync(link)) + rest;
}

function findAliases(host: Host, file: string): string[] {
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
