import { type Fields, newEntry } from '../clients/write-entry.ts';
import type { Path } from '../formats/path.ts';
import { equal, isEmpty, isMap, type Json, leaves, unique, valueAt, withValue } from '../formats/value.ts';
import type { Edit } from '../store/step.ts';

/** Fields that a client may drop when it saves an entry, for when the dialect is not at hand. */
export const usuallyImplied: string[][] = [['type']];

/** Keys that many clients write into an entry by themselves, or from a switch in their own settings screen. */
export const clientKeys: string[] = [
  'type',
  'transportType',
  'source',
  'name',
  'description',
  'timeout',
  'disabled',
  'enabled',
  'autoApprove',
  'alwaysAllow',
  'tools',
];

/** The fields that mcprig wrote and that have since been changed to something that it does not want. */
export function changedKeys(
  found: Json,
  written: Json,
  wanted: Json | undefined,
  implied: string[][] = [],
): string[][] {
  return leaves(written).filter((path) => {
    const value = valueAt(found, path);
    if (value === undefined && (equal(valueAt(written, path), []) || isImplied(path, valueAt(written, path), implied)))
      return false;
    return !equal(value, valueAt(written, path)) && !equal(value, valueAt(wanted, path));
  });
}

/** The fields that have been added to what mcprig wrote, other than empty ones and those under the `ignored` keys. */
export function addedKeys(found: Json, written: Json, ignored: string[]): string[][] {
  return (isMap(written) ? leaves(found) : []).filter(
    (path) =>
      valueAt(written, path) === undefined && !isEmpty(valueAt(found, path)) && !ignored.includes(path[0] as string),
  );
}

/**
 * An entry with our fields set, and all else as the user has it. A field that we no longer want is taken out; a variable
 * or header gets back the value that it had in the `original` entry.
 */
export function merged(found: Json | undefined, fields: Fields, written: Json | undefined, original?: Json): Json {
  if (!isMap(found)) return newEntry(fields);
  let entry: Json = found;
  const dropped = leaves(written).filter((path) => valueAt(fields.value, path) === undefined);
  for (const path of [...dropped, ...fields.absent]) {
    const isHarmless = path.at(-1) === 'type' && valueAt(found, path) === 'stdio' && fields.implied.length > 0;
    const was = path.length > 1 && dropped.includes(path) ? valueAt(original, path) : undefined;
    if (valueAt(entry, path) === undefined || isHarmless) continue;
    entry = was === undefined ? without(entry, path) : (withValue(entry, path, was) as Json);
  }
  for (const path of leaves(fields.value)) {
    const [value, now] = [valueAt(fields.value, path), valueAt(entry, path)];
    const isNeedless = valueAt(found, path) === undefined && isImplied(path, value, fields.implied);
    if (!isNeedless && !equal(value, now)) entry = withValue(entry, path, value) as Json;
  }
  const lostSeed = dropped.some(([key]) => Object.hasOwn(fields.seed, key as string));
  if ((written !== undefined && !lostSeed) || equal(entry, found)) return entry;
  return { ...fields.seed, ...(entry as object) };
}

/** An adopted entry with our changes taken back. What the user changed since stays. */
export function restored(found: Json, written: Json, first: { before?: Json; after?: Json }): Json | undefined {
  const { before, after } = first;
  if (!isMap(found) || !isMap(before)) return before;
  const touched = [...leaves(before), ...leaves(after)].filter((path) =>
    equal(valueAt(found, path), valueAt(after, path)),
  );
  let entry: Json = found;
  for (const path of [...leaves(written), ...touched]) {
    const original = valueAt(before, path);
    if (equal(valueAt(entry, path), original)) continue;
    entry = original === undefined ? without(entry, path) : (withValue(entry, path, original) as Json);
  }
  const empties = Object.entries(before).filter(
    ([key, value]) => equal(value, {}) && !equal(valueAt(after, [key]), {}),
  );
  return { ...Object.fromEntries(empties), ...(entry as object) };
}

/** The fewest edits from one value to another, so that the rest of an entry keeps its bytes. */
export function editsBetween(path: Path, before: Json | undefined, after: Json | undefined): Edit[] {
  if (equal(before, after)) return [];
  if (!isMap(before) || !isMap(after)) return [{ path, before, after }];
  return unique([...Object.keys(after), ...Object.keys(before)]).flatMap((key) => {
    const [was, now] = [valueAt(before, [key]), valueAt(after, [key])];
    // Fill a new map key by key, so that it is recorded as created by mcprig and removed once it is empty.
    const isNewMap = was === undefined && isMap(now) && leaves(now).length > 0;
    return editsBetween([...path, key], isNewMap ? {} : was, now);
  });
}

/** Turns one list into another item by item, which keeps the comments between them. Undefined where items repeat or move. */
export function itemEdits(path: Path, before: Json | undefined, after: Json | undefined): Edit[] | undefined {
  const isPlain = (list: Json | undefined): list is string[] =>
    Array.isArray(list) && list.every((item, at) => typeof item === 'string' && list.indexOf(item) === at);
  if (!isPlain(before) || !isPlain(after)) return undefined;
  const kept = before.filter((item) => after.includes(item));
  if (
    kept.length === 0 ||
    !equal(
      kept,
      after.filter((item) => kept.includes(item)),
    )
  )
    return undefined;
  return [
    ...before.flatMap((item) =>
      kept.includes(item) ? [] : [{ path: [...path, { like: [item] }], before: item, after: undefined }],
    ),
    ...after.flatMap((item, at) =>
      kept.includes(item) ? [] : [{ path: [...path, { like: [item], at }], before: undefined, after: item }],
    ),
  ];
}

/** A copy without the value at `path`, and without the maps that only held it. */
export function without(entry: Json, path: string[]): Json {
  const result = withValue(entry, path, undefined) as Json;
  const parent = path.slice(0, -1);
  return parent.length > 0 && isEmpty(valueAt(result, parent)) ? without(result, parent) : result;
}

function isImplied(path: string[], value: Json | undefined, implied: string[][]): boolean {
  return implied.some((other) => equal(other, path)) && (!Array.isArray(value) || value.length === 0);
}
