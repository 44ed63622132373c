import type { Json } from '../../formats/value.ts';
import { valueAt } from '../../formats/value.ts';
import { isPreRelease } from '../../formats/versions.ts';
import { attempt, Failure } from '../../host/failure.ts';
import type { Host } from '../../host/host.ts';
import { memoize } from '../../host/memo.ts';
import { packageTools, runPackageTool } from '../../launch/package-tools.ts';
import type { Package } from '../../launch/packages.ts';
import { isPinned } from '../../launch/packages.ts';

/** Runner flags that choose the registry or restrict the candidate versions. */
const lookupFlags = {
  npm: /^--(?:registry|@[\w.~-]+:registry|userconfig|before|min-release-age)(?==|$)/,
  pypi: /^(?:-i|--(?:index|index-url|extra-index-url|default-index|exclude-newer))(?==|$)/,
};
/** uvx fetches the Python that a package needs, so the one that is first on PATH must not hold the version back. */
const RECENT_PYTHON = '3.14';

/**
 * The version that a tag or range leads to now. The user's own npm or uv chooses it, so that their mirrors, logins and
 * minimum release age apply. `flags` are those of the server's runner.
 */
export async function newestVersion(host: Host, wanted: Package, flags: string[] = []): Promise<string> {
  const found = await lookUp(host, wanted, flags);
  const isUnasked = wanted.type === 'npm' && (wanted.version ?? 'latest') === 'latest' && isPreRelease(found);
  // A range excludes pre-releases. If the package has only pre-releases, the first result is kept.
  return isUnasked ? lookUp(host, { ...wanted, version: '>=0.0.0' }, flags).catch(() => found) : found;
}

const lookUp = memoize(
  async (host: Host, { type, name, version = 'latest' }: Package, flags: string[]): Promise<string> => {
    const tool = packageTools[type];
    const [python = RECENT_PYTHON] = pickFlags(flags, /^(?:-p|--python)(?==|$)/).flatMap(
      (flag) => /=(?:\D*)(\d+\.\d+)/.exec(flag)?.[1] ?? [],
    );
    // Unlike `npm view`, `npm pack` chooses as an install does.
    const args =
      type === 'npm'
        ? [
            'pack',
            `${name}@${version}`,
            '--dry-run',
            '--ignore-scripts',
            '--json',
            '--prefer-online',
            '--fetch-retries=0',
          ]
        : [
            'pip',
            'compile',
            '-',
            '--no-deps',
            '--no-header',
            '--no-annotate',
            '--quiet',
            '--refresh',
            `--python-version=${python}`,
          ];
    const { ok, stdout, timedOut } = await runPackageTool(
      host,
      { type, name },
      [...args, ...pickFlags(flags, lookupFlags[type])],
      { input: `${name}\n`, timeoutMs: 60_000 },
    );
    const answer = type === 'npm' ? attempt(() => JSON.parse(stdout) as Json) : undefined;
    const found = type === 'npm' ? valueAt(Object.values(answer ?? {})[0], ['version']) : /==(\S+)/.exec(stdout)?.[1];
    if (ok && typeof found === 'string' && isPinned({ type, name, version: found })) return found;
    const code = valueAt(answer, ['error', 'code']);
    const cause = timedOut ? 'got no answer in time for' : code === 'E404' ? 'does not know' : 'could not look up';
    const check = type === 'npm' ? `npm pack --dry-run ${name}` : `uv tool run ${name} --help`;
    throw new Failure(
      'download-failed',
      `${tool} ${cause} the package ${name}${code && code !== 'E404' ? ` (${code})` : ''}.`,
      `Check its name and your connection. To see ${tool}'s error, run: ${check}`,
    );
  },
  (wanted, flags) => JSON.stringify([wanted, flags]),
);

/** Picks the flags that match `names`, each as one word: `--name=value`. */
function pickFlags(flags: string[], names: RegExp): string[] {
  return flags.flatMap((word, at) =>
    names.test(word) ? [word.includes('=') ? word : `${word}=${flags[at + 1]}`] : [],
  );
}
