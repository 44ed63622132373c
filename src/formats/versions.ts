import * as pep440 from '@renovatebot/pep440';
import semver from 'semver';

/** Whether `offered` comes after `current`: as semantic versions, else as Python's, else by their first three numbers. */
export function isNewer(offered: string, current: string): boolean {
  const both = [offered, current];
  if (both.every((each) => semver.valid(each))) return semver.gt(offered, current);
  if (both.every((each) => pep440.valid(each))) return pep440.gt(offered, current);
  return semver.gt(semver.coerce(offered) ?? '0.0.0', semver.coerce(current) ?? '0.0.0');
}

export function isPreRelease(version: string): boolean {
  return semver.prerelease(version) !== null;
}

/** Whether the registry's latest version is newer. The registry orders non-semver versions by publication date. */
export function isLaterRecord(latest: string, current: string): boolean {
  return [latest, current].every((each) => semver.valid(each)) ? semver.gt(latest, current) : latest !== current;
}

/** The highest semantic version among these, or else the first. */
export function highestVersion(versions: string[]): string | undefined {
  return semver.rsort(versions.filter((each) => semver.valid(each)))[0] ?? versions[0];
}
