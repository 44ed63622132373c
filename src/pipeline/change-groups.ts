import { clients as allClients } from '../clients/registry.ts';
import { groupBy, unique } from '../formats/value.ts';
import { oneLine } from '../formats/words.ts';
import { kinds } from '../kinds/registry.ts';
import type { KindName } from '../store/state.ts';
import type { Action, Step } from '../store/step.ts';

// Groups changes by server, rather than by client and file.

/** One step or change in one client. `client` is the client's name, or undefined if the change has no client. */
export interface PlacedChange extends Pick<Step, 'action' | 'kind' | 'name' | 'turns'> {
  client?: string;
}

/** Items that get the same change in the same clients. */
export interface ChangeGroup {
  verb: Action | 'off' | 'on';
  what: string;
  kind: KindName;
  clients: string[];
}

export function groupChanges(changes: PlacedChange[]): ChangeGroup[] {
  const inOrder = allClients.map(({ name }) => name);
  const things = [
    ...groupBy(
      changes.map((each) => ({
        ...each,
        kind: each.turns ? ('server' as const) : each.kind,
        verb: each.turns ?? each.action,
      })),
      ({ verb, kind, name }) => `${verb} ${kind} ${kinds[kind].isTree ? name.split('/')[0] : name}`,
    ).values(),
  ].map((same) => ({ same, clients: inOrder.filter((name) => same.some(({ client }) => client === name)) }));
  return [...groupBy(things, ({ same: [first], clients }) => `${first?.verb} ${first?.kind} ${clients}`).values()].map(
    (group) => {
      const all = group.flatMap(({ same }) => same);
      const { verb, kind } = all[0] as (typeof all)[number];
      return {
        verb,
        kind,
        what: oneLine(kinds[kind].label(unique(all.map(({ name }) => name)))),
        clients: group[0]?.clients ?? [],
      };
    },
  );
}
