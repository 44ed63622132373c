import path from 'node:path';
import type { Client } from '../clients/client.ts';
import type { PathContext } from '../clients/paths.ts';
import { clients } from '../clients/registry.ts';
import { groupBy, unique } from '../formats/value.ts';
import { memoize } from '../host/memo.ts';
import { exists, isLink, namesIn } from '../host/read.ts';
import type { Scope } from '../manifest/schema.ts';
import { setupsById } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { isInstalled, pathsIn } from './config-files.ts';
import type { Context } from './context.ts';
import { isSelected } from './context.ts';

/** A skill in a folder that clients read, whoever put it there. */
export interface FoundSkill {
  name: string;
  folder: string;
  scope: Scope;
  /** The installed clients that read it there. */
  clients: Client[];
  setup?: Setup;
}

/** The folders in which a client looks for skills, the most widely read first. */
export function skillFolders({ skills }: Client, scope: Scope, at: PathContext): string[] {
  const folders = scope === 'user' ? skills?.user(at) : skills?.project.map((name) => at.root(name));
  return folders?.map((folder) => at.join(folder, 'skills')) ?? [];
}

/** The skills of the selected clients: the user's, and those of the current project. */
export const scanSkills: (context: Context) => FoundSkill[] = memoize((context: Context) => {
  const { options, project, state } = context;
  const at = pathsIn(context, project);
  const readers = clients.filter(
    (client) =>
      client.skills &&
      isSelected(options, client.id) &&
      (options.clients.includes(client.id) || isInstalled(context, client)),
  );
  const owners = new Map(
    state.receipts
      .filter(({ kind, name }) => kind === 'skill' && /^[^/]+\/SKILL\.md$/.test(name))
      .map(({ place, owners: [owner] }) => [context.real(place.file), setupsById(state).get(owner?.setup ?? '')]),
  );
  const places = (project ? (['user', 'project'] as const) : (['user'] as const)).flatMap((scope) =>
    readers.flatMap((client) => skillFolders(client, scope, at).map((parent) => ({ parent, scope, client }))),
  );
  return [...groupBy(places, ({ parent }) => parent)]
    .flatMap(([parent, same]) =>
      namesIn(parent).flatMap((name): FoundSkill[] => {
        const folder = path.join(parent, name);
        const file = path.join(folder, 'SKILL.md');
        if (name.startsWith('.') || !(exists(file) || (isLink(folder) && !exists(folder)))) return [];
        const isItsSetup = (setup: Setup): boolean =>
          setup.source === context.real(file) ||
          (setup.adoption !== undefined && setup.manifest.name === name && same[0]?.scope === 'user');
        const setup = owners.get(context.real(file)) ?? state.setups.find(isItsSetup);
        return [
          {
            name,
            folder,
            scope: setup?.scope ?? (same[0]?.scope as Scope),
            clients: unique(same.map(({ client }) => client)),
            setup,
          },
        ];
      }),
    )
    .filter(({ scope }) => (options.scope ?? scope) === scope);
});

/** Whether a skill's folder is a link to one that no client reads, such as the user's working copy. Its files are never written or deleted. */
export function isExternalSkillLink(context: Context, folder: string): boolean {
  if (!isLink(folder)) return false;
  const at = pathsIn(context, context.project);
  const parents = clients.flatMap((client) => [
    ...skillFolders(client, 'user', at),
    ...(context.project ? skillFolders(client, 'project', at) : []),
  ]);
  return !parents.some((parent) => context.real(parent) === path.dirname(context.real(folder)));
}
