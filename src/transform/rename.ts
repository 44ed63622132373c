import path from 'node:path';
import type { Mention } from '../clients/client.ts';
import type { Tree } from '../formats/document.ts';
import type { Json } from '../formats/value.ts';
import { isMap, mapValues, unique, uniqueBy, valueAt, withValue } from '../formats/value.ts';
import { usageFailure } from '../host/failure.ts';
import { entryName, entryPath, findMainCheckout, lookIn, pathsIn, serverFile } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { receiptsByKey } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { knownProjects, scanClients } from '../inventory/scan.ts';
import { excludeLine } from '../kinds/exclude.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { entryClaim } from '../kinds/switch.ts';
import { readDelivery } from '../launch/remote.ts';
import type { Scope } from '../manifest/schema.ts';
import { scopes } from '../manifest/schema.ts';
import { receiptsFor } from '../plan/lock-file.ts';
import { serverIn, setupLabel, setupsById } from '../store/setups.ts';
import type { ConfigFile } from '../store/state.ts';
import type { MentionEdit, Renaming } from './mentions.ts';
import { mentionEdits } from './mentions.ts';

/** Renames an entry and every mention of it in its client's settings. The entry's own claim is first. */
export async function renameClaims(
  context: Context,
  entry: Entry,
  { name, value }: { name: string; value: Json },
  renamed: Entry[],
): Promise<[DirectClaim, ...DirectClaim[]]> {
  const { client, at } = entry;
  const own = entryName(client, name);
  const next = { ...entry, name, path: entryPath(client, entry.path.slice(0, -1) as string[], own) };
  const hasName = at.dialect.named || valueAt(value, ['name']) === entry.name;
  const bridged = readDelivery(entry.spec)?.via === 'bridge' ? withBridgeName(value, name) : value;
  const named = hasName ? (withValue(bridged, ['name'], own) as Json) : bridged;
  const staying = (await scanClients(context, [client])).entries.filter(
    ({ key }) => !renamed.some((each) => each.key === key),
  );
  const from = entryName(client, entry.name);
  const others = staying.map((each) => entryName(client, each.name));
  const renaming = { from, to: own, others, keepsOld: others.includes(from) };
  const mentions = await Promise.all(
    (client.mentions ?? []).map((mention) => mentionClaims(context, entry, mention, renaming)),
  );
  return [
    { ...entryClaim(context, next, named), renames: entry.path },
    entryClaim(context, entry, undefined),
    ...mentions.flat(),
  ];
}

/** The bridge finds its login by the name in its arguments. */
function withBridgeName(value: Json, name: string): Json {
  if (Array.isArray(value)) return value.map((word, at) => (value[at - 1] === '--name' ? name : word));
  return isMap(value) ? mapValues(value, (each) => withBridgeName(each, name)) : value;
}

async function mentionClaims(
  context: Context,
  entry: Entry,
  mention: Mention,
  renaming: Renaming,
): Promise<DirectClaim[]> {
  const { client, name } = entry;
  const claims: DirectClaim[] = [];
  for (const { file, scope, project } of await filesFor(context, entry, mention)) {
    const place = configFileFor(context, entry, file, mention);
    const { document } = await context.open(place);
    // Another project, or a teammate, may have a server of the old name.
    const isWider = mention.perProject
      ? false
      : scope === 'user'
        ? entry.scope !== 'user'
        : scope === 'project' && entry.scope !== 'project';
    for (const above of mention.perProject ? projectParts(context, entry, document) : [[]]) {
      const edits = mentionEdits(
        document,
        { ...mention, keys: [...above, ...mention.keys] },
        { ...renaming, keepsOld: renaming.keepsOld || isWider },
      );
      // One user's rename adds its rules to their own file for the project, where the client has one.
      const own =
        isWider &&
        scope === 'project' &&
        !mention.isPattern &&
        (mention.files.local?.(pathsIn(context, project)) as string | undefined);
      for (const { text, ...edit } of edits.filter((each) => !isWrittenBySetup(context, entry, file, each))) {
        const lines = own && !context.exists(own) ? excludeLine(project as string, own) : [];
        claims.push(
          { ...edit, kind: 'mention', name, clients: [client.id], place: own ? { ...place, file: own } : place },
          ...lines.map((line) => ({ ...line, clients: [client.id] })),
        );
      }
    }
  }
  return claims;
}

/** The settings files that apply to an entry: the user's and its project's, or at user scope every known project's. */
async function filesFor(
  context: Context,
  entry: Entry,
  { files }: Mention,
): Promise<{ file: string; scope: Scope; project?: string }[]> {
  const { client } = entry;
  const listed =
    client.localKeys &&
    (await lookIn(context)(client.files.user?.(pathsIn(context)) as string, 'json', client.localKeys('').slice(0, -1)));
  const projects = entry.project
    ? [entry.project]
    : unique([...knownProjects(context), ...Object.keys(listed ?? {}).map((key) => path.normalize(key))]);
  const all = scopes.flatMap((scope) =>
    (scope === 'user' ? [undefined] : projects).flatMap((project) =>
      [files[scope]?.(pathsIn(context, project)) ?? []].flat().map((file) => ({ file, scope, project })),
    ),
  );
  return uniqueBy(
    all.filter(({ file }) => context.exists(file)),
    ({ file }) => context.real(file),
  );
}

/** Reuses the write options of the client's server file, which must be the same for every change to that file. */
function configFileFor(context: Context, { client }: Entry, file: string, { format = 'json' }: Mention): ConfigFile {
  const user = serverFile(context, client, { scope: 'user' })?.place;
  return user?.file === file ? user : { file, format };
}

/** The key paths of the per-project sections of the user file that apply to the entry. */
function projectParts(context: Context, { client, project }: Entry, document: Tree): string[][] {
  const keysFor = client.localKeys as (checkout: string) => string[];
  const above = keysFor('').slice(0, -1);
  if (!project) return Object.keys(document.peek(above) ?? {}).map((key) => [...above, key]);
  const checkout = findMainCheckout(context, project);
  return (client.spellings?.(pathsIn(context, project), checkout) ?? [checkout]).map(keysFor);
}

/**
 * Whether a setup wrote this mention. The entry's own setup updates it from the manifest. Throws for an
 * unrelated setup, which would restore the old name.
 */
function isWrittenBySetup(context: Context, entry: Entry, file: string, { path: keys, text }: MentionEdit): boolean {
  const receipt = [...(entry.setup ? receiptsFor(context, entry.setup) : receiptsByKey(context)).values()].find(
    (each) =>
      each.kind !== 'server' &&
      each.place.file === file &&
      each.path[0] === keys[0] &&
      JSON.stringify([each.path, each.value, each.group]).includes(JSON.stringify(text)),
  );
  const owner = receipt && setupsById(context.state).get(receipt.owners[0]?.setup ?? '');
  if (!receipt || !owner || owner.id === entry.setup?.id || serverIn(owner.manifest, entry.name))
    return receipt !== undefined;
  throw usageFailure(
    `The manifest "${setupLabel(context.host, owner)}" has a ${receipt.kind} for "${text}", which would stop applying.`,
    'Change the name in that manifest and set it up again, then repeat this command.',
    'conflict',
  );
}
