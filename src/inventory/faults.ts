import path from 'node:path';
import { findEntryError } from '../clients/dialect.ts';
import { showText } from '../clients/references.ts';
import type { StdioLaunch } from '../clients/spec.ts';
import { programName, quotePosix } from '../formats/shell.ts';
import type { Code } from '../host/codes.ts';
import { type Diagnostic, toDiagnostic } from '../host/diagnostic.ts';
import { tilde } from '../host/host.ts';
import { type Expanded, expandEntry } from '../launch/as-client.ts';
import { decodeLaunch, needsProjectRoot, startedArgv } from '../launch/encode.ts';
import { startFile } from '../launch/installed.ts';
import { readDelivery } from '../launch/remote.ts';
import { cachedArguments } from '../launch/stable.ts';
import { readEnvFile, unwrap } from '../launch/wrapper.ts';
import type { Server } from '../manifest/schema.ts';
import { redact } from '../secrets/redact.ts';
import { serverIn, setupsAt } from '../store/setups.ts';
import type { Step } from '../store/step.ts';
import { obstacleTo, pendingApproval, shadowedBy, shadowing } from './activation.ts';
import { bridgeFaults } from './bridge-faults.ts';
import type { Context } from './context.ts';
import { findInstallFault, findProcessInstall } from './installs.ts';
import { fault, launcherFault } from './launcher-faults.ts';
import { findPolicyFaultHere, isSpelledByPolicy } from './policy.ts';
import type { Entry } from './scan.ts';
import { isRepositoryEntry } from './scan.ts';
import { mayRead, secretFaults } from './secret-faults.ts';
import { spellingFaults } from './spelling-faults.ts';

/** What the manifest and the planner expect of an entry. */
export interface Expected {
  /** Its server in a manifest, if one has it. */
  declared?: Server;
  /** The planner's step for it, if a setup owns it. */
  step?: Step;
}

/** Finds every problem with an entry that can be detected without starting its server. */
export async function findFaults(context: Context, entry: Entry, { declared, step }: Expected): Promise<Diagnostic[]> {
  const { host } = context;
  const file = (): string => tilde(host, entry.at.place.file);
  if (entry.project && !context.exists(entry.project)) {
    const moved = context.state.moves?.findLast(({ from }) => from === entry.project)?.to;
    const [message, fix] = moved
      ? [`its project has moved to ${tilde(host, moved)}.`, 'Run: mcprig setup --all']
      : ["its project's folder is gone.", `If it is gone for good, delete the project from ${file()}.`];
    return [fault('warn', 'project-gone', message, fix)];
  }
  const expanded = expandEntry(host, entry, host.env);
  if (!expanded)
    return [fault('error', 'malformed', 'it has neither a command nor a URL.', `Correct it in ${file()}.`)];

  const { launch } = expanded;
  const starting = launch.transport === 'stdio' ? startFaults(context, entry, { ...expanded, launch }) : [];
  const faults = [
    ...[findPolicyFaultHere(context, entry) ?? []].flat(),
    ...starting.filter(({ code }) => code !== 'needs-shell-path' || !isSpelledByPolicy(context, entry)),
    ...spellingFaults(entry, file),
  ];
  const isBadUrl = launch.transport !== 'stdio' && expanded.unset.length === 0 && !/^https?:\/\/\S+$/.test(launch.url);
  const malformed = isBadUrl
    ? 'its URL does not start with http:// or https://'
    : findEntryError(entry.at.dialect, entry.value)?.reason;
  if (malformed)
    faults.push(fault(isBadUrl ? 'error' : 'warn', 'malformed', `${malformed}.`, `Correct it in ${file()}.`));
  if (entry.spec?.launch.transport !== 'stdio' && !entry.at.dialect.http) {
    const fix = `To reach it through the bridge, run: mcprig edit ${quotePosix(entry.name)} --client ${entry.client.id} --url ${quotePosix(redact(showText(launch.transport === 'stdio' ? '' : launch.url)))}`;
    faults.push(fault('error', 'unsupported', `${entry.client.name} takes only stdio servers in this file.`, fix));
  }
  const delivery = readDelivery(entry.spec);
  const undelivered = delivery ? bridgeFaults(context, entry, delivery) : [];
  const isExplained = ({ code }: Diagnostic): boolean => code === 'unset-variable' && undelivered.length > 0;
  faults.push(
    ...undelivered,
    ...(await secretFaults(context, entry, expanded, declared)).filter((each) => !isExplained(each)),
  );
  if (step?.handEdits?.cause === 'changed')
    faults.push(
      fault(
        'warn',
        'edited',
        'it was edited by hand after mcprig wrote it.',
        'To put it back, run: mcprig doctor --fix',
      ),
    );
  const winner = await shadowedBy(context, entry.client, entry);
  // `setup --scope local` gives the user a working copy of a team's server, and the team's entry is then not started.
  if (winner === 'local' && !entry.client.mergesScopes && hasLocalCopy(context, entry))
    return faults.filter(({ code }) => code === 'plain-secret');
  if (winner) {
    const message = entry.client.mergesScopes
      ? shadowing(entry.client, entry.name, winner)
      : `it is shadowed: the ${winner}-scope entry of the same name wins in this project.`;
    faults.push(
      fault(
        'warn',
        'shadowed',
        message,
        `To use this one, run: mcprig remove ${quotePosix(entry.name)} --scope ${winner}`,
      ),
    );
  }
  const approval = await pendingApproval(context, entry.client, entry);
  if (approval) faults.push(fault('warn', 'needs-trust', 'it starts only once you have approved it.', approval));
  const obstacle = await obstacleTo(context, entry.client, entry, entry.at.place.file);
  if (obstacle?.level === 'warn') faults.push(obstacle);
  // An entry that is switched off harms nothing until it is switched on.
  return entry.spec?.disabled ? faults.filter(({ code }) => code === 'plain-secret' && !entry.parked) : faults;
}

function hasLocalCopy({ state }: Context, { scope, project, name }: Entry): boolean {
  return (
    scope === 'project' &&
    setupsAt(state, { scope: 'local', project }).some(
      ({ source, manifest }) => source && manifest.scope === 'project' && serverIn(manifest, name),
    )
  );
}

/** Whether a project-scope entry has relative paths that work only if the client starts in the project's root. */
export function dependsOnClientCwd({ scope, spec, at }: Entry): boolean {
  const process = scope === 'project' && spec?.launch.transport === 'stdio' ? decodeLaunch(spec.launch) : undefined;
  const isAnchored = process?.inProject || at.dialect.expansion.editorVariables || path.isAbsolute(process?.cwd ?? '');
  return process !== undefined && !isAnchored && needsProjectRoot(process);
}

function startFaults(context: Context, entry: Entry, { launch, envFile }: Expanded<StdioLaunch>): Diagnostic[] {
  const { host, exists } = context;
  const process = decodeLaunch(launch);
  const [command = '', firstArgument = ''] = process.argv;
  const folder = path.resolve(entry.project ?? path.parse(host.home).root, process.cwd ?? '');
  const self = unwrap([launch.command, ...launch.args])?.self ?? [];
  // As in `env KEY=VALUE npx ...`.
  const afterEnv =
    programName(command) === 'env' ? process.argv.slice(1).find((word) => !/^(?!PATH=)\w+=/.test(word)) : undefined;
  const install = findProcessInstall(process);
  // Checking an install may run the Node binary in the entry, so entries from a repository are not checked.
  const isChecked = install !== undefined && !isRepositoryEntry(entry) && entry.scope !== 'project';
  const programs = [
    ...self.slice(0, 1),
    ...(isChecked ? [] : startedArgv(host, process).slice(0, 1)),
    ...(afterEnv && !/^-|=/.test(afterEnv) ? [afterEnv] : []),
  ];
  const start = { client: entry.client, scope: entry.scope, folder, ownPath: process.env.PATH, before: process.path };
  const faults = programs.flatMap((program) => launcherFault(context, program, start) ?? []);

  if (isChecked) faults.push(...[findInstallFault(context, install) ?? []].flat());
  const gone = (code: Code, what: string, file: string, fix: string): Diagnostic =>
    fault('error', code, `its ${what} ${tilde(host, file)} does not exist.`, fix);
  if (!exists(folder)) faults.push(gone('missing-folder', 'folder', folder, 'Create it, or correct the entry.'));
  const isInterpreter = /^(?:node|bun|tsx|python[\d.]*)$/.test(programName(command));
  const [cached] = cachedArguments(process.argv.slice(1));
  if (cached && exists(cached)) {
    const message = `its script ${tilde(host, cached)} is in a cache that may be emptied at any time.`;
    faults.push(
      fault('warn', 'temporary-path', message, 'Install the server, or start it through its package runner.'),
    );
  }
  const script =
    (cached && !exists(cached) ? cached : undefined) ??
    [
      ...self.slice(1),
      firstArgument,
      ...(install && !isChecked ? [startFile(host, install.root, install.line)] : []),
    ].find(
      (word) =>
        /^[^-@].*\.(?:[cm]?[jt]s|py|jar)$/.test(word) &&
        (path.isAbsolute(word) || isInterpreter) &&
        !exists(path.resolve(folder, word)),
    );
  if (script) {
    const fix = path.isAbsolute(script)
      ? `Reinstall it, or correct its path${entry.setup ? ' and run: mcprig setup' : '.'}`
      : 'Give its full path: a client starts servers in a folder of its own choice.';
    faults.push(gone('missing-script', 'script', path.resolve(folder, script), fix));
  }

  if (context.real(host.cwd) !== entry.project && entry.project === context.project && dependsOnClientCwd(entry)) {
    const message = `its paths are relative to the project's root, but ${entry.client.name} starts it in this subfolder.`;
    faults.push(
      fault('error', 'relative-path', message, 'To make it start from any subfolder, run: mcprig doctor --fix'),
    );
  }
  const flagged = process.argv.flatMap(
    (word, at) => /^--env-file=(.+)/.exec(word)?.[1] ?? (process.argv[at - 1] === '--env-file' ? word : []),
  );
  for (const file of [envFile, process.envFile, ...flagged].flatMap((each) =>
    each ? [path.resolve(folder, each)] : [],
  )) {
    const isOptional = entry.scope === 'project' && process.envFile !== undefined;
    const fix = `Create it${entry.setup ? ', or run: mcprig setup --all' : '.'}`;
    if (!exists(file))
      faults.push({ ...gone('missing-env-file', 'env file', file, fix), level: isOptional ? 'warn' : 'error' });
    try {
      if (!flagged.includes(file) && mayRead(context, entry, file)) readEnvFile(host, file);
    } catch (error) {
      faults.push({ ...toDiagnostic(error), code: 'bad-env-file' });
    }
  }
  return faults;
}
