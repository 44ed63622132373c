import path from 'node:path';
import { joined } from '../host/diagnostic.ts';
import { Failure, usageFailure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { createContext } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { loadSkills } from '../kinds/skill.ts';
import type { Operation } from '../pipeline/operation.ts';
import { requestsFor } from '../resolve/requests.ts';
import type { Loaded } from '../sources/load.ts';
import { loadNearestManifest } from '../sources/load.ts';
import { serverNames } from '../store/setups.ts';
import { includedRequests } from './includes.ts';
import { setupOperation } from './setup.ts';

/** Adds skills and plugins. At project scope the team's manifest pins the commit, and each teammate gets a copy. */
export async function offersOperation(context: Context, all: Loaded[]): Promise<Operation> {
  const { host, options, state, project } = context;
  const isForTeam = options.scope === 'project' && all.every(({ git }) => git);
  const scoped = isForTeam ? createContext(host, { ...options, scope: 'local' }, state) : context;
  const { value, diagnostics } = joined(all.map((loaded) => requestsFor(scoped, loaded)));
  for (const { before, setup } of may(context, 'take-over') ? [] : value) {
    if (before && before.source !== setup.source)
      throw new Failure(
        'name-taken',
        `"${setup.name}" is set up already, from ${tilde(host, before.source ?? 'your own command')}.`,
        'Remove that one first, or replace it with --force.',
      );
  }
  const owners = new Map<string, string | undefined>();
  for (const request of value) {
    const { setup } = request;
    const skills = (await loadSkills(request, host)) ?? [];
    for (const thing of [
      `the name ${setup.name}`,
      ...serverNames(setup).map((name) => `the server ${name}`),
      ...skills.map(({ name }) => `the skill ${name}`),
    ]) {
      if (owners.has(thing))
        throw usageFailure(
          `${owners.get(thing)} and ${setup.name} both have ${thing}.`,
          'Choose one of them.',
          'name-taken',
        );
      owners.set(thing, setup.name);
    }
  }
  const file = isForTeam
    ? ((await loadNearestManifest(host, state))?.source ?? path.join(project as string, 'mcprig.json'))
    : undefined;
  const requests = value.map((request) =>
    file ? { ...request, setup: { ...request.setup, includedBy: { ...request.setup.includedBy, file } } } : request,
  );
  const included = joined(
    await Promise.all(
      all.map(async (loaded) => {
        const found = await includedRequests(scoped, {
          ...loaded,
          include: loaded.manifest.include ?? [],
          isWaiting: !options.yes,
          scope: requests[0]?.setup.scope,
        });
        return { ...found, value: found.value.requests };
      }),
    ),
  );
  const label = ['add', ...requests.map(({ setup }) => setup.name)].join(' ');
  return {
    ...setupOperation(context, [...requests, ...included.value], label),
    notes: [...diagnostics, ...included.diagnostics],
  };
}
