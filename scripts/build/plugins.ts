import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname } from 'node:path';
import type { Plugin } from 'esbuild';

/** Each takes some milliseconds off the start. They change how modules are linked, and no library's code. */
export const plugins: Plugin[] = [importBuiltinsOnce(), separateZodMini()];

/** For each `import` of a built-in, esbuild would copy all its properties. One module for each picks those in use. */
function importBuiltinsOnce(): Plugin {
  return {
    name: 'import-builtins-once',
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /^[^.]/ }, ({ path, kind }) =>
        isBuiltin(path) && kind === 'import-statement'
          ? { path: path.replace(/^(?:node:)?/, 'node:'), namespace: 'builtin' }
          : undefined,
      );
      onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
        contents: [
          `const builtin = require('${path}'), pick = (name) => builtin[name];`,
          'export default builtin;',
          ...Object.keys(process.getBuiltinModule(path) ?? {}).map(
            (name) => `export const ${name} = /* @__PURE__ */ pick('${name}');`,
          ),
        ].join('\n'),
      }));
    },
  };
}

/** Gives zod/mini its own small copy of zod's core. A shared one holds all that the MCP libraries use. */
function separateZodMini(): Plugin {
  return {
    name: 'separate-zod-mini',
    setup({ onResolve, onLoad, resolve }) {
      onResolve({ filter: /^zod\/mini$|^\./ }, async ({ path, importer, namespace, resolveDir, kind }) =>
        // The inner call has no importer, and so passes through.
        (path === 'zod/mini' && importer) || namespace === 'mini'
          ? { ...(await resolve(path, { resolveDir, kind })), namespace: 'mini' }
          : undefined,
      );
      onLoad({ filter: /./, namespace: 'mini' }, ({ path }) => ({
        contents: readFileSync(path),
        resolveDir: dirname(path),
      }));
    },
  };
}
