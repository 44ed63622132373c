import { groupBy } from '../formats/value.ts';
import type { Context } from '../inventory/context.ts';
import { entriesNamed } from '../inventory/select.ts';
import type { Operation } from '../pipeline/operation.ts';
import { transformServers } from '../transform/servers.ts';

/** `enable` and `disable`, for anyone's entries. One is switched on only if it then starts. */
export async function switchOperation(context: Context, names: string[], enabled: boolean): Promise<Operation> {
  const { value: entries, diagnostics } = await entriesNamed(context, names);
  const selections = [...groupBy(entries, ({ name }) => name)].map(([name, own]) => ({
    name,
    entries: own,
    transform: { enabled },
  }));
  const { value: desired, diagnostics: notes } = await transformServers(context, selections);
  return {
    label: `${enabled ? 'enable' : 'disable'} ${names.join(' ')}`,
    desired: { changes: desired.changes },
    notes: [...diagnostics, ...notes],
  };
}
