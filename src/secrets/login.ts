import path from 'node:path';
import { shortId } from '../formats/ids.ts';
import type { JsonMap } from '../formats/value.ts';
import { folders } from '../host/folders.ts';
import type { Host } from '../host/host.ts';
import { takeOwnLock } from '../host/lock.ts';
import { ignoreInGit, writePrivate } from '../host/write.ts';
import { readSecretFile, type SecretFile, secretFileText, secretPath, secretsFolder } from './file.ts';
/** One OAuth login, shared by every bridge to its URL. It is a secret file, so that output hides its tokens. */
export interface StoredLogin extends SecretFile {
  values: Record<string, string> & { access_token?: string; refresh_token?: string; client_secret?: string };
  login: {
    /** The server's URL, with its variables by name. */
    url: string;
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

export function loginPath(host: Host, url: string): string {
  return secretPath(host, `login.${shortId(url)}`);
}

export function readLogin(host: Host, url: string): StoredLogin | undefined {
  const stored = readSecretFile(host, loginPath(host, url), 'login NAME') as StoredLogin | undefined;
  return stored?.login?.url === url ? stored : undefined;
}

export async function saveLogin(host: Host, stored: StoredLogin): Promise<void> {
  await writePrivate(loginPath(host, stored.login.url), secretFileText(stored));
  ignoreInGit(secretsFolder(host));
}

export function isExpired({ login }: StoredLogin): boolean {
  return Date.now() >= (login.expiresAt ?? Number.POSITIVE_INFINITY);
}

/** Whether only a new login can help. */
export function hasEnded(stored: StoredLogin): boolean {
  return stored.login.isRevoked === true || (isExpired(stored) && !stored.values.refresh_token);
}

/** The lock tells processes apart, so the tasks of one process take turns here. */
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
