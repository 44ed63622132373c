import { clients } from '../clients/registry.ts';
import type { Editor } from '../formats/editor.ts';
import { createEditor } from '../formats/editor.ts';
import { parseJson } from '../formats/json.ts';
import type { Path } from '../formats/path.ts';
import { read } from '../formats/path.ts';
import { splice } from '../formats/syntax.ts';
import { isEmpty, isMap, unique } from '../formats/value.ts';
import { writeEdits } from '../formats/write-edits.ts';
import { attempt, usageFailure } from '../host/failure.ts';
import { entryName } from '../inventory/config-files.ts';
import { editsBetween } from '../kinds/merge.ts';
import { serverTables } from '../manifest/schema.ts';
import type { Layer, LayerEdit } from './layer.ts';
import { findDefiningLayer, layerValue, removeFromLayer, setInLayer, withOtherPlatforms } from './layer.ts';
import { editClientParts, setDisabled, setFilters, setLaunch } from './layer-launch.ts';
import { notEditable } from './manifest-text.ts';
import { mentionEdits } from './mentions.ts';

// Changes a server in the layer that defines each value: the base, a client's or platform's part, or mcprig.local.json.

/**
 * `texts` are a manifest and any mcprig.local.json; comments are kept. Each of `views` is a platform, which uses every
 * layer, or undefined for a team's shared files, which ignore platform overrides and mcprig.local.json.
 */
export function editLayers(
  texts: string[],
  edit: LayerEdit,
  views: (NodeJS.Platform | undefined)[],
  shown: string,
): string[] {
  const { name, rename, env, secrets, unset, versions, inputs = [], launch, tools, disabled } = edit;
  const changes =
    [env, secrets, unset, versions, inputs].some((each) => !isEmpty(each)) ||
    (launch ?? tools ?? disabled) !== undefined;
  if (texts.length === 0 || (!changes && rename === undefined)) return texts;
  const editors = texts.flatMap((text) => attempt(() => createEditor<null>(parseJson(text))) ?? []);
  // A rename that failed for one client is finished by a second run, which finds the new name here.
  const present = [name, rename ?? name].find((each) =>
    editors.some((editor) => isMap(editor.peek(['mcpServers', each]))),
  );
  if (present === undefined || editors.length < texts.length) throw notEditable(shown);
  if (
    rename !== undefined &&
    present !== rename &&
    editors.some((editor) => editor.peek(['mcpServers', rename]) !== undefined)
  )
    throw usageFailure(`Its manifest has a server "${rename}" already.`, 'Choose another name.', 'name-taken');

  const stacks = views.flatMap((platform) => layerStacks(editors, present, platform));
  const [base] = stacks[0] ?? [];
  if (edit.clients && base) editClientParts(base, edit, edit.clients);
  else {
    if (launch) setLaunch(stacks, launch);
    if (tools && base) setFilters(editors, stacks, edit, tools);
    for (const key of unset) removeVariable(stacks, key);
    for (const [key, value] of Object.entries(env)) setVariable(stacks, key, value);
  }
  if (disabled !== undefined) setDisabled(stacks, edit);
  for (const key of secrets.filter((each) => !Object.hasOwn(env, each))) declareSecret(stacks, key);
  for (const key of inputs) editors[0]?.set(['inputs', key, 'secret'], true, null);
  for (const layer of stacks.flatMap((stack) => findDefiningLayer(stack, ['args']) ?? []).flatMap(withOtherPlatforms))
    for (const [from, to] of Object.entries(versions))
      if (layerValue(layer, ['args', { like: [from] }])) setInLayer(layer, ['args', { like: [from] }], to);
  if (rename === undefined || present === rename) return editors.map((editor) => writeEdits(parseJson, editor).text);

  renameInParts(editors[0] as Editor<null>, name, rename);
  return editors.map((editor) => {
    const { text, document } = writeEdits(parseJson, editor);
    const tables = serverTables.filter((table) => document.peek([table, name]) !== undefined);
    return splice(
      text,
      tables.flatMap((table) => document.rename?.([table, name], rename) ?? []),
    );
  });
}

/** The layers, lowest precedence first: one stack for clients without overrides, and one for each client with them. */
function layerStacks(editors: Editor<null>[], name: string, platform: NodeJS.Platform | undefined): Layer[][] {
  const [base, local] = (platform ? editors : editors.slice(0, 1)).map(
    (editor, at): Layer => ({ editor, keys: ['mcpServers', name], isLocal: at > 0 }),
  ) as [Layer, Layer?];
  const part = (layer: Layer | undefined, ...keys: string[]): Layer[] =>
    layer && isMap(layerValue(layer, keys)) ? [{ ...layer, keys: [...layer.keys, ...keys] }] : [];
  const common = [...part(base), ...(platform ? part(base, 'platforms', platform) : []), ...part(local)];
  const ids = unique(common.flatMap((layer) => Object.keys(layerValue(layer, ['clients']) ?? {})));
  return common.length === 0
    ? []
    : [common, ...ids.map((id) => [...common, ...part(base, 'clients', id), ...part(local, 'clients', id)])];
}

/**
 * The layers to write a variable to: in each stack the one that defines it, or else the base. A
 * variable defined only in mcprig.local.json stays there.
 */
function layersFor(stacks: Layer[][], key: string): Layer[] {
  const defining = stacks.map((stack) => findDefiningLayer(stack, ['env', key]));
  const isDeclared = stacks.some((stack) => stack.some((layer) => !layer.isLocal && layerValue(layer, secretAt(key))));
  const isOwn = !isDeclared && defining.some(Boolean) && defining.every((layer) => layer?.isLocal ?? true);
  return stacks.flatMap((stack, at) => defining[at] ?? (isOwn ? stack.find(({ isLocal }) => isLocal) : stack[0]) ?? []);
}

function setVariable(stacks: Layer[][], key: string, value: string): void {
  for (const layer of layersFor(stacks, key)) setInLayer(layer, ['env', key], value);
}

function declareSecret(stacks: Layer[][], key: string): void {
  const layers = layersFor(stacks, key);
  for (const layer of layers) removeFromLayer(layer, 'env', key);
  for (const { editor, keys, isLocal } of layers) {
    const base = { editor, isLocal, keys: keys.slice(0, 2) };
    // A list of secrets in the overrides would replace the team's.
    if (isLocal && !layerValue(base, ['secrets'])) setInLayer(base, ['env', key], `\${${key}}`);
    else setInLayer(base, secretAt(key), key);
  }
  for (const layer of stacks.flatMap((stack) => findDefiningLayer(stack, ['secrets']) ?? []))
    if (layer.isLocal) setInLayer(layer, secretAt(key), key);
}

function removeVariable(stacks: Layer[][], key: string): void {
  for (const layer of stacks.flat()) {
    if (layerValue(layer, ['env', key]) !== null) removeFromLayer(layer, 'env', key);
    removeFromLayer(layer, 'secrets', { like: [key] });
  }
}

/** Renames the server in the manifest's hook matchers and client settings. */
function renameInParts(editor: Editor<null>, from: string, to: string): void {
  for (const client of clients) {
    for (const mention of client.mentions ?? []) {
      const places = mention.isPattern
        ? [
            ['hooks', '*', 'matcher'],
            ['hooks', '*', 'clients', client.id, 'matcher'],
          ]
        : [['settings', client.id, ...mention.keys]];
      for (const keys of places) {
        const names = { from: entryName(client, from), to: entryName(client, to) };
        for (const { path, value } of mentionEdits(editor, { ...mention, keys }, names))
          for (const edit of editsBetween(path, read(editor, path), value)) editor.set(edit.path, edit.after, null);
      }
    }
  }
}

function secretAt(key: string): Path {
  return ['secrets', { like: [key] }];
}
