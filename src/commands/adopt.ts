import type { Client } from '../clients/client.ts';
import { readEntry } from '../clients/read-entry.ts';
import { clients } from '../clients/registry.ts';
import type { ServerSpec } from '../clients/spec.ts';
import type { JsonMap } from '../formats/value.ts';
import { compact, isEmpty, unique } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { isError, note, staged } from '../host/diagnostic.ts';
import { exit } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import { isInstalled, serverFile } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { isSelected } from '../inventory/context.ts';
import { findFaults } from '../inventory/faults.ts';
import { readStoredSecrets } from '../inventory/fingerprint.ts';
import { isKeptOut } from '../inventory/kept-out.ts';
import type { Entry } from '../inventory/scan.ts';
import { isOff, scan, warnOfUnreadableFiles } from '../inventory/scan.ts';
import { pickEffectiveEntries } from '../inventory/select.ts';
import { readDelivery } from '../launch/remote.ts';
import type { Server } from '../manifest/schema.ts';
import type { Operation } from '../pipeline/operation.ts';
import { notAdoptedWarning } from '../pipeline/operation.ts';
import type { ServerChange } from '../plan/changes.ts';
import { hasPlaceholderShape } from '../resolve/declaration.ts';
import { interpretPart } from '../resolve/machine.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import { noSecrets, pickSecrets, withSecrets } from '../secrets/file.ts';
import { machineFilePath } from '../sources/machine-file.ts';
import { isExcluded, serverIn } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { findAll, openFindings } from '../transform/migrate/findings.ts';
import { planRepair } from '../transform/migrate/rules.ts';
import type { ExportedPart } from './export/entries.ts';
import { exportEntries } from './export/entries.ts';
import { findHandMade, findHandMadeSkills } from './hand-made.ts';
import { migrateOperation } from './migrate.ts';
import type { AdoptedSkill } from './own-skills.ts';
import { adoptSkill } from './own-skills.ts';

// Imports the servers that the user configured by hand into the machine's file.

/** One hand-made server that can be adopted. */
interface Candidate extends ExportedPart {
  name: string;
  /** Its entries that the manifest does not describe. They stay hand-made. */
  others: Entry[];
}

export interface Adoption {
  /** How many entries are missing, if every installed client were to get every one of these servers. */
  gaps: number;
  operation: (fillsGaps: boolean) => Promise<Operation>;
}

/**
 * Undefined if there is no hand-made server or skill. `context` must have no project, or that
 * project's rules would be mistaken for user-scope ones.
 */
export async function planAdoption(context: Context): Promise<Adoption | undefined> {
  const handMade = await findHandMade(context);
  const ownSkills = findHandMadeSkills(context);
  if (handMade.size + ownSkills.size === 0) return undefined;
  const skills = staged<AdoptedSkill>(
    (await Promise.all([...ownSkills].map(([name, copies]) => adoptSkill(context, name, copies)))).flat(),
  );
  const made: (Candidate | Diagnostic)[] = [];
  for (const [name, entries] of handMade) made.push(...(await examine(context, name, entries)));
  const { value: candidates, diagnostics } = staged<Candidate>(made);
  const inventory = await scan(context);
  const installed = clients.filter(
    (client) => !client.isCustom && isInstalled(context, client) && serverFile(context, client, { scope: 'user' }),
  );
  const gapsOf = ({ name, manifest }: Candidate): Client[] => {
    const { when } = serverIn(manifest, name) as Server;
    const lacks = (client: Client): boolean =>
      isSelected(context.options, client.id) &&
      !inventory.files.some((file) => file.client === client && file.failure) &&
      !handMade.get(name)?.some((entry) => entry.client === client) &&
      !isKeptOut(context, { ...(handMade.get(name)?.[0] as Entry), name }, client);
    return when ? [] : installed.filter(lacks);
  };
  const isOn = ({ name, manifest }: Candidate): boolean => !serverIn(manifest, name)?.disabled;
  const openGaps = candidates.filter(isOn).flatMap(gapsOf).length;

  const operation = async (fillsGaps: boolean): Promise<Operation> => {
    const requests = candidates
      .map((candidate) => {
        const gaps = gapsOf(candidate);
        const fills = fillsGaps && isOn(candidate);
        const having = [...candidate.entries.map(({ client }) => client), ...(fills ? gaps : [])];
        const leftOut = unique([...installed, ...candidate.others.map(({ client }) => client)]).filter(
          (client) => !having.includes(client),
        );
        return adoptionRequest(context, candidate, leftOut, fills ? [] : gaps);
      })
      .concat(skills.value.map(({ request }) => request));
    const repairs = await repairOthers(
      context,
      candidates.flatMap(({ others, entries }) => [...others, ...entries.filter(isOffInPlace)]),
    );
    const names = [
      ...candidates.map(({ name }) => name),
      ...skills.value.map(({ request }) => `the skill ${request.setup.name}`),
    ];
    const hasGaps = !fillsGaps && openGaps > 0;
    return {
      label: 'setup --adopt',
      desired: {
        setups: requests,
        changes: [...repairs, ...skills.value.map(({ change }) => change)],
        together: requests.map(({ setup }) => [setup.id]),
      },
      optional: Object.fromEntries([
        ...requests.map(({ setup }) => [setup.id, setup.name]),
        ...repairs.map(({ id, claims }) => [id, claims[0]?.name]),
      ]),
      preface:
        names.length > 0
          ? [`# adopts ${names.join(', ')} into ${tilde(context.host, machineFilePath(context.host))}`]
          : [],
      notes: [
        ...warnOfUnreadableFiles(inventory).map((each) => ({ ...each, exitCode: exit.differs })),
        ...diagnostics,
        ...skills.diagnostics,
      ],
      closingNotes: hasGaps ? [note('todo', 'next-step', 'To give every client every server, run: mcprig sync')] : [],
    };
  };
  return { gaps: openGaps, operation };
}

/** An entry that cannot start, even with its launcher repaired, is reported and left as it is. */
async function examine(context: Context, name: string, entries: Entry[]): Promise<(Candidate | Diagnostic)[]> {
  const made: (Entry | Diagnostic)[] = [];
  for (const entry of pickEffectiveEntries(entries)) {
    const { value } = await planRepair(context, entry, undefined, undefined);
    const launch = (readEntry(entry.at.dialect, value) as ServerSpec).launch;
    const repaired = { ...entry, name, value, spec: { ...(entry.spec as ServerSpec), launch } };
    const fault = isOff(entry) ? undefined : (await findFaults(context, repaired, {})).find(isError);
    made.push(fault ? notAdoptedWarning(name, fault.message, entry.client.id) : repaired);
  }
  const { value: alive, diagnostics } = staged<Entry>(made);
  const exported = staged<ExportedPart>(alive.length > 0 ? exportEntries(context, alive, { isExact: true }) : []);
  const candidates = exported.value.map((part) => ({
    ...part,
    name,
    others: entries.filter(({ client }) => !part.entries.some((entry) => entry.client === client)),
  }));
  return [...candidates, ...diagnostics, ...exported.diagnostics];
}

function adoptionRequest(
  context: Context,
  candidate: Candidate,
  leftOut: Client[],
  gaps: Client[],
  before?: Setup,
): SetupRequest {
  const { name, manifest, values, entries } = candidate;
  const own = serverIn(manifest, name) as Server;
  const none = own.when ? [] : leftOut.map(({ id }) => [id, false]);
  const server = {
    ...own,
    ...(hasPlaceholderShape(own) && { verbatim: true }),
    clients: { ...own.clients, ...Object.fromEntries(none) },
  };
  const request = interpretPart(context, name, before, { ...manifest, mcpServers: { [name]: server } });
  const commands = Object.assign({}, ...entries.map((entry) => readStoredSecrets(context, entry).commands));
  const stored = withSecrets(noSecrets, { values: pickSecrets({ values }, (key) => !commands[key]).values, commands });
  const allowHttp = entries.some(({ spec }) => readDelivery(spec)?.remote.url.startsWith('http:')) || undefined;
  return {
    ...request,
    setup: { ...request.setup, declared: undefined, allowHttp, adoption: { gaps: gaps.map(({ id }) => id) } },
    stored: isEmpty(values) ? undefined : { [name]: stored },
    isGiven: true,
    isAdopting: !before,
    hasFixedClients: true,
  };
}

/** Redefines a server in the machine's file to match one client's entry. The `joining` clients get it too. */
export async function settleConflict(
  context: Context,
  before: Setup,
  source: Entry,
  joining: Client[],
): Promise<(SetupRequest | Diagnostic)[]> {
  const { name } = source;
  const {
    value: [candidate],
    diagnostics,
  } = staged<Candidate>(await examine(context, name, [source]));
  if (!candidate) return diagnostics;
  const stays = (client: Client): boolean => client !== source.client && !joining.includes(client);
  const leftOut = clients.filter(
    (client) =>
      stays(client) &&
      (isExcluded(before, name, client.id) ||
        (!before.follows && !before.named.includes(client.id) && isInstalled(context, client))),
  );
  const { description, clients: parts = {} } = serverIn(before.manifest, name) as Server;
  const off = Object.entries(parts).flatMap(([id, part]) =>
    part !== false && part.disabled ? [[id, { disabled: true }]] : [],
  );
  const server = compact({
    ...(serverIn(candidate.manifest, name) as JsonMap),
    description,
    clients: Object.fromEntries(off),
  });
  const manifest = { ...candidate.manifest, mcpServers: { [name]: server } };
  const gaps = leftOut.filter(({ id }) => before.adoption?.gaps.includes(id));
  return [adoptionRequest(context, { ...candidate, manifest }, leftOut, gaps, before), ...diagnostics];
}

/** A disabled entry that stays in its client's file. Its setup does not write to it until it is enabled. */
function isOffInPlace({ spec, parked, at, switches = [] }: Entry): boolean {
  return spec?.disabled === true && !parked && (at.dialect.switchKey !== undefined || switches.length > 0);
}

/** An entry that stays hand-made, or off, still gets its launcher repaired and its secrets stored. */
async function repairOthers(context: Context, entries: Entry[]): Promise<ServerChange[]> {
  const working: Entry[] = [];
  for (const entry of entries) if (!(await findFaults(context, entry, {})).some(isError)) working.push(entry);
  if (working.length === 0) return [];
  const { value: findings } = await findAll(context, working, undefined);
  return (
    migrateOperation(
      context,
      openFindings(context, findings).filter((each) => each.entries.length > 0),
    ).desired.changes ?? []
  );
}
