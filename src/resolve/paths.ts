import path from 'node:path';
import { hasReference, PROJECT } from '../clients/references.ts';
import { note, type Staged } from '../host/diagnostic.ts';
import { exit, Failure, usageFailure } from '../host/failure.ts';
import { absolutePath, type Host, tilde, within } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { isPath, type Launcher, resolveLauncher, stillWorks } from '../launch/resolve.ts';
import { selfLauncher } from '../launch/self.ts';
import { isVersionedPath } from '../launch/stable.ts';
import { expandFor, pathPattern } from '../manifest/variables.ts';
import type { Setup } from '../store/state.ts';

/** Turns a manifest's texts into what an entry holds: paths of this machine, or portable ones at project scope. */
export interface Paths {
  text: (template: string) => string;
  /** A path, which starts at the manifest's folder if it is relative. */
  path: (template: string) => string;
}

export function pathsFor(host: Host, setup: Setup): Paths {
  const expand = (template: string): string => expandFor(host, setup, template);
  const absolute = (template: string): string => absolutePath(host, setup.folder, expand(template));
  if (setup.scope === 'user') {
    // The client fills this in, with whichever project it has open.
    const open = (template: string): string => expand(template.replaceAll('${workspaceFolder}', PROJECT));
    return {
      text: open,
      path: (template) => (template.startsWith('${workspaceFolder}') ? open(template) : absolute(template)),
    };
  }
  if (setup.scope === 'local') return { text: expand, path: absolute };
  const project = setup.project as string;
  const [inProject, inHome] = [pathPattern(project), pathPattern(host.home)];
  const portable = (text: string): string => {
    const rooted = text.replaceAll(inProject, PROJECT);
    if (rooted.search(inHome) !== -1) throw notPortable(host, text);
    return rooted.includes(PROJECT) && path.sep === '\\' ? rooted.replaceAll('\\', '/') : rooted;
  };
  return {
    text: (template) => portable(expand(template)),
    path(template) {
      if (within(project, absolute(template)) === undefined) throw notPortable(host, absolute(template));
      return portable(absolute(template));
    },
  };
}

/** A launcher, and the key under which its setup records it. A recorded one that still works is kept. */
export function launcherFor(
  context: Context,
  setup: Setup,
  command: string | string[],
): Staged<Launcher> & { key?: string } {
  const { host } = context;
  const paths = pathsFor(host, setup);
  const expand = (template: string): string => expandFor(host, setup, template);
  const candidates = [command].flat();
  // Its client fills the reference in.
  if (hasReference(candidates[0] as string))
    return { value: { command: expand(candidates[0] as string), args: [], path: [] }, diagnostics: [] };
  if (setup.scope === 'project') {
    const first = expand(candidates[0] as string);
    return { value: { command: isPath(first) ? paths.path(first) : first, args: [], path: [] }, diagnostics: [] };
  }
  // A whole command line is not a path, even if its arguments are. The error then quotes it as written.
  const isLine = (candidate: string): boolean => /^[\w.-]+ /.test(candidate) && !context.exists(paths.path(candidate));
  const key = JSON.stringify(
    candidates.map((each) =>
      isPath(expand(each)) && !isLine(each) ? absolutePath(host, setup.folder, expand(each)) : expand(each),
    ),
  );
  const recorded = may(context, 'refresh') ? undefined : setup.launchers[key];
  if (recorded && works(context, recorded)) return { value: recorded, key, diagnostics: [] };

  const launcher = candidates[0] === 'mcprig' ? findSelf(context) : search(context, key, setup.folder, setup.project);
  const fragile = [launcher.command, ...launcher.path.map((folder) => folder + path.sep)].find(isVersionedPath);
  const warning =
    fragile && `${tilde(host, fragile)} goes away with that version. After an upgrade, run: mcprig setup --all`;
  return { value: launcher, key, diagnostics: warning ? [note('warn', 'versioned-path', warning)] : [] };
}

export const findSelf: (context: Context) => Launcher = memoize(({ host }: Context) => selfLauncher(host));

const works = memoize(
  ({ host }: Context, launcher: Launcher) => stillWorks(host, launcher),
  (launcher) => JSON.stringify(launcher),
);

const search = memoize(({ host }: Context, key: string, folder: string, project?: string) =>
  resolveLauncher(host, JSON.parse(key), { folder, project }),
);

function notPortable(host: Host, text: string): Failure {
  return usageFailure(
    `${tilde(host, text)} is specific to this machine, but project scope writes files that a team shares.`,
    'Use a bare command name or a path inside the project, or use --scope local.',
    'not-portable',
  );
}

/** Like `launcherFor`, but a missing program is kept as written. It warns only if there is `advice` to append. */
export function forgivingLauncher(advice?: string): typeof launcherFor {
  return (context, setup, command) => {
    try {
      return launcherFor(context, setup, command);
    } catch (error) {
      if (!(error instanceof Failure) || error.exitCode !== exit.failed) throw error;
      const written = expandFor(context.host, setup, [command].flat()[0] as string);
      const value = {
        command: isPath(written) ? absolutePath(context.host, setup.folder, written) : written,
        args: [],
        path: [],
      };
      return { value, diagnostics: advice ? [note('warn', error.code, `${error.message} ${advice}`)] : [] };
    }
  };
}
