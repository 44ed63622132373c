import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname } from 'node:path';
import type { Plugin } from 'esbuild';

/** Each takes some milliseconds off the binary's start, and changes no behaviour. */
export const plugins: Plugin[] = [spareBuiltins(), importBuiltinsOnce(), separateZodMini()];

/** Libraries that load a costly built-in for next to nothing get a stand-in. Check these when one is upgraded. */
function spareBuiltins(): Plugin {
  const deferred = (builtin: string): string => `new Proxy({}, { get: (_, name) => require('${builtin}')[name] })`;
  const standIns: Record<string, string> = {
    // For features that mcprig does not call; they now load on first use.
    'commander node:child_process': deferred('node:child_process'),
    'isexe node:fs/promises': deferred('node:fs/promises'),
    'listr2 stream': `{ get Writable() { return require('node:stream').Writable } }`,
    // For task ids and the names of temporary files, which need only differ within the process.
    'listr2 crypto': '{ randomUUID: () => String(++count) }',
    'write-file-atomic node:crypto':
      '{ createHash: () => ({ update() { return this }, digest: () => ({ readUInt32BE: () => ++count }) }) }',
    'write-file-atomic worker_threads': '{ threadId: 0 }',
    // No signal handler can run during its synchronous write, the only one that mcprig calls.
    'write-file-atomic signal-exit': '{ onExit: () => () => {} }',
  };
  return {
    name: 'spare-builtins',
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /^[^.]/ }, ({ path, importer }) => {
        const key = `${/.*node_modules[\\/]([^\\/]+)/.exec(importer)?.[1]} ${path}`;
        return key in standIns ? { path: key, namespace: 'stand-in' } : undefined;
      });
      onLoad({ filter: /./, namespace: 'stand-in' }, ({ path }) => ({
        contents: `let count = 0; module.exports = ${standIns[path]};`,
      }));
    },
  };
}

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
