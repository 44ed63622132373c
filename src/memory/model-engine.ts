import { engineName, engineSha256, engineVersion, threadSource } from 'mcprig:model-runtime';
import fs from 'node:fs';
import path from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { gzipSync } from 'node:zlib';
import { sha256 } from '../formats/sha256.ts';
import { attempt, Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { runProgram } from '../host/process.ts';
import { exists, MiB, readBytes, realPath } from '../host/read.ts';
import { discard, writePrivate } from '../host/write.ts';
import { modelFiles, modelFolder, readModelFile } from './model-files.ts';
import type { ThreadData } from './model-thread.ts';

/** Starts model-thread.ts on the installed files, whose hashes are checked each time. */
export function startThread(host: Host): Worker {
  const files = Object.entries(modelFiles).map(([role, file]) => [role, readModelFile(host, modelFolder(host), file)]);
  const workerData: ThreadData = { ...Object.fromEntries(files), engine: readEngine(host) };
  // By default V8 also optimises the engine's huge loading functions, which run only once. That doubles the peak memory.
  setFlagsFromString('--wasm-tiering-budget=1000000000');
  // Keep the worker's output off this process's stdout, which carries the MCP protocol.
  return new Worker(threadSource, { eval: true, workerData, execArgv: [], stdout: true, stderr: true });
}

/**
 * The npm package does not include the ONNX engine. This gets the pinned version from `source`, or else with the user's
 * npm, and stores it next to the model.
 */
export async function installEngine(host: Host, source: string | undefined): Promise<void> {
  if (!host.self.script) return;
  const engine = attempt(() => readEngine(host)) ?? gzipSync(await fetchEngine(host, source));
  await writePrivate(path.join(modelFolder(host), engineName), engine);
}

async function fetchEngine(host: Host, source: string | undefined): Promise<Buffer> {
  const [name, archive] = [`onnxruntime-web@${engineVersion}`, `onnxruntime-web-${engineVersion}.tgz`];
  const fix = `Run \`npm pack ${name}\` on a machine with network access, put the archive in a folder with the model's files, then run: mcprig memory model install FOLDER`;
  const scratch = fs.mkdtempSync(path.join(modelFolder(host), 'engine-'));
  try {
    const given = source && readBytes(path.join(source, archive), 256 * MiB);
    if (!given) await runProgram(host, ['npm', 'pack', '--ignore-scripts', name], { cwd: scratch, timeoutMs: 600_000 });
    const bytes = given || readBytes(path.join(scratch, archive), 256 * MiB);
    if (!bytes) throw new Failure('memory', `npm could not fetch ${name}, which runs the model.`, fix);
    const files = await (await import('../formats/archive.ts')).readArchive(bytes, archive, '').catch(() => []);
    const engine = files.find((file) => file.path.endsWith('.wasm') && sha256(file.bytes) === engineSha256);
    if (!engine) throw new Failure('memory', `${archive} lacks the engine with the SHA-256 that mcprig pins.`, fix);
    return engine.bytes;
  } finally {
    discard(scratch);
  }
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
    'Run: mcprig memory model install',
  );
}
