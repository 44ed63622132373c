import { readEntry } from '../clients/read-entry.ts';
import { clients } from '../clients/registry.ts';
import { shortId } from '../formats/ids.ts';
import { equal } from '../formats/value.ts';
import type { Diagnostic, Staged } from '../host/diagnostic.ts';
import { difference, staged } from '../host/diagnostic.ts';
import { tilde } from '../host/host.ts';
import { isInstalled, serverFile } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { isSelected } from '../inventory/context.ts';
import { findUnreadBlocks } from '../inventory/file-faults.ts';
import { slotsIn } from '../inventory/slots.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { entryClaim, withProbe } from '../kinds/switch.ts';
import type { ServerChange } from '../plan/changes.ts';
import type { ConfigFile } from '../store/state.ts';
import { makeReceiptKey } from '../store/state.ts';
import { addType } from '../transform/migrate/rules.ts';

/** Moves servers from where a client does not read them to where it does, each only if it starts. */
export async function moveUnreadServers(context: Context, names: string[]): Promise<Staged<ServerChange[]>> {
  const { host, options } = context;
  const made: (ServerChange | Diagnostic)[] = [];
  const [moved, taken] = [new Set<string>(), new Set<string>()];
  for (const client of clients.filter((each) => isSelected(options, each.id) && isInstalled(context, each))) {
    for (const { file, scope, project, servers } of await findUnreadBlocks(context, client)) {
      const at = (options.scope ?? scope) === scope ? serverFile(context, client, { scope, project }) : undefined;
      // `doctor` reports a file that cannot be read.
      const slotOf = at && (await slotsIn(context, client, at).catch(() => undefined));
      if (!at || !slotOf || moved.has(file)) continue;
      moved.add(file);
      for (const [name, found] of Object.entries(servers).filter(
        ([each]) => names.length === 0 || names.includes(each),
      )) {
        const slot = slotOf(name);
        const [id, key] = [shortId(file, name), makeReceiptKey(context, { place: at.place, path: slot.path })];
        const { value } = addType({ at }, { issues: [], value: found, secrets: [] });
        const reason = !readEntry(at.dialect, value)
          ? 'it has neither a command nor a URL'
          : (taken.has(key) || slot.parked || !equal(slot.value ?? value, value)) &&
            `${client.name} has another server of that name`;
        if (reason) {
          made.push(difference('unread-file', `${name} stays in ${tilde(host, file)}, since ${reason}.`));
          continue;
        }
        taken.add(key);
        const entry = { ...slot, name, scope, project, value };
        const place: ConfigFile = file === at.place.file ? at.place : { file, format: 'json' };
        const removal: DirectClaim = {
          kind: 'mention',
          name,
          clients: [client.id],
          place,
          path: ['mcpServers', name],
          value: undefined,
        };
        made.push({ id, claims: [withProbe(entryClaim(context, entry, value), entry, id), removal] });
      }
    }
  }
  return staged(made);
}
