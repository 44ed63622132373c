import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { build, type Metafile } from 'esbuild';
import { rolldown } from 'rolldown';
import { bundling, root } from './bundle.ts';

/** The source of each chunk, by the name that `require` gets. */
export type Chunks = Record<string, string>;

/** The modules that each kind of start loads by `import()`. */
const starts = {
  launcher: ['src/main.ts', 'src/launch/run.ts', 'src/launch/wrapper.ts'],
  bridge: ['src/bridge/start.ts', 'src/bridge/serve.ts'],
  setup: ['src/cli/program.ts', 'src/cli/commands/add.ts', 'src/cli/commands/setup.ts', 'src/pipeline/preview.ts'],
};

/**
 * Splits the program at each `import()`, so that a command reads only its own code. Each piece costs time to load and
 * to call into, so those that the common starts need are joined again.
 */
export async function buildChunks(): Promise<Chunks> {
  const pieces = realpathSync(mkdtempSync(join(tmpdir(), 'mcprig-pieces-')));
  try {
    return await splitAndJoin(pieces);
  } finally {
    rmSync(pieces, { recursive: true, force: true });
  }
}

async function splitAndJoin(pieces: string): Promise<Chunks> {
  const { metafile } = await build({
    ...bundling,
    format: 'esm',
    splitting: true,
    metafile: true,
    absWorkingDir: root,
    outdir: pieces,
  });
  const [launcher, bridge, setup] = [starts.launcher, starts.bridge, starts.setup].map((entries) =>
    loadedBy(metafile, entries),
  ) as [Set<string>, Set<string>, Set<string>];
  const groupOf = (piece: string): string | null =>
    launcher.has(piece) ? 'launcher' : setup.has(piece) ? (bridge.has(piece) ? 'shared' : 'setup') : null;
  const joiner = await rolldown({
    input: join(pieces, 'main.js'),
    platform: 'node',
    external: isBuiltin,
    preserveEntrySignatures: false,
    logLevel: 'silent',
  });
  const { output } = await joiner.generate({
    // A single executable runs only CommonJS.
    format: 'cjs',
    dynamicImportInCjs: false,
    strict: true,
    minify: bundling.minify,
    codeSplitting: { includeDependenciesRecursively: false, groups: [{ name: groupOf }] },
  });
  return Object.fromEntries(
    output.flatMap((chunk) =>
      chunk.type === 'chunk' ? [[`./${chunk.fileName}`, `(function(exports,require,__filename){${chunk.code}})`]] : [],
    ),
  );
}

/** The pieces that these source files are in, and all that those import statically. */
function loadedBy({ outputs }: Metafile, entries: string[]): Set<string> {
  const pieces = new Set(
    entries.map((entry) => {
      const piece = Object.keys(outputs).find((name) => outputs[name]?.entryPoint === entry);
      if (!piece)
        throw new Error(
          `Nothing loads ${entry} by import(). Correct the list in ${relative(root, import.meta.filename)}.`,
        );
      return piece;
    }),
  );
  for (const piece of pieces)
    for (const { kind, path } of outputs[piece]?.imports ?? []) if (kind === 'import-statement') pieces.add(path);
  return new Set([...pieces].map((piece) => resolve(root, piece)));
}
