import type { ServerSpec } from '../clients/spec.ts';
import { unique, uniqueBy } from '../formats/value.ts';
import { isError, note } from '../host/diagnostic.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import { type Entry, isVisibleHere, scan } from '../inventory/scan.ts';
import { addedKeys, changedKeys, clientKeys, usuallyImplied } from '../kinds/merge.ts';
import { secretClaim } from '../kinds/secret.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { inputsIn } from '../manifest/inputs.ts';
import { planFor } from '../plan/reconcile.ts';
import {
  MOVED_PREFIX,
  noSecrets,
  PROJECT_PREFIX,
  readSecretFile,
  type SecretFile,
  secretPath,
} from '../secrets/file.ts';
import { secretNames } from '../secrets/literals.ts';
import { secretsId, serverIn } from '../store/setups.ts';
import type { Receipt } from '../store/state.ts';
import type { Operation } from './operation.ts';

/** An entry that loads a secret file. */
interface Holder {
  entry: Entry & { spec: ServerSpec };
  id: string;
  target: string;
  stored: SecretFile;
}

/** Replaces one stored secret, if the server starts with the new value. `readValue` asks for that value. */
export async function setSecretOperation(
  context: Context,
  server: string,
  key: string,
  readValue: () => Promise<string>,
): Promise<Operation> {
  const holders = await holdersOf(context, server, key);
  const value = await readValue();
  if (value === '' || value.includes('\0'))
    throw usageFailure(`The new value of ${key} is empty or not text.`, 'Nothing was changed.');
  const changed = uniqueBy(holders, ({ target }) => target).map(({ id, target, stored }) => ({
    id,
    target,
    label: `${key} of ${server}`,
    file: {
      ...stored,
      values: { ...stored.values, [key]: value },
      followed: stored.followed.filter((other) => other !== key),
    },
  }));
  // Giving the value is consent to start the entries that mcprig wrote, and the user's own; not a repository's additions.
  const targets = holders
    .filter(
      ({ entry }) => !entry.inProject || (entry.receipt && !isAddedTo(entry, entry.receipt)) || context.options.yes,
    )
    .map(({ entry }) => ({ name: server, entry, portable: entry.scope === 'project' }));
  const skipped = `${server} was not started with the new value, since its entry comes from the project's own files. To try it, add --yes.`;
  return {
    secrets: [value],
    plan: (earlier) =>
      planFor(context, `secret set ${server} ${key}`, earlier, (errors) => ({
        first: errors.length > 0 ? [] : changed.map(secretClaim),
      })),
    launches: () => ({
      targets,
      unsaved: new Map(changed.map(({ id, file }) => [id, file])),
      preview: () => [],
      isAgreed: true,
    }),
    async nextSteps(_, earlier) {
      if (earlier.some(isError)) return [];
      const restarts = holders.map(({ entry: { client } }) =>
        note('todo', 'restart', `Restart ${client.name} to use the new value.`, client.id),
      );
      return targets.length === 0 ? [...restarts, note('warn', 'needs-consent', skipped)] : restarts;
    },
  };
}

async function holdersOf(context: Context, server: string, key: string): Promise<Holder[]> {
  const { host } = context;
  const named = (await scan(context)).entries.filter((entry) => entry.name === server);
  const visible = named.filter((entry) => isVisibleHere(context, entry));
  const all = visible.flatMap((entry) => {
    const { spec, setup } = entry;
    if (spec?.launch.transport !== 'stdio') return [];
    const { env } = spec.launch;
    return decodeLaunch(spec.launch).secrets.flatMap((id): Holder[] => {
      // A repository's entry can name any id, and only its project's own files are its to have.
      if (entry.inProject && !entry.receipt && !id.startsWith(PROJECT_PREFIX) && !id.startsWith(MOVED_PREFIX))
        return [];
      const target = secretPath(host, id, entry.project, env);
      // A secret that the set-up declares can be set though its file was deleted, or it was optional and not given.
      const declared = setup && id === secretsId(setup, server) ? serverIn(setup.manifest, server) : undefined;
      const isLeftOut = setup?.omitted?.includes(key) && inputsIn(setup.manifest, declared?.args).includes(key);
      const file = readSecretFile(host, target);
      const isDeclared = declared && secretNames(declared).includes(key) && !isLeftOut;
      const stored = isDeclared ? { ...noSecrets, ...file, values: { [key]: '', ...file?.values } } : file;
      return stored ? [{ entry: { ...entry, spec }, id, target, stored }] : [];
    });
  });
  const holders = all.filter(({ stored }) => Object.hasOwn(stored.values, key));
  const scopes = unique(holders.map(({ entry }) => entry.scope));
  if (scopes.length > 1)
    throw usageFailure(`"${server}" has a secret ${key} at ${scopes.join(' and ')} scope.`, 'Choose one with --scope.');
  if (holders.length > 0) return holders;

  if (visible.length === 0)
    throw usageFailure(
      `There is no server "${server}" here.`,
      named.length > 0 ? "Run this in its project's folder." : 'See: mcprig list',
      'unknown-server',
    );
  if (visible.every((entry) => entry.spec?.launch.transport !== 'stdio')) {
    const message = `"${server}" is a remote server: each client reads ${key} from its own environment.`;
    throw new Failure('unsupported', message, 'Change the variable there, then restart the client.');
  }
  const known = unique(all.flatMap(({ stored }) => Object.keys(stored.values)));
  throw usageFailure(
    `"${server}" has no stored secret ${key}.`,
    known.length > 0
      ? `It has: ${known.join(', ')}. For an optional one that was left out, export it and run: mcprig setup --all`
      : 'Declare it with --secret or "secrets", then run: mcprig setup',
  );
}

function isAddedTo({ value }: Entry, { value: written }: Receipt): boolean {
  return (
    changedKeys(value, written, undefined, usuallyImplied).length + addedKeys(value, written, clientKeys).length > 0
  );
}
