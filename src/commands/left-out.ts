import type { Client } from '../clients/client.ts';
import { quotePosix } from '../formats/shell.ts';
import type { Context } from '../inventory/context.ts';
import { isKeptOut } from '../inventory/kept-out.ts';
import type { Entry } from '../inventory/scan.ts';
import { isMachineServer } from '../resolve/declaration.ts';
import { isForClient } from '../sources/overrides.ts';
import { isExcluded, serverIn } from '../store/setups.ts';

/** Why `sync` does not copy this entry into a client that lacks it. Undefined if that is an ordinary gap. */
export function whyLeftOut(context: Context, source: Entry, client: Client): string | undefined {
  const [{ name, setup }, { id }] = [source, client];
  const declared = serverIn(setup?.manifest, name);
  if (setup?.manifest.clients?.includes(id) === false || (declared && !isForClient(declared, id)))
    return 'its manifest leaves this client out.';
  const wasRemoved = setup
    ? (isExcluded(setup, name, id) || setup.skipped.includes(id)) &&
      isMachineServer(setup) &&
      !setup.adoption?.gaps.includes(id)
    : isKeptOut(context, source, client);
  return wasRemoved && !context.options.clients.includes(id)
    ? `you left it out of this client. To add it, run: mcprig sync ${quotePosix(name)} --client ${id}`
    : undefined;
}
