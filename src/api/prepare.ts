import { unique, uniqueBy } from '../formats/value.ts';
import { type Diagnostic, difference, errorOf, isError, note, type Staged, staged } from '../host/diagnostic.ts';
import { isInCi } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { Claim } from '../kinds/kind.ts';
import { skillsOf } from '../kinds/skill.ts';
import { inputOf, inputsIn } from '../manifest/inputs.ts';
import type { Check } from '../manifest/schema.ts';
import { claimsOf } from '../plan/claims.ts';
import { reachesOut, runChecks, usesNetwork } from '../resolve/checks.ts';
import type { Ask, Detected } from '../resolve/clients.ts';
import { answerInputs, type MissingInput, missingInputs } from '../resolve/inputs.ts';
import { withKeys } from '../resolve/keys.ts';
import { forgivingLauncher, launcherFor } from '../resolve/paths.ts';
import type { SetupRequest } from '../resolve/requests.ts';
import { ofServer, type Resolved, resolveSetup } from '../resolve/resolve.ts';
import { gatherSecrets, type ServerSecrets } from '../resolve/secrets.ts';
import { activeServers, blaming, type NamedServer } from '../resolve/servers.ts';
import { changesSource, isTrusted } from '../resolve/trust.ts';
import { secretNames } from '../secrets/literals.ts';
import type { Setup } from '../store/state.ts';

/** One set-up with all that it needs for the plan. */
export interface Prepared extends Resolved {
  claims: Claim[];
  secrets: ServerSecrets[];
  /** The checks that are run only with consent, or that connect and so wait for the probe. */
  laterChecks: Check[];
}

/** Runs a set-up's checks, gathers its inputs and secrets, and makes its claims. */
export async function prepare(context: Context, asked: Detected, ask?: Ask): Promise<Staged<Prepared | undefined>> {
  const { options } = context;
  // A program that is missing is better told before any question is asked.
  for (const { name, server } of ask && !asked.carried ? activeServers(asked.setup) : []) {
    if (server.command && inputsIn(asked.setup.manifest, server.command).length === 0)
      ofServer(asked.setup, name, () => launcherFor(context, asked.setup, server.command as string));
  }
  const inputs = await answerInputs(context, asked, ask);
  const answered = { ...asked, ...inputs.request };
  const detected = { ...answered, setup: await withKeys(context, answered, ask) };
  // A team's files are checked with no launcher and no secret at hand. Outside CI, a secret that is lacking is told.
  const isFilesOnly = detected.setup.scope === 'project' && options.mode === 'check' && !options.probe;
  const trusted = isTrusted(context, detected);
  const laterChecks = detected.checks.filter(
    (check) => usesNetwork(check) || (!trusted && reachesOut(context, detected.setup, check)),
  );
  const checked = await runChecks(
    context,
    detected.setup,
    isFilesOnly || detected.carried ? [] : detected.checks.filter((check) => !laterChecks.includes(check)),
  );
  if (checked.some(isError)) return { value: undefined, diagnostics: checked };

  const needing = activeServers(detected.setup).filter(({ name }) => !detected.setup.idle?.includes(name));
  const gathered = await secretsOf(context, detected, isFilesOnly && isInCi(context.host) ? [] : needing, ask);
  const lacking = whatIsLacking(context, detected.setup, inputs.missing, gathered.value);
  const secrets = isFilesOnly ? { value: [], diagnostics: [] } : gathered;
  if (lacking && isError(lacking))
    return { value: undefined, diagnostics: [...checked, ...secrets.diagnostics, lacking] };

  // A team's entry is the same whoever has an optional secret, so there `mcprig run` leaves its argument out.
  const unanswered = detected.setup.scope === 'project' ? [] : secrets.value.flatMap((each) => each.omitted);
  const omitted = detected.setup.omitted && unique([...detected.setup.omitted, ...unanswered]);
  const resolved = resolveSetup(
    context,
    { ...detected, setup: { ...detected.setup, omitted } },
    detected.carried && forgivingLauncher(),
  );
  // A bad skill is the manifest's fault, and not one client's.
  if (detected.setup.manifest.skills) await skillsOf(resolved.value, context.host);
  const secretValues = new Map(secrets.value.map(({ server, file }) => [server, file.values]));
  const claims = await claimsOf(context, { ...resolved.value, secretValues });
  const self = claims.value.some(({ usesSelf }) => usesSelf)
    ? launcherFor(context, detected.setup, 'mcprig')
    : undefined;
  const found = resolved.value.setup;
  const setup = self?.key ? { ...found, launchers: { ...found.launchers, [self.key]: self.value } } : found;
  const diagnostics = [
    checked,
    lacking ?? [],
    leftOut(detected, [...(detected.setup.omitted ?? []), ...secrets.value.flatMap((each) => each.omitted)]),
    ...[resolved, claims, secrets, self].map((each) => each?.diagnostics ?? []),
  ].flat();
  if (changesSource(detected) && options.mode === 'check')
    diagnostics.push(
      difference('source-changed', `The set-up "${setup.name}" was made from another source than this manifest.`),
    );
  return {
    value: { ...resolved.value, setup, claims: claims.value, secrets: secrets.value, laterChecks },
    diagnostics,
  };
}

/** Says once which optional inputs have no answer. */
function leftOut({ setup, before }: SetupRequest, omitted: string[]): Diagnostic[] {
  return unique(omitted)
    .filter((name) => !before?.omitted?.includes(name))
    .map((name) => {
      const how = inputOf(setup.manifest, name)?.secret ? `export ${name}` : `add --input ${name}=VALUE`;
      return note(
        'info',
        'setting-dropped',
        `${name} is optional and has no answer, so it is left out. To set it, ${how}.`,
      );
    });
}

async function secretsOf(
  context: Context,
  request: SetupRequest,
  servers: NamedServer[],
  ask?: Ask,
): Promise<Staged<ServerSecrets[]>> {
  const made: (ServerSecrets | Diagnostic)[] = [];
  for (const named of servers.filter(({ server }) => secretNames(server).length > 0)) {
    const { value, diagnostics } = await gatherSecrets(context, request, named, ask);
    made.push(
      ...diagnostics,
      value.missing.length > 0 && context.options.mode === 'apply' ? { ...value, needsStoring: false } : value,
    );
  }
  return staged(made);
}

/** All the inputs and secrets that have no value. A check only warns of secrets, and so does writing a team's files with no probe. */
function whatIsLacking(
  { options }: Context,
  setup: Setup,
  inputs: MissingInput[],
  secrets: ServerSecrets[],
): Diagnostic | undefined {
  const missing = uniqueBy([...inputs, ...secrets.flatMap((each) => each.missing)], ({ name }) => name);
  if (missing.length === 0) return undefined;
  const needing = activeServers(setup).filter(
    ({ name, server }) =>
      secrets.some((each) => each.server === name && each.missing.length > 0) ||
      inputsIn(setup.manifest, server).some((used) => inputs.some((input) => input.name === used)),
  );
  const names = needing.map(({ name }) => name);
  const failure =
    names.length > 0 ? blaming(setup, names, missingInputs(missing, names)) : missingInputs(missing, names);
  const canGoOn = inputs.length === 0 && (options.mode === 'check' || (!options.probe && setup.scope === 'project'));
  return canGoOn
    ? note('warn', failure.code, `${failure.message.split('\n')[0]} ${failure.fix}`)
    : errorOf(failure, { setup: setup.id });
}
