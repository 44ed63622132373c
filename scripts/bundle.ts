import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

export const root: string = join(import.meta.dirname, '..');
export const bundlePath: string = join(root, 'dist', 'mcprig.cjs');

/** Writes the one CommonJS file that the npm package ships and every binary embeds. */
export async function bundle(): Promise<void> {
  await build({
    entryPoints: [join(root, 'src', 'main.ts')],
    outfile: bundlePath,
    bundle: true,
    minify: true,
    platform: 'node',
    format: 'cjs',
    target: 'node20',
    supported: { 'dynamic-import': false },
    mainFields: ['module', 'main'],
    define: { 'import.meta.url': '__meta.url' },
    // `--` keeps Node from acting on an `--env-file` argument that is meant for us.
    banner: {
      js: '#!/usr/bin/env -S node --\nconst __meta={get url(){return require("node:url").pathToFileURL(__filename).href}};',
    },
    logLevel: 'warning',
  });
  chmodSync(bundlePath, 0o755);
}
