import { quotePosix } from '../formats/shell.ts';
import { equal, unique } from '../formats/value.ts';
import { plural, printable } from '../formats/words.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { difference, isError, note } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import { createContext } from '../inventory/context.ts';
import type { Effect } from '../pipeline/operation.ts';
import { requestsFor } from '../resolve/requests.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import { gitAddressText, pinnedAddress, shortCommit } from '../sources/git/address.ts';
import type { FileRecord } from '../sources/unpacked.ts';
import { recordBelow } from '../sources/unpacked.ts';
import type { Setup } from '../store/state.ts';
import { loadOffers } from './load-source.ts';
import type { ServerUpdates } from './pack-install.ts';

/** A setup at a newer commit of its repository. */
export interface GitUpdate {
  request: SetupRequest;
  /** The added, removed and changed files, prefixed with `+`, `-` and `~`. */
  changes: string[];
  notes: Diagnostic[];
}

const SHOWN_FILES = 20;

/** Finds an update only if the newest commit of the setup's ref changes one of the setup's own files. */
export async function newerCommit(context: Context, before: Setup): Promise<(GitUpdate | Diagnostic)[]> {
  const { host, options, state } = context;
  const newest = gitAddressText({ ...pinnedAddress(before), commit: undefined });
  const [loaded] = await loadOffers(host, newest, { mayFetch: true }).catch((error) =>
    error.code === 'withdrawn' ? [] : Promise.reject(error),
  );
  if (!loaded)
    return [
      difference(
        'withdrawn',
        `${before.name} is no longer in its repository, and stays as it is. To remove it, run: mcprig remove ${quotePosix(before.name as string)}`,
      ),
    ];
  if (loaded.git?.commit === before.git?.commit) return [];
  const [old, now] = [before, loaded].map(({ origin, folder }) => recordBelow(origin as string, folder)) as [
    FileRecord,
    FileRecord,
  ];
  const changes = unique([...Object.keys(old), ...Object.keys(now)])
    .filter((file) => old[file] !== now[file])
    .sort()
    .map((file) => `${old[file] === undefined ? '+' : now[file] === undefined ? '-' : '~'} ${printable(file)}`);
  if (changes.length === 0 && equal(before.manifest.skills, loaded.manifest.skills)) return [];
  const scoped = createContext(
    { ...host, cwd: before.project ?? host.cwd },
    { ...options, scope: before.scope },
    state,
  );
  const { value, diagnostics } = requestsFor(scoped, loaded);
  return value.map((request) => ({ request, changes, notes: diagnostics.filter(({ code }) => code !== 'recognised') }));
}

export function shortenCommits({ request: { before, setup } }: GitUpdate): { current: string; latest: string } {
  return { current: shortCommit(before?.git?.commit ?? ''), latest: shortCommit(setup.git?.commit ?? '') };
}

/** Adds these repository updates to the server updates. */
export function withGitUpdates({ desired, effects, notes }: ServerUpdates, updates: GitUpdate[]): ServerUpdates {
  const preview = updates.flatMap((update) => {
    const { current, latest } = shortenCommits(update);
    const more = update.changes.length - SHOWN_FILES;
    return [
      `${update.request.setup.name}: ${current} becomes ${latest}`,
      ...update.changes.slice(0, SHOWN_FILES).map((line) => `  ${line}`),
      ...(more > 0 ? [`  and ${more} more`] : []),
    ].map((line) => `# ${line}`);
  });
  const tell: Effect = {
    stage: 'after-verify',
    preview,
    perform: async ({ diagnostics }) => ({
      value: undefined,
      diagnostics: updates.map((update) => {
        const [{ id, name }, { current, latest }] = [update.request.setup, shortenCommits(update)];
        return diagnostics.some((each) => isError(each) && each.subject.setup === id)
          ? note('warn', 'out-of-date', `${name} stays at ${current}.`)
          : note(
              'info',
              'updated',
              `${name} went from ${current} to ${latest}, with ${plural(update.changes.length, 'file')} changed.`,
            );
      }),
    }),
  };
  const requests = updates.map(({ request }) => request);
  return {
    desired: {
      ...desired,
      setups: [...desired.setups, ...requests],
      together: [...desired.together, ...requests.map(({ setup }) => [setup.id])],
    },
    effects: [...effects, tell],
    notes: [...notes, ...updates.flatMap((update) => update.notes)],
  };
}
