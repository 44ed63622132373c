// Runs the model, in a thread of its own so that the server keeps answering. It is bundled apart from the program.

import { parentPort, workerData } from 'node:worker_threads';
import { gunzipSync } from 'node:zlib';
import { Tokenizer } from '@huggingface/tokenizers';
import { env, InferenceSession, Tensor } from 'onnxruntime-web/wasm';
import { DIMENSIONS, quantize } from './vector.ts';

export type ThreadData = Record<'engine' | 'weights' | 'tokenizer' | 'tokenizerConfig', Uint8Array>;

// The model takes 256 tokens, two of which mark the ends. A longer text gets a vector for each window, up to a number
// that keeps `store` within a few seconds.
const WINDOW_TOKENS = 254;
const WINDOWS = 16;

async function main({ engine, weights, ...files }: ThreadData): Promise<void> {
  env.wasm.numThreads = 1;
  env.wasm.wasmBinary = gunzipSync(engine);
  const parse = (bytes: Uint8Array): object => JSON.parse(new TextDecoder().decode(bytes));
  const tokenizer = new Tokenizer(parse(files.tokenizer), parse(files.tokenizerConfig));
  const session = await InferenceSession.create(weights);

  // One text at a time, so that the answers come in the order of the questions.
  let last = Promise.resolve();
  parentPort?.on('message', (text: string) => {
    last = last.then(async () => parentPort?.postMessage(await embed(session, tokenizer.encode(text).ids)));
  });
}

async function embed(session: InferenceSession, [first = 0, ...tokens]: number[]): Promise<Int8Array> {
  const last = tokens.pop() ?? 0;
  const count = Math.min(WINDOWS, Math.ceil(tokens.length / WINDOW_TOKENS) || 1);
  // Windows of equal length, since a few left-over words would match queries that the text is not about.
  const width = Math.min(WINDOW_TOKENS, Math.ceil(tokens.length / count));
  const vectors = new Int8Array(count * DIMENSIONS);
  for (let window = 0; window < count; window++) {
    const ids = [first, ...tokens.slice(window * width, (window + 1) * width), last];
    const tensor = (values: number[]): Tensor =>
      new Tensor('int64', BigInt64Array.from(values, BigInt), [1, ids.length]);
    const { last_hidden_state: states } = await session.run({
      input_ids: tensor(ids),
      attention_mask: tensor(ids.map(() => 1)),
      token_type_ids: tensor(ids.map(() => 0)),
    });
    // A text's vector is the mean of its tokens', and only its direction counts.
    const sum = new Array<number>(DIMENSIONS).fill(0);
    for (const [at, value] of ((states as Tensor).data as Float32Array).entries()) {
      sum[at % DIMENSIONS] = (sum[at % DIMENSIONS] as number) + value;
    }
    vectors.set(quantize(sum), window * DIMENSIONS);
  }
  return vectors;
}

// A rejection ends the thread, and reaches embedder.ts as its error.
void main(workerData);
