import fs from 'node:fs';
import { compact } from '../formats/value.ts';
import type { Host } from '../host/host.ts';
import { isPrivateChannel } from '../host/network.ts';
import { dropUnusedIgnore } from '../host/write.ts';
import { secretsFolder } from '../secrets/file.ts';
import type { FoundLogin, StoredLogin } from '../secrets/login.ts';
import { loginsTo, setServers, underLoginLock } from '../secrets/login.ts';
import { isPrivateKey, providerFetch } from './token-endpoint.ts';

/**
 * Removes these server names from a login. When no name is left, the login is revoked and deleted. Returns false if the
 * provider did not confirm the revocation.
 */
export function logOut(
  host: Host,
  {
    file,
    stored: {
      login: { url },
    },
  }: FoundLogin,
  names: string[],
): Promise<boolean> {
  return underLoginLock(host, url, async () => {
    const found = loginsTo(host, url).find((each) => each.file === file);
    if (!found) return true;
    const { values, login } = found.stored;
    const staying = login.servers?.some((name) => names.includes(name))
      ? login.servers.filter((name) => !names.includes(name))
      : [];
    const held = (['refresh_token', 'access_token'] as const).filter((kind) => values[kind]);
    const [isRevoked = false] =
      staying.length > 0 ? [true] : await Promise.all(held.map((kind) => revoke(host, found.stored, kind)));
    if (staying.length > 0) await setServers(host, found, staying);
    else fs.rmSync(file);
    dropUnusedIgnore(secretsFolder(host));
    return isRevoked;
  });
}

async function revoke(
  host: Host,
  { values, login }: StoredLogin,
  kind: 'refresh_token' | 'access_token',
): Promise<boolean> {
  const endpoint = login.metadata?.revocation_endpoint;
  if (typeof endpoint !== 'string' || !isPrivateChannel(endpoint)) return false;
  const { client_id, token_endpoint_auth_method: method } = login.client;
  // A private key is never sent.
  const secret = method === 'none' || isPrivateKey(values.client_secret ?? '') ? undefined : values.client_secret;
  const isBasic = secret && method !== 'client_secret_post';
  const fields = { token: values[kind], token_type_hint: kind, client_id, client_secret: isBasic ? undefined : secret };
  const response = await providerFetch(host, host.signal)(endpoint, {
    method: 'POST',
    redirect: 'manual',
    headers: isBasic ? { authorization: `Basic ${btoa(`${client_id}:${secret}`)}` } : {},
    body: new URLSearchParams(compact(fields) as Record<string, string>),
  }).catch(() => undefined);
  await response?.body?.cancel();
  return response?.ok ?? false;
}
