import { guessTransport } from '../clients/spec.ts';
import type { Editor } from '../formats/editor.ts';
import type { Json } from '../formats/value.ts';
import { compact, equal, isEmpty, unique } from '../formats/value.ts';
import type { Layer, LayerEdit } from './layer.ts';
import { findDefiningLayer, layerValue, removeFromLayer, setInLayer, withOtherPlatforms } from './layer.ts';
import type { ToolChange, ToolFilters } from './transform.ts';
import { changeFilters } from './transform.ts';

/** The launch is the same for every client afterwards. A server that changes its transport loses the keys of the old one. */
export function setLaunch(stacks: Layer[][], launch: NonNullable<LayerEdit['launch']>): void {
  const foreign = launch.url
    ? ['command', 'args', 'env', 'secrets', 'envFile', 'envFileFlag', 'cwd']
    : ['url', 'headers', 'login', 'via'];
  const [common = []] = stacks;
  const own = findDefiningLayer(common, ['command']) ?? findDefiningLayer(common, ['url']);
  const changesTransport = (findDefiningLayer(common, ['url']) !== undefined) !== (launch.url !== undefined);
  const oldUrl = own && layerValue(own, ['url']);
  // Drop the old `type` if the URL gains or loses its /sse ending.
  const isRetyped = changesTransport || (launch.url && guessTransport(launch.url) !== guessTransport(String(oldUrl)));
  for (const layer of changesTransport ? stacks.flat().flatMap(withOtherPlatforms) : stacks.flat()) {
    for (const key of [...(changesTransport ? foreign : []), ...(isRetyped ? ['type'] : [])])
      setInLayer(layer, [key], undefined);
    const isDefining = layer.editor === own?.editor && equal(layer.keys, own.keys);
    const isAbove = own !== undefined && (layer.keys.length > own.keys.length || (layer.isLocal && !own.isLocal));
    for (const key of isDefining || isAbove ? (['command', 'args', 'url'] as const) : []) {
      const value = isDefining ? launch[key] : undefined;
      setInLayer(
        layer,
        [key],
        isEmpty(value) && (layerValue(common[0] as Layer, [key]) === undefined || own === common[0])
          ? undefined
          : value,
      );
    }
  }
  for (const stack of stacks) dropIfEmpty(stack);
}

/** Updates the manifest's tool filters, and those of each client that overrides them. */
export function setFilters(
  editors: Editor<null>[],
  stacks: Layer[][],
  { name, unfiltered = [] }: LayerEdit,
  tools: ToolChange,
): void {
  const keys = ['denyTools', 'onlyTools'] as const;
  const tableLayer = (key: string): Layer => {
    const editor = editors.findLast((each, at) => at === 0 || each.peek([key, name]) !== undefined) as Editor<null>;
    return { editor, keys: [], isLocal: editor !== editors[0] };
  };
  const before: ToolFilters = Object.fromEntries(keys.map((key) => [key, layerValue(tableLayer(key), [key, name])]));
  const after = changeFilters(before, tools);
  const base = stacks[0]?.[0] as Layer;
  for (const id of unique([...Object.keys(layerValue(base, ['clients']) ?? {}), ...unfiltered])) {
    const part = { ...base, keys: [...base.keys, 'clients', id] };
    if (layerValue(part, []) === false) continue;
    const own = { ...before, ...compact(Object.fromEntries(keys.map((key) => [key, layerValue(part, [key])]))) };
    const next = changeFilters(own, unfiltered.includes(id) ? { ...tools, deny: [], only: [] } : tools);
    for (const key of keys) setInLayer(part, [key], equal(next[key], after[key]) ? undefined : (next[key] ?? []));
    dropIfEmpty([part]);
  }
  for (const key of keys) {
    if (after[key]) setInLayer(tableLayer(key), [key, name], after[key]);
    else removeFromLayer(tableLayer(key), key, name);
  }
}

export function editClientParts(
  base: Layer,
  { name, env, unset, launch, tools, unfiltered = [] }: LayerEdit,
  ids: string[],
): void {
  for (const id of ids) {
    const part = { ...base, keys: [...base.keys, 'clients', id] };
    const setOwn = (path: string[], value: Json | undefined, none: Json): void =>
      setInLayer(part, path, equal(layerValue(base, path), value) ? undefined : (value ?? none));
    for (const key of unset) setOwn(['env', key], undefined, null);
    for (const [key, value] of Object.entries(env)) setOwn(['env', key], value, null);
    if (isEmpty(layerValue(part, ['env']))) setInLayer(part, ['env'], undefined);
    for (const [key, value] of Object.entries(launch ?? {})) setOwn([key], isEmpty(value) ? undefined : value, []);
    if (tools && !unfiltered.includes(id)) {
      const keys = ['denyTools', 'onlyTools'] as const;
      const shared = (key: string): Json | undefined => layerValue({ ...base, keys: [] }, [key, name]);
      const next = changeFilters(
        Object.fromEntries(keys.map((key) => [key, layerValue(part, [key]) ?? shared(key)])),
        tools,
      );
      for (const key of keys) setInLayer(part, [key], equal(next[key], shared(key)) ? undefined : (next[key] ?? []));
    }
    dropIfEmpty([part]);
  }
}

/** Enables or disables the server for all clients, or in the overrides of some clients. */
export function setDisabled(stacks: Layer[][], { disabled, offIn }: LayerEdit): void {
  const base = stacks[0]?.[0];
  if (!base) return;
  const isWhole = disabled && !offIn;
  for (const layer of isWhole ? [] : stacks.flat()) setInLayer(layer, ['disabled'], undefined);
  if (isWhole) setInLayer(base, ['disabled'], true);
  for (const id of offIn ?? []) setInLayer(base, ['clients', id, 'disabled'], true);
  for (const stack of stacks) dropIfEmpty(stack);
}

/** Removes a client override that has become empty. */
function dropIfEmpty(stack: Layer[]): void {
  for (const { editor, keys, isLocal } of stack.filter(
    (layer) => layer.keys[2] === 'clients' && equal(layerValue(layer, []), {}),
  ))
    removeFromLayer({ editor, isLocal, keys: keys.slice(0, 2) }, 'clients', keys[3] as string);
}
