import type { Client } from '../clients/client.ts';
import { read } from '../formats/path.ts';
import type { Json } from '../formats/value.ts';
import { valueAt } from '../formats/value.ts';
import { makeReceiptKey } from '../store/state.ts';
import { containerIn, entryName, entryPath, type ServerFile } from './config-files.ts';
import type { Context } from './context.ts';
import { fileFailure } from './files.ts';
import { parkedEntries } from './parked.ts';
import type { Entry } from './scan.ts';

/** Where an entry is or would be written, and its current value. */
export type Slot = Pick<Entry, 'client' | 'at' | 'path' | 'parked' | 'siblings'> & { value: Json | undefined };

/** Finds each server's place in one of a client's files. */
export async function slotsIn(context: Context, client: Client, at: ServerFile): Promise<(name: string) => Slot> {
  const { document } = await context.open(at.place);
  const parkedByKey = parkedEntries(context);
  let container: string[] | undefined;
  return (name) => {
    try {
      container ??= containerIn(document, client, at.prefix);
      const path = entryPath(client, container, entryName(client, name));
      const value = read(document, path);
      const siblings =
        client.listed && [read(document, container) ?? []].flat().map((each) => String(valueAt(each, ['name'])));
      const parked =
        value === undefined && parkedByKey.size > 0
          ? parkedByKey.get(makeReceiptKey(context, { place: at.place, path }))
          : undefined;
      return { client, at, path, value: parked ? parked.value : value, parked, siblings };
    } catch (error) {
      throw fileFailure(context.host, at.place, error);
    }
  };
}
