import path from 'node:path';
import { clients } from '../clients/registry.ts';
import { equal, groupBy, unique } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { usageFailure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { isSelected } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { findOwningServer, trackedIn } from '../kinds/registry.ts';
import { rulesName } from '../kinds/rules.ts';
import type { Manifest } from '../manifest/schema.ts';
import type { ServerChange } from '../plan/changes.ts';
import { receiptsFor } from '../plan/lock-file.ts';
import { isMachineServer } from '../resolve/declaration.ts';
import { declaredRequest } from '../resolve/machine.ts';
import { onlyServers } from '../resolve/part.ts';
import { requestAgain } from '../resolve/remembered.ts';
import { forClients } from '../resolve/resolve.ts';
import type { Detected, SetupRequest } from '../resolve/setup-request.ts';
import { secretNames } from '../secrets/literals.ts';
import { loadManifestFile } from '../sources/load.ts';
import { isForClient, isPersonal, localFilePath, serverFor } from '../sources/overrides.ts';
import { isFolderSource } from '../sources/provenance.ts';
import { serverIn, setupsById } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { listOwnerClients } from '../store/state.ts';
import type { ServerEdit } from './choices.ts';
import { layerEdit, refuseLostSecrets, withChoices, withRename } from './choices.ts';
import { transformEntries } from './entry.ts';
import { canFilter, cannotFilter } from './entry-tools.ts';
import { editLayers } from './layers.ts';
import { manifestClaims, readManifestText } from './manifest-text.ts';
import type { Owned } from './transform.ts';
import { touchedVariables } from './transform.ts';

// Transforms servers that setups own: edits their manifest, then applies the setups again for those servers.

/** The manifest file of a setup. For personal overrides, that is the team's manifest in the same folder. */
export function manifestFile({ source }: Setup): string | undefined {
  if (!source || !path.isAbsolute(source) || isFolderSource(source)) return undefined;
  return isPersonal({ source }) ? path.join(source, '../mcprig.json') : source;
}

/** For setups that were made from one manifest. `renamed` are all the entries that the run renames. */
export async function transformManifest(
  context: Context,
  owned: Owned[],
  renamed: Entry[],
): Promise<{ setups: (SetupRequest | Detected)[]; changes: ServerChange[]; diagnostics: Diagnostic[] }> {
  const bySetup = [...groupBy(owned, ({ setup }) => setup.id).values()];
  const { setup: first } = owned[0] as Owned;
  const file = manifestFile(first);
  const files =
    file && context.exists(file) ? [file, ...[localFilePath(file) ?? []].flat().filter(context.exists)] : [];
  const originals = await Promise.all(files.map((each) => readManifestText(context, each)));
  const made = await Promise.all(
    bySetup.map(async (own) => ({ own, current: await currentRequest(context, (own[0] as Owned).setup) })),
  );
  const diagnostics: Diagnostic[] = [];
  const edits = [...groupBy(owned, ({ name }) => name)].map(([name, same]) => {
    const versions = Object.assign({}, ...same.map(({ transform }) => transform.versions));
    const edit = layerEdit(
      context,
      name,
      { ...same[0]?.transform, versions },
      made.map(({ current }) => current.setup),
    );
    const unfiltered = same.flatMap(({ entries }) =>
      entries.filter((entry) => edit.tools && !canFilter(context, entry, edit.tools)),
    );
    diagnostics.push(...unfiltered.map(cannotFilter));
    return {
      ...edit,
      unfiltered: unfiltered.map(({ client }) => client.id),
      clients: narrowedClients(context, same, edit),
      offIn: listOffClients(context, (made[0] as (typeof made)[number]).current.setup, edit),
    };
  });
  const views = unique(bySetup.map(([each]) => each?.setup.scope === 'project')).map((isShared) =>
    isShared ? undefined : context.host.platform,
  );
  const edit = (texts: string[]): string[] =>
    edits.reduce((now, each) => editLayers(now, each, views, tilde(context.host, file ?? '')), texts);
  const texts = new Map(edit(originals).map((text, at) => [files[at] as string, text]));
  const edited = edits.map((own) => own.rename ?? own.name);
  const claims = [...texts].flatMap(([each, text], at) => manifestClaims(each, originals[at] as string, text, edited));

  const setups: (SetupRequest | Detected)[] = [];
  const changes: ServerChange[] = [{ id: first.id, claims }];
  for (const { own, current } of made) {
    const stored = current.before;
    const before = stored && own.reduce(withRename, stored);
    const editValue = (manifest: Manifest): Manifest => JSON.parse(edit([JSON.stringify(manifest)])[0] as string);
    const next =
      files.length > 0
        ? await reloadRequest(context, before ?? current.setup, texts, before !== undefined)
        : editStoredSetup(context, { ...current, before }, own, editValue);
    const request = own.reduce((each, selection) => withChoices(context, each, selection, current.setup, edits), next);
    const names = own.flatMap(({ name, transform }) => [name, transform.rename ?? name]);
    const whole = { ...request, before: stored };
    const narrowed =
      isSeparable(current.setup, request.setup, own) && (stored ?? !isMachineServer(current.setup))
        ? onlyServers(request, names, stored)
        : whole;
    // A client that an edit leaves out cannot make it fail.
    const served = servedClients(context, current.setup, own).filter((id) =>
      edits.some((each) => each.clients?.includes(id) ?? true),
    );
    // A server that was disabled from the start, or that could not be set up, has no entry yet.
    const hasNoEntries = own.some(({ name, entries, transform }) => {
      const parts = Object.entries(serverIn(current.setup.manifest, name)?.clients ?? {});
      const lacks = parts.some(([id, part]) => part !== false && part.disabled && !served.includes(id));
      return transform.enabled !== undefined && (entries.length === 0 || (transform.enabled && lacks));
    });
    setups.push(hasNoEntries ? { ...narrowed, hasFixedClients: true } : await withClients(context, narrowed, served));
    for (const selection of own)
      changes.push({ id: current.setup.id, claims: await entryClaims(context, selection, current.setup, renamed) });
  }
  for (const each of edits) refuseLostSecrets(each, setups);
  return { setups, changes, diagnostics };
}

/** For a setup with no manifest file: edits the stored setup, and its section of the machine's file. */
function editStoredSetup(
  context: Context,
  current: SetupRequest,
  own: Owned[],
  edit: (manifest: Manifest) => Manifest,
): SetupRequest {
  const { declaration, before } = current;
  const renamed = own.reduce(withRename, current.setup);
  const setup = { ...renamed, manifest: edit(current.setup.manifest) };
  if (!declaration) return { ...current, setup };
  const written = edit(declaration.written);
  if (!declaration.isReread) return { ...current, setup, declaration: { ...declaration, written, setup } };
  return { ...declaredRequest(context, setup.name as string, before, written), before };
}

/** The clients that `--client` limits an edit to, if others have the server too. */
function narrowedClients(
  context: Context,
  own: Owned[],
  { name, rename, secrets, unset, launch, disabled, values }: ServerEdit,
): string[] | undefined {
  const [{ setup, transform }] = own as [Owned];
  const having = own.flatMap((each) => clientsHaving(context, each.setup, name));
  if (transform.route || disabled !== undefined || having.every((id) => isSelected(context.options, id)))
    return undefined;
  const server = serverIn(setup.manifest, name) ?? {};
  const isOtherTransport = launch !== undefined && (launch.url === undefined) !== (server.url === undefined);
  const hasSecrets =
    secrets.length + Object.keys(values).length > 0 || unset.some((key) => secretNames(server).includes(key));
  if (rename === undefined && !hasSecrets && !isOtherTransport && !transform.versions && !transform.record)
    return having.filter((id) => isSelected(context.options, id));
  throw usageFailure(
    `"${name}" must have the same name, transport and secrets in all its clients.`,
    'Leave --client out.',
  );
}

/** For `enable` or `disable` with `--client`: the clients in which the server is off afterwards. */
function listOffClients(context: Context, setup: Setup, { name, disabled }: ServerEdit): string[] | undefined {
  const { options } = context;
  const server = serverIn(setup.manifest, name) ?? {};
  const isLimited = options.clients.length + options.skipClients.length > 0;
  if (disabled === undefined || !isLimited || !isMachineServer(setup) || (disabled && server.disabled))
    return undefined;
  return unique([...clientsHaving(context, setup, name), ...Object.keys(server.clients ?? {})]).filter(
    (id) => isForClient(server, id) && (isSelected(options, id) ? disabled : serverFor(server, id)?.disabled),
  );
}

function clientsHaving(context: Context, setup: Setup, name?: string): string[] {
  const receipts = [...receiptsFor(context, setup).values()].filter(
    (receipt) => name === undefined || findOwningServer(receipt) === name,
  );
  return listOwnerClients(receipts.flatMap(({ owners }) => owners.filter((owner) => owner.setup === setup.id)));
}

/** Targets a request at exactly these clients, without detecting the installed ones. */
export async function withClients(context: Context, request: SetupRequest, ids: string[]): Promise<Detected> {
  const chosen = clients.filter(({ id }) => ids.includes(id));
  return { ...forClients(request, chosen), tracked: await trackedIn(context, request.setup, chosen) };
}

/** The setup's request, with its manifest read again. In a fresh clone there is no stored setup yet. */
export async function currentRequest(context: Context, setup: Setup): Promise<SetupRequest> {
  const stored = setupsById(context.state).get(setup.id);
  if (!stored && setup.declared) return declaredRequest(context, setup.name as string, undefined);
  return { ...(await requestAgain(context, stored ?? setup)), before: stored };
}

/** The request that `setup` will make once the files hold these texts. */
async function reloadRequest(
  context: Context,
  setup: Setup,
  texts: Map<string, string>,
  isStored: boolean,
): Promise<SetupRequest> {
  const host = { ...context.host, cwd: setup.project ?? context.host.cwd };
  const loaded = await loadManifestFile(host, setup.source as string, { project: setup.origin, texts }, context.state);
  return { ...(await requestAgain(context, setup, loaded)), before: isStored ? setup : undefined };
}

/** Whether the change leaves the setup's hooks, settings and rules as they are. */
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
  const present = own
    .flatMap(({ entries }) => entries.map(({ client }) => client.id))
    .filter((id) => setup.manifest.clients?.includes(id) ?? true);
  return unique([...clientsHaving(context, setup), ...present]);
}

/** Changes made to the entries before the setup is applied: the rename, and removing variables added by hand. */
async function entryClaims(
  context: Context,
  { name, entries, transform }: Owned,
  current: Setup,
  renamed: Entry[],
): Promise<DirectClaim[]> {
  const declared = JSON.stringify(serverIn(current.manifest, name) ?? {});
  const unset = touchedVariables(transform).filter((key) => !declared.includes(JSON.stringify(key)));
  // Also remove the user's own filters, including those that predate the manifest's.
  const tools =
    transform.tools?.showsAll && transform.tools.deny.length + transform.tools.only.length === 0
      ? transform.tools
      : undefined;
  const { value } = await transformEntries(
    context,
    { name, entries, transform: { unset, rename: transform.rename, tools } },
    renamed,
  );
  // The setup's own claims start these entries, and store their secrets.
  return value.claims.flatMap((claim) => (claim.keeps ? [] : [{ ...claim, probe: undefined }]));
}
