import type { Document, Scalar } from './document.ts';
import { type Node, scanner } from './json-scan.ts';
import {
  appendLines,
  detectLineBreak,
  indentAt,
  lineEnd,
  removeLines,
  type Span,
  type Splice,
  startsLine,
  TextError,
} from './syntax.ts';
import type { Json, Key } from './value.ts';

/** Parses JSON with comments and trailing commas. A duplicate key is an error only if mcprig reads that key. */
export function parseJson(text: string): Document {
  const scan = scanner(text);
  const root = scan.root();
  if (root && text[root.start] !== '{') {
    throw new TextError('expected an object ({ ... }) at the top', { text, offset: root.start });
  }
  const isContainer = (node: Node): boolean => text[node.start] === '{' || text[node.start] === '[';
  const raw = (node: Node): string => text.slice(node.start, node.end);
  const twice = (node: Node): TextError =>
    new TextError(`the key "${node.key}" appears twice`, { text, offset: node.head }, 'Remove one of the two.');

  const indexes = new Map<Node, Map<Key, Node[]>>();
  const child = (node: Node, key: Key): Node | undefined => {
    let index = indexes.get(node);
    if (!index) {
      index = new Map();
      for (const member of scan.members(node, 1)) {
        if (!index.get(member.key)?.push(member)) index.set(member.key, [member]);
      }
      indexes.set(node, index);
    }
    const [first, second] = index.get(key) ?? [];
    if (second) throw twice(second);
    return first;
  };
  const find = (path: Key[]): Node | undefined =>
    path.reduce<Node | undefined>((node, key) => node && child(node, key), root);

  const read = (node: Node, deep: boolean): Json => {
    if (!isContainer(node)) return JSON.parse(raw(node));
    const members = scan.members(node, deep ? Number.POSITIVE_INFINITY : 1);
    const inner = (member: Node): Json => (deep ? read(member, true) : raw(member));
    if (text[node.start] === '[') return members.map(inner);
    const map = Object.fromEntries(members.map((member) => [member.key, inner(member)]));
    if (deep && Object.keys(map).length < members.length) for (const member of members) child(node, member.key);
    return map;
  };
  // Every look-up passes through the same few containers, which may have a great many members.
  const caches = { deep: new Map<Node, Json>(), shallow: new Map<Node, Json>() };
  const readAt = (path: Key[], deep: boolean): Json | undefined => {
    const node = find(path);
    if (!node) return path.length === 0 ? {} : undefined;
    const cache = deep ? caches.deep : caches.shallow;
    if (!cache.has(node)) cache.set(node, read(node, deep));
    return cache.get(node);
  };
  let known: Layout | undefined;
  const layout = (): Layout => (known ??= detectLayout(text, root?.members?.[0]));
  const scalarsIn = (node: Node, path: Key[], isWanted: (span: Span) => boolean): Scalar[] =>
    isContainer(node)
      ? scan
          .members(node, 1)
          .flatMap((member) => (isWanted(member) ? scalarsIn(member, [...path, member.key], isWanted) : []))
      : [{ path, start: node.start, end: node.end, value: read(node, true) }];

  return {
    text,
    extras: scan.extras,
    get: (path) => readAt(path, true),
    peek: (path) => readAt(path, false),
    offsetOf: (path) => find(path)?.head,
    spanOf: find,
    scalars: (isWanted) => (root ? scalarsIn(root, [], isWanted) : []),
    insert(parent, added) {
      const node = find(parent);
      if (!node) return [appendLines(text, JSON.stringify(Object.fromEntries(added), null, 2).split('\n'), false)];
      return insertMembers(layout(), node, scan.members(node, 1), added);
    },
    replace(path, value) {
      const node = find(path) as Node;
      const spread = raw(node).includes('\n') || (startsLine(text, node.head) && text[node.start] !== '[');
      const insert = render(layout(), value, spread ? indentAt(text, node.head) : undefined);
      return [{ start: node.start, end: node.end, insert }];
    },
    remove(path) {
      const parent = find(path.slice(0, -1)) as Node;
      return removeMember(text, parent, scan.members(parent, 1), find(path) as Node);
    },
    rename(path, name) {
      const { head, start } = find(path) as Node;
      const [key] = /^"(?:[^"\\]|\\.)*"/.exec(text.slice(head, start)) as RegExpExecArray;
      return [{ start: head, end: head + key.length, insert: JSON.stringify(name) }];
    },
  };
}

interface Layout {
  text: string;
  eol: string;
  /** One level of indentation; undefined in a file that is all on one line. */
  unit: string | undefined;
  /** What follows a colon or an inline comma. */
  gap: string;
}

function detectLayout(text: string, first: Node | undefined): Layout {
  const eol = detectLineBreak(text);
  if (!first) return { text, eol, unit: '  ', gap: ' ' };
  const unit = startsLine(text, first.head) ? indentAt(text, first.head) : /\n([ \t]+)"/.exec(text)?.[1];
  return { text, eol, unit, gap: text[first.start - 1] === ':' ? '' : ' ' };
}

/** Renders a value over several lines that continue at `indent`, or on one line if `indent` is undefined. */
function render(layout: Layout, value: Json, indent: string | undefined): string {
  if (indent === undefined && layout.gap === '') return JSON.stringify(value);
  const lines = JSON.stringify(value, null, '\t');
  if (indent === undefined) return lines.replaceAll(/(,?)\n\t*/g, (_, comma: string) => comma && ', ');
  return lines.replaceAll(
    /\n(\t*)/g,
    (_, tabs: string) => layout.eol + indent + (layout.unit ?? '').repeat(tabs.length),
  );
}

function insertMembers(layout: Layout, parent: Node, members: Node[], added: [Key, Json][]): Splice[] {
  const { text, eol, unit, gap } = layout;
  const [key] = added[0] as [Key, Json];
  const member = (indent?: string): string =>
    added
      .map(
        ([name, value]) =>
          (typeof name === 'string' ? `${JSON.stringify(name)}:${gap}` : '') + render(layout, value, indent),
      )
      .join(`,${indent === undefined ? gap : eol + indent}`);
  const at = (start: number, insert: string): Splice => ({ start, end: start, insert });

  const following = typeof key === 'number' ? members[key] : undefined;
  const neighbour = following ?? members.at(-1);
  if (!neighbour) {
    const inside = text.slice(parent.start + 1, parent.end - 1);
    const start = parent.start + 1 + inside.trimEnd().length;
    const closesOwnLine = text.slice(start, parent.end).includes('\n');
    if (unit === undefined && !closesOwnLine) return [at(start, member())];
    const outer = indentAt(text, parent.head);
    const indent = outer + (unit ?? '  ');
    const insert = eol + indent + member(indent);
    // After the blanks that end a comment's line, so that the comment stays as it is.
    return closesOwnLine
      ? [at(lineEnd(text, start), insert)]
      : [{ start, end: parent.end - 1, insert: insert + eol + outer }];
  }

  const indent = startsLine(text, neighbour.head) ? indentAt(text, neighbour.head) : undefined;
  const separator = indent === undefined ? gap : eol + indent;
  if (following) return [at(following.head, `${member(indent)},${separator}`)];

  const hasComma = neighbour.comma !== undefined;
  const after = neighbour.comma === undefined ? neighbour.end : neighbour.comma + 1;
  const start = indent === undefined ? after : afterComments(text, after);
  const insertion = at(start, separator + member(indent) + (hasComma ? ',' : ''));
  return hasComma ? [insertion] : [at(neighbour.end, ','), insertion];
}

/** The offset after the comments that follow a member on its line, so that they stay with that member. */
function afterComments(text: string, offset: number): number {
  const trailing = /(?:[ \t]*(?:\/\*[\s\S]*?\*\/|\/\/[^\r\n]*))*(?:[ \t]+(?=\r?\n))?/y;
  trailing.lastIndex = offset;
  return offset + (trailing.exec(text)?.[0].length ?? 0);
}

function removeMember(text: string, parent: Node, members: Node[], member: Node): Splice[] {
  const cut = (start: number, end: number): Splice => ({ start, end, insert: '' });
  const isBlank = (start: number, end: number): boolean => text.slice(start, end).trim() === '';
  const position = members.indexOf(member);
  const previous = members[position - 1];
  const { head, comma } = member;
  const commaAdjoins = comma !== undefined && isBlank(member.end, comma);
  const end = commaAdjoins ? comma + 1 : member.end;

  if (members.length === 1 && isBlank(parent.start + 1, head) && isBlank(end, parent.end - 1)) {
    return [cut(parent.start + 1, parent.end - 1)];
  }
  const strayComma = comma === undefined ? previous?.comma : commaAdjoins ? undefined : comma;
  const splices = strayComma === undefined ? [] : [cut(strayComma, strayComma + 1)];
  const blanks = (from: number, step: 1 | -1): number => {
    let at = from;
    while (/[ \t]/.test(text.charAt(step === 1 ? at : at - 1))) at += step;
    return at;
  };
  if (!startsLine(text, head)) return [...splices, previous ? cut(blanks(head, -1), end) : cut(head, blanks(end, 1))];
  if (isBlank(end, lineEnd(text, end))) return [...splices, removeLines(text, head, end)];
  // The closing bracket is on this line. Move it up a line, unless that would put it inside a comment.
  const above = previous?.comma;
  if (above !== undefined && isBlank(above + 1, head) && isBlank(end, parent.end - 1)) {
    return [...splices, cut(above + 1, end)];
  }
  return [...splices, cut(head, blanks(end, 1))];
}
