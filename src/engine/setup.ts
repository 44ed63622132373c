import { clientById } from '../clients/registry.ts';
import { unique } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { realPath } from '../host/read.ts';
import { keepCopy } from '../launch/self.ts';
import { secretNames } from '../manifest/literals.ts';
import type { Check } from '../manifest/schema.ts';
import type { Claim } from './claim.ts';
import { activeServers, claimsOf } from './claims.ts';
import { type Audience, detectClients } from './detect.ts';
import { shadowedBy, trustOwed, warnOfHookGaps } from './inert.ts';
import type { SetupChange } from './journal.ts';
import { buildPlan, decided, type Plan, reconcile } from './plan.ts';
import type { Proof, Subject } from './prove.ts';
import { resolverFor } from './resolver.ts';
import { type Ask, attempt, hasFailed, note, type Run } from './run.ts';
import type { Gathered } from './secrets.ts';
import { type Request, refuseExposedSecrets, serverNames, takeOver } from './setups.ts';
import { keyOf, type Owner, type Receipt, type Setup, sameOwner, serverOf } from './state.ts';
import type { Work } from './work.ts';

/** One set-up on its way through a run. */
interface Job extends Request, Audience {
  claims: Claim[];
  /** By server. */
  secrets: Map<string, Gathered>;
  takenFrom: SetupChange[];
}

/** Makes the machine match these set-ups: `setup`, `setup --check` and `add`. */
export function setupWork(run: Run, requests: Request[], label: string): Work {
  const jobs: Job[] = [];
  const live = (): Job[] => jobs.filter(({ setup }) => !hasFailed(run, { setup: setup.id }));
  return {
    async detect(ask) {
      for (const request of requests) {
        await attempt(run, { setup: request.setup.id }, async () => {
          refuseExposedSecrets(run, request);
          const takenFrom = takeOver(run, request);
          jobs.push({
            ...request,
            ...(await detectClients(run, request, ask)),
            takenFrom,
            claims: [],
            secrets: new Map(),
          });
        });
      }
      return unique(jobs.flatMap((job) => job.clients.map((client) => client.name))).join(', ');
    },
    async resolve(ask) {
      for (const job of live()) await attempt(run, { setup: job.setup.id }, () => resolveJob(run, job, ask));
    },
    async plan() {
      const claims = live().flatMap((job) => job.claims);
      const plan = await buildPlan(run, label, () => [
        ...live()
          .filter((job) => needsSecrets(run, job))
          .flatMap((job) => [...job.secrets.values()].flatMap(({ step }) => (step ? [decided(step)] : []))),
        ...reconcile(run, {
          claims,
          putBack: true,
          ownerAfter: (owner, receipt) => ownerAfter(live(), owner, receipt),
        }),
      ]);
      const setups = live().flatMap(({ setup, before, takenFrom }) => [
        { id: setup.id, before, after: setup },
        ...takenFrom,
      ]);
      return { ...plan, setups };
    },
    probe: (plan, consented) => probeJobs(run, live(), plan, consented),
    advise: (plan) => adviseOn(run, live(), plan),
  };
}

async function resolveJob(run: Run, job: Job, ask?: Ask): Promise<void> {
  const { setup } = job;
  // In CI, a team's files are checked with no launcher and no secret at hand.
  const isFilesOnly = setup.scope === 'project' && run.options.mode === 'check' && !run.options.probe;
  if (!isFilesOnly) await runChecks(run, setup, (check) => !check.http && !check.tcp);
  for (const [name, server] of Object.entries(setup.manifest.mcpServers ?? {})) {
    if (server.disabled) note(run, 'info', `${name} is disabled in the manifest, so it is not set up.`);
  }
  job.claims = await claimsOf(resolverFor(run, setup), job);
  for (const named of isFilesOnly ? [] : activeServers(setup).filter(({ server }) => secretNames(server).length > 0)) {
    const { gatherSecrets } = await import('./secrets.ts');
    job.secrets.set(named.name, await gatherSecrets(run, job, named, ask));
  }
  const inherited = run.state.receipts.flatMap((receipt) =>
    receipt.owners.filter((owner) => isTaken(job, owner, receipt)),
  );
  setup.named = unique([...setup.named, ...inherited.map((owner) => owner.client)]);
}

/** Secrets are stored for a client that gets the entry, or whose user is given it to paste. */
function needsSecrets(run: Run, job: Job): boolean {
  return job.claims.some((claim) => !hasFailed(run, claim.owner)) || run.problems.some((problem) => problem.snippet);
}

function ownerAfter(jobs: Job[], owner: Owner, receipt: Receipt): Owner | undefined {
  const heir = jobs.find((job) => isTaken(job, owner, receipt));
  if (heir) return { ...owner, setup: heir.setup.id };
  const job = jobs.find(({ setup }) => setup.id === owner.setup);
  if (job?.dropped.includes(owner.client)) return undefined;
  if (!job?.clients.some((client) => client.id === owner.client)) return owner;
  // CLAUDE_CONFIG_DIR and its kin choose a profile: what another profile's file holds is not this run's to take out.
  const isRelocatable = job.setup.scope === 'user' || receipt.place.locked;
  const movedTo = job.claims.find(
    (claim) => sameOwner(claim.owner, owner) && claim.kind === receipt.kind && claim.name === receipt.name,
  );
  return isRelocatable && movedTo && realPath(movedTo.place.file) !== realPath(receipt.place.file) ? owner : undefined;
}

function isTaken({ setup, takenFrom }: Job, owner: Owner, receipt: Receipt): boolean {
  return takenFrom.some(({ id }) => id === owner.setup) && serverNames(setup).includes(serverOf(receipt) ?? '');
}

async function probeJobs(run: Run, jobs: Job[], plan: Plan, consented: boolean): Promise<Proof[]> {
  const { host, options } = run;
  if (options.mode === 'apply') {
    for (const { setup } of jobs) {
      await attempt(run, { setup: setup.id }, async () => {
        await runChecks(run, setup, (check) => Boolean(check.http ?? check.tcp));
        for (const launcher of Object.values(setup.launchers)) await keepCopy(host, launcher);
      });
    }
  }
  const steps = new Map(plan.steps.flatMap((step) => (step.receipt?.after ? [[keyOf(step.receipt.after), step]] : [])));
  const subjects = jobs.flatMap(({ claims, secrets, setup }) =>
    claims.flatMap((claim): Subject[] => {
      const step = claim.server && steps.get(keyOf(claim));
      if (!claim.server || step?.after === undefined || step.action === 'edited' || hasFailed(run, claim.owner))
        return [];
      const stored = { ...claim.server.stored, value: step.after };
      const variables = setup.manifest.mcpServers?.[claim.name]?.url ? secrets.get(claim.name)?.file.values : undefined;
      return [{ name: claim.name, setup: setup.id, stored, portable: setup.scope === 'project', variables }];
    }),
  );
  // With nothing to write there was no question. What stands in a project's files may be someone else's command.
  const wasAgreed = jobs
    .flatMap((job) => job.claims)
    .every((claim) => {
      const step = steps.get(keyOf(claim));
      const { scope } = claim.setup;
      const isUsersOwn = scope === 'user' || (scope === 'local' && (claim.place.locked || step?.receipt?.before?.run));
      return !claim.server || !step || step.action === 'edited' || (step.action === 'keep' && isUsersOwn);
    });
  const unsaved = new Map(jobs.flatMap((job) => [...job.secrets.values()].map(({ id, file }) => [id, file] as const)));
  return (await import('./prove.ts')).prove(run, subjects, unsaved, consented || wasAgreed);
}

async function runChecks(run: Run, setup: Setup, isDue: (check: Check) => boolean): Promise<void> {
  const due = setup.manifest.checks?.filter(isDue) ?? [];
  if (due.length === 0) return;
  const { runCheck } = await import('../launch/checks.ts');
  const problems = await Promise.all(due.map((check) => runCheck(run.host, check, setup)));
  for (const [at, { name, required, fix }] of due.entries()) {
    if (problems[at] && required === false) note(run, 'warn', `${name}: ${problems[at]} ${fix ?? ''}`.trim());
    else if (problems[at]) throw new Failure(`${name}: ${problems[at]}`, fix ?? 'The manifest requires this.');
  }
}

async function adviseOn(run: Run, jobs: Job[], plan: Plan): Promise<void> {
  const hooked = jobs.flatMap(({ setup }) => (setup.manifest.hooks ? [setup.id] : []));
  if (hooked.length > 0) warnOfHookGaps(run, hooked);
  for (const { claims, setup } of jobs) {
    for (const { name, owner } of claims.filter((claim) => claim.server && !hasFailed(run, claim.owner))) {
      const client = clientById(owner.client);
      const owed = await trustOwed(run, client, { name, scope: setup.scope, project: setup.project });
      if (owed) note(run, 'todo', owed, client.id);
      const shadow = await shadowedBy(run, client, { name, scope: setup.scope, project: setup.project });
      if (shadow)
        note(run, 'warn', `In this project the ${shadow}-scope entry "${name}" wins over this one.`, client.id);
    }
  }
  for (const step of plan.steps.filter(
    ({ kind, after, edits }) => kind === 'hook' && after !== undefined && edits.length > 0,
  )) {
    for (const id of step.clients) {
      const advice = clientById(id).hooks?.advice;
      if (advice && !hasFailed(run, { client: id })) note(run, 'todo', advice, id);
    }
  }
}
