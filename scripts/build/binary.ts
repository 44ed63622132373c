import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { writeChunks } from './chunks.ts';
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
export async function buildBinary({ runtime, ...target }: BinaryTarget): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'mcprig-binary-'));
  try {
    const entry = join(folder, 'entry.cjs');
    await build({ entryPoints: [join(import.meta.dirname, 'loader.ts')], outfile: entry, bundle: true, format: 'cjs' });
    const chunks = await writeChunks(folder);
    // A code cache fits only the platform that made it.
    if (!runtime) writeCodeCaches(folder, chunks);
    const names = [...chunks, ...(runtime ? [] : chunks.map((name) => `${name}.cache`))];
    const assets = Object.fromEntries(names.map((name) => [`./${name}`, join(folder, name)]));
    const require = createRequire(import.meta.url);
    require('@yao-pkg/pkg');
    await require('@yao-pkg/pkg/lib-es5/sea.js').default(entry, {
      targets: [{ nodeRange: `node${process.versions.node}`, ...target }],
      useLocalNode: true,
      nodePath: runtime ?? process.execPath,
      signature: true,
      seaConfig: {
        disableExperimentalSEAWarning: true,
        // The larger young heap spares a command several collections. Node must neither read our arguments nor obey NODE_OPTIONS.
        execArgv: ['--min-semi-space-size=8', '--'],
        execArgvExtension: 'none',
        assets: { ...assets, [engineName]: writeEngine() },
      },
    });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
