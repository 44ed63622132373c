// The binary's entry point: loads the chunks of chunks.ts from the executable's assets, each on first use.
import { runChunks } from './load-chunks.ts';

const { getAssetKeys, getRawAsset } = process.getBuiltinModule('node:sea');
const { Script } = process.getBuiltinModule('node:vm');

const assets = new Set(getAssetKeys());

function bytesOf(name: string): Buffer {
  return Buffer.from(getRawAsset(name));
}

runChunks(
  (name) => {
    const cachedData = assets.has(`${name}.cache`) ? bytesOf(`${name}.cache`) : undefined;
    return assets.has(name) ? new Script(bytesOf(name).toString(), { filename: name, cachedData }) : undefined;
  },
  require,
  __filename,
);
