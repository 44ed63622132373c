import path from 'node:path';
import { clientById } from '../clients/registry.ts';
import { nearest } from '../formats/nearest.ts';
import { quotePosix } from '../formats/shell.ts';
import { groupBy, unique } from '../formats/value.ts';
import { type Diagnostic, difference, isError, note, type Staged, staged, toDiagnostic } from '../host/diagnostic.ts';
import { repositoryOf } from '../host/git.ts';
import { tilde, within } from '../host/host.ts';
import { exists } from '../host/read.ts';
import { hookGaps } from '../inventory/activation.ts';
import { type Context, isSelected } from '../inventory/context.ts';
import { type Entry, isVisibleHere, scan } from '../inventory/scan.ts';
import { selectorOver, serversNamed } from '../inventory/select.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { kinds, serverOf } from '../kinds/registry.ts';
import { entryClaim } from '../kinds/switch.ts';
import type { Operation } from '../pipeline/operation.ts';
import { withLocks } from '../plan/lock.ts';
import { type DesiredState, planFor } from '../plan/reconcile.ts';
import { secretPath } from '../secrets/file.ts';
import type { SetupChange } from '../store/journal.ts';
import { clientsServed, receiptsOf, secretsId, serverNames, setupLabel } from '../store/setups.ts';
import { clientsOf, type Owner, type Receipt, type Setup } from '../store/state.ts';
import type { Step } from '../store/step.ts';

/** A whole set-up, or some of its servers. */
interface Removal {
  setup: Setup;
  servers?: Set<string>;
}

/**
 * Takes out the named set-ups and servers; or all that mcprig set up outside project scope. The `extra` claims are
 * made only when every client's removal can be planned.
 */
export function removeOperation(
  context: Context,
  names: string[] | 'all',
  label: string,
  extra: DirectClaim[] = [],
): Operation {
  const { host, options, state } = context;
  return {
    async plan(earlier) {
      const inScope = state.setups.filter((setup) =>
        options.scope ? setup.scope === options.scope : names !== 'all' || setup.scope !== 'project',
      );
      const asked: Removal[] =
        names === 'all' ? inScope.map((setup) => ({ setup })) : namedRemovals(context, inScope, names);
      const { value: removals, diagnostics: unreachable } = staged<Removal>(
        asked.map((removal) => outOfReach(context, removal.setup) ?? removal),
      );
      const unmanaged = await unmanagedEntries(context, names === 'all' ? [] : names, asked);
      const byId = new Map(removals.map((removal) => [removal.setup.id, removal]));
      const isReleased = (owner: Owner, receipt: Receipt): boolean => {
        const removal = byId.get(owner.setup);
        return (
          removal !== undefined &&
          isSelected(options, owner.client) &&
          (removal.servers?.has(serverOf(receipt) ?? '') ?? true)
        );
      };
      const plan = await planFor(context, label, [...earlier, ...unmanaged.diagnostics], (errors) => {
        const desired: DesiredState = {
          ownerAfter: (owner, receipt) => (isReleased(owner, receipt) ? undefined : owner),
          dropsAdopted: () => names !== 'all' && options.force,
          last: unmanaged.value,
          first: errors.length === 0 ? extra : [],
        };
        return withLocks(
          context,
          removals.map(({ setup }) => setup),
          desired,
          { errors, create: false },
        );
      });

      const diagnostics = [
        ...unreachable,
        ...unmanaged.diagnostics,
        ...plan.diagnostics,
        ...plan.steps.flatMap(whatStays),
      ];
      const failed = diagnostics.flatMap((each) => (isError(each) && each.subject.client) || []);
      const left = groupBy(
        plan.steps.flatMap(({ action, receipt }) => (action === 'edited' && receipt?.before?.owners) || []),
        ({ setup }) => setup,
      );
      const changes = removals.map((removal) =>
        afterRemoval(context, removal, [...failed, ...clientsOf(left.get(removal.setup.id) ?? [])]),
      );
      return {
        ...plan,
        setups: changes.map(({ value }) => value),
        diagnostics: [...diagnostics, ...changes.flatMap((each) => each.diagnostics)],
      };
    },
    async nextSteps({ setups }) {
      const ended = setups.flatMap(({ before, after }) => (before && !after ? [before] : []));
      const kept = ended.flatMap((setup) =>
        serverNames(setup).filter((name) => exists(secretPath(host, secretsId(setup, name), setup.project))),
      );
      return [
        ...hookGaps(
          host,
          setups.flatMap(({ after }) => (after?.manifest.hooks ? [after.id] : [])),
        ),
        // It may be the only copy, and `undo` needs it.
        ...kept.map((name) =>
          note(
            'info',
            'secrets-kept',
            `The stored secrets of ${name} are kept, for \`undo\`. To delete them, run: mcprig secret remove ${quotePosix(name)}`,
          ),
        ),
      ];
    },
  };
}

/** A project that is gone may have moved with its files, and then its entries cannot be called removed. */
function outOfReach({ host, state, options, exists }: Context, setup: Setup): Diagnostic | undefined {
  const { project } = setup;
  // A worktree's files are deleted with it.
  const isGone =
    project !== undefined &&
    !(setup.repository && exists(setup.repository)) &&
    !exists(project) &&
    receiptsOf(state, setup.id).some(({ place }) => within(project, place.file));
  if (!isGone || options.force) return undefined;
  const message = `The project of "${setupLabel(host, setup)}", ${tilde(host, project)}, is gone, and its files with it.`;
  return difference(
    'project-gone',
    `${message} If it has moved, run this command there. If it was deleted, add --force.`,
  );
}

function whatStays({ kind, name, clients, receipt, after, action }: Step): Diagnostic[] {
  if (action === 'keep' && receipt?.after && !kinds[kind].auxiliary) {
    const sharers = clientsOf(receipt.after.owners).map((id) => clientById(id).name);
    return [
      note(
        'info',
        'still-shared',
        `The ${kind} "${name}" stays: ${sharers.join(', ')} still has it in the same file.`,
        clients[0],
      ),
    ];
  }
  if (serverOf({ kind, name }) !== name || !receipt?.before?.adopted || receipt.after || after === undefined) return [];
  const message = `"${name}" was there before mcprig, so it stays as it was then. To take that out too, run: mcprig remove ${name}`;
  return [note('info', 'was-adopted', message, clients[0])];
}

function namedRemovals(context: Context, setups: Setup[], names: string[]): Removal[] {
  const asked = new Set(names);
  const asPaths = new Set(names.map((name) => context.real(path.resolve(context.host.cwd, name))));
  // A project that is gone cannot be stood in, so its set-up is in reach from anywhere.
  const repository = context.project && repositoryOf(context.project);
  const isShared = (setup: Setup): boolean =>
    setup.scope === 'local' && (setup.repository ?? setup.project) === repository;
  const inReach = setups.filter(
    (setup) =>
      setup.scope === 'user' ||
      isShared(setup) ||
      setup.project === context.project ||
      !context.exists(setup.project as string),
  );
  return inReach.flatMap((setup): Removal[] => {
    const { name = '', source = '' } = setup;
    const servers = serversNamed(context.state, setup, names);
    const isWhole =
      asked.has(name) ||
      asked.has(source) ||
      asPaths.has(source) ||
      (isShared(setup) && asPaths.has(source.replace(setup.project as string, () => context.project as string))) ||
      (servers.length > 0 && servers.length === serverNames(setup).length);
    return isWhole ? [{ setup }] : servers.length > 0 ? [{ setup, servers: new Set(servers) }] : [];
  });
}

/** A name that no set-up has may be a server that someone else installed. */
async function unmanagedEntries(
  context: Context,
  names: string[],
  removals: Removal[],
): Promise<Staged<DirectClaim[]>> {
  const matched = new Set(removals.flatMap(({ setup }) => [setup.name, setup.source, ...serverNames(setup)]));
  const rest = new Set(
    names.filter(
      (name) =>
        !matched.has(name) &&
        !matched.has(context.real(path.resolve(context.host.cwd, name))) &&
        !removals.some(({ setup }) => serversNamed(context.state, setup, [name]).length > 0),
    ),
  );
  if (rest.size === 0) return { value: [], diagnostics: [] };
  const { entries, files } = await scan(context);
  const visible = entries.filter((entry) => isVisibleHere(context, entry) && !entry.receipt);
  const { select, servers } = selectorOver(visible);
  const claims = [...groupBy(unique([...rest].flatMap(select)), ({ key }) => key).values()].map(
    (sharers): DirectClaim => {
      return {
        ...entryClaim(context, sharers[0] as Entry, undefined),
        clients: sharers.map(({ client }) => client.id),
      };
    },
  );
  const diagnostics = [
    // The server may stand in a file that cannot be read, so its removal cannot be called done.
    ...files.flatMap(({ client, failure }) => (failure ? [toDiagnostic(failure, { client: client.id })] : [])),
    ...[...rest]
      .filter((name) => select(name).length === 0)
      .map((name) => unknownName(context, name, [...servers.keys()])),
  ];
  return { value: claims, diagnostics };
}

function unknownName({ host, state }: Context, name: string, present: string[]): Diagnostic {
  const elsewhere = state.setups.find((setup) => setup.name === name || serverNames(setup).includes(name));
  const meant = nearest(
    name,
    unique([...present, ...state.setups.flatMap(serverNames)]).filter((other) => other !== name),
  );
  const where =
    elsewhere?.project &&
    ` It is set up at ${elsewhere.scope} scope in ${tilde(host, elsewhere.project)}: run this there.`;
  return note(
    'warn',
    'unknown-server',
    `There is no set-up or server "${name}" here.${where ?? (meant ? ` Did you mean "${meant}"?` : '')}`,
  );
}

/** What a set-up remembers of a removal. `stuck` are the clients in which something had to stay. */
function afterRemoval(
  { options, host, state }: Context,
  { setup, servers }: Removal,
  stuck: string[],
): Staged<SetupChange> {
  const change = (after: Partial<Setup> | undefined, ...diagnostics: Diagnostic[]): Staged<SetupChange> => ({
    value: { id: setup.id, before: setup, after: after && { ...setup, ...after } },
    diagnostics,
  });
  const served = clientsServed(state, setup.id);
  const left = served.filter((id) => !isSelected(options, id) || stuck.includes(id));
  const leaving = unique([...options.clients, ...served]).filter((id) => !left.includes(id));
  if (!servers) {
    const isOver = left.length === 0 && (options.clients.length === 0 || !setup.follows);
    return change(isOver ? undefined : { skipped: unique([...setup.skipped, ...leaving]) });
  }
  const isEverywhere = options.clients.length + options.skipClients.length === 0;
  if (isEverywhere && setup.source) {
    const message = `Take ${[...servers].join(', ')} out of the manifest of "${setupLabel(host, setup)}" too, or its next setup brings that back.`;
    return change({}, note('todo', 'still-in-manifest', message));
  }
  const excluded = [...servers].flatMap((server) =>
    isEverywhere ? [{ server }] : leaving.map((client) => ({ server, client })),
  );
  return change({ excluded: [...setup.excluded, ...excluded] });
}
