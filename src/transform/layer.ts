import type { Editor } from '../formats/editor.ts';
import type { Path } from '../formats/path.ts';
import { read } from '../formats/path.ts';
import type { Json } from '../formats/value.ts';
import { equal, isEmpty } from '../formats/value.ts';
import { attempt } from '../host/failure.ts';
import { itemEdits } from '../kinds/merge.ts';
import type { Server } from '../manifest/schema.ts';
import type { ToolChange } from './transform.ts';

export interface Layer {
  editor: Editor<null>;
  keys: string[];
  /** It is in mcprig.local.json. */
  isLocal: boolean;
}

/** A transform expressed as edits to a manifest. */
export interface LayerEdit {
  name: string;
  rename?: string;
  env: Record<string, string>;
  /** Variables that become secrets, and so have no value in a manifest. */
  secrets: string[];
  unset: string[];
  versions: Record<string, string>;
  /** A remote server's keys that every teammate stores from now on. */
  inputs?: string[];
  launch?: Pick<Server, 'command' | 'args' | 'url'>;
  tools?: ToolChange;
  /** The clients that have the server and cannot hide tools as asked. They keep the filters that they have. */
  unfiltered?: string[];
  disabled?: boolean;
  /** When `disabled` applies to only some clients: all the clients in which the server is off afterwards. */
  offIn?: string[];
  /** The change is for these clients only, so it goes into their overrides. */
  clients?: string[];
}

/** A layer and its platform overrides, which repeat its version and must be updated with it. */
export function withOtherPlatforms(layer: Layer): Layer[] {
  const platforms = Object.keys(layerValue(layer, ['platforms']) ?? {});
  return [layer, ...platforms.map((platform) => ({ ...layer, keys: [...layer.keys, 'platforms', platform] }))];
}

export function findDefiningLayer(stack: Layer[], path: Path): Layer | undefined {
  return stack.findLast((layer) => layerValue(layer, path) !== undefined);
}

export function layerValue({ editor, keys }: Layer, path: Path): Json | undefined {
  return attempt(() => read(editor, [...keys, ...path]));
}

export function setInLayer(layer: Layer, path: Path, value: Json | undefined): void {
  const [whole, before] = [[...layer.keys, ...path], layerValue(layer, path)];
  if (equal(before, value)) return;
  for (const edit of itemEdits(whole, before, value) ?? [{ path: whole, after: value }])
    layer.editor.set(edit.path, edit.after, null);
}

/**
 * Removes a member, and its map or list if that becomes empty. An empty `secrets` list in
 * mcprig.local.json is kept, because it overrides the team's list.
 */
export function removeFromLayer(layer: Layer, container: string, member: Path[number]): void {
  if (layerValue(layer, [container, member]) === undefined) return;
  setInLayer(layer, [container, member], undefined);
  if (isEmpty(layerValue(layer, [container])) && !(layer.isLocal && container === 'secrets'))
    setInLayer(layer, [container], undefined);
}
