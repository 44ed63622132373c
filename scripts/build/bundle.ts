import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type BuildOptions, build } from 'esbuild';
import { linkBuiltins } from './builtins.ts';
import type { Chunks } from './chunks.ts';
import { modelRuntime, writeEngine } from './model-runtime.ts';

export const root: string = join(import.meta.dirname, '..', '..');
export const bundlePath: string = join(root, 'dist', 'mcprig.cjs');

/** Writes the npm package's command. It is one file, so that it can copy itself, and holds each chunk as text. */
export async function bundle(chunks: Chunks): Promise<void> {
  const { outputFiles } = await build({
    entryPoints: [join(import.meta.dirname, 'npm-loader.ts')],
    bundle: true,
    platform: 'node',
    write: false,
    ...asCommonJs,
  });
  // One character outside ASCII would make Node hold the whole file in two bytes a character.
  const text = JSON.stringify(chunks).replace(
    /[^ -~]/g,
    (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  // `--` keeps Node from acting on an `--env-file` argument that is meant for us.
  const lines = ['#!/usr/bin/env -S node --', `const chunks = ${text};`, outputFiles?.[0]?.text];
  mkdirSync(dirname(bundlePath), { recursive: true });
  writeFileSync(bundlePath, lines.join('\n'));
  chmodSync(bundlePath, 0o755);
  writeEngine();
}

/** Writes the npm package's library, which `import` and `require` both load, and its types. */
export async function bundleLibrary(): Promise<void> {
  const entry = join(root, 'src', 'library', 'library.ts');
  await build({ ...bundling, ...asCommonJs, entryPoints: [entry], outfile: join(root, 'dist', 'library.cjs') });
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
  execFileSync(process.execPath, [tsc, ...flags, entry, join(entry, '../types.ts'), join(entry, '../manifest.ts')], {
    stdio: ['ignore', 2, 2],
  });
  // The package ships one declaration file: the types, followed by the functions.
  const parts = ['manifest.d.ts', 'types.d.ts', 'library.d.ts'].map((name) => join(root, 'dist', name));
  const declarations = parts.map((file) =>
    readFileSync(file, 'utf8').replaceAll(/^.* from '\.\/(?:types|manifest)\.ts';\n/gm, ''),
  );
  writeFileSync(join(root, 'dist', 'library.d.cts'), declarations.join(''));
  for (const file of parts) rmSync(file);
}

const asCommonJs = { format: 'cjs', supported: { 'dynamic-import': false } } satisfies BuildOptions;

/** Shared by the command's chunks and the library. */
export const bundling = {
  entryPoints: [join(root, 'src', 'main.ts')],
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  plugins: [linkBuiltins, modelRuntime()],
  logLevel: 'warning',
} satisfies BuildOptions;
