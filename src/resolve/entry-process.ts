import path from 'node:path';
import type { Dialect } from '../clients/dialect.ts';
import { writeText } from '../clients/expansion.ts';
import {
  fillReferences,
  hasReference,
  mark,
  promptVariable,
  referencesIn,
  showReference,
} from '../clients/references.ts';
import type { ServerSpec, StdioLaunch } from '../clients/spec.ts';
import { isEmpty, unique } from '../formats/value.ts';
import { variable } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { withoutNewInstall, withRunner } from '../inventory/installs.ts';
import type { Entry } from '../inventory/scan.ts';
import { isRepositoryEntry } from '../inventory/scan.ts';
import { plainVariables } from '../inventory/secret-faults.ts';
import { decodeLaunch, encodeLaunch, toArgv, withInterpreter } from '../launch/encode.ts';
import { type Launcher, resolveLauncher } from '../launch/resolve.ts';
import { layered, type ProcessSpec } from '../launch/wrapper.ts';
import { looksSecret } from '../secrets/recognise.ts';
import { withoutSecretArguments } from '../sources/take-secrets.ts';
import type { ResolvedEntry } from './entry-secrets.ts';
import { movedSecrets } from './entry-secrets.ts';
import { findSelf } from './paths.ts';
/** Translates a local server's entry for another client. Returns the reason as a string if that is not possible. */
export function resolveLocalEntry(
  context: Context,
  source: Entry,
  dialect: Dialect,
  answers: Record<string, string>,
): ResolvedEntry | string {
  const { host } = context;
  const spec = source.spec as ServerSpec;
  const { name, project } = source;
  const original = decodeLaunch(spec.launch as StdioLaunch);
  const [own, fromShell]: [Record<string, string>, Record<string, string>] = [{}, {}];
  const [fill, passEnv, frozen]: [string[], string[], string[]] = [[...(original.fill ?? [])], [], []];
  let obstacle: string | undefined;

  const withPaths = (text: string): string =>
    fillReferences(text, (each) => {
      const isSeparator = each.kind === 'native' && /^\$\{(?:\/|pathSeparator)\}$/.test(each.name);
      return (
        (each.kind === 'project' && project) || (each.kind === 'home' ? host.home : isSeparator ? path.sep : mark(each))
      );
    });
  /** Replaces variables that this client cannot expand with their current values. Secret values go through `keep`. */
  const spellable = (text: string, keep?: (variable: string, value: string) => string): string =>
    fillReferences(withPaths(text), (each) => {
      const answer = each.kind === 'input' ? answers[promptVariable(each.name)] : undefined;
      if (answer !== undefined) return keep ? keep(promptVariable(each.name), answer) : answer;
      const isNative = each.kind === 'native' || each.kind === 'input';
      if (each.kind === 'project' || (!isNative && writeText(dialect.expansion, mark(each)))) return mark(each);
      if (isNative && dialect.expansion === source.at.dialect.expansion && each.kind === 'native') return mark(each);
      const value = isNative ? undefined : (variable(host, each.name) ?? each.fallback);
      if (value === undefined)
        obstacle ??= `it cannot fill in ${showReference(each)}${isNative ? '' : ', and this shell does not have that variable'}`;
      frozen.push(each.name);
      return keep && value && looksSecret(each.name, value) ? keep(each.name, value) : (value ?? '');
    });
  const filledIn =
    (into: Record<string, string>) =>
    (key: string, value: string): string => {
      into[key] = value;
      fill.push(key);
      return `{{${key}}}`;
    };

  const exposed = plainVariables(spec.launch, source);
  const passed = Object.fromEntries((spec.passEnv ?? []).map((key) => [key, mark({ kind: 'env', name: key })]));
  const env = Object.entries({ ...passed, ...original.env }).flatMap(([key, text]): [string, string][] => {
    if (key === 'MCPRIG_CONFIG_DIR') return [];
    if (exposed.includes(key)) own[key] = text;
    else if (dialect.passEnvKey && !dialect.expansion.write && text === mark({ kind: 'env', name: key }))
      passEnv.push(key);
    else {
      const value = spellable(text);
      const names = [key, ...referencesIn(text).map((each) => each.name)];
      const isAnswered = referencesIn(text).some(({ kind }) => kind === 'input');
      if (value === withPaths(text) || !(isAnswered || names.some((each) => looksSecret(each, value))))
        return [[key, value]];
      fromShell[key] = value;
    }
    return [];
  });
  const [first = '', ...rest] = original.argv;
  const args = withoutSecretArguments(rest, { server: name, settled: new Set(), plain: [] }, filledIn(own)).map((arg) =>
    spellable(arg, filledIn(fromShell)),
  );
  const program = spellable(first);
  const located = (file: string | undefined): string | undefined =>
    file && (project && !hasReference(spellable(file)) ? path.resolve(project, spellable(file)) : spellable(file));
  const [cwd, envFile] = [located(original.cwd), located(original.envFile ?? spec.envFile)];
  if (obstacle) return obstacle;

  const launcher = findLauncher(context, program, original.env.PATH, project);
  const secrets = [
    ...movedSecrets(context, source, { values: own }, { from: { clientName: source.client.name } }),
    ...movedSecrets(
      context,
      source,
      { values: fromShell },
      { from: isEmpty(answers) ? 'shell' : 'user', purpose: 'variables' },
    ),
  ];
  const process: ProcessSpec = {
    argv: [...toArgv(launcher), ...args],
    env: Object.fromEntries(env),
    cwd,
    envFile,
    path: original.path,
    installed: original.installed,
    secrets: unique([...secrets.map(({ id }) => id), ...original.secrets]),
    fill: fill.length > 0 ? unique(fill) : undefined,
  };
  const encoder = { dialect, portable: false, self: findSelf(context) };
  const started = original.path ? process : withInterpreter(process, launcher);
  const launch = encodeLaunch(
    host,
    isRepositoryEntry(source) ? withRunner(context, started) : withoutNewInstall(context, started),
    encoder,
  );
  return { spec: { launch, passEnv: passEnv.length > 0 ? passEnv : undefined }, secrets, frozen };
}

/** Resolves a program's full path, since the target client's PATH may differ from the source client's. */
export function findLauncher(
  context: Context,
  program: string,
  ownPath: string | undefined,
  project: string | undefined,
): Launcher {
  const { host } = context;
  if (hasReference(program)) return { command: program, args: [], path: [] };
  if (program === 'mcprig') return findSelf(context);
  const PATH = [ownPath, variable(host, 'PATH')].filter(Boolean).join(path.delimiter);
  return resolveLauncher({ ...host, env: layered(host, host.env, { PATH }) }, [program], {
    folder: project ?? host.home,
    project,
  });
}
