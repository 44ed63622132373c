import path from 'node:path';
import type { Resolver } from '../engine/resolver.ts';
import type { Entry } from '../engine/scan.ts';
import { type Named, wantedProcess } from '../engine/server-claims.ts';
import { equal, startsWith } from '../formats/value.ts';
import { tilde } from '../host/host.ts';
import { realPath } from '../host/read.ts';
import { programName } from '../launch/resolve.ts';
import { wordsOf } from '../launch/spell.ts';
import type { Wrapped } from '../launch/wrapper.ts';
import { usesProject } from '../manifest/variables.ts';

export interface Issue {
  kind:
    | 'bare-launcher'
    | 'dead-launcher'
    | 'plain-secret'
    | 'hand-edited'
    | 'renamed-variable'
    | 'variable-conflict'
    | 'legacy-launch'
    | 'wrong-project'
    | 'blocked';
  detail: string;
}

export interface Comparison {
  issues: Issue[];
  /** The process with each wrong path corrected. */
  process: Wrapped;
  /** Whether it differs in more than that, so that only setting it up again repairs it. */
  rewrite: boolean;
}

export function renameVariables(current: Wrapped, { server }: Named): Comparison {
  const env = new Map(Object.entries(current.env));
  const issues = Object.entries(server.migrate?.renameEnv ?? {}).flatMap(([from, to]): Issue[] => {
    const value = env.get(from);
    if (value === undefined) return [];
    if ((env.get(to) ?? value) !== value) {
      return [
        {
          kind: 'variable-conflict',
          detail: `${from} is now ${to}, but both are set, to different values. Delete the wrong one.`,
        },
      ];
    }
    env.set(to, value).delete(from);
    return [{ kind: 'renamed-variable', detail: `${from} is now called ${to}.` }];
  });
  return { issues, process: { ...current, env: Object.fromEntries(env) }, rewrite: false };
}

/** How an entry's process differs from a manifest's. `resolver` gives paths of this machine, for the entry's own project. */
export function compareWith(resolver: Resolver, entry: Entry, current: Wrapped, named: Named): Comparison | undefined {
  const { server } = named;
  const legacy = server.migrate?.legacyArgs?.find((old) =>
    current.argv.some((_, at) => at > 0 && startsWith(current.argv.slice(at), old)),
  );
  if (legacy)
    return {
      issues: [{ kind: 'legacy-launch', detail: `it still starts the old way, with ${legacy.join(' ')}.` }],
      process: current,
      rewrite: true,
    };
  const launcher = launcherWords(resolver, current, named);
  if (!launcher) return undefined;

  const asFound = { command: launcher[0] as string, args: launcher.slice(1), path: [] };
  const wanted = wantedProcess({ ...resolver, run: { ...resolver.run, notes: [] }, launcher: () => asFound }, named);
  const project = resolver.setup.project;
  const issues: Issue[] = [];
  /** The value to keep for a text that is built from ${project}. */
  const corrected = (found: string, right: string, template: string, what: string): string => {
    const resolved = found.replace(/^\$\{workspaceFolder\}/, () => project as string);
    const isSame =
      resolved.includes('${') ||
      realPath(path.resolve(project as string, resolved)) === realPath(path.resolve(project as string, right));
    if (isSame) return found;
    issues.push({
      kind: 'wrong-project',
      detail: `${what} points at ${tilde(resolver.run.host, found)}, not at this project's ${tilde(resolver.run.host, right)}.`,
    });
    return entry.scope === 'project'
      ? template.replaceAll('${project}', () => entry.dialect.projectVariable ?? '.')
      : right;
  };

  const words = tokens(current.argv);
  const rights = tokens(wanted.argv);
  const templates = tokens([...launcher, ...(server.args ?? []), server.envFileFlag ?? '', server.envFile ?? '']);
  for (const [at, right] of rights.entries()) {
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
    found.text = corrected(found.text, right.text, template, flag.startsWith('-') ? flag : 'an argument');
    right.text = found.text;
  }

  const env = { ...current.env };
  const changed = Object.entries(server.env ?? {}).flatMap(([name, template]) => {
    const [found, right] = [env[name], wanted.env[name]];
    if (right === undefined || found === undefined || !usesProject(template))
      return right === undefined || found === right ? [] : [name];
    env[name] = corrected(found, right, template, name);
    return [];
  });
  const texts = (list: Token[]): string[] => list.map((token) => token.text);
  const edited = [...(equal(texts(words), texts(rights)) ? [] : ['the arguments']), ...changed];
  if (edited.length > 0 && !entry.receipt)
    issues.push({ kind: 'hand-edited', detail: `it differs from the manifest in ${edited.join(', ')}.` });
  const argv = words.flatMap(({ text, joined }, at) =>
    joined ? [] : words[at + 1]?.joined ? `${text}=${words[at + 1]?.text}` : text,
  );
  return { issues, process: { ...current, argv, env }, rewrite: edited.length > 0 && !entry.receipt };
}

/** The entry's own words for the manifest's program; undefined if it starts some other program. */
function launcherWords(resolver: Resolver, { argv }: Wrapped, { server }: Named): string[] | undefined {
  if ([server.command ?? []].flat().some((candidate) => programName(candidate) === programName(argv[0] ?? '')))
    return argv.slice(0, 1);
  try {
    const words = wordsOf(resolver.launcher(server.command ?? []));
    return startsWith(argv, words) ? words : undefined;
  } catch {
    return undefined;
  }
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
