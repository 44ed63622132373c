import fs from 'node:fs';
import path from 'node:path';
import { showText } from '../clients/references.ts';
import { shortId } from '../formats/ids.ts';
import type { JsonMap } from '../formats/value.ts';
import { equal } from '../formats/value.ts';
import { folders } from '../host/folders.ts';
import type { Host } from '../host/host.ts';
import { takeOwnLock } from '../host/lock.ts';
import { namesIn } from '../host/read.ts';
import { ignoreInGit, writePrivate } from '../host/write.ts';
import { randomSecretsId, readSecretFile, type SecretFile, secretFileText, secretPath, secretsFolder } from './file.ts';
/** One server's OAuth login, shared by its bridges in all clients. It is a secret file, so that output hides its tokens. */
export interface StoredLogin extends SecretFile {
  values: Record<string, string> & { access_token?: string; refresh_token?: string; client_secret?: string };
  login: {
    /** The server's URL, with its variables by name. */
    url: string;
    /** The servers that use this login. `bindStoredSecrets` fills them in if the file lacks them. */
    servers?: string[];
    /** The user registered its client, with this port in its redirect address. */
    registered?: { callbackPort?: number };
    /** It has no user: the client's own secret gets each token. */
    isClientCredentials?: true;
    /** What discovery found. A refresh goes to this server, whatever the MCP server says later. */
    authorizationServer: string;
    metadata?: JsonMap;
    resource?: string;
    client: { client_id: string; token_endpoint_auth_method?: string };
    scope?: string;
    /** In milliseconds since 1970. */
    expiresAt?: number;
    /** The server wanted more scopes than the login has. The next login asks for them. */
    lacksScope?: string;
    /** The refresh token was refused. */
    isRevoked?: true;
  };
}

/** Identifies a login: the server's URL, with variables unexpanded, and the name passed to its bridge. */
export interface LoginKey {
  url: string;
  name?: string;
}

/** A login, and the file that it is in. */
export interface FoundLogin {
  file: string;
  stored: StoredLogin;
}

export function makeLoginKey({ remote, name }: { remote: { url: string }; name?: string }): LoginKey {
  return { url: showText(remote.url), name };
}

/** All the logins to one URL. */
export function loginsTo(host: Host, url: string): FoundLogin[] {
  const [folder, prefix] = [secretsFolder(host), `login.${shortId(url)}`];
  return namesIn(folder)
    .filter((name) => name.startsWith(prefix) && name.endsWith('.json'))
    .map((name) => path.join(folder, name))
    .map((file) => ({ file, stored: readSecretFile(host, file, 'login NAME') as StoredLogin }))
    .filter(({ stored }) => stored?.login?.url === url);
}

/** A bridge with no name gets a login only while its URL has just one. */
export function findLogin(host: Host, { url, name }: LoginKey): FoundLogin | undefined {
  const all = loginsTo(host, url);
  if (name === undefined) return all.length === 1 ? all[0] : undefined;
  return (
    all.find(({ stored }) => stored.login.servers?.includes(name)) ?? all.find(({ stored }) => !stored.login.servers)
  );
}

export function readLogin(host: Host, key: LoginKey): StoredLogin | undefined {
  return findLogin(host, key)?.stored;
}

export async function saveLogin(host: Host, { file, stored }: FoundLogin): Promise<void> {
  await writePrivate(file, secretFileText(stored));
  ignoreInGit(secretsFolder(host));
}

/** Stores a new login in place of any that its servers had. */
export function replaceLogin(host: Host, stored: StoredLogin): Promise<void> {
  const { url, servers = [] } = stored.login;
  return underLoginLock(host, url, async () => {
    const earlier = loginsTo(host, url);
    await saveLogin(host, { file: secretPath(host, randomSecretsId(`login.${shortId(url)}`)), stored });
    for (const each of earlier)
      await setServers(
        host,
        each,
        (each.stored.login.servers ?? []).filter((name) => !servers.includes(name)),
      );
  });
}

/** Sets the servers that use a login, and deletes it if there are none. Callers hold the lock. */
export async function setServers(host: Host, { file, stored }: FoundLogin, servers: string[]): Promise<void> {
  if (equal(servers, stored.login.servers)) return;
  if (servers.length === 0) return fs.rmSync(file, { force: true });
  await saveLogin(host, { file, stored: { ...stored, server: servers[0], login: { ...stored.login, servers } } });
}

export function isExpired({ login }: StoredLogin): boolean {
  return Date.now() >= (login.expiresAt ?? Number.POSITIVE_INFINITY);
}

/** Whether only a new login can help. */
export function hasEnded(stored: StoredLogin): boolean {
  return (
    stored.login.isRevoked === true ||
    (isExpired(stored) && !stored.values.refresh_token && !stored.login.isClientCredentials)
  );
}

/** The file lock only excludes other processes, so tasks within this process are queued here. */
let queue: Promise<unknown> = Promise.resolve();

/** Runs a task while no other process changes this login. */
export function underLoginLock<Result>(host: Host, url: string, task: () => Promise<Result>): Promise<Result> {
  const result = queue.then(async () => {
    const lock = await takeOwnLock(host, path.join(folders(host).config, 'locks', shortId(url)));
    return task().finally(lock.release);
  });
  queue = result.catch(() => {});
  return result;
}

/** Resolves once no login is being changed. A rotating token is lost if the process ends before that. */
export function loginsSettled(): Promise<unknown> {
  return queue;
}

/** Whether a file has yet to record whom its secrets are for. */
export function isUnbound({ destinations, login }: SecretFile & Partial<StoredLogin>): boolean {
  return !destinations || (login !== undefined && !login.servers);
}
