import path from 'node:path';
import type { Json } from '../formats/value.ts';
import { isEmpty } from '../formats/value.ts';
import type { Staged } from '../host/diagnostic.ts';
import { note, staged, toDiagnostic } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import { hasOtherParts } from '../manifest/parts.ts';
import type { Operation } from '../pipeline/operation.ts';
import { endingRequest, machineManifest, machineRequests } from '../resolve/machine.ts';
import { requestsFor } from '../resolve/requests.ts';
import type { Ask, SetupRequest } from '../resolve/setup-request.ts';
import { isTrusted } from '../resolve/trust.ts';
import type { Loaded } from '../sources/load.ts';
import { isMachineFile, machineFilePath } from '../sources/machine-file.ts';
import { setupLabel } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import type { Requested } from './includes.ts';
import { includedRequests, rememberedRequest } from './includes.ts';
import { setupOperation } from './setup.ts';

// Decides which setups the `setup` command applies.

/** The setup requests for a manifest and everything that it includes. */
export async function manifestRequests(context: Context, loaded: Loaded, ask?: Ask): Promise<Staged<Requested>> {
  const { host, options } = context;
  if (isMachineFile(host, loaded.source) && (options.scope ?? 'user') === 'user' && !options.configFile)
    return machineFileRequests(context);
  const { include = [], ...rest } = loaded.manifest;
  const isOnlyIncludes = include.length > 0 && isEmpty(rest.mcpServers as Json) && !hasOtherParts(rest);
  const own = isOnlyIncludes && !loaded.source ? { value: [], diagnostics: [] } : requestsFor(context, loaded);
  const isWaiting = !own.value.every((request) => isTrusted(context, request));
  const scope = own.value[0]?.setup.scope ?? options.scope;
  const included = await includedRequests(context, { ...loaded, include, isWaiting, scope }, ask);
  const dropped = endDroppedIncludes(
    context,
    included,
    ({ includedBy }) => loaded.source !== undefined && includedBy?.file === loaded.source,
  );
  return {
    value: { ...included.value, requests: [...dropped, ...own.value, ...included.value.requests] },
    diagnostics: [...own.diagnostics, ...included.diagnostics],
  };
}

/** Removes the setups that a manifest used to include. */
function endDroppedIncludes(
  { state }: Context,
  included: Staged<Requested>,
  wasIncluded: (setup: Setup) => boolean,
): SetupRequest[] {
  const kept = new Set([
    ...included.value.requests.map(({ setup }) => setup.id),
    ...included.diagnostics.map(({ subject }) => subject.setup),
  ]);
  return state.setups.filter((setup) => wasIncluded(setup) && !kept.has(setup.id)).map(endingRequest);
}

/** The machine's file, and every other setup that is remembered at the run's scope, with its manifest read again. */
export async function allRequests(context: Context): Promise<Staged<Requested>> {
  const { host, state, options } = context;
  const file =
    (options.scope ?? 'user') === 'user'
      ? await machineFileRequests(context).catch((error) => ({ value: undefined, diagnostics: [toDiagnostic(error)] }))
      : { value: undefined, diagnostics: [] };
  const { requests = [], packs = [] } = file.value ?? {};
  const handled = new Set([
    ...requests.map(({ setup }) => setup.id),
    ...file.diagnostics.map(({ subject }) => subject.setup),
  ]);
  const isDeletedWorktree = ({ repository, project = '' }: Setup): boolean =>
    repository !== undefined && context.exists(repository) && !context.exists(project);
  const isInBrokenFile = (setup: Setup): boolean =>
    !file.value && (setup.declared ?? isMachineFile(host, setup.source));
  const others = state.setups.filter(
    (setup) =>
      (options.scope ?? setup.scope) === setup.scope &&
      !handled.has(setup.id) &&
      !isDeletedWorktree(setup) &&
      !isInBrokenFile(setup),
  );
  const remembered = staged<SetupRequest>(await Promise.all(others.map((setup) => rememberedRequest(context, setup))));
  const diagnostics = [...file.diagnostics, ...remembered.diagnostics];
  if (requests.length + others.length + packs.length + diagnostics.length === 0)
    diagnostics.push(note('info', 'nothing-set-up', 'Nothing has been set up on this machine.'));
  return { value: { requests: [...requests, ...remembered.value], packs }, diagnostics };
}

async function machineFileRequests(context: Context): Promise<Staged<Requested>> {
  const manifest = machineManifest(context);
  if (!manifest) return { value: { requests: [], packs: [] }, diagnostics: [] };
  const { include = [] } = manifest;
  const own = machineRequests(context);
  const source = machineFilePath(context.host);
  const included = await includedRequests(context, { folder: path.dirname(source), source, include, isMachines: true });
  const dropped = endDroppedIncludes(
    context,
    included,
    (setup) => setup.included !== undefined && !isMachineFile(context.host, setup.source),
  );
  return {
    value: { ...included.value, requests: [...dropped, ...own.value, ...included.value.requests] },
    diagnostics: [...own.diagnostics, ...included.diagnostics],
  };
}

/** Applies the requested setups, after installing any packs that a manifest includes. */
export async function requestedOperation(
  context: Context,
  { requests, packs }: Requested,
  lostRuns?: string[],
): Promise<Operation> {
  const label = ['setup', ...requests.map(({ setup }) => setupLabel(context.host, setup))].join(' ');
  if (packs.length === 0) return setupOperation(context, requests, label, lostRuns);
  return (await import('./pack-install.ts')).includedPacksOperation(context, packs, requests, label);
}
