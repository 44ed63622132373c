import path from 'node:path';
import type { Client } from '../clients/client.ts';
import { fillReferences, type Reference, referencesIn, showReference } from '../clients/references.ts';
import { type Launch, listLaunchTexts, mapTexts, type ServerSpec, type StdioLaunch } from '../clients/spec.ts';
import { type Json, mapValues, unique } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import { type Env, type Host, variable } from '../host/host.ts';
import { withCommandValues } from '../secrets/command.ts';
import { PROJECT_PREFIX, readSecretFile, type SecretFile, secretPath, valuesIn } from '../secrets/file.ts';
import type { FoundLogin, LoginKey } from '../secrets/login.ts';
import { findLogin, makeLoginKey, readLogin } from '../secrets/login.ts';
import { looksSecret, secretsIn } from '../secrets/recognise.ts';
import { filledRemote } from './bridge-arguments.ts';
import { covers, coversProcess } from './destination.ts';
import { decodeLaunch } from './encode.ts';
import { findDestination, readDelivery, readSecretIds } from './remote.ts';
import { thinEnvironment } from './search.ts';
import { layered, readEnvFile } from './wrapper.ts';

/** The MCP SDK's limit for a request, which applies in a client that sets none of its own. */
export const SDK_START_SECONDS = 60;

/** A server as one client has it. */
export interface ClientEntry {
  client: Client;
  /** The entry as written in the file. */
  value: Json;
  spec: ServerSpec | undefined;
  project?: string;
}

export interface Expanded<Kind extends Launch = Launch> {
  launch: Kind;
  /** The variables that the client must supply, and those of them that `lookup` did not have. */
  needs: string[];
  unset: string[];
  /** How long the client waits for the start. */
  startSeconds: number;
  /** The dotenv file that the client itself reads. */
  envFile?: string;
  /** For a remote server that is reached through the bridge: whose login it uses. */
  loginKey?: LoginKey;
  /** The name of a remote server's stored key. */
  key?: string;
}

/** Reads the secret file of this id, with the values of its commands if it is about to be used. */
export type ReadSecrets = (id: string, entryEnv: Env) => SecretFile | undefined;

/** An entry after its client has filled in its references. A header that lacks a value is left out. */
export function expandEntry(host: Host, entry: ClientEntry, given: Env, read?: ReadSecrets): Expanded | undefined {
  const { spec, project } = entry;
  if (!spec) return undefined;
  const delivery = readDelivery(spec);
  const files = delivery?.secrets.flatMap((id) => (read ?? secretsReader(host, entry))(id, delivery.env) ?? []) ?? [];
  const stored: Env = Object.assign(
    {},
    ...files.map((file) => ({ ...mapValues(file.commands ?? {}, () => '-'), ...file.values })),
  );
  const lookup = { ...given, ...stored };
  const needed = (text: string): string[] =>
    referencesIn(text).flatMap(({ kind, name, fallback }) =>
      kind === 'input' ? [`input:${name}`] : kind === 'env' && fallback === undefined ? [name] : [],
    );
  const valueFor = (reference: Reference): string => {
    const { kind, name, fallback } = reference;
    if (kind === 'project') return project ?? host.cwd;
    if (kind === 'home') return host.home;
    if (kind === 'native' && /^\$\{(?:\/|pathSeparator)\}$/.test(name)) return path.sep;
    return (kind === 'env' ? (lookup[name] ?? fallback) : undefined) ?? showReference(reference);
  };
  const fill = (text: string): string => fillReferences(text, valueFor);
  const { passEnv = [], envFile } = spec;
  const launch = delivery?.remote ?? spec.launch;
  // If the entry loads a project's secret file, passed-on variables are only a fallback for machines without it.
  const { secrets, env } = readSecretIds(spec);
  const teams = secrets.filter((id) => id.startsWith(PROJECT_PREFIX));
  const isReplaced = ([name, text]: [string, string]): boolean =>
    needed(text).includes(name) && teams.some((id) => (read ?? secretsReader(host, entry))(id, env)?.values[name]);
  const used =
    launch.transport === 'stdio'
      ? { ...launch, env: Object.fromEntries(Object.entries(launch.env).filter((each) => !isReplaced(each))) }
      : launch;
  const wanted = [...[...listLaunchTexts(used), envFile ?? ''].flatMap(needed), ...(teams.length > 0 ? [] : passEnv)];
  const needs = unique(wanted).filter((name) => !stored[name]);
  const ownLimit = entry.client.timeoutCoversStart ? spec.timeout : spec.startupTimeout;
  const startSeconds = ownLimit ?? entry.client.startSeconds ?? SDK_START_SECONDS;
  const known = {
    key: delivery && Object.keys(stored)[0],
    needs,
    unset: needs.filter((name) => !lookup[name]),
    startSeconds,
  };
  if (launch.transport !== 'stdio') {
    const headers = Object.entries(launch.headers).filter(([, text]) => needed(text).every((name) => lookup[name]));
    const remote = { ...launch, headers: Object.fromEntries(headers) };
    if (delivery?.via !== 'bridge') return { ...known, launch: mapTexts(remote, fill) };
    return { ...known, launch: filledRemote(remote, valueFor), loginKey: makeLoginKey(delivery) };
  }
  const passed = Object.fromEntries(passEnv.flatMap((name) => (lookup[name] ? [[name, lookup[name]]] : [])));
  return {
    ...known,
    launch: asStarted(host, entry.client, mapTexts({ ...launch, env: { ...passed, ...launch.env } }, fill)),
    envFile: envFile && path.resolve(project ?? host.cwd, fill(envFile)),
  };
}

/** Applies the client's other changes to a launch: dropping variables, extending PATH and splitting the command. */
function asStarted(host: Host, { dialect, appendsPath }: Client, launch: StdioLaunch): StdioLaunch {
  const env = Object.fromEntries(Object.entries(launch.env).filter(([name]) => !dialect.dropsEnv?.test(name)));
  if (appendsPath && env.PATH) env.PATH = [variable(host, 'PATH') ?? [], env.PATH].flat().join(path.delimiter);
  const isSplit = dialect.splitsCommand && launch.args.length === 0;
  const [command = '', ...args] = isSplit ? launch.command.trim().split(/\s+/) : [launch.command, ...launch.args];
  return { ...launch, command, args, env };
}

/** `unsaved` holds secrets that are not in their files yet. With it, the server is about to be started, so commands are run. */
export function secretsReader(
  host: Host,
  { project, spec }: ClientEntry,
  unsaved?: Map<string, SecretFile>,
): ReadSecrets {
  return (id, entryEnv) => {
    // Starting the server says what is wrong with a file that cannot be read.
    const file = unsaved?.get(id) ?? attempt(() => readSecretFile(host, secretPath(host, id, project, entryEnv)));
    if (file && spec && !isGivenFor(file, spec)) return undefined;
    return file && unsaved ? withCommandValues(host, file) : file;
  };
}

/** Whether this entry would get a file's secrets when it starts. */
export function isGivenFor({ destinations }: SecretFile, spec: ServerSpec): boolean {
  if (!destinations) return true;
  return readDelivery(spec)
    ? covers(destinations, [findDestination(spec)])
    : coversProcess(destinations, findDestination(spec));
}

/** The whole environment of a server: what it inherits, then the client's env file, then its entry's own. */
export function serverEnvironment(host: Host, inherited: Env, { launch, envFile }: Expanded<StdioLaunch>): Env {
  return layered(host, inherited, (envFile && readEnvFile(host, envFile)) || {}, launch.env);
}

/** The values to redact from a server's output: its variables, its secrets, and its env files' values. */
export function valuesToHide(
  host: Host,
  entry: ClientEntry,
  expanded: Expanded,
  unsaved?: Map<string, SecretFile>,
): string[] {
  const { secrets, env } = readSecretIds(entry.spec);
  const files = secrets.map((id) => attempt(() => secretsReader(host, entry, unsaved)(id, env)));
  const login = expanded.loginKey && attempt(() => readLogin(host, expanded.loginKey as LoginKey));
  const stored = [...files, login].flatMap((file) => (file ? valuesIn(file) : []));
  return [...stored, ...secretsIn(entry.value, true), ...envFileValues(host, expanded, entry.project ?? host.cwd)];
}

function envFileValues(host: Host, { launch, envFile }: Expanded, folder: string): string[] {
  const { argv = [], envFile: ours = undefined } = launch.transport === 'stdio' ? decodeLaunch(launch) : {};
  const files = [envFile, ours, ...argv.slice(1).filter((word) => /\.env(?:\.\w+)?$/.test(word))];
  return files.flatMap((file) => {
    try {
      return Object.values((file && readEnvFile(host, path.resolve(folder, file))) || {}).filter(
        (value) => value.length >= 6,
      );
    } catch {
      return []; // Starting the server says what is wrong with the file.
    }
  });
}

/** What a client, started from this shell or from the desktop, passes on to its servers. */
export function inheritedFrom(host: Host, client: Client): Env {
  const passed = Object.entries(host.env).filter(([name]) => client.inherits?.test(name) ?? true);
  const thin = thinEnvironment(host);
  return layered(host, thin, Object.fromEntries(passed), client.desktop && !client.loadsShellPath ? thin : {});
}

/** The login that an entry's bridge uses. */
export function loginOfEntry(host: Host, spec: ServerSpec | undefined): FoundLogin | undefined {
  const delivery = readDelivery(spec);
  return delivery?.via === 'bridge' ? findLogin(host, makeLoginKey(delivery)) : undefined;
}

/** The secret files and the login that an entry loads. */
export function secretFilePaths(host: Host, { spec, project }: ClientEntry): string[] {
  const { secrets, env } = readSecretIds(spec);
  return [
    ...secrets.flatMap((id) => attempt(() => secretPath(host, id, project, env)) ?? []),
    ...[attempt(() => loginOfEntry(host, spec))?.file ?? []].flat(),
  ];
}

/** The credentials that an entry gives its server, with those that a command has just supplied. */
export function secretsOfEntry(host: Host, entry: ClientEntry): string[] {
  const { secrets, env } = readSecretIds(entry.spec);
  const files = secrets.map((id) => attempt(() => secretsReader(host, entry, new Map())(id, env)));
  const expanded = expandEntry(host, entry, host.env);
  const inFiles = expanded ? envFileValues(host, expanded, entry.project ?? host.cwd) : [];
  return [
    ...files.flatMap((file) => (file ? valuesIn(file) : [])),
    ...secretsIn(entry.value, false),
    ...inFiles.filter((value) => looksSecret('', value)),
  ];
}
