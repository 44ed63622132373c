import path from 'node:path';
import { hasReference, PROJECT } from '../../clients/references.ts';
import { equal, startsWith } from '../../formats/value.ts';
import { type Diagnostic, difference, note } from '../../host/diagnostic.ts';
import { attempt } from '../../host/failure.ts';
import { tilde } from '../../host/host.ts';
import type { Context } from '../../inventory/context.ts';
import type { Entry } from '../../inventory/scan.ts';
import { legacyArgsIn } from '../../kinds/server-replacement.ts';
import { argvOf } from '../../launch/encode.ts';
import { programName } from '../../launch/resolve.ts';
import type { ProcessSpec } from '../../launch/wrapper.ts';
import type { Server } from '../../manifest/schema.ts';
import { usesProject } from '../../manifest/variables.ts';
import { launcherFor } from '../../resolve/paths.ts';
import { type NamedServer, processOf } from '../../resolve/servers.ts';
import type { Setup } from '../../store/state.ts';
import type { Wanted } from './wanted.ts';

// The migration rules that need a manifest. They run only on an entry that the planner says differs from it, and tell
// which differences matter: `--config=X` for `--config X`, or a link to the right file, does not.

export interface Comparison {
  issues: Diagnostic[];
  /** The process with each wrong path corrected. */
  process: ProcessSpec;
  /** Whether it differs in more than that, so that only setting it up again repairs it. */
  rewrite: boolean;
}

export function renameVariables(current: ProcessSpec, { server }: NamedServer): Comparison {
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
  return { issues, process: { ...current, env: Object.fromEntries(env) }, rewrite: false };
}

/** How an entry's process differs from a manifest's. Undefined if it starts some other program. */
export function compareWith(
  context: Context,
  entry: Entry,
  current: ProcessSpec,
  wanted: Wanted,
): Comparison | undefined {
  const { host } = context;
  const { server } = wanted;
  const legacy = legacyArgsIn(current.argv, server);
  if (legacy)
    return {
      issues: [note('warn', 'legacy-launch', `it still starts the old way, with ${legacy.join(' ')}.`)],
      process: current,
      rewrite: true,
    };
  // With this machine's paths, also for a team's entry.
  const setup: Setup = { ...wanted.request.setup, scope: 'local' };
  const launcher = launcherWords(context, setup, current, server);
  if (!launcher) return undefined;

  const right = processOf(context, setup, wanted, {
    command: launcher[0] as string,
    args: launcher.slice(1),
    path: [],
  }).value;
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

  const words = tokens(current.argv);
  const rights = tokens(right.argv);
  const templates = tokens([...launcher, ...(server.args ?? []), server.envFileFlag ?? '', server.envFile ?? '']);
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
    good.text = found.text;
  }

  const env = { ...current.env };
  const changed = Object.entries(server.env ?? {}).flatMap(([name, template]) => {
    const [found, good] = [env[name], right.env[name]];
    if (good === undefined || found === undefined || !usesProject(template))
      return good === undefined || found === good ? [] : [name];
    env[name] = corrected(found, good, template, name);
    return [];
  });
  const texts = (list: Token[]): string[] => list.map((token) => token.text);
  const edited = [...(equal(texts(words), texts(rights)) ? [] : ['the arguments']), ...changed];
  if (edited.length > 0 && !entry.receipt)
    issues.push(note('warn', 'hand-edited', `it differs from the manifest in ${edited.join(', ')}.`));
  const argv = words.flatMap(({ text, joined }, at) =>
    joined ? [] : words[at + 1]?.joined ? `${text}=${words[at + 1]?.text}` : text,
  );
  return { issues, process: { ...current, argv, env }, rewrite: edited.length > 0 && !entry.receipt };
}

/** The entry's own words for the manifest's program; undefined if it starts some other program. */
function launcherWords(context: Context, setup: Setup, { argv }: ProcessSpec, server: Server): string[] | undefined {
  if ([server.command ?? []].flat().some((candidate) => programName(candidate) === programName(argv[0] ?? '')))
    return argv.slice(0, 1);
  const words = attempt(() => argvOf(launcherFor(context, setup, server.command ?? []).value));
  return words && startsWith(argv, words) ? words : undefined;
}

interface Token {
  text: string;
  /** It followed its flag with `=`. */
  joined?: boolean;
}

/** `--config=X` and `--config X` as the same two tokens. */
function tokens(argv: string[]): Token[] {
  return argv.flatMap((word): Token[] => {
    const [, flag, value] = /^(--?[\w-]+)=(.*)$/s.exec(word) ?? [];
    return flag ? [{ text: flag }, { text: value as string, joined: true }] : [{ text: word }];
  });
}
