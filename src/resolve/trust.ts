import { quotePosix } from '../formats/shell.ts';
import type { Json } from '../formats/value.ts';
import { equal, leaves, valueAt, withValue } from '../formats/value.ts';
import { usageFailure } from '../host/failure.ts';
import { isProjectFile } from '../host/git.ts';
import { absolutePath, tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { readSecretIds } from '../launch/remote.ts';
import { includeSource, withoutChoices } from '../manifest/parts.ts';
import type { Manifest, Server } from '../manifest/schema.ts';
import { expandFor } from '../manifest/variables.ts';
import { conditionsIn } from '../manifest/when.ts';
import { exposedSecrets, withoutCheckSecrets } from '../secrets/literals.ts';
import { isPlaceholder } from '../secrets/placeholders.ts';
import { secretsIn } from '../secrets/recognise.ts';
import { redact } from '../secrets/redact.ts';
import { readGitAddress, shortCommit } from '../sources/git/address.ts';
import { serverFor } from '../sources/overrides.ts';
import { policyFor } from '../sources/provenance.ts';
import { withoutSecretArguments, withoutUrlSecrets } from '../sources/take-secrets.ts';
import { listSetupReceipts, serverIn } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import type { SetupRequest } from './setup-request.ts';

// A manifest from a repository or a URL is someone else's code until the user has agreed to it.

/** Whether the manifest is the user's own, or this content from this source has had their consent before. */
export function isAgreed({ state }: Context, { setup, before }: Pick<SetupRequest, 'setup' | 'before'>): boolean {
  if (!setup.origin) return true;
  if (
    !before ||
    before.source !== setup.source ||
    before.git?.commit !== setup.git?.commit ||
    !equal([before.rules, before.clientRules], [setup.rules, setup.clientRules])
  )
    return false;
  // A record without an origin may have been saved without consent. If it has written anything, it had consent.
  const hadConsent = before.origin !== undefined || listSetupReceipts(state, before.id).some(({ run }) => run);
  return (
    hadConsent && equal(withoutRepositories(withoutCheckSecrets(before.manifest)), withoutRepositories(setup.manifest))
  );
}

/** Included repositories are approved separately, so they are left out of the comparison. */
function withoutRepositories({ include = [], ...rest }: Manifest): Manifest {
  return { ...withoutChoices(rest), include: include.filter((item) => !readGitAddress(includeSource(item))) };
}

/** Whether mcprig may start, send and read what the manifest says, before it has asked. */
export function isTrusted(context: Context, request: Pick<SetupRequest, 'setup' | 'before'>): boolean {
  return context.options.yes || isAgreed(context, request);
}

/** Whether a third-party manifest would replace a setup that came from a different source. */
export function changesSource({ setup, before }: SetupRequest): boolean {
  return setup.origin !== undefined && before !== undefined && before.source !== setup.source;
}

export function isInsideOrigin(context: Context, { origin }: Setup, file: string): boolean {
  return origin === undefined || isProjectFile(origin, context.real(file));
}

/** What the preview says of a manifest that has not been agreed to. */
export function trustLines({ host }: Context, request: SetupRequest): string[] {
  const { setup, before, checks } = request;
  const source = tilde(host, setup.source as string) + (setup.git ? ` at ${shortCommit(setup.git.commit)}` : '');
  const was = before?.source ? tilde(host, before.source) : 'your own command';
  const addresses = checks.flatMap(({ http, tcp }) => http ?? tcp ?? []).map((address) => redact(address));
  return [
    `${source} is ${before && !changesSource(request) ? 'different from the version that you approved' : 'new to this machine'}.`,
    'Its commands will run with your permissions.',
    ...(setup.scope === 'user'
      ? ['It reaches beyond its project: it is set up at user scope, for all your projects.']
      : []),
    ...(changesSource(request)
      ? [`It replaces "${setup.name}", which came from ${was}, and gets none of its secrets.`]
      : []),
    ...(addresses.length > 0 ? [`Its checks connect to: ${addresses.join(', ')}`] : []),
  ].map((line) => `# ${line}`);
}

/**
 * Refuses what a manifest must not ask for: a credential that could only be passed on a command line or in a URL,
 * unless the user insists; and, from someone else, a launch that loads a secret file.
 */
export function refuseUnsafe(context: Context, request: SetupRequest): void {
  const [{ options }, { setup, before }] = [context, request];
  refuseEnvFiles(context, request);
  if (
    setup.scope === 'project' &&
    (setup.manifest.downloads ?? conditionsIn(setup.manifest).find(({ platform }) => platform))
  )
    throw usageFailure(
      'Project scope writes the same files on every platform, so it does not support "downloads", or "when" with a "platform".',
      'Use --scope local.',
      'not-portable',
    );
  const { plain = [] } = options;
  const inSettings = findSecretSetting(setup.manifest.settings, before?.manifest.settings, plain);
  if (inSettings)
    throw usageFailure(
      `The setting ${inSettings.slice(1).join('.')} holds what looks like a secret, which would be written into a client's file.`,
      `Remove it from the manifest. If it is not a secret, add --plain ${quotePosix(inSettings.at(-1) as string)}.`,
      'exposed-secret',
    );
  const accepted = before ? listLaunches(before.manifest).flatMap(({ server }) => exposedSecrets(server)) : [];
  for (const { kind, name, what, server } of listLaunches(setup.manifest)) {
    if (setup.origin && namesSecretFile(server))
      throw usageFailure(
        `${what} tries to load a secret file stored on this machine.`,
        'A manifest must declare the secrets that it needs under "secrets".',
        'outside-project',
      );
    const exposed = exposedSecrets(server);
    const isAllowed =
      (kind === 'server' && isOverruled(name, server, plain, accepted)) ||
      (setup.scope !== 'project' && may(context, 'literal-text')) ||
      exposed.every((value) => accepted.includes(value));
    if (exposed.length === 0 || isAllowed) continue;
    const [where, instead] = server.url
      ? ['its URL', 'a header with ${NAME}']
      : ['an argument', 'a variable (--secret NAME, or "secrets")'];
    throw usageFailure(
      `${what} has what looks like a secret in ${where}, which would be written into each client's file.`,
      `Pass it as ${instead}.${setup.scope === 'project' ? '' : ' If that is not possible, add --force to write it in plain text.'}`,
      'exposed-secret',
    );
  }
}

/** The path of the first setting that holds a secret, unless `--plain` names its key or it was accepted before. */
function findSecretSetting(
  settings: Json | undefined,
  accepted: Json | undefined,
  plain: string[],
): string[] | undefined {
  for (const written of leaves(settings)) {
    const [path, value] = [written.filter((key) => key !== '$value' && key !== '$add'), valueAt(settings, written)];
    if (path.some((key) => plain.includes(key)) || equal(value, valueAt(accepted, written))) continue;
    if (secretsIn(withValue({}, path, value), false).some((each) => !isPlaceholder(each))) return path;
  }
  return undefined;
}

/** Whether `--plain` names everything in the server's arguments and URL that looks like a secret, and is not yet accepted. */
function isOverruled(name: string, { args = [], url = '' }: Server, plain: string[], accepted: string[]): boolean {
  const site = { server: name, settled: new Set<string>(), plain };
  const take = (_: string, value: string): string => (accepted.includes(value) ? value : '');
  return (
    plain.length > 0 &&
    equal(withoutSecretArguments(args, site, take), args) &&
    withoutUrlSecrets(url, site, take) === url
  );
}

/**
 * A server gets its whole env file, so a third-party manifest must not pick one of the user's. A registry record only
 * has an env file if the user passed `--env-file`.
 */
function refuseEnvFiles(context: Context, { setup, before }: SetupRequest): void {
  const { host } = context;
  if (may(context, 'outside-env-file') || setup.record || policyFor(host, setup).readsShell !== 'never') return;
  const forms = Object.entries(setup.manifest.mcpServers ?? {}).flatMap(([name, server]) =>
    (server.alternatives ?? [server]).map((each) => [name, each] as const),
  );
  for (const [name, { envFile }] of forms) {
    const isUnchanged = before?.source === setup.source && serverIn(before?.manifest, name)?.envFile === envFile;
    if (envFile === undefined || isUnchanged) continue;
    const file = absolutePath(host, setup.folder, expandFor(host, setup, envFile));
    if (setup.origin && isInsideOrigin(context, setup, file)) continue;
    throw usageFailure(
      `The server "${name}" would get every variable in your ${tilde(host, file)}.`,
      'If that file is meant for it, add --force.',
      'outside-project',
    );
  }
}

function namesSecretFile({ command = '', args = [] }: Server): boolean {
  const launch = { transport: 'stdio', command: [command].flat()[0] as string, args, env: {} } as const;
  return readSecretIds({ launch }).secrets.length > 0;
}

interface Launched {
  kind: 'server' | 'hook';
  name: string;
  what: string;
  server: Server;
}

/** Every command and address in a manifest, each client's own included. */
function listLaunches({ mcpServers = {}, hooks = [] }: Manifest): Launched[] {
  const servers = Object.entries(mcpServers)
    .flatMap(([name, server]) => (server.alternatives ?? [server]).map((each) => [name, each] as const))
    .flatMap(([name, server]) =>
      ['', ...Object.keys(server.clients ?? {})].map(
        (id): Launched => ({ kind: 'server', name, what: `The server "${name}"`, server: serverFor(server, id) ?? {} }),
      ),
    );
  const forms = hooks.flatMap((hook) =>
    [hook, ...Object.values(hook.clients ?? {})].map(
      (form): Launched => ({
        kind: 'hook',
        name: hook.event,
        what: `The ${hook.event} hook`,
        server: { command: hook.command, args: form ? form.args : [] },
      }),
    ),
  );
  return [...servers, ...forms];
}
