import type { Worker } from 'node:worker_threads';
import { Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { reinstall } from './model-files.ts';

export interface Embedder {
  embed(text: string): Promise<Int8Array>;
  /** Frees the model's memory. A later `embed` loads it again. */
  unload(): void;
}

interface Thread {
  worker: Worker;
  waiting: PromiseWithResolvers<Int8Array>[];
}

/** The model, loaded by the first text. After a failure the next text loads it afresh, so a repair needs no restart. */
export function lazyEmbedder(host: Host): Embedder {
  let current: Thread | undefined;

  const end = (thread: Thread, cause: string): void => {
    if (current === thread) current = undefined;
    const failure = new Failure('memory', `The embedding model failed: ${cause}.`, reinstall);
    for (const { reject } of thread.waiting.splice(0)) reject(failure);
    void thread.worker.terminate();
  };
  const watch = (worker: Worker): Thread => {
    const thread: Thread = { worker, waiting: [] };
    worker.on('message', (vector: Int8Array) => {
      thread.waiting.shift()?.resolve(vector);
      if (thread.waiting.length === 0) worker.unref(); // An idle model must not keep the process alive.
    });
    worker.on('error', (error: Error) => end(thread, error.message ?? String(error)));
    worker.on('exit', () => end(thread, 'its thread ended'));
    return thread;
  };

  return {
    async embed(text) {
      const { startThread } = await import('./model-engine.ts');
      current ??= watch(startThread(host));
      const answer = Promise.withResolvers<Int8Array>();
      current.waiting.push(answer);
      current.worker.ref();
      current.worker.postMessage(text);
      return answer.promise;
    },
    unload: () => current && end(current, 'it was unloaded'),
  };
}

/** Throws unless the installed files load and run. */
export async function tryModel(host: Host): Promise<void> {
  const embedder = lazyEmbedder(host);
  await embedder.embed('A trial.').finally(embedder.unload);
}
