import { execFileSync } from 'node:child_process';
import { chmodSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { type BuildOptions, build } from 'esbuild';
import { modelRuntime, writeEngine } from './model-runtime.ts';
import { plugins } from './plugins.ts';

export const root: string = join(import.meta.dirname, '..', '..');
export const bundlePath: string = join(root, 'dist', 'mcprig.cjs');

/** Writes the npm package's command, as one CommonJS file. */
export async function bundle(): Promise<void> {
  await build({
    ...bundling,
    outfile: bundlePath,
    ...forNode20,
    // `--` keeps Node from acting on an `--env-file` argument that is meant for us.
    banner: { js: '#!/usr/bin/env -S node --' },
  });
  chmodSync(bundlePath, 0o755);
  writeEngine();
}

/** Writes the npm package's library, which `import` and `require` both load, and its types. */
export async function bundleLibrary(): Promise<void> {
  const entry = join(root, 'src', 'api', 'library.ts');
  await build({ ...bundling, ...forNode20, entryPoints: [entry], outfile: join(root, 'dist', 'library.cjs') });
  // The entry file declares all of its public types itself.
  const tsc = join(root, 'node_modules', 'typescript', 'bin', 'tsc');
  const flags = [
    '--ignoreConfig',
    '--declaration',
    '--emitDeclarationOnly',
    '--noCheck',
    '--noResolve',
    '--outDir',
    join(root, 'dist'),
  ];
  execFileSync(process.execPath, [tsc, ...flags, entry], { stdio: ['ignore', 2, 2] });
  renameSync(join(root, 'dist', 'library.d.ts'), join(root, 'dist', 'library.d.cts'));
}

const forNode20 = { format: 'cjs', target: 'node20', supported: { 'dynamic-import': false } } satisfies BuildOptions;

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
