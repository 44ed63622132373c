import type { Fields } from '../clients/dialect.ts';
import type { Path } from '../formats/edit.ts';
import { equal, isMap, type Json, leaves, unique, valueAt, withValue } from '../formats/value.ts';
import type { Edit } from './step.ts';

/** Fields that a client may drop when it saves an entry, for when the dialect is not at hand. */
export const usuallyImplied: string[][] = [['type'], ['args']];

/** The fields that mcprig wrote and that have since been changed to something that it does not want. */
export function handEdited(found: Json, written: Json, wanted: Json | undefined, implied: string[][] = []): string[][] {
  return leaves(written).filter((path) => {
    const value = valueAt(found, path);
    if (value === undefined && isImplied(path, valueAt(written, path), implied)) return false;
    return !equal(value, valueAt(written, path)) && !equal(value, valueAt(wanted, path));
  });
}

/** An entry with our fields set, the fields that we no longer want taken out, and all else as the user has it. */
export function merged(found: Json | undefined, fields: Fields, written: Json | undefined): Json {
  if (!isMap(found)) return { ...fields.value, ...fields.seed };
  let entry: Json | undefined = found;
  const dropped = leaves(written).filter((path) => valueAt(fields.value, path) === undefined);
  for (const path of [...dropped, ...fields.absent]) {
    const isHarmless = path.at(-1) === 'type' && valueAt(found, path) === 'stdio' && fields.implied.length > 0;
    if (valueAt(entry, path) !== undefined && !isHarmless) entry = withValue(entry, path, undefined);
  }
  for (const path of leaves(fields.value)) {
    const value = valueAt(fields.value, path);
    const isNeedless = valueAt(found, path) === undefined && isImplied(path, value, fields.implied);
    if (!isNeedless) entry = withValue(entry, path, value);
  }
  if (written !== undefined || equal(entry, found)) return entry as Json;
  return { ...fields.seed, ...(entry as object) };
}

/** An adopted entry with our changes taken back. What the user changed since stays. */
export function restored(found: Json, written: Json, first: { before?: Json; after?: Json }): Json | undefined {
  if (!isMap(found) || !isMap(first.before)) return first.before;
  const ours = leaves(written).map((path) => JSON.stringify(path));
  const touched = [...leaves(first.before), ...leaves(first.after)].filter((path) =>
    equal(valueAt(found, path), valueAt(first.after, path)),
  );
  let entry: Json | undefined = found;
  for (const key of unique([...ours, ...touched.map((path) => JSON.stringify(path))])) {
    const path = JSON.parse(key) as string[];
    if (!equal(valueAt(entry, path), valueAt(first.before, path)))
      entry = withValue(entry, path, valueAt(first.before, path));
  }
  return entry;
}

/** The fewest edits from one value to another, so that the rest of an entry keeps its bytes. */
export function editsBetween(path: Path, before: Json | undefined, after: Json | undefined): Edit[] {
  if (equal(before, after)) return [];
  if (!isMap(before) || !isMap(after)) return [{ path, before, after }];
  // Additions first: a TOML table or a YAML map must not be empty in between.
  const keys = unique([...Object.keys(after), ...Object.keys(before)]);
  return keys.flatMap((key) => {
    const [was, now] = [valueAt(before, [key]), valueAt(after, [key])];
    // A new map is filled key by key, so that it counts as made by mcprig and goes when it is empty again.
    const isNewMap = was === undefined && isMap(now) && leaves(now).length > 0;
    return editsBetween([...path, key], isNewMap ? {} : was, now);
  });
}

function isImplied(path: string[], value: Json | undefined, implied: string[][]): boolean {
  return implied.some((other) => equal(other, path)) && (!Array.isArray(value) || value.length === 0);
}
