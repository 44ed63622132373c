import path from 'node:path';
import { clientById } from '../clients/registry.ts';
import { nearest } from '../formats/nearest.ts';
import { groupBy, unique } from '../formats/value.ts';
import { tilde } from '../host/host.ts';
import { exists, realPath } from '../host/read.ts';
import { secretPath } from '../launch/secret-file.ts';
import { clientsOf } from './decide.ts';
import { warnOfHookGaps } from './inert.ts';
import type { SetupChange } from './journal.ts';
import { buildPlan, decided, reconcile } from './plan.ts';
import { isSelected, note, type Run } from './run.ts';
import { currentProject, type Entry, entryKey, isVisibleHere, scan } from './scan.ts';
import { secretsId } from './server-claims.ts';
import { serverNames } from './setups.ts';
import { type Owner, type Receipt, type Setup, serverOf, setupLabel } from './state.ts';
import type { Step } from './step.ts';
import type { Work } from './work.ts';

/** A whole set-up, or some of its servers. */
interface Target {
  setup: Setup;
  servers?: string[];
}

/** Takes out the named set-ups and servers; with no names, all that mcprig set up outside project scope. `more` goes too, if all that can. */
export function removeWork(run: Run, names: string[] | 'all', label: string, more: Step[] = []): Work {
  const { options, state } = run;
  return {
    async plan() {
      const inScope = state.setups.filter((setup) =>
        options.scope ? setup.scope === options.scope : names !== 'all' || setup.scope !== 'project',
      );
      const targets = names === 'all' ? inScope.map((setup) => ({ setup })) : namedTargets(run, inScope, names);
      const strangers = names === 'all' ? [] : await unmanagedSteps(run, names, targets);
      const isReleased = (owner: Owner, receipt: Receipt): boolean =>
        isSelected(options, owner.client) &&
        targets.some(
          ({ setup, servers }: Target) =>
            setup.id === owner.setup && (!servers || servers.includes(serverOf(receipt) ?? '')),
        );
      const putBack = names === 'all' || !options.force;
      const plan = await buildPlan(run, label, () => [
        ...reconcile(run, {
          claims: [],
          putBack,
          ownerAfter: (owner, receipt) => (isReleased(owner, receipt) ? undefined : owner),
        }),
        ...strangers.map(decided),
        ...(run.problems.length === 0 ? more.map(decided) : []),
      ]);
      for (const { kind, name, clients, receipt, after, action } of plan.steps) {
        if (action === 'keep' && receipt?.after && kind !== 'exclude') {
          const sharers = clientsOf(receipt.after.owners).map((id) => clientById(id).name);
          note(
            run,
            'info',
            `The ${kind} "${name}" stays: ${sharers.join(', ')} still has it in the same file.`,
            clients[0],
          );
        }
        if (kind !== 'server' || !receipt?.before?.adopted || receipt.after || after === undefined) continue;
        note(
          run,
          'info',
          `"${name}" was there before mcprig, so it stays as it was then. To take that out too, run: mcprig remove ${name}`,
          clients[0],
        );
      }
      const stuck = [
        ...plan.steps.flatMap((step) => (step.action === 'edited' ? step.clients : [])),
        ...run.problems.flatMap(({ client }) => client ?? []),
      ];
      return { ...plan, setups: targets.map((target) => afterRemoval(run, target, stuck)) };
    },
    async advise({ setups }) {
      warnOfHookGaps(
        run,
        setups.map(({ id }) => id),
      );
      const ended = setups.flatMap(({ before, after }) => (before && !after ? [before] : []));
      const files = ended.flatMap((setup) =>
        serverNames(setup).map((name) => secretPath(run.host, secretsId(setup, name), setup.project)),
      );
      // It may be the only copy, and `undo` needs it.
      for (const file of files.filter(exists))
        note(run, 'info', `The stored secrets stay in ${tilde(run.host, file)}.`);
    },
  };
}

function namedTargets(run: Run, setups: Setup[], names: string[]): Target[] {
  const here = currentProject(run);
  const isNamed = (setup: Setup, name: string): boolean =>
    setup.name === name || setup.source === name || setup.source === realPath(path.resolve(run.host.cwd, name));
  // A project that is gone cannot be stood in, so its set-up is in reach from anywhere.
  const inReach = setups.filter(
    (setup) => setup.scope === 'user' || setup.project === here || !exists(setup.project as string),
  );
  return inReach.flatMap((setup): Target[] => {
    const servers = serverNames(setup).filter((name) => names.includes(name));
    const isWhole =
      names.some((name) => isNamed(setup, name)) ||
      (servers.length > 0 && servers.length === serverNames(setup).length);
    return isWhole ? [{ setup }] : servers.length > 0 ? [{ setup, servers }] : [];
  });
}

/** A name that no set-up has may be a server that someone else installed. */
async function unmanagedSteps(run: Run, names: string[], targets: Target[]): Promise<Step[]> {
  const { host, state } = run;
  const matched = targets.flatMap(({ setup }) => [setup.name, setup.source, ...serverNames(setup)]);
  const rest = names.filter(
    (name) => !matched.includes(name) && !matched.includes(realPath(path.resolve(host.cwd, name))),
  );
  if (rest.length === 0) return [];
  const { entries, files } = await scan(run);
  // The server may stand in a file that cannot be read, so its removal cannot be called done.
  for (const { client, failure } of files) if (failure) run.problems.push({ client: client.id, failure });
  const visible = entries.filter((entry) => isVisibleHere(run, entry) && !entry.receipt);
  for (const name of rest.filter((each) => !visible.some((entry) => entry.name === each))) {
    const elsewhere = state.setups.find((setup) => setup.name === name || serverNames(setup).includes(name));
    const meant = nearest(
      name,
      [...visible.map((entry) => entry.name), ...state.setups.flatMap(serverNames)].filter((other) => other !== name),
    );
    const hint = elsewhere?.project
      ? ` It is set up at ${elsewhere.scope} scope in ${tilde(host, elsewhere.project)}: run this there.`
      : meant
        ? ` Did you mean "${meant}"?`
        : '';
    note(run, 'warn', `There is no set-up or server "${name}" here.${hint}`);
  }
  return [
    ...groupBy(
      visible.filter((entry) => rest.includes(entry.name)),
      entryKey,
    ).values(),
  ].map((sharers) => {
    const { name, at, path: keys, value } = sharers[0] as Entry;
    const clients = sharers.map((entry) => entry.client.id);
    return {
      action: 'remove',
      kind: 'server',
      name,
      clients,
      place: at.place,
      path: keys,
      before: value,
      edits: [{ path: keys, before: value }],
    };
  });
}

/** `stuck` are the clients in which something had to stay. */
function afterRemoval(run: Run, { setup, servers }: Target, stuck: string[]): SetupChange {
  const { options, host, state } = run;
  const change = (after: Partial<Setup> | undefined): SetupChange => ({
    id: setup.id,
    before: setup,
    after: after && { ...setup, ...after },
  });
  const served = unique(
    state.receipts.flatMap((receipt) =>
      receipt.owners.filter((owner) => owner.setup === setup.id).map((owner) => owner.client),
    ),
  );
  const left = served.filter((id) => !isSelected(options, id) || stuck.includes(id));
  const leaving = unique([...options.clients, ...served]).filter((id) => !left.includes(id));
  if (!servers) {
    const isOver = left.length === 0 && (options.clients.length === 0 || !setup.follows);
    return change(isOver ? undefined : { skipped: unique([...setup.skipped, ...leaving]) });
  }
  const isEverywhere = options.clients.length + options.skipClients.length === 0;
  if (isEverywhere && setup.source) {
    note(
      run,
      'todo',
      `Take ${servers.join(', ')} out of the manifest of "${setupLabel(host, setup)}" too, or its next setup brings that back.`,
    );
    return change({});
  }
  const excluded = servers.flatMap((server) =>
    isEverywhere ? [{ server }] : leaving.map((client) => ({ server, client })),
  );
  return change({ excluded: [...setup.excluded, ...excluded] });
}
