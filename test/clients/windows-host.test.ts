// What wine cannot show: the host or the system call is injected.
import fs from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { writeAtomically } from '../../src/host/write.ts';
import { findProgram } from '../../src/launch/search.ts';
import { isWindows, sandbox } from '../support/sandbox.ts';

afterEach(() => void vi.restoreAllMocks());

/** Makes the first renames onto a file fail. */
function blockRenames(file, times, meanwhile = () => {}) {
  const rename = fs.renameSync;
  let left = times;
  vi.spyOn(fs, 'renameSync').mockImplementation((from, to) => {
    if (to !== file || left-- <= 0) return rename(from, to);
    meanwhile();
    throw Object.assign(new Error('busy'), { code: left % 2 === 0 ? 'EPERM' : 'EBUSY' });
  });
}

test('a rename that is blocked for a moment is tried again, and not for ever', async () => {
  const box = sandbox();
  const file = box.write('a.json', 'old');
  blockRenames(file, 3);
  expect(await writeAtomically(file, Buffer.from('new'))).toBe(true);
  vi.restoreAllMocks();
  blockRenames(file, 100);
  await expect(writeAtomically(file, Buffer.from('newer'))).rejects.toThrow('busy');
  expect(box.files()).toEqual({ 'a.json': 'new' });
});

test('what the blocking program saved meanwhile is not overwritten', async () => {
  const box = sandbox();
  const file = box.write('a.json', 'old');
  blockRenames(file, 1, () => box.write(file, 'theirs'));
  expect(await writeAtomically(file, Buffer.from('new'), { expect: { bytes: Buffer.from('old') } })).toBe(false);
  expect(box.files()).toEqual({ 'a.json': 'theirs' });
});

test.skipIf(isWindows)('an App Execution Alias is found, though it cannot be followed', () => {
  const box = sandbox();
  const folders = ['other', 'AppData/Local/Microsoft/WindowsApps'].map(box.at);
  box.mkdir(...folders);
  for (const folder of folders) fs.symlinkSync('nowhere', `${folder}/Python.exe`);
  const find = (name) => findProgram({ platform: 'win32', env: {} }, name, folders);
  expect(['python', 'python.exe', 'ruby'].map(find)).toEqual([...Array(2).fill(`${folders[1]}/Python.exe`), undefined]);
});
