import path from 'node:path';
import type { RemoteLaunch } from '../clients/spec.ts';
import { shortId } from '../formats/ids.ts';
import { type Host, variable } from '../host/host.ts';
import { networkVariables } from '../host/network.ts';
import { noSecrets, readSecretFile, type SecretFile, secretEnvironment, secretPath } from '../secrets/file.ts';

// Clients pass few variables to servers, so proxy and certificate settings are stored at setup time for the bridge.

export function networkPath(host: Host, { url }: RemoteLaunch): string {
  return secretPath(host, `network.${shortId(/^[^/]*\/*[^/?]*/.exec(url)?.[0])}`);
}

export function isNetworkFile(file: string): boolean {
  return path.basename(file).startsWith('network.');
}

/** This shell's network settings, if it has any. Only a proxy URL with a password counts as a secret. */
export function networkFile(host: Host): SecretFile | undefined {
  const settings = Object.entries(host.env)
    .filter(([name, value]) => networkVariables.test(name) && value)
    // The bridge starts in another folder.
    .map(([name, value = '']) => [name, /proxy/i.test(name) ? value : path.resolve(host.cwd, value)] as const);
  const [values = {}, templates = {}] = [true, false].map((isSecret) =>
    Object.fromEntries(settings.filter(([, value]) => value.includes('@') === isSecret)),
  ) as Record<string, string>[];
  return settings.length > 0 ? { ...noSecrets, values, templates } : undefined;
}

/** Adds the stored network settings to the host's environment. Variables that are already set win. */
export function withNetworkSettings(host: Host, remote: RemoteLaunch): Host {
  const stored = readSecretFile(host, networkPath(host, remote));
  const kept = Object.entries(stored ? secretEnvironment(stored) : {}).filter(
    ([name]) => !variable(host, name.toLowerCase()) && !variable(host, name.toUpperCase()),
  );
  return kept.length > 0 ? { ...host, env: { ...host.env, ...Object.fromEntries(kept) } } : host;
}
