import * as z from 'zod/mini';
import { isMap } from '../formats/value.ts';

// What stored files must have before mcprig relies on them. Keys that are not named here are kept as they are.

const map = z.custom(isMap);
const list = z.custom(Array.isArray);
const value = z.custom((each) => each !== undefined);
const text = z.string();

export const stateShape = z.object({
  setups: z.optional(
    z.array(
      z.object({
        id: text,
        scope: text,
        folder: text,
        manifest: map,
        launchers: map,
        named: list,
        skipped: list,
        excluded: list,
      }),
    ),
  ),
  receipts: z.optional(
    z.array(
      z.object({
        kind: text,
        name: text,
        place: z.object({ file: text, format: text }),
        path: list,
        value,
        owners: z.array(z.object({ setup: text, client: text })),
      }),
    ),
  ),
  history: z.optional(z.array(z.object({ id: text, needs: list }))),
  created: z.optional(z.record(text, z.object({ containers: list }))),
  ignored: z.optional(map),
});

export const journalShape = z.object({
  steps: z.array(
    z.object({ step: z.object({ place: z.object({ file: text }), edits: list, clients: list }), patches: list }),
  ),
  setups: list,
  created: map,
});

export const parkedShape = z.object({ name: text, place: z.object({ file: text }), path: list, clients: list });

export const lockShape = z.object({
  version: z.literal(1),
  owned: z.record(
    text,
    z.array(z.object({ file: text, clients: list, path: z.array(value).check(z.minLength(1)), value })),
  ),
});

export const packRecordShape = z.object({ name: text, url: text, files: map });
