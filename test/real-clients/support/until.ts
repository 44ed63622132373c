import { setTimeout as sleep } from 'node:timers/promises';

/** Waits until `isDone()`, or gives up quietly: the caller's assertions say what is missing. */
export async function until(isDone, limit) {
  const deadline = Date.now() + limit;
  while (!(await isDone()) && Date.now() < deadline) await sleep(200);
}
