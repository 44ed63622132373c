import { sha256 } from '../formats/sha256.ts';

// What a release folder holds. `npm run release` and `mcprig pack` both write one.

import fs from 'node:fs';
import path from 'node:path';
import targetList from '../../dist-config/targets.json' with { type: 'json' };
import { quotePosix, quotePowerShell } from '../formats/shell.ts';
import { usageFailure } from '../host/failure.ts';

export type Target = (typeof targetList)[number];
export type Installers = Record<'install.sh' | 'install.ps1', string>;

export const targets: Target[] = targetList;
export const nativeTarget: Target | undefined = targets.find(
  ({ platform, arch }) => platform === process.platform && arch === process.arch,
);

/** Reads a release's version from its install.sh, so that no build has to be run to learn it. */
export function publishedVersion(installer: string): string | undefined {
  return /^version='?(\d[\w.+-]*)'?$/m.exec(installer)?.[1];
}

/** Writes the builds, the installers with their download address and version, and last the checksums of them all. */
export function writeRelease(
  out: string,
  builds: Map<string, Buffer>,
  scripts: Installers,
  baseUrl: string,
  version = '',
): string[] {
  const files = new Map<string, Buffer | string>(builds);
  // Replacer functions, because a `$` in a replacement string would be read as a pattern.
  files.set(
    'install.sh',
    scripts['install.sh']
      .replace("base_url=''", () => `base_url=${quotePosix(baseUrl)}`)
      .replace("version=''", () => `version=${quotePosix(version)}`),
  );
  files.set(
    'install.ps1',
    scripts['install.ps1']
      .replace("$baseUrl = ''", () => `$baseUrl = ${quotePowerShell(baseUrl)}`)
      .replace("$published = ''", () => `$published = ${quotePowerShell(version)}`),
  );
  files.set('SHA256SUMS', [...files].map(([name, content]) => `${sha256(content)}  ${name}\n`).join(''));
  fs.mkdirSync(out, { recursive: true });
  // A build left by an earlier run would be uploaded with no checksum.
  for (const name of targets.flatMap((target) => [buildName(target), buildName(target, 'xz')]))
    fs.rmSync(path.join(out, name), { force: true });
  for (const [name, content] of files) fs.writeFileSync(path.join(out, name), content);
  return [...files.keys()];
}

export function buildName(target: Target, packing: 'gz' | 'xz' = 'gz'): string {
  return `mcprig-${target.id}${target.platform === 'win32' ? '.exe' : ''}.${packing}`;
}

/** A download address in ASCII, with no slash at its end. */
export function parseBaseUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || /[?#]/.test(url.href) || url.username || url.password) {
    throw usageFailure(
      '--base-url must be an http or https address with no login, query or fragment.',
      'Give the address of the folder that the files will be uploaded to.',
    );
  }
  return url.href.replace(/\/+$/, '');
}
