import { isBuiltin } from 'node:module';
import type { Plugin } from 'esbuild';

/** commander and `which` require these as they load, for functions that mcprig does not call. They load on first use. */
const deferred = /^node:(?:child_process|fs\/promises)$/;

/**
 * Links Node's own modules so that a start loads less; no library's code changes. For each `import` of a built-in, esbuild
 * would copy all its properties, so one module for each built-in picks the names in use.
 */
export const linkBuiltins: Plugin = {
  name: 'link-builtins',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[^.]/ }, ({ path, kind, namespace }) => {
      if (!isBuiltin(path) || namespace !== 'file') return undefined;
      if (kind === 'import-statement') return { path: path.replace(/^(?:node:)?/, 'node:'), namespace: 'builtin' };
      return kind === 'require-call' && deferred.test(path) ? { path, namespace: 'deferred' } : undefined;
    });
    onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: [
        `const builtin = require('${path}'), pick = (name) => builtin[name];`,
        'export default builtin;',
        ...Object.keys(process.getBuiltinModule(path) ?? {}).map(
          (name) => `export const ${name} = /* @__PURE__ */ pick('${name}');`,
        ),
      ].join('\n'),
    }));
    onLoad({ filter: /./, namespace: 'deferred' }, ({ path }) => ({
      contents: `module.exports = new Proxy({}, { get: (_, name) => require('${path}')[name] });`,
    }));
  },
};
