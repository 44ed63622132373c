import type { Json, JsonMap } from '../formats/value.ts';
import { isMap, unique, uniqueBy, valueAt } from '../formats/value.ts';
import { printable } from '../formats/words.ts';
import type { Tool } from './listing.ts';
import { listProperties } from './schema-faults.ts';

// A tool's arguments, as far as its input schema declares them.

export interface Parameter {
  name: string;
  schema: Json;
  isRequired: boolean;
}

const MAX_DEPTH = 4;

/** The properties of the root schema, and of the schemas that it references or combines. */
export function listParameters(root: Json | undefined): Parameter[] {
  const required = [valueAt(root, ['required'])].flat();
  const all = expandSchema(root, root).flatMap(listProperties);
  return uniqueBy(all, ([name]) => name).map(([name, schema]) => ({
    name,
    schema,
    isRequired: required.includes(name),
  }));
}

/** A schema with all that it refers to or combines. */
function expandSchema(schema: Json | undefined, root: Json | undefined, depth = 0): JsonMap[] {
  if (!isMap(schema) || depth > MAX_DEPTH) return [];
  const pointer =
    typeof schema.$ref === 'string' && schema.$ref.startsWith('#/') ? schema.$ref.slice(2).split('/') : undefined;
  const inner = [pointer && valueAt(root, pointer), ...['anyOf', 'oneOf', 'allOf'].flatMap((key) => schema[key] ?? [])];
  return [schema, ...inner.slice(0, 16).flatMap((each) => expandSchema(each, root, depth + 1))];
}

/** The types that a schema accepts. Empty if it accepts any type. */
export function listTypes(schema: Json | undefined, root: Json | undefined): string[] {
  const typeOf = (value: Json): string => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
  return unique(
    expandSchema(schema, root).flatMap((each) =>
      each.type === undefined ? valuesIn(each).map(typeOf) : [each.type].flat().map(String),
    ),
  );
}

/** The values that a schema allows, if it restricts them with `enum` or `const`. */
export function listChoices(schema: Json | undefined, root: Json | undefined): Json[] | undefined {
  const typed = expandSchema(schema, root).filter(
    (each) => each.type !== 'null' && (each.type !== undefined || valuesIn(each).length > 0),
  );
  return typed.length > 0 && typed.every((each) => valuesIn(each).length > 0) ? typed.flatMap(valuesIn) : undefined;
}

export function findItemSchema(schema: Json | undefined, root: Json | undefined): Json | undefined {
  return expandSchema(schema, root).find(({ items }) => items !== undefined)?.items;
}

function valuesIn(schema: JsonMap): Json[] {
  return Array.isArray(schema.enum) ? schema.enum : schema.const === undefined ? [] : [schema.const];
}

/** As in `search(query: string, limit?: integer)`. */
export function formatSignature({ name, inputSchema: root }: Tool): string {
  const typeText = (schema: Json | undefined, isItem = false): string => {
    const choices = listChoices(schema, root);
    if (choices && choices.length <= 6) return choices.map((each) => JSON.stringify(each)).join('|');
    const spell = (type: string): string => {
      const item = type === 'array' && !isItem ? typeText(findItemSchema(schema, root), true) : undefined;
      return item === undefined ? type : item.includes('|') ? `(${item})[]` : `${item}[]`;
    };
    return listTypes(schema, root).map(spell).join('|') || 'any';
  };
  const parameters = listParameters(root).map(
    (each) => `${each.name}${each.isRequired ? '' : '?'}: ${typeText(each.schema)}`,
  );
  return printable(`${name}(${parameters.join(', ')})`, 600);
}
