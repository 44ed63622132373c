import { createEditor } from '../formats/editor.ts';
import { parseJson } from '../formats/json.ts';
import { type Path, read } from '../formats/path.ts';
import { splice } from '../formats/syntax.ts';
import { equal, isMap, type Json } from '../formats/value.ts';
import { writeEdits } from '../formats/write-edits.ts';
import { attempt, usageFailure } from '../host/failure.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import type { ConfigFile, Setup } from '../store/state.ts';

export interface ManifestEdit {
  name: string;
  /** Values to set or take out, by their paths in the server. */
  set: [Path, Json | undefined][];
  rename?: string;
}

export const toolTables = ['allowTools', 'denyTools', 'onlyTools'] as const;

/** Changes servers in a set-up's manifest file, with all comments kept. A set-up with no file needs nothing. */
export async function manifestEdits(
  context: Context,
  { source }: Setup,
  edits: ManifestEdit[],
): Promise<DirectClaim[]> {
  if (!source || !context.exists(source)) return [];
  const place: ConfigFile = { file: source, format: 'whole', shared: true };
  const { text } = (await context.open(place)).document;
  const document = attempt(() => parseJson(text));
  if (!document || edits.some(({ name }) => !isMap(document.get(['mcpServers', name]))))
    throw usageFailure(
      `mcprig changes only a manifest that has its servers under "mcpServers", and ${tilde(context.host, source)} does not.`,
      'Change that file yourself, then run: mcprig setup',
      'unsupported',
    );
  const editor = createEditor<null>(document);
  for (const { name, set } of edits)
    for (const [keys, value] of set) {
      const at = ['mcpServers', name, ...keys];
      if (!equal(read(editor, at), value)) editor.set(at, value, null);
    }
  const edited = writeEdits(parseJson, editor);
  const keys = edits.flatMap(({ name, rename = name }) =>
    ['mcpServers', ...toolTables]
      .filter((table) => rename !== name && edited.document.peek([table, name]) !== undefined)
      .flatMap((table) => edited.document.rename?.([table, name], rename) ?? []),
  );
  const value = splice(edited.text, keys).replaceAll('\r\n', '\n');
  return [
    {
      kind: 'file',
      name: `the manifest's ${edits.map(({ name, rename }) => rename ?? name).join(', ')}`,
      clients: [],
      place,
      path: ['text'],
      value,
    },
  ];
}
