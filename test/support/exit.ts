import { expect } from 'vitest';

/** Fails the test with a finished program's output unless it exited with `code`. */
export function expectExit(code, result) {
  expect(result.code, result.output).toBe(code);
}
