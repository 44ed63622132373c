import type { Editor } from '../formats/editor.ts';
import { createEditor } from '../formats/editor.ts';
import { parseJson } from '../formats/json.ts';
import type { Path } from '../formats/path.ts';
import { read } from '../formats/path.ts';
import type { Json } from '../formats/value.ts';
import { isEmpty, isMap } from '../formats/value.ts';
import { writeEdits } from '../formats/write-edits.ts';
import { attempt, type Failure, usageFailure } from '../host/failure.ts';
import type { Context } from '../inventory/context.ts';
import type { DirectClaim } from '../kinds/kind.ts';
import { editsBetween } from '../kinds/merge.ts';
import { namesInput, serverPart } from '../manifest/parts.ts';
import type { Manifest } from '../manifest/schema.ts';
import { serverTables, toolTables, validKeys } from '../manifest/schema.ts';
import type { ConfigFile } from '../store/state.ts';

// Edits to a manifest file that keep its comments.

export async function readManifestText(context: Context, file: string): Promise<string> {
  return (await context.open(manifestPlace(file))).document.text;
}

/** Opens a manifest for editing. Refuses a file that lists its servers in a client's format instead. */
export function openManifest(text: string, shown: string): Editor<null> {
  const editor = attempt(() => createEditor<null>(parseJson(text)));
  const keys = Object.keys(editor?.peek([]) ?? {});
  if (
    editor &&
    (isMap(editor.peek(['mcpServers'])) || keys.every((key) => key !== 'mcpServers' && validKeys['']?.includes(key)))
  )
    return editor;
  throw notEditable(shown);
}

export function notEditable(shown: string): Failure {
  return usageFailure(
    `mcprig changes only a manifest that has its servers under "mcpServers", and ${shown} does not.`,
    'Change that file yourself, then run: mcprig setup',
    'unsupported',
  );
}

/** Sets a value with the fewest edits. */
export function setValue(editor: Editor<null>, path: Path, value: Json | undefined): void {
  for (const edit of editsBetween(path, read(editor, path), value)) editor.set(edit.path, edit.after, null);
}

/** A manifest's text without these servers; with `clients`, with them left out of only those clients. */
export function withoutServersText(text: string, shown: string, names: string[], clients: string[]): string {
  const editor = openManifest(text, shown);
  const before = editor.get([]) as Manifest;
  for (const name of names) {
    for (const id of clients) setValue(editor, ['mcpServers', name, 'clients', id], false);
    if (clients.length > 0) continue;
    for (const table of serverTables) setValue(editor, [table, name], undefined);
    for (const profile of Object.keys(before.profiles ?? {}))
      setValue(editor, ['profiles', profile, { like: [name] }], undefined);
  }
  const { inputs: _, ...rest } = editor.get([]) as Manifest;
  for (const key of names.flatMap((name) => Object.keys(serverPart(before, name).inputs ?? {})))
    if (!namesInput(JSON.stringify(rest), key) && !before.rules) setValue(editor, ['inputs', key], undefined);
  for (const table of ['inputs', ...toolTables] as const)
    if (!isEmpty(before[table] as Json) && isEmpty(editor.peek([table]))) setValue(editor, [table], undefined);
  return writeEdits(parseJson, editor).text;
}

/** The claim that gives a manifest file its new text, if that differs. `servers` are those that the change is about. */
export function manifestClaims(file: string, original: string, text: string, servers: string[]): DirectClaim[] {
  const name = `the manifest's ${servers.join(', ')}`;
  const value = text.replaceAll('\r\n', '\n');
  return text === original
    ? []
    : [{ kind: 'file', name, clients: [], place: manifestPlace(file), path: ['text'], value }];
}

function manifestPlace(file: string): ConfigFile {
  return { file, format: 'whole', shared: true };
}
