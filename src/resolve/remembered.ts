import path from 'node:path';
import { memoize } from '../host/memo.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { usesProject } from '../manifest/variables.ts';
import { pinnedAddress } from '../sources/git/address.ts';
import type { FetchPolicy } from '../sources/git/load.ts';
import type { Loaded } from '../sources/load.ts';
import { loadManifestFile } from '../sources/load.ts';
import { isMachineFile } from '../sources/machine-file.ts';
import { isPersonal } from '../sources/overrides.ts';
import { isFolderSource, PLUGIN_MARK } from '../sources/provenance.ts';
import { serverIn } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { declaredRequest, machineManifest, otherPartsRequest } from './machine.ts';
import { requestFrom, storedRequest } from './requests.ts';
import type { SetupRequest } from './setup-request.ts';

/** A remembered setup, with its manifest read again while that file exists. */
export async function requestAgain(context: Context, before: Setup, given?: Loaded): Promise<SetupRequest> {
  const { source, project, origin, declared, name = '' } = before;
  const machine = declared || isMachineFile(context.host, source) ? machineManifest(context) : undefined;
  if (machine && declared)
    return serverIn(machine, name) ? declaredRequest(context, name, before) : storedRequest(before);
  if (machine && before.scope === 'user') return otherPartsRequest(context, before, given?.written);
  if (before.git && !given) {
    const { loadGit } = await import('../sources/git/load.ts');
    return requestFrom(
      context,
      before,
      (await loadGit(context.host, pinnedAddress(before), fetchingFor(context)))[0] as Loaded,
    );
  }
  if (isFolderSource(source) && !given && context.exists(source?.split(PLUGIN_MARK)[0] as string))
    return requestFrom(
      context,
      before,
      await (await import('../sources/folder.ts')).loadFolderSource(context.host, source as string),
    );
  const isFile =
    source !== undefined &&
    path.isAbsolute(source) &&
    context.exists(isPersonal(before) ? path.join(source, '../mcprig.json') : source);
  const loaded = given ?? (isFile ? await reload(context, source, origin, project) : undefined);
  return loaded ? requestFrom(context, before, loaded) : storedRequest(before);
}

/** Reads each manifest once, or once per project if the path of its rules file uses `${project}`. */
async function reload(
  context: Context,
  source: string,
  origin: string | undefined,
  project: string | undefined,
): Promise<Loaded> {
  const load = (): Promise<Loaded> =>
    loadManifestFile({ ...context.host, cwd: project ?? context.host.cwd }, source, { project: origin }, context.state);
  const first = firstLoads(context).get(source);
  if (first) return usesProject(JSON.stringify((await first).manifest.rules ?? '')) ? load() : first;
  firstLoads(context).set(source, load());
  return firstLoads(context).get(source) as Promise<Loaded>;
}

const firstLoads = memoize((_: Context) => new Map<string, Promise<Loaded>>());

/** `--check` never fetches from the network. */
export function fetchingFor(context: Context): FetchPolicy {
  return { mayFetch: context.options.mode !== 'check', overwrites: may(context, 'overwrite') };
}
