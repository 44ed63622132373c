import path from 'node:path';
import type { StdioLaunch } from '../clients/spec.ts';
import { quotePosix } from '../formats/shell.ts';
import { equal, groupBy, unique } from '../formats/value.ts';
import { plural } from '../formats/words.ts';
import type { Job } from '../host/diagnostic.ts';
import {
  type Diagnostic,
  failedIn,
  note,
  type Staged,
  type Subject,
  staged,
  toDiagnostic,
} from '../host/diagnostic.ts';
import { attempt, Failure } from '../host/failure.ts';
import type { Env, Host } from '../host/host.ts';
import { networkVariables } from '../host/network.ts';
import type { Context } from '../inventory/context.ts';
import { findPolicyFault } from '../inventory/policy.ts';
import {
  type Expanded,
  expandEntry,
  inheritedFrom,
  secretsReader,
  serverEnvironment,
  valuesToHide,
} from '../launch/as-client.ts';
import { decodeLaunch, startedArgv, toArgv } from '../launch/encode.ts';
import { isPath, type Launcher, resolveLauncher } from '../launch/resolve.ts';
import { pathFolders, thinEnvironment } from '../launch/search.ts';
import { runningSelf } from '../launch/self.ts';
import { filledArguments, layered, unwrap, wrappedEnvironment } from '../launch/wrapper.ts';
import { findLogin } from '../secrets/login.ts';
import { adviceOn } from './advice.ts';
import type { Probed } from './probe.ts';
import type { Command } from './stdio.ts';
import type { Launches, ProbeResult, ProbeTarget } from './target.ts';
import { offeredTools, warnOfCount, warnOfTools, warnOfUnknownFilters } from './tool-problems.ts';
import { judgeProbe, type Verdict } from './verdict.ts';

interface Trial {
  target: ProbeTarget;
  expanded: Expanded;
}

/**
 * One job for each server. It starts each distinct launch once, with only HOME, a system PATH and its own variables.
 * A launch that fails is an error of each client that has it.
 */
export function probeServers(
  context: Context,
  { targets, unsaved, isAgreed, renamedLogins = [] }: Launches,
  consented: boolean,
): Job<ProbeResult[]>[] {
  const { host, options } = context;
  const withheld = consented || isAgreed ? undefined : 'it was not started, since that needs --yes';
  const skipped = options.probe ? withheld : 'it was not started (--no-probe)';
  return [...groupBy(targets, ({ name, setup }) => `${name} ${setup}`).values()].map((own) => ({
    title: own[0]?.name as string,
    async run() {
      const isOn = ({ entry, isTried }: ProbeTarget): boolean => isTried || !entry.spec.disabled;
      const expand = (target: ProbeTarget): Expanded => {
        const read =
          !skipped && isOn(target)
            ? secretsReader(host, target.entry, unsaved)
            : (id: string) => unsaved.get(id) ?? secretsReader(host, target.entry)(id, {});
        const expanded = expandEntry(host, target.entry, { ...host.env, ...target.variables }, read) as Expanded;
        return {
          ...expanded,
          loginKey: renamedLogins.find(({ to }) => equal(to, expanded.loginKey))?.from ?? expanded.loginKey,
        };
      };
      let trials: Trial[];
      try {
        trials = own.map((target) => ({ target, expanded: expand(target) }));
      } catch (error) {
        return { value: [], diagnostics: own.map((target) => toDiagnostic(error, toSubject(target))) };
      }
      const made: (ProbeResult | Diagnostic)[] = trials.flatMap(({ target, expanded }) =>
        adviceOn(context, target, expanded),
      );
      const live = trials.filter(({ target }) => isOn(target));
      const reasonToSkip = ({ target: { name, entry } }: Trial): string | undefined =>
        skipped ?? (findPolicyFault(context, { ...entry, name }) && 'it was not started, since a policy forbids it');
      for (const group of groupBy(
        live,
        (trial) => reasonToSkip(trial) ?? JSON.stringify(launchKey(host, trial.expanded)),
      ).values()) {
        const base = {
          server: own[0]?.name as string,
          clients: unique(group.map(({ target }) => target.entry.client.id)),
        };
        const detail = reasonToSkip(group[0] as Trial);
        made.push(
          ...(detail
            ? [{ ...base, status: 'unverified' as const, detail }]
            : await probeGroup(context, base, group, unsaved, consented)),
        );
      }
      return staged(made);
    },
  }));
}

async function probeGroup(
  context: Context,
  base: Pick<ProbeResult, 'server' | 'clients'>,
  group: Trial[],
  unsaved: Launches['unsaved'],
  consented: boolean,
): Promise<(ProbeResult | Diagnostic)[]> {
  const { server } = base;
  let started: Staged<Probed>;
  try {
    started = await start(context, group, unsaved);
  } catch (error) {
    const isMissing = error instanceof Failure && error.code === 'missing-launcher';
    const each = group.map(({ target }) =>
      toDiagnostic((isMissing && target.blame?.(error)) || error, toSubject(target)),
    );
    return [{ ...base, status: 'failed', detail: toDiagnostic(error).message }, ...each];
  }
  const { value: probed, diagnostics } = started;
  const waitsLonger = ({ target, expanded }: Trial): boolean =>
    consented && target.canWaitLonger === true && probed.milliseconds > expanded.startSeconds * 1000;
  const verdicts = group.map((trial) => {
    const expanded = waitsLonger(trial)
      ? { ...trial.expanded, startSeconds: Number.POSITIVE_INFINITY }
      : trial.expanded;
    return { trial, verdict: judgeProbe(server, probed, expanded, trial.target.entry.client) };
  });
  const hasFailed = failedIn(diagnostics);
  const reached = base.clients.filter((client) => !hasFailed({ setup: group[0]?.target.setup, client }));
  if (reached.length === 0)
    return [{ ...base, status: 'failed', detail: diagnostics[0]?.message ?? '' }, ...diagnostics];
  const errors = verdicts.flatMap(({ trial, verdict }) =>
    verdict.status === 'failed' ? [toDiagnostic(verdict.failure, toSubject(trial.target))] : [],
  );
  const { verdict } =
    verdicts.find((each) => each.verdict.status !== 'failed') ?? (verdicts[0] as (typeof verdicts)[number]);
  const toLogIn =
    probed.status === 'login' ? group.filter(({ expanded }) => expanded.loginKey && expanded.unset.length === 0) : [];
  for (const { target } of toLogIn)
    diagnostics.push(
      note(
        'todo',
        'unauthorized',
        `Its bridge needs a login. Run: mcprig login ${quotePosix(server)}`,
        target.entry.client.id,
      ),
    );
  if (probed.status === 'ok' && probed.stray[0])
    diagnostics.push(
      note(
        'warn',
        'stray-output',
        `${server} prints text on standard output, which some clients choke on: ${probed.stray[0]}`,
      ),
    );
  for (const { trial } of verdicts.filter((each) => each.verdict.status !== 'failed')) {
    const { entry } = trial.target;
    const count = offeredTools(server, probed.tools, entry).length;
    for (const { code, message, fix } of [
      ...warnOfTools(server, probed.tools, entry),
      ...warnOfCount(entry.client, count),
    ])
      diagnostics.push(note('warn', code, `${message} ${fix}`, entry.client.id));
  }
  if (probed.status === 'ok')
    diagnostics.push(...group.flatMap(({ target }) => warnOfUnknownFilters(server, probed.tools, target.entry.spec)));
  const figures = probed.status === 'ok' &&
    verdict.status !== 'failed' && {
      milliseconds: probed.milliseconds,
      tools: probed.tools.length,
      found: { setup: group[0]?.target.setup, tools: probed.tools, isSlow: group.some(waitsLonger) },
    };
  return [
    { ...base, clients: reached, ...figures, status: verdict.status, detail: describeVerdict(verdict, probed, group) },
    ...errors,
    ...diagnostics,
  ];
}

function toSubject({ setup, entry }: ProbeTarget): Subject {
  return { setup, client: entry.client.id };
}

function describeVerdict(verdict: Verdict, { milliseconds, tools }: Probed, group: Trial[]): string {
  const answered = `answered in ${milliseconds} ms with ${plural(tools.length, 'tool')}`;
  if (verdict.status === 'failed') return verdict.failure.message;
  if (verdict.status === 'verified') return answered;
  const variables = verdict.variables.join(', ');
  if (verdict.why === 'login' && !variables && group.every(({ expanded }) => expanded.loginKey))
    return 'it is alive, and wants a login';
  if (verdict.why === 'login')
    return variables ? `it is alive, and needs ${variables}` : 'it is alive; the client will ask you to log in';
  return verdict.why === 'lacks-variables'
    ? `it needs ${variables}, which this shell does not have`
    : `${answered}, but the client must supply ${variables}`;
}

async function start(
  { host, options }: Context,
  group: Trial[],
  unsaved: Launches['unsaved'],
): Promise<Staged<Probed>> {
  const trial = group[0] as Trial;
  const { probe } = await import('./probe.ts');
  const { target, expanded } = trial;
  const settings = {
    seconds: options.seconds,
    startSeconds: Math.min(...group.map((each) => each.expanded.startSeconds)),
    triesSse: !expanded.loginKey && group.some((each) => each.target.entry.client.triesSse),
    secrets: [
      ...valuesToHide(host, target.entry, expanded, unsaved),
      ...Object.values(target.variables ?? {}).map(String),
    ],
  };
  const { launch, loginKey } = expanded;
  if (launch.transport !== 'stdio')
    return { value: await probe(host, { ...launch, loginKey }, settings), diagnostics: [] };

  const thin = thinEnvironment(host);
  const inherited = target.portable ? layered(host, thin, { PATH: pathFolders(host).join(path.delimiter) }) : thin;
  const first = await probe(host, commandFor(host, trial, inherited, unsaved), settings);
  const isBare = !target.portable && !isPath(startedArgv(host, decodeLaunch(launch))[0] ?? '');
  const connecting = Object.entries(host.env).filter(
    ([key]) => networkVariables.test(key) || containerVariables.test(key) || (key === 'PATH' && !first.timedOut),
  );
  const fuller = layered(host, inherited, Object.fromEntries(connecting));
  if (first.status === 'ok' || equal(fuller, inherited)) return { value: first, diagnostics: [] };
  const second = await probe(host, commandFor(host, trial, fuller, unsaved), settings);
  if (second.status !== 'ok') return { value: first, diagnostics: [] };
  const lacking = group.filter(({ target: { entry } }) => {
    const passed = entry.client.desktop
      ? inheritedFrom({ ...host, env: {} }, entry.client)
      : inheritedFrom(host, entry.client);
    return connecting.some(([key, value]) => passed[key] !== value && !(key === 'PATH' && entry.client.loadsShellPath));
  });
  const failure = new Failure(
    'needs-shell-variables',
    `${target.name} starts only with this shell's ${connecting.map(([key]) => key).join(' or ')}, which this client does not pass on.`,
    isBare
      ? 'If it is switched off, enable it with --no-probe. Then run: mcprig doctor --fix'
      : 'Pass the variables that it needs with --env or --secret.',
  );
  return { value: second, diagnostics: lacking.map((each) => toDiagnostic(failure, toSubject(each.target))) };
}

/** What a container runtime needs in order to find its daemon. */
const containerVariables =
  /^(?:DOCKER_(?:HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY)|CONTAINER_(?:HOST|CONNECTION)|XDG_RUNTIME_DIR)$/;

/** The command that finally runs. `mcprig run` is simulated, since the secrets that it reads are not stored yet. */
function commandFor(host: Host, { target, expanded }: Trial, inherited: Env, unsaved: Launches['unsaved']): Command {
  const launch = expanded.launch as StdioLaunch;
  const base = target.portable ? (target.entry.project as string) : path.parse(host.home).root;
  const outer = {
    ...host,
    cwd: path.resolve(target.entry.project ?? base, launch.cwd ?? base),
    env: serverEnvironment(host, inherited, { ...expanded, launch }),
  };
  const wrapped = unwrap([launch.command, ...launch.args])?.wrapped;
  const env = wrapped ? wrappedEnvironment(outer, wrapped, unsaved) : outer.env;
  const [command = '', ...args] = wrapped ? filledArguments(wrapped, env) : [launch.command, ...launch.args];
  const found = (): Launcher =>
    command === 'mcprig' ? runningSelf(host) : resolveLauncher(host, [command], { folder: base, project: base });
  return {
    argv: [...(target.portable ? toArgv(found()) : [command]), ...args],
    env,
    cwd: path.resolve(outer.cwd, wrapped?.cwd ?? ''),
  };
}

/** A key that is equal for entries that start the same process, whatever each client's format. */
export function launchKey(host: Host, { launch, needs, envFile, loginKey }: Expanded): unknown {
  if (launch.transport !== 'stdio')
    return [
      launch.url,
      launch.transport,
      Object.entries(launch.headers).sort(),
      needs,
      (loginKey && attempt(() => findLogin(host, loginKey)?.file)) ?? '',
    ];
  const { env, percent: _, ...process } = decodeLaunch(launch);
  return [
    Object.entries(process)
      .filter(([, value]) => value !== undefined)
      .sort(),
    Object.entries(env).sort(),
    envFile,
    needs,
  ];
}
