import path from 'node:path';
import { clients } from '../clients/registry.ts';
import { equal, groupBy, unique } from '../formats/value.ts';
import { usageFailure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { isSelected } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { serverOf, trackedIn } from '../kinds/registry.ts';
import { rulesName } from '../kinds/rules.ts';
import type { ServerChange } from '../plan/changes.ts';
import { receiptsFor } from '../plan/lock-file.ts';
import { onlyServers } from '../resolve/part.ts';
import { requestAgain } from '../resolve/requests.ts';
import { forClients } from '../resolve/resolve.ts';
import type { Detected, SetupRequest } from '../resolve/setup-request.ts';
import { loadManifestFile } from '../sources/load.ts';
import { isPersonal, localFilePath } from '../sources/overrides.ts';
import { serverIn, setupLabel, setupsById } from '../store/setups.ts';
import type { ConfigFile, Receipt, Setup } from '../store/state.ts';
import { clientsOf } from '../store/state.ts';
import { layerEdit, refuseLostSecrets, withChoices, withRename } from './choices.ts';
import { transformEntries } from './entry.ts';
import { editLayers } from './layers.ts';
import type { Owned } from './transform.ts';
import { touchedVariables } from './transform.ts';

// A transform of servers that set-ups own: their manifest changes, and the set-ups are applied for those servers.

/** The file that a set-up was made from. One user's overrides belong to the team's manifest beside them. */
export function manifestFile({ source }: Setup): string | undefined {
  if (!source || !path.isAbsolute(source)) return undefined;
  return isPersonal({ source }) ? path.join(source, '../mcprig.json') : source;
}

/** For set-ups that were made from one manifest. `renamed` are all the entries that the run renames. */
export async function transformManifest(
  context: Context,
  owned: Owned[],
  renamed: Entry[],
): Promise<{ setups: Detected[]; changes: ServerChange[] }> {
  const bySetup = [...groupBy(owned, ({ setup }) => setup.id).values()];
  const { setup: first } = owned[0] as Owned;
  const file = manifestFile(first);
  const files =
    file && context.exists(file) ? [file, ...[localFilePath(file) ?? []].flat().filter(context.exists)] : [];
  const place = (each: string): ConfigFile => ({ file: each, format: 'whole', shared: true });
  const originals = await Promise.all(files.map(async (each) => (await context.open(place(each))).document.text));

  const made = await Promise.all(
    bySetup.map(async (own) => ({ own, current: await currentRequest(context, (own[0] as Owned).setup) })),
  );
  const edits = [...groupBy(owned, ({ name }) => name)].map(([name, same]) =>
    layerEdit(
      context,
      name,
      { ...same[0]?.transform, versions: Object.assign({}, ...same.map(({ transform }) => transform.versions)) },
      made.map(({ current }) => current.setup),
    ),
  );
  const views = unique(bySetup.map(([each]) => each?.setup.scope === 'project')).map((isShared) =>
    isShared ? undefined : context.host.platform,
  );
  const edit = (texts: string[]): string[] =>
    edits.reduce((now, each) => editLayers(now, each, views, tilde(context.host, file ?? '')), texts);
  const texts = new Map(edit(originals).map((text, at) => [files[at] as string, text]));
  const claims = [...texts].flatMap(([each, text], at): DirectClaim[] => {
    const name = `the manifest's ${edits.map((own) => own.rename ?? own.name).join(', ')}`;
    return text === originals[at]
      ? []
      : [{ kind: 'file', name, clients: [], place: place(each), path: ['text'], value: text.replaceAll('\r\n', '\n') }];
  });

  const setups: Detected[] = [];
  const changes: ServerChange[] = [{ id: first.id, claims }];
  for (const { own, current } of made) {
    const stored = current.before;
    const before = stored && own.reduce(withRename, stored);
    const next =
      files.length > 0
        ? await reloaded(context, before ?? current.setup, texts, before !== undefined)
        : {
            ...current,
            before,
            setup: {
              ...(before as Setup),
              manifest: JSON.parse(edit([JSON.stringify(current.setup.manifest)])[0] as string),
            },
          };
    const request = own.reduce((each, selection) => withChoices(context, each, selection, current.setup, edits), next);
    const names = own.flatMap(({ name, transform }) => [name, transform.rename ?? name]);
    const whole = { ...request, before: stored };
    setups.push(
      await withClients(
        context,
        isSeparable(current.setup, request.setup, own) ? onlyServers(request, names, stored) : whole,
        servedClients(context, current.setup, own),
      ),
    );
    for (const selection of own)
      changes.push({ id: current.setup.id, claims: await entryClaims(context, selection, current.setup, renamed) });
  }
  for (const each of edits) refuseLostSecrets(each, setups);
  return { setups, changes };
}

/** A set-up for these clients, with no detection. */
export async function withClients(context: Context, request: SetupRequest, ids: string[]): Promise<Detected> {
  const chosen = clients.filter(({ id }) => ids.includes(id));
  return { ...forClients(request, chosen), tracked: await trackedIn(context, request.setup, chosen) };
}

/** A set-up with its manifest read again. One of a fresh clone has no record yet. */
export async function currentRequest(context: Context, setup: Setup): Promise<SetupRequest> {
  const stored = setupsById(context.state).get(setup.id);
  return { ...(await requestAgain(context, stored ?? setup)), before: stored };
}

/** The request that `setup` will make once the files hold these texts. */
async function reloaded(
  context: Context,
  setup: Setup,
  texts: Map<string, string>,
  isStored: boolean,
): Promise<SetupRequest> {
  const host = { ...context.host, cwd: setup.project ?? context.host.cwd };
  const loaded = await loadManifestFile(host, setup.source as string, { project: setup.origin, texts }, context.state);
  return { ...(await requestAgain(context, setup, loaded)), before: isStored ? setup : undefined };
}

/** Whether the change leaves the set-up's hooks, settings and rules as they are. */
function isSeparable(current: Setup, next: Setup, own: Owned[]): boolean {
  const texts = [next.rules, ...Object.values(next.clientRules ?? {})].filter((text) => typeof text === 'string');
  const others = ({ manifest }: Setup): unknown[] => [manifest.hooks, manifest.settings];
  const isRenamed = own.some(({ transform }) => transform.rename !== undefined);
  // A rename that failed for a client has changed the manifest already, and has left all that client's parts behind.
  const isResumed = own.some(({ name }) => !serverIn(current.manifest, name));
  if (isResumed || texts.some((text) => text.includes('${snippet}'))) return false;
  return (
    !isRenamed ||
    (equal(others(current), others(next)) && (texts.length === 0 || rulesName(current) === rulesName(next)))
  );
}

function servedClients(context: Context, setup: Setup, own: Owned[]): string[] {
  const receipts = [...receiptsFor(context, setup).values()];
  const clientsIn = (some: Receipt[]): string[] =>
    clientsOf(some.flatMap(({ owners }) => owners.filter((owner) => owner.setup === setup.id)));
  for (const { name, transform } of own) {
    const having = clientsIn(receipts.filter((receipt) => serverOf(receipt) === name));
    if (!transform.route && having.some((id) => !isSelected(context.options, id)))
      throw usageFailure(
        `"${name}" is one server of the set-up "${setupLabel(context.host, setup)}", in all its clients.`,
        'Leave --client out. For a difference in one client, use "clients" in a manifest.',
      );
  }
  const present = own
    .flatMap(({ entries }) => entries.map(({ client }) => client.id))
    .filter((id) => setup.manifest.clients?.includes(id) ?? true);
  return unique([...clientsIn(receipts), ...present]);
}

/** What is done to the entries before the set-up is applied: the rename, and taking out variables that the user added by hand. */
async function entryClaims(
  context: Context,
  { name, entries, transform }: Owned,
  current: Setup,
  renamed: Entry[],
): Promise<DirectClaim[]> {
  const declared = JSON.stringify(serverIn(current.manifest, name) ?? {});
  const unset = touchedVariables(transform).filter((key) => !declared.includes(JSON.stringify(key)));
  const { value } = await transformEntries(
    context,
    { name, entries, transform: { unset, rename: transform.rename } },
    renamed,
  );
  // The set-up's own claims start these entries, and store their secrets.
  return value.claims.flatMap((claim) => (claim.keeps ? [] : [{ ...claim, probe: undefined }]));
}
