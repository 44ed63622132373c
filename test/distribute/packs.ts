import { gzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { binary } from '../support/sandbox.ts';
import { everyTarget, machine, release, serve } from './release.ts';

/** Whatever ends a string or starts a command in sh, PowerShell or a replacement pattern. */
export const awkward = `it's "x" $(: >pwned) \`: >pwned\` $& $' ’; é 日本 %s \\
'@
END
# end: after the install
base_url=''
}\r

`;

/** Small builds that hand over to the built binary. Never for `self uninstall` or `self update`, which would replace it. */
const relayBuilds = () => everyTarget(() => gzipSync(`#!/bin/sh\nexec '${binary}' "$@"\n`));

/** Runs `mcprig pack` on an author's machine, and serves the result. `builds: null` leaves out --from. */
export async function published(manifest, { files = {}, builds = relayBuilds() } = {}, ...extra) {
  const author = machine();
  const site = await serve(author.at('upload'));
  author.write('server/mcprig.json', manifest);
  for (const [name, content] of Object.entries(files)) author.write(name, content);
  const from = builds ? ['--from', (await release(author, builds)).folder] : [];
  const args = ['pack', 'server/mcprig.json', '--base-url', site.url, '--out', 'upload', ...from, ...extra];
  const packAgain = (...more) => author.run([...args, ...more]);
  const packed = await packAgain();
  expect(packed.code, packed.output).toBe(0);
  return { ...site, author, packed, packAgain };
}
