import path from 'node:path';
import { sha256 } from '../formats/sha256.ts';
import { Failure, interruption } from '../host/failure.ts';
import { type Host, tilde, variable } from '../host/host.ts';
import { fetchFor, networkCause } from '../host/network.ts';
import { exists, MiB, readBytes } from '../host/read.ts';
import { databaseFile } from './database.ts';

export interface ModelFile {
  name: string;
  bytes: number;
  sha256: string;
}

export const modelName = 'Xenova/all-MiniLM-L6-v2';
const REVISION = '751bff37182d3f1213fa05d7196b954e230abad9';
const SILENCE_MS = 60_000;

export const modelFiles = {
  tokenizer: {
    name: 'tokenizer.json',
    bytes: 711_661,
    sha256: 'da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0',
  },
  tokenizerConfig: {
    name: 'tokenizer_config.json',
    bytes: 366,
    sha256: '9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3',
  },
  weights: {
    name: 'onnx/model_quantized.onnx',
    bytes: 22_972_370,
    sha256: 'afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1',
  },
} satisfies Record<string, ModelFile>;

export const reinstall = 'Run `mcprig memory model install` to repair it, or `mcprig memory model remove`.';

export function modelFolder(host: Host): string {
  return path.join(path.dirname(databaseFile(host)), 'model');
}

/** HF_ENDPOINT is how Hugging Face's own clients are pointed at a mirror. */
export function modelHub(host: Host): string {
  return (variable(host, 'HF_ENDPOINT') ?? 'https://huggingface.co').replace(/\/+$/, '');
}

/** Reads a model file and checks its hash. The file may be at its repository path, or at the top of the folder. */
export function readModelFile(host: Host, folder: string, file: ModelFile, fix: string = reinstall): Buffer {
  const flat = path.join(folder, path.basename(file.name));
  const place = exists(flat) ? flat : path.join(folder, file.name);
  const bytes = readBytes(place, 256 * MiB);
  if (!bytes) throw new Failure('memory', `The model's file ${tilde(host, place)} is missing.`, fix);
  return verified(bytes, file, tilde(host, place), fix);
}

export async function downloadModelFile(
  host: Host,
  file: ModelFile,
  onBytes: (count: number) => void,
): Promise<Buffer> {
  const url = `${modelHub(host)}/${modelName}/resolve/${REVISION}/${file.name}`;
  const fix =
    'Nothing was installed. Try again, or name a folder that holds the files: mcprig memory model install FOLDER';
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(new Error(`no data for ${SILENCE_MS / 1000} seconds`)), SILENCE_MS);
  const chunks: Uint8Array[] = [];
  try {
    const response = await fetchFor(host)(url, { signal: AbortSignal.any([host.signal, silence.signal]) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    let size = 0;
    for await (const chunk of response.body ?? []) {
      timer.refresh();
      chunks.push(chunk);
      size += chunk.length;
      if (size > file.bytes) break;
      onBytes(chunk.length);
    }
  } catch (error) {
    if (host.signal.aborted) throw interruption();
    throw new Failure('memory', `${url} could not be downloaded: ${networkCause(error)}.`, fix);
  } finally {
    clearTimeout(timer);
    silence.abort(); // An unread body would keep the process alive.
  }
  return verified(Buffer.concat(chunks), file, url, fix);
}

function verified(bytes: Buffer, file: ModelFile, shown: string, fix: string): Buffer {
  if (sha256(bytes) === file.sha256) return bytes;
  throw new Failure('memory', `${shown} does not have the SHA-256 that mcprig pins for ${modelName}.`, fix);
}
