import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build, transform } from 'esbuild';
import { bundling } from './bundle.ts';

/**
 * Splits the program at each `import()`, so that a command reads and compiles only its own code.
 * Writes the chunks, and their code caches if `cached`, into a folder. Returns the files by their asset names.
 */
export async function writeChunks(folder: string, cached: boolean): Promise<Record<string, string>> {
  const assets: Record<string, string> = {};
  const add = (name: string, content: string | Buffer): void => {
    assets[`./${name}`] = join(folder, name);
    writeFileSync(join(folder, name), content);
  };
  // esbuild splits only ES modules, and a single executable runs only CommonJS.
  const { outputFiles } = await build({
    ...bundling,
    format: 'esm',
    splitting: true,
    outdir: folder,
    write: false,
  });
  for (const { path, text } of outputFiles) {
    const { code } = await transform(text, {
      format: 'cjs',
      minify: bundling.minify,
      supported: { 'dynamic-import': false },
    });
    const source = `(function(module,require,__filename){"use strict";${code}})`;
    add(basename(path), source);
    if (cached) add(`${basename(path)}.cache`, fullCodeCache(source, basename(path)));
  }
  return assets;
}

/** Node's own `useCodeCache` holds only the top level, and leaves every function to be compiled at each start. */
function fullCodeCache(source: string, filename: string): Buffer {
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename });
  // V8 refuses a cache that was saved under other flags than it runs with.
  setFlagsFromString('--lazy');
  return script.createCachedData();
}
