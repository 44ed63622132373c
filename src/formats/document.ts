import type { Splice } from './syntax.ts';
import type { Json, Key } from './value.ts';

/** A parsed text whose root is a map. It describes edits as splices and never rewrites the rest. */
export interface Document {
  readonly text: string;
  get(path: Key[]): Json | undefined;
  /** Like `get`, but the children of a container may be stand-ins, good only for comparing. Cheap on a huge file. */
  peek(path: Key[]): Json | undefined;
  /** Where a value starts, for messages. */
  offsetOf(path: Key[]): number | undefined;
  /** Adds a key to the map, or an item to the list, at `parent`. */
  insert(parent: Key[], key: Key, value: Json): Splice[];
  /** Undefined when the value is spread over the text, and so has to be removed and inserted. */
  replace(path: Key[], value: Json): Splice[] | undefined;
  remove(path: Key[]): Splice[];
  /** Where the text first goes beyond strict JSON. */
  readonly extras?: { comment?: number; trailingComma?: number };
}

export type Parser = (text: string) => Document;

export type Format = 'json' | 'toml' | 'yaml' | 'blocks' | 'lines' | 'whole';

/** Loaded on demand: most runs need no TOML or YAML parser. */
export async function parserFor(format: Format): Promise<Parser> {
  switch (format) {
    case 'json':
      return (await import('./json.ts')).parseJson;
    case 'toml':
      return (await import('./toml.ts')).parseToml;
    case 'yaml':
      return (await import('./yaml.ts')).parseYaml;
    case 'blocks':
      return (await import('./plain.ts')).parseBlocks;
    case 'lines':
      return (await import('./plain.ts')).parseLines;
    case 'whole':
      return (await import('./plain.ts')).parseWhole;
  }
}
