import path from 'node:path';
import { fillReferences, hasReference, mark, promptVariable, type Reference } from '../clients/references.ts';
import { guessTransport, type StdioLaunch } from '../clients/spec.ts';
import { programName } from '../formats/shell.ts';
import { compact, groupBy, mapValues, unique } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import { type Env, variable } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { splitFlags } from '../launch/arguments.ts';
import { secretsReader } from '../launch/as-client.ts';
import { filledRemote } from '../launch/bridge-arguments.ts';
import { decodeLaunch, toArgv } from '../launch/encode.ts';
import { readPinnedLine, runnerLine } from '../launch/installed.ts';
import { readDelivery, readSecretIds } from '../launch/remote.ts';
import { resolveLauncher } from '../launch/resolve.ts';
import { systemFolders } from '../launch/search.ts';
import { noSecrets, type SecretFile, secretEnvironment } from '../secrets/file.ts';
import { serverIn } from '../store/setups.ts';
import type { Context } from './context.ts';
import type { Entry } from './scan.ts';
import { mayLoad } from './secret-faults.ts';

// The one test of whether two entries do the same thing.

/** What an entry does, part by part, regardless of client format and wrapper. It holds secrets, so is never stored. */
type Fingerprint = Record<string, string>;

export interface FingerprintGroup {
  entries: Entry[];
  fingerprint: Fingerprint;
}

/** Groups entries of the same name by what they do. Timeouts and login settings are ignored. */
export function groupByFingerprint(context: Context, entries: Entry[]): FingerprintGroup[] {
  // A variable that this shell lacks is taken to have the value that a copy has stored for it.
  const assumed: Env = Object.assign({}, ...entries.map((entry) => readStoredSecrets(context, entry).values));
  // Some clients detect the transport themselves, so their entries are assumed to match the other clients'.
  const saysSse = entries.some(isMarkedSse);
  const all = entries.map((entry) => {
    const isSse = readDelivery(entry.spec) && (namesTransport(entry) ? isMarkedSse(entry) : saysSse);
    return {
      entry,
      fingerprint: { ...takeFingerprint(context, entry, assumed), ...(isSse && { 'the transport': 'sse' }) },
    };
  });
  return [...groupBy(all, ({ fingerprint }) => JSON.stringify(Object.entries(fingerprint).sort())).values()].map(
    (same) => ({
      entries: same.map(({ entry }) => entry),
      fingerprint: same[0]?.fingerprint as Fingerprint,
    }),
  );
}

/** The names of the fingerprint parts that differ between these groups. */
export function differingParts(meanings: FingerprintGroup[]): string[] {
  const parts = unique(meanings.flatMap(({ fingerprint }) => Object.keys(fingerprint)));
  return parts.filter((part) => unique(meanings.map(({ fingerprint }) => fingerprint[part])).length > 1);
}

/** "db is not the same in Cursor as in Codex: it differs in the arguments." */
export function conflictText(name: string, meanings: FingerprintGroup[]): string {
  const sides = meanings.map(({ entries }) =>
    new Intl.ListFormat('en-GB').format(unique(entries.map(({ client }) => client.name))),
  );
  return `${name} is not the same in ${sides.join(' as in ')}: it differs in ${differingParts(meanings).join(', ')}.`;
}

/** Merges an entry's secret files. For a secret that comes from a command, the command line is used as the value. */
export function readStoredSecrets(
  { host }: Context,
  entry: Entry,
): Pick<SecretFile, 'values' | 'templates' | 'commands'> {
  const { secrets, env } = readSecretIds(entry.spec);
  const files = secrets.flatMap((id) => (mayLoad(entry, id) && secretsReader(host, entry)(id, env)) || []);
  const valuesOf = ({ values, commands = {} }: SecretFile): Env => ({
    ...values,
    ...mapValues(commands, ({ argv }) => argv.join(' ')),
  });
  return {
    values: Object.assign({}, ...files.map(valuesOf)),
    templates: Object.assign({}, ...files.map(({ templates }) => templates)),
    commands: Object.assign({}, ...files.map(({ commands }) => commands)),
  };
}

/** Whether an entry's PATH was written by mcprig to find an interpreter, rather than set for the server. */
export function isOwnPath({ host }: Context, { setup, name, receipt }: Entry, value: string): boolean {
  if (serverIn(setup?.manifest, name)?.env?.PATH !== undefined) return false;
  return (
    JSON.stringify(receipt?.value ?? '').includes(JSON.stringify(value)) ||
    value.endsWith(path.delimiter + systemFolders(host).join(path.delimiter))
  );
}

/** Whether an entry explicitly asks for SSE although its URL does not imply it. */
function isMarkedSse(entry: Entry): boolean {
  const remote = readDelivery(entry.spec)?.remote;
  return remote?.transport === 'sse' && guessTransport(remote.url) !== 'sse' && namesTransport(entry);
}

function namesTransport({ client: { dialect } }: Entry): boolean {
  return dialect.sse?.type !== undefined && dialect.sse.type !== dialect.http?.type;
}

function takeFingerprint(context: Context, entry: Entry, assumed: Env): Fingerprint {
  const { host } = context;
  const { spec, project } = entry;
  if (!spec) return { 'the launch': JSON.stringify(entry.value) };
  const stored = readStoredSecrets(context, entry);
  const valueFor = (reference: Reference): string => {
    const { kind, name, fallback } = reference;
    if (kind === 'home') return host.home;
    if (kind === 'project') return project ?? context.project ?? mark(reference);
    const value =
      kind === 'env'
        ? (variable(host, name) ?? fallback ?? assumed[name])
        : kind === 'input'
          ? assumed[promptVariable(name)]
          : undefined;
    return value ?? mark(reference);
  };
  const fill = (text: string): string => fillReferences(text, valueFor);
  const restrictions = compact({
    'the denied tools': spec.denyTools && unique(spec.denyTools).sort().join(' '),
    'the only tools': spec.onlyTools && unique(spec.onlyTools).sort().join(' '),
  }) as Fingerprint;

  const delivery = readDelivery(spec);
  if (delivery) {
    const { url, headers } = filledRemote(delivery.remote, (each) => stored.values[each.name] ?? valueFor(each));
    return {
      ...restrictions,
      'the URL': attempt(() => decodeURIComponent(url)) ?? url,
      ...Object.fromEntries(Object.entries(headers).map(([name, text]) => [`the header ${name.toLowerCase()}`, text])),
      ...(delivery.via === 'native' && spec.headersCommand && { 'the header command': spec.headersCommand }),
    };
  }

  const process = decodeLaunch(spec.launch as StdioLaunch);
  const filled = (process.fill ?? []).map((name) => name.replace('?', ''));
  const pinned = readPinnedLine(process.argv);
  const [program = '', ...args] = (pinned ? runnerLine(pinned) : process.argv).map((word) =>
    filled.reduce((text, name) => text.replaceAll(`{{${name}}}`, () => stored.values[name] ?? ''), fill(word)),
  );
  const passed = Object.fromEntries((spec.passEnv ?? []).map((name) => [name, mark({ kind: 'env', name })]));
  const own = mapValues(
    { ...passed, ...process.env },
    (text, name) => (hasReference(fill(text)) && assumed[name]) || fill(text),
  );
  const variables = Object.entries({ ...own, ...secretEnvironment({ ...noSecrets, ...stored }) }).filter(
    ([name, value]) =>
      !filled.includes(name) && name !== 'MCPRIG_CONFIG_DIR' && !(name === 'PATH' && isOwnPath(context, entry, value)),
  );
  const inProject = (file: string | undefined): string | undefined =>
    file && path.resolve(project ?? host.home, fill(file));
  // Two paths to one file mean the same.
  const located = (text: string): string => {
    const isInProject =
      project &&
      (/^\.(?:$|[\w.]*\/)/.test(text) || (text.includes('/') && context.exists(path.resolve(project, text))));
    return isInProject || path.isAbsolute(text) ? context.real(path.resolve(project ?? '', text)) : text;
  };
  const [command = '', ...leading] = resolveProgram(context, program, project);
  return {
    ...restrictions,
    'the command': command,
    'the arguments': JSON.stringify(splitFlags([...leading, ...args]).map(({ text }) => located(text))),
    ...Object.fromEntries(variables.map(([name, value]) => [`the variable ${name}`, located(value)])),
    ...(compact({
      'the folder': inProject(process.cwd),
      'the env file': inProject(process.envFile ?? spec.envFile),
    }) as Fingerprint),
  };
}

/** Resolves a program to its path. Node and package runners are compared by name, since any copy does the same. */
const resolveProgram = memoize((context: Context, program: string, project?: string): string[] => {
  const name = programName(program);
  if (name === 'mcprig') return [name];
  const launcher = attempt(() =>
    resolveLauncher(context.host, [program], { folder: project ?? context.host.home, project }),
  );
  const [command = '', ...args] = launcher ? toArgv(launcher) : [program];
  const isRunner = /^(?:npx|node|pnpm|bunx?|deno|uvx?|pipx|docker|podman)$/.test(programName(command));
  return [isRunner ? programName(command) : command, ...args];
});
