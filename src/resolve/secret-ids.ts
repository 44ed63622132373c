import path from 'node:path';
import { groupBy, unique, valueAt } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import { memoize } from '../host/memo.ts';
import { namesIn } from '../host/read.ts';
import type { Context } from '../inventory/context.ts';
import { covers, localDestination, remoteDestination } from '../launch/destination.ts';
import { toArgv } from '../launch/encode.ts';
import { withoutInputs } from '../manifest/inputs.ts';
import type { Server } from '../manifest/schema.ts';
import { expandFor } from '../manifest/variables.ts';
import type { SecretFile } from '../secrets/file.ts';
import { randomSecretsId, readSecretFile, secretPath, secretsFolder } from '../secrets/file.ts';
import { secretNames } from '../secrets/literals.ts';
import { serverFor } from '../sources/overrides.ts';
import { secretsId, secretsStem, serverIn, serverNames } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { launcherFor } from './paths.ts';
import { isOwnScript } from './servers.ts';
import type { SetupRequest } from './setup-request.ts';

// Chooses each server's secret file, so that a secret follows its destination and not the server's name.

const registryVariables = /^(?:npm_config_.*registry|(?:UV|PIP)_(?:DEFAULT_|EXTRA_)?INDEX(?:_URL)?)$/i;

/** Every destination that could receive a server's secrets: each URL or launcher that it may use, in each client. */
export function serverDestinations(context: Context, setup: Setup, server: Server): string[] {
  const expand = (text: string): string => attempt(() => expandFor(context.host, setup, text)) ?? text;
  const forms = [server, ...Object.keys(server.clients ?? {}).flatMap((id) => serverFor(server, id) ?? [])];
  const destinations = forms.flatMap((form) => {
    const { url, command = [], args = [] } = withoutInputs(form, setup);
    if (url) return [remoteDestination(expand(url))];
    const words = args.map((arg, at) => (isOwnScript(setup, form, at) ? path.resolve(setup.folder, arg) : expand(arg)));
    // On Windows, the launcher of an npm package is Node with that package's script.
    const found = attempt(() => toArgv(launcherFor(context, setup, command).value));
    const launchers = [...[command].flat().map((each) => [expand(each)]), ...(found ? [found] : [])];
    // A runner also takes its registry from a variable.
    const registries = Object.entries(form.env ?? {}).flatMap(([key, text]) =>
      registryVariables.test(key) ? [`registry:${remoteDestination(expand(text))}`] : [],
    );
    return [...launchers.map((launcher) => localDestination([...launcher, ...words], setup.project)), ...registries];
  });
  return unique(destinations).sort();
}

/** Whether a file's secrets may go to a server. One with no recorded destination was given for the server as it was set up last. */
export function isGivenForServer(
  context: Context,
  { setup, before }: SetupRequest,
  name: string,
  file: SecretFile,
): boolean {
  const earlier = serverIn(before?.manifest, name);
  const given = file.destinations ?? (before && earlier ? serverDestinations(context, before, earlier) : []);
  return covers(given, serverDestinations(context, setup, serverIn(setup.manifest, name) as Server));
}

/** The setup with an id for each server that has secrets. One whose destination has changed gets a new file, and the old one stays. */
export function withSecretIds(context: Context, request: SetupRequest): Setup {
  const { setup, before } = request;
  const names = serverNames(setup).filter((name) => secretNames(serverIn(setup.manifest, name) as Server).length > 0);
  if (setup.scope === 'project' || names.length === 0) return setup;
  const idFor = (name: string): string => {
    const stem = secretsStem(setup, name);
    const fits = (id: string): boolean | undefined => {
      const file = attempt(() => readSecretFile(context.host, secretPath(context.host, id)));
      return file && isGivenForServer(context, request, name, file);
    };
    const hadSecrets = secretNames(serverIn(before?.manifest, name) ?? {}).length > 0;
    const current = valueAt(setup.secretIds, [name]) ?? (before && hadSecrets && secretsId(before, name));
    if (typeof current === 'string' && before?.secretsKey === setup.secretsKey && fits(current) !== false)
      return current;
    // A server that was renamed has kept its file, with the old name in the id.
    const isFree = (id: string): boolean => (serverBySecretsId(context).get(id) ?? name) === name;
    return (
      storedIds(context)
        .get(stem)
        ?.find((id) => isFree(id) && fits(id)) ?? newSecretsIdForStem(context, stem)
    );
  };
  const secretIds = Object.fromEntries(names.map((name) => [name, idFor(name)]));
  const isAsRecorded = before && names.every((name) => secretIds[name] === secretsId(setup, name));
  return isAsRecorded ? setup : { ...setup, secretIds };
}

/** The ids of the stored secret files, grouped by stem. */
const storedIds = memoize(({ host }: Context) =>
  groupBy(
    namesIn(secretsFolder(host)).map((name) => path.basename(name, '.json')),
    (id) => id.replace(/-[\da-f]{16}$/, ''),
  ),
);

/** By id: the server that a setup records it for. */
const serverBySecretsId = memoize(
  ({ state }: Context) =>
    new Map(
      state.setups.flatMap(({ secretIds = {} }) => Object.entries(secretIds).map(([name, id]) => [id, name] as const)),
    ),
);

const newSecretsIdForStem = memoize((_: Context, stem: string) => randomSecretsId(stem));
