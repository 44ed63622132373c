import { referencesIn } from '../clients/references.ts';
import { clients } from '../clients/registry.ts';
import { listLaunchTexts, type ServerSpec } from '../clients/spec.ts';
import { quotePosix } from '../formats/shell.ts';
import { compact, unique, uniqueBy } from '../formats/value.ts';
import { isError, note, type Staged } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import { isSelected } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { scanClients } from '../inventory/scan.ts';
import { mayLoad, plainSecrets } from '../inventory/secret-faults.ts';
import { entriesNamed } from '../inventory/select.ts';
import { addedKeys, changedKeys, clientKeys, usuallyImplied } from '../kinds/merge.ts';
import { probeClaim } from '../kinds/switch.ts';
import { isGivenFor, secretFilePaths } from '../launch/as-client.ts';
import { coversProcess, describeDestinations } from '../launch/destination.ts';
import { toArgv } from '../launch/encode.ts';
import { findDestination, readDelivery, readSecretIds } from '../launch/remote.ts';
import { resolveLauncher } from '../launch/resolve.ts';
import { inputsIn } from '../manifest/inputs.ts';
import type { Operation, RunState } from '../pipeline/operation.ts';
import { onlyServers } from '../resolve/part.ts';
import { storedRequest } from '../resolve/requests.ts';
import { serverDestinations } from '../resolve/secret-ids.ts';
import { secretTemplates } from '../resolve/secrets.ts';
import { commandVariables, withCommandValues } from '../secrets/command.ts';
import type { Secrets } from '../secrets/file.ts';
import {
  MOVED_PREFIX,
  noSecrets,
  readSecretFile,
  type SecretFile,
  secretNamesIn,
  secretPath,
  withSecrets,
} from '../secrets/file.ts';
import { secretNames } from '../secrets/literals.ts';
import { withoutLiteralValues } from '../store/erase.ts';
import { secretsId, serverIn } from '../store/setups.ts';
import type { Receipt, Setup } from '../store/state.ts';
import { routeServer } from '../transform/servers.ts';
import { eraseReplacedValues } from './secret-remove.ts';

/** An entry that loads a secret file. */
interface SecretFileUser {
  entry: Entry & { spec: ServerSpec };
  id: string;
  target: string;
  stored: SecretFile;
}

const COMMAND_SECONDS = 20;

/**
 * Replaces one stored secret, if the server starts with it. `source` is a command that prints it, or a prompt.
 * If clients read a remote server's key from an environment variable, mcprig stores that key from now on.
 */
export async function setSecretOperation(
  context: Context,
  server: string,
  key: string,
  source: string[] | (() => Promise<string>),
): Promise<Operation> {
  const { value: entries } = await entriesNamed(context, [server]);
  const all = entries.flatMap((entry) => findHolders(context, entry, key));
  const holders = all.filter(({ stored }) => secretNamesIn(stored).includes(key));
  const byVariable = entries.filter(
    (entry) => namesVariable(entry, key) && !holders.some((each) => each.entry.key === entry.key),
  );
  const scopes = unique(holders.map(({ entry }) => entry.scope));
  if (scopes.length > 1)
    throw usageFailure(`"${server}" has a secret ${key} at ${scopes.join(' and ')} scope.`, 'Choose one with --scope.');
  const lacking = uniqueBy(
    entries.flatMap(({ setup, name }) =>
      setup?.omitted?.includes(key) && secretNames(serverIn(setup.manifest, name) ?? {}).includes(key)
        ? [{ setup, name }]
        : [],
    ),
    ({ setup }) => setup.id,
  );
  if (holders.length + byVariable.length === 0 && lacking.length === 0) {
    const known = unique(all.flatMap(({ stored }) => secretNamesIn(stored)));
    throw usageFailure(
      `"${server}" has no stored secret ${key}.`,
      known.length > 0
        ? `It has: ${known.join(', ')}.`
        : 'Declare it with --secret or "secrets", then run: mcprig setup',
    );
  }
  if (holders.length + byVariable.length > 0) await refuseWiderReach(context, holders, byVariable);
  const given = Array.isArray(source) ? fromCommand(context, key, source) : fromValue(key, await source());
  const label = `secret set ${server} ${key}`;
  if (holders.length + byVariable.length === 0) return applyOmittedSecret(context, lacking, given, label);
  const rerouting = holders.length > 0 ? undefined : await routeServer(context, byVariable, { given });
  const operation = rerouting
    ? { label, desired: rerouting.value, notes: rerouting.diagnostics }
    : replaceSecretOperation(context, holders, given, label);
  const told =
    holders.length > 0
      ? byVariable.map(({ client }) =>
          note('todo', 'set-variable', `It reads ${key} from its own environment; change it there too.`, client.id),
        )
      : [];
  const stale = entries
    .filter((entry) => plainSecrets(entry).includes(key) && !holders.some((each) => each.entry.key === entry.key))
    .map(({ client }) =>
      note(
        'warn',
        'plain-secret',
        `Its entry has its own ${key} in plain text, which stays. Change it there too, or run: mcprig doctor --fix`,
        client.id,
      ),
    );
  return { ...operation, notes: [...(operation.notes ?? []), ...told, ...stale] };
}

/** Setting an optional secret that was omitted changes its server's entries, so the setup is applied again. */
function applyOmittedSecret(
  context: Context,
  lacking: { setup: Setup; name: string }[],
  given: Secrets,
  label: string,
): Operation {
  const setups = lacking.map(({ setup, name }) => {
    const stored = withSecrets(
      readSecretFile(context.host, secretPath(context.host, secretsId(setup, name), setup.project)) ?? noSecrets,
      given,
    );
    return onlyServers({ ...storedRequest(setup), stored: { [name]: stored }, hasFixedClients: true }, [name], setup);
  });
  return { label, desired: { setups, together: setups.map(({ setup }) => [setup.id]) }, isConsented: true };
}

/** Refuses a value that would reach several destinations, or replace one that an unselected client relies on. */
async function refuseWiderReach(context: Context, holders: SecretFileUser[], byVariable: Entry[]): Promise<void> {
  const { name } = (holders[0]?.entry ?? byVariable[0]) as Entry;
  const receivers =
    holders.length > 0
      ? holders.map(({ stored, entry }) => stored.destinations ?? [findDestination(entry.spec, entry.project)])
      : byVariable.map(({ spec }) => [findDestination(spec as ServerSpec)]);
  const [first = []] = receivers;
  const other = receivers.find((each) => !each.some((destination) => coversProcess(first, destination)));
  if (other)
    throw usageFailure(
      `"${name}" leads to ${describeDestinations(first)} in one client, and to ${describeDestinations(other)} in another.`,
      'Choose one with --client.',
      'conflict',
    );
  for (const entry of context.options.clients.length > 0 ? (await scanClients(context, clients)).entries : []) {
    const files = isSelected(context.options, entry.client.id) ? [] : secretFilePaths(context.host, entry);
    const shared = holders.find(({ target }) => files.includes(target));
    const stored = shared && readSecretFile(context.host, shared.target);
    if (stored && isGivenFor(stored, entry.spec as ServerSpec))
      throw usageFailure(
        `${entry.client.name} uses the same secret file for "${name}", so it would be changed too.`,
        `Leave --client out. Or take this entry out with \`mcprig remove ${quotePosix(name)} --client ${shared.entry.client.id}\`, and add it under another name.`,
        'conflict',
      );
  }
}

function fromValue(key: string, value: string): Secrets {
  if (value === '' || value.includes('\0'))
    throw usageFailure(`The new value of ${key} is empty or not text.`, 'Nothing was changed.');
  return { values: { [key]: value } };
}

function fromCommand({ host, options }: Context, key: string, [program = '', ...args]: string[]): Secrets {
  const launcher = resolveLauncher(host, [program], { folder: host.cwd });
  const env = compact(
    Object.fromEntries(Object.entries(host.env).filter(([name]) => commandVariables.test(name))),
  ) as Record<string, string>;
  const given = {
    values: {},
    commands: { [key]: { argv: [...toArgv(launcher), ...args], env, seconds: options.seconds ?? COMMAND_SECONDS } },
  };
  // The user has typed it, so it is tried at once.
  if (options.mode === 'apply') withCommandValues(host, { ...noSecrets, ...given });
  return given;
}

function replaceSecretOperation(context: Context, holders: SecretFileUser[], given: Secrets, label: string): Operation {
  const { name: server } = (holders[0] as SecretFileUser).entry;
  const changed = uniqueBy(holders, ({ target }) => target).map(({ id, target, stored }) => ({
    id,
    target,
    file: withoutLiteralValues(withSecrets(stored, given), Object.keys(given.commands ?? {})),
    label: `${secretNamesIn(given)} of ${server}`,
    needsStoring: true,
    sources: {},
  }));
  const [commanded] = Object.keys(given.commands ?? {});
  // The point of a password manager is to keep the value off this disk, so erase the old copies.
  const erase = async ({ diagnostics }: RunState): Promise<Staged<undefined>> => {
    if (!diagnostics.some(isError))
      await eraseReplacedValues(
        context,
        `${commanded} of ${server}`,
        changed.map(({ target }) => target),
        commanded as string,
      );
    return { value: undefined, diagnostics: [] };
  };
  const hadValue = commanded !== undefined && holders.some(({ stored }) => stored.values[commanded]);
  // Giving the value is consent to start the entries that mcprig or the user wrote, but not a repository's changes.
  const claims = holders
    .filter(
      ({ entry }) => !entry.inProject || (entry.receipt && !isAddedTo(entry, entry.receipt)) || context.options.yes,
    )
    .flatMap(({ entry }) => (entry.spec.disabled ? [] : [probeClaim(context, entry, label)]));
  const isUntried = claims.length === 0 && holders.some(({ entry }) => !entry.spec.disabled);
  const skipped = `${server} was not started with the new value, since its entry comes from the project's own files. To try it, add --yes.`;
  const restarts = holders.map(({ entry: { client } }) =>
    note('todo', 'restart', `Restart ${client.name} to use the new value.`, client.id),
  );
  return {
    label,
    desired: { changes: [{ id: label, claims, secrets: changed }], together: [[label]] },
    effects: hadValue
      ? [
          {
            stage: 'after-commit',
            preview: [`# deletes the stored value of ${commanded}; this cannot be undone`],
            perform: erase,
          },
        ]
      : [],
    closingNotes: isUntried ? [...restarts, note('warn', 'needs-consent', skipped)] : restarts,
    // There is no diff to look at.
    isConsented: true,
  };
}

function findHolders(context: Context, entry: Entry, key: string): SecretFileUser[] {
  const { host } = context;
  const { spec, setup, name } = entry;
  if (!spec) return [];
  const { secrets, env } = readSecretIds(spec);
  // A repository's entry can refer to any id, but may load only its own project's secret files.
  return secrets
    .filter((id) => mayLoad(entry, id) || id.startsWith(MOVED_PREFIX))
    .flatMap((id): SecretFileUser[] => {
      const target = secretPath(host, id, entry.project, env);
      // A secret that is declared can be set though its file was deleted, or it was optional and not given.
      const declared = setup && id === secretsId(setup, name) ? serverIn(setup.manifest, name) : undefined;
      const isLeftOut = setup?.omitted?.includes(key) && inputsIn(setup.manifest, declared?.args).includes(key);
      const found = readSecretFile(host, target);
      // Do not reuse a file stored for another destination, or its other secrets would be sent to the new one.
      const file = found && isGivenFor(found, spec) ? found : undefined;
      const hadIt = [...(found ? secretNamesIn(found) : []), ...(found?.removed ?? [])].includes(key);
      const isDeclared =
        hadIt ||
        (declared && !declared.url && secretNames(declared).includes(key) && !isLeftOut) ||
        (!file && (namesVariable(entry, key) || (!declared && !readDelivery(spec))));
      const fresh = {
        ...noSecrets,
        server: name,
        destinations: unique([
          findDestination(spec, entry.project),
          ...(setup && declared && !found ? serverDestinations(context, setup, declared) : []),
        ]).sort(),
        templates: setup && declared ? secretTemplates(host, setup, declared) : {},
      };
      const stored = isDeclared ? { ...(file ?? fresh), values: { [key]: '', ...file?.values } } : file;
      return stored ? [{ entry: { ...entry, spec }, id, target, stored }] : [];
    });
}

/** Whether a remote server's URL or headers have this variable. */
function namesVariable({ spec }: Entry, key: string): boolean {
  const remote = readDelivery(spec)?.remote;
  return (
    remote !== undefined &&
    listLaunchTexts(remote)
      .flatMap(referencesIn)
      .some(({ name }) => name === key)
  );
}

function isAddedTo({ value }: Entry, { value: written }: Receipt): boolean {
  return (
    changedKeys(value, written, undefined, usuallyImplied).length + addedKeys(value, written, clientKeys).length > 0
  );
}
