import { uniqueBy } from '../formats/value.ts';
import type { Code } from '../host/codes.ts';
import { note, toDiagnostic } from '../host/diagnostic.ts';
import { attempt } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { findFaults } from '../inventory/faults.ts';
import { fileFault } from '../inventory/file-faults.ts';
import { fault } from '../inventory/launcher-faults.ts';
import { type Entry, entryLabel, isVisibleHere, scan } from '../inventory/scan.ts';
import { selectorOver } from '../inventory/select.ts';
import { scanSkills } from '../inventory/skills.ts';
import { findOwningServer, kinds } from '../kinds/registry.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { ownCommandAt } from '../launch/wrapper.ts';
import type { Manifest } from '../manifest/schema.ts';
import { checkMemory } from '../memory/memory.ts';
import { driftLabel, findDrift, isHandEdited } from '../plan/drift.ts';
import { accessesOutsideProject, checkResult } from '../resolve/checks.ts';
import { requestAgain } from '../resolve/remembered.ts';
import { requestsFor } from '../resolve/requests.ts';
import { isTrusted } from '../resolve/trust.ts';
import { type Loaded, loadNearestManifest } from '../sources/load.ts';
import { findEditedFile } from '../sources/unpacked.ts';
import { serverIn, serverNames, setupLabel } from '../store/setups.ts';
import { writes } from '../store/step.ts';
import { findAll, openFindings, ownIssues } from '../transform/migrate/findings.ts';
import { aboutEntry, type CheckLine, passed, toCheckLine } from './doctor-lines.ts';
import { machineChecks, machineFileChecks } from './doctor-machine.ts';
import { skillChecks } from './list-skills.ts';

export interface Diagnosis {
  checks: CheckLine[];
  /** The entries that were checked. */
  entries: Entry[];
  /** The project's own manifest. */
  loaded?: Loaded;
}

/** Everything that can be found out without starting a server. With `names`, only about those servers. */
export async function diagnose(context: Context, names: string[]): Promise<Diagnosis> {
  const { host } = context;
  const manifest = await loadNearestManifest(host, context.state).then(
    (loaded) => ({ loaded, checks: [] }),
    (error) => ({ loaded: undefined, checks: [toCheckLine('manifest', toDiagnostic(error))] }),
  );
  const { loaded } = manifest;
  const inventory = await scan(context);
  const { select } = selectorOver(inventory.entries);
  const chosen = new Set(names.flatMap(select));
  const entries = inventory.entries.filter((entry) => names.length === 0 || chosen.has(entry));
  const asked = new Set([...names, ...entries.map(({ name }) => name)]);
  const isAsked = (name: string | undefined): boolean => names.length === 0 || asked.has(name ?? '');
  const fileChecks = inventory.files.flatMap((file) => {
    const [name, found] = [`${file.client.name} file`, fileFault(host, file)];
    return found
      ? [toCheckLine(name, found)]
      : names.length === 0
        ? [{ ...passed(name, `${tilde(host, file.file)} parses.`), isDetail: true as const }]
        : [];
  });
  const skills = scanSkills(context).filter(({ name }) => isAsked(name));
  const unknown = names
    .filter((name) => select(name).length === 0 && !skills.some((skill) => skill.name === name))
    .map((name) =>
      toCheckLine(name, fault('error', 'unknown-server', 'no client has a server of this name.', 'See: mcprig list')),
    );
  const memory = isAsked('memory') && inventory.entries.some(startsMemory) ? await checkMemory(host) : [];
  const checks = [
    manifest.checks,
    machineFileChecks(context, isAsked),
    names.length === 0 ? await machineChecks(context, inventory) : [],
    fileChecks,
    await entryChecks(context, entries, loaded),
    await receiptChecks(context, isAsked),
    checkoutChecks(context, isAsked),
    (await skillChecks(context, skills)).map((check) => (names.length > 0 ? { ...check, isDetail: undefined } : check)),
    unknown,
    await manifestChecks(
      context,
      loaded,
      ({ mcpServers = {} }) => names.length === 0 || Object.keys(mcpServers).some(isAsked),
    ),
    memory.map(
      (check): CheckLine => ({ ...check, fix: check.fix ?? null, ...(check.status !== 'ok' && { code: 'memory' }) }),
    ),
  ];
  return { checks: checks.flat(), entries, loaded };
}

/** What `migrate` would repair. */
export async function migrationChecks(context: Context, { entries, loaded }: Diagnosis): Promise<CheckLine[]> {
  const findings = await findAll(context, entries, loaded && { loaded, isNamed: false });
  return openFindings(context, findings.value).map((finding) => {
    const issues = ownIssues(finding);
    const detail = issues.map(({ message }) => message).join(' ');
    return toCheckLine(
      `${finding.label}: drift`,
      fault('warn', issues[0]?.code as Code, detail, `Run: mcprig migrate apply --id ${finding.id}`),
    );
  });
}

async function entryChecks(context: Context, entries: Entry[], loaded: Loaded | undefined): Promise<CheckLine[]> {
  const drifts = await findDrift(context);
  const checks: CheckLine[] = [];
  for (const entry of entries) {
    const name = entryLabel(context, entry);
    // A third-party manifest does not apply to user-scope entries.
    const isNearby = isVisibleHere(context, entry) && (entry.scope !== 'user' || !loaded?.origin);
    const declared =
      serverIn(entry.setup?.manifest, entry.name) ?? (isNearby ? serverIn(loaded?.manifest, entry.name) : undefined);
    const step = drifts.get(entry.key)?.step;
    const faults = await findFaults(context, entry, { declared, step });
    if (faults.length === 0 && step && writes(step) && !entry.spec?.disabled)
      faults.push(fault('warn', 'out-of-date', 'it no longer matches its manifest.', 'Run: mcprig setup --all'));
    const clean = entry.spec?.disabled
      ? toCheckLine(name, note('skip', 'switched-off', 'it is switched off.'))
      : passed(name, 'no problem found.');
    checks.push(
      ...aboutEntry(context, entry, faults.length > 0 ? faults.map((each) => toCheckLine(name, each)) : [clean]),
    );
  }
  return checks;
}

/** What mcprig wrote and is now missing; and hooks, rules and allowed tools that were edited. */
async function receiptChecks(context: Context, isAsked: (name: string | undefined) => boolean): Promise<CheckLine[]> {
  const { host } = context;
  return [...(await findDrift(context)).values()].flatMap((drift) => {
    const { receipt, setup, step } = drift;
    const isMissing = step.action === 'add';
    const isEdited = isHandEdited(drift) && findOwningServer(receipt) !== receipt.name;
    if (
      (!isMissing && !isEdited) ||
      kinds[receipt.kind].auxiliary ||
      !isAsked(receipt.kind === 'skill' ? receipt.name.split('/')[0] : findOwningServer(receipt))
    )
      return [];
    const put = `"${setupLabel(host, setup)}" put it into ${tilde(host, receipt.place.file)}, and it`;
    const found = isMissing
      ? fault('error', 'missing-entry', `${put} is missing.`, 'Run: mcprig setup --all')
      : fault('warn', 'edited', `${put} was edited by hand.`, 'To put it back, run: mcprig doctor --fix');
    return [toCheckLine(driftLabel(drift), found)];
  });
}

/** A plugin's servers and hooks run from mcprig's copy of its commit. */
function checkoutChecks({ host, state }: Context, isAsked: (name: string | undefined) => boolean): CheckLine[] {
  return state.setups.flatMap((setup) => {
    const edited =
      setup.git &&
      [setup.name, ...serverNames(setup)].some(isAsked) &&
      findEditedFile(setup.origin as string, setup.folder);
    return edited
      ? [
          toCheckLine(
            setupLabel(host, setup),
            fault(
              'warn',
              'edited',
              `${tilde(host, edited)} differs from its commit.`,
              'Run: mcprig setup --all --force',
            ),
          ),
        ]
      : [];
  });
}

/** Runs the `checks` of every applied manifest, and of the project's manifest. */
async function manifestChecks(
  context: Context,
  loaded: Loaded | undefined,
  isRelevant: (manifest: Manifest) => boolean,
): Promise<CheckLine[]> {
  const checked = context.state.setups.filter(
    (setup) => setup.manifest.checks && context.exists(setup.project ?? context.host.home),
  );
  const remembered = (await Promise.all(checked.map((setup) => requestAgain(context, setup).catch(() => [])))).flat();
  const nearest = (loaded?.manifest.checks && attempt(() => requestsFor(context, loaded).value)) || [];
  const due = [...remembered, ...nearest]
    .filter(({ setup }) => isRelevant(setup.manifest))
    .flatMap((request) => request.checks.map((check) => ({ check, request })));
  return Promise.all(
    uniqueBy(due, ({ check, request }) => JSON.stringify([check, check.file && request.setup.project])).map(
      async ({ check, request }) => {
        const { setup } = request;
        if (!isTrusted(context, request) && attempt(() => accessesOutsideProject(context, setup, check)) !== false) {
          const message = `it was not run, since you have not agreed to ${tilde(context.host, setup.source as string)}.`;
          return toCheckLine(check.name, {
            ...note('skip', 'needs-consent', message),
            fix: 'Read the manifest, then add --yes.',
          });
        }
        const result = await checkResult(context, setup, check);
        return result ? toCheckLine(check.name, result) : passed(check.name, 'it is there.');
      },
    ),
  );
}

function startsMemory({ spec }: Entry): boolean {
  const argv = spec?.launch.transport === 'stdio' ? decodeLaunch(spec.launch).argv : [];
  const at = ownCommandAt(argv, 'memory');
  return at !== -1 && argv[at + 1] === 'serve';
}
