import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { clients } from '../src/clients/registry.ts';
import { root } from './support/sandbox.ts';

const layers =
  'main.ts cli api distribute memory apply plan kinds resolve inventory sources store launch secrets clients manifest formats host'.split(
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

test('memory/ needs only formats/, host/ and the secret scanner, and others import only its entry file', () => {
  const isOwn = (file) => layerOf(file) === 'memory';
  const isAllowed = (target) =>
    target === path.join('secrets', 'files.ts') || !layers.slice(5, -2).includes(layerOf(target));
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
