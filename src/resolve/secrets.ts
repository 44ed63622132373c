import { quotePosix } from '../formats/shell.ts';
import { type Json, valueAt } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { note, type Staged } from '../host/diagnostic.ts';
import { absolutePath, type Env, type Host, tilde, variable } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { covers, describeDestinations } from '../launch/destination.ts';
import { readEnvFile } from '../launch/wrapper.ts';
import { findInput, withoutInputs } from '../manifest/inputs.ts';
import type { Server } from '../manifest/schema.ts';
import { expandFor, type Place, secretsNamedIn } from '../manifest/variables.ts';
import {
  literalDigest,
  pickSecrets,
  readSecretFile,
  type SecretFile,
  sameSecrets,
  secretNamesIn,
  secretPath,
} from '../secrets/file.ts';
import { secretNames } from '../secrets/literals.ts';
import type { SecretOrigin } from '../secrets/origin.ts';
import { describeOrigin } from '../secrets/origin.ts';
import { machineFilePath } from '../sources/machine-file.ts';
import { isPersonal } from '../sources/overrides.ts';
import { formerPaths } from '../store/moves.ts';
import { secretsId, serverIn } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { fromExistingEntry } from './existing-secrets.ts';
import type { MissingInput } from './inputs.ts';
import { isGivenForServer, serverDestinations } from './secret-ids.ts';
import type { NamedServer } from './servers.ts';
import type { Ask, SetupRequest } from './setup-request.ts';
import { askToPass, findServersSharingSecretName, mayReadVariable, needsSecretFlag } from './shell-access.ts';
import { isInsideOrigin, isTrusted } from './trust.ts';

/** One server's secrets, with their values. */
export interface ServerSecrets {
  server: string;
  id: string;
  /** The private file, and what it should hold. */
  target: string;
  file: SecretFile;
  needsStoring: boolean;
  /** The values of a remote server's variables that are not stored, for the probe. */
  variables?: Record<string, string>;
  /** Names them in a preview. */
  label: string;
  /** Where each value came from. */
  sources: Record<string, SecretOrigin>;
  missing: MissingInput[];
  /** The optional ones that have no value. */
  omitted: string[];
}

/** A secret file as a command leaves it. */
export type SecretUpdate = Pick<ServerSecrets, 'id' | 'target' | 'file' | 'label' | 'needsStoring' | 'sources'>;

/** Finds a value for each secret of one server. Prompts through `ask` only if no other source has one. */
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
  const isStored = (key: string): boolean =>
    !server.url || Boolean(findInput(setup.manifest, key) ?? valueAt(setup.keys, [name, key]));
  const isKept = names.some(isStored);
  const current = isKept ? readSecretFile(host, target) : undefined;
  const given = valueAt(request.stored as Json | undefined, [name]) as SecretFile | undefined;
  const found = given ?? current ?? (isKept ? fromFormerPlace(context, setup, name) : undefined);
  // What this run has just been given has no destinations yet.
  const isFresh = found === given && !given?.destinations;
  const stored = found && (isFresh || isGivenForServer(context, request, name, found)) ? found : undefined;
  const destinations = serverDestinations(context, setup, serverIn(setup.manifest, name) ?? server);
  const receiver = `${name} (${describeDestinations(destinations)})`;
  const { value: inEnvFile, diagnostics } = await envFileValues(context, request, named, ask);
  const held = {
    values: { ...stored?.unused?.values, ...stored?.values },
    commands: { ...stored?.unused?.commands, ...stored?.commands },
  };
  const { values, commands = {} } = pickSecrets(held, (key) => names.includes(key));
  const unused = pickSecrets(held, (key) => !names.includes(key));
  const literals = { ...stored?.literals };
  const variables: Record<string, string> = {};
  const sources: Record<string, SecretOrigin> = {};
  const followed: string[] = [];
  const [missing, omitted]: [MissingInput[], string[]] = [[], []];
  for (const key of names) {
    const input = findInput(setup.manifest, key);
    const literal = request.literals.find((each) => each.server === name && each.name === key)?.value;
    const isSameLiteral = literal !== undefined && [literal, literalDigest(literal)].includes(literals[key] ?? '');
    if (literal) {
      const fate = !isStored(key)
        ? `it is not kept: set ${key} to the value that you gave`
        : "it goes into a private file instead of the clients' config files";
      if (request.declaration?.isReread) {
        const message = `${tilde(host, machineFilePath(host))} has the value of ${key} in plain text. Once it is stored, replace it with "\${${key}}".`;
        diagnostics.push(note('warn', 'plain-secret', message));
      }
      diagnostics.push(note('info', 'secret-detected', `${name}: ${key} looks like a secret, so ${fate}.`));
      if (isStored(key) && !isSameLiteral) literals[key] = literal;
    }
    const isRotated = (before?.source ?? request.declaration) && !may(context, 'refresh') && isSameLiteral;
    const isOthers =
      Boolean(values[key] ?? commands[key]) && findServersSharingSecretName(context, request, key).length > 0;
    const isGranted = options.secrets?.includes(key) && variable(host, key) !== undefined && !isOthers;
    if (commands[key] && !isGranted && (!literal || isRotated)) {
      sources[key] = 'command';
      continue;
    }
    delete commands[key];
    // A repository's secret only goes into the plan, which shows no value, until the run has consent.
    const mayRead =
      !isOthers && (mayReadVariable(context, request, key) || !(ask || needsSecretFlag(context, request, key)));
    const mayReadFile = !needsSecretFlag(context, request, key) || stored?.followed.includes(key);
    const [inShell, inFile] = [mayRead ? variable(host, key) : undefined, mayReadFile ? inEnvFile[key] : undefined];
    const follows = stored?.followed.includes(key);
    // What `secret set` stored wins over a stale shell, unless the setup is new or the user insists.
    const isKnown = (before ?? setup.secretsKey ?? setup.repository) !== undefined;
    const kept =
      !isGranted && (request.stored || (isKnown && !may(context, 'refresh')))
        ? (follows && inFile) || values[key]
        : undefined;
    const candidates = {
      manifest: isRotated ? undefined : literal,
      stored: kept,
      shell: inShell,
      'env-file': inFile,
      earlier: values[key],
    };
    let [source, value] = firstGiven(candidates) ?? [];
    if (request.isAdopting && source === 'stored') source = 'entry';
    const existing = value ? undefined : await fromExistingEntry(context, setup, named, key);
    if (existing) {
      [source, value] = [{ clientName: existing.client.name }, existing.value];
      diagnostics.push(note('info', 'secret-reused', `${name}: ${key} is taken from ${describeOrigin(source)}.`));
    }
    const canDoWithout = input?.default !== undefined || input?.required === false;
    const wasOffered = options.yes || (before !== undefined && findInput(before.manifest, key) !== undefined);
    const withheld = firstGiven({ shell: variable(host, key), 'env-file': inEnvFile[key] });
    if (
      !value &&
      withheld &&
      isStored(key) &&
      !(canDoWithout && wasOffered) &&
      (await askToPass(ask, key, describeOrigin(withheld[0]), receiver))
    )
      [source, value] = withheld;
    // A header's plain `${NAME}` is the client's to fill in.
    if (!isStored(key)) {
      if (value ?? withheld) variables[key] = (value ?? withheld?.[1]) as string;
      continue;
    }
    if (!value && !stored) diagnostics.push(...redirectNote(context, request, name, key));
    if (!value && !(canDoWithout && wasOffered))
      [source, value] = ['prompt', await ask?.input(key, { ...input, secret: true }, name)];
    // An empty variable is not worth a secret file and a wrapper, except where a team's entry has those anyway.
    const isBlank = input?.default === '' && !server.url && setup.scope !== 'project';
    if (!value) [source, value] = ['default', isBlank ? undefined : input?.default];
    if (value === undefined) {
      if (canDoWithout) omitted.push(key);
      else missing.push({ name: key, secret: true, description: input?.description ?? '' });
      continue;
    }
    values[key] = value;
    sources[key] = source as SecretOrigin;
    if (value === inFile && (value !== kept || follows)) followed.push(key);
    const ignored = firstGiven({ shell: inShell, 'env-file': inFile, manifest: literal }, value);
    if (value === kept && ignored) {
      const message = `${name} keeps its stored ${key}, though ${describeOrigin(ignored[0])} has a different value. To replace it, run: mcprig secret set ${quotePosix(name)} ${key}`;
      diagnostics.push(note('warn', 'secret-differs', message));
    }
  }
  // At each start, a template would take a secret that the file lacks from the client's environment.
  const templates = secretTemplates(
    host,
    setup,
    withoutInputs(server, {
      manifest: setup.manifest,
      omitted: omitted.filter(
        (key) => needsSecretFlag(context, request, key) || findInput(setup.manifest, key)?.default === '',
      ),
    }),
  );
  const removed = stored?.removed?.filter((key) => names.includes(key) && values[key] === undefined) ?? [];
  const file: SecretFile = {
    version: 1,
    server: name,
    destinations,
    values,
    templates,
    followed,
    literals,
    ...(Object.keys(commands).length > 0 && { commands }),
    ...(secretNamesIn(unused).length > 0 && { unused }),
    ...(removed.length > 0 && { removed }),
  };
  const isNeeded = setup.scope === 'project' || omitted.length < names.length;
  const needsStoring = isKept && isNeeded && (missing.length > 0 || !sameSecrets(current, file));
  return {
    value: {
      server: name,
      id,
      target,
      file,
      needsStoring,
      variables,
      label: `${(omitted.length < names.length ? names.filter((key) => !omitted.includes(key)) : names).join(', ')} of ${name}`,
      sources,
      missing,
      omitted,
    },
    diagnostics,
  };
}

/** The first candidate that has a value, other than `except`. */
function firstGiven(
  candidates: Partial<Record<SecretOrigin & string, string>>,
  except?: string,
): [SecretOrigin, string | undefined] | undefined {
  return Object.entries(candidates).find(([, value]) => value && value !== except) as
    | [SecretOrigin, string]
    | undefined;
}

/** Says why a secret that the server had is asked for again. */
function redirectNote(context: Context, { setup, before }: SetupRequest, name: string, key: string): Diagnostic[] {
  const [earlier, server] = [before, setup].map((each) => serverIn(each?.manifest, name));
  if (!before || !earlier || !server || !secretNames(earlier).includes(key)) return [];
  const [was, now] = [serverDestinations(context, before, earlier), serverDestinations(context, setup, server)];
  const message = `${name}: ${key} was given for ${describeDestinations(was)}, so it is not passed to ${describeDestinations(now)}.`;
  return covers(was, now) ? [] : [note('warn', 'wrong-destination', message)];
}

/** The server's variables that are built from secrets. */
export function secretTemplates(host: Host, place: Place, { env = {} }: Server): Record<string, string> {
  const built = Object.entries(env).filter(([, text]) => secretsNamedIn(text).length > 0);
  return Object.fromEntries(built.map(([key, text]) => [key, expandFor(host, place, text)]));
}

function resolveEnvFile(host: Host, setup: Setup, { envFile }: Server): string | undefined {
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
  const file = resolveEnvFile(host, request.setup, server);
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
      note('warn', 'needs-consent', `${name} uses the env file ${what}. It is read only with your consent.`),
    ],
  };
}

/** A team's secret file is named after the project's path, and so stays behind when the project moves. */
function fromFormerPlace({ host, state }: Context, setup: Setup, server: string): SecretFile | undefined {
  const { scope, project } = setup;
  const id = secretsId({ ...setup, scope: 'project' }, server);
  // A user's override of a team's server starts with the team entry's secrets.
  if (isPersonal(setup)) return readSecretFile(host, secretPath(host, id, project));
  const earlier = scope === 'project' ? formerPaths(state, project as string) : [];
  return earlier.map((folder) => readSecretFile(host, secretPath(host, id, folder))).find(Boolean);
}
