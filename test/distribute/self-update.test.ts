import fs from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { version } from '../../package.json';
import { readInstallers } from '../../scripts/release/installers.ts';
import { writeRelease } from '../../src/distribute/pack-layout.ts';
import { binary, bundle } from '../support/sandbox.ts';
import { everyTarget, machine, release, smallBuilds, withXz, xz } from './release.ts';

/** The real binary, where the installer has put a small build and noted its address. */
async function installed() {
  const box = machine();
  const site = await release(box);
  await box.pipe(site.script());
  fs.copyFileSync(binary, box.installed);
  const run = (args) => box.start(box.installed, args.split(' ')).done;
  const state = async () => [(await run('--version')).stdout.trim().replace(/-.*/, ''), ...box.inBin()];
  return { box, site, run, state };
}

test('self update takes a newer build, with consent', async () => {
  const { box, site, run, state } = await installed();
  expect(await run('self update --json')).toMatchObject({ code: 0, json: { changed: false, latest: version } });
  if (xz) box.provide('xz');
  site.publish(xz ? withXz(smallBuilds('99.0.0')) : smallBuilds('99.0.0'));
  if (xz) for (const name of smallBuilds().keys()) fs.rmSync(`${site.folder}/${name}`);
  for (const [flags, code] of [
    [' --check', 3],
    [' --dry-run', 0],
    ['', 2],
  ])
    expect((await run(`self update${flags}`)).code).toBe(code);
  expect(await state()).toEqual([version, 'mcprig']);
  expect(await run('self update --yes --json')).toMatchObject({ code: 0, json: { changed: true } });
  expect(await state()).toEqual(['99.0.0', 'mcprig']);
});

test('a build that is the same, older, damaged or dead is not taken; an older one is with --force', async () => {
  const { site, run, state } = await installed();
  const damage = () => {
    site.publish(smallBuilds('99.0.0'));
    for (const name of smallBuilds().keys()) fs.appendFileSync(`${site.folder}/${name}`, 'x');
  };
  for (const [offer, code, message] of [
    [() => site.publish(everyTarget(() => gzipSync(`#!/bin/sh\necho ${version}\n`))), 0, /not newer/],
    [damage, 1, /does not match its checksum/],
    [() => site.publish(everyTarget(() => Buffer.from('no archive'))), 1, /cannot be unpacked/],
    [() => site.publish(everyTarget(() => gzipSync('#!/bin/sh\nexit 1\n'))), 1, /does not run here/],
    [() => site.publish(smallBuilds('0.0.1')), 0, /not newer/],
  ]) {
    offer();
    const result = await run('self update --yes');
    expect([result.code, result.output]).toEqual([code, expect.stringMatching(message)]);
    expect(await state()).toEqual([version, 'mcprig']);
  }
  await run('self update --yes --force');
  expect(await state()).toEqual(['0.0.1', 'mcprig']);
});

test('installed by npm, it names the npm command', async () => {
  const result = await machine().start(process.execPath, [bundle, 'self', 'update']).done;
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('npm install --global') });
});

test('nothing is downloaded or run before consent, and --check reads the published version', async () => {
  const { box, site, run } = await installed();
  const builds = everyTarget(() => gzipSync('#!/bin/sh\necho >"$HOME/ran"\necho 99.0.0\n'));
  for (const [published, code, latest] of [
    ['99.0.0', 3, '99.0.0'],
    ['0.0.1', 0, '0.0.1'],
    ['', 3, undefined],
  ]) {
    writeRelease(site.folder, builds, readInstallers(), site.url, published);
    const { json } = await run('self update --check --json');
    expect([json.exitCode, json.latest]).toEqual([code, latest]);
    await run('self update');
  }
  expect(box.exists('ran')).toBe(false);
});
