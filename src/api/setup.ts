import { readEntry } from '../clients/read-entry.ts';
import { clientById } from '../clients/registry.ts';
import { type Json, uniqueBy } from '../formats/value.ts';
import {
  type Diagnostic,
  difference,
  errorOf,
  failedIn,
  type HasFailed,
  isError,
  note,
  type Staged,
  staged,
} from '../host/diagnostic.ts';
import { type Host, tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { hookGaps, pendingApproval, shadowedBy } from '../inventory/activation.ts';
import type { Context } from '../inventory/context.ts';
import type { Claim, DirectClaim } from '../kinds/kind.ts';
import { addedKeys, clientKeys } from '../kinds/merge.ts';
import { kinds } from '../kinds/registry.ts';
import { secretClaim } from '../kinds/secret.ts';
import type { Launcher } from '../launch/resolve.ts';
import { keepCopy } from '../launch/self.ts';
import type { Check } from '../manifest/schema.ts';
import { claimsOf } from '../plan/claims.ts';
import { ownerAfterSetup } from '../plan/owners.ts';
import type { Plan } from '../plan/plan.ts';
import { launchLines } from '../plan/preview.ts';
import { planFor } from '../plan/reconcile.ts';
import { reachesOut, runChecks, usesNetwork } from '../resolve/checks.ts';
import { type Ask, type Detected, detectClients } from '../resolve/clients.ts';
import { launcherFor } from '../resolve/paths.ts';
import type { SetupRequest } from '../resolve/requests.ts';
import { type Resolved, resolveSetup } from '../resolve/resolve.ts';
import { gatherSecrets, missingSecrets, type ServerSecrets } from '../resolve/secrets.ts';
import type { ResolvedServer } from '../resolve/servers.ts';
import { changesSource, isAgreed, isTrusted, refuseUnsafe, trustLines } from '../resolve/trust.ts';
import { valuesIn } from '../secrets/file.ts';
import { keyOf, type Setup } from '../store/state.ts';
import { writes } from '../store/step.ts';
import type { Operation, Preparation } from './operation.ts';
import type { Launches, ProbeTarget } from './probe.ts';

/** One set-up with all that it needs for the plan. */
interface Prepared extends Resolved {
  claims: Claim[];
  secrets: ServerSecrets[];
  /** The checks that are run only with consent, or that connect and so wait for the probe. */
  laterChecks: Check[];
}

/** Makes the machine match these set-ups: `setup`, `setup --check` and `add`. `lostRuns` are forgotten along the way. */
export function setupOperation(
  context: Context,
  requests: SetupRequest[],
  label: string,
  lostRuns: string[] = [],
): Preparation {
  return {
    detect: (ask) =>
      eachSetup(requests, (request) => {
        refuseUnsafe(context, request);
        return detectClients(context, request, context.options.yes ? undefined : ask);
      }),
    async resolve(detected, ask) {
      const { value, diagnostics } = await eachSetup(detected, (each) => prepare(context, each, ask));
      return { value: operationFor(context, value, label, lostRuns), diagnostics };
    },
  };
}

/** Runs a stage for each set-up in turn. One that fails is left out, and the others go on. */
async function eachSetup<From extends SetupRequest, To>(
  items: From[],
  stage: (item: From) => Promise<Staged<To>>,
): Promise<Staged<To[]>> {
  const results: Staged<To | undefined>[] = [];
  for (const item of items) {
    const subject = { setup: item.setup.id };
    const result = await Promise.resolve(item)
      .then(stage)
      .catch((error) => ({ value: undefined, diagnostics: [errorOf(error, subject)] }));
    results.push(failedIn(result.diagnostics)(subject) ? { ...result, value: undefined } : result);
  }
  return {
    value: results.flatMap(({ value }) => (value ? [value] : [])),
    diagnostics: results.flatMap(({ diagnostics }) => diagnostics),
  };
}

async function prepare(context: Context, detected: Detected, ask?: Ask): Promise<Staged<Prepared | undefined>> {
  const { options } = context;
  // In CI, a team's files are checked with no launcher and no secret at hand.
  const isFilesOnly = detected.setup.scope === 'project' && options.mode === 'check' && !options.probe;
  const trusted = isTrusted(context, detected);
  const laterChecks = detected.checks.filter(
    (check) => usesNetwork(check) || (!trusted && reachesOut(context, detected.setup, check)),
  );
  const checked = await runChecks(
    context,
    detected.setup,
    isFilesOnly ? [] : detected.checks.filter((check) => !laterChecks.includes(check)),
  );
  if (checked.some(isError)) return { value: undefined, diagnostics: checked };

  const resolved = resolveSetup(context, detected);
  const claims = await claimsOf(context, resolved.value);
  const secrets = await secretsOf(context, detected, isFilesOnly ? [] : resolved.value.servers, ask);
  const self = claims.value.some(({ usesSelf }) => usesSelf)
    ? launcherFor(context, detected.setup, 'mcprig')
    : undefined;
  const found = resolved.value.setup;
  const setup = self?.key ? { ...found, launchers: { ...found.launchers, [self.key]: self.value } } : found;
  const diagnostics = [checked, ...[resolved, claims, secrets, self].map((each) => each?.diagnostics ?? [])].flat();
  if (changesSource(detected) && options.mode === 'check')
    diagnostics.push(
      difference('source-changed', `The set-up "${setup.name}" was made from another source than this manifest.`),
    );
  return {
    value: { ...resolved.value, setup, claims: claims.value, secrets: secrets.value, laterChecks },
    diagnostics,
  };
}

async function secretsOf(
  context: Context,
  request: SetupRequest,
  servers: ResolvedServer[],
  ask?: Ask,
): Promise<Staged<ServerSecrets[]>> {
  const { host, options } = context;
  const made: (ServerSecrets | Diagnostic)[] = [];
  for (const server of servers.filter(({ secretNames }) => secretNames.length > 0)) {
    const { value, diagnostics } = await gatherSecrets(context, request, server, ask);
    made.push(...diagnostics);
    const failure = value.missing.length > 0 ? missingSecrets(host, request.setup, value) : undefined;
    const isApplying = options.mode === 'apply';
    if (failure && isApplying && (options.probe || request.setup.scope !== 'project'))
      made.push(errorOf(failure, { setup: request.setup.id }));
    else if (failure) made.push(note('warn', failure.code, `${failure.message} ${failure.fix}`));
    made.push(failure && isApplying ? { ...value, needsStoring: false } : value);
  }
  return staged(made);
}

function operationFor(
  context: Context,
  results: (Prepared | undefined)[],
  label: string,
  lostRuns: string[],
): Operation {
  const { host, options } = context;
  const all = results.filter((each) => each !== undefined);
  const liveAfter = (diagnostics: Diagnostic[]): Prepared[] => {
    const hasFailed = failedIn(diagnostics);
    return all.filter(({ setup }) => !hasFailed({ setup: setup.id }));
  };
  const unagreed = all.filter((each) => !isAgreed(context, each));
  return {
    secrets: all.flatMap(({ secrets }) => secrets.flatMap(({ file }) => valuesIn(file))),
    preface: unagreed.flatMap((each) => trustLines(context, each)),
    consent:
      unagreed.length === 0
        ? undefined
        : {
            required: unagreed.some(changesSource),
            question: 'Trust this manifest?',
            without: (plan) =>
              withoutSetups(
                host,
                plan,
                unagreed.map(({ setup }) => setup),
              ),
          },
    async plan(earlier) {
      const live = liveAfter(earlier);
      const [claims, ownerAfter] = [live.flatMap((each) => each.claims), ownerAfterSetup(context, live)];
      const plan = await planFor(context, label, earlier, (errors) => ({
        claims,
        ownerAfter,
        first: secretClaims(live, errors),
      }));
      const setups = live.flatMap(({ setup, before, takenFrom }) => [
        { id: setup.id, before, after: setup },
        ...takenFrom,
      ]);
      return { ...plan, setups, lostRuns };
    },
    launches: (plan, earlier) => launchesOf(context, liveAfter(earlier), plan, failedIn(earlier)),
    async beforeProbes(_, consented) {
      const { diagnostics } = await eachSetup(options.mode === 'apply' ? all : [], async (each) => {
        if (!consented && unagreed.includes(each)) return { value: each, diagnostics: [] };
        for (const launcher of Object.values(each.setup.launchers)) await keepCopyOnce(context, launcher);
        return { value: each, diagnostics: await runChecks(context, each.setup, each.laterChecks) };
      });
      return diagnostics;
    },
    nextSteps: (plan, earlier) => nextSteps(context, liveAfter(earlier), plan, failedIn(earlier)),
  };
}

/** Secrets are stored for a client that gets the entry, or whose user is given it to paste. */
function secretClaims(live: Prepared[], errors: Diagnostic[]): DirectClaim[] {
  const [hasFailed, isPasted] = [failedIn(errors), errors.some(({ snippet }) => snippet)];
  return live
    .filter(({ claims }) => isPasted || claims.some(({ owner }) => !hasFailed(owner)))
    .flatMap(({ secrets }) => secrets.filter(({ needsStoring }) => needsStoring).map(secretClaim));
}

/** A plan that writes no file, less what it would remember of set-ups that the user has not agreed to. */
function withoutSetups(host: Host, plan: Plan, setups: Setup[]): Staged<Plan> {
  const ids = new Set(setups.map(({ id }) => id));
  const steps = plan.steps.filter(
    ({ receipt }) =>
      ![receipt?.before, receipt?.after].some((each) => each?.owners.some(({ setup }) => ids.has(setup))),
  );
  const diagnostics = setups.map((setup) =>
    note(
      'info',
      'needs-consent',
      `${tilde(host, setup.source as string)} is remembered only once you agree to it. To do that, add --yes.`,
    ),
  );
  return {
    value: { ...plan, steps, setups: plan.setups.filter(({ id, after }) => after && !ids.has(id)) },
    diagnostics,
  };
}

function launchesOf(context: Context, live: Prepared[], plan: Plan, hasFailed: HasFailed): Launches {
  const steps = new Map(
    plan.steps.flatMap((step) => (step.receipt?.after ? [[keyOf(context, step.receipt.after), step]] : [])),
  );
  const planned = live.flatMap((prepared) => {
    const { setup, claims, secrets } = prepared;
    const isNew = !isAgreed(context, prepared);
    const byServer = new Map(secrets.map((each) => [each.server, each]));
    return claims.flatMap((claim) => {
      const { name, owner, dialect } = claim;
      const step = dialect && !hasFailed(owner) ? steps.get(keyOf(context, claim)) : undefined;
      const spec = dialect && step?.action !== 'edited' ? readEntry(dialect, step?.after) : undefined;
      if (!dialect || !step || !spec) return [];
      const entry = { client: clientById(owner.client), value: step.after as Json, spec, project: setup.project };
      const variables = spec.launch.transport === 'stdio' ? undefined : byServer.get(name)?.file.values;
      const target: ProbeTarget = { name, setup: setup.id, entry, portable: setup.scope === 'project', variables };
      // What else stands in an entry in a project's own files may be someone else's doing.
      const isInUserFile = setup.scope === 'user' || claim.place.locked === true;
      const isUsersOwn = isInUserFile || addedKeys(entry.value, claim.value, clientKeys).length === 0;
      const changesSecrets = byServer.get(name)?.needsStoring ?? false;
      const isAllInDiff = step.action === 'add' && !byServer.has(name);
      const isShown = !isAllInDiff && (isNew || writes(step) || changesSecrets);
      return [{ target, claim, dialect, isShown, isAgreed: !isNew && isUsersOwn && !writes(step) && !changesSecrets }];
    });
  });
  const secrets = new Map(live.flatMap((each) => each.secrets.map((own) => [own.id, own] as const)));
  const preview = (): string[] => {
    const shown = uniqueBy(
      planned.filter(({ isShown }) => isShown),
      ({ target }) => JSON.stringify([target.name, target.entry.spec]),
    );
    const blocks = shown.map(({ target, claim, dialect }) =>
      launchLines({
        name: target.name,
        spec: target.entry.spec,
        own: readEntry(dialect, claim.value)?.launch,
        secrets,
      }),
    );
    return uniqueBy(blocks, (lines) => lines.join('\n')).flat();
  };
  const unsaved = new Map([...secrets].map(([id, { file }]) => [id, file]));
  return {
    targets: planned.map(({ target }) => target),
    unsaved,
    preview,
    isAgreed: planned.every((each) => each.isAgreed),
  };
}

async function nextSteps(context: Context, live: Prepared[], plan: Plan, hasFailed: HasFailed): Promise<Diagnostic[]> {
  const diagnostics = hookGaps(
    context.host,
    live.flatMap(({ setup }) => (setup.manifest.hooks ? [setup.id] : [])),
  );
  for (const {
    claims,
    setup: { scope, project },
  } of live) {
    for (const { name, owner } of claims.filter((claim) => claim.dialect && !hasFailed(claim.owner))) {
      const client = clientById(owner.client);
      const approval = await pendingApproval(context, client, { name, scope, project });
      if (approval) diagnostics.push(note('todo', 'needs-trust', approval, client.id));
      const winner = await shadowedBy(context, client, { name, scope, project });
      if (winner)
        diagnostics.push(
          note(
            'warn',
            'shadowed',
            `In this project the ${winner}-scope entry "${name}" wins over this one.`,
            client.id,
          ),
        );
    }
  }
  for (const { kind, clients } of plan.steps.filter((step) => step.after !== undefined && writes(step))) {
    for (const id of clients) {
      const advice = kinds[kind].advice?.(clientById(id));
      if (advice && !hasFailed({ client: id })) diagnostics.push(note('todo', 'needs-trust', advice, id));
    }
  }
  return diagnostics;
}

const keepCopyOnce = memoize(
  ({ host }: Context, launcher: Launcher) => keepCopy(host, launcher),
  (launcher) => JSON.stringify(launcher),
);
