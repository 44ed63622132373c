import path from 'node:path';
import { fillReferences, hasReference, mark, showText } from '../clients/references.ts';
import { guessTransport, type RemoteLaunch, type ServerSpec } from '../clients/spec.ts';
import type { FileTree } from '../formats/content.ts';
import { quotePosix, shellScriptAt } from '../formats/shell.ts';
import { compact, mapValues, unique, valueAt } from '../formats/value.ts';
import { type Diagnostic, note, type Staged } from '../host/diagnostic.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import { folderVariables } from '../host/folders.ts';
import { type Host, tilde } from '../host/host.ts';
import { tryStat } from '../host/read.ts';
import type { Context } from '../inventory/context.ts';
import { toArgv } from '../launch/encode.ts';
import { isContainer } from '../launch/packages.ts';
import { cachePathFailure, type Launcher } from '../launch/resolve.ts';
import { cachedArguments } from '../launch/stable.ts';
import { asText, type ProcessSpec } from '../launch/wrapper.ts';
import { findInput, inputsIn, referenceTo, withoutInputs } from '../manifest/inputs.ts';
import { isWebAddress } from '../manifest/parse.ts';
import type { Server } from '../manifest/schema.ts';
import { toolTables } from '../manifest/schema.ts';
import { expandFor, fillSecrets, secretsNamedIn, withOneScheme } from '../manifest/variables.ts';
import { approvedTools } from '../manifest/when.ts';
import { secretNames } from '../secrets/literals.ts';
import { redact } from '../secrets/redact.ts';
import type { ClientServer } from '../sources/overrides.ts';
import { LOCAL_FILE, localFilePath } from '../sources/overrides.ts';
import { listSetupReceipts, secretsId, serverIn, serverNames } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { pathsFor } from './paths.ts';
import type { SetupRequest } from './setup-request.ts';

/** One server of a manifest. */
export interface NamedServer {
  name: string;
  server: ClientServer;
}

/** A manifest's server with this machine's paths, before any client's spelling. */
export type ResolvedServer = NamedServer & {
  settings: Omit<ServerSpec, 'launch'>;
  secretNames: string[];
  allowTools: string[];
  /** By client id, where the manifest has a part for one. */
  variants?: Record<string, ResolvedServer>;
} & ({ process: ProcessSpec; launcher: Launcher } | { remote: RemoteLaunch });

/** False if none of its alternatives applies here. */
export function isInUse({ when }: Server): boolean {
  return when?.client?.length !== 0;
}

/** The servers that a setup wants running. */
export function activeServers(setup: Setup): NamedServer[] {
  return serverNames(setup)
    .map((name) => ({ name, server: withoutInputs(serverIn(setup.manifest, name) as Server, setup) }))
    .filter(({ server }) => !server.disabled && isInUse(server));
}

/** The active servers, plus the disabled ones for which this run has secrets to store. */
export function serversWithSecrets({ setup, rerouted, isAdopting }: SetupRequest): NamedServer[] {
  return serverNames(setup)
    .map((name) => ({ name, server: withoutInputs(serverIn(setup.manifest, name) as Server, setup) }))
    .filter(({ server }) => isInUse(server))
    .filter(({ name, server }) => !server.disabled || isAdopting || rerouted?.includes(name));
}

/** One failing server blocks its whole manifest, so this adds the server's name and how to disable it to the error. */
export function withDisableHint(setup: Setup, names: string[], failure: Failure): Failure {
  // At user scope, as for a pack, the user is not in the manifest's folder.
  const local = setup.scope === 'user' ? undefined : localFilePath(setup.source);
  if (serverNames(setup).length < 2 && !local && !setup.declared) return failure;
  const { code, message, fix = '', exitCode, details } = failure;
  const off = JSON.stringify({ mcpServers: Object.fromEntries(names.map((name) => [name, { disabled: true }])) });
  const where = local ? LOCAL_FILE : localFilePath(setup.source);
  const edit = where ? `put ${off} into ${where}.` : 'give it "disabled": true in the manifest.';
  const how = setup.declared ? `run: mcprig disable ${names.map(quotePosix).join(' ')}` : edit;
  const whose = names.every((name) => message.includes(`"${name}"`)) ? '' : `${names.join(', ')}: `;
  return Object.assign(new Failure(code, whose + message, `${fix} To go without it, ${how}`, exitCode), { details });
}

/** `launcher` is the server's resolved command, or undefined for a remote server. */
export function resolveServer(
  context: Context,
  setup: Setup,
  named: NamedServer,
  launcher: Launcher | undefined,
): Staged<ResolvedServer> {
  const { name, server } = named;
  const listed = approvedTools(name, { platform: context.host.platform, setup });
  const [, denied, only] = toolTables.map((key) => valueAt(setup.manifest[key], [name]) as string[] | undefined);
  const { timeout, startupTimeout, login, url, denyTools = denied, onlyTools = only } = server;
  const clientId = login?.clientId && expandFor(context.host, setup, login.clientId);
  const common = {
    ...named,
    settings: compact({
      timeout: timeout && timeout >= 1000 ? timeout / 1000 : timeout,
      startupTimeout,
      denyTools: denyTools?.length ? denyTools : undefined,
      onlyTools: onlyTools?.length ? onlyTools : undefined,
      sandbox: server.sandboxEnabled ? (server.sandbox ?? {}) : undefined,
      login: url ? login && compact({ ...login, clientId }) : undefined,
    }),
    secretNames: secretNames(server),
    allowTools: unique([...listed, ...(server.autoApprove ?? []), ...(server.alwaysAllow ?? [])]),
  };
  if (!launcher) return { value: { ...common, remote: resolveRemote(context.host, setup, named) }, diagnostics: [] };
  const { value: process, diagnostics } = resolveProcess(context, setup, named, launcher);
  return { value: { ...common, process, launcher }, diagnostics };
}

function resolveRemote(
  host: Host,
  setup: Setup,
  { name, server: { url: template = '', type, headers = {} } }: NamedServer,
): RemoteLaunch {
  // Only inputs are filled in: a path of this machine means nothing to a remote server.
  const filled = (text: string, quote?: (answer: string) => string): string =>
    fillSecrets(text, (secret) => mark({ kind: 'env', name: secret })).replaceAll(
      /\$\{(?:input:|=)[^}]{0,256}\}/g,
      (each) => expandFor(host, setup, each, quote),
    );
  const [address = '', query] = template.split(/\?(.*)/s);
  const url = withOneScheme(filled(address)) + (query === undefined ? '' : `?${filled(query, encodeURIComponent)}`);
  if (!isWebAddress(fillReferences(url, () => (url.startsWith('\0') ? 'https://x' : 'x')).replaceAll(/<[\w-]+>/g, 'x')))
    throw usageFailure(
      `The server "${name}" has a url that is not valid: ${redact(showText(url))}`,
      'It must start with http:// or https://, and hold no space.',
      'invalid-manifest',
    );
  const transport = type ? (type === 'sse' ? 'sse' : 'http') : guessTransport(url);
  return { transport, url, headers: mapValues(headers, (text) => filled(text)) };
}

/** The process that the manifest asks for. */
export function resolveProcess(
  context: Context,
  setup: Setup,
  { name, server }: NamedServer,
  launcher: Launcher,
): Staged<ProcessSpec> {
  const { host } = context;
  const portable = setup.scope === 'project';
  const paths = pathsFor(host, setup);
  const plain = Object.entries(server.env ?? {}).filter(([, value]) => secretsNamedIn(value).length === 0);
  const own = server.command === 'mcprig' && !portable ? folderVariables(host, 'data') : {};
  const env = { ...own, ...mapValues(Object.fromEntries(plain), (value) => paths.text(value)) };
  const written = server.args ?? [];
  const inArguments = inputsIn(setup.manifest, written);
  const fill = inArguments.filter((input) => findInput(setup.manifest, input)?.secret);
  const args = written.map((arg, at) => {
    if (isOwnScript(setup, server, at)) return paths.path(arg);
    if (inArguments.length === 0) return paths.text(arg);
    const isInScript = at + 1 >= shellScriptAt([launcher.command, ...written]);
    expandFor(host, setup, arg, (answer) => asText(`an input of ${name}`, answer, isInScript));
    return paths.text(fill.reduce((text, secret) => text.replaceAll(referenceTo(secret), `{{${secret}}}`), arg));
  });

  // Like a launcher, a script in a cache is refused, unless the setup has it already; `doctor` then warns.
  const isKnown = (script: string): boolean =>
    listSetupReceipts(context.state, setup.id).some(({ value }) =>
      JSON.stringify(value).includes(JSON.stringify(script).slice(1, -1)),
    );
  const cached = cachedArguments(args).find((script) => !isKnown(script));
  if (cached) throw cachePathFailure(host, cached);

  // A team's entry cannot depend on what this machine has, so there the wrapper looks for the file at each start.
  const file = server.envFile === undefined ? undefined : paths.path(server.envFile);
  const envFile = file && (portable || context.exists(file)) ? file : undefined;
  const byFlag = envFile && server.envFileFlag && !portable ? [server.envFileFlag, envFile] : [];
  const diagnostics: Diagnostic[] = [];
  if (file && !envFile) {
    const message = `${name}: its env file ${tilde(host, file)} does not exist, so it is not used. After you create it, run: mcprig setup`;
    diagnostics.push(note('info', 'missing-env-file', message));
  }
  const relative = portable || server.cwd ? undefined : args.find((arg) => /^(?:--[\w-]+=)?\.\.?(?:$|[\\/])/.test(arg));
  if (relative) {
    const message = `${name}: "${relative}" is relative to whichever folder a client starts it in. To fix it, use a full path or \${project}.`;
    diagnostics.push(note('warn', 'relative-path', message));
  }
  if (fill.length > 0) {
    const message = `${name} takes ${fill.join(', ')} as an argument. That is filled in at each start and stays out of the clients' files, but it is visible in the process list.`;
    diagnostics.push(note('warn', 'secret-in-argument', message));
  }
  const unpassed = notInContainer(
    [launcher.command, ...args],
    [...Object.keys(server.env ?? {}), ...(server.secrets ?? [])].filter((key) => !fill.includes(key)),
  );
  if (unpassed.length > 0) {
    const flags = unpassed.map((key) => `-e ${key}`).join(' ');
    diagnostics.push(
      note(
        'warn',
        'not-in-container',
        `${name}: its container does not get ${unpassed.join(', ')}, since ${flags} is missing after "run".`,
      ),
    );
  }
  const isOptional = (secret: string): boolean => findInput(setup.manifest, secret)?.required === false;
  const process = {
    ...(fill.length > 0 && { fill: fill.map((secret) => (isOptional(secret) ? `${secret}?` : secret)) }),
    argv: [...toArgv(launcher), ...args, ...byFlag],
    env,
    secrets: secretNames(server).length > 0 ? [secretsId(setup, name)] : [],
    envFile: byFlag.length > 0 ? undefined : envFile,
    cwd: server.cwd && (hasReference(server.cwd) ? paths.text : paths.path)(server.cwd),
  };
  return { value: process, diagnostics };
}

/** Those of these variables that a `docker run` does not pass on, and that are not for docker itself. */
function notInContainer([program = '', ...args]: string[], variables: string[]): string[] {
  if (!isContainer(program) || !args.includes('run') || args.some((arg) => /^--env-(?:file|host)|^compose$/.test(arg)))
    return [];
  const passed = args.map(
    (arg, at) =>
      (/^(?:-[a-z]*e|--env)$/.test(args[at - 1] ?? '') ? arg : /^(?:--env=|-e=?)(.+)/.exec(arg)?.[1])?.split('=')[0],
  );
  return unique(variables).filter(
    (key) => !passed.includes(key) && !/^(?:PATH$|HOME$|DOCKER_|CONTAINER_|XDG_)/.test(key),
  );
}

/**
 * `node server.js` means the script beside the manifest, though a client starts it in some other folder.
 * `carried` are the files of a pack that is not stored yet.
 */
export function isOwnScript(
  setup: Pick<Setup, 'scope' | 'folder' | 'project' | 'source'>,
  server: Server,
  position: number,
  carried?: FileTree,
): boolean {
  const arg = server.args?.[position] ?? '';
  const isFirst = server.args?.findIndex((each) => !each.startsWith('-')) === position;
  if (!isFirst || server.cwd || !/\.(?:[cm]?[jt]s|py|rb|sh|jar)$/.test(arg)) return false;
  // A team's entry starts at the project's root, so only a manifest in a subfolder needs this.
  if (setup.scope === 'project' && (setup.folder === setup.project || !setup.source)) return false;
  if (carried?.[path.posix.normalize(arg)] !== undefined) return true;
  return !path.isAbsolute(arg) && tryStat(path.resolve(setup.folder, arg))?.isFile() === true;
}
