import path from 'node:path';
import type { Client } from '../clients/client.ts';
import type { PathContext } from '../clients/paths.ts';
import { clientById } from '../clients/registry.ts';
import { unique } from '../formats/value.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { type Host, within } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { exists } from '../host/read.ts';
import { pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import type { Scope } from '../manifest/schema.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import type { Skill } from '../sources/skills.ts';
import { readTree } from '../sources/tree.ts';
import { clientsServed } from '../store/setups.ts';
import { fileTreeKind, heldClaims, treeClaims } from './file-tree.ts';
import type { Claim, Claimant, ClaimInput, Kind } from './kind.ts';

/** The files of a skill, in a folder that a client reads. */
export const skillKind: Kind = fileTreeKind('skill', {
  manifestKeys: ['skills'],
  files: (client, { scope }, at) =>
    skillFolders(client, scope, at).map((file) => ({ file, format: 'bytes', holds: () => true })),
  claims: skillClaims,
});

/** The folders in which a client looks for skills, the most widely read first. */
export function skillFolders({ skills }: Client, scope: Scope, at: PathContext): string[] {
  const folders = scope === 'user' ? skills?.user(at) : skills?.project.map((name) => at.root(name));
  return folders?.map((folder) => at.join(folder, 'skills')) ?? [];
}

/** Undefined if the files that a set-up was made from are gone; what it has written then stays as it is. */
export const loadSkills: (request: SetupRequest, host: Host) => Promise<Skill[] | undefined> = memoize(
  async ({ setup, before, carried }: SetupRequest, host: Host) => {
    const { folder, source, origin, manifest } = setup;
    const paths = manifest.skills ?? [];
    if (origin && !path.isAbsolute(origin))
      throw usageFailure(
        'A manifest at a URL cannot have skills.',
        'Download its folder, and set that up.',
        'unsupported',
      );
    const isGone = source
      ? !exists(source)
      : before !== undefined && paths.every((each) => !exists(path.resolve(folder, each)));
    return !carried && isGone
      ? undefined
      : (await import('../sources/skills.ts')).skillsIn(carried ?? readTree(host, folder, paths), paths, folder);
  },
  () => '',
);

async function skillClaims(input: ClaimInput): Promise<(Claim | Diagnostic)[]> {
  const { context, resolved, client } = input;
  const { setup } = resolved;
  if (!setup.manifest.skills?.length || setup.configFile) return [];
  const skills = await loadSkills(resolved, context.host);
  if (!skills) return heldClaims(resolved, 'skill', client.id);
  const parent = foldersFor(resolved, context).get(client.id);
  if (!parent)
    return [note('skip', 'unsupported', `skills: it has no known folder for them at ${setup.scope} scope.`, client.id)];
  // The manifest may name the very folder that the client reads.
  const sources = setup.manifest.skills.map((each) => context.real(path.resolve(setup.folder, each)));
  const copied = skills.filter(({ name }) => !sources.includes(context.real(path.join(parent, name))));
  return (
    await Promise.all(copied.map(({ name, files }) => treeClaims(input, 'skill', { name, parent, files })))
  ).flat();
}

/** By client id: its folder, of the fewest that reach them all. A client stays with the one that it has. */
const foldersFor = memoize(
  (claimant: Claimant, context: Context) => {
    const { setup, clients: chosen } = claimant;
    const at = pathsIn(context, setup.project);
    const all = unique([...chosen, ...clientsServed(context.state, setup.id).map(clientById)]);
    const choices = new Map(all.map((client) => [client.id, skillFolders(client, setup.scope, at)]));
    const assigned = new Map<string, string>();
    for (const [id, folders] of choices) {
      const file = heldClaims(claimant, 'skill', id)[0]?.place.file ?? '';
      const present = folders.find((folder) => within(folder, file));
      if (present) assigned.set(id, present);
    }
    const reach = (folder: string): number =>
      [...choices].filter(([id, folders]) => !assigned.has(id) && folders.includes(folder)).length;
    // Those with the least choice go first, since the others may then do with their folders.
    for (const [id, folders] of [...choices].sort(([, a], [, b]) => a.length - b.length)) {
      const shared = folders.find((folder) => [...assigned.values()].includes(folder));
      const best = assigned.get(id) ?? shared ?? folders.toSorted((a, b) => reach(b) - reach(a))[0];
      if (best) assigned.set(id, best);
    }
    return assigned;
  },
  () => '',
);
