import fs from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { everyTarget, machine, release, smallBuilds } from './release.ts';

const onBuild = (answer) => (site) => {
  site.intercept = (file, response) => file.endsWith('.gz') && (answer(fs.readFileSync(file), response) ?? true);
};

/** Ways for an upgrade to go wrong, and what the user must then read. */
export const faults = [
  ['the checksum is wrong', onBuild((_, response) => response.end(gzipSync('other'))), /The checksum of mcprig-/],
  ['the server is gone', (site) => site.close(), /Cannot download http.*SHA256SUMS/],
  ['the build is missing', onBuild((_, response) => response.writeHead(404).end()), /Cannot download http.*\.gz/],
  [
    'the connection drops in the build',
    onBuild((bytes, response) =>
      response
        .writeHead(200, { 'content-length': bytes.length })
        .write(bytes.subarray(0, 20), () => response.destroy()),
    ),
    /Cannot download|The checksum of/,
  ],
  [
    'a login page stands in for SHA256SUMS',
    (site) => fs.writeFileSync(path.join(site.folder, 'SHA256SUMS'), '<html>Sign in</html>'),
    /lists no mcprig-/,
  ],
  [
    'the build does not run',
    (site) => site.publish(everyTarget(() => gzipSync('#!/bin/sh\nexit 1\n'))),
    /does not run here/,
  ],
];

/** What must hold for every shell and downloader. */
export function downloadScenarios(shell, tools, prepare = (_box) => {}) {
  const installed = async () => {
    const box = machine({}, tools);
    prepare(box);
    const site = await release(box);
    const result = await box.pipe(site.script(), [], { shell });
    expect(result).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining('Installed mcprig 1.0.0') });
    site.publish(smallBuilds('2.0.0'));
    return { box, site };
  };

  test('a second run upgrades, and leaves one file and one PATH line', async () => {
    const { box, site } = await installed();
    expect((await box.pipe(site.script(), [], { shell })).code).toBe(0);
    expect((await box.start(box.installed, ['--version']).done).stdout).toMatch(/^2\.0\.0/);
    expect(box.inBin()).toEqual(['mcprig']);
    expect(box.read('.profile')).toBe('export PATH="$HOME/.local/bin:$PATH" # added by mcprig\n');
  });

  test.each(faults)('the previous install stays when %s', async (_, cause, message) => {
    const { box, site } = await installed();
    const before = box.files();
    await cause(site);
    const result = await box.pipe(site.script(), ['setup'], { shell });
    expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
    expect(box.files()).toEqual(before);
    expect(box.inBin()).toEqual(['mcprig']);
  });

  test('arguments reach mcprig unchanged, and its exit code comes back', async () => {
    const { box, site } = await installed();
    const args = ['add', 'a b', '', '$(x) *', '--no-modify-path', '--', 'server', '--help'];
    const result = await box.pipe(site.script(), args, { shell, env: { CODE: '3' } });
    expect(result).toMatchObject({ code: 3, stdout: '<add><a b><><$(x) *><--><server><--help>' });
  });

  test('a script that is cut off anywhere fails and does nothing', async () => {
    const box = machine({}, tools);
    const script = (await release(box)).script().trimEnd();
    for (const length of cuts(script)) {
      const result = await box.pipe(script.slice(0, length), [], { shell });
      expect(result.code, `cut at ${length}`).not.toBe(0);
      expect(fs.readdirSync(box.home), `cut at ${length}`).toEqual([]);
    }
  });
}

/** After the opening brace: every line's end and middle, and every byte of the last line. */
export function cuts(script) {
  const ends = [...script.matchAll(/\n/g)].map(({ index }) => index + 1);
  const last = Array.from({ length: script.length - ends.at(-1) }, (_, offset) => ends.at(-1) + offset);
  const middles = ends.slice(1).map((end, index) => (ends[index] + end) >> 1);
  return [...ends, ...middles, ...last].filter((length) => length > script.indexOf('{'));
}
