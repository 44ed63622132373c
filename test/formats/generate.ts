import * as fc from 'fast-check';

const awkward = [
  '',
  ' ',
  'a.b',
  '#',
  '"',
  "'",
  '\\',
  '//',
  '/* */',
  ',',
  '}',
  ']',
  '[x]',
  'é',
  '😀',
  '\n',
  '\t',
  ': ',
  '- ',
  'null',
  'no',
  '1.10',
  'C:\\Tools',
  '\u2028',
  '\u007f',
];
const texts = fc
  .array(fc.oneof(fc.constantFrom(...awkward), fc.stringMatching(/^[a-z]{1,6}$/)), { maxLength: 3 })
  .map((parts) => parts.join(''));
export const keys = fc.oneof(
  { arbitrary: fc.constantFrom('a', 'b', 'c', 'env', 'x-y', 'a.b', '2', 'constructor'), weight: 4 },
  texts.filter((text) => text !== ''),
);
const scalars = fc.oneof(texts, fc.integer({ min: -99, max: 9999 }), fc.boolean());
const mapOf = (values, maxLength) => fc.array(fc.tuple(keys, values), { maxLength }).map(Object.fromEntries);

export function values(depth) {
  if (depth === 0) return scalars;
  const inner = values(depth - 1);
  return fc.oneof(
    scalars,
    fc.array(scalars, { maxLength: 3 }),
    mapOf(inner, 3),
    mapOf(inner, 3),
    fc.array(mapOf(inner, 2), { minLength: 1, maxLength: 2 }),
  );
}
export const documents = mapOf(values(3), 4);

export const isMap = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** Layout choices drawn from one number, and comments that are each unique. */
function stylist(seed) {
  let state = seed >>> 0;
  let comments = 0;
  const next = (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state >>> 8) % bound;
  };
  return {
    one: (...choices) => choices[next(choices.length)],
    maybe: (odds = 4) => next(odds) === 0,
    note: () => `note${comments++};`,
  };
}

const quote = (text) =>
  JSON.stringify(text).replaceAll(
    /[\u007f\u2028]/g,
    (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
const finish = (lines, { one }) => {
  const eol = one('\n', '\n', '\r\n');
  return lines.join('\n').replaceAll('\n', eol) + (lines.length > 0 ? one(eol, eol, '', eol + eol) : '');
};

export function writeJsonc(document, seed) {
  const style = stylist(seed);
  const { one, maybe, note } = style;
  const [unit, gap] = [one('  ', '    ', '\t'), one(' ', ' ', '')];
  const block = () => (maybe(10) ? ` /* ${note()} "} */` : '');
  const write = (value, indent) => {
    if (typeof value !== 'object') return JSON.stringify(value);
    const [open, close] = Array.isArray(value) ? '[]' : '{}';
    const members = Object.entries(value).map(
      ([key, child]) => (open === '[' ? '' : `${JSON.stringify(key)}:${gap}`) + write(child, indent + unit) + block(),
    );
    const comma = (at) => (at < members.length - 1 || maybe() ? ',' : '');
    if (maybe(3))
      return `${open}${one('', ' ')}${members.map((member, at) => member + comma(at)).join(gap)}${block()}${one('', ' ')}${close}`;
    const lines = members.flatMap((member, at) => [
      ...(maybe(6) ? [one('', `// ${note()}`)] : []),
      member + comma(at) + (maybe() ? ` // ${note()} ",` : one('', '', ' ')),
    ]);
    const body = [...lines, ...(maybe(8) ? [`// ${note()}`] : [])].map((line) => `\n${indent}${unit}${line}`).join('');
    return `${open}${body}\n${indent}${close}`;
  };
  return finish([...(maybe() ? [`// ${note()}`] : []), write(document, '')], style);
}

export function writeToml(document, seed) {
  const style = stylist(seed);
  const { one, maybe, note } = style;
  const string = (text) => (/^[\w .#:\\"[\]-]*$/.test(text) && maybe(2) ? `'${text}'` : quote(text));
  const key = (path) =>
    path.map((name) => (/^[\w-]+$/.test(name) && !maybe() ? name : string(name))).join(one('.', '.', ' . '));
  const comment = () => (maybe() ? ` # ${note()} [x]` : '');
  const dotted = (path, value, write) =>
    isMap(value) && Object.keys(value).length > 0 && maybe(3)
      ? Object.entries(value).flatMap(([name, child]) => dotted([...path, name], child, write))
      : [`${key(path)}${one(' = ', '=')}${write(value)}`];
  const inline = (value, spread = false) => {
    if (isMap(value))
      return `{${one('', ' ')}${Object.entries(value)
        .flatMap(([name, child]) => dotted([name], child, inline))
        .join(', ')}${one('', ' ')}}`;
    if (!Array.isArray(value)) return typeof value === 'string' ? string(value) : String(value);
    if (!spread) return `[${value.map((item) => inline(item)).join(', ')}]`;
    return `[${value.map((item, at) => `\n  ${inline(item)}${at < value.length - 1 || maybe(2) ? ',' : ''}${comment()}`).join('')}\n]`;
  };
  const header = (text) => [...one([], [''], ['', `# ${note()}`]), text + comment()];
  const table = (path, map, opening) => {
    const entries = Object.entries(map).map(([name, value]) => {
      const isList = Array.isArray(value) && value.length > 0 && value.every(isMap);
      return { name, value, isList, isSection: (isList || isMap(value)) && !maybe(3) };
    });
    const pairs = entries
      .filter(({ isSection }) => !isSection)
      .flatMap(({ name, value }) =>
        dotted([name], value, (each) => inline(each, maybe())).map((line) => line + comment()),
      );
    const sections = entries
      .filter(({ isSection }) => isSection)
      .flatMap(({ name, value, isList }) =>
        isList
          ? value.flatMap((item) => table([...path, name], item, `[[${key([...path, name])}]]`))
          : table([...path, name], value, `[${key([...path, name])}]`),
      );
    const isImplied = !opening || (!opening.startsWith('[[') && pairs.length === 0 && sections.length > 0 && maybe(2));
    return [...(isImplied ? [] : header(opening)), ...pairs, ...sections];
  };
  return finish(
    [...(maybe() ? [`# ${note()}`] : []), ...table([], document, ''), ...(maybe() ? [`# ${note()}`] : [])],
    style,
  );
}

export function writeYaml(document, seed) {
  const style = stylist(seed);
  const { one, maybe, note } = style;
  const unit = one('  ', '    ');
  const comment = () => (maybe() ? `  # ${note()} a: b` : '');
  const string = (text) =>
    /^[a-z]+$/.test(text) && !/^(?:null|true|false)/.test(text) && !maybe()
      ? text
      : /^[\w .#:-]*$/.test(text) && maybe(2)
        ? `'${text}'`
        : quote(text);
  const flow = (value) => {
    if (Array.isArray(value)) return `[${value.map(flow).join(one(', ', ',   '))}]`;
    if (isMap(value))
      return `{${Object.entries(value)
        .map(([name, child]) => `${string(name)}: ${flow(child)}`)
        .join(', ')}}`;
    return typeof value === 'string' ? string(value) : String(value);
  };
  const block = (value, indent) =>
    Object.entries(value).flatMap(([name, child]) => {
      const isItem = Array.isArray(value);
      const lead = indent + (isItem ? '-' : `${string(name)}:`);
      const above = maybe(6) ? [one('', `${indent}# ${note()}`)] : [];
      if (typeof child === 'string' && /^[a-z]+$/.test(child) && !isItem && maybe(6))
        return [...above, `${lead} |-`, `${indent}${unit}${child}`];
      if (typeof child !== 'object' || Object.keys(child).length === 0 || maybe())
        return [...above, `${lead}${one(' ', ' ', '   ')}${flow(child)}${comment()}`];
      const lines = block(child, indent + (isItem ? '  ' : Array.isArray(child) && maybe(2) ? '' : unit));
      const isCompact = isItem && /^\s*[^\s#]/.test(lines[0]);
      return [
        ...above,
        ...(isCompact ? [`${lead} ${lines[0].trimStart()}`, ...lines.slice(1)] : [lead + comment(), ...lines]),
      ];
    });
  return finish(
    [...one([], [], [`# ${note()}`], ['---']), ...block(document, ''), ...(maybe() ? [`# ${note()}`] : [])],
    style,
  );
}
