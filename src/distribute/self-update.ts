import fs from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { version } from '../../package.json';
import { isNewer } from '../formats/versions.ts';
import { Failure } from '../host/failure.ts';
import { type Host, tilde, variable } from '../host/host.ts';
import { runProgram } from '../host/process.ts';
import { MiB, readHead, realPath, tryStat } from '../host/read.ts';
import { assertWritable, discard, removeLeftovers, stagingPath, writeAtomically, writePrivate } from '../host/write.ts';
import { findProgram, pathFolders } from '../launch/search.ts';
import { redact } from '../secrets/redact.ts';
import { statePath } from '../store/state.ts';
import { buildName, nativeTarget, publishedVersion } from './pack-layout.ts';
import { openPublished } from './published.ts';

/** A file in the state folder. The installers write the download address to it, and then the build's checksum. */
export const INSTALLED_FROM = 'installed-from';

/** The build that is now published at the address from which mcprig was installed. */
export interface Offer {
  address: string;
  /** True if this exact build is already installed. */
  isInstalled: boolean;
  /** The version that the address gives for it, if it gives one. */
  published?: string;
  /** Downloads and verifies it, and starts it once to see that it runs. This needs the user's consent. */
  stage: () => Promise<StagedBuild>;
}

interface StagedBuild {
  version: string;
  isNewer: boolean;
  install: () => Promise<void>;
  discard: () => void;
}

const BUILD_LIMIT = 512 * MiB;

export async function findOffer(host: Host, allowHttp: boolean): Promise<Offer> {
  const record = statePath(host, INSTALLED_FROM);
  const [recorded, installedSum] = readHead(record, 4096).split(/\r?\n/);
  const address = variable(host, 'MCPRIG_BASE_URL') ?? recorded;
  if (host.self.script || !nativeTarget)
    throw new Failure(
      'unsupported',
      `This mcprig runs on Node, from ${tilde(host, realPath(host.self.script ?? host.self.executable))}, so update it with npm.`,
      'Install a newer tarball or checkout in the same way: npm install --global PATH',
    );
  if (!address)
    throw new Failure(
      'unsupported',
      'There is no record of where this mcprig was installed from.',
      'Set MCPRIG_BASE_URL to the address of a release, or run its installer again.',
    );
  const [gz, xz] = [buildName(nativeTarget), buildName(nativeTarget, 'xz')];
  const { sums, verified } = await openPublished(host, address, allowHttp);

  const damaged = (cause: string): Failure =>
    new Failure(
      'damaged-release',
      `The build at ${redact(address)} ${cause}.`,
      'Nothing was changed. Tell its publisher.',
    );

  const stage = async (): Promise<StagedBuild> => {
    const binary = realPath(host.self.executable);
    assertWritable(binary, tilde(host, binary));
    const unpacker = sums.has(xz) ? findProgram(host, 'xz', pathFolders(host)) : undefined;
    const packed = await verified(unpacker ? xz : gz, BUILD_LIMIT);
    const bytes = await unpack(packed, unpacker).catch(() => {
      throw damaged('cannot be unpacked');
    });
    // Stage next to the binary: the temporary folder may be noexec, and a rename can replace a running program.
    const staged = stagingPath(binary) + path.extname(binary);
    removeLeftovers(binary);
    await writeAtomically(staged, bytes, { mode: (tryStat(binary)?.mode ?? 0o755) & 0o777 });
    const { ok, stdout } = await runProgram(host, [staged, '--version'], { cwd: host.home, timeoutMs: 60_000 });
    const offered = ok ? /^v?(\d[\w.+-]*)$/.exec(stdout.trim())?.[1] : undefined;
    if (!offered) {
      discard(staged);
      throw damaged('does not run here');
    }
    const install = async (): Promise<void> => {
      replace(host, staged, binary);
      await writePrivate(record, `${address}\n${sums.get(gz) ?? ''}\n`);
    };
    return { version: offered, isNewer: isNewer(offered, version), install, discard: () => discard(staged) };
  };
  const isInstalled = Boolean(installedSum) && sums.get(gz) === installedSum;
  const installer = !isInstalled && sums.has('install.sh') ? await verified('install.sh', 32 * MiB) : undefined;
  return {
    address: redact(address),
    isInstalled,
    published: installer && publishedVersion(installer.toString()),
    stage,
  };
}

async function unpack(packed: Buffer, xz: string | undefined): Promise<Buffer> {
  if (!xz) return gunzipSync(packed, { maxOutputLength: BUILD_LIMIT });
  const { execa } = await import('execa');
  const options = { input: packed, encoding: 'buffer', maxBuffer: BUILD_LIMIT, stripFinalNewline: false } as const;
  return Buffer.from((await execa(xz, ['-dc'], options)).stdout);
}

/** Windows lets a running program be renamed, but not replaced. The next update deletes what is left. */
function replace(host: Host, staged: string, binary: string): void {
  const aside = host.platform === 'win32' ? `${stagingPath(binary)}.old` : undefined;
  if (aside) fs.renameSync(binary, aside);
  try {
    fs.renameSync(staged, binary);
  } catch (error) {
    if (aside) fs.renameSync(aside, binary);
    throw error;
  }
}
