import path from 'node:path';
import type { Client } from '../clients/client.ts';
import { clients as allClients } from '../clients/registry.ts';
import { Failure } from '../host/failure.ts';
import { commonGitFolder } from '../host/git.ts';
import { tilde, within } from '../host/host.ts';
import { exists, realPath } from '../host/read.ts';
import type { Claim } from './claim.ts';
import type { Audience } from './detect.ts';
import { hookClaims } from './hook-claims.ts';
import { isInstalled } from './places.ts';
import type { Resolver } from './resolver.ts';
import { ruleClaims } from './rule-claims.ts';
import { attempt, note, type Run } from './run.ts';
import { type Named, permissionClaims, serverClaim } from './server-claims.ts';
import { isExcluded, serverNames } from './setups.ts';
import { renderPieces, snippetPieces } from './snippet.ts';
import type { Setup } from './state.ts';

/** The servers that a set-up wants running. */
export function activeServers(setup: Setup): Named[] {
  const names = serverNames(setup);
  const servers = Object.entries(setup.manifest.mcpServers ?? {}).map(([name, server]) => ({ name, server }));
  return servers.filter(({ name, server }) => names.includes(name) && !server.disabled);
}

/** All that a set-up asks of its clients. A client whose claims cannot be made becomes a problem. */
export async function claimsOf(resolver: Resolver, audience: Audience): Promise<Claim[]> {
  const { run, setup } = resolver;
  const servers = activeServers(setup);
  // Resolved first, so that a missing launcher is one error and not one for each client.
  for (const { command } of [...servers.map(({ server }) => server), ...(setup.manifest.hooks ?? [])]) {
    if (command) resolver.launcher(command);
  }
  const snippet = setup.rules?.includes('${snippet}')
    ? await renderPieces('json', snippetPieces(resolver, servers))
    : '';
  const rules = setup.rules?.replaceAll('${snippet}', () => snippet.trim()).trim();
  const readers = resolver.portable
    ? audience.clients
    : allClients.filter((client) => rules && client.rules?.firstOf && isInstalled(run.host, client));

  const claims: Claim[] = [];
  for (const client of audience.clients) {
    await attempt(run, { setup: setup.id, client: client.id }, async () => {
      const own = await serverClaims(resolver, client, servers);
      if (!setup.configFile) own.push(...hookClaims(resolver, client, hooksInClaude(run, setup, audience)));
      if (!setup.configFile && rules)
        own.push(...ruleClaims(resolver, client, rules, [...readers, ...audience.clients]));
      const untracked = own.filter((claim) => {
        if (!audience.tracked.has(claim.place.file)) return true;
        note(
          run,
          'skip',
          `${claim.kind} ${claim.name}: git tracks ${tilde(run.host, claim.place.file)}. Use --scope project to share it.`,
          client.id,
        );
        return false;
      });
      claims.push(...untracked, ...untracked.flatMap((claim) => excludeClaims(run, claim)));
    });
  }
  const unserved = servers.find(({ name }) => !claims.some((claim) => claim.kind === 'server' && claim.name === name));
  if (
    unserved &&
    claims.length === 0 &&
    audience.clients.length > 0 &&
    run.problems.length === 0 &&
    setup.excluded.length === 0
  ) {
    throw new Failure(
      `None of these clients can take the server "${unserved.name}".`,
      'Name a client that can with --client.',
    );
  }
  return claims;
}

async function serverClaims(resolver: Resolver, client: Client, servers: Named[]): Promise<Claim[]> {
  const claims: Claim[] = [];
  for (const named of servers.filter(({ name }) => !isExcluded(resolver.setup, name, client.id))) {
    const claim = await serverClaim(resolver, client, named);
    if (typeof claim === 'string') note(resolver.run, 'skip', `${named.name}: ${claim}.`, client.id);
    else claims.push(claim, ...permissionClaims(resolver, client, named, claim));
  }
  return claims;
}

/** Whether Claude Code has this set-up's hooks after the run, so that clients that also run them need none. */
function hooksInClaude(run: Run, setup: Setup, { clients, dropped }: Audience): boolean {
  const id = 'claude-code';
  const hasThem = run.state.receipts.some(
    (receipt) =>
      receipt.kind === 'hook' && receipt.owners.some((owner) => owner.setup === setup.id && owner.client === id),
  );
  return clients.some((client) => client.id === id) || (hasThem && !dropped.includes(id));
}

/** At local scope, a file that mcprig creates in the project is kept out of git. */
function excludeClaims(run: Run, { setup, place, owner }: Claim): Claim[] {
  const git = setup.scope === 'local' ? commonGitFolder(setup.project as string) : undefined;
  const relative = git && within(setup.project as string, place.file);
  if (!git || !relative || (exists(place.file) && !run.state.created[realPath(place.file)]?.file)) return [];
  const line = `/${relative.split(path.sep).join('/')}`;
  const exclude = { file: path.join(git, 'info', 'exclude'), format: 'lines', shared: true } as const;
  return [{ kind: 'exclude', name: line, owner, setup, place: exclude, path: [line], value: true }];
}
