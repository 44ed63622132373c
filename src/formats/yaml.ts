import {
  isAlias,
  isCollection,
  isPair,
  isScalar,
  type Pair,
  type ParsedNode,
  parseDocument,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import type { Document, Scalar } from './document.ts';
import { type Inline, insertInline, quoted, removeInline } from './inline.ts';
import {
  appendLines,
  detectLineBreak,
  insertLinesAfter,
  lineEnd,
  lineStart,
  MAX_DEPTH,
  removeLines,
  removePair,
  type Span,
  type Splice,
  startsLine,
  TextError,
} from './syntax.ts';
import { isEmpty, isMap, type Json, type Key, valueAt } from './value.ts';

/** A pair of a map or an item of a list, from its key or dash to the end of its value. */
interface Member extends Span {
  key: Key;
  node: ParsedNode | null;
  /** Just past the colon or dash. */
  lead: number;
  flow: boolean;
}

/** Parses one YAML document, in block or flow style. Aliased values can be read but not edited. */
export function parseYaml(text: string): Document {
  const { root, value } = load(text);
  const get = (path: Key[]): Json | undefined => valueAt(value, path);
  const find = (path: Key[]): Member | undefined => {
    let member: Member | undefined;
    for (const key of path) {
      member = getMembers(text, member ? member.node : root).find((other) => other.key === key);
      if (!member) return undefined;
    }
    return member;
  };
  const nodeAt = (path: Key[]): ParsedNode | null => {
    const node = path.length === 0 ? root : find(path)?.node;
    if (node !== undefined && !isAlias(node)) return node;
    const fix = 'Replace the alias with its full value.';
    throw new TextError(`${path.join('.')} is an alias, which mcprig does not edit`, undefined, fix);
  };
  const column = (offset: number): string => ' '.repeat(offset - lineStart(text, offset));
  const unit = /^[^\s#-].*:[ \t]*(?:#.*)?\r?\n(?:[ \t]*(?:#.*)?\r?\n)*( +)[^\s#]/m.exec(text)?.[1] ?? '  ';
  const inlineOf = (node: ParsedNode): Inline => ({
    start: node.range[0],
    end: node.range[1],
    items: getMembers(text, node),
  });

  const replace = (path: Key[], next: Json): Splice[] => {
    nodeAt(path.slice(0, -1));
    const member = find(path) as Member;
    const { node, lead, end } = member;
    const onOneLine = !text.slice(lead, end).includes('\n');
    if (member.flow || (onOneLine && end > lead && next !== null && !isMap(next))) {
      const start = node?.range[0] ?? end;
      return [{ start, end, insert: (text[start - 1] === ':' ? ' ' : '') + renderFlow(next) }];
    }
    const [first = '', ...rest] = renderTail(next, column(member.start), unit, typeof member.key === 'number');
    const eol = detectLineBreak(text);
    const below = rest.map((line) => eol + line).join('');
    // A comment after the key stays on the key's line.
    const comment = onOneLine ? undefined : /^[ \t]+#.*/.exec(text.slice(lead, lineEnd(text, lead)))?.[0];
    if (!onOneLine) return [{ start: lead, end, insert: first + (comment ?? '') + below }];
    const endOfLine = lineEnd(text, end);
    return [{ start: lead, end: endOfLine, insert: first + text.slice(end, endOfLine) + below }];
  };

  return {
    text,
    get,
    peek: get,
    replace,
    offsetOf: (path) => find(path)?.start,
    scalars: (isWanted) => scalarsIn(text, root, []).filter(isWanted),
    itemSpan(path) {
      const member = find(path);
      return member && !member.flow ? { start: member.start, end: lineEnd(text, member.end) } : undefined;
    },
    rename(path, name) {
      const { start, lead } = find(path) as Member;
      return [{ start, end: lead - 1, insert: renderScalar(name) }];
    },
    insert(parent, added) {
      const node = nodeAt(parent);
      const [key] = added[0] as [Key, Json];
      const linesAt = (indent: string): string[] =>
        added.flatMap(([name, next]) => renderMember(name, next, indent, unit));
      if (!isCollection(node)) return [appendLines(text, linesAt(''), false)];
      const members = getMembers(text, node);
      if (node.flow && members.length === 0 && find(parent)?.flow === false) {
        return replace(parent, typeof key === 'number' ? added.map(([, next]) => next) : Object.fromEntries(added));
      }
      const position = typeof key === 'number' ? key : members.length;
      if (node.flow) {
        const items = added.map(
          ([name, next]) => (typeof name === 'number' ? '' : `${renderScalar(name)}: `) + renderFlow(next),
        );
        return insertInline(text, inlineOf(node), position, items);
      }
      const following = members[position];
      const neighbour = following ?? (members.at(-1) as Member);
      const indent = column(neighbour.start);
      const lines = linesAt(indent);
      if (!following) return [insertLinesAfter(text, neighbour.end, lines)];
      const insert = [...lines, indent].join(detectLineBreak(text)).slice(indent.length);
      return [{ start: following.start, end: following.start, insert }];
    },
    remove(path) {
      const parent = path.slice(0, -1);
      const node = nodeAt(parent) as ParsedNode;
      const members = getMembers(text, node);
      const position = members.findIndex((member) => member.key === path.at(-1));
      const member = members[position] as Member;
      if (member.flow) return removeInline(text, inlineOf(node), position);
      if (members.length === 1 && parent.length > 0) return replace(parent, typeof member.key === 'number' ? [] : {});
      if (startsLine(text, member.start))
        return [
          (member.node?.srcToken?.type.startsWith('block') ? removeLines : removePair)(text, member.start, member.end),
        ];
      // The member is on the same line as a list dash. The next member moves up, unless there are comments in between.
      const { start } = members[position + 1] as Member;
      return [
        { start: member.start, end: text.slice(member.end, start).includes('#') ? member.end : start, insert: '' },
      ];
    },
  };
}

function load(text: string): { root: ParsedNode | null; value: Json } {
  // The library's check for duplicate keys takes quadratic time, so duplicates are checked below instead.
  const document = parseDocument(text, {
    prettyErrors: false,
    keepSourceTokens: true,
    logLevel: 'error',
    uniqueKeys: false,
  });
  const [error] = document.errors;
  if (error) {
    const at = { text, offset: error.pos[0] };
    if (error.code === 'MULTIPLE_DOCS') throw new TextError('a second YAML document starts here', at);
    throw new TextError(
      error.message.replace(/^./, (first) => first.toLowerCase()),
      at,
    );
  }
  let value: Json;
  try {
    value = document.toJS() ?? {};
  } catch (cause) {
    throw new TextError((cause as Error).message);
  }
  if (!isMap(value)) throw new TextError('expected a map of keys at the top', { text, offset: 0 });
  if (isTooDeep(value, 0)) throw new TextError(`values are nested deeper than the limit of ${MAX_DEPTH}`);
  visit(document, {
    Map(_, map) {
      const seen = new Set<string>();
      for (const { key } of map.items as Pair<ParsedNode>[]) {
        if (!isScalar(key) || seen.size < seen.add(String(key.value)).size) continue;
        throw new TextError(
          `the key "${key.value}" appears twice`,
          { text, offset: key.range[0] },
          'Remove one of the two.',
        );
      }
    },
  });
  return { root: document.contents, value };
}

function isTooDeep(value: Json, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth >= MAX_DEPTH || Object.values(value).some((child) => isTooDeep(child, depth + 1));
}

function scalarsIn(text: string, node: ParsedNode | null, path: Key[]): Scalar[] {
  if (isScalar(node)) return [{ path, start: node.range[0], end: node.range[1], value: node.value as Json }];
  return getMembers(text, node).flatMap((member) => scalarsIn(text, member.node, [...path, member.key]));
}

const knownMembers = new WeakMap<ParsedNode, Member[]>();

function getMembers(text: string, node: ParsedNode | null): Member[] {
  if (!isCollection(node)) return [];
  if (!knownMembers.has(node)) knownMembers.set(node, listMembers(text, node));
  return knownMembers.get(node) as Member[];
}

function listMembers(text: string, node: YAMLMap.Parsed | YAMLSeq.Parsed): Member[] {
  const flow = node.flow === true;
  const tokens = node.srcToken?.type === 'block-seq' ? node.srcToken.items : [];
  const dashes = tokens.flatMap((item) => item.start.filter((token) => token.type === 'seq-item-ind'));
  return node.items.map((item, at) => {
    if (isPair(item)) {
      const { key, value } = item as Pair<ParsedNode, ParsedNode | null>;
      const lead = value ? text.indexOf(':', key.range[1]) + 1 : key.range[1];
      const name = isScalar(key) ? String(key.value) : '';
      return { key: name, node: value, start: key.range[0], lead, end: findValueEnd(text, value, lead), flow };
    }
    const value = item as ParsedNode;
    const start = dashes[at]?.offset ?? value.range[0];
    return { key: at, node: value, start, lead: start + 1, end: findValueEnd(text, value, start + 1), flow };
  });
}

/** The end of a value's own text. The parser's range of a block also covers the comments below it. */
function findValueEnd(text: string, node: ParsedNode | null, lead: number): number {
  if (!node || node.range[0] === node.range[1]) return lead;
  if (isCollection(node) && !node.flow) return (getMembers(text, node).at(-1) as Member).end;
  return node.range[1] - (/\r?\n$/.exec(text.slice(node.range[1] - 2, node.range[1]))?.[0].length ?? 0);
}

function renderMember(key: Key, value: Json, indent: string, unit: string): string[] {
  const isItem = typeof key === 'number';
  const [first, ...rest] = renderTail(value, indent, unit, isItem);
  return [`${indent}${isItem ? '-' : `${renderScalar(key)}:`}${first}`, ...rest];
}

/** What follows a colon or dash: the rest of that line, then the lines below. */
function renderTail(value: Json, indent: string, unit: string, isItem: boolean): string[] {
  if (value === null) return [''];
  if (typeof value !== 'object' || isEmpty(value)) return [` ${renderFlow(value)}`];
  const inner = indent + (isItem ? '  ' : unit);
  const entries: [Key, Json][] = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  const [first = '', ...rest] = entries.flatMap(([key, child]) => renderMember(key, child, inner, unit));
  return isItem ? [` ${first.trimStart()}`, ...rest] : ['', first, ...rest];
}

function renderFlow(value: Json): string {
  if (typeof value === 'string') return renderScalar(value);
  if (Array.isArray(value)) return `[${value.map(renderFlow).join(', ')}]`;
  if (!isMap(value)) return String(value);
  const pairs = Object.entries(value).map(([key, child]) => `${renderScalar(key)}: ${renderFlow(child)}`);
  return `{${pairs.join(', ')}}`;
}

/** Quoted unless every YAML version reads it as this text. */
function renderScalar(value: string): string {
  const plain = /^[A-Za-z/][\w/.-]*$/.test(value) && !/^(?:y|n|yes|no|on|off|true|false|null)$/i.test(value);
  return plain ? value : quoted(value);
}
