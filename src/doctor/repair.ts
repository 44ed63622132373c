import path from 'node:path';
import { type Fields, fieldsFor, launchKeys, launchOf, type StdioLaunch } from '../clients/dialect.ts';
import { expansions } from '../clients/expansion.ts';
import { handEdited, merged, usuallyImplied } from '../engine/merge.ts';
import { resolverFor } from '../engine/resolver.ts';
import type { Run } from '../engine/run.ts';
import { type Entry, entryKey, isVisibleHere } from '../engine/scan.ts';
import { type Gathered, gatherSecrets, secretStep } from '../engine/secrets.ts';
import { type Named, serverClaim } from '../engine/server-claims.ts';
import type { Setup } from '../engine/state.ts';
import { shortId, slug } from '../formats/ids.ts';
import { equal, type Json, type JsonMap, leaves, unique, valueAt, withValue } from '../formats/value.ts';
import { tilde } from '../host/host.ts';
import { exists } from '../host/read.ts';
import { isPath, type Launcher, programName, resolveLauncher } from '../launch/resolve.ts';
import { MOVED_PREFIX, noSecrets, PROJECT_PREFIX, readSecretFile, secretPath } from '../launch/secret-file.ts';
import { selfLauncher } from '../launch/self.ts';
import { readLaunch, spellLaunch, withInterpreterPath, wordsOf } from '../launch/spell.ts';
import { unwrap, type Wrapped } from '../launch/wrapper.ts';
import { secretNames } from '../manifest/literals.ts';
import { usesProject } from '../manifest/variables.ts';
import { compareWith, type Issue, renameVariables } from './compare.ts';
import { launcherFaults } from './faults.ts';
import { plainVariables } from './secret-faults.ts';

/** An entry as it should be, and why. */
export interface Repaired {
  issues: Issue[];
  after: Json;
  /** Secrets that must be stored for it. */
  secrets: Gathered[];
}

/** Repairs an entry in memory. `setup` holds the manifest that it is compared with, placed in the entry's own project. */
export async function repair(run: Run, entry: Entry, setup: Setup | undefined): Promise<Repaired> {
  const result: Repaired = { issues: [], after: entry.value, secrets: [] };
  const server = valueAt(setup?.manifest.mcpServers as never, [entry.name]) as Named['server'] | undefined;
  if (setup && server) await followManifest(run, entry, { setup, named: { name: entry.name, server } }, result);

  const written = entry.receipt?.value as JsonMap | undefined;
  const edited = written ? handEdited(entry.value, written, undefined, usuallyImplied) : [];
  if (written && edited.length > 0) {
    result.issues.push({
      kind: 'hand-edited',
      detail: `${edited.map((keys) => keys.join('.')).join(', ')} changed after mcprig wrote it.`,
    });
    for (const keys of edited) result.after = withValue(result.after, keys, valueAt(written, keys)) as Json;
  }
  mendLaunchers(run, entry, result);
  return result;
}

/** The same repair with the entry's plain-text credentials moved to a private file; undefined if it has none. */
export async function withSecretsMoved(run: Run, entry: Entry, base: Repaired): Promise<Repaired | undefined> {
  const launch = launchOf(entry.dialect, base.after);
  const names = plainVariables({ launch, dialect: entry.dialect });
  if (launch?.transport !== 'stdio' || names.length === 0) return undefined;
  const current = readLaunch(launch);
  const id =
    entry.scope === 'project'
      ? PROJECT_PREFIX + slug(entry.name)
      : `${MOVED_PREFIX}${slug(entry.name)}-${shortId(entryKey(entry))}`;
  const target = secretPath(run.host, id, entry.project);
  const stored = readSecretFile(run.host, target);
  const [moved, kept] = [true, false].map((isMoved) =>
    Object.fromEntries(Object.entries(current.env).filter(([name]) => names.includes(name) === isMoved)),
  );
  const file = { ...noSecrets, ...stored, values: { ...stored?.values, ...moved } };
  return {
    issues: [
      ...base.issues,
      { kind: 'plain-secret', detail: `${names.join(', ')} can move from plain text to a private file.` },
    ],
    after: respelled(run, entry, base.after, {
      ...current,
      env: kept ?? {},
      secrets: unique([id, ...current.secrets]),
    }),
    secrets: [
      ...base.secrets,
      { id, file, step: await secretStep(run, target, `${names.join(', ')} of ${entry.name}`, file) },
    ],
  };
}

async function followManifest(
  run: Run,
  entry: Entry,
  { setup, named }: { setup: Setup; named: Named },
  result: Repaired,
): Promise<void> {
  const { launch } = entry;
  let rewrite = false;
  if (launch?.transport === 'stdio' && named.server.command) {
    const renamed = renameVariables(readLaunch(launch), named);
    // At user scope no project owns the entry, so there is no right value for ${project}.
    const canCompare = setup.project !== undefined || !usesProject(JSON.stringify(named.server));
    const compared = canCompare
      ? compareWith(resolverFor(run, { ...setup, scope: 'local' }), entry, renamed.process, named)
      : renamed;
    // The same name with another program, in another project, is somebody else's server.
    if (!compared && !entry.receipt && !isVisibleHere(run, entry)) return;
    const other: Issue[] =
      compared || entry.receipt
        ? []
        : [{ kind: 'hand-edited', detail: 'it starts another program than the manifest names.' }];
    result.issues.push(...unique([...renamed.issues, ...(compared?.issues ?? [])]), ...other);
    result.after = respelled(run, entry, entry.value, (compared ?? renamed).process);
    rewrite = compared?.rewrite ?? !entry.receipt;
  } else if (
    !entry.receipt &&
    isVisibleHere(run, entry) &&
    (launch?.transport === 'stdio' || launch?.url !== named.server.url)
  ) {
    result.issues.push({ kind: 'hand-edited', detail: 'it does not reach the server that the manifest names.' });
    rewrite = true;
  }
  if (!rewrite || (entry.receipt && !result.issues.some(({ kind }) => kind === 'legacy-launch'))) return;

  try {
    const claim = await serverClaim(resolverFor(run, setup), entry.client, named, entry.at);
    if (typeof claim === 'string') return;
    const own = launchOf(entry.dialect, result.after);
    const literals = Object.entries(own?.transport === 'stdio' ? own.env : {}).filter(
      ([, value]) => !value.includes('${'),
    );
    const request = {
      setup,
      before: entry.setup,
      literals: literals.map(([name, value]) => ({ server: entry.name, name, value })),
    };
    const strict = { ...run, notes: [], options: { ...run.options, mode: 'apply' as const } };
    if (secretNames(named.server).length > 0) result.secrets.push(await gatherSecrets(strict, request, named));
    result.after = merged(result.after, claim.server?.fields as Fields, entry.receipt?.value);
  } catch (error) {
    result.issues.push({ kind: 'blocked', detail: `it cannot be set up again yet. ${(error as Error).message}` });
  }
}

/** Resolves a bare or dead launcher, the server's own and that of our wrapper. */
function mendLaunchers(run: Run, entry: Entry, result: Repaired): void {
  const { host } = run;
  const launch = launchOf(entry.dialect, result.after);
  if (launch?.transport !== 'stdio') return;
  const current = readLaunch(launch);
  const lookup = { folder: entry.project ?? host.home, project: entry.project };
  const isDead = (program: string): boolean =>
    launcherFaults(host, entry, program, { base: lookup.folder, env: current.env }).length > 0;
  const better = (program: string): Launcher | undefined => {
    const isBare = !isPath(program);
    // A team's file names its launcher bare, or by a path inside the project, on purpose.
    const isMeant =
      program.includes('$') ||
      (entry.scope === 'project' && !path.isAbsolute(program)) ||
      (!isBare && !isDead(program));
    for (const candidate of isMeant ? [] : [program, programName(program)]) {
      try {
        const machine =
          isBare && current.env.PATH
            ? { ...host, env: { ...host.env, PATH: `${current.env.PATH}${path.delimiter}${host.env.PATH}` } }
            : host;
        const launcher = candidate === 'mcprig' ? selfLauncher(host) : resolveLauncher(machine, [candidate], lookup);
        if (launcher.command === program && launcher.path.length === 0) continue;
        const cause = isBare
          ? `"${program}" depends on the client's PATH`
          : program.startsWith('~')
            ? 'clients do not expand ~'
            : `${tilde(host, program)} no longer starts, or soon will not`;
        result.issues.push({
          kind: isBare ? 'bare-launcher' : 'dead-launcher',
          detail: `${cause}; it is at ${tilde(host, launcher.command)}.`,
        });
        return launcher;
      } catch {
        // Not to be found under this name either; `doctor` reports it.
      }
    }
    return undefined;
  };

  const self = unwrap([launch.command, ...launch.args])?.self;
  const isSelfDead = self && entry.scope !== 'project' && (isDead(self[0] as string) || !exists(self.at(-1) as string));
  if (isSelfDead)
    result.issues.push({
      kind: 'dead-launcher',
      detail: `it starts through a mcprig that is not at ${tilde(host, self.at(-1) as string)}.`,
    });
  const [program = '', ...args] = current.argv;
  const launcher = better(program);
  if (!launcher && !isSelfDead) return;
  const process = launcher
    ? { ...current, argv: [...wordsOf(launcher), ...args], env: withInterpreterPath(host, launcher, current.env) }
    : current;
  result.after = respelled(run, entry, result.after, process, isSelfDead);
}

/** The entry with only those fields changed that make it start this process. */
function respelled(run: Run, entry: Entry, value: Json, process: Wrapped, renewSelf = false): Json {
  const { dialect, name, scope } = entry;
  const launch = launchOf(dialect, value) as StdioLaunch;
  if (!renewSelf && equal(process, readLaunch(launch))) return value;
  const [command, ...args] = (!renewSelf && unwrap([launch.command, ...launch.args])?.self) || [];
  // The references in a user's entry are meant for the client to expand.
  const spelling = { ...dialect, expansion: process.percent ? dialect.expansion : expansions.none };
  const self = (): Launcher => (command ? { command, args, path: [] } : selfLauncher(run.host));
  const next = spellLaunch(run.host, process, { dialect: spelling, portable: scope === 'project', self });
  const [was, now] = [launch, next].map((each) => (fieldsFor(dialect, name, each) as Fields).value);
  const differing = [...leaves(now), ...leaves(was)].filter((keys) => !equal(valueAt(was, keys), valueAt(now, keys)));
  // Where the user wrote the command and its arguments as one list, they change together.
  const isList = !dialect.commandList && Array.isArray(valueAt(value, ['command']));
  const changed =
    isList && differing.some(([key]) => key !== 'env') ? [...differing, ['command'], ['args']] : differing;
  return changed.reduce(
    (each, keys) => withValue(each, [...launchKeys(dialect, value), ...keys], valueAt(now, keys)) as Json,
    value,
  );
}
