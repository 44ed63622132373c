import fs from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { version } from '../../package.json';
import { sha256 } from '../formats/sha256.ts';
import { quotePosix, quotePowerShell } from '../formats/shell.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { exists, MiB, readBytes, realPath } from '../host/read.ts';
import { PACK_FILE } from '../store/pack-record.ts';
import { type PackExtras, readPackContents } from './pack-cargo.ts';
import { packText, scriptName, scriptSteps } from './pack-file.ts';
import { packInstallers } from './pack-installers.ts';
import { buildName, nativeTarget, parseBaseUrl, publishedVersion, targets, writeRelease } from './pack-layout.ts';

export interface PackRequest extends PackExtras {
  baseUrl: string;
  out: string;
  /** A release folder. Without one, the pack holds only the running binary. */
  from?: string;
}

export interface Packed {
  out: string;
  files: string[];
  /** The line that users run, for each kind of system that the pack has a build for. */
  commands: string[];
  warnings: string[];
}

/** Writes an author's release folder: mcprig's builds, and installers that carry the manifest. */
export async function writePack(host: Host, manifest: string, request: PackRequest): Promise<Packed> {
  const baseUrl = parseBaseUrl(request.baseUrl);
  const cargo = await readPackContents(host, manifest, baseUrl, request);
  const out = path.resolve(host.cwd, request.out);
  const from = request.from === undefined ? undefined : path.resolve(host.cwd, request.from);
  refuseToOverwrite(out, from);
  const builds = from === undefined ? ownBuild(host) : releasedBuilds(from);
  const files = writeRelease(
    out,
    new Map([...builds, [PACK_FILE, Buffer.from(packText(cargo))]]),
    packInstallers(cargo),
    baseUrl,
    from === undefined
      ? version
      : publishedVersion(readBytes(path.join(from, 'install.sh'), 32 * MiB)?.toString() ?? ''),
  );

  const missing = targets.filter((target) => !builds.has(buildName(target))).map(({ id }) => id);
  const routes = [
    { line: `curl -fsSL ${quotePosix(`${baseUrl}/install.sh`)} | sh`, windows: false },
    {
      line: `irm ${quotePowerShell(`${baseUrl}/install.ps1`)} | iex`,
      windows: true,
    },
  ].filter(({ windows }) => [...builds.keys()].some((name) => name.includes('.exe') === windows));
  const warnings = routes.flatMap(({ windows }) =>
    scriptSteps
      .filter((step) => cargo.files[scriptName(step, !windows)] && !cargo.files[scriptName(step, windows)])
      .map(
        (step) =>
          `install.${windows ? 'ps1' : 'sh'} has no ${step} script. Add one: --${step} FILE.${windows ? 'ps1' : 'sh'}`,
      ),
  );
  if (missing.length > 0) warnings.push(`There is no build for ${missing.join(', ')}. Use --from with a full release.`);
  return { out, files, commands: routes.map(({ line }) => line), warnings };
}

/** Allows replacing an earlier pack, but not the source release or the author's own install.sh. */
function refuseToOverwrite(out: string, from: string | undefined): void {
  if (from !== undefined && realPath(from) === realPath(out)) {
    throw usageFailure('--out and --from name the same folder.', 'Choose another folder for --out.');
  }
  const isEarlierPack = readBytes(path.join(out, 'SHA256SUMS'), MiB)?.includes('  mcprig-');
  const own = ['install.sh', 'install.ps1', 'SHA256SUMS'].find((name) => exists(path.join(out, name)));
  if (own && !isEarlierPack) {
    throw usageFailure(`${path.join(out, own)} exists and is not from a pack.`, 'Choose another folder for --out.');
  }
}

function ownBuild({ self }: Host): Map<string, Buffer> {
  if (self.script !== undefined || !nativeTarget) {
    throw usageFailure('This mcprig runs on Node, so it has no binary to pack.', 'Name a release folder with --from.');
  }
  return new Map([[buildName(nativeTarget), gzipSync(fs.readFileSync(self.executable))]]);
}

/** Verifies each build first. Otherwise the new checksums would make a damaged build look valid. */
function releasedBuilds(from: string): Map<string, Buffer> {
  const sums = readBytes(path.join(from, 'SHA256SUMS'), MiB)?.toString();
  const names = targets
    .flatMap((target) => [buildName(target), buildName(target, 'xz')])
    .filter((name) => exists(path.join(from, name)));
  if (sums === undefined || names.length === 0) {
    throw usageFailure(
      `${from} is not a mcprig release: it needs SHA256SUMS and at least one mcprig-*.gz.`,
      "Download those files, or run `npm run release` in mcprig's checkout.",
    );
  }
  return new Map(
    names.map((name) => {
      const build = fs.readFileSync(path.join(from, name));
      if (sums.includes(`${sha256(build)}  ${name}`)) return [name, build];
      throw new Failure(
        'damaged-release',
        `${path.join(from, name)} does not match SHA256SUMS. Nothing was written.`,
        'Fetch it again.',
      );
    }),
  );
}
