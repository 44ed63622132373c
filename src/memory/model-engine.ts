import { engineName, threadSource } from 'mcprig:model-runtime';
import path from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { exists, MiB, readBytes, realPath } from '../host/read.ts';
import { writePrivate } from '../host/write.ts';
import { modelFiles, modelFolder, readModelFile } from './model-files.ts';
import type { ThreadData } from './model-thread.ts';

/** Starts model-thread.ts on the installed files, whose hashes are checked each time. */
export function startThread(host: Host): Worker {
  const files = Object.entries(modelFiles).map(([role, file]) => [role, readModelFile(host, modelFolder(host), file)]);
  const workerData: ThreadData = { ...Object.fromEntries(files), engine: readEngine(host) };
  // By default V8 also optimises the engine's huge loading functions, which run only once. That doubles the peak memory.
  setFlagsFromString('--wasm-tiering-budget=1000000000');
  // Its output is kept from ours, which belongs to the protocol.
  return new Worker(threadSource, { eval: true, workerData, execArgv: [], stdout: true, stderr: true });
}

/** After `npx`, clients start a lone copy of the bundle, which finds the engine only beside the model. */
export async function keepEngine(host: Host): Promise<void> {
  if (host.self.script) await writePrivate(path.join(modelFolder(host), engineName), readEngine(host));
}

function readEngine(host: Host): Buffer {
  const { script } = host.self;
  if (!script) return Buffer.from(process.getBuiltinModule('node:sea').getRawAsset(engineName));
  const file = [path.dirname(realPath(script)), modelFolder(host)].map((at) => path.join(at, engineName)).find(exists);
  const bytes = file && readBytes(file, 64 * MiB);
  if (bytes) return bytes;
  throw new Failure(
    'memory',
    `This copy of mcprig lacks ${engineName}, which runs the model.`,
    'Run `mcprig memory model install` from the npm package, or use the standalone binary.',
  );
}
