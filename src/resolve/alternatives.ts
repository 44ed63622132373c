import { clients } from '../clients/registry.ts';
import type { Json, JsonMap } from '../formats/value.ts';
import { compact, equal, isMap, mapValues, unique } from '../formats/value.ts';
import { attempt, usageFailure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import { listDownloads } from '../manifest/downloads.ts';
import { inputsIn } from '../manifest/inputs.ts';
import type { Server } from '../manifest/schema.ts';
import { expandFor } from '../manifest/variables.ts';
import { applies } from '../manifest/when.ts';
import { secretNames } from '../secrets/literals.ts';
import { serverFor } from '../sources/overrides.ts';
import type { Setup } from '../store/state.ts';
import { launcherFor } from './paths.ts';

// Turns a list of alternatives into one server, with an override for each client that uses a different one.

/** Chooses among each server's alternatives for this machine, based on the answers so far. */
export function withAlternativesChosen(context: Context, setup: Setup): Setup {
  const { mcpServers = {} } = setup.manifest;
  if (!Object.values(mcpServers).some(({ alternatives }) => alternatives)) return setup;
  const chosen = mapValues(mcpServers, (server, name) =>
    server.alternatives ? choose(context, setup, name, server) : server,
  );
  return { ...setup, manifest: { ...setup.manifest, mcpServers: chosen } };
}

function choose(context: Context, setup: Setup, name: string, server: Server): Server {
  const { host } = context;
  const { alternatives = [], disabled } = server;
  const possible = alternatives.filter(
    (each) => !each.disabled && applies(each.when, { platform: host.platform, setup }),
  );
  const isFound = ({ command }: Server): boolean =>
    command === undefined ||
    inputsIn(setup.manifest, command).length > 0 ||
    [command]
      .flat()
      .some((each) =>
        listDownloads(host, setup).some(({ folder }) => expandFor(host, setup, each).startsWith(folder)),
      ) ||
    attempt(() => launcherFor(context, setup, command)) !== undefined;
  const firstFor = (client: string): Server | undefined => {
    const own = possible.filter(({ when }) => when?.client?.includes(client) ?? true);
    return own.slice(0, -1).find(isFound) ?? own.at(-1);
  };
  const named = unique(possible.flatMap(({ when }) => when?.client ?? [])).map(
    (id) => [id, firstFor(id) as Server] as const,
  );
  const general = firstFor('');
  const inUse = unique([general ?? [], named.map(([, own]) => own)].flat());
  const base = inUse.toSorted((a, b) => secretNames(b).length - secretNames(a).length)[0];
  if (!base) return { ...(alternatives[0] as Server), disabled, when: { client: [] }, alternatives };
  if (
    inUse.some(
      (other) =>
        other !== base &&
        secretNames(other).length > 0 &&
        (!equal(secretNames(other), secretNames(base)) || !other.url !== !base.url),
    )
  )
    throw usageFailure(
      `The alternatives of "${name}" for different clients need different secrets.`,
      'Make them two servers, each with its own "when".',
      'invalid-manifest',
    );
  const others = [...(general && general !== base ? clients.map(({ id }) => [id, general] as const) : []), ...named];
  const parts = Object.entries(Object.fromEntries(others)).flatMap(([id, own]) =>
    own === base ? [] : [[id, buildClientOverride(base, serverFor(own, id))]],
  );
  const when = general ? undefined : { client: named.map(([id]) => id) };
  const own = parts.length > 0 ? { ...base.clients, ...Object.fromEntries(parts) } : base.clients;
  return compact({ ...(base as JsonMap), disabled, when, clients: own, alternatives });
}

/** The per-client override that turns `base` into `wanted`. */
function buildClientOverride(base: Server, wanted: Server | undefined): Json {
  const over = (old: Json | undefined, now: Json): Json =>
    isMap(old) && isMap(now)
      ? { ...mapValues(old, () => null), ...mapValues(now, (each, key) => over(old[key], each)) }
      : now;
  const launchOf = ({ when: _, clients: __, ...rest }: Server): Json => rest as Json;
  return wanted ? over(launchOf(base), launchOf(wanted)) : false;
}
