import { nearest } from '../formats/nearest.ts';
import type { Json, JsonMap } from '../formats/value.ts';
import { equal, isMap, valueAt } from '../formats/value.ts';
import { printable } from '../formats/words.ts';
import { attempt, type Failure, usageFailure } from '../host/failure.ts';
import type { Tool } from '../probe/listing.ts';
import { findItemSchema, formatSignature, listChoices, listParameters, listTypes } from '../probe/parameters.ts';

/** What was typed after the tool's name: one JSON object, or the texts by key. */
export type TypedArguments = { json: JsonMap } | { texts: Map<string, string[]> };

/** Needs no schema, so a typing mistake is reported before the server is started. */
export function readTypedArguments(words: string[]): TypedArguments {
  const [first = ''] = words;
  if (/^\s*[{[]/.test(first)) {
    const json = words.length === 1 ? parseExactly(first) : undefined;
    if (isMap(json)) return { json };
    throw usageFailure(
      'The arguments are not one JSON object, or have a number that is too long to be exact.',
      `Put the object in single quotes, as in '{"query": "x"}', or use KEY=VALUE.`,
    );
  }
  const texts = new Map<string, string[]>();
  for (const word of words) {
    const [, key, text = ''] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    if (key === undefined)
      throw usageFailure(
        'An argument has no name.',
        'Write each as KEY=VALUE, with quotes around a value that has spaces.',
      );
    texts.set(key, [...(texts.get(key) ?? []), text]);
  }
  return { texts };
}

/** The arguments of a call, each in the type that the tool's schema asks for. */
export function convertArguments(tool: Tool, typed: TypedArguments): JsonMap {
  const root = tool.inputSchema;
  const parameters = listParameters(root);
  const usage = (cause: string): Failure => usageFailure(printable(cause), `Usage: ${formatSignature(tool)}`);
  const keys = 'json' in typed ? Object.keys(typed.json) : [...typed.texts.keys()];
  const names = parameters.map(({ name }) => name);

  const others = valueAt(root, ['additionalProperties']);
  const isOpen =
    valueAt(root, ['patternProperties']) !== undefined ||
    (others === undefined ? valueAt(root, ['properties']) === undefined && names.length === 0 : others !== false);
  const unknown = isOpen ? undefined : keys.find((key) => !names.includes(key));
  if (unknown !== undefined) throw usage(`${tool.name} has no argument "${unknown}".${suggestion(unknown, names)}`);
  const missing = parameters.filter(({ name, isRequired }) => isRequired && !keys.includes(name));
  if (missing.length > 0) throw usage(`${tool.name} needs ${missing.map(({ name }) => name).join(', ')}.`);
  if ('json' in typed) return typed.json;

  const convert = (key: string, text: string, schema: Json | undefined): Json => {
    const value = asTyped(text, listTypes(schema, root));
    if (value === undefined)
      throw usage(`The value of ${key} is not of the type ${listTypes(schema, root).join(' or ')}.`);
    const choices = listChoices(schema, root);
    if (choices && value !== null && !choices.some((choice) => equal(choice, value)))
      throw usage(`${key} cannot be "${text}".${suggestion(text, choices.map(String))}`);
    return value;
  };
  return Object.fromEntries(
    [...typed.texts].map(([key, texts]) => {
      const schema = parameters.find(({ name }) => name === key)?.schema ?? others;
      const [text = ''] = texts;
      const types = listTypes(schema, root);
      const isItems = types.includes('array') && (texts.length > 1 || asTyped(text, types) === undefined);
      if (isItems) return [key, texts.map((each) => convert(key, each, findItemSchema(schema, root)))];
      if (texts.length > 1) throw usage(`${key} is given twice.`);
      return [key, convert(key, text, schema)];
    }),
  );
}

/** Keeps a string wherever the schema allows one. Undefined if the text matches none of these types. */
function asTyped(text: string, types: string[]): Json | undefined {
  if (types.includes('string')) return text;
  const value = parseExactly(text);
  if (types.length === 0) return value === undefined ? text : value;
  const own = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  return types.includes(own) || (types.includes('integer') && Number.isInteger(value)) ? value : undefined;
}

/** Undefined for text that is not JSON, or that contains a number too large to send exactly. */
function parseExactly(text: string): Json | undefined {
  return attempt(() =>
    JSON.parse(text, (_, value) => {
      if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) throw new RangeError();
      return value;
    }),
  );
}

export function suggestion(word: string, valid: string[]): string {
  const meant = nearest(
    word,
    valid.filter((each) => each.length <= 200),
  );
  return meant ? ` Did you mean "${printable(meant)}"?` : '';
}
