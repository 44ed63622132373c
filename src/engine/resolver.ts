import path from 'node:path';
import { type Failure, usageFailure } from '../host/failure.ts';
import { absolutePath, type Host, tilde, within } from '../host/host.ts';
import { exists } from '../host/read.ts';
import { isPath, type Launcher, resolveLauncher, stillWorks } from '../launch/resolve.ts';
import { selfLauncher } from '../launch/self.ts';
import { PROJECT_MARK } from '../launch/spell.ts';
import { diesLater } from '../launch/stable.ts';
import { expandFor, pathPattern } from '../manifest/variables.ts';
import { note, type Run } from './run.ts';
import type { Setup } from './state.ts';

/** Turns a manifest's texts into what an entry holds: paths of this machine, or portable ones at project scope. */
export interface Resolver {
  run: Run;
  setup: Setup;
  portable: boolean;
  text: (template: string) => string;
  /** A path, which starts at the manifest's folder if it is relative. */
  path: (template: string) => string;
  launcher: (command: string | string[]) => Launcher;
}

/** Launchers that it resolves are recorded in the set-up, and a recorded one that still works is kept. */
export function resolverFor(run: Run, setup: Setup): Resolver {
  const { host } = run;
  const portable = setup.scope === 'project';
  const recorded = setup.launchers;
  const used: Setup['launchers'] = {};
  const expand = (template: string): string => expandFor(host, setup, template);
  const absolute = (template: string): string => absolutePath(host, setup.folder, expand(template));
  const text = (template: string): string => (portable ? shareable(host, setup, expand(template)) : expand(template));
  const asPath = (template: string): string =>
    portable ? shareablePath(host, setup, absolute(template)) : absolute(template);

  const launcher = (command: string | string[]): Launcher => {
    const candidates = [command].flat();
    const first = expand(candidates[0] as string);
    if (portable) return { command: isPath(first) ? asPath(first) : first, args: [], path: [] };
    // A whole command line is no path, whatever its arguments are; the error then quotes it as written.
    const isLine = (candidate: string): boolean => /^[\w.-]+ /.test(candidate) && !exists(absolute(candidate));
    const paths = candidates.map((candidate) =>
      isPath(expand(candidate)) && !isLine(candidate) ? absolute(candidate) : candidate,
    );
    const key = JSON.stringify(paths);
    const known = run.options.force ? undefined : recorded[key];
    used[key] ??= known && stillWorks(host, known) ? known : resolve(run, setup, paths);
    setup.launchers = { ...recorded, ...used };
    return used[key];
  };
  return { run, setup, portable, text, path: asPath, launcher };
}

function resolve(run: Run, setup: Setup, candidates: string[]): Launcher {
  const { host } = run;
  const launcher = candidates[0] === 'mcprig' ? selfLauncher(host) : resolveLauncher(host, candidates, setup);
  const fragile = [launcher.command, ...launcher.path.map((folder) => folder + path.sep)].find(diesLater);
  if (fragile)
    note(run, 'warn', `${tilde(host, fragile)} goes away with that version. After an upgrade, run: mcprig setup --all`);
  return launcher;
}

function shareable(host: Host, setup: Setup, text: string): string {
  const rooted = text.replaceAll(pathPattern(setup.project as string), PROJECT_MARK);
  if (pathPattern(host.home).test(rooted)) throw notPortable(host, text);
  return rooted.includes(PROJECT_MARK) && path.sep === '\\' ? rooted.replaceAll('\\', '/') : rooted;
}

function shareablePath(host: Host, setup: Setup, file: string): string {
  if (within(setup.project as string, file) === undefined) throw notPortable(host, file);
  return shareable(host, setup, file);
}

function notPortable(host: Host, text: string): Failure {
  return usageFailure(
    `${tilde(host, text)} is a path of this machine, and project scope writes files that a team shares.`,
    'Use a bare command name or a path inside the project, or use --scope local.',
  );
}
