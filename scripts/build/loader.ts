// The binary's entry point: loads the chunks of chunks.ts from the executable's assets, each on first use.
const { getAssetKeys, getRawAsset } = process.getBuiltinModule('node:sea');
const { Script } = process.getBuiltinModule('node:vm');

const assets = new Set(getAssetKeys());
const modules = new Map<string, { exports?: unknown }>();

function load(name: string): unknown {
  if (!assets.has(name)) return require(name);
  let module = modules.get(name);
  if (!module) {
    module = {};
    modules.set(name, module);
    const cachedData = assets.has(`${name}.cache`) ? bytesOf(`${name}.cache`) : undefined;
    new Script(bytesOf(name).toString(), { filename: name, cachedData }).runInThisContext()(module, load, __filename);
  }
  return module.exports;
}

function bytesOf(name: string): Buffer {
  return Buffer.from(getRawAsset(name));
}

// With nothing left to do, this spares Node from taking the heap apart before it exits.
process.on('beforeExit', () => {
  // Another listener may start more work.
  if (process.listenerCount('beforeExit') === 1) process.exit();
});
load('./main.js');
