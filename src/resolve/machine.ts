import path from 'node:path';
import { clientById } from '../clients/registry.ts';
import type { Json } from '../formats/value.ts';
import { equal, isEmpty } from '../formats/value.ts';
import type { Diagnostic, Staged } from '../host/diagnostic.ts';
import { staged, toDiagnostic } from '../host/diagnostic.ts';
import type { Host } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { realPath } from '../host/read.ts';
import type { Context } from '../inventory/context.ts';
import { hasOtherParts, serverPart, withServers } from '../manifest/parts.ts';
import type { Manifest, Server } from '../manifest/schema.ts';
import { loadedFrom } from '../sources/load.ts';
import { isMachineFile, machineFilePath, readMachineFile } from '../sources/machine-file.ts';
import { serverIn, setupsAt } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { declareServer, isMachineServer } from './declaration.ts';
import { requestFor, requestFrom, storedRequest } from './requests.ts';
import type { SetupRequest } from './setup-request.ts';

// Turns the machine's file into setups. Each server is its own setup, so a failing server does not block the others.
// The file's hooks, rules, skills and settings together form one more setup.

const machineFile = memoize(({ host }: Context) => readMachineFile(host));

/** The machine's file as it is written, if there is one. */
export function machineManifest(context: Context): Manifest | undefined {
  return machineFile(context)?.manifest;
}

/** The requests for the machine's file, without its includes. Servers deleted from the file are removed. */
export function machineRequests(context: Context): Staged<SetupRequest[]> {
  const written = machineFile(context);
  if (!written) return { value: [], diagnostics: [] };
  const { manifest } = written;
  const records = setupsAt(context.state, { scope: 'user' });
  const byName = new Map(records.filter(isMachineServer).map((setup) => [setup.name, setup]));
  const whole = records.find(({ source }) => isMachineFile(context.host, source));
  const guarded = (id: string, request: () => SetupRequest): SetupRequest | Diagnostic => {
    try {
      return request();
    } catch (error) {
      return toDiagnostic(error, { setup: id });
    }
  };
  const servers = Object.keys(manifest.mcpServers ?? {})
    .filter((name) => !serverIn(whole?.manifest, name))
    .map((name) => guarded(byName.get(name)?.id ?? name, () => declaredRequest(context, name, byName.get(name))));
  const dropped = records.filter(({ declared, name = '' }) => declared && !serverIn(manifest, name));
  const hasOthers = whole !== undefined || hasOtherParts(manifest) || manifest.checks !== undefined;
  const others = hasOthers ? [guarded(whole?.id ?? 'machine', () => otherPartsRequest(context, whole))] : [];
  const { value, diagnostics } = staged<SetupRequest>([...dropped.map(endingRequest), ...servers, ...others]);
  return { value, diagnostics: [...written.diagnostics, ...value.flatMap((each) => each.diagnostics), ...diagnostics] };
}

/**
 * The request for one server of the machine's file. The stored record has more detail (such as which values were
 * answers), so it is reused while it matches the file. `part` is the server's section, if a command edited it.
 */
export function declaredRequest(
  context: Context,
  name: string,
  before: Setup | undefined,
  part?: Manifest,
): SetupRequest {
  const file = machineManifest(context) as Manifest;
  const written = part ?? serverPart(file, name);
  const isAsRecorded =
    before?.declared &&
    equal([before.manifest.clients, before.manifest.customClients], [file.clients, file.customClients]) &&
    !before.manifest.downloads &&
    isSamePart(written, declareServer(context.host, before, name));
  const request = isAsRecorded ? storedRequest(before) : interpretPart(context, name, before, written);
  // `--client` adds clients to a server that is already set up. For a new or changed server it only limits the run.
  const hasFixedClients = !isAsRecorded || before.adoption !== undefined;
  return { ...request, hasFixedClients, declaration: { written, setup: request.setup, isReread: !isAsRecorded } };
}

/** Servers may share an input, so only its name counts. */
function isSamePart(a: Manifest, b: Manifest): boolean {
  const [x, y] = [a, b].map(({ inputs = {}, ...rest }) => [rest, Object.keys(inputs).sort()]);
  return equal(x, y);
}

/** Reads a server's part of a manifest. The clients that it names become the setup's choices, as if flags had named them. */
export function interpretPart(context: Context, name: string, before: Setup | undefined, part: Manifest): SetupRequest {
  const { host } = context;
  const { when, registry, clients = {}, ...rest } = serverIn(part, name) as Server;
  const parts = Object.entries(clients).filter(([, override]) => override !== false);
  const server = { ...rest, ...(parts.length > 0 && { clients: Object.fromEntries(parts) }) };
  const { clients: listed, customClients, downloads } = machineManifest(context) ?? {};
  const isFetched = downloads?.some(({ to }) => JSON.stringify(server).includes(`Dir}/${to}`));
  const manifest = {
    ...part,
    ...(listed && { clients: listed }),
    ...(customClients && { customClients }),
    ...(isFetched && { downloads }),
    mcpServers: { [name]: server },
  };
  const loaded = loadedFrom(host, { manifest, style: 'manifest', diagnostics: [] }, machineFolder(host));
  const request = before ? requestFrom(context, before, loaded) : requestFor(context, loaded, name, { scope: 'user' });
  const read = request.setup;
  // A piped manifest's hooks and rules belong to its first server, and are not in the file.
  const others = before && hasOtherParts({ ...before.manifest, downloads: undefined }) ? before : undefined;
  const { inputs: _, ...otherParts } = withServers(others?.manifest ?? {}, () => false);
  const setup: Setup = {
    ...read,
    name,
    declared: true,
    manifest: { ...otherParts, ...read.manifest },
    folder: others?.folder ?? loaded.folder,
    rules: others?.rules,
    clientRules: others?.clientRules,
    record: registry ? { name: registry.name, version: registry.version, way: registry.use } : before?.record,
    via: undefined,
    follows: when?.client === undefined,
    named: when?.client?.map((id) => clientById(id).id) ?? [],
    excluded: Object.keys(clients).flatMap((id) =>
      clients[id] === false ? [{ server: name, client: clientById(id).id }] : [],
    ),
  };
  return { ...request, setup };
}

/**
 * The request for the file's hooks, rules, skills and settings. If the file was once applied as an ordinary manifest,
 * the servers that it had then stay in this setup.
 */
export function otherPartsRequest(context: Context, before: Setup | undefined, edited?: Manifest): SetupRequest {
  const { host } = context;
  const { include: _, profiles: __, ...file } = edited ?? (machineManifest(context) as Manifest);
  const manifest = withServers(file, (name) => serverIn(before?.manifest, name) !== undefined);
  if (before && !hasOtherParts(manifest) && !manifest.checks && isEmpty(manifest.mcpServers as Json))
    return endingRequest(before);
  const folder = before?.folder ?? machineFolder(host);
  const loaded = {
    ...loadedFrom(host, { manifest, style: 'manifest', diagnostics: [] }, folder),
    source: before?.source ?? path.join(folder, 'mcprig.json'),
  };
  if (before) return requestFrom(context, before, loaded);
  const request = requestFor(context, loaded, manifest.name, { scope: 'user' });
  return { ...request, setup: { ...request.setup, follows: true } };
}

export function endingRequest(before: Setup): SetupRequest {
  const setup = {
    ...before,
    manifest: { name: before.manifest.name },
    rules: undefined,
    clientRules: undefined,
    origin: undefined,
  };
  return { ...storedRequest(before), setup, checks: [], isEnding: true };
}

function machineFolder(host: Host): string {
  return realPath(path.dirname(machineFilePath(host)));
}
