import type { Document, OldBlock } from './document.ts';
import { appendLines, detectLineBreak, nextLineStart, removeLines, type Splice, TextError } from './syntax.ts';
import { groupBy, type Json, type Key } from './value.ts';

interface Block {
  start: number;
  bodyStart: number;
  bodyEnd: number;
  end: number;
}

const marker = /^[ \t]*<!-- mcprig:(begin|end) (.+?) -->[ \t]*(?=\r?$)/gm;

/** Normalizes rule text for a block: LF line breaks, trimmed, and with any mcprig markers escaped. */
export function blockBody(rules: string): string {
  return rules.replaceAll('\r\n', '\n').trim().replaceAll('<!-- mcprig:', '<!-- mcprig&#58;');
}

export function oldBlockKey({ begin }: OldBlock): string {
  return `\n${begin}`;
}

/**
 * Parses Markdown as a map from each marked block's name to its text. For another installer's block (`oldBlocks`), the
 * text includes the begin and end lines.
 */
export function parseBlocks(text: string, oldBlocks: OldBlock[] = []): Document {
  const old = new Map(
    oldBlocks.flatMap((each) => findOld(text, each).map((block) => [oldBlockKey(each), block] as const)),
  );
  const markers = groupBy([...text.matchAll(marker)], (match) => match[2] as string);
  const find = (name: Key | undefined): Block | undefined => {
    const [begin, end, extra] = markers.get(String(name)) ?? [];
    if (!begin) return old.get(String(name));
    if (begin[1] !== 'begin' || end?.[1] !== 'end' || extra) {
      throw new TextError(
        `the markers of the block "${name}" must be exactly one "begin" followed by one "end"`,
        { text, offset: (extra ?? begin).index },
        'Add the missing marker, or delete the stray one.',
      );
    }
    const [start, bodyEnd] = [begin.index, end.index];
    return { start, bodyStart: nextLineStart(text, start), bodyEnd, end: bodyEnd + end[0].length };
  };
  const body = (name: Key | undefined): string | undefined => {
    const block = find(name);
    return block && text.slice(block.bodyStart, block.bodyEnd).replaceAll('\r\n', '\n').trim();
  };
  const lines = (value: Json): string[] => String(value).split('\n');
  return flat(text, () => [...markers.keys(), ...old.keys()], body, {
    offsetOf: ([name]) => find(name)?.start,
    insert(_, added) {
      const blocks = added.flatMap(([name, value]) =>
        String(name).startsWith('\n')
          ? ['', ...lines(value)]
          : ['', `<!-- mcprig:begin ${name} -->`, ...lines(value), `<!-- mcprig:end ${name} -->`],
      );
      return [appendLines(text, blocks.slice(1), true)];
    },
    replace([name], value) {
      const { bodyStart, bodyEnd } = find(name) as Block;
      return [{ start: bodyStart, end: bodyEnd, insert: [...lines(value), ''].join(detectLineBreak(text)) }];
    },
    remove([name]) {
      const { start, end } = find(name) as Block;
      return [removeLines(text, start, end, true)];
    },
  });
}

/**
 * Finds another installer's block. A line need only start with the marker, since installers append their version.
 * Markers inside an mcprig block are ignored.
 */
function findOld(text: string, { begin, end }: OldBlock): Block[] {
  const lines = [...text.matchAll(/^.+$/gm)];
  const isOurs = (offset: number): boolean =>
    text.lastIndexOf('<!-- mcprig:begin', offset) > text.lastIndexOf('<!-- mcprig:end', offset);
  const first = lines.find((line) => line[0].trimStart().startsWith(begin) && !isOurs(line.index));
  if (!first) return [];
  const last = lines.find((line) => line.index > first.index && line[0].trimStart().startsWith(end));
  if (!last)
    throw new TextError(
      `the block that begins with ${begin} has no ${end}`,
      { text, offset: first.index },
      'Add that line, or delete the block.',
    );
  const stop = last.index + last[0].length;
  return [{ start: first.index, bodyStart: first.index, bodyEnd: stop, end: stop }];
}

/** A list of lines, such as a git exclude file, as a map from each line to true. */
export function parseLines(text: string): Document {
  const offsets = new Map([...text.matchAll(/^.+$/gm)].map((match) => [match[0], match.index]));
  const offsetOf = ([line]: Key[]): number | undefined => offsets.get(String(line));
  return flat(
    text,
    () => [...offsets.keys()],
    (line) => (offsets.has(line) ? true : undefined),
    {
      offsetOf,
      insert: (_, added) => [
        appendLines(
          text,
          added.map(([line]) => String(line)),
          false,
        ),
      ],
      replace: () => [],
      remove: (path) => [removeLines(text, offsetOf(path) as number, offsetOf(path) as number)],
    },
  );
}

/** A file that mcprig owns entirely, as a map with the single key `text`. */
export function parseWhole(text: string): Document {
  const put = (value: Json): Splice[] => [
    { start: 0, end: text.length, insert: String(value).replaceAll('\n', detectLineBreak(text)) },
  ];
  return flat(
    text,
    () => (text ? ['text'] : []),
    () => text.replaceAll('\r\n', '\n') || undefined,
    {
      offsetOf: () => 0,
      insert: (_, added) => added.flatMap(([, value]) => put(value)),
      replace: (_, value) => put(value),
      remove: () => put(''),
    },
  );
}

function flat(
  text: string,
  keys: () => string[],
  read: (key: string) => Json | undefined,
  editor: Omit<Document, 'text' | 'get' | 'peek'>,
): Document {
  const reader =
    (child: (key: string) => Json | undefined) =>
    ([key]: Key[]): Json | undefined =>
      key === undefined ? Object.fromEntries(keys().map((each) => [each, child(each) ?? null])) : read(String(key));
  // `peek` does not read the other blocks, so that another setup's broken markers do not cause an error here.
  return { text, get: reader(read), peek: reader(() => true), ...editor };
}
