import type { Client } from '../clients/client.ts';
import type { Dialect } from '../clients/dialect.ts';
import { expansions } from '../clients/expansion.ts';
import { typedRemote } from '../clients/parts.ts';
import { showText } from '../clients/references.ts';
import { mapTexts } from '../clients/spec.ts';
import { newEntry, writeEntry } from '../clients/write-entry.ts';
import type { Format } from '../formats/document.ts';
import { createEditor } from '../formats/editor.ts';
import { parserFor } from '../formats/parsers.ts';
import type { Path } from '../formats/path.ts';
import type { Json } from '../formats/value.ts';
import { writeEdits } from '../formats/write-edits.ts';
import { type Diagnostic, note, type Staged, staged } from '../host/diagnostic.ts';
import type { Host } from '../host/host.ts';
import { entryName, entryPath } from '../inventory/config-files.ts';
import type { Resolved } from '../resolve/resolve.ts';
import { specFor } from './server-spec.ts';

export interface Piece {
  path: Path;
  value: Json;
}

/** The usual `mcpServers` block, in which `${NAME}` is a variable and nothing is escaped. */
const common: Dialect = { expansion: expansions.none, cwdKey: 'cwd', ...typedRemote };

/** Entries to paste by hand: in a client's own shape, else as the usual `mcpServers` block. */
export function snippetPieces(
  host: Host,
  resolved: Pick<Resolved, 'setup' | 'self' | 'servers'>,
  client?: Client,
): Staged<Piece[]> {
  const dialect =
    (resolved.setup.scope === 'project' ? client?.projectDialect : undefined) ?? client?.dialect ?? common;
  const container = client?.containers?.at(-1) ?? ['mcpServers'];
  return staged<Piece>(
    resolved.servers.flatMap((usual): (Piece | Diagnostic)[] => {
      const server = (client && usual.variants?.[client.id]) ?? usual;
      const { name } = server;
      const spec =
        !client && 'remote' in server
          ? { launch: server.remote }
          : specFor(host, resolved, server, { dialect, client });
      const { fields, misfits } = writeEntry(
        dialect,
        name,
        client ? spec : { ...spec, launch: mapTexts(spec.launch, showText) },
      );
      if (!fields) return misfits.map(({ reason }) => note('skip', 'unsupported', `${name}: ${reason}.`, client?.id));
      return [
        {
          path: client ? entryPath(client, container, entryName(client, name)) : [...container, name],
          value: newEntry(fields),
        },
      ];
    }),
  );
}

/** The text of a file that holds only these pieces. */
export async function renderPieces(format: Format, pieces: Piece[]): Promise<string> {
  const parse = await parserFor(format);
  const editor = createEditor<null>(parse(''));
  for (const { path, value } of pieces) editor.set(path, value, null);
  return writeEdits(parse, editor).text;
}
