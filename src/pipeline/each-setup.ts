import { failedIn, type Staged, toDiagnostic } from '../host/diagnostic.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';

/** Runs a stage for each setup in turn. A setup that fails is left out, and the others continue. */
export async function eachSetup<From extends SetupRequest, To>(
  items: From[],
  stage: (item: From) => Promise<Staged<To>>,
): Promise<Staged<To[]>> {
  const results: Staged<To | undefined>[] = [];
  for (const item of items) {
    const subject = { setup: item.setup.id };
    const result = await Promise.resolve(item)
      .then(stage)
      .catch((error) => ({ value: undefined, diagnostics: [toDiagnostic(error, subject)] }));
    results.push(failedIn(result.diagnostics)(subject) ? { ...result, value: undefined } : result);
  }
  return {
    value: results.flatMap(({ value }) => (value ? [value] : [])),
    diagnostics: results.flatMap(({ diagnostics }) => diagnostics),
  };
}
