import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { clients } from '../src/clients/registry.ts';
import { root } from './support/sandbox.ts';

const layers =
  'main.ts cli library commands pipeline transform packs distribute memory probe apply plan kinds resolve inventory sources store bridge launch secrets clients manifest formats host'.split(
    ' ',
  );
const source = path.join(root, 'src');
const layerOf = (file) => file.split(path.sep)[0];

const files = fs.readdirSync(source, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.ts'));
const imports = files.flatMap((file) =>
  [...fs.readFileSync(path.join(source, file), 'utf8').matchAll(/(?:from |import\(|require\()'([^']+)'/g)].map(
    ([, name]) => ({
      file,
      target: name.startsWith('.') ? path.join(path.dirname(file), name) : name,
    }),
  ),
);
const offending = (isWrong) => imports.filter(isWrong).map(({ file, target }) => `${file} imports ${target}`);

test('imports run down the list of folders, never up', () => {
  expect(new Set(imports.map(({ file }) => layerOf(file)))).toEqual(new Set(layers));
  const depth = (file) => (layers.includes(layerOf(file)) ? layers.indexOf(layerOf(file)) : layers.length);
  expect(offending(({ file, target }) => depth(target) < depth(file))).toEqual([]);
});

test('no files import each other in a cycle, even for a type', () => {
  const graph = Map.groupBy(imports, ({ file }) => file);
  const cleared = new Set();
  const cycleFrom = (file, trail) => {
    if (trail.includes(file)) return [...trail.slice(trail.indexOf(file)), file];
    if (cleared.has(file)) return undefined;
    const found = graph
      .get(file)
      ?.values()
      .map(({ target }) => cycleFrom(target, [...trail, file]))
      .find(Boolean);
    cleared.add(file);
    return found;
  };
  expect(
    files
      .values()
      .map((file) => cycleFrom(file, []))
      .find(Boolean),
  ).toBeUndefined();
});

test('commands encode no entry and write no receipt, and only the flags know --force', () => {
  const having = (pattern) => files.filter((file) => pattern.test(fs.readFileSync(path.join(source, file), 'utf8')));
  expect(
    having(/\b(?:writeEntry|encodeLaunch|encodeRemote|decide[A-Z]\w+)\(|receipt: \{/).filter(
      (file) => layerOf(file) === 'commands',
    ),
  ).toEqual([]);
  expect(having(/\.force\b/).filter((file) => layerOf(file) !== 'cli')).toEqual([]);
});

test('memory/ needs only formats/, host/ and the secret scanner, and others import only its entry file', () => {
  const isOwn = (file) => layerOf(file) === 'memory';
  const isAllowed = (target) =>
    target === path.join('secrets', 'files.ts') ||
    !layers.slice(layers.indexOf('memory') + 1, -2).includes(layerOf(target));
  expect(offending(({ file, target }) => isOwn(file) && !isAllowed(target))).toEqual([]);
  expect(
    offending(({ file, target }) => !isOwn(file) && isOwn(target) && target !== path.join('memory', 'memory.ts')),
  ).toEqual([]);
});

test('src/ imports nothing from scripts/ or test/', () => {
  expect(offending(({ target }) => /^\.\.\/(?:scripts|test)\//.test(target))).toEqual([]);
});

test('no client is named outside clients/ and the help texts', () => {
  const ids = clients.map(({ id }) => id).filter((id) => id !== 'continue');
  const naming = files.filter((file) => {
    const text = fs.readFileSync(path.join(source, file), 'utf8');
    return !['clients', 'memory'].includes(layerOf(file)) && ids.some((id) => text.includes(`'${id}'`));
  });
  expect(naming).toEqual([]);
});

test('only cli/, main.ts and the memory server print', () => {
  const printing = files.filter((file) =>
    /console\.|process\.std(?:out|err)/.test(fs.readFileSync(path.join(source, file), 'utf8')),
  );
  expect(printing.filter((file) => !['cli', 'main.ts', 'memory'].includes(layerOf(file)))).toEqual([]);
});

test('clients/ and formats/ do no I/O', () => {
  const isIo = (target) =>
    /^(?:node:(?:fs|child_process|net|http)|execa|host\/(?:read|write|lock|process|git))/.test(target);
  expect(offending(({ file, target }) => ['clients', 'formats'].includes(layerOf(file)) && isIo(target))).toEqual([]);
});
