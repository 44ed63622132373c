import type { SchemaFault } from '../clients/tool-rules.ts';
import type { Json } from '../formats/value.ts';
import { isMap, valueAt } from '../formats/value.ts';
import { memoize } from '../host/memo.ts';
import type { Tool } from './listing.ts';

const MAX_DEPTH = 64;
const types = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
const combinators = ['anyOf', 'oneOf', 'allOf'];

/** The faults of a tool's schemas, each with its description. */
export const findSchemaFaults: (tool: Tool) => Map<SchemaFault, string> = memoize(
  ({ inputSchema, outputSchema }: Tool) => {
    const faults = new Map<SchemaFault, string>();
    const root = isMap(inputSchema) ? inputSchema : {};
    if (root.type !== 'object') faults.set('untyped-root', 'its input schema lacks "type": "object"');
    const combinator = combinators.find((key) => key in root);
    if (combinator) faults.set('root-combinator', `its input schema has ${combinator} at its root`);
    if (outputSchema !== undefined && valueAt(outputSchema, ['type']) !== 'object')
      faults.set('array-output', 'its output schema is not of type object');
    for (const [name, schema] of listProperties(root)) {
      if (typeof schema === 'boolean')
        faults.set('boolean-property', `the schema of its argument ${name} is ${schema}`);
      if (!/^[\w.-]{1,64}$/.test(name)) faults.set('property-name', `it has an argument named "${name.slice(0, 70)}"`);
    }

    const visit = (schema: Json | undefined, depth: number): void => {
      if (!isMap(schema) || depth > MAX_DEPTH) return;
      const own = [schema.type ?? []].flat();
      const unknown = own.find((type) => !types.includes(type as string));
      if (unknown !== undefined)
        faults.set('unknown-type', `its schema has the type ${JSON.stringify(unknown).slice(0, 40)}`);
      if (typeof schema.required === 'boolean')
        faults.set('required-flag', `its schema has "required": ${schema.required}, not a list`);
      const bound = ['exclusiveMinimum', 'exclusiveMaximum'].find((key) => typeof schema[key] === 'boolean');
      if (bound) faults.set('boolean-bound', `its schema has "${bound}": ${schema[bound]}, not a number`);
      if (own.includes('array') && !('items' in schema))
        faults.set('no-items', 'its schema has an array with no "items"');
      const named = ['properties', '$defs', 'definitions'].flatMap((key) =>
        isMap(schema[key]) ? Object.values(schema[key]) : [],
      );
      const unnamed = ['items', 'additionalProperties', ...combinators].flatMap((key) => schema[key] ?? []);
      for (const inner of [...named, ...unnamed]) visit(inner, depth + 1);
    };
    visit(root, 0);
    return faults;
  },
);

export function listProperties(schema: Json | undefined): [name: string, schema: Json][] {
  const properties = valueAt(schema, ['properties']);
  return Object.entries(isMap(properties) ? properties : {});
}
