import { AsyncLocalStorage } from 'node:async_hooks';
import { once } from 'node:events';
import { usageFailure } from '../host/failure.ts';

// mcprig's state lock only excludes other processes, so calls within one process are queued here.

let last: Promise<unknown> = Promise.resolve();
const running = new AsyncLocalStorage<{ isOver: boolean }>();

/** Runs a call once the earlier ones have ended. An abort ends the wait. */
export function inTurn<Result>(call: () => Promise<Result>, signal: unknown): Promise<Result> {
  if (running.getStore()?.isOver === false)
    return Promise.reject(
      usageFailure(
        'A call that writes cannot be made from the callback of another.',
        'Make it once that call has returned.',
      ),
    );
  const earlier = last;
  const turn = { isOver: false };
  const waited = new AbortController();
  const aborted =
    signal instanceof AbortSignal ? [signal.aborted || once(signal, 'abort', { signal: waited.signal })] : [];
  const result = Promise.race([earlier, ...aborted])
    .then(() => running.run(turn, call))
    .finally(() => {
      turn.isOver = true;
      waited.abort();
    });
  last = Promise.allSettled([earlier, result]);
  return result;
}
