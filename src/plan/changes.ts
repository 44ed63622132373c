import { groupBy, uniqueBy } from '../formats/value.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { failedIn } from '../host/diagnostic.ts';
import type { Context } from '../inventory/context.ts';
import { receiptsByKey } from '../inventory/context.ts';
import type { Claim, DirectClaim } from '../kinds/kind.ts';
import { secretClaim } from '../kinds/secret.ts';
import type { SecretUpdate } from '../resolve/secrets.ts';
import type { SetupChange } from '../store/journal.ts';
import { hasMoreThanServers, listSetupReceipts, serverNames, setupsById } from '../store/setups.ts';
import { makeReceiptKey } from '../store/state.ts';

/** A change to one server that no manifest asks for. In each client it is applied completely or not at all. */
export interface ServerChange {
  /** The id that its errors are reported under: a setup's id, or any other name. */
  id: string;
  claims: DirectClaim[];
  /** Values that a setup owns, and that are written as its manifest wants them. */
  owned?: Claim[];
  secrets?: SecretUpdate[];
}

/** Drops the changes that have failed, and the claims for clients that have failed. */
export function liveChanges(changes: ServerChange[], diagnostics: Diagnostic[]): ServerChange[] {
  const hasFailed = failedIn(diagnostics);
  return changes.flatMap((change) => {
    const stands = (client?: string): boolean => !hasFailed({ setup: change.id, client });
    const claims = change.claims.filter(({ clients }) => clients.every(stands));
    const hasEntries = (list: DirectClaim[]): boolean => list.some(({ probe }) => probe);
    return stands() && hasEntries(claims) === hasEntries(change.claims) ? [{ ...change, claims }] : [];
  });
}

/** The claims of these changes. Secret files come first, since the entries need them. */
export function changeClaims(changes: ServerChange[]): DirectClaim[] {
  const secrets = changes.flatMap((change) => change.secrets ?? []).filter(({ needsStoring }) => needsStoring);
  return [...uniqueBy(secrets, ({ target }) => target).map(secretClaim), ...changes.flatMap(({ claims }) => claims)];
}

/** When a setup releases an entry, that server is excluded from that client. A setup left empty is removed. */
export function releasedSetups(context: Context, changes: ServerChange[]): SetupChange[] {
  const receipts = changes
    .flatMap(({ claims }) => claims.filter(({ releases, kind }) => releases && kind === 'server'))
    .flatMap((claim) => receiptsByKey(context).get(makeReceiptKey(context, claim)) ?? []);
  const released = receipts.flatMap(({ name, owners }) => owners.map((owner) => ({ ...owner, server: name })));
  return [...groupBy(released, ({ setup }) => setup)].flatMap(([id, own]) => {
    const before = setupsById(context.state).get(id);
    if (!before) return [];
    const staying = listSetupReceipts(context.state, id).filter(
      (receipt) => receipt.kind === 'server' && !receipts.includes(receipt),
    );
    const excluded = own.map(({ server, client }) =>
      staying.some(({ name }) => name === server) ? { server, client } : { server },
    );
    const after = { ...before, excluded: uniqueBy([...before.excluded, ...excluded], (each) => JSON.stringify(each)) };
    return [{ id, before, after: serverNames(after).length === 0 && !hasMoreThanServers(after) ? undefined : after }];
  });
}
