import type { Script } from 'node:vm';

/** Runs the program of chunks.ts. `scriptOf` gives a chunk's script, and undefined for a name that is no chunk's. */
export function runChunks(scriptOf: (name: string) => Script | undefined, ownPath: string): void {
  const modules = new Map<string, unknown>();
  const load = (name: string): unknown => {
    if (modules.has(name)) return modules.get(name);
    const script = scriptOf(name);
    const exports = script ? {} : process.getBuiltinModule(name);
    modules.set(name, exports);
    script?.runInThisContext()(exports, load, ownPath);
    return exports;
  };
  load('./main.js');
}
