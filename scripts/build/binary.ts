import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import type { Chunks } from './chunks.ts';
import { writeCodeCaches } from './code-cache.ts';
import { engineName, writeEngine } from './model-runtime.ts';

export interface BinaryTarget {
  platform: 'linux' | 'macos' | 'win';
  arch: string;
  output: string;
  /** The target's Node executable, for a cross build. */
  runtime?: string;
}

/** Embeds the program in a Node executable. pkg's CLI would download one; its internal builder takes ours. */
export async function buildBinary(chunks: Chunks, { runtime, ...target }: BinaryTarget): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'mcprig-binary-'));
  try {
    const entry = join(folder, 'entry.cjs');
    await build({ entryPoints: [join(import.meta.dirname, 'loader.ts')], outfile: entry, bundle: true, format: 'cjs' });
    const names = Object.keys(chunks);
    for (const [name, source] of Object.entries(chunks)) writeFileSync(join(folder, name), source);
    // A code cache fits only the platform that made it.
    const caches = runtime ? [] : writeCodeCaches(folder, names);
    const assets = Object.fromEntries([...names, ...caches].map((name) => [name, join(folder, name)]));
    const require = createRequire(import.meta.url);
    require('@yao-pkg/pkg');
    await require('@yao-pkg/pkg/lib-es5/sea.js').default(entry, {
      targets: [{ nodeRange: `node${process.versions.node}`, ...target }],
      useLocalNode: true,
      nodePath: runtime ?? process.execPath,
      signature: true,
      seaConfig: {
        disableExperimentalSEAWarning: true,
        // The first flag spares a short command its garbage collections. Node must neither read our arguments nor obey NODE_OPTIONS.
        execArgv: ['--min-semi-space-size=8', '--'],
        execArgvExtension: 'none',
        assets: { ...assets, [engineName]: writeEngine() },
      },
    });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
