import * as z from 'zod/mini';
import { isMap } from '../formats/value.ts';
import { type Failure, usageFailure } from '../host/failure.ts';

// A caller without type checking gets an error that names the argument, and not a TypeError from deep inside.

const texts = z.optional(z.array(z.string()));
const flag = z.optional(z.boolean());
const callback = z.custom((value) => typeof value === 'function');

const options = z.object({
  cwd: z.optional(z.string()),
  env: z.optional(z.custom(isMap)),
  clients: texts,
  secrets: texts,
  inputs: z.optional(z.record(z.string(), z.string())),
  signal: z.optional(z.instanceof(AbortSignal)),
  probe: flag,
  force: flag,
  allowHttp: flag,
  onProgress: z.optional(callback),
});

/** Validates a call's options. They are required if `isWriting`, since such a call needs `consent`. */
export function wrongOptions(given: unknown, isWriting: boolean): Failure | undefined {
  if (isWriting && !isMap(given))
    return usageFailure(
      'This call needs options, with `consent`.',
      'Pass { consent: true }, or a function that is given the plan.',
      'needs-consent',
    );
  const [issue] = options.safeParse(given).error?.issues ?? [];
  return (
    issue &&
    usageFailure(
      issue.path.length > 0
        ? `The option \`${String(issue.path[0])}\` has the wrong type.`
        : 'The options must be an object.',
      'See the types that the package declares.',
    )
  );
}

export function serverNamesFrom(names: unknown): string[] {
  const { data } = z.array(z.string()).check(z.minLength(1)).safeParse(names);
  if (!data)
    throw usageFailure('`remove` takes a list of names.', "Pass at least one, as in remove(['notes'], options).");
  return data;
}
