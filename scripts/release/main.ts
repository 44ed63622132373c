// Writes dist/release: [--base-url URL] [--target ID]... [--from DIR] [--out DIR] [--no-xz]
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { gzipSync } from 'node:zlib';
import manifest from '../../package.json' with { type: 'json' };
import {
  buildName,
  nativeTarget,
  parseBaseUrl,
  type Target,
  targets,
  writeRelease,
} from '../../src/distribute/pack-layout.ts';
import { Failure, usageFailure } from '../../src/host/failure.ts';
import { buildBinary } from '../build/binary.ts';
import { root } from '../build/bundle.ts';
import { buildChunks, type Chunks } from '../build/chunks.ts';
import { readInstallers } from './installers.ts';
import { fetchRuntime } from './runtime.ts';
import { assertSigned, provideSigner } from './signature.ts';

try {
  await release();
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  console.error(`error: ${error.message}\n  No release was written. ${error.fix}`);
  process.exitCode = error.exitCode;
}

async function release(): Promise<void> {
  const { values } = parseArgs({
    options: {
      'base-url': { type: 'string', default: process.env.MCPRIG_BASE_URL },
      target: { type: 'string', multiple: true },
      from: { type: 'string' },
      'no-xz': { type: 'boolean', default: false },
      out: { type: 'string', default: join(root, 'dist', 'release') },
    },
  });
  const baseUrl = values['base-url'] ? parseBaseUrl(values['base-url']) : '';
  const chosen = values.target?.map(probeTargetFor) ?? targets;
  const builds = values.from === undefined ? await buildAll(chosen, !values['no-xz']) : gather(chosen, values.from);
  console.log(
    `Wrote ${writeRelease(values.out, builds, readInstallers(), baseUrl, manifest.version).join(', ')} to ${values.out}`,
  );
  if (!baseUrl) console.log('No --base-url was given, so these installers need MCPRIG_BASE_URL when they run.');
}

async function buildAll(chosen: Target[], withXz: boolean): Promise<Map<string, Buffer>> {
  if (chosen.some(({ platform }) => platform === 'darwin')) provideSigner();
  const chunks = await buildChunks();
  const builds = new Map<string, Buffer>();
  for (const target of chosen) {
    const binary = await build(chunks, target);
    builds.set(buildName(target), gzipSync(binary));
    // Windows has no xz to unpack it with.
    if (withXz && target.platform !== 'win32') builds.set(buildName(target, 'xz'), xz(binary));
  }
  return builds;
}

/** Builds that were each made on their own platform, and so have a code cache. */
function gather(chosen: Target[], folder: string): Map<string, Buffer> {
  const isThere = (name: string): boolean => existsSync(join(folder, name));
  const missing = chosen.find((target) => !isThere(buildName(target)));
  if (missing)
    throw usageFailure(
      `${folder} has no ${buildName(missing)}.`,
      `Build it with --target ${missing.id}, and copy it there.`,
    );
  const names = chosen.flatMap((target) => [buildName(target), buildName(target, 'xz')]).filter(isThere);
  return new Map(names.map((name) => [name, readFileSync(join(folder, name))]));
}

function xz(input: Buffer): Buffer {
  const { status, stdout } = spawnSync('xz', ['--threads=0', '--stdout'], { input, maxBuffer: input.length });
  if (status !== 0) throw usageFailure('xz is missing, or failed.', 'Install it, or pass --no-xz.');
  return stdout;
}

function probeTargetFor(id: string): Target {
  const target = targets.find((target) => target.id === id);
  if (!target) throw usageFailure(`There is no target ${id}.`, `Use one of: ${targets.map(({ id }) => id).join(', ')}`);
  return target;
}

async function build(chunks: Chunks, target: Target): Promise<Buffer> {
  const folder = mkdtempSync(join(tmpdir(), 'mcprig-release-'));
  try {
    const output = join(folder, 'mcprig');
    const platform = target.platform === 'win32' ? 'win' : target.platform === 'darwin' ? 'macos' : 'linux';
    const runtime = target === nativeTarget ? undefined : fetchRuntime(target, folder);
    await buildBinary(chunks, { platform, arch: target.arch, output, runtime });
    const binary = readFileSync(output);
    if (platform === 'macos') assertSigned(binary, target.id);
    return binary;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
