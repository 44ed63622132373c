import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { type BuildOptions, build } from 'esbuild';
import { modelRuntime, writeEngine } from './model-runtime.ts';
import { plugins } from './plugins.ts';

export const root: string = join(import.meta.dirname, '..', '..');
export const bundlePath: string = join(root, 'dist', 'mcprig.cjs');

/** Writes the one CommonJS file that the npm package ships. */
export async function bundle(): Promise<void> {
  await build({
    ...bundling,
    outfile: bundlePath,
    format: 'cjs',
    target: 'node20',
    supported: { 'dynamic-import': false },
    // `--` keeps Node from acting on an `--env-file` argument that is meant for us.
    banner: { js: '#!/usr/bin/env -S node --' },
  });
  chmodSync(bundlePath, 0o755);
  writeEngine();
}

/** Shared by the npm bundle and the binary's chunks, so that both are the same program. */
export const bundling = {
  entryPoints: [join(root, 'src', 'main.ts')],
  bundle: true,
  minify: true,
  platform: 'node',
  mainFields: ['module', 'main'],
  plugins: [...plugins, modelRuntime()],
  logLevel: 'warning',
} satisfies BuildOptions;
