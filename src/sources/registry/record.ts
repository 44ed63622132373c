import { stripVTControlCharacters } from 'node:util';
import * as z from 'zod/mini';
import { type Json, valueAt } from '../../formats/value.ts';

// Published records break their own schema in many ways, so only the fields that mcprig needs are checked.
const text = z.nullish(z.pipe(z.union([z.string(), z.number(), z.boolean()]), z.transform(String)));
const flag = z.nullish(z.boolean());
const plainInput = z.object({
  description: text,
  format: text,
  default: text,
  value: text,
  isRequired: flag,
  isSecret: flag,
  choices: z.nullish(z.array(z.string())),
});
const variables = z.nullish(z.record(z.string(), plainInput));
const input = z.extend(plainInput, { variables, name: text, type: text, valueHint: text });
const inputs = z.nullish(z.array(input));

const server = z.object({
  name: z.string(),
  version: z.string(),
  description: text,
  packages: z.nullish(
    z.array(
      z.object({
        registryType: z.string(),
        identifier: z.string(),
        version: text,
        registryBaseUrl: text,
        runtimeArguments: inputs,
        packageArguments: inputs,
        environmentVariables: inputs,
        transport: z.nullish(z.object({ type: text })),
      }),
    ),
  ),
  remotes: z.nullish(z.array(z.object({ type: text, url: z.string(), headers: inputs, variables }))),
});

/** A `server.json`, with what the registry says of it. */
export type ServerRecord = z.infer<typeof server> & { status?: string; statusMessage?: string };
export type RecordPackage = NonNullable<ServerRecord['packages']>[number];
export type RecordRemote = NonNullable<ServerRecord['remotes']>[number];
export type RecordInput = z.infer<typeof input>;

/** A record as the registry lists it, or a bare `server.json`. A string says what is wrong with it. */
export function readRecord(value: Json | undefined): ServerRecord | string {
  const result = server.safeParse(valueAt(value, ['server']) ?? value);
  if (!result.success) return `its "${result.error.issues[0]?.path.join('.')}" is missing or of the wrong type`;
  const [status, statusMessage] = ['status', 'statusMessage'].map((key) => {
    const found = valueAt(value, ['_meta', 'io.modelcontextprotocol.registry/official', key]) ?? valueAt(value, [key]);
    return typeof found === 'string' ? found : undefined;
  });
  return { ...result.data, status, statusMessage };
}

/** Puts untrusted text on one line, and strips terminal control characters from it. */
export function plainText(words: string | null | undefined): string {
  return stripVTControlCharacters(words ?? '')
    .replaceAll(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ')
    .trim();
}
