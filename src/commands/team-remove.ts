import { unique } from '../formats/value.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { isSelected } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { scan } from '../inventory/scan.ts';
import { serversNamed } from '../inventory/select.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { receiptsFor } from '../plan/lock-file.ts';
import type { Removal } from '../plan/removal.ts';
import { serverIn, setupsById } from '../store/setups.ts';
import { manifestClaims, readManifestText, withoutServersText } from '../transform/manifest-text.ts';
import { teamSetup } from '../transform/servers.ts';

interface TeamRemoval {
  removal: Removal;
  /** The edit to the manifest. */
  claims: DirectClaim[];
  /** The servers' entries that are in neither a receipt nor the lock file, for example before the first `setup`. */
  unowned: Entry[];
}

/**
 * Removes the named servers from the project's mcprig.json. Undefined if it has none
 * of them, or if the manifest itself is named.
 */
export async function teamRemoval(context: Context, names: string[]): Promise<TeamRemoval | undefined> {
  const { host, options, state, project } = context;
  const setup =
    names.length > 0 && (options.scope ?? 'project') === 'project'
      ? await teamSetup(context).catch(() => undefined)
      : undefined;
  const servers = setup?.source && !names.includes(setup.name ?? '') ? serversNamed(state, setup, names) : [];
  if (!setup?.source || servers.length === 0) return undefined;
  const { source } = setup;
  const isEverywhere = options.clients.length + options.skipClients.length === 0;
  const listed = unique([...(setup.manifest.clients ?? setup.named), ...options.clients]);
  const leaving = isEverywhere ? [] : listed.filter((id) => isSelected(options, id));
  if (!isEverywhere && leaving.length === 0) return undefined;

  const original = await readManifestText(context, source);
  const edit = (text: string): string => withoutServersText(text, tilde(host, source), servers, leaving);
  // Make the same edit to the stored manifest, so that the user's consent still holds but covers nothing new.
  const stored = setupsById(state).get(setup.id) ?? setup;
  const manifest = JSON.parse(
    withoutServersText(
      JSON.stringify(stored.manifest),
      source,
      servers.filter((name) => serverIn(stored.manifest, name)),
      leaving,
    ),
  );
  const receipts = receiptsFor(context, setup);
  const unowned = (await scan(context)).entries.filter(
    (entry) =>
      entry.scope === 'project' &&
      entry.project === project &&
      servers.includes(entry.name) &&
      !receipts.has(entry.key),
  );
  return {
    removal: { setup: stored, servers: new Set(servers), manifest },
    claims: manifestClaims(source, original, edit(original), servers),
    unowned,
  };
}
