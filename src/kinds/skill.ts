import path from 'node:path';
import { clientById } from '../clients/registry.ts';
import { skillFolders } from '../clients/skills.ts';
import { asStoredOn, digestOf } from '../formats/content.ts';
import { read } from '../formats/path.ts';
import { type Json, unique } from '../formats/value.ts';
import { plural } from '../formats/words.ts';
import { type Diagnostic, difference, note } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { trackedFiles } from '../host/git.ts';
import { type Host, tilde, within } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { exists } from '../host/read.ts';
import { pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import type { Resolved } from '../resolve/resolve.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import type { Skill } from '../sources/skills.ts';
import { readTree } from '../sources/tree.ts';
import { clientsServed } from '../store/setups.ts';
import { type ConfigFile, keyOf, type Receipt, type Setup, sameOwner } from '../store/state.ts';
import type { Claim, ClaimInput, Found, Kind } from './kind.ts';
import { editsBetween } from './merge.ts';
import { receiptsFor } from './server-switching.ts';

/** One file of a skill, in a folder that a client reads. Its name is its path from that folder, and its value a digest. */
export const skillKind: Kind = {
  label(names) {
    const skills = unique(names.map((name) => name.split('/')[0]));
    return `${plural(names.length, 'file')} of the skill ${skills.join(', ')}`;
  },
  exclusive: true,
  isTree: true,
  claims: skillClaims,
  find(tree, { path, content }) {
    const before = read(tree, path) as string | undefined;
    const to = (after: Json | undefined): ReturnType<Found['set']> => ({
      path,
      edits: editsBetween(path, before, after),
    });
    return {
      value: before && digestOf(before),
      set: () => to(content),
      restore: (original, first) => to(original === undefined ? undefined : first?.edits[0]?.before),
    };
  },
};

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

async function skillClaims({ context, resolved, client }: ClaimInput): Promise<(Claim | Diagnostic)[]> {
  const { host, options } = context;
  const { setup } = resolved;
  if (!setup.manifest.skills?.length || setup.configFile) return [];
  const owner = { setup: setup.id, client: client.id };
  const skills = await loadSkills(resolved, host);
  if (!skills)
    return ownReceipts(context, setup, client.id).map((receipt) => ({ ...receipt, owner, setup, isHeld: true }));
  const folder = foldersFor(resolved, context).get(client.id);
  if (!folder)
    return [note('skip', 'unsupported', `skills: it has no known folder for them at ${setup.scope} scope.`, client.id)];

  const made: (Claim | Diagnostic)[] = [];
  for (const { name, files } of skills) {
    const claims = Object.entries(files).map(([file, given]): Claim => {
      const content = asStoredOn(host.platform, given);
      const place: ConfigFile = { file: path.join(folder, name, file), format: 'bytes' };
      return {
        kind: 'skill',
        name: `${name}/${file}`,
        owner,
        setup,
        place,
        path: ['text'],
        value: digestOf(content),
        content,
      };
    });
    // The manifest may name the very folder that the client reads.
    if (
      setup.manifest.skills.some(
        (each) => context.real(path.resolve(setup.folder, each)) === context.real(path.join(folder, name)),
      )
    )
      continue;
    const foreign: Claim[] = [];
    for (const claim of options.force ? [] : claims) {
      const isUnknown = context.exists(claim.place.file) && !receiptsFor(context, setup).has(keyOf(context, claim));
      if (!isUnknown || (await context.open(claim.place)).document.text === claim.content) continue;
      // A team's manifest wins over a committed file, which git keeps.
      const isCommitted =
        setup.scope === 'project' && (await trackedFiles(host, setup.project as string, [claim.place.file])).size > 0;
      if (!isCommitted) foreign.push(claim);
    }
    const message = `${tilde(host, foreign[0]?.place.file ?? '')} is your own, so the skill ${name} is left as it is. To replace it, add --force.`;
    const kept = ownReceipts(context, setup, client.id).filter((receipt) => receipt.name.startsWith(`${name}/`));
    made.push(
      ...(foreign.length === 0
        ? claims
        : [
            difference('name-taken', message, client.id),
            ...kept.map((receipt): Claim => ({ ...receipt, owner, setup, isHeld: true })),
          ]),
    );
  }
  return made;
}

function ownReceipts(context: Context, setup: Setup, client: string): Receipt[] {
  const owner = { setup: setup.id, client };
  return [...receiptsFor(context, setup).values()].filter(
    ({ kind, owners }) => kind === 'skill' && owners.some((each) => sameOwner(each, owner)),
  );
}

/** By client id: its folder, of the fewest that reach them all. A client stays with the one that it has. */
const foldersFor = memoize(
  ({ setup, clients: chosen }: Resolved, context: Context) => {
    const at = pathsIn(context, setup.project);
    const all = unique([...chosen, ...clientsServed(context.state, setup.id).map(clientById)]);
    const choices = new Map(all.map((client) => [client.id, skillFolders(client, setup.scope, at)]));
    const assigned = new Map<string, string>();
    for (const [id, folders] of choices) {
      const file = ownReceipts(context, setup, id)[0]?.place.file ?? '';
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
