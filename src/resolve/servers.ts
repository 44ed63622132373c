import path from 'node:path';
import { mark } from '../clients/references.ts';
import { guessTransport, type RemoteLaunch, type ServerSpec } from '../clients/spec.ts';
import { compact, mapValues, unique, valueAt } from '../formats/value.ts';
import { type Diagnostic, note, type Staged } from '../host/diagnostic.ts';
import { folderVariables } from '../host/folders.ts';
import { tilde } from '../host/host.ts';
import { statOf } from '../host/read.ts';
import type { Context } from '../inventory/context.ts';
import { argvOf } from '../launch/encode.ts';
import type { Launcher } from '../launch/resolve.ts';
import type { ProcessSpec } from '../launch/wrapper.ts';
import type { Server } from '../manifest/schema.ts';
import { fillSecrets, secretsNamedIn } from '../manifest/variables.ts';
import { secretNames } from '../secrets/literals.ts';
import { secretsId, serverIn, serverNames } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { pathsFor } from './paths.ts';

/** One server of a manifest. */
export interface NamedServer {
  name: string;
  server: Server;
}

/** A manifest's server with this machine's paths, before any client's spelling. */
export type ResolvedServer = NamedServer & {
  settings: Omit<ServerSpec, 'launch'>;
  secretNames: string[];
  allowTools: string[];
} & ({ process: ProcessSpec; launcher: Launcher } | { remote: RemoteLaunch });

/** The servers that a set-up wants running. */
export function activeServers(setup: Setup): NamedServer[] {
  return serverNames(setup)
    .map((name) => ({ name, server: serverIn(setup.manifest, name) as Server }))
    .filter(({ server }) => !server.disabled);
}

/** `launcher` is that of its command; a remote server has none. */
export function resolveServer(
  context: Context,
  setup: Setup,
  named: NamedServer,
  launcher: Launcher | undefined,
): Staged<ResolvedServer> {
  const { name, server } = named;
  const listed = valueAt(setup.manifest.allowTools, [name]) as string[] | undefined;
  const common = {
    ...named,
    settings: compact({ timeout: server.timeout && server.timeout >= 1000 ? server.timeout / 1000 : server.timeout }),
    secretNames: secretNames(server),
    allowTools: unique([...(listed ?? []), ...(server.autoApprove ?? []), ...(server.alwaysAllow ?? [])]),
  };
  if (!launcher) return { value: { ...common, remote: remoteOf(server) }, diagnostics: [] };
  const { value: process, diagnostics } = processOf(context, setup, named, launcher);
  return { value: { ...common, process, launcher }, diagnostics };
}

function remoteOf({ url = '', type, headers = {} }: Server): RemoteLaunch {
  const transport = type ? (type === 'sse' ? 'sse' : 'http') : guessTransport(url);
  return {
    transport,
    url,
    headers: mapValues(headers, (text) => fillSecrets(text, (name) => mark({ kind: 'env', name }))),
  };
}

/** The process that the manifest asks for. */
export function processOf(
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
  const args = (server.args ?? []).map((arg, at) =>
    isOwnScript(setup, server, at) ? paths.path(arg) : paths.text(arg),
  );

  // A team's entry cannot depend on what this machine has, so there the wrapper looks for the file at each start.
  const file = server.envFile === undefined ? undefined : paths.path(server.envFile);
  const envFile = file && (portable || context.exists(file)) ? file : undefined;
  const byFlag = envFile && server.envFileFlag && !portable ? [server.envFileFlag, envFile] : [];
  const diagnostics: Diagnostic[] = [];
  if (file && !envFile) {
    const message = `${name}: its env file ${tilde(host, file)} does not exist, so it is not used. Once it does, run: mcprig setup`;
    diagnostics.push(note('info', 'missing-env-file', message));
  }
  const relative = portable || server.cwd ? undefined : args.find((arg) => /^(?:--[\w-]+=)?\.\.?(?:$|[\\/])/.test(arg));
  if (relative) {
    const message = `${name}: "${relative}" is relative to whichever folder a client starts it in. To fix it, use a full path or \${project}.`;
    diagnostics.push(note('warn', 'relative-path', message));
  }
  const process = {
    argv: [...argvOf(launcher), ...args, ...byFlag],
    env,
    secrets: secretNames(server).length > 0 ? [secretsId(setup, name)] : [],
    envFile: byFlag.length > 0 ? undefined : envFile,
    cwd: server.cwd === undefined ? undefined : paths.path(server.cwd),
  };
  return { value: process, diagnostics };
}

/** `node server.js` means the script beside the manifest, though a client starts it in some other folder. */
function isOwnScript(setup: Setup, server: Server, position: number): boolean {
  const arg = server.args?.[position] ?? '';
  const isFirst = server.args?.findIndex((each) => !each.startsWith('-')) === position;
  if (!isFirst || server.cwd || setup.scope === 'project' || !/\.(?:[cm]?[jt]s|py|rb|sh|jar)$/.test(arg)) return false;
  return !path.isAbsolute(arg) && statOf(path.resolve(setup.folder, arg))?.isFile() === true;
}
