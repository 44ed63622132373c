import { compact, pickKeys, unique } from '../formats/value.ts';
import { inputsIn } from '../manifest/inputs.ts';
import { serverTables } from '../manifest/schema.ts';
import type { SetupChange } from '../store/journal.ts';
import type { Setup } from '../store/state.ts';
import type { SetupRequest } from './setup-request.ts';

// A command that names a server plans, probes and can fail only that server.

/** The request for only these servers. `stored` is the setup's record, where `request.before` has a rename applied. */
export function onlyServers(request: SetupRequest, servers: string[], stored: Setup | undefined): SetupRequest {
  const narrow = (setup: Setup): Setup => {
    const { name, scope, clients, inputs, downloads, customClients } = setup.manifest;
    const tables = serverTables.map((key) => [
      key,
      setup.manifest[key] && pickKeys<unknown>(setup.manifest[key], (each) => servers.includes(each)),
    ]);
    return {
      ...setup,
      manifest: compact({ name, scope, clients, inputs, downloads, customClients, ...Object.fromEntries(tables) }),
      rules: undefined,
      clientRules: undefined,
    };
  };
  const { setup, before } = request;
  return {
    ...request,
    setup: narrow(setup),
    before: before && narrow(before),
    checks: [],
    part: { servers, stored, rest: before },
  };
}

/** How a run changes a setup's record. The parts that were not in the run stay as the user last agreed to them. */
export function recordChange({ setup, before, part, isEnding }: SetupRequest): SetupChange {
  if (isEnding) return { id: setup.id, before };
  if (!part?.rest) return { id: setup.id, before: part ? part.stored : before, after: setup };
  const { servers, stored, rest } = part;
  const join = <Value>(
    old: Record<string, Value> | undefined,
    own: Record<string, Value> | undefined,
  ): Record<string, Value> | undefined =>
    (old ?? own) && {
      ...pickKeys(old ?? {}, (name) => !servers.includes(name) || Object.hasOwn(own ?? {}, name)),
      ...own,
    };
  const tables = serverTables.map((key) => [key, join<unknown>(rest.manifest[key], setup.manifest[key])]);
  const used = inputsIn(setup.manifest, setup.manifest.mcpServers);
  const inputs = (rest.manifest.inputs ?? setup.manifest.inputs) && {
    ...rest.manifest.inputs,
    ...setup.manifest.inputs,
  };
  const after: Setup = {
    ...setup,
    manifest: compact({ ...rest.manifest, ...Object.fromEntries(tables), inputs }),
    rules: rest.rules,
    clientRules: rest.clientRules,
    answers: (rest.answers ?? setup.answers) && { ...rest.answers, ...setup.answers },
    omitted:
      (rest.omitted ?? setup.omitted) &&
      unique([...(rest.omitted ?? []).filter((name) => !used.includes(name)), ...(setup.omitted ?? [])]),
    keys: join(rest.keys, setup.keys),
    via: join(rest.via, setup.via),
    probed: join(rest.probed, setup.probed),
    secretIds: join(rest.secretIds, setup.secretIds),
  };
  return { id: setup.id, before: stored, after };
}
