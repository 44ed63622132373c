import type { Client } from '../clients/client.ts';
import { hasReference } from '../clients/references.ts';
import { clients } from '../clients/registry.ts';
import { contains, equal, groupBy, mapValues } from '../formats/value.ts';
import { note, type Staged } from '../host/diagnostic.ts';
import { absolutePath, type Env, type Host, tilde, variable } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import type { Context } from '../inventory/context.ts';
import { type Entry, scanClients } from '../inventory/scan.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { isPath, programName } from '../launch/resolve.ts';
import { readEnvFile } from '../launch/wrapper.ts';
import { inputOf } from '../manifest/inputs.ts';
import type { Server } from '../manifest/schema.ts';
import { expandFor, fillSecrets, secretsNamedIn } from '../manifest/variables.ts';
import { PROJECT_PREFIX, readSecretFile, type SecretFile, secretEnvironment, secretPath } from '../secrets/file.ts';
import { secretNames } from '../secrets/literals.ts';
import { looksSecret } from '../secrets/recognise.ts';
import { formerPaths } from '../store/moves.ts';
import { secretsId } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import type { Ask } from './clients.ts';
import type { MissingInput } from './inputs.ts';
import type { SetupRequest } from './requests.ts';
import type { NamedServer } from './servers.ts';
import { isInsideOrigin, isTrusted } from './trust.ts';

/** One server's secrets, with their values. */
export interface ServerSecrets {
  server: string;
  id: string;
  /** The private file, and what it should hold. Of a remote server's secrets, only the inputs are kept. */
  target: string;
  file: SecretFile;
  needsStoring: boolean;
  /** Names them in a preview. */
  label: string;
  /** Where each value came from, in words. */
  sources: Record<string, string>;
  missing: MissingInput[];
  /** The optional ones that have no value. */
  omitted: string[];
}

/** Finds a value for each secret of one server. `ask` is used for those that nothing else has. */
export async function gatherSecrets(
  context: Context,
  request: SetupRequest,
  named: NamedServer,
  ask?: Ask,
): Promise<Staged<ServerSecrets>> {
  const { host, options } = context;
  const { setup, before } = request;
  const { name, server } = named;
  const id = secretsId(setup, name);
  const target = secretPath(host, id, setup.project);
  const names = secretNames(server);
  const isKept = !server.url || names.some((key) => inputOf(setup.manifest, key));
  const current = isKept ? readSecretFile(host, target) : undefined;
  const stored = current ?? (isKept ? fromFormerPlace(context, setup, id) : undefined);
  const { value: inEnvFile, diagnostics } = await envFileValues(context, request, named, ask);

  const values = { ...stored?.values };
  const literals = { ...stored?.literals };
  const sources: Record<string, string> = {};
  const followed: string[] = [];
  const [missing, omitted]: [MissingInput[], string[]] = [[], []];
  for (const key of names) {
    const input = inputOf(setup.manifest, key);
    const literal = request.literals.find((each) => each.server === name && each.name === key)?.value;
    if (literal) {
      const fate = server.url
        ? `it is not kept: set ${key} to the value that you gave`
        : "it goes into a private file and not into any client's";
      diagnostics.push(note('info', 'secret-detected', `${name}: ${key} looks like a secret, so ${fate}.`));
      literals[key] = literal;
    }
    const isRotated = before?.source && !options.force && stored?.literals[key] === literal;
    const [inShell, inFile] = [variable(host, key), inEnvFile[key]];
    const follows = stored?.followed.includes(key);
    // What `secret set` stored wins over a stale shell, unless the set-up is new or the user insists.
    const kept = before && !options.force ? (follows && inFile) || values[key] : undefined;
    const candidates = {
      'the manifest': isRotated ? undefined : literal,
      'what is stored': kept,
      'this shell': inShell,
      'its env file': inFile,
      'an earlier set-up': values[key],
    };
    let [source, value] = Object.entries(candidates).find(([, each]) => each) ?? [];
    const existing = value ? undefined : await fromExistingEntry(context, setup, named, key);
    if (existing) {
      [source, value] = [`its entry in ${existing.client.name}`, existing.value];
      diagnostics.push(note('info', 'secret-reused', `${name}: ${key} is taken from ${source}.`));
    }
    // A header's plain `${NAME}` is the client's to fill in.
    if (!value && server.url && !input) continue;
    const canDoWithout = input?.default !== undefined || input?.required === false;
    const wasOffered = options.yes || (before !== undefined && inputOf(before.manifest, key) !== undefined);
    if (!value && !(canDoWithout && wasOffered))
      [source, value] = ['the prompt', await ask?.input(key, { ...input, secret: true }, name)];
    if (!value) [source, value] = ['its default', input?.default];
    if (value === undefined) {
      if (canDoWithout) omitted.push(key);
      else missing.push({ name: key, secret: true, description: input?.description ?? '' });
      continue;
    }
    values[key] = value;
    sources[key] = source as string;
    if (value === inFile && (value !== kept || follows)) followed.push(key);
    const ignored = Object.entries({ 'this shell': inShell, 'its env file': inFile, 'the manifest': literal }).find(
      ([, other]) => other && other !== value,
    );
    if (value === kept && ignored) {
      const message = `${name} keeps its stored ${key}, though ${ignored[0]} has another. To replace it, run: mcprig secret set ${name} ${key}`;
      diagnostics.push(note('warn', 'secret-differs', message));
    }
  }
  const templates = Object.entries(server.env ?? {}).flatMap(([key, text]) =>
    secretsNamedIn(text).length > 0 ? [[key, expandFor(host, setup, text)]] : [],
  );
  const file: SecretFile = { version: 1, values, templates: Object.fromEntries(templates), followed, literals };
  const isNeeded = setup.scope === 'project' || omitted.length < names.length;
  const needsStoring = isKept && isNeeded && (missing.length > 0 || !equal(current, file));
  return {
    value: {
      server: name,
      id,
      target,
      file,
      needsStoring,
      label: `${(omitted.length < names.length ? names.filter((key) => !omitted.includes(key)) : names).join(', ')} of ${name}`,
      sources,
      missing,
      omitted,
    },
    diagnostics,
  };
}

function envFileOf(host: Host, setup: Setup, { envFile }: Server): string | undefined {
  return envFile && absolutePath(host, setup.folder, expandFor(host, setup, envFile));
}

/** An env file outside the manifest's own project is read only with consent. */
async function envFileValues(
  context: Context,
  request: SetupRequest,
  { name, server }: NamedServer,
  ask?: Ask,
): Promise<Staged<Env>> {
  const { host } = context;
  const file = envFileOf(host, request.setup, server);
  if (!file) return { value: {}, diagnostics: [] };
  const what = `${tilde(host, context.real(file))}, which lies outside the manifest's project`;
  const mayRead =
    isInsideOrigin(context, request.setup, file) ||
    isTrusted(context, request) ||
    (await ask?.confirm(`${name} takes its secrets from ${what}. Read it?`));
  if (mayRead) return { value: readEnvFile(host, file) ?? {}, diagnostics: [] };
  return {
    value: {},
    diagnostics: [
      note('warn', 'needs-consent', `${name} names the env file ${what}. It is read only with your consent.`),
    ],
  };
}

/** A team's secret file is named after the project's path, and so stays behind when the project moves. */
function fromFormerPlace({ host, state }: Context, { scope, project }: Setup, id: string): SecretFile | undefined {
  const earlier = scope === 'project' ? formerPaths(state, project as string) : [];
  return earlier.map((folder) => readSecretFile(host, secretPath(host, id, folder))).find(Boolean);
}

const entriesByName = memoize(async (context: Context) =>
  groupBy((await scanClients(context, clients)).entries, ({ name }) => name),
);

/** The value that an entry of the same name and launch already has, as after `export | setup -`. */
async function fromExistingEntry(
  context: Context,
  setup: Setup,
  named: NamedServer,
  key: string,
): Promise<{ value: string; client: Client } | undefined> {
  for (const entry of (await entriesByName(context)).get(named.name) ?? []) {
    // Someone else's manifest gets only what stands in its own project's entries, and is no other set-up's.
    if (setup.origin && (entry.project !== setup.origin || (entry.setup && entry.setup.source !== setup.source)))
      continue;
    const value = named.server.url
      ? headerValue(entry, named, key)
      : variableValue(context.host, setup, entry, { ...named, key });
    if (value) return { value, client: entry.client };
  }
  return undefined;
}

function variableValue(
  host: Host,
  setup: Setup,
  entry: Entry,
  { server, key }: NamedServer & { key: string },
): string | undefined {
  if (entry.spec?.launch.transport !== 'stdio') return undefined;
  const expand = (text: string): string => expandFor(host, setup, text);
  const { argv, env, secrets } = decodeLaunch(entry.spec.launch);
  const [command = '', ...args] = argv;
  // A manifest must not get a credential for some other program, or for the same one pointed elsewhere.
  const isSameProgram = [server.command ?? []]
    .flat()
    .map(expand)
    .some((each) => (isPath(each) ? each === command : each === programName(command)));
  if (
    !isSameProgram ||
    !equal(args, (server.args ?? []).map(expand)) ||
    !contains(env, mapValues(server.env ?? {}, expand))
  )
    return undefined;
  const isOwnFile = (id: string): boolean =>
    !setup.origin || !entry.inProject || id.startsWith(PROJECT_PREFIX) || entry.receipt !== undefined;
  const files = secrets.filter(isOwnFile).map((id) => readSecretFile(host, secretPath(host, id, entry.project, env)));
  const plain = env[key] && hasReference(env[key]) ? undefined : env[key];
  return files.map((file) => file && secretEnvironment(file)[key]).findLast(Boolean) ?? plain;
}

function headerValue({ spec }: Entry, { server }: NamedServer, key: string): string | undefined {
  if (!spec || spec.launch.transport === 'stdio' || spec.launch.url !== server.url) return undefined;
  for (const [header, template] of Object.entries(server.headers ?? {})) {
    const [prefix = '', suffix] = fillSecrets(template, (name) => (name === key ? '\0' : undefined)).split('\0');
    const found = spec.launch.headers[header] ?? '';
    if (suffix === '' && found.startsWith(prefix) && looksSecret('token', found)) return found.slice(prefix.length);
  }
  return undefined;
}
