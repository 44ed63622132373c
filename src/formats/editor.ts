import type { Document, Tree } from './document.ts';
import { locate, type Path } from './path.ts';
import { type Json, type JsonMap, type Key, valueAt } from './value.ts';

/** A container that an edit had to create. `wasNull` if it replaced a null, as in YAML's bare `key:`. */
export interface Made {
  path: Path;
  wasNull?: true;
}

/** A document's values with edits laid over them. No text changes until `writeEdits`. */
export interface Editor<Author> extends Tree {
  readonly document: Document;
  readonly root: Slot<Author>;
  /** Sets the value at `path`, or removes it if `value` is undefined. Returns the containers that it made. */
  set(path: Path, value: Json | undefined, by: Author): Made[];
}

/** One value. Only the containers above an edit are opened into slots, so a huge file costs what is touched. */
export interface Slot<Author> {
  /** Its key in a map. */
  name?: string;
  /** The value's key path in the document, until an edit replaces it. */
  source?: Key[];
  /** The value that an edit gave it; or a cache, once it has been read. */
  value?: Json;
  open?: Members<Author>;
  /** The change that has yet to be written to the text, and who made it. */
  due?: { change: 'insert' | 'replace' | 'remove'; by: Author };
}

interface Members<Author> {
  /** In the order of the text, the removed ones included. */
  slots: Slot<Author>[];
  byName: Map<string, Slot<Author>>;
  /** What `peek` returns. */
  view: JsonMap | Json[];
}

export function createEditor<Author>(document: Document): Editor<Author> {
  const root: Slot<Author> = { source: [] };

  const look = (keys: Key[], depth: 'get' | 'peek'): Json | undefined => {
    let slot: Slot<Author> | undefined = root;
    let at = 0;
    for (; slot?.open && at < keys.length; at++) slot = findChild(slot.open, keys[at] as Key);
    if (!slot) return undefined;
    if (slot.open) return depth === 'get' ? valueIn(document, slot) : slot.open.view;
    return slot.source ? document[depth]([...slot.source, ...keys.slice(at)]) : valueAt(slot.value, keys.slice(at));
  };

  const open = (slot: Slot<Author>): Members<Author> => {
    slot.open ??= openMembers(slot, (slot.source ? document.peek(slot.source) : slot.value) as JsonMap | Json[]);
    slot.value = undefined;
    return slot.open;
  };
  const membersAt = (keys: Key[]): Members<Author> =>
    keys.reduce((members, key) => open(findChild(members, key) as Slot<Author>), open(root));

  const replace = (slot: Slot<Author>, value: Json, by: Author): void => {
    const due = slot.due?.change === 'insert' ? slot.due : ({ change: 'replace', by } as const);
    Object.assign(slot, { source: undefined, open: undefined, value, due });
  };

  const insert = (members: Members<Author>, key: Key, value: Json, by: Author): void => {
    const slot: Slot<Author> = { value, due: { change: 'insert', by } };
    if (typeof key === 'number') {
      const next = findChild(members, key);
      members.slots.splice(next ? members.slots.indexOf(next) : members.slots.length, 0, slot);
      (members.view as Json[]).splice(key, 0, true);
      return;
    }
    const removed = members.byName.get(key);
    if (removed) replace(removed, value, by);
    else {
      members.slots.push(Object.assign(slot, { name: key }));
      members.byName.set(key, slot);
    }
    (members.view as JsonMap)[key] = true;
  };

  const remove = (members: Members<Author>, key: Key, by: Author): void => {
    const slot = findChild(members, key) as Slot<Author>;
    if (slot.due?.change === 'insert') {
      members.slots.splice(members.slots.indexOf(slot), 1);
      members.byName.delete(slot.name as string);
    } else slot.due = { change: 'remove', by };
    if (typeof key === 'number') (members.view as Json[]).splice(key, 1);
    else delete (members.view as JsonMap)[key];
  };

  const editor: Editor<Author> = {
    document,
    root,
    text: document.text,
    get: (keys) => look(keys, 'get'),
    peek: (keys) => look(keys, 'peek'),
    offsetOf: (keys) => document.offsetOf(keys),
    set(path, value, by) {
      const keys = locate(editor, path);
      const [parent, last, missing] = [keys.slice(0, -1), keys.at(-1) as Key, path[keys.length]];
      if (value === undefined) {
        if (missing === undefined) remove(membersAt(parent), last, by);
        return [];
      }
      const nest = (from: number): Json =>
        path
          .slice(from)
          .reduceRight<Json>((inner, key) => (typeof key === 'string' ? { [key]: inner } : [inner]), value);
      const made: Made[] = [];
      for (let depth = keys.length + 1; depth < path.length; depth++) made.push({ path: path.slice(0, depth) });

      const found = editor.peek(keys);
      if (missing === undefined || found === null) {
        replace(findChild(membersAt(parent), last) as Slot<Author>, nest(keys.length), by);
        return missing === undefined ? [] : [{ path: path.slice(0, keys.length), wasNull: true }, ...made];
      }
      const length = Array.isArray(found) ? found.length : 0;
      const key = typeof missing === 'string' ? missing : Math.min(missing.at ?? length, length);
      insert(membersAt(keys), key, nest(keys.length + 1), by);
      return made;
    },
  };
  return editor;
}

export function valueIn(document: Document, slot: Slot<unknown>): Json {
  if (slot.value !== undefined) return slot.value;
  const live = slot.open && liveSlots(slot.open);
  if (!live) slot.value = document.get(slot.source as Key[]);
  else if (Array.isArray(slot.open?.view)) slot.value = live.map((each) => valueIn(document, each));
  else slot.value = Object.fromEntries(live.map((each) => [each.name, valueIn(document, each)]));
  return slot.value as Json;
}

export function liveSlots<Author>({ slots }: Members<Author>): Slot<Author>[] {
  return slots.filter((slot) => slot.due?.change !== 'remove');
}

function findChild<Author>(members: Members<Author>, key: Key): Slot<Author> | undefined {
  if (typeof key === 'number') return Array.isArray(members.view) ? liveSlots(members)[key] : undefined;
  const slot = members.byName.get(key);
  return slot?.due?.change === 'remove' ? undefined : slot;
}

function openMembers<Author>({ source }: Slot<Author>, container: JsonMap | Json[]): Members<Author> {
  const slotFor = (key: Key, value: Json): Slot<Author> => (source ? { source: [...source, key] } : { value });
  if (Array.isArray(container))
    return { slots: container.map((item, at) => slotFor(at, item)), byName: new Map(), view: [...container] };
  const byName = new Map(Object.entries(container).map(([name, value]) => [name, { name, ...slotFor(name, value) }]));
  // With no prototype, `__proto__` is a key like any other.
  return { slots: [...byName.values()], byName, view: Object.assign(Object.create(null), container) };
}
