import path from 'node:path';
import { hasReference, PROJECT } from '../../clients/references.ts';
import { programName } from '../../formats/shell.ts';
import { startsWith } from '../../formats/value.ts';
import { type Diagnostic, difference, note } from '../../host/diagnostic.ts';
import { attempt } from '../../host/failure.ts';
import { tilde } from '../../host/host.ts';
import type { Context } from '../../inventory/context.ts';
import type { Entry } from '../../inventory/scan.ts';
import { splitFlags } from '../../launch/arguments.ts';
import { toArgv } from '../../launch/encode.ts';
import type { Launcher } from '../../launch/resolve.ts';
import type { ProcessSpec } from '../../launch/wrapper.ts';
import { usesProject } from '../../manifest/variables.ts';
import { launcherFor } from '../../resolve/paths.ts';
import { type NamedServer, resolveProcess } from '../../resolve/servers.ts';
import type { Setup } from '../../store/state.ts';
import type { Wanted } from './wanted.ts';

// The migration rules that a manifest supplies: its renamed variables, and its paths that start at ${project}.

/** A process with one rule applied, and what that rule found. */
export interface Corrected {
  issues: Diagnostic[];
  process: ProcessSpec;
}

export function renameVariables(current: ProcessSpec, { server }: NamedServer): Corrected {
  const env = new Map(Object.entries(current.env));
  const issues = Object.entries(server.migrate?.renameEnv ?? {}).flatMap(([from, to]): Diagnostic[] => {
    const value = env.get(from);
    if (value === undefined) return [];
    if ((env.get(to) ?? value) !== value) {
      return [
        difference(
          'variable-conflict',
          `${from} is now ${to}, but both are set, to different values. Delete the wrong one.`,
        ),
      ];
    }
    env.set(to, value).delete(from);
    return [note('warn', 'renamed-variable', `${from} is now called ${to}.`)];
  });
  return { issues, process: { ...current, env: Object.fromEntries(env) } };
}

/** Points each path that the manifest builds from ${project} at the entry's own project. `launcher` is the entry's. */
export function correctProjectPaths(
  context: Context,
  entry: Entry,
  current: ProcessSpec,
  wanted: Wanted,
  launcher: Launcher,
): Corrected {
  const { host } = context;
  const { server } = wanted;
  // Resolve with this machine's paths, even for a team's entry.
  const setup: Setup = { ...wanted.request.setup, scope: 'local' };
  const right = resolveProcess(context, setup, wanted, launcher).value;
  const project = setup.project as string;
  const issues: Diagnostic[] = [];
  /** The value to keep for a text that is built from ${project}. */
  const corrected = (found: string, good: string, template: string, what: string): string => {
    const resolved = found.replaceAll(PROJECT, () => project);
    const isSame =
      hasReference(resolved) ||
      resolved.includes('${') ||
      context.real(path.resolve(project, resolved)) === context.real(path.resolve(project, good));
    if (isSame) return found;
    issues.push(
      note(
        'warn',
        'wrong-project',
        `${what} points at ${tilde(host, found)}, not at this project's ${tilde(host, good)}.`,
      ),
    );
    return entry.scope === 'project' ? template.replaceAll('${project}', PROJECT) : good;
  };

  const words = splitFlags(current.argv);
  const rights = splitFlags(right.argv);
  const templates = splitFlags([
    ...toArgv(launcher),
    ...(server.args ?? []),
    server.envFileFlag ?? '',
    server.envFile ?? '',
  ]);
  for (const [at, good] of rights.entries()) {
    const template = templates[at]?.text ?? '';
    if (!usesProject(template)) continue;
    const flag = rights[at - 1]?.text ?? '';
    const isInStep = words.length === rights.length && words[at - 1]?.text === flag;
    const found = isInStep
      ? words[at]
      : flag.startsWith('-')
        ? words.find((_, other) => words[other - 1]?.text === flag)
        : undefined;
    if (!found) continue;
    found.text = corrected(found.text, good.text, template, flag.startsWith('-') ? flag : 'an argument');
  }

  const env = { ...current.env };
  for (const [name, template] of Object.entries(server.env ?? {})) {
    const [found, good] = [env[name], right.env[name]];
    if (found !== undefined && good !== undefined && usesProject(template))
      env[name] = corrected(found, good, template, name);
  }
  const argv = words.flatMap(({ text, joined }, at) =>
    joined ? [] : words[at + 1]?.joined ? `${text}=${words[at + 1]?.text}` : text,
  );
  return { issues, process: { ...current, argv, env } };
}

/** The entry's own launcher for the manifest's program; undefined if it starts some other program. */
export function ownLauncher(
  context: Context,
  { request, server }: Wanted,
  { argv }: ProcessSpec,
): Launcher | undefined {
  const [command = ''] = argv;
  if ([server.command ?? []].flat().some((candidate) => programName(candidate) === programName(command)))
    return { command, args: [], path: [] };
  const found = attempt(() => launcherFor(context, { ...request.setup, scope: 'local' }, server.command ?? []).value);
  return found && startsWith(argv, toArgv(found)) ? found : undefined;
}
