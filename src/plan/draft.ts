import path from 'node:path';
import type { Document, Tree } from '../formats/document.ts';
import { createEditor, type Editor, type Made } from '../formats/editor.ts';
import type { Encoding } from '../formats/encoding.ts';
import { locate, type Path, read } from '../formats/path.ts';
import { type Patch, rewrite, toPatch, unchanged, unpatch } from '../formats/rewrite.ts';
import { type Splice, TextError } from '../formats/syntax.ts';
import { equal, groupBy, isEmpty, startsWith, unique, valueAt } from '../formats/value.ts';
import { type Edited, writeEdits } from '../formats/write-edits.ts';
import { attempt } from '../host/failure.ts';
import { memoize } from '../host/memo.ts';
import { MiB } from '../host/read.ts';
import { missingFolders } from '../host/write.ts';
import { type Snapshot, sizeLimit } from '../inventory/files.ts';
import type { Writer } from '../kinds/kind.ts';
import { editsBetween } from '../kinds/merge.ts';
import { isSame, kinds } from '../kinds/registry.ts';
import type { Created } from '../store/state.ts';
import type { Edit, Step } from '../store/step.ts';

/** A file with some steps performed on its values. Its text changes only in `render`. */
export interface Draft {
  snapshot: Snapshot;
  editor: Editor<Step>;
  /** What mcprig had created in the file before these steps, and after them. */
  createdBefore: Created | undefined;
  created: Created;
  /** The steps that changed something, each with its edits as they were placed. */
  performed: Map<Step, Edit[]>;
}

/** A file as a run's steps leave it. */
export interface Rendered extends Edited<Step>, Pick<Draft, 'snapshot' | 'created' | 'performed'> {
  encoding: Encoding;
  /** The file is deleted, since mcprig created it and it is empty again. */
  deleted: boolean;
}

export function startDraft(snapshot: Snapshot, createdBefore: Created | undefined): Draft {
  const created = snapshot.bytes && createdBefore ? structuredClone(createdBefore) : { containers: [] };
  return { snapshot, editor: createEditor(snapshot.document), createdBefore, created, performed: new Map() };
}

/** Performs a step's edits on the draft. With `lenient`, an edit whose value has changed is passed over. */
export function perform(draft: Draft, step: Step, lenient = false): void {
  const { editor, created } = draft;
  const writer = createWriter(draft, step);
  let isChanged = false;
  const edits = step.edits.map((edit) => {
    const found = read(editor, edit.path);
    if (isSame(step, found, edit.after)) return edit;
    const entryVanished =
      edit.path.length > step.path.length && startsWith(edit.path, step.path) && !has(editor, step.path);
    if (!isSame(step, found, edit.before) || entryVanished) {
      if (lenient) return edit;
      throw new TextError(
        `"${step.name}" was changed by something else after the plan was made`,
        undefined,
        'Run the command again.',
      );
    }
    const placed = { ...edit, path: withPositions(editor, edit.path) };
    if (edit.after !== undefined) prepare(draft, step, writer);
    else if (step.kind === 'skill') created.folders ??= ownFolders(draft.snapshot, step);
    const { write } = kinds[step.kind];
    if (write) write(writer, edit);
    else writer.set(edit.path, edit.after);
    isChanged = true;
    return placed;
  });
  if (!isChanged) return;
  draft.performed.set(step, edits);
  if (step.place.local && step.kind === 'server') {
    const own = step.path.map((key) => (typeof key === 'string' ? key : { like: key.like }));
    const others = (created.locals ?? []).filter((each) => !equal(each, own));
    created.locals = has(editor, own) ? [...others, own] : others;
  }
}

/** The draft's text: one batch of splices, confirmed by parsing it. No step can be performed after this. */
export const render: (draft: Draft) => Rendered = memoize((draft: Draft) => {
  const { snapshot, created, performed } = draft;
  const steps = [...performed.keys()];
  const removal = prune(draft);
  const edited = withSpellings(draft, editPreservingLayout(draft) ?? writeEdits(snapshot.parse, draft.editor));
  const result = removal ? withOriginalEmpties(draft, edited, removal) : edited;
  const encoding = steps.reduce((now, { reencode }) => (reencode?.from === now ? reencode.to : now), snapshot.encoding);
  const isOurs = created.file === true || ['whole', 'bytes'].includes(snapshot.place.format);
  const deleted = steps.length > 0 && isOurs && result.text.trim() === '';
  if (result.text.length > Math.max(sizeLimit(snapshot.place.format), snapshot.document.text.length))
    throw new TextError(
      `it would grow past the limit of ${sizeLimit(snapshot.place.format) / MiB} MiB`,
      undefined,
      'Make the file smaller.',
    );
  return { ...result, snapshot, created, performed, encoding, deleted };
});

/** For each step, the patches that undo its changes to the text. */
export function collectPatches(rendered: Rendered): Map<Step, Patch[]> {
  const patches = new Map<Step, Patch[]>([...rendered.performed.keys()].map((step) => [step, []]));
  for (const hunk of rendered.hunks) patches.get(hunk.by)?.push(toPatch(rendered, hunk));
  return patches;
}

function has(tree: Tree, path: Path): boolean {
  return locate(tree, path).length === path.length;
}

function createWriter(draft: Draft, step: Step): Writer {
  const { editor, created } = draft;
  return {
    tree: editor,
    created,
    set(path, value) {
      if (value !== undefined) noteEmptyContainer(draft, path);
      for (const made of editor.set(path, value, step)) {
        const key = JSON.stringify(made);
        if (knownContainers(created).has(key)) continue;
        knownContainers(created).add(key);
        created.containers.push(made);
      }
    },
  };
}

const knownContainers = memoize((created: Created) => new Set(created.containers.map((made) => JSON.stringify(made))));

/** Remembers how an empty container was written, such as `{ }`, before its first member goes in. */
function noteEmptyContainer({ editor, created, snapshot: { document } }: Draft, path: Path): void {
  const keys = locate(editor, path);
  const container = path.slice(0, keys.length);
  const span =
    keys.length < path.length && container.every((key) => typeof key === 'string')
      ? document.spanOf?.(keys)
      : undefined;
  const text = span && span.end - span.start < 200 ? document.text.slice(span.start, span.end) : '';
  if (/^[{[]\s+[}\]]$/.test(text) && !created.empties?.some((each) => equal(each.path, container)))
    created.empties = [...(created.empties ?? []), { path: container, text }];
}

/** Records the file and folders that a first value needs, and adds the top-level keys that the client requires. */
function prepare({ snapshot, created, editor, performed }: Draft, step: Step, { set }: Writer): void {
  if (performed.size === 0 && !snapshot.bytes)
    Object.assign(created, {
      file: true,
      folders: unique([...ownFolders(snapshot, step), ...missingFolders(snapshot.real)]),
    });
  else if (performed.size === 0 && !created.file && !/\S/.test(editor.text))
    Object.assign(created, { blank: true, empties: [{ path: [], text: editor.text }] });
  if (!step.scaffold || !isEmpty(editor.peek([]))) return;
  created.scaffold = step.scaffold;
  for (const [key, value] of Object.entries(step.scaffold)) set([key], value);
}

/**
 * A file tree's folders that contain this step's file; the step's name is its path in the tree. They are deleted with
 * the tree's last file, whichever file created them.
 */
function ownFolders({ real, place }: Snapshot, { name }: Step): string[] {
  return place.format === 'bytes'
    ? name
        .split('/')
        .slice(1)
        .map((_, up) => path.resolve(real, '../'.repeat(up + 1)))
    : [];
}

/** Records each list item's index, so that undoing a removal puts it back in the same position. */
function withPositions(tree: Tree, path: Path): Path {
  if (path.every((segment) => typeof segment === 'string')) return path;
  const keys = locate(tree, path);
  return path.map((segment, at) =>
    typeof segment === 'string' || at >= keys.length ? segment : { ...segment, at: keys[at] as number },
  );
}

/** After a removal, takes out the containers that mcprig made and that are empty again. Returns the last step that removed. */
function prune({ editor, created, performed }: Draft): Step | undefined {
  const removal = [...performed].findLast(([, edits]) => edits.some(({ after }) => after === undefined))?.[0];
  if (!removal) return undefined;
  const kept = new Set<Made>();
  for (const made of created.containers.toSorted((a, b) => b.path.length - a.path.length)) {
    // If a container cannot be located, the user has replaced it, so it is left alone.
    const keys = attempt(() => locate(editor, made.path));
    if (keys?.length !== made.path.length) continue;
    if (isEmpty(editor.peek(keys))) editor.set(made.path, made.wasNull ? null : undefined, removal);
    else kept.add(made);
  }
  created.containers = created.containers.filter((made) => kept.has(made));
  const scaffoldKeys = Object.keys(created.scaffold ?? {});
  if (scaffoldKeys.length === Object.keys(editor.peek([]) ?? {}).length && equal(editor.get([]), created.scaffold)) {
    for (const key of scaffoldKeys) editor.set([key], undefined, removal);
    created.scaffold = undefined;
  }
  return removal;
}

/** Restores the original text of a file or container that is empty again. */
function withOriginalEmpties({ snapshot, created }: Draft, edited: Edited<Step>, by: Step): Edited<Step> {
  const { text, document } = edited;
  const { empties = [] } = created;
  const isBare = (created.file ?? created.blank) && /^\s*(?:\{\s*\}\s*)?$/.test(text);
  const restorable = empties.flatMap((empty) => {
    const span = attempt(() => document.spanOf?.(empty.path as string[]));
    const isEmptyNow =
      span &&
      empty.text.trim() !== '' &&
      text.slice(span.start, span.end).replaceAll(/\s/g, '') === empty.text.replaceAll(/\s/g, '');
    return isEmptyNow ? [{ empty, start: span.start, end: span.end, insert: empty.text, by }] : [];
  });
  const blank = empties.find((empty) => empty.text.trim() === '')?.text ?? '';
  created.empties = isBare ? [] : empties.filter((empty) => !restorable.some((each) => each.empty === empty));
  const splices = isBare ? [{ start: 0, end: text.length, insert: blank, by }] : restorable;
  const next = rewrite(
    edited,
    splices.filter(({ start, end, insert }) => text.slice(start, end) !== insert),
  );
  return next.text === text ? edited : { ...next, document: snapshot.parse(next.text) };
}

/**
 * Keeps comments and layout by renaming entries in place and undoing the reversed steps' patches. The remaining edits
 * are made by value. Returns undefined if the result differs in meaning from doing all steps by value.
 */
function editPreservingLayout(draft: Draft): Edited<Step> | undefined {
  const { snapshot } = draft;
  const steps = [...draft.performed.keys()];
  const runs = groupBy(
    steps.filter(({ reverses }) => reverses),
    ({ reverses }) => reverses?.run as string,
  );
  // Newest first, which is the order in which their patches fit.
  const base = [...runs]
    .sort(([a], [b]) => (a < b ? 1 : -1))
    .map(([, own]) => own)
    .reduce(
      (current, own) =>
        unpatch(
          current,
          own.flatMap((by) => (by.reverses?.patches ?? []).toReversed().map((patch) => ({ ...patch, by }))),
        ),
      rewrite(
        unchanged<Step>(snapshot.document.text),
        steps.flatMap((by) => renameSplices(snapshot.document, by).map((each) => ({ ...each, by }))),
      ),
    );
  if (base.hunks.length === 0) return undefined;
  return attempt(() => {
    const [document, wanted] = [snapshot.parse(base.text), draft.editor.get([])];
    // Restoring an entry next to one that has since been deleted could leave an invalid trailing comma.
    const hasMoved = ({ lead, to, tail }: Patch): boolean => !snapshot.document.text.includes(lead + to + tail);
    const gainsComma =
      document.extras?.trailingComma !== undefined && snapshot.document.extras?.trailingComma === undefined;
    if (gainsComma && steps.some(({ reverses }) => reverses?.patches.some(hasMoved))) return undefined;
    if (equal(document.get([]), wanted)) return { ...base, document };
    const rest = startDraft({ ...snapshot, document }, draft.createdBefore);
    for (const step of steps) {
      const edits = step.renames ? editsBetween(step.path, read(rest.editor, step.path), step.after) : [];
      for (const { path, after } of edits) rest.editor.set(path, after, step);
      perform(rest, step, true);
    }
    prune(rest);
    return equal(rest.editor.get([]), wanted) ? writeEdits(snapshot.parse, rest.editor, base) : undefined;
  });
}

/** Gives each restored list item its original text, if that still parses to the same value. */
function withSpellings({ snapshot, performed }: Draft, edited: Edited<Step>): Edited<Step> {
  const { text, document } = edited;
  const splices = [...performed.keys()].flatMap((by) => {
    const span = by.spelling === undefined ? undefined : document.itemSpan?.(locate(document, by.path));
    return span && text.slice(span.start, span.end) !== by.spelling
      ? [{ ...span, insert: by.spelling as string, by }]
      : [];
  });
  const next = rewrite(edited, splices);
  const parsed = splices.length > 0 ? attempt(() => snapshot.parse(next.text)) : undefined;
  return parsed && equal(parsed.get([]), document.get([])) ? { ...next, document: parsed } : edited;
}

/** The splices that rename an entry: its key in a map, or its `name` field in a list. */
function renameSplices(document: Document, { renames, path, after }: Step): Splice[] {
  if (!renames || !has(document, renames)) return [];
  const [keys, name] = [locate(document, renames), path.at(-1)];
  return (
    (typeof name === 'string'
      ? document.rename?.(keys, name)
      : document.replace([...keys, 'name'], valueAt(after, ['name']) ?? null)) ?? []
  );
}
