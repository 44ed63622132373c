import type { Span, Splice } from './syntax.ts';
import type { Json, Key } from './value.ts';

/** Values that can be read by their keys: a parsed text, or one with edits in memory. The root is a map. */
export interface Tree {
  readonly text: string;
  get(path: Key[]): Json | undefined;
  /** Like `get`, but a container's children may be placeholders, good only for comparing. Cheap on huge files. */
  peek(path: Key[]): Json | undefined;
  /** Where a value starts, for messages. */
  offsetOf(path: Key[]): number | undefined;
}

/** A string, number or boolean, and its position in the text. */
export interface Scalar extends Span {
  path: Key[];
  value: Json;
}

/** A parsed text. It describes edits as splices and never rewrites the rest. */
export interface Document extends Tree {
  /** Adds keys to the map at `parent`. For a list, inserts the items together at the first item's index. */
  insert(parent: Key[], members: [Key, Json][]): Splice[];
  /** The scalars in the parts of the text that `isWanted` accepts. Plain text has none. */
  scalars?(isWanted: (span: Span) => boolean): Scalar[];
  /** The position of a bracketed container in the text. */
  spanOf?(path: Key[]): Span | undefined;
  /** Where an item of a block list is, from its dash to the end of its last line. */
  itemSpan?(path: Key[]): Span | undefined;
  /** Undefined when the value is spread over the text, and so has to be removed and inserted. */
  replace(path: Key[], value: Json): Splice[] | undefined;
  remove(path: Key[]): Splice[];
  /** Renames a map's key everywhere it appears in the text. The value's text is unchanged. */
  rename?(path: Key[], name: string): Splice[];
  /** Where the text first goes beyond strict JSON. */
  readonly extras?: { comment?: number; trailingComma?: number };
}

export type Parser = (text: string) => Document;

export type Format = 'json' | 'toml' | 'yaml' | 'blocks' | 'lines' | 'whole' | 'bytes' | 'links';

/** The lines with which another installer's block begins and ends. */
export interface OldBlock {
  begin: string;
  end: string;
}
