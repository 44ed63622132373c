import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import which from 'which';
import { Failure } from '../../src/host/failure.ts';
import { root } from '../build/bundle.ts';

const signerPackages = ['sigtool=0.1.3', 'cctools_osx-arm64=1030.6.3'];
const fix =
  'Build on a Mac, or install micromamba so that a signer can be fetched, or pick other builds with --target.';

/** Puts a `codesign` on PATH for pkg: the system's, else conda-forge's. */
export function provideSigner(): void {
  if (which.sync('codesign', { nothrow: true })) return;
  const prefix = join(root, '.cache', 'tools', 'signer');
  const bin = join(prefix, 'bin');
  if (!existsSync(join(bin, 'codesign'))) {
    try {
      const args = ['create', '-q', '-y', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...signerPackages];
      execFileSync('micromamba', args, { stdio: 'inherit' });
    } catch {
      throw new Failure('damaged-release', 'There is no codesign, and macOS kills an unsigned binary.', fix);
    }
  }
  process.env.PATH += delimiter + bin;
  process.env.CODESIGN_ALLOCATE = join(bin, readdirSync(bin).find((name) => name.endsWith('codesign_allocate')) ?? '');
}

/** pkg carries on when signing fails, so check what the kernel checks: each page against the signature's hash. */
export function assertSigned(binary: Buffer, id: string): void {
  const signed = signatureOffset(binary);
  const directory = signed === undefined ? undefined : codeDirectory(binary.subarray(signed));
  if (!directory || !coversAll(directory, binary.subarray(0, signed))) {
    throw new Failure('damaged-release', `The ${id} binary has no valid signature, and macOS would kill it.`, fix);
  }
}

/** Where the Mach-O load command LC_CODE_SIGNATURE points. */
function signatureOffset(binary: Buffer): number | undefined {
  for (let left = binary.readUInt32LE(16), at = 32; left > 0; left--, at += binary.readUInt32LE(at + 4)) {
    if (binary.readUInt32LE(at) === 0x1d) return binary.readUInt32LE(at + 8);
  }
  return undefined;
}

/** The signature's code directory that holds SHA-256 hashes. */
function codeDirectory(signature: Buffer): Buffer | undefined {
  if (signature.length < 12 || signature.readUInt32BE(0) !== 0xfade0cc0) return undefined;
  return Array.from({ length: signature.readUInt32BE(8) }, (_, index) =>
    signature.subarray(signature.readUInt32BE(16 + index * 8)),
  ).find((blob) => blob.readUInt32BE(0) === 0xfade0c02 && blob.readUInt8(37) === 2);
}

function coversAll(directory: Buffer, code: Buffer): boolean {
  const hashes = directory.subarray(directory.readUInt32BE(16));
  const pageSize = 2 ** directory.readUInt8(39);
  for (let page = 0; page * pageSize < code.length; page++) {
    const hash = createHash('sha256').update(code.subarray(page * pageSize, (page + 1) * pageSize));
    if (!hash.digest().equals(hashes.subarray(page * 32, (page + 1) * 32))) return false;
  }
  return directory.readUInt32BE(32) === code.length;
}
