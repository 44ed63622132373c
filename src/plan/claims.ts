import type { Client } from '../clients/client.ts';
import { type Diagnostic, isDiagnostic, isError, note, type Staged, staged, toDiagnostic } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { Claim, Claimant } from '../kinds/kind.ts';
import { findOwningServer, kinds } from '../kinds/registry.ts';
import type { Resolved } from '../resolve/resolve.ts';
import { serverIn } from '../store/setups.ts';
import { receiptsFor } from './lock-file.ts';

/** Collects a setup's claims for all its clients. If one client fails, it gets an error and the others continue. */
export async function collectClaims(context: Context, resolved: Resolved): Promise<Staged<Claim[]>> {
  const { setup, servers, clients } = resolved;
  const claimant = { ...resolved, receipts: receiptsFor(context, setup) };
  const made: (Claim | Diagnostic)[][] = [];
  for (const client of clients) {
    made.push(
      await clientClaims(context, claimant, client).catch((error) => [
        toDiagnostic(error, { setup: setup.id, client: client.id }),
      ]),
    );
  }
  const { value: claims, diagnostics } = staged(made.flat());
  if (
    servers[0] &&
    !resolved.part &&
    claims.length === 0 &&
    clients.length > 0 &&
    !diagnostics.some(isError) &&
    setup.excluded.length === 0 &&
    !(servers[0].server.clients ?? servers[0].server.when) &&
    !diagnostics.some(({ code }) => code === 'switched-off')
  ) {
    const failure = new Failure(
      'no-client',
      `None of these clients can take the server "${servers[0].name}".`,
      'Use --client to choose a client that supports it.',
    );
    diagnostics.push(toDiagnostic(failure, { setup: setup.id }));
  }
  return { value: claims, diagnostics };
}

async function clientClaims(context: Context, resolved: Claimant, client: Client): Promise<(Claim | Diagnostic)[]> {
  let all: (Claim | Diagnostic)[] = [];
  for (const kind of Object.values(kinds)) {
    const own = (await kind.claims?.({ context, resolved, client, earlier: staged(all).value })) ?? [];
    const untracked = own.map((item) => {
      if (isDiagnostic(item) || !resolved.tracked.has(item.place.file)) return item;
      const message = `${item.kind} ${item.name}: git tracks ${tilde(context.host, item.place.file)}. Use --scope project to share it.`;
      return note('skip', 'tracked-file', message, client.id);
    });
    all = all.concat(untracked);
  }
  if (!resolved.guests?.includes(client.id)) return all;
  const isInvited = (claim: Claim): boolean | undefined =>
    serverIn(resolved.setup.manifest, findOwningServer(claim) ?? '')?.when?.client?.includes(client.id);
  return all.filter((item) => isDiagnostic(item) || isInvited(item));
}
