import path from 'node:path';
import { readEntry } from '../clients/read-entry.ts';
import { mark, referencesIn } from '../clients/references.ts';
import type { ServerSpec, StdioLaunch } from '../clients/spec.ts';
import { listLaunchTexts } from '../clients/spec.ts';
import { programName, quotePosix } from '../formats/shell.ts';
import type { Json } from '../formats/value.ts';
import { unique } from '../formats/value.ts';
import { entryName } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { installIn, withRunner } from '../inventory/installs.ts';
import type { Entry } from '../inventory/scan.ts';
import { mayLoad } from '../inventory/secret-faults.ts';
import { rewriteEntry } from '../kinds/server-entry.ts';
import { isGivenFor } from '../launch/as-client.ts';
import { filledRemote } from '../launch/bridge-arguments.ts';
import { decodeLaunch, encodeLaunch } from '../launch/encode.ts';
import type { Delivery } from '../launch/remote.ts';
import { readDelivery, readSecretIds } from '../launch/remote.ts';
import { pathFolders } from '../launch/search.ts';
import type { ProcessSpec } from '../launch/wrapper.ts';
import { filledArguments, ownCommandAt, readEnvFile } from '../launch/wrapper.ts';
import type { SecretFile } from '../secrets/file.ts';
import { pickSecrets, readSecretFile, secretEnvironment, secretPath } from '../secrets/file.ts';
import { looksSecret } from '../secrets/recognise.ts';

// Rewrites an entry so that its client starts the server, or connects to it, without mcprig.

export interface Ejected {
  value: Json;
  /** The names of the secrets that it now has in plain text. */
  secrets: string[];
  /** Their values, for output to hide. */
  values: string[];
}

/** Whether its client starts mcprig for it, or a package in mcprig's folder. */
export function needsMcprig({ spec }: Pick<Entry, 'spec'>): boolean {
  const words = spec?.launch.transport === 'stdio' ? [spec.launch.command, ...spec.launch.args].slice(0, 3) : [];
  return (
    words.some((word) => /^mcprig(?:\.cjs)?$/.test(programName(word))) ||
    readDelivery(spec)?.via === 'helper' ||
    installIn(spec) !== undefined
  );
}

/** Returns the rewritten entry, or the reason why it cannot work without mcprig. */
export function ejectEntry(context: Context, entry: Entry): Ejected | string {
  const { host } = context;
  const { client, name, at, project } = entry;
  const spec = readEntry(at.dialect, entry.value) as ServerSpec;
  if (entry.parked) return `it is switched off, so first run \`mcprig enable ${quotePosix(name)}\``;
  if (!needsMcprig(entry)) return { value: entry.value, secrets: [], values: [] };
  const { secrets: ids, env } = readSecretIds(spec);
  const files = ids.map((id) =>
    mayLoad(entry, id) ? readSecretFile(host, secretPath(host, id, project, env)) : undefined,
  );
  if (files.some((file) => !file || !isGivenFor(file, spec)))
    return 'its secret file is missing, or was given for another server';
  const [fromCommand] = files.flatMap((file) => Object.keys(file?.commands ?? {}));
  if (fromCommand) return `a command supplies ${fromCommand} at each start, which only mcprig can do`;
  const stored: Record<string, string> = Object.assign(
    {},
    ...files.map((file) => secretEnvironment(file as SecretFile)),
  );

  const delivery = readDelivery(spec);
  const own = delivery
    ? nativeRemote(delivery, stored)
    : plainProcess(context, entry, withRunner(context, decodeLaunch(spec.launch as StdioLaunch)), stored);
  if (typeof own === 'string') return own;
  const { value, misfits } = rewriteEntry(entry, entryName(client, name), {
    ...spec,
    headersCommand: undefined,
    passEnv: delivery ? undefined : spec.passEnv,
    ...own.spec,
  });
  const reason = misfits[0]?.reason.replace(/^it /, 'this client ');
  if (value === undefined || reason) return reason as string;
  return { value, secrets: Object.keys(own.secrets), values: Object.values(own.secrets) };
}

interface Plain {
  spec: Pick<ServerSpec, 'launch' | 'login' | 'envFile'>;
  secrets: Record<string, string>;
}

function nativeRemote({ remote, login }: Delivery, stored: Record<string, string>): Plain {
  const launch = filledRemote(remote, (each) => stored[each.name] ?? mark(each));
  const used = listLaunchTexts(remote)
    .flatMap(referencesIn)
    .map(({ name }) => name);
  return { spec: { launch, login }, secrets: pickSecrets({ values: stored }, (key) => used.includes(key)).values };
}

function plainProcess(
  { host }: Context,
  { at, project }: Entry,
  process: ProcessSpec,
  stored: Record<string, string>,
): Plain | string {
  const { envFile, cwd, path: folders, fill = [] } = process;
  if (programName(process.argv[0] ?? '') === 'mcprig' || ownCommandAt(process.argv, 'memory') !== -1)
    return 'it is a part of mcprig';
  const inFile =
    envFile && !at.dialect.envFileKey ? (readEnvFile(host, path.resolve(project ?? host.home, envFile)) ?? {}) : {};
  const { MCPRIG_CONFIG_DIR: _, ...own } = process.env;
  const PATH = folders && unique([...folders, ...pathFolders(host)]).join(path.delimiter);
  const argv = filledArguments({ ...process, fill }, { ...inFile, ...own, ...stored });
  const isVariable = (key: string): boolean => !fill.some((each) => each.replace('?', '') === key);
  const env = { ...inFile, ...own, ...pickSecrets({ values: stored }, isVariable).values, ...(PATH && { PATH }) };
  const wanted = { argv, env, cwd, secrets: [] };
  const launch = encodeLaunch(host, wanted, {
    dialect: at.dialect,
    portable: false,
    self: { command: 'mcprig', args: [], path: [] },
  });
  if (needsMcprig({ spec: { launch } }))
    return cwd !== undefined && !at.dialect.cwdKey
      ? 'this client cannot start a server in a given folder'
      : 'this client would change or drop one of its values';
  const secrets = {
    ...pickSecrets({ values: inFile }, (key) => looksSecret(key, inFile[key] as string)).values,
    ...stored,
  };
  return { spec: { launch, ...(envFile && at.dialect.envFileKey && { envFile }) }, secrets };
}
