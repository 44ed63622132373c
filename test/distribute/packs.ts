import { expect } from 'vitest';
import { machine, release, serve, smallBuilds } from './release.ts';

/** Whatever ends a string or starts a command in sh, PowerShell or a replacement pattern. */
export const awkward = `it's "x" $(: >pwned) \`: >pwned\` $& $' ’; é 日本 %s \\
'@
END
# end: after the install
base_url=''
}\r

`;

/** Runs `mcprig pack` on an author's machine, and serves the result. `builds: null` leaves out --from. */
export async function published(manifest, { files = {}, builds = smallBuilds() } = {}, ...extra) {
  const author = machine();
  const site = await serve(author.at('upload'));
  author.write('server/mcprig.json', manifest);
  for (const [name, content] of Object.entries(files)) author.write(name, content);
  const from = builds ? ['--from', (await release(author, builds)).folder] : [];
  const args = ['pack', 'server/mcprig.json', '--base-url', site.url, '--out', 'upload', ...from, ...extra];
  const packAgain = (...more) => author.run([...args, ...more]);
  const packed = await packAgain();
  expect(packed.code, packed.output).toBe(0);
  return { ...site, packed, packAgain };
}
