import path from 'node:path';
import type { Client } from '../clients/client.ts';
import type { Dialect } from '../clients/dialect.ts';
import { hasReference, mark, PROJECT } from '../clients/references.ts';
import type { RemoteLaunch, ServerSpec, StdioLaunch } from '../clients/spec.ts';
import { programName } from '../formats/shell.ts';
import { isEmpty, valueAt } from '../formats/value.ts';
import type { Host } from '../host/host.ts';
import { SDK_START_SECONDS } from '../launch/as-client.ts';
import { decodeLaunch, encodeLaunch, needsProjectRoot, withInterpreter } from '../launch/encode.ts';
import { encodeRemote, type RemoteSpec, readDelivery, type Via, type WantedRemote } from '../launch/remote.ts';
import type { Launcher } from '../launch/resolve.ts';
import type { ProcessSpec } from '../launch/wrapper.ts';
import type { Resolved } from '../resolve/resolve.ts';
import type { ResolvedServer } from '../resolve/servers.ts';
import { MOVED_PREFIX } from '../secrets/file.ts';
import { secretsId } from '../store/setups.ts';

export interface Receiver {
  dialect: Dialect;
  client?: Client;
  /** The entry that it has now. */
  existing?: ServerSpec;
  /** Whether the existing entry may keep this absolute path to its launcher. */
  keepsLauncher?: (file: string) => boolean;
}

type Sender = Pick<Resolved, 'setup' | 'self'>;

/** What a client must be told in order to reach the server. */
export function specFor(host: Host, sender: Sender, server: ResolvedServer, receiver: Receiver): ServerSpec {
  const { login: _, ...settings } = server.settings;
  const own =
    'remote' in server ? remoteSpec(host, sender, server, receiver) : processSpec(host, sender, server, receiver);
  const needed = valueAt(sender.setup.probed, [server.name, 'startSeconds']) as number | undefined;
  return { ...withStartLimit(settings, receiver.client, needed), ...own };
}

/** Cline's default timeout for a call. Setting a startup timeout must not lower it. */
const USUAL_CALL_SECONDS = 60;

/** Applies the manifest's startup timeout, or else the measured `needed` seconds, in the form this client supports. */
function withStartLimit(
  settings: ResolvedServer['settings'],
  client: Client | undefined,
  needed = 0,
): ResolvedServer['settings'] {
  const { startupTimeout, timeout, ...others } = settings;
  const limit = startupTimeout ?? (needed > (client?.startSeconds ?? SDK_START_SECONDS) ? needed : undefined);
  if (limit === undefined) return settings;
  if (client?.timeoutCoversStart) return { ...others, timeout: Math.max(limit, timeout ?? USUAL_CALL_SECONDS) };
  return client?.dialect.startupTimeout ? { ...settings, startupTimeout: limit } : settings;
}

function remoteSpec(
  host: Host,
  { setup, self }: Sender,
  { name, server, remote, settings }: ResolvedServer & { remote: RemoteLaunch },
  { dialect, client, existing }: Receiver,
): RemoteSpec {
  const portable = setup.scope === 'project';
  const found = readDelivery(existing);
  const was = found?.remote.url === remote.url ? found : undefined;
  const chosen = (valueAt(setup.via, [name]) as Via | undefined) ?? server.via;
  const keys = (valueAt(setup.keys, [name]) as WantedRemote['keys']) ?? {};
  const wanted: WantedRemote = {
    name,
    remote,
    keys,
    login: settings.login,
    secrets: isEmpty(keys) ? [] : [secretsId(setup, name)],
    via: chosen ?? (was?.via === 'bridge' ? 'bridge' : undefined),
    allowHttp: setup.allowHttp ?? was?.allowHttp,
  };
  const spec = encodeRemote(host, wanted, { dialect, portable, self, client });
  if (spec.launch.transport === 'stdio' || portable || was?.via !== 'native') return spec;

  // A token that the user keeps in this entry works; a reference to a variable might not.
  const kept = was.remote.headers;
  const isKept = (header: string, text: string): boolean =>
    hasReference(text) && kept[header] !== undefined && !hasReference(kept[header]);
  const headers = Object.entries(spec.launch.headers).filter(([header, text]) => !isKept(header, text));
  return { ...spec, launch: { ...spec.launch, headers: Object.fromEntries(headers) } };
}

function processSpec(
  host: Host,
  { setup, self }: Sender,
  server: ResolvedServer & { process: ProcessSpec; launcher: Launcher },
  { dialect, client, existing, keepsLauncher }: Receiver,
): Pick<ServerSpec, 'launch' | 'passEnv'> {
  const portable = setup.scope === 'project';
  const current = existing?.launch.transport === 'stdio' ? decodeLaunch(existing.launch) : undefined;
  const moved = portable || setup.adoption ? [] : (current?.secrets.filter((id) => id.startsWith(MOVED_PREFIX)) ?? []);
  const [program = '', ...args] = server.process.argv;
  const own = current?.argv[0] ?? '';
  // A team's entry keeps its launcher as written: a path in the project, or a full path that may be kept.
  const isKept =
    portable &&
    (path.isAbsolute(own)
      ? programName(own) === program && keepsLauncher?.(own)
      : program === `${PROJECT}/${path.posix.normalize(own)}`);
  const process = withInterpreter(
    { ...server.process, argv: [isKept ? own : program, ...args], secrets: [...moved, ...server.process.secrets] },
    server.launcher,
    current?.env.PATH,
  );
  const encode = (each: ProcessSpec): StdioLaunch => encodeLaunch(host, each, { dialect, portable, self });
  if (!portable) return { launch: encode(process) };
  // Where there is no secret file, as in a container, the client must pass the variables on.
  const dropped = server.secretNames.filter((name) => client?.inherits?.test(name) === false);
  const passed = dialect.passEnvKey ? [] : dropped.map((name) => [name, mark({ kind: 'env', name, fallback: '' })]);
  const launch = encode({
    ...process,
    env: { ...process.env, ...Object.fromEntries(passed) },
    ...(!dialect.expansion.editorVariables && needsProjectRoot(process) && { inProject: true }),
  });
  return { launch, passEnv: dialect.passEnvKey && dropped.length > 0 ? dropped : undefined };
}
