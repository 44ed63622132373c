import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { root } from './support/sandbox.ts';

const layers = [
  'main.ts',
  'cli',
  'distribute',
  'doctor',
  'memory',
  'engine',
  'launch',
  'clients',
  'manifest',
  'formats',
  'host',
];
const source = path.join(root, 'src');
const layerOf = (file) => file.split(path.sep)[0];

const imports = fs
  .readdirSync(source, { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.ts'))
  .flatMap((file) =>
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

test('memory/ needs only formats/ and host/, and others import only its entry file', () => {
  const isOwn = (file) => layerOf(file) === 'memory';
  expect(offending(({ file, target }) => isOwn(file) && layers.slice(5, -2).includes(layerOf(target)))).toEqual([]);
  expect(
    offending(({ file, target }) => !isOwn(file) && isOwn(target) && target !== path.join('memory', 'memory.ts')),
  ).toEqual([]);
});

test('clients/ and formats/ do no I/O', () => {
  const isIo = (target) =>
    /^(?:node:(?:fs|child_process|net|http)|execa|host\/(?:read|write|lock|process|git))/.test(target);
  expect(offending(({ file, target }) => ['clients', 'formats'].includes(layerOf(file)) && isIo(target))).toEqual([]);
});
