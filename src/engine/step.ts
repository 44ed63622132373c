import type { Document } from '../formats/document.ts';
import { edit, locate, type Patch, type Path, patchOf, read, unpatch } from '../formats/edit.ts';
import type { Encoding } from '../formats/encoding.ts';
import { commonEnds, TextError } from '../formats/syntax.ts';
import { equal, isEmpty, isMap, type Json, type JsonMap, startsWith } from '../formats/value.ts';
import { missingFolders } from '../host/write.ts';
import type { Scope } from '../manifest/schema.ts';
import type { Snapshot } from './files.ts';
import type { Created, Group, Kind, Place, Receipt } from './state.ts';

/** `keep` writes nothing. `edited` is a hand edit that is left in place. */
export type Action = 'add' | 'update' | 'adopt' | 'remove' | 'restore' | 'keep' | 'edited';

/** One value changes from `before` to `after`; undefined is absent. */
export interface Edit {
  path: Path;
  before?: Json;
  after?: Json;
  /** The value is a hook's handler, and its group comes and goes with it. */
  group?: Group;
}

/** What a run does about one claim. Plain data: the journal stores it, and `undo` reverses it. */
export interface Step {
  action: Action;
  kind: Kind;
  name: string;
  /** Empty for a step that serves the whole run, such as storing a secret. */
  clients: string[];
  place: Place;
  path: Path;
  before?: Json;
  after?: Json;
  edits: Edit[];
  receipt?: { before?: Receipt; after?: Receipt };
  scaffold?: JsonMap;
  /** For a client that refuses a BOM. */
  reencode?: { from: Encoding; to: Encoding };
  /** A new server that the client's own CLI may add. */
  viaCli?: { scope: Scope; project?: string };
  /** The patches of the step that this one reverses: taking them back restores the exact bytes. */
  reverses?: Patch[];
}

/** A file with some steps performed on it in memory. */
export interface Draft {
  snapshot: Snapshot;
  document: Document;
  encoding: Encoding;
  created: Created;
  /** The file goes, since mcprig created it and it is empty again. */
  deleted: boolean;
  performed: { step: Step; edits: Edit[]; patches: Patch[] }[];
}

export function startDraft(snapshot: Snapshot, created: Created | undefined): Draft {
  const known = snapshot.bytes && created ? structuredClone(created) : { containers: [] };
  return {
    snapshot,
    document: snapshot.document,
    encoding: snapshot.encoding,
    created: known,
    deleted: false,
    performed: [],
  };
}

/** Performs a step's edits on the draft. With `lenient`, an edit whose value has changed is passed over. */
export function perform(draft: Draft, step: Step, lenient = false): void {
  const start = draft.document;
  const patches: Patch[] = [];
  const set = (path: Path, value: Json | undefined): void => {
    const result = edit(draft.snapshot.parse, draft.document, path, value);
    draft.document = result.document;
    patches.push(...result.patches);
    draft.created.containers.push(
      ...result.made.filter((made) => !draft.created.containers.some((known) => equal(known, made))),
    );
  };

  const edits = step.edits.map((each) => {
    const found = read(draft.document, each.path);
    if (matches(step, found, each.after)) return each;
    const entryVanished =
      each.path.length > step.path.length &&
      startsWith(each.path, step.path) &&
      read(draft.document, step.path) === undefined;
    if (!matches(step, found, each.before) || entryVanished) {
      if (lenient) return each;
      throw new TextError(
        `"${step.name}" was changed by something else after the plan was made`,
        undefined,
        'Run the command again.',
      );
    }
    const placed = { ...each, path: withPositions(draft.document, each.path) };
    if (each.after !== undefined) prepare(draft, step, set);
    applyEdit(draft.document, each, set);
    return placed;
  });

  if (patches.length > 0) {
    const pruned = step.edits.some((each) => each.after === undefined) && prune(draft, set);
    const exact = step.reverses && exactReversal(draft, start, step.reverses);
    const text = exact ?? (pruned ? '' : draft.document.text);
    if (text !== draft.document.text) {
      const [prefix, suffix] = commonEnds(start.text, text);
      patches.splice(
        0,
        patches.length,
        patchOf(start.text, text, [{ start: prefix, end: start.text.length - suffix }]),
      );
      draft.document = draft.snapshot.parse(text);
    }
    if (step.reencode?.from === draft.encoding) draft.encoding = step.reencode.to;
    draft.deleted = draft.created.file === true && text.trim() === '';
  }
  draft.performed.push({ step, edits, patches });
}

/** The step that takes a performed one back. */
export function reversed(step: Step, patches: Patch[] | undefined): Step {
  const opposites: Partial<Record<Action, Action>> = {
    add: 'remove',
    remove: 'add',
    adopt: 'restore',
    restore: 'adopt',
  };
  return {
    ...step,
    action: opposites[step.action] ?? step.action,
    before: step.after,
    after: step.before,
    edits: step.edits.toReversed().map((each) => ({ ...each, before: each.after, after: each.before })),
    receipt: step.receipt && { before: step.receipt.after, after: step.receipt.before },
    reencode: step.reencode && { from: step.reencode.to, to: step.reencode.from },
    viaCli: undefined,
    reverses: patches,
  };
}

/** Equality as clients see it: they add and drop an entry's empty `args`, `env` and the like as they please. */
export function matches(step: Step, a: Json | undefined, b: Json | undefined): boolean {
  const essence = (entry: JsonMap): JsonMap =>
    Object.fromEntries(Object.entries(entry).filter(([, value]) => !isEmpty(value)));
  return step.kind === 'server' && isMap(a) && isMap(b) ? equal(essence(a), essence(b)) : equal(a, b);
}

type SetValue = (path: Path, value: Json | undefined) => void;

/** Notes what has to be created for a first value, and lays the scaffold that the client needs. */
function prepare(draft: Draft, step: Step, set: SetValue): void {
  const { snapshot, created, document } = draft;
  if (!snapshot.bytes) Object.assign(created, { file: true, folders: missingFolders(snapshot.real) });
  else if (!created.file && document.text.trim() === '') created.blank = true;
  if (!step.scaffold || !isEmpty(document.peek([]))) return;
  created.scaffold = step.scaffold;
  for (const [key, value] of Object.entries(step.scaffold)) set([key], value);
}

function applyEdit(document: Document, { path, after, group }: Edit, set: SetValue): void {
  const groupPath = path.slice(0, -2);
  const keys = group ? locate(document, groupPath) : [];
  if (group && keys.length < groupPath.length && after !== undefined) {
    set(groupPath, { ...group.fields, hooks: [after] });
    return;
  }
  const isAlone = group && after === undefined && (document.peek([...keys, 'hooks']) as Json[]).length === 1;
  const holdsPosition =
    isAlone && group.positional && keys.at(-1) !== (document.peek(keys.slice(0, -1)) as Json[]).length - 1;
  set(isAlone && !holdsPosition ? groupPath : path, after);
}

/** Records where in its list each item stands, so that undoing a removal puts it back there. */
function withPositions(document: Document, path: Path): Path {
  if (path.every((segment) => typeof segment === 'string')) return path;
  const keys = locate(document, path);
  return path.map((segment, at) =>
    typeof segment === 'string' || at >= keys.length ? segment : { ...segment, at: keys[at] as number },
  );
}

/** Removes the containers that mcprig made and that are empty again. Returns whether nothing of the file is left. */
function prune(draft: Draft, set: SetValue): boolean {
  const { created } = draft;
  const peek = (path: Path): Json | undefined => {
    const keys = locate(draft.document, path);
    return keys.length === path.length ? draft.document.peek(keys) : undefined;
  };
  for (const made of created.containers.toSorted((a, b) => b.path.length - a.path.length)) {
    try {
      const value = peek(made.path);
      if (!isEmpty(value)) continue;
      if (value !== undefined) set(made.path, made.wasNull ? null : undefined);
    } catch (error) {
      // The user has since made something else of it.
      if (!(error instanceof TextError)) throw error;
    }
    created.containers = created.containers.filter((other) => other !== made);
  }
  const scaffoldKeys = Object.keys(created.scaffold ?? {});
  if (scaffoldKeys.length === Object.keys(peek([]) ?? {}).length && equal(draft.document.get([]), created.scaffold)) {
    for (const key of scaffoldKeys) set([key], undefined);
    created.scaffold = undefined;
  }
  return (created.file ?? created.blank) === true && /^\s*(?:\{\s*\}\s*)?$/.test(draft.document.text);
}

/** The text from before the reversed step, if it can be had and means the same as what the edits gave. */
function exactReversal(draft: Draft, start: Document, patches: Patch[]): string | undefined {
  const text = patches.length > 0 ? unpatch(start.text, patches) : undefined;
  if (text === undefined || text === draft.document.text) return text;
  try {
    return equal(draft.snapshot.parse(text).get([]), draft.document.get([])) ? text : undefined;
  } catch {
    return undefined;
  }
}
