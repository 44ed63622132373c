import { clientById } from '../clients/registry.ts';
import { quotePosix } from '../formats/shell.ts';
import { groupBy, unique } from '../formats/value.ts';
import { type Diagnostic, difference, isError, note, type Staged, staged } from '../host/diagnostic.ts';
import { tilde, within } from '../host/host.ts';
import { type Context, isSelected } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { findOwningServer, kinds } from '../kinds/registry.ts';
import type { Manifest } from '../manifest/schema.ts';
import { isMachineServer } from '../resolve/declaration.ts';
import { isForeignLayout } from '../sources/provenance.ts';
import type { SetupChange } from '../store/journal.ts';
import {
  clientsServed,
  hasMoreThanServers,
  listSetupReceipts,
  setupLabel,
  setupsById,
  withoutClients,
} from '../store/setups.ts';
import { listOwnerClients, type Owner, type Receipt, type Setup } from '../store/state.ts';
import type { Step } from '../store/step.ts';
import { withLocks } from './lock.ts';
import type { Plan } from './plan.ts';
import { type DesiredState, planFor } from './reconcile.ts';

/** A whole setup, or some of its servers. */
export interface Removal {
  setup: Setup;
  servers?: Set<string>;
  /** Its manifest without those servers, if the run also removes them from the manifest file. */
  manifest?: Manifest;
}

/** What `remove` takes out. */
export interface Removals {
  setups: Removal[];
  /** Entries that no setup owns. */
  entries: DirectClaim[];
  /** Also remove entries that existed before mcprig. */
  dropsAdopted: boolean;
  /** The user named what to remove, so a server taken over by `setup --adopt` is deleted, not restored. */
  isNamed?: boolean;
  /** Servers of the machine's file that are not set up here. */
  unrecorded?: string[];
  /** The machine's file stays as it is, so that a later `setup` rebuilds everything. */
  keepsMachineFile?: boolean;
  keptOut?: string[];
  /** Claims that are made only if everything else can be removed. */
  whenWhole?: DirectClaim[];
}

export async function planRemoval(
  context: Context,
  label: string,
  wanted: Removals,
  earlier: Diagnostic[],
): Promise<Plan> {
  const { value: removals, diagnostics: unreachable } = staged<Removal>(
    wanted.setups.map((removal) => reportMissingProject(context, removal.setup) ?? removal),
  );
  const byId = new Map(removals.map((removal) => [removal.setup.id, removal]));
  const isReleased = (owner: Owner, receipt: Receipt): boolean => {
    const removal = byId.get(owner.setup);
    return (
      removal !== undefined &&
      isSelected(context.options, owner.client) &&
      (removal.servers?.has(findOwningServer(receipt) ?? '') ?? true)
    );
  };
  const desired: DesiredState = {
    ownerAfter: (owner, receipt) => (isReleased(owner, receipt) ? undefined : owner),
    dropsAdopted: ({ owners }) => wanted.dropsAdopted || owners.some(({ setup }) => byId.get(setup)?.manifest),
    discards: ({ owners }) => wanted.isNamed === true && owners.some(({ setup }) => byId.get(setup)?.setup.adoption),
    first: wanted.whenWhole,
    last: wanted.entries,
  };
  const setups = removals.map(({ setup }) => setup);
  const plan = await planFor(context, label, earlier, (errors) =>
    withLocks(context, setups, desired, { errors, create: false }),
  );
  const diagnostics = [...unreachable, ...plan.diagnostics, ...plan.steps.flatMap(reportKeptEntries)];
  if (wanted.whenWhole && !isWhole(plan, [...earlier, ...diagnostics]))
    return planRemoval(context, label, { ...wanted, whenWhole: undefined }, earlier);

  const failed = [...earlier, ...diagnostics].flatMap((each) => (isError(each) && each.subject.client) || []);
  const left = groupBy(
    plan.steps.flatMap(({ action, receipt }) => (action === 'edited' && receipt?.before?.owners) || []),
    ({ setup }) => setup,
  );
  const changes = removals.map((removal) =>
    afterRemoval(context, removal, [...failed, ...listOwnerClients(left.get(removal.setup.id) ?? [])]),
  );
  return {
    ...plan,
    setups: changes.map(({ value }) => value).filter(({ id }) => setupsById(context.state).has(id)),
    keptOut: wanted.keptOut,
    diagnostics: [...diagnostics, ...changes.flatMap((each) => each.diagnostics)],
  };
}

/** Whether a run does all that it was asked to. */
export function isWhole(plan: Plan, diagnostics: Diagnostic[]): boolean {
  return (
    ![...diagnostics, ...plan.diagnostics].some(({ exitCode }) => exitCode) &&
    !plan.steps.some(({ action }) => action === 'edited')
  );
}

/** Reports a missing project folder. It may only have moved, in which case its entries still exist. */
function reportMissingProject(context: Context, setup: Setup): Diagnostic | undefined {
  const { host, state, exists } = context;
  const { project } = setup;
  // A worktree's files are deleted with it.
  const isGone =
    project !== undefined &&
    !(setup.repository && exists(setup.repository)) &&
    !exists(project) &&
    listSetupReceipts(state, setup.id).some(({ place }) => within(project, place.file));
  if (!isGone || may(context, 'abandon')) return undefined;
  const message = `The project of "${setupLabel(host, setup)}", ${tilde(host, project)}, no longer exists.`;
  return difference(
    'project-gone',
    `${message} If it has moved, run this command there. If it was deleted, add --force.`,
  );
}

function reportKeptEntries({ kind, name, clients, receipt, after, action }: Step): Diagnostic[] {
  if (action === 'keep' && receipt?.after && !kinds[kind].auxiliary) {
    const sharers = listOwnerClients(receipt.after.owners).map((id) => clientById(id).name);
    return [
      note(
        'info',
        'still-shared',
        `The ${kind} "${name}" stays, since its file is shared with ${sharers.join(', ')}.`,
        clients[0],
      ),
    ];
  }
  if (findOwningServer({ kind, name }) !== name || !receipt?.before?.adopted || receipt.after || after === undefined)
    return [];
  const message = `"${name}" was there before mcprig, so its original entry is kept. To remove that too, run: mcprig remove ${quotePosix(name)}`;
  return [note('info', 'was-adopted', message, clients[0])];
}

/** How a removal changes a setup's record. `stuck` lists the clients where something could not be removed. */
function afterRemoval(
  { options, host, state }: Context,
  { setup, servers, manifest }: Removal,
  stuck: string[],
): Staged<SetupChange> {
  const change = (after: Partial<Setup> | undefined, ...diagnostics: Diagnostic[]): Staged<SetupChange> => ({
    value: { id: setup.id, before: setup, after: after && { ...setup, ...after } },
    diagnostics,
  });
  const served = clientsServed(state, setup.id);
  const left = served.filter((id) => !isSelected(options, id) || stuck.includes(id));
  const leaving = unique([...options.clients, ...served]).filter((id) => !left.includes(id));
  if (manifest) return change({ manifest });
  if (!servers) {
    const isOver = left.length === 0 && (options.clients.length === 0 || !setup.follows);
    if (!isOver && isMachineServer(setup) && !hasMoreThanServers(setup)) return change(withoutClients(setup, leaving));
    return change(isOver ? undefined : { skipped: unique([...setup.skipped, ...leaving]) });
  }
  const isEverywhere = options.clients.length + options.skipClients.length === 0;
  if (isEverywhere && setup.source && !isForeignLayout(setup)) {
    const message = `Also remove ${[...servers].join(', ')} from the manifest "${setupLabel(host, setup)}", or the next mcprig setup will undo this removal.`;
    return change({}, note('todo', 'still-in-manifest', message));
  }
  const excluded = [...servers].flatMap((server) =>
    isEverywhere ? [{ server }] : leaving.map((client) => ({ server, client })),
  );
  return change({ excluded: [...setup.excluded, ...excluded] });
}
