import type { Client } from '../clients/client.ts';
import { type Diagnostic, note, type Staged } from '../host/diagnostic.ts';
import { exit, Failure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import type { Launcher } from '../launch/resolve.ts';
import { inputsIn, withoutArguments, withoutInputs } from '../manifest/inputs.ts';
import type { Hook, Server } from '../manifest/schema.ts';
import { applies } from '../manifest/when.ts';
import { isForClient, serverFor } from '../sources/overrides.ts';
import { isExcluded } from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { launcherFor, type Paths, pathsFor } from './paths.ts';
import { activeServers, type NamedServer, type ResolvedServer, resolveServer, withDisableHint } from './servers.ts';
import type { Detected, SetupRequest } from './setup-request.ts';

/** A setup with all that this machine adds to its manifest. Claims are made from this alone. */
export interface Resolved extends Detected {
  servers: ResolvedServer[];
  hooks: { hook: Hook; launcher: Launcher }[];
  paths: Paths;
  /** How an entry starts mcprig. */
  self: Launcher;
  /** The values that go into each server's secret file. */
  secretValues?: Map<string, Record<string, string>>;
  /** The folders of the installs that have failed in this run. */
  failedInstalls?: string[];
}

/** Finds the launchers, which the returned setup records, and fills in the paths. Starts nothing. */
export function resolveSetup(
  context: Context,
  detected: Detected,
  find: typeof launcherFor = launcherFor,
): Staged<Resolved> {
  const { setup } = detected;
  const launchers = { ...setup.launchers };
  const diagnostics: Diagnostic[] = [];
  const launcherOf = (command: string | string[]): Launcher => {
    const found = find(context, setup, command);
    if (found.key) launchers[found.key] = found.value;
    diagnostics.push(...found.diagnostics);
    return found.value;
  };
  for (const [name, { disabled }] of Object.entries(setup.manifest.mcpServers ?? {})) {
    if (disabled && !detected.part && !detected.isAdopting)
      diagnostics.push(note('info', 'switched-off', `${name} is disabled, so it is not started.`));
  }
  const resolve = (named: NamedServer): ResolvedServer => {
    const { command } = named.server;
    const launcher =
      command === undefined ? undefined : runWithDisableHint(setup, named.name, () => launcherOf(command));
    const resolved = resolveServer(context, setup, named, launcher);
    diagnostics.push(...resolved.diagnostics);
    return resolved.value;
  };
  const servers = activeServers(setup).map(({ name, server }) => {
    const forms = detected.forms?.get(name);
    const readers = detected.clients.filter(({ id }) => isForClient(server, id) && !isExcluded(setup, name, id));
    const variants = readers
      .filter(({ id }) => forms?.[id] ?? server.clients?.[id])
      .map(
        ({ id }) =>
          [
            id,
            resolve({ name, server: withoutInputs(forms?.[id] ?? (serverFor(server, id) as Server), setup) }),
          ] as const,
      );
    // The manifest's own form may need values that no client here does.
    const base = forms && variants.length === readers.length ? variants[0]?.[1] : undefined;
    return { ...(base ?? resolve({ name, server })), variants: Object.fromEntries(variants) };
  });
  const hooks = (setup.manifest.hooks ?? [])
    .filter(({ when }) => applies(when, { platform: context.host.platform, setup }))
    .map((hook) => ({
      hook: {
        ...hook,
        args:
          hook.args &&
          withoutArguments(hook.args, (arg) =>
            inputsIn(setup.manifest, arg).some((name) => setup.omitted?.includes(name)),
          ),
      },
      launcher: launcherOf(hook.command),
    }));
  const self = find(context, setup, 'mcprig').value;
  return {
    value: { ...detected, setup: { ...setup, launchers }, servers, hooks, paths: pathsFor(context.host, setup), self },
    diagnostics,
  };
}

/** Runs `lookUp`. If it fails, adds a hint on how to disable the server. */
export function runWithDisableHint<Result>(setup: Setup, name: string, lookUp: () => Result): Result {
  try {
    return lookUp();
  } catch (error) {
    throw error instanceof Failure && error.exitCode === exit.failed ? withDisableHint(setup, [name], error) : error;
  }
}

/** A request for exactly these clients, without detecting the installed ones. */
export function forClients(request: SetupRequest, clients: Client[]): Detected {
  return { ...request, clients, dropped: [], tracked: new Set(), takenFrom: [] };
}

/** The setup's servers, each in its form for this client. */
export function serversFor({ servers }: Pick<Resolved, 'servers'>, { id }: Client): ResolvedServer[] {
  return servers.map((server) => server.variants?.[id] ?? server);
}
