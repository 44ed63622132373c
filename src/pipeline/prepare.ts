import { unique, uniqueBy } from '../formats/value.ts';
import { type Diagnostic, difference, isError, note, type Staged, staged, toDiagnostic } from '../host/diagnostic.ts';
import { isInCi } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { Claim } from '../kinds/kind.ts';
import { loadSkills } from '../kinds/skill.ts';
import { findInput, inputsIn } from '../manifest/inputs.ts';
import type { Check } from '../manifest/schema.ts';
import { decidingInputs } from '../manifest/when.ts';
import { collectClaims } from '../plan/claims.ts';
import { withAlternativesChosen } from '../resolve/alternatives.ts';
import { accessesOutsideProject, runChecks, usesNetwork } from '../resolve/checks.ts';
import { formsInUse, withEntryForms } from '../resolve/entry-references.ts';
import { answerInputs, type MissingInput, missingInputs } from '../resolve/inputs.ts';
import { withKeys } from '../resolve/keys.ts';
import { forgivingLauncher, launcherFor } from '../resolve/paths.ts';
import { type Resolved, resolveSetup, runWithDisableHint } from '../resolve/resolve.ts';
import { withSecretIds } from '../resolve/secret-ids.ts';
import { gatherSecrets, type ServerSecrets } from '../resolve/secrets.ts';
import { activeServers, type NamedServer, serversWithSecrets, withDisableHint } from '../resolve/servers.ts';
import type { Ask, Detected, SetupRequest } from '../resolve/setup-request.ts';
import { needsSecretFlag } from '../resolve/shell-access.ts';
import { changesSource, isTrusted } from '../resolve/trust.ts';
import { secretNames } from '../secrets/literals.ts';
import { redact } from '../secrets/redact.ts';
import { findMissingDownloads } from '../sources/downloads.ts';

/** A setup with everything that the planner needs. */
export interface Prepared extends Resolved {
  claims: Claim[];
  secrets: ServerSecrets[];
  /** Checks that wait for the probe stage, because they need consent or use the network. */
  laterChecks: Check[];
}

/** Runs a setup's checks, gathers its inputs and secrets, and collects its claims. */
export async function prepare(context: Context, request: Detected, ask?: Ask): Promise<Staged<Prepared | undefined>> {
  const { options } = context;
  const asked = await withEntryForms(context, await withDecidingAnswers(context, request, ask));
  const isIncomplete = asked.carried !== undefined || findMissingDownloads(context.host, asked.setup).length > 0;
  // A server of the machine's file may be for clients that this machine lacks.
  if (asked.hasFixedClients && asked.clients.length + asked.dropped.length === 0 && !asked.before)
    return { value: undefined, diagnostics: [] };
  // Report a missing program before asking any questions.
  for (const { name, server } of ask && !isIncomplete ? activeServers(asked.setup) : []) {
    if (server.command && !asked.forms?.has(name) && inputsIn(asked.setup.manifest, server.command).length === 0)
      runWithDisableHint(asked.setup, name, () => launcherFor(context, asked.setup, server.command as string));
  }
  const inputs = await answerInputs(context, asked, ask);
  const answered = { ...asked, ...inputs.request, setup: withSecretIds(context, inputs.request) };
  const detected = { ...answered, setup: await withKeys(context, answered, ask) };
  // Checking a team's files needs no launcher or secret. Outside CI, a missing secret is still reported.
  const isFilesOnly = detected.setup.scope === 'project' && options.mode === 'check' && !options.probe;
  const trusted = isTrusted(context, detected);
  const laterChecks = detected.checks.filter(
    (check) => usesNetwork(check) || (!trusted && accessesOutsideProject(context, detected.setup, check)),
  );
  const checked = await runChecks(
    context,
    detected.setup,
    isFilesOnly || isIncomplete ? [] : detected.checks.filter((check) => !laterChecks.includes(check)),
  );
  if (checked.some(isError)) return { value: undefined, diagnostics: checked };

  const needing = serversWithSecrets(detected).filter(
    (named) =>
      !detected.setup.idle?.includes(named.name) &&
      formsInUse(detected, named).some((form) => secretNames(form).length > 0),
  );
  const gathered = await gatherAllSecrets(context, detected, isFilesOnly && isInCi(context.host) ? [] : needing, ask);
  const lacking = reportMissingInputs(context, detected, inputs.missing, gathered.value);
  const secrets = isFilesOnly ? { value: [], diagnostics: [] } : gathered;
  if (lacking && isError(lacking))
    return { value: undefined, diagnostics: [...checked, ...inputs.diagnostics, ...secrets.diagnostics, lacking] };

  // A team's entry must be the same for everyone, so `mcprig run` drops an unset optional secret's argument instead.
  const unanswered = secrets.value
    .flatMap((each) => each.omitted)
    .filter((name) => detected.setup.scope !== 'project' || needsSecretFlag(context, detected, name));
  const omitted = detected.setup.omitted && unique([...detected.setup.omitted, ...unanswered]);
  const resolved = resolveSetup(
    context,
    { ...detected, setup: { ...detected.setup, omitted } },
    isIncomplete ? forgivingLauncher() : undefined,
  );
  // Load skills here, so that an invalid one is reported against the manifest rather than a client.
  if (detected.setup.manifest.skills) await loadSkills(resolved.value, context.host);
  const secretValues = new Map(secrets.value.map(({ server, file }) => [server, file.values]));
  const claims = await collectClaims(context, { ...resolved.value, secretValues });
  const self = claims.value.some(({ usesSelf }) => usesSelf)
    ? launcherFor(context, detected.setup, 'mcprig')
    : undefined;
  const found = resolved.value.setup;
  const setup = self?.key ? { ...found, launchers: { ...found.launchers, [self.key]: self.value } } : found;
  const diagnostics = [
    checked,
    lacking ?? [],
    leftOut(context, detected, [...(detected.setup.omitted ?? []), ...secrets.value.flatMap((each) => each.omitted)]),
    ...[inputs, resolved, claims, secrets, self].map((each) => each?.diagnostics ?? []),
  ].flat();
  for (const { url } of options.mode === 'check' ? findMissingDownloads(context.host, setup) : [])
    diagnostics.push(
      difference('missing-install', `The download ${redact(url)} is missing here, or has been changed.`),
    );
  if (changesSource(detected) && options.mode === 'check')
    diagnostics.push(
      difference('source-changed', `The manifest "${setup.name}" was last applied from a different source.`),
    );
  return {
    value: { ...resolved.value, setup, claims: claims.value, secrets: secrets.value, laterChecks },
    diagnostics,
  };
}

/** Inputs used in a `when` are answered first, since they decide what else is asked. */
async function withDecidingAnswers(context: Context, request: Detected, ask?: Ask): Promise<Detected> {
  const deciding = decidingInputs(request.setup.manifest);
  if (deciding.length === 0) return { ...request, setup: withAlternativesChosen(context, request.setup) };
  const { answers } = (await answerInputs(context, request, ask, deciding)).request.setup;
  const others = Object.entries(request.setup.answers ?? {}).filter(([name]) => !deciding.includes(name));
  return {
    ...request,
    setup: withAlternativesChosen(context, {
      ...request.setup,
      answers: { ...Object.fromEntries(others), ...answers },
    }),
  };
}

/** Collects a setup's claims again, after a download, an install or a probe has changed what is known. */
export async function recollectClaims(context: Context, prepared: Prepared): Promise<Prepared> {
  const secretValues = new Map(prepared.secrets.map(({ server, file }) => [server, file.values]));
  return { ...prepared, claims: (await collectClaims(context, { ...prepared, secretValues })).value };
}

/** Reports the optional inputs that have no answer, unless an earlier run already did. */
function leftOut(context: Context, request: SetupRequest, omitted: string[]): Diagnostic[] {
  const { setup, before } = request;
  return unique(omitted)
    .filter((name) => !before?.omitted?.includes(name) && findInput(setup.manifest, name)?.default === undefined)
    .map((name) => {
      const flag = needsSecretFlag(context, request, name) ? ` and add --secret ${name}` : '';
      const how = findInput(setup.manifest, name)?.secret ? `export ${name}${flag}` : `add --input ${name}=VALUE`;
      return note(
        'info',
        'setting-dropped',
        `${name} is optional and has no answer, so it is left out. To set it, ${how}.`,
      );
    });
}

async function gatherAllSecrets(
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

/**
 * Reports the inputs and secrets that have no value. Missing secrets are only a warning in a check, or when writing a
 * team's files without a probe.
 */
function reportMissingInputs(
  context: Context,
  request: SetupRequest,
  inputs: MissingInput[],
  secrets: ServerSecrets[],
): Diagnostic | undefined {
  const [{ options }, { setup }] = [context, request];
  const missing = uniqueBy([...inputs, ...secrets.flatMap((each) => each.missing)], ({ name }) => name);
  if (missing.length === 0) return undefined;
  const needing = activeServers(setup).filter(
    ({ name, server }) =>
      secrets.some((each) => each.server === name && each.missing.length > 0) ||
      inputsIn(setup.manifest, server).some((used) => inputs.some((input) => input.name === used)),
  );
  const names = needing.map(({ name }) => name);
  const ungranted = missing.filter(({ name, secret }) => secret && needsSecretFlag(context, request, name));
  const lacking = missingInputs(
    missing,
    names,
    ungranted.map(({ name }) => name),
    options.mode === 'check' ? '`mcprig setup`' : 'the command',
  );
  const failure = names.length > 0 ? withDisableHint(setup, names, lacking) : lacking;
  const canGoOn = inputs.length === 0 && (options.mode === 'check' || (!options.probe && setup.scope === 'project'));
  return canGoOn
    ? note('warn', failure.code, `${failure.message.split('\n')[0]} ${failure.fix}`)
    : toDiagnostic(failure, { setup: setup.id });
}
