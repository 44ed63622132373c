import path from 'node:path';
import type { Client } from '../clients/client.ts';
import { type Dialect, fieldsFor, guessTransport, type Launch, launchKeys, launchOf } from '../clients/dialect.ts';
import { read } from '../formats/edit.ts';
import { shortId, slug } from '../formats/ids.ts';
import { looksSecret } from '../formats/secrets.ts';
import { type Json, type JsonMap, unique, valueAt, withValue } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { folderVariables } from '../host/folders.ts';
import { tilde } from '../host/host.ts';
import { exists, statOf } from '../host/read.ts';
import { MOVED_PREFIX, PROJECT_PREFIX } from '../launch/secret-file.ts';
import { readLaunch, spellLaunch, withInterpreterPath, wordsOf } from '../launch/spell.ts';
import type { Wrapped } from '../launch/wrapper.ts';
import { secretNames } from '../manifest/literals.ts';
import type { Server } from '../manifest/schema.ts';
import { secretsNamedIn } from '../manifest/variables.ts';
import type { Claim } from './claim.ts';
import { fileFailure } from './files.ts';
import { containerIn, entryPath, forScope, type ServerPlace, serverPlace, where } from './places.ts';
import type { Resolver } from './resolver.ts';
import { note } from './run.ts';
import type { Setup } from './state.ts';

/** One server of a manifest. */
export interface Named {
  name: string;
  server: Server;
}

/** The claim on a server's entry in one client, or the reason why that client cannot have it. */
export async function serverClaim(
  resolver: Resolver,
  client: Client,
  { name, server }: Named,
  at?: ServerPlace,
): Promise<Claim | string> {
  const { run, setup } = resolver;
  if (client.names && !client.names.test(name)) {
    throw new Failure(`${client.name} does not accept the server name "${name}".`, 'Use letters, digits, - and _.');
  }
  const { place, dialect, prefix } = at ?? (serverPlace(run.host, client, setup) as ServerPlace);
  const { document } = await run.open(place);
  let found: Json | undefined;
  let claimed: Claim['path'];
  try {
    claimed = entryPath(client, containerIn(document, client, prefix), name);
    found = read(document, claimed);
  } catch (error) {
    throw fileFailure(run.host, place, error);
  }

  const seconds = server.timeout && server.timeout >= 1000 ? server.timeout / 1000 : server.timeout;
  const flat = fieldsFor(dialect, name, launchFor(resolver, { name, server }, dialect, found), seconds);
  if (typeof flat === 'string') return flat;
  const keys = launchKeys(dialect, found);
  const nested = (paths: string[][]): string[][] => paths.map((each) => [...keys, ...each]);
  const { timeout, ...launch } = flat.value;
  const value = keys.length === 0 ? flat.value : (withValue(timeout ? { timeout } : {}, keys, launch) as JsonMap);
  const fields = { value, seed: flat.seed, implied: nested(flat.implied), absent: nested(flat.absent) };
  const stored = { client, dialect, project: setup.project };
  return {
    kind: 'server',
    name,
    owner: { setup: setup.id, client: client.id },
    setup,
    place,
    path: claimed,
    value,
    scaffold: client.scaffold,
    server: { fields, stored },
  };
}

/** What a client must be told in order to reach the server. `found` is the entry that it has now. */
export function launchFor(resolver: Resolver, named: Named, dialect: Dialect, found?: Json): Launch {
  const { run, portable } = resolver;
  const { server } = named;
  const existing = launchOf(dialect, found);
  if (server.url) {
    // A token that the user keeps in this entry works; a reference to a variable might not.
    const kept = existing?.transport !== 'stdio' && existing?.url === server.url && !portable ? existing.headers : {};
    const isKept = ([header, text]: [string, string]): boolean =>
      secretsNamedIn(text).length > 0 && kept[header] !== undefined && secretsNamedIn(kept[header]).length === 0;
    const headers = Object.entries(server.headers ?? {}).filter((entry) => !isKept(entry));
    const transport = server.type ? (server.type === 'sse' ? 'sse' : 'http') : guessTransport(server.url);
    return { transport, url: server.url, headers: Object.fromEntries(headers) };
  }
  const current = existing?.transport === 'stdio' ? readLaunch(existing) : undefined;
  return spellLaunch(run.host, wantedProcess(resolver, named, current), {
    dialect,
    portable,
    self: () => resolver.launcher('mcprig'),
  });
}

/** The process that the manifest asks for, before any client's spelling. */
export function wantedProcess(resolver: Resolver, { name, server }: Named, current?: Wrapped): Wrapped {
  const { run, setup, portable } = resolver;
  const launcher = resolver.launcher(server.command as string | string[]);
  const plain = Object.entries(server.env ?? {}).filter(([, value]) => secretsNamedIn(value).length === 0);
  const own = server.command === 'mcprig' && !portable ? folderVariables(run.host, 'data') : {};
  const env = { ...own, ...Object.fromEntries(plain.map(([key, value]) => [key, resolver.text(value)])) };
  const args = (server.args ?? []).map((arg, at) =>
    isOwnScript(setup, server, at) ? resolver.path(arg) : resolver.text(arg),
  );

  // A team's entry cannot depend on what this machine has, so there the wrapper looks for the file at each start.
  const file = server.envFile === undefined ? undefined : resolver.path(server.envFile);
  const envFile = file && (portable || exists(file)) ? file : undefined;
  const byFlag = envFile && server.envFileFlag && !portable ? [server.envFileFlag, envFile] : [];
  if (file && !envFile)
    note(
      run,
      'info',
      `${name}: its env file ${tilde(run.host, file)} does not exist, so it is not used. Once it does, run: mcprig setup`,
    );
  const relative = portable || server.cwd ? undefined : args.find((arg) => /^(?:--[\w-]+=)?\.\.?(?:$|[\\/])/.test(arg));
  if (relative)
    note(
      run,
      'warn',
      `${name}: "${relative}" is relative to whichever folder a client starts it in. To fix it, use a full path or \${project}.`,
    );
  const exposed = secretNames(server).filter((key) => looksSecret(key, current?.env[key] ?? ''));
  if (exposed.length > 0)
    note(
      run,
      'warn',
      `${name}: an entry still holds its old plain-text ${exposed.join(', ')}. To move that out, see: mcprig migrate status`,
    );
  const moved = portable ? [] : (current?.secrets.filter((id) => id.startsWith(MOVED_PREFIX)) ?? []);
  return {
    argv: [...wordsOf(launcher), ...args, ...byFlag],
    env: withInterpreterPath(run.host, launcher, env, current?.env.PATH),
    secrets: [...moved, ...(secretNames(server).length > 0 ? [secretsId(setup, name)] : [])],
    envFile: byFlag.length > 0 ? undefined : envFile,
    cwd: server.cwd === undefined ? undefined : resolver.path(server.cwd),
  };
}

export function secretsId(setup: Setup, server: string): string {
  if (setup.scope === 'project') return PROJECT_PREFIX + slug(server);
  return `${slug(server)}-${slug(server) === server ? setup.id : shortId(setup.id, server)}`;
}

/** The claims that pre-approve a server's tools. `entry` is the claim on the server itself. */
export function permissionClaims(
  { run, setup }: Resolver,
  client: Client,
  { name, server }: Named,
  entry: Claim,
): Claim[] {
  const listed = valueAt(setup.manifest.allowTools, [name]) as string[] | undefined;
  const tools = unique([...(listed ?? []), ...(server.autoApprove ?? []), ...(server.alwaysAllow ?? [])]);
  const { allow } = client;
  if (tools.length === 0) return [];
  const file =
    allow?.files && !setup.configFile ? forScope(allow.files, setup.scope, where(run.host, setup.project)) : undefined;
  if (!allow || (allow.files && !file)) {
    note(run, 'skip', 'allowTools: it has no such list here.', client.id);
    return [];
  }
  const place = file ? { file, format: allow.format ?? 'json', shared: entry.place.shared } : entry.place;
  return tools.map((tool) => {
    const { path: below, value } = allow.place(name, tool);
    return {
      kind: 'permission',
      name: `${name}/${tool}`,
      owner: entry.owner,
      setup,
      place,
      path: file ? below : [...entry.path, ...below],
      value,
    };
  });
}

/** `node server.js` means the script beside the manifest, though a client starts it in some other folder. */
function isOwnScript(setup: Setup, server: Server, position: number): boolean {
  const arg = server.args?.[position] ?? '';
  const isFirst = server.args?.findIndex((each) => !each.startsWith('-')) === position;
  if (!isFirst || server.cwd || setup.scope === 'project' || !/\.(?:[cm]?[jt]s|py|rb|sh|jar)$/.test(arg)) return false;
  return !path.isAbsolute(arg) && statOf(path.resolve(setup.folder, arg))?.isFile() === true;
}
