import path from 'node:path';
import { clientById } from '../clients/registry.ts';
import { unique } from '../formats/value.ts';
import { type Diagnostic, difference, note } from '../host/diagnostic.ts';
import { type Host, tilde, within } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { isExternalSkillLink, skillFolders } from '../inventory/skills.ts';
import { readCopied } from '../manifest/parts.ts';
import type { Copied } from '../manifest/schema.ts';
import { applies } from '../manifest/when.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import { isForeignLayout } from '../sources/provenance.ts';
import type { Skill } from '../sources/skills.ts';
import { clientsServed } from '../store/setups.ts';
import { fileTreeKind, heldClaims, treeClaims, treeReader } from './file-tree.ts';
import type { Claim, Claimant, ClaimInput, Kind } from './kind.ts';

/** The files of a skill, in a folder that a client reads. */
export const skillKind: Kind = fileTreeKind('skill', {
  manifestKeys: ['skills'],
  files: (client, { scope }, at) =>
    skillFolders(client, scope, at).map((file) => ({ file, format: 'bytes', holds: () => true })),
  claims: skillClaims,
});

/** Undefined if the files that a setup was made from are gone; what it has written then stays as it is. */
export const loadSkills: (
  request: SetupRequest,
  host: Host,
) => Promise<(Skill & Exclude<Copied, string>)[] | undefined> = memoize(
  async (request: SetupRequest, host: Host) => {
    const { setup } = request;
    const items = (setup.manifest.skills ?? [])
      .map(readCopied)
      .filter(({ when }) => applies(when, { platform: host.platform, setup }));
    const paths = items.map((item) => item.path);
    const read = treeReader(host, request, paths);
    const rules = { isForeign: isForeignLayout(setup), isPublished: setup.git !== undefined };
    const skills = read && (await import('../sources/skills.ts')).skillsIn(read, paths, setup.folder, rules);
    return skills?.map((skill, at) => ({ ...skill, ...(items[at] as (typeof items)[number]) }));
  },
  () => '',
);

async function skillClaims(input: ClaimInput): Promise<(Claim | Diagnostic)[]> {
  const { context, resolved, client } = input;
  const { setup } = resolved;
  if (!setup.manifest.skills?.length || setup.configFile) return [];
  const skills = await loadSkills(resolved, context.host);
  if (!skills) return heldClaims(resolved, 'skill', client.id);
  const wanted = skills.filter(({ when }) => when?.client?.includes(client.id) ?? true);
  const parent = foldersFor(resolved, context, skills).get(client.id);
  if (wanted.length === 0) return [];
  if (!parent)
    return [note('skip', 'unsupported', `skills: it has no known skills folder at ${setup.scope} scope.`, client.id)];
  const used = [...foldersFor(resolved, context, skills).values()].map(context.real);
  const alsoIn = skillFolders(client, setup.scope, pathsIn(context, setup.project)).filter(
    (folder) => !used.includes(context.real(folder)),
  );
  // The manifest may name the very folder that the client reads.
  const copied = wanted.filter(
    (skill) => context.real(path.resolve(setup.folder, skill.path)) !== context.real(path.join(parent, skill.name)),
  );
  return (
    await Promise.all(
      copied.map((skill) =>
        isExternalSkillLink(context, path.join(parent, skill.name))
          ? [
              difference(
                'name-taken',
                `${tilde(context.host, path.join(parent, skill.name))} is a link to a folder of your own, so it is left as it is. To replace it, first delete that link.`,
                client.id,
              ),
            ]
          : treeClaims(input, 'skill', {
              ...skill,
              parent,
              alsoIn,
            }),
      ),
    )
  ).flat();
}

/**
 * Picks each client's skills folder, using few folders overall. A client keeps a folder that already has the skills.
 */
const foldersFor = memoize(
  (claimant: Claimant, context: Context, skills: Skill[]) => {
    const { setup, clients: chosen } = claimant;
    const at = pathsIn(context, setup.project);
    const all = unique([...chosen, ...clientsServed(context.state, setup.id).map(clientById)]);
    const choices = new Map(all.map((client) => [client.id, skillFolders(client, setup.scope, at)]));
    const assigned = new Map<string, string>();
    for (const [id, folders] of choices) {
      const file = heldClaims(claimant, 'skill', id)[0]?.place.file ?? '';
      const present =
        folders.find((folder) => within(folder, file)) ??
        folders.find((folder) => skills.some(({ name }) => context.exists(path.join(folder, name, 'SKILL.md'))));
      if (present) assigned.set(id, present);
    }
    const reach = (folder: string): number =>
      [...choices].filter(([id, folders]) => !assigned.has(id) && folders.includes(folder)).length;
    // Clients with the fewest options go first, since the others may be able to share their folders.
    for (const [id, folders] of [...choices].sort(([, a], [, b]) => a.length - b.length)) {
      const shared = folders.find((folder) => [...assigned.values()].includes(folder));
      const best = assigned.get(id) ?? shared ?? folders.toSorted((a, b) => reach(b) - reach(a))[0];
      if (best) assigned.set(id, best);
    }
    return assigned;
  },
  () => '',
);
