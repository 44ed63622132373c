import path from 'node:path';
import { hasReference } from '../../clients/references.ts';
import { programName } from '../../formats/shell.ts';
import { unique } from '../../formats/value.ts';
import { type Diagnostic, note } from '../../host/diagnostic.ts';
import { attempt } from '../../host/failure.ts';
import { type Host, tilde } from '../../host/host.ts';
import { memoize } from '../../host/memo.ts';
import type { Context } from '../../inventory/context.ts';
import type { Install } from '../../inventory/installs.ts';
import {
  findInstallFault,
  findProcessInstall,
  withInstall,
  withoutNewInstall,
  withRunner,
} from '../../inventory/installs.ts';
import { launcherFault } from '../../inventory/launcher-faults.ts';
import type { Entry } from '../../inventory/scan.ts';
import { isRepositoryEntry } from '../../inventory/scan.ts';
import { launchIn, withLaunch } from '../../kinds/server-entry.ts';
import { decodeLaunch, toArgv, withInterpreter } from '../../launch/encode.ts';
import { isPath, type Launcher, resolveLauncher } from '../../launch/resolve.ts';
import type { ProcessSpec } from '../../launch/wrapper.ts';
import { unwrap } from '../../launch/wrapper.ts';
import { findSelf } from '../../resolve/paths.ts';
import type { Repair } from './repair.ts';

/** Resolves a bare or dead launcher: the server's own, and that of our wrapper. */
export function fixLaunchers(context: Context, entry: Entry, base: Repair): Repair {
  const { host } = context;
  const launch = launchIn(entry, base.value);
  if (!launch) return base;
  const current = decodeLaunch(launch);
  const start = {
    client: entry.client,
    scope: entry.scope,
    folder: entry.project ?? host.home,
    ownPath: current.env.PATH,
    before: current.path,
  };
  const isDead = (program: string): boolean => launcherFault(context, program, start) !== undefined;

  const self = unwrap([launch.command, ...launch.args])?.self;
  const isSelfDead =
    self !== undefined &&
    entry.scope !== 'project' &&
    (isDead(self[0] as string) || !context.exists(self.at(-1) as string));
  const issues = isSelfDead
    ? [
        note(
          'warn',
          'dead-launcher',
          `it starts through a mcprig that is not at ${tilde(host, self.at(-1) as string)}.`,
        ),
      ]
    : [];

  if (current.installed) {
    const { process, diagnostics } = repairInstall(context, entry, current);
    return issues.length + diagnostics.length === 0
      ? base
      : {
          ...base,
          issues: [...base.issues, ...issues, ...diagnostics],
          value: withLaunch(context, entry, base.value, process, isSelfDead),
        };
  }
  const [program = '', ...args] = current.argv;
  // A team's file names its launcher bare, or by a path inside the project, on purpose.
  const isMeant =
    hasReference(program) ||
    program.includes('$') ||
    (entry.scope === 'project' && !path.isAbsolute(program)) ||
    (isPath(program) && !isDead(program));
  const launcher = isMeant
    ? undefined
    : betterLauncher(context, program, entry.project, isPath(program) ? undefined : current.env.PATH);
  if (launcher) issues.push(launcherIssue(host, program, launcher));
  if (issues.length === 0) return base;
  const process = launcher
    ? withInterpreter({ ...current, path: undefined, argv: [...toArgv(launcher), ...args] }, launcher)
    : current;
  return {
    ...base,
    issues: [...base.issues, ...issues],
    value: withLaunch(context, entry, base.value, process, isSelfDead),
  };
}

/** Points the entry at the current Node and data folder. The run then reinstalls the package if it still fails. */
function repairInstall(
  context: Context,
  entry: Entry,
  current: ProcessSpec,
): { process: ProcessSpec; diagnostics: Diagnostic[] } {
  const isOwn = !isRepositoryEntry(entry) && entry.scope !== 'project';
  const found = isOwn && findInstallFault(context, findProcessInstall(current) as Install);
  const process =
    found &&
    attempt(() =>
      withoutNewInstall(context, withInstall(context, current, [], entry.project) ?? withRunner(context, current)),
    );
  return found && process
    ? { process, diagnostics: [note('warn', found.code, found.message)] }
    : { process: current, diagnostics: [] };
}

/** Finds a working launcher for the program. Undefined if its bare name is not found either, which `doctor` reports. */
const betterLauncher = memoize(
  (context: Context, program: string, project?: string, ownPath?: string): Launcher | undefined => {
    const { host } = context;
    const machine = ownPath
      ? { ...host, env: { ...host.env, PATH: `${ownPath}${path.delimiter}${host.env.PATH}` } }
      : host;
    const lookup = { folder: project ?? host.home, project };
    for (const candidate of unique([program, programName(program)])) {
      const launcher = attempt(() =>
        candidate === 'mcprig' ? findSelf(context) : resolveLauncher(machine, [candidate], lookup),
      );
      if (launcher && (launcher.command !== program || launcher.path.length > 0)) return launcher;
    }
    return undefined;
  },
);

function launcherIssue(host: Host, program: string, { command }: Launcher): Diagnostic {
  const where = `it is at ${tilde(host, command)}.`;
  if (!isPath(program)) return note('warn', 'bare-launcher', `"${program}" depends on the client's PATH; ${where}`);
  const cause = program.startsWith('~')
    ? 'clients do not expand ~'
    : `${tilde(host, program)} no longer starts, or soon will not`;
  return note('warn', 'dead-launcher', `${cause}; ${where}`);
}
