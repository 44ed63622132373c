import type { Script } from 'node:vm';

/** Runs the program of chunks.ts. `scriptOf` gives a chunk's script, and undefined for a name that is no chunk's. */
export function runChunks(
  scriptOf: (name: string) => Script | undefined,
  builtin: (name: string) => unknown,
  ownPath: string,
): void {
  const modules = new Map<string, unknown>();
  const load = (name: string): unknown => {
    if (modules.has(name)) return modules.get(name);
    const script = scriptOf(name);
    const exports = script ? {} : builtin(name);
    modules.set(name, exports);
    script?.runInThisContext()(exports, load, ownPath);
    return exports;
  };
  load('./main.js');
}
