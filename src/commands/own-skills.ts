import path from 'node:path';
import type { Client } from '../clients/client.ts';
import type { FileTree } from '../formats/content.ts';
import { quotePosix } from '../formats/shell.ts';
import { equal, groupBy, unique } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { difference, note, toDiagnostic } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { folders } from '../host/folders.ts';
import { gitRoot } from '../host/git.ts';
import { tilde } from '../host/host.ts';
import { isLink } from '../host/read.ts';
import { pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { isSelected, receiptsByKey } from '../inventory/context.ts';
import type { FoundSkill } from '../inventory/skills.ts';
import { isExternalSkillLink, scanSkills, skillFolders } from '../inventory/skills.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import type { ServerChange } from '../plan/changes.ts';
import { requestAgain } from '../resolve/remembered.ts';
import { requestFor } from '../resolve/requests.ts';
import type { Detected, SetupRequest } from '../resolve/setup-request.ts';
import { loadedFrom } from '../sources/load.ts';
import { findOrigin } from '../sources/provenance.ts';
import { readTree } from '../sources/tree.ts';
import { clientsServed, serverNames } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { makeReceiptKey } from '../store/state.ts';
import { withClients } from '../transform/manifest.ts';
import { withAllClients } from './sync-source.ts';

// `sync`, `remove` and `setup --adopt` for skills, whoever installed them.

function readSkillFiles({ host, real }: Context, { folder }: FoundSkill): FileTree {
  return readTree(host, real(folder), ['.']);
}

function fileClaims(name: string, folder: string, files: FileTree, clients: string[], isKept: boolean): DirectClaim[] {
  return Object.entries(files).map(([file, content]) => ({
    kind: 'skill',
    name: `${name}/${file}`,
    clients,
    place: { file: path.join(folder, file), format: 'bytes' },
    path: ['text'],
    value: isKept ? content : undefined,
  }));
}

function replaceSkillClaims(
  name: string,
  folder: string,
  old: FileTree,
  files: FileTree,
  clients: string[],
): DirectClaim[] {
  const extra = Object.entries(old).filter(([file]) => files[file] === undefined);
  return [
    ...fileClaims(name, folder, Object.fromEntries(extra), clients, false),
    ...fileClaims(name, folder, files, clients, true),
  ];
}

function storedFolder({ host, real }: Context, name: string): string {
  return path.join(real(folders(host).config), 'skills', name);
}

/**
 * Removes the skill copies that no setup owns, and the links to them. For a link to
 * some other folder, only the link is removed.
 */
export function skillRemovals(context: Context, names: string[], ending: Setup[]): DirectClaim[] {
  const { options } = context;
  const all = scanSkills(withAllClients(context)).filter(({ name }) => names.includes(name));
  const chosen = all.filter(
    ({ name, clients, setup }) =>
      clients.some(({ id }) => isSelected(options, id)) &&
      (setup ? ending.includes(setup) : !ending.some((each) => each.name === name)),
  );
  return chosen.flatMap((skill): DirectClaim[] => {
    const { name, folder, setup } = skill;
    const clients = skill.clients.map(({ id }) => id);
    const isLinked = isLink(folder);
    const isWritten = receiptsByKey(context).has(
      makeReceiptKey(context, { place: { file: path.join(folder, 'SKILL.md'), format: 'bytes' }, path: ['text'] }),
    );
    if (setup && !(setup.adoption && (isLinked || !isWritten))) return [];
    const sharers = (
      isLinked ? [skill] : all.filter((other) => context.real(other.folder) === context.real(folder))
    ).flatMap((other) => other.clients);
    const other = sharers.find(({ id }) => !isSelected(options, id));
    if (other)
      throw usageFailure(
        `${other.name} reads the skill ${name} from ${tilde(context.host, folder)} too.`,
        'Name that client as well, or leave --client out.',
        'still-shared',
      );
    if (isLinked)
      return [
        {
          kind: 'link',
          name,
          clients,
          place: { file: path.dirname(folder), format: 'links' },
          path: [name],
          value: undefined,
        },
      ];
    return fileClaims(name, folder, readSkillFiles(context, skill), clients, false);
  });
}

/** Gives the target clients a skill, by adding them to its setup or by copying its files. */
export async function syncSkill(
  context: Context,
  name: string,
  targets: Client[],
  from: Client | undefined,
): Promise<(ServerChange | Detected | Diagnostic)[]> {
  const all = scanSkills(withAllClients(context)).filter(
    (skill) => skill.name === name && context.exists(skill.folder),
  );
  const sources = all.filter(({ clients }) => !from || clients.includes(from));
  const [source] = sources;
  if (!source) return [difference('not-copied', `${from?.name} has no skill ${name}.`)];
  const { setup, scope } = source;
  const files = readSkillFiles(context, source);
  if (sources.some((other) => other.scope === scope && !equal(readSkillFiles(context, other), files)))
    return [
      difference(
        'conflict',
        `The skill ${name} differs between ${sources.map(({ folder }) => tilde(context.host, folder)).join(' and ')}. Choose with --from CLIENT.`,
      ),
    ];
  const lacking = targets.filter((client) => !all.some(({ clients }) => clients.includes(client)));
  const foldersOf = (client: Client): string[] => skillFolders(client, scope, pathsIn(context, context.project));
  const able = lacking.filter((client) => foldersOf(client).length > 0);
  const skipped = lacking
    .filter((client) => !able.includes(client))
    .map(({ id }) => note('skip', 'unsupported', `${name}: it has no known folder for skills.`, id));
  const ids = able.map(({ id }) => id);
  // The copy that `setup --adopt` stored is updated from the client given with `--from`.
  const isAdopted = from !== undefined && setup?.folder === storedFolder(context, name);
  if (
    setup &&
    (ids.length > 0 || isAdopted) &&
    serverNames(setup).length === 0 &&
    setup.manifest.skills?.length === 1 &&
    !setup.manifest.hooks
  ) {
    const request = await requestAgain(context, setup);
    const extended = {
      ...request.setup,
      named: unique([...setup.named, ...ids]),
      skipped: setup.skipped.filter((id) => !ids.includes(id)),
    };
    const stored = isAdopted
      ? replaceSkillClaims(name, setup.folder, readTree(context.host, setup.folder, ['.']), files, [])
      : [];
    const served = isAdopted ? unique([...clientsServed(context.state, setup.id), ...ids]) : ids;
    return [
      await withClients(context, { ...request, setup: extended, ...(isAdopted && { carried: files }) }, served),
      { id: setup.id, claims: stored },
      ...skipped,
    ];
  }
  const parents = groupBy(
    able,
    (client) =>
      foldersOf(client).find((folder) => able.some((other) => other !== client && foldersOf(other)[0] === folder)) ??
      (foldersOf(client)[0] as string),
  );
  const differing = all.filter(
    (skill) =>
      skill.scope === scope &&
      !skill.setup &&
      skill.clients.some((client) => targets.includes(client)) &&
      !equal(readSkillFiles(context, skill), files),
  );
  const linked = differing.find(({ folder }) => isExternalSkillLink(context, folder));
  if (linked)
    return [
      difference(
        'conflict',
        `${tilde(context.host, linked.folder)} is a link to a folder of your own, which differs. Change that folder, or delete the link.`,
      ),
    ];
  if (lacking.length + differing.length > 0)
    (await import('../sources/skills.ts')).skillIn(files, '.', source.folder, {
      isForeign: true,
      isPublished: setup?.git !== undefined,
    });
  const claims = [
    ...[...parents].flatMap(([parent, own]) =>
      fileClaims(
        name,
        path.join(parent, name),
        files,
        own.map(({ id }) => id),
        true,
      ),
    ),
    ...differing.flatMap((skill) =>
      replaceSkillClaims(
        name,
        skill.folder,
        readSkillFiles(context, skill),
        files,
        skill.clients.map(({ id }) => id),
      ),
    ),
  ];
  return [{ id: `sync ${name}`, claims }, ...skipped];
}

/** A skill that is adopted into the machine's file. */
export interface AdoptedSkill {
  request: SetupRequest;
  /** Stores the skill's files next to the machine's file. A skill linked from the user's own folder stays there. */
  change: ServerChange;
}

export async function adoptSkill(
  context: Context,
  name: string,
  copies: FoundSkill[],
): Promise<(AdoptedSkill | Diagnostic)[]> {
  const { host } = context;
  const leftOut = (cause: string): Diagnostic =>
    difference('not-adopted', `The skill ${name} is left as it is: ${cause}`);
  const [{ skillIn }, { skillManifest }] = await Promise.all([
    import('../sources/skills.ts'),
    import('../sources/offers.ts'),
  ]);
  try {
    const first = copies[0] as FoundSkill;
    const files = readSkillFiles(context, first);
    if (copies.some((other) => !equal(readSkillFiles(context, other), files)))
      return [leftOut(`its copies differ. To make them alike, run: mcprig sync ${quotePosix(name)} --from CLIENT`)];
    const real = context.real(first.folder);
    const own = skillIn(files, '.', real, { isForeign: true }).name;
    if (own !== name) return [leftOut(`its SKILL.md calls it "${own}". Rename its folder to that.`)];
    const linked = copies.find((copy) => isExternalSkillLink(context, copy.folder));
    const folder = linked ? context.real(linked.folder) : storedFolder(context, name);
    const origin = gitRoot(host, folder) ?? findOrigin(host, folder);
    const loaded = { ...loadedFrom(host, skillManifest(name), folder, origin), source: path.join(folder, 'SKILL.md') };
    const request = requestFor(context, loaded, name, { scope: 'user' });
    const named = unique(copies.flatMap(({ clients }) => clients.map(({ id }) => id)));
    const setup = { ...request.setup, follows: false, named, adoption: { gaps: [] } };
    const claims = linked ? [] : fileClaims(name, folder, files, [], true);
    return [
      {
        request: { ...request, setup, carried: files, hasFixedClients: true, isAdopting: true },
        change: { id: setup.id, claims },
      },
    ];
  } catch (error) {
    return [leftOut(toDiagnostic(error).message)];
  }
}
