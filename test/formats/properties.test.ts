// Each editor against a parser that it does not use. For a long run: CASES=100000 SEED=2 npm test -- properties
import * as fc from 'fast-check';
import { CORE_SCHEMA, load } from 'js-yaml';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseSmolToml } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { createEditor } from '../../src/formats/editor.ts';
import { parseJson } from '../../src/formats/json.ts';
import { locate } from '../../src/formats/path.ts';
import { toPatch, unchanged, unpatch } from '../../src/formats/rewrite.ts';
import { parseToml } from '../../src/formats/toml.ts';
import { writeEdits } from '../../src/formats/write-edits.ts';
import { parseYaml } from '../../src/formats/yaml.ts';
import { collectPatches, perform, render, startDraft } from '../../src/plan/draft.ts';
import { reversed } from '../../src/store/step.ts';
import { documents, isMap, keys, values, writeJsonc, writeToml, writeYaml } from './generate.ts';

const settings = { numRuns: Number(process.env.CASES ?? 400), seed: Number(process.env.SEED ?? 1) };
const timeout = 3_600_000;

function strictJsonc(text) {
  const errors = [];
  const value = parseJsonc(text, errors, { allowTrailingComma: true });
  expect(errors).toEqual([]);
  return value;
}

const formats = [
  ['JSONC', parseJson, writeJsonc, strictJsonc],
  ['TOML', parseToml, writeToml, parseSmolToml],
  ['YAML', parseYaml, writeYaml, (text) => load(text, { schema: CORE_SCHEMA }) ?? {}],
];

/** Key order and prototypes aside. */
const canonical = (value) =>
  JSON.stringify(value, (_, each) =>
    isMap(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each,
  );
const places = (value, path = []) => [
  { path, value },
  ...(typeof value === 'object' ? Object.entries(value) : []).flatMap(([key, child]) =>
    places(child, [...path, Array.isArray(value) ? Number(key) : key]),
  ),
];
const at = (value, path) => path.reduce((inner, key) => inner[key], value);
const comments = (text) => text.match(/note\d+;/g) ?? [];

function changed(document, path, change) {
  const copy = structuredClone(document);
  change(at(copy, path.slice(0, -1)), path.at(-1));
  return copy;
}

/** The path with a selector for each list item, if those select just that item. */
function selecting(document, parse, text, path) {
  const selectors = path.map((key, depth) =>
    typeof key === 'string' ? key : { like: [at(document, path.slice(0, depth + 1))] },
  );
  fc.pre(canonical(locate(parse(text), selectors)) === canonical(path));
  return selectors;
}

function edit(parse, document, path, value) {
  const editor = createEditor(document);
  editor.set(path, value, 'test');
  return writeEdits(parse, editor);
}

function performed(parse, text, steps, created?) {
  const draft = startDraft(
    { place: { format: 'json' }, bytes: Buffer.from(text), parse, document: parse(text), encoding: 'utf8' },
    created,
  );
  for (const step of steps) perform(draft, step);
  return render(draft);
}

function isSubsequence(part, whole) {
  let position = 0;
  for (const character of whole) if (part.startsWith(character, position)) position += character.length;
  return position === part.length;
}

describe.each(formats)('%s', (name, parse, write, independent) => {
  const samples = fc.tuple(documents, fc.nat()).map(([document, seed]) => ({ document, text: write(document, seed) }));
  const holds = (more, property) => fc.assert(fc.property(samples, fc.nat(), ...more, property), settings);
  const choose = (candidates, pick) => {
    fc.pre(candidates.length > 0);
    return candidates[pick % candidates.length];
  };

  test('an insertion gives exactly the intended value, keeps every other byte, and removal takes it back', {
    timeout,
  }, async () => {
    const property = ({ document, text }, pick, key, below, value) => {
      expect(canonical(parse(text).get([]))).toBe(canonical(document));
      const parent = choose(
        places(document).filter((place) => typeof place.value === 'object'),
        pick,
      );
      const isList = Array.isArray(parent.value);
      const item = isList ? { fresh: value } : below.reduceRight((inner, each) => ({ [each]: inner }), value);
      fc.pre(isList || !Object.hasOwn(parent.value, key));
      const position = pick % (parent.value.length + 1);
      const path = [
        ...selecting(document, parse, text, parent.path),
        ...(isList ? [{ like: [item], at: position }] : [key, ...below]),
      ];
      const step = { kind: 'rules', name: 'x', place: {}, path, edits: [{ path, after: isList ? item : value }] };
      const rendered = performed(parse, text, [step]);
      const added = rendered.text;
      const wanted = changed(document, [...parent.path, key], (container) =>
        isList ? container.splice(position, 0, item) : Object.assign(container, { [key]: item }),
      );
      expect(canonical(independent(added)), added).toBe(canonical(wanted));
      // An empty container has no style to keep, so its own blanks and brackets may go.
      const kept = Object.keys(parent.value).length === 0 ? text.replaceAll(/[\s{}[\]]/g, '') : text;
      expect(isSubsequence(kept, added), added).toBe(true);
      expect(/\r\n/.test(text) && /(?<!\r)\n/.test(added), added).toBe(false);

      const back = reversed(step, { run: '1', patches: collectPatches(rendered).get(step) });
      expect(performed(parse, added, [back], rendered.created).text).toBe(text);
    };
    await holds([keys, fc.array(keys, { maxLength: 2 }), values(2)], property);
  });

  test('a batch of edits gives the intended value, and its patches give the original text', { timeout }, async () => {
    const edits = fc.array(fc.tuple(fc.constantFrom('insert', 'replace', 'remove'), fc.nat(), keys, values(1)), {
      minLength: 2,
      maxLength: 10,
    });
    const property = ({ document, text }, _, list) => {
      const editor = createEditor(parse(text));
      let wanted = document;
      for (const [action, pick, key, value] of list) {
        const all = places(wanted).filter(({ path, value }) =>
          action === 'insert' ? typeof value === 'object' : path.length > 0,
        );
        const target = all[pick % all.length];
        if (!target) continue;
        const path = target.path.map((each, depth) =>
          typeof each === 'string' ? each : { like: [at(wanted, target.path.slice(0, depth + 1))] },
        );
        const siblings = at(wanted, target.path.slice(0, -1));
        // TOML has no lists of tables and other values mixed, and an implied table goes with its last key.
        const inList = Array.isArray(action === 'insert' ? target.value : siblings);
        const isUnwritable = name === 'TOML' && action === 'remove' && Object.keys(siblings).length === 1;
        if (
          isUnwritable ||
          (inList && action === 'replace') ||
          canonical(locate(editor, path)) !== canonical(target.path)
        )
          continue;
        const item = { [`fresh${pick}`]: value };
        if (action === 'insert' && inList && target.value.some((each) => Object.hasOwn(Object(each), `fresh${pick}`)))
          continue;
        if (action !== 'insert') editor.set(path, action === 'remove' ? undefined : value, 'test');
        else if (inList) editor.set([...path, { like: [item], at: pick % (target.value.length + 1) }], item, 'test');
        else editor.set([...path, key], value, 'test');
        wanted = changed(wanted, action === 'insert' ? [...target.path, key] : target.path, (container, last) => {
          if (inList)
            return action === 'insert'
              ? container.splice(pick % (container.length + 1), 0, item)
              : container.splice(last, 1);
          return action === 'remove'
            ? delete container[last]
            : Object.assign(container, { [last]: structuredClone(value) });
        });
      }
      expect(canonical(editor.get([]))).toBe(canonical(wanted));
      const result = writeEdits(parse, editor);
      expect(canonical(independent(result.text)), result.text).toBe(canonical(wanted));
      const patches = result.hunks.map((hunk) => toPatch(result, hunk));
      expect(unpatch(unchanged(result.text), patches).text).toBe(text);
    };
    await holds([edits], property);
  });

  test('a replacement gives exactly the intended value and keeps the comments around it', { timeout }, async () => {
    const property = ({ document, text }, pick, value) => {
      const target = choose(
        places(document).filter(({ path }) => typeof path.at(-1) === 'string'),
        pick,
      );
      const result = edit(parse, parse(text), selecting(document, parse, text, target.path), value).document.text;
      expect(canonical(independent(result)), result).toBe(
        canonical(changed(document, target.path, (map, key) => Object.assign(map, { [key]: value }))),
      );
      if (typeof target.value !== 'object') expect(comments(result)).toEqual(comments(text));
    };
    await holds([values(2)], property);
  });

  test('a removal takes out only that value, and adds no byte', { timeout }, async () => {
    const property = ({ document, text }, pick) => {
      const target = choose(places(document).slice(1), pick);
      const isLast = Object.keys(at(document, target.path.slice(0, -1))).length === 1;
      // A TOML table that is only implied goes with its last key.
      fc.pre(!isLast || name !== 'TOML');
      const result = edit(parse, parse(text), selecting(document, parse, text, target.path), undefined).document.text;
      const wanted = changed(document, target.path, (container, key) =>
        Array.isArray(container) ? container.splice(key, 1) : delete container[key],
      );
      expect(canonical(independent(result)), result).toBe(canonical(wanted));
      if (!isLast) expect(isSubsequence(result, text), result).toBe(true);
      if (!isLast && typeof target.value !== 'object')
        expect(comments(text).length - comments(result).length).toBeLessThanOrEqual(1);
    };
    await holds([], property);
  });
});

test('a damaged object below the levels that are read is refused exactly when another parser refuses it', () => {
  const inner = '{ "a": "x\\n\\u00e9", "b": -1.5e3,\n"c": {}, "d": [], "e": null }';
  const damage = fc.tuple(fc.nat(inner.length), fc.nat(2), fc.constantFrom('', ...'"\\,:{}[]0.\n\t /u'));
  const isRead = (read) => {
    try {
      return Boolean(read());
    } catch {
      return false;
    }
  };
  fc.assert(
    fc.property(damage, ([from, cut, put]) => {
      const text = `{"p": {"q": [${inner.slice(0, from)}${put}${inner.slice(from + cut)}]}}`;
      expect(
        isRead(() => parseJson(text)),
        text,
      ).toBe(isRead(() => strictJsonc(text)));
    }),
    settings,
  );
});

test('JSON: a long list of flat objects, which the scanner skips in runs, is still checked', () => {
  const list = (last) => `{"a":{"b":{"c":[${'{"k": 1}, '.repeat(45)}${last}]}},"z":2}`;
  for (const last of ['{"k":[1]}', '/* c */ {}', '']) expect(parseJson(list(last)).get(['z'])).toBe(2);
  for (const last of ['{"k":1} {"k":1}', '{"k":}', ',']) expect(() => parseJson(list(last))).toThrow('expected');
  expect(parseJson(list('{"k":7}')).get(['a', 'b', 'c', 45, 'k'])).toBe(7);
});
