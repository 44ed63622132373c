import { mapValues, unique, uniqueBy } from '../formats/value.ts';
import type { Host } from '../host/host.ts';
import { dataInRunnerCache } from '../launch/package-data.ts';
import type { NamedPackage } from '../launch/packages.ts';
import { isPinned, packageIn, withVersion, withVersions } from '../launch/packages.ts';
import type { Server } from '../manifest/schema.ts';
import type { SetupRequest } from '../resolve/setup-request.ts';
import { serverFor } from '../sources/overrides.ts';
import { newestVersion } from '../sources/registry/packages.ts';
import { serverIn, serverNames } from '../store/setups.ts';

/** The packages that a manifest's server starts, in any client. */
export function packagesIn(server: Server = {}): NamedPackage[] {
  const forms = [server, ...Object.keys(server.clients ?? {}).flatMap((id) => serverFor(server, id) ?? [])];
  return uniqueBy(
    forms.flatMap(({ command = '', args = [] }) => packageIn([[command].flat()[0] as string, ...args]) ?? []),
    ({ word }) => word,
  );
}

/** The packages that npx or uvx looks up at each start, except those whose data in npx's cache pinning would lose. */
function unpinnedIn(host: Host, server: Server | undefined): NamedPackage[] {
  return packagesIn(server).filter(({ found }) => !isPinned(found) && dataInRunnerCache(host, found).length === 0);
}

/** The names of the servers that these setups would write with no exact version. */
export function unpinnedServers(host: Host, requests: SetupRequest[]): string[] {
  return unique(
    requests.flatMap(({ setup }) =>
      serverNames(setup).filter((name) => unpinnedIn(host, serverIn(setup.manifest, name)).length > 0),
    ),
  );
}

/** Pins each unpinned package in the request to the version that its runner would use now. */
export async function withPins<Request extends SetupRequest>(host: Host, request: Request): Promise<Request> {
  const { manifest } = request.setup;
  const mcpServers = { ...manifest.mcpServers };
  for (const [name, server] of Object.entries(mcpServers)) {
    const pins = new Map<string, string>();
    for (const each of unpinnedIn(host, server))
      pins.set(each.word, withVersion(each, await newestVersion(host, each.found, each.flags)));
    const pinned = <Part extends Pick<Server, 'args'>>(part: Part): Part =>
      part.args ? { ...part, args: withVersions(part.args, Object.fromEntries(pins)) } : part;
    mcpServers[name] = {
      ...pinned(server),
      ...(server.clients && { clients: mapValues(server.clients, (part) => part && pinned(part)) }),
    };
  }
  return { ...request, setup: { ...request.setup, manifest: { ...manifest, mcpServers } } };
}

/** The same setup with `"install": false` on each server that a runner starts. */
export function withoutInstalls(request: SetupRequest): SetupRequest {
  const { manifest } = request.setup;
  const mcpServers = mapValues(manifest.mcpServers ?? {}, (server) =>
    packagesIn(server).length > 0 ? { ...server, install: false } : server,
  );
  return { ...request, setup: { ...request.setup, manifest: { ...manifest, mcpServers } } };
}
