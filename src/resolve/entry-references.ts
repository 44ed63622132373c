import path from 'node:path';
import { readEntry } from '../clients/read-entry.ts';
import type { Reference } from '../clients/references.ts';
import { fillReferences, hasReference, referencesIn, showText } from '../clients/references.ts';
import type { ServerSpec } from '../clients/spec.ts';
import type { JsonMap } from '../formats/value.ts';
import { compact, equal, isEmpty, mapValues } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import { serverFile } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { slotsIn } from '../inventory/slots.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { readSecretIds } from '../launch/remote.ts';
import { findInput, inputsIn } from '../manifest/inputs.ts';
import type { Manifest, Server } from '../manifest/schema.ts';
import { asLiteral, withLiterals } from '../manifest/variables.ts';
import { isForClient, serverFor } from '../sources/overrides.ts';
import { isExcluded } from '../store/setups.ts';
import type { NamedServer } from './servers.ts';
import { activeServers } from './servers.ts';
import type { Detected } from './setup-request.ts';

// A working entry keeps its references. If it uses `${TOKEN}`, `${REGION:-eu}` or VS Code's `${input:token}` for a
// manifest's secret or input, the client keeps expanding that reference, and mcprig needs no value for it.

/** Adds each client's existing form of each server to the request. Only for project scope and adopted entries. */
export async function withEntryForms(context: Context, detected: Detected): Promise<Detected> {
  const { setup } = detected;
  if (setup.scope !== 'project' && !setup.adoption) return detected;
  const forms = new Map<string, Record<string, Server>>();
  for (const client of detected.clients) {
    const at = serverFile(context, client, setup);
    // A file that cannot be read is reported when its claims are made.
    const slotOf = at && (await slotsIn(context, client, at).catch(() => undefined));
    for (const { name, server } of activeServers(setup)) {
      const spec = attempt(() => at && readEntry(at.dialect, slotOf?.(name).value));
      const own = serverFor(server, client.id);
      if (!spec || !own) continue;
      const isStoring = (key: string): boolean | undefined =>
        may(context, 'refresh') || detected.rerouted?.includes(name) || context.options.secrets?.includes(key);
      const form = withEntryReferences(setup.manifest, own, spec, isStoring);
      if (!equal(form, own)) forms.set(name, { ...forms.get(name), [client.id]: form });
    }
  }
  return { ...detected, forms };
}

/** The forms of a server that this run's clients use: a client's own form, or else the manifest's. */
export function formsInUse({ setup, clients, forms }: Detected, { name, server }: NamedServer): Server[] {
  const own = forms?.get(name);
  if (!own) return [server];
  return clients
    .filter(({ id }) => isForClient(server, id) && !isExcluded(setup, name, id))
    .map(({ id }) => ({ ...(own[id] ?? serverFor(server, id)), clients: undefined }));
}

/** Replaces a server's references with the entry's equivalent ones. `isStoring` tells which secrets this run stores. */
export function withEntryReferences(
  manifest: Manifest,
  server: Server,
  spec: ServerSpec,
  isStoring: (key: string) => boolean | undefined = () => false,
): Server {
  const { launch } = spec;
  const hasSecretFile = readSecretIds(spec).secrets.length > 0;
  const isKeptVariable = (key: string): boolean => !hasSecretFile && !isStoring(key);

  const standsFor = (slot: string, { kind, name, fallback }: Reference): boolean => {
    const key = slot.replace(/^input:/, '');
    if (slot === 'home' || slot === 'userHome')
      return kind === 'home' || (kind === 'env' && /^(?:HOME|USERPROFILE)$/.test(name));
    if (slot === 'project' || slot === 'workspaceFolder') return kind === 'project';
    if (kind !== 'env') return kind === 'input' || kind === 'native';
    const input = findInput(manifest, key);
    return (
      name === key && fallback === input?.default && ((input !== undefined && !input.secret) || isKeptVariable(key))
    );
  };
  const keep = (template: string, text: string | undefined): string => {
    const references = referencesIn(text ?? '');
    const slots = [...template.matchAll(/\$\{([^=}][^}]{0,256})\}/g)].map((match) => match[1] as string);
    const isSame =
      references.some(({ kind }) => kind !== 'project') &&
      fillReferences(text as string, () => '\0') ===
        withLiterals(template.replaceAll(/\$\{[^=}][^}]{0,256}\}/g, '\0')) &&
      references.every((reference, at) => standsFor(slots[at] as string, reference));
    // A client's own spelling of a reference must not be read as the manifest's.
    return isSame ? asLiteral(text as string) : template;
  };

  if (launch.transport !== 'stdio') {
    const { url, headers } = server;
    if (url === undefined) return server;
    return {
      ...server,
      url: keep(url, launch.url),
      ...(headers && { headers: mapValues(headers, (text, key) => keep(text, launch.headers[key])) }),
    };
  }
  if (server.command === undefined) return server;
  const found = decodeLaunch(launch);
  // On Windows, a launcher may be more than one word.
  const foundArgs = found.argv.slice(found.argv.length - (server.args?.length ?? 0));
  const args = server.args?.map((arg, at) => keep(arg, foundArgs[at]));
  const env = mapValues(server.env ?? {}, (text, key) => keep(text, found.env[key]));
  const wasInArguments = inputsIn(manifest, server.args);
  const secrets = server.secrets?.filter((key) => {
    const text = keep(`\${${key}}`, found.env[key]);
    if (hasReference(text)) env[key] = text;
    const isSupplied =
      hasReference(text) || (spec.passEnv?.includes(key) && isKeptVariable(key)) || wasInArguments.includes(key);
    return !isSupplied || inputsIn(manifest, args).includes(key);
  });
  // A client that reads the env file by itself keeps its own key for it.
  const fileName = (file: string): string =>
    path.posix.normalize(
      showText(file)
        .replace(/^\$\{(?:project|workspaceFolder)\}\//, '')
        .replace('${userHome}', '${home}'),
    );
  const readsEnvFile =
    spec.envFile &&
    server.envFile &&
    [spec.envFile, server.envFile].every((file) => fileName(file) === fileName(spec.envFile as string));
  return compact({
    ...(server as JsonMap),
    command: typeof server.command === 'string' ? keep(server.command, found.argv[0]) : server.command,
    args,
    env: server.env || !isEmpty(env) ? env : undefined,
    secrets,
    cwd: server.cwd && keep(server.cwd, found.cwd),
    envFile: readsEnvFile ? undefined : server.envFile,
  });
}
