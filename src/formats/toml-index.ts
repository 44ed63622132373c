import { type AST, ParseError, parseTOML } from 'toml-eslint-parser';
import { MAX_DEPTH, TextError } from './syntax.ts';
import { type Json, type JsonMap, type Key, valueAt } from './value.ts';

/** A `[table]` or `[[table]]` header with its pairs. */
export interface Section {
  path: Key[];
  node: AST.TOMLTable;
}

/** A `key = value`, or an item of a list. `owner` is the path of the table or list that holds it in the text. */
export interface Pair {
  path: Key[];
  owner: Key[];
  start: number;
  key?: AST.TOMLKey;
  node: AST.TOMLContentNode;
  inline: boolean;
}

export interface TomlIndex {
  value: JsonMap;
  sections: Section[];
  pairs: Pair[];
}

/** Every definition in a TOML text, by its parsed key. */
export function indexToml(text: string): TomlIndex {
  const index: TomlIndex = { value: {}, sections: [], pairs: [] };

  const define = (path: Key[], value: Json, offset: number): void => {
    if (path.length > MAX_DEPTH) throw tooDeep(text, offset);
    let parent: Json | undefined = index.value;
    for (const [depth, key] of path.entries()) {
      const following = path[depth + 1];
      if (valueAt(parent, [key]) === undefined) {
        const made = following === undefined ? value : typeof following === 'number' ? [] : {};
        // Not an assignment, which would take `__proto__` for the prototype.
        Object.defineProperty(parent, key, { value: made, enumerable: true, writable: true, configurable: true });
      }
      parent = valueAt(parent, [key]);
    }
  };
  const addValue = (pair: Pair): void => {
    const { path, node } = pair;
    index.pairs.push(pair);
    define(path, node.type === 'TOMLValue' ? scalar(node) : node.type === 'TOMLArray' ? [] : {}, pair.start);
    if (node.type === 'TOMLInlineTable') for (const member of node.body) addPair(path, member, true);
    if (node.type !== 'TOMLArray') return;
    for (const [at, item] of node.elements.entries()) {
      addValue({ path: [...path, at], owner: path, start: item.range[0], node: item, inline: true });
    }
  };
  const addPair = (owner: Key[], pair: AST.TOMLKeyValue, inline: boolean): void => {
    const keys = pair.key.keys.map((key) => (key.type === 'TOMLBare' ? key.name : key.value));
    addValue({ path: [...owner, ...keys], owner, start: pair.range[0], key: pair.key, node: pair.value, inline });
  };

  for (const node of parse(text).body[0].body) {
    if (node.type === 'TOMLKeyValue') {
      addPair([], node, false);
      continue;
    }
    index.sections.push({ path: node.resolvedKey, node });
    define(node.resolvedKey, {}, node.range[0]);
    for (const pair of node.body) addPair(node.resolvedKey, pair, false);
  }
  return index;
}

function scalar(node: AST.TOMLValue): Json {
  return 'datetime' in node ? node.datetime : node.value;
}

function parse(text: string): AST.TOMLProgram {
  try {
    // Without a last line break, the parser gives a final `0` an empty range.
    return parseTOML(`${text}\n`, { tomlVersion: '1.1' });
  } catch (error) {
    if (error instanceof RangeError) throw tooDeep(text, 0);
    if (!(error instanceof ParseError)) throw error;
    const at = { text, offset: error.index };
    if (!/multiple times|duplicate/i.test(error.message)) {
      throw new TextError(error.message.replace(/^./, (first) => first.toLowerCase()).replace(/\.$/, ''), at);
    }
    const line = text.split('\n')[error.lineNumber - 1] ?? '';
    const header = /^\s*(\[.*\])/.exec(line)?.[1];
    const what = header ? `the table ${header}` : `the key ${line.split('=')[0]?.trim()}`;
    throw new TextError(`${what} is defined twice`, at, 'Remove one of the two.');
  }
}

function tooDeep(text: string, offset: number): TextError {
  return new TextError(`values are nested deeper than the limit of ${MAX_DEPTH}`, { text, offset });
}
