import path from 'node:path';
import { isSwitchedOff, type StdioLaunch } from '../clients/dialect.ts';
import { secretsIn } from '../formats/secrets.ts';
import { equal, groupBy, unique } from '../formats/value.ts';
import { asFailure, Failure } from '../host/failure.ts';
import type { Env, Host } from '../host/host.ts';
import { type Expanded, envFileValues, expandEntry, type Stored, serverEnvironment } from '../launch/as-client.ts';
import type { Probed, Target } from '../launch/probe.ts';
import { resolveLauncher } from '../launch/resolve.ts';
import { findProgram, pathFolders, thinEnvironment } from '../launch/search.ts';
import type { SecretFile } from '../launch/secret-file.ts';
import { runningSelf } from '../launch/self.ts';
import { severalAtOnce } from '../launch/several.ts';
import { readLaunch, wordsOf } from '../launch/spell.ts';
import { layered, unwrap, wrappedEnvironment } from '../launch/wrapper.ts';
import { note, type Run } from './run.ts';

/** An entry as it will stand once the plan has landed. */
export interface Subject {
  name: string;
  setup?: string;
  stored: Stored;
  /** A team's entry names its launcher bare, and starts in the project. */
  portable: boolean;
  /** Values for the variables in a remote server's headers. */
  variables?: Env;
}

export interface Proof {
  server: string;
  clients: string[];
  status: 'verified' | 'unverified' | 'failed';
  detail: string;
  milliseconds?: number;
  tools?: number;
}

interface Trial {
  subject: Subject;
  expanded: Expanded;
}

/**
 * Starts each distinct launch once, with only HOME, a system PATH and its own variables. `unsaved` holds secrets
 * that are not in their files yet. A launch that fails becomes a problem of each client that has it.
 */
export async function prove(
  run: Run,
  subjects: Subject[],
  unsaved: Map<string, SecretFile>,
  consented = true,
): Promise<Proof[]> {
  const withheld = consented ? undefined : 'it was not started, since that needs --yes';
  const skipped = run.options.probe ? withheld : 'it was not started (--no-probe)';
  const trials = subjects.flatMap((subject) => {
    const expanded = expandEntry(run.host, subject.stored, { ...run.host.env, ...subject.variables });
    return expanded ? [{ subject, expanded }] : [];
  });
  for (const trial of trials) advise(run, trial);
  const groups = groupBy(trials, ({ subject, expanded }) =>
    JSON.stringify([subject.name, subject.setup, skipped ?? essence(expanded)]),
  );
  return severalAtOnce([...groups.values()], async (group) => {
    const trial = group[0] as Trial;
    const base = { server: trial.subject.name, clients: unique(group.map(({ subject }) => subject.stored.client.id)) };
    if (skipped) return { ...base, status: 'unverified', detail: skipped };
    const fail = (failure: Failure, failed: Trial[] = group): Proof => {
      for (const { subject } of failed)
        run.problems.push({ setup: subject.setup, client: subject.stored.client.id, failure });
      return { ...base, status: 'failed', detail: failure.message };
    };
    let probed: Probed;
    try {
      probed = await start(run, trial, unsaved);
    } catch (error) {
      if (run.host.signal.aborted) throw error;
      return fail(asFailure(error));
    }

    const { needs, unset } = trial.expanded;
    const { name } = trial.subject;
    if (probed.status === 'login')
      return {
        ...base,
        status: 'unverified',
        detail:
          unset.length > 0
            ? `it is alive, and needs ${unset.join(', ')}`
            : 'it is alive; the client will ask you to log in',
      };
    if (
      probed.status !== 'ok' &&
      unset.length > 0 &&
      (probed.status === 'unauthorized' || trial.expanded.launch.transport === 'stdio')
    ) {
      return { ...base, status: 'unverified', detail: `it needs ${unset.join(', ')}, which this shell does not have` };
    }
    if (probed.status !== 'ok') return fail(probeFailure(name, probed));
    if (probed.stray[0])
      note(run, 'warn', `${name} prints text on standard output, which some clients choke on: ${probed.stray[0]}`);
    const deaf = probed.answersInitialize ? [] : group.filter(({ subject }) => subject.stored.client.oldHandshakeOnly);
    const tooNew = new Failure(
      `${name} speaks only protocol revision ${probed.revisions[0]}, which this client does not.`,
      'Leave the client out with --skip-client.',
    );
    if (deaf.length === group.length) return fail(tooNew);
    fail(tooNew, deaf);

    const figures = { milliseconds: probed.milliseconds, tools: probed.tools.length };
    const detail = `answered in ${probed.milliseconds} ms with ${probed.tools.length} tool${probed.tools.length === 1 ? '' : 's'}`;
    if (needs.length === 0) return { ...base, ...figures, status: 'verified', detail };
    return {
      ...base,
      ...figures,
      status: 'unverified',
      detail: `${detail}, but the client must supply ${needs.join(', ')}`,
    };
  });
}

export function probeFailure(name: string, { problem, stderr, stray, timedOut, status }: Probed): Failure {
  const quoted = [...stray, ...(stderr ? stderr.split('\n') : [])].map((line) => `\n  | ${line}`).join('');
  const fix = timedOut
    ? 'If it is only slow, give it longer with --timeout SECONDS.'
    : status === 'unauthorized'
      ? "Give it a header, such as: --header 'Authorization=Bearer ${TOKEN}'"
      : 'Mend the server or its settings, then run the command again.';
  return new Failure(`The server "${name}" ${problem}.${quoted}`, fix);
}

async function start(run: Run, trial: Trial, unsaved: Map<string, SecretFile>): Promise<Probed> {
  const { host } = run;
  const { probe } = await import('../launch/probe.ts');
  const { value, project } = trial.subject.stored;
  const secrets = [
    ...run.secrets,
    ...secretsIn(value, true),
    ...envFileValues(host, trial.expanded, project ?? host.cwd),
  ];
  const options = { seconds: run.options.seconds, secrets };
  const { launch } = trial.expanded;
  if (launch.transport !== 'stdio') return probe(host, launch, options);

  const { portable, name } = trial.subject;
  const thin = thinEnvironment(host);
  const first = await probe(
    host,
    processOf(
      host,
      trial,
      portable ? layered(host, thin, { PATH: pathFolders(host).join(path.delimiter) }) : thin,
      unsaved,
    ),
    options,
  );
  // A second wait is worth it only if this shell could make a connection work.
  const mayHelp =
    !first.timedOut || Object.keys(host.env).some((key) => /proxy|registry|index|_host|_url|_sock/i.test(key));
  if (first.status === 'ok' || !mayHelp || equal(layered(host, thin, host.env), thin)) return first;
  const second = await probe(host, processOf(host, trial, layered(host, thin, host.env), unsaved), options);
  if (second.status !== 'ok') return first;
  note(
    run,
    'warn',
    `${name} starts only with this shell's variables, which a desktop app does not have. Give it those that it needs with --env or --secret.`,
  );
  return second;
}

/** What would run in the end. Our wrapper is stood in for, since the secrets that it reads are not stored yet. */
function processOf(host: Host, { subject, expanded }: Trial, inherited: Env, unsaved: Map<string, SecretFile>): Target {
  const launch = expanded.launch as StdioLaunch;
  const base = subject.portable ? (subject.stored.project as string) : path.parse(host.home).root;
  const outer = {
    ...host,
    cwd: path.resolve(subject.stored.project ?? base, launch.cwd ?? base),
    env: serverEnvironment(host, inherited, { ...expanded, launch }),
  };
  const wrapped = unwrap([launch.command, ...launch.args])?.wrapped;
  const [command = '', ...args] = wrapped?.argv ?? [launch.command, ...launch.args];
  const program = !subject.portable
    ? [command]
    : wordsOf(
        command === 'mcprig' ? runningSelf(host) : resolveLauncher(host, [command], { folder: base, project: base }),
      );
  return {
    argv: [...program, ...args],
    env: wrapped ? wrappedEnvironment(outer, wrapped, unsaved) : outer.env,
    cwd: path.resolve(outer.cwd, wrapped?.cwd ?? ''),
  };
}

/** The same for entries that start the same process, however each client has to spell it. */
function essence({ launch, needs, envFile }: Expanded): unknown {
  if (launch.transport !== 'stdio') return [launch, needs];
  const { argv, env, secrets, cwd, envFile: wrapperFile } = readLaunch(launch);
  return [argv, Object.entries(env).sort(), secrets, cwd, wrapperFile, envFile, needs];
}

function advise(run: Run, { subject, expanded }: Trial): void {
  const { client, value } = subject.stored;
  const { launch, needs } = expanded;
  if (isSwitchedOff(value))
    note(run, 'todo', `"${subject.name}" is switched off in this client; switch it on to use it.`, client.id);
  if (launch.transport !== 'stdio' && needs.length > 0) {
    const where =
      client.variablesAt ??
      (client.desktop ? 'in your login environment, then restart it' : 'in the shell that starts it');
    note(run, 'todo', `Set ${unique(needs).join(', ')} ${where}.`, client.id);
  }
  if (
    launch.transport === 'stdio' &&
    launch.command === 'mcprig' &&
    !findProgram(run.host, 'mcprig', pathFolders(run.host))
  ) {
    note(run, 'warn', `${subject.name} starts through \`mcprig\`, which is not on PATH. Each teammate needs it there.`);
  }
}
