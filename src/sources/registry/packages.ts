import path from 'node:path';
import { type Json, valueAt } from '../../formats/value.ts';
import { attempt, Failure, interruption } from '../../host/failure.ts';
import type { Host } from '../../host/host.ts';
import { memoize } from '../../host/memo.ts';
import { runProgram } from '../../host/process.ts';
import { argvOf } from '../../launch/encode.ts';
import type { Package } from '../../launch/packages.ts';
import { isPinned } from '../../launch/packages.ts';
import { resolveLauncher } from '../../launch/resolve.ts';
import { pathFolders } from '../../launch/search.ts';
import { layered } from '../../launch/wrapper.ts';
/** The version that a tag or range leads to now. The user's own npm or uv is asked, so that their mirrors and logins apply. */
export const newestVersion: (host: Host, wanted: Package) => Promise<string> = memoize(
  async (host: Host, { type, name, version = 'latest' }: Package) => {
    const tool = type === 'npm' ? 'npm' : 'uv';
    const launcher = attempt(() => resolveLauncher(host, [tool], { folder: host.home }));
    if (!launcher)
      throw new Failure(
        'missing-launcher',
        `The version of ${name} is looked up with ${tool}, which was not found.`,
        `Install ${type === 'npm' ? 'Node.js' : 'uv'}.`,
      );
    const args =
      type === 'npm'
        ? ['view', `${name}@${version}`, 'version', '--json', '--prefer-online', '--fetch-retries=0']
        : ['pip', 'compile', '-', '--no-deps', '--no-header', '--no-annotate', '--quiet', '--refresh'];
    const env = layered(host, host.env, { PATH: [...launcher.path, ...pathFolders(host)].join(path.delimiter) });
    // Not in the current folder, where a cloned repository's settings would apply.
    const { ok, stdout, timedOut } = await runProgram(host, [...argvOf(launcher), ...args], {
      cwd: host.home,
      env,
      input: `${name}\n`,
      timeoutMs: 60_000,
    });
    if (host.signal.aborted) throw interruption();
    const answer = type === 'npm' ? attempt(() => JSON.parse(stdout) as Json) : /==(\S+)/.exec(stdout)?.[1];
    const found = [answer].flat().at(-1);
    if (ok && typeof found === 'string' && isPinned({ type, name, version: found })) return found;
    const code = valueAt(answer, ['error', 'code']);
    const cause = timedOut ? 'got no answer in time for' : code === 'E404' ? 'does not know' : 'could not look up';
    const check = type === 'npm' ? `npm view ${name}` : `uv tool run ${name} --help`;
    throw new Failure(
      'download-failed',
      `${tool} ${cause} the package ${name}${code && code !== 'E404' ? ` (${code})` : ''}.`,
      `Check its name and your connection. To see ${tool}'s own words, run: ${check}`,
    );
  },
  (wanted) => JSON.stringify(wanted),
);
