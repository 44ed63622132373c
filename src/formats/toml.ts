import type { Document } from './document.ts';
import { type Inline, insertInline, quoted, removeInline } from './inline.ts';
import {
  appendLines,
  detectLineBreak,
  indentAt,
  insertLinesAfter,
  removeLines,
  removePair,
  type Splice,
} from './syntax.ts';
import { indexToml, type Pair, type Section, type TomlIndex } from './toml-index.ts';
import { equal, isMap, type Json, type Key, startsWith, valueAt } from './value.ts';

/** Parses TOML. A table may be a header, dotted keys or an inline table, and keeps that form when it is edited. */
export function parseToml(text: string): Document {
  const index = indexToml(text);
  const get = (path: Key[]): Json | undefined => valueAt(index.value, path);
  return {
    text,
    get,
    peek: get,
    offsetOf: (path) =>
      index.pairs.find((pair) => startsWith(pair.path, path))?.start ??
      index.sections.find((section) => startsWith(section.path, path))?.node.range[0],
    spanOf(path) {
      const range = index.pairs.find((pair) => equal(pair.path, path))?.node.range;
      return range && { start: range[0], end: range[1] };
    },
    scalars: (isWanted) =>
      index.pairs
        .filter(({ node }) => node.type === 'TOMLValue')
        .map(({ path, node }) => ({ path, start: node.range[0], end: node.range[1], value: get(path) as Json }))
        .filter(isWanted),
    insert: (parent, members) => insert(text, index, parent, members),
    replace(path, value) {
      const node = index.pairs.find((pair) => equal(pair.path, path))?.node;
      return node && [{ start: node.range[0], end: node.range[1], insert: renderValue(value) }];
    },
    remove: (path) => remove(text, index, path),
    rename: (path, name) =>
      [...index.sections.map((each) => ({ path: each.path, owner: [], key: each.node.key })), ...index.pairs]
        .filter((each) => startsWith(each.path, path))
        .flatMap(({ owner, key }) => key?.keys[path.length - 1 - owner.length] ?? [])
        .map(({ range: [start, end] }) => ({ start, end, insert: renderKey([name]) })),
  };
}

function insert(text: string, index: TomlIndex, parent: Key[], members: [Key, Json][]): Splice[] {
  const pairsIn = (owner: Key[], chosen = members): string[] =>
    chosen.map(([key, value]) => `${renderKey([...parent, key].slice(owner.length))} = ${renderValue(value)}`);
  const linesAfter = (pair: Pair, chosen = members): Splice =>
    insertLinesAfter(
      text,
      pair.node.range[1],
      pairsIn(pair.owner, chosen).map((line) => indentAt(text, pair.start) + line),
    );
  const [first] = members[0] as [Key, Json];

  const holder = index.pairs.findLast((pair) => startsWith(parent, pair.path));
  if (holder) {
    const container = toInline(index, holder);
    if (typeof first === 'number')
      return insertInline(
        text,
        container,
        first,
        members.map(([, value]) => renderValue(value)),
      );
    return insertInline(text, container, container.items.length, pairsIn(holder.path));
  }

  const lines = index.pairs.filter((pair) => !pair.inline);
  const dotted = lines.findLast((pair) => pair.owner.length < parent.length && startsWith(pair.path, parent));
  if (dotted) return [linesAfter(dotted)];

  const isSection = ([key, value]: [Key, Json]): boolean =>
    typeof key === 'number' || (parent.length <= 1 && (isMap(value) || isTableList(value)));
  const pairs = members.filter((member) => !isSection(member));
  const sections = members.filter(isSection).map(([key, value]) => renderSections([...parent, key], value));
  const splices: Splice[] = [];
  if (pairs.length > 0) {
    const last = lines.findLast((pair) => equal(pair.owner, parent));
    const header = index.sections.find((section) => equal(section.path, parent));
    if (last) splices.push(linesAfter(last, pairs));
    else if (header) splices.push(insertLinesAfter(text, header.node.range[1], pairsIn(parent, pairs)));
    else if (parent.length > 0) sections.unshift([`[${renderKey(parent)}]`, ...pairsIn(parent, pairs)]);
    else if (text === '') sections.unshift(pairsIn([], pairs));
    else splices.push({ start: 0, end: 0, insert: [...pairsIn([], pairs), ''].join(detectLineBreak(text)) });
  }
  return sections.length > 0 ? [...splices, insertSections(text, index, [...parent, first], apart(sections))] : splices;
}

/** `path` is the path of the first new table. */
function insertSections(text: string, index: TomlIndex, path: Key[], lines: string[]): Splice {
  const displaced = index.sections.find((section) => equal(section.path, path));
  if (displaced) {
    const start = displaced.node.range[0];
    return { start, end: start, insert: [...lines, '', ''].join(detectLineBreak(text)) };
  }
  // A header belongs to the nearest `[[item]]` above it, so a sub-table must go right after its own item.
  const item = path.slice(0, path.slice(0, -1).findLastIndex((part) => typeof part === 'number') + 1);
  const above = item.length > 0 ? index.sections.findLast((section) => startsWith(section.path, item)) : undefined;
  return above ? insertLinesAfter(text, above.node.range[1], ['', ...lines]) : appendLines(text, lines, true);
}

function apart(groups: string[][]): string[] {
  return groups.flatMap((lines) => ['', ...lines]).slice(1);
}

function remove(text: string, index: TomlIndex, path: Key[]): Splice[] {
  const pairs = index.pairs.filter((pair) => startsWith(pair.path, path) && pair.owner.length < path.length);
  const [first] = pairs;
  if (first?.inline) {
    // One at a time, since neighbours share their commas. The caller repeats until the value is gone.
    const container = toInline(index, index.pairs.find((pair) => equal(pair.path, first.owner)) as Pair);
    const position = container.items.findIndex((item) => item.start === first.start);
    return removeInline(text, container, position);
  }
  const sections: Section[] = index.sections.filter((section) => startsWith(section.path, path));
  return [
    ...pairs.map((pair) => (equal(pair.path, path) ? removePair : removeLines)(text, pair.start, pair.node.range[1])),
    ...sections.map(({ node }) => removeLines(text, node.range[0], node.range[1], true)),
  ];
}

function toInline(index: TomlIndex, holder: Pair): Inline {
  const items = index.pairs.filter((pair) => pair.owner === holder.path);
  const [start, end] = holder.node.range;
  return { start, end, items: items.map((pair) => ({ start: pair.start, end: pair.node.range[1] })) };
}

function isTableList(value: Json): value is Json[] {
  return Array.isArray(value) && value.length > 0 && value.every(isMap);
}

function renderSections(path: Key[], value: Json): string[] {
  if (isTableList(value)) return apart(value.map((item, at) => renderSections([...path, at], item)));
  const entries = Object.entries(value ?? {});
  if (path.length === 1 && entries.length > 0 && entries.every(([, child]) => isMap(child))) {
    return apart(entries.map(([key, child]) => renderSections([...path, key], child)));
  }
  const header = typeof path.at(-1) === 'number' ? `[[${renderKey(path)}]]` : `[${renderKey(path)}]`;
  return [header, ...entries.map(([key, child]) => `${renderKey([key])} = ${renderValue(child)}`)];
}

function renderKey(path: Key[]): string {
  const names = path.filter((key) => typeof key === 'string');
  return names.map((key) => (/^[\w-]+$/.test(key) ? key : quoted(key))).join('.');
}

function renderValue(value: Json): string {
  if (typeof value === 'string') return quoted(value);
  if (Array.isArray(value)) return `[${value.map(renderValue).join(', ')}]`;
  if (!isMap(value)) return String(value);
  const pairs = Object.entries(value).map(([key, child]) => `${renderKey([key])} = ${renderValue(child)}`);
  return pairs.length === 0 ? '{}' : `{ ${pairs.join(', ')} }`;
}
