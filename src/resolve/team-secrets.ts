import { slug } from '../formats/ids.ts';
import { compact } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { absolutePath, type Host, tilde, variable } from '../host/host.ts';
import { readEnvFile } from '../launch/wrapper.ts';
import { findInput } from '../manifest/inputs.ts';
import { expandFor } from '../manifest/variables.ts';
import { findSecretFile, noSecrets, PROJECT_PREFIX, type SecretFile } from '../secrets/file.ts';
import { secretNames } from '../secrets/literals.ts';
import { loadNearestManifest } from '../sources/load.ts';
import { secretTemplates } from './secrets.ts';

/**
 * Builds a team's secrets from the environment when this machine has no secret file for them. The nearest manifest says
 * which secrets the server needs, and which variables are built from them.
 */
export async function secretsFromVariables(
  host: Host,
  id: string,
  warn: (message: string) => void,
): Promise<SecretFile> {
  const loaded = await loadNearestManifest(host).catch(() => undefined);
  const [, server] =
    Object.entries(loaded?.manifest.mcpServers ?? {}).find(([name]) => PROJECT_PREFIX + slug(name) === id) ?? [];
  if (!loaded || !server) {
    warn(`this machine has no secret file ${id}; starting with the environment's variables.`);
    return noSecrets;
  }
  const place = { ...loaded, project: loaded.origin };
  const envFile = server.envFile && absolutePath(host, loaded.folder, expandFor(host, place, server.envFile));
  const inFile = (envFile && readEnvFile(host, envFile)) || {};
  const known = secretNames(server).map((name) => ({ name, input: findInput(loaded.manifest, name) }));
  const values = compact(
    Object.fromEntries(
      known.map(({ name, input }) => [name, variable(host, name) ?? (inFile[name] || input?.default)]),
    ),
  ) as Record<string, string>;
  const lacking = known
    .filter(({ name, input }) => values[name] === undefined && input?.required !== false)
    .map(({ name }) => name);
  if (lacking.length > 0) {
    const message = `The secret file ${tilde(host, findSecretFile(host, id))} is missing, and ${lacking.join(', ')} ${lacking.length > 1 ? 'are' : 'is'} not set.`;
    throw new Failure('missing-secret', message, 'Set the variable, or run: mcprig setup');
  }
  return { ...noSecrets, values, templates: secretTemplates(host, place, server) };
}
