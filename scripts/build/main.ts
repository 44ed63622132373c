// Builds dist/mcprig for this machine. With --bundle, stops at the npm package's files.
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildBinary } from './binary.ts';
import { bundle, bundleLibrary, bundlePath, root } from './bundle.ts';
import { buildChunks } from './chunks.ts';

const [chunks] = await Promise.all([buildChunks(), bundleLibrary()]);
await bundle(chunks);

if (!process.argv.includes('--bundle')) {
  const platform = process.platform === 'win32' ? 'win' : process.platform === 'darwin' ? 'macos' : 'linux';
  const suffix = platform === 'win' ? '.exe' : '';
  const output = join(root, 'dist', `mcprig${suffix}`);
  const stamp = join(root, 'dist', '.built-from');
  const builders = readdirSync(import.meta.dirname).map((name) => join(import.meta.dirname, name));
  const inputs = [bundlePath, ...builders].map((file) => readFileSync(file, 'utf8'));
  const builtFrom = [process.version, ...inputs].join('\n');
  if (!existsSync(output) || !existsSync(stamp) || readFileSync(stamp, 'utf8') !== builtFrom) {
    // Renamed into place, because a running binary cannot be overwritten.
    const staged = join(root, 'dist', `staged${suffix}`);
    await buildBinary(chunks, { platform, arch: process.arch, output: staged });
    renameSync(staged, output);
    writeFileSync(stamp, builtFrom);
  }
}
