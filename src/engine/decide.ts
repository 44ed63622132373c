import type { Document } from '../formats/document.ts';
import { type Path, read } from '../formats/edit.ts';
import { contains, equal, isMap, type Json, type JsonMap, unique, valueAt } from '../formats/value.ts';
import type { Claim, HookMarks } from './claim.ts';
import {
  commandOf,
  findHandler,
  type Handler,
  handlerPath,
  handlersAt,
  hasMatcher,
  hookKey,
  isOlderForm,
  signatureOf,
} from './handlers.ts';
import type { JournalStep } from './journal.ts';
import { editsBetween, handEdited, merged, restored, usuallyImplied } from './merge.ts';
import type { Group, Owner, Receipt, Setup } from './state.ts';
import { type Edit, reversed, type Step } from './step.ts';

export interface Circumstances {
  document: Document;
  force: boolean;
  /** The keys of all our hooks. */
  ourHooks: string[];
  /** What mcprig wrote under this name in projects that have since moved or gone. */
  moved?: Json[];
}

/** Compares what is wanted, what is found and what was last written, for a claim that is wanted. */
export function decideWanted(
  claim: Claim,
  receipt: Receipt | undefined,
  owners: Owner[],
  circumstances: Circumstances,
): Step {
  const { document, ourHooks } = circumstances;
  const { kind, name, place, value, hook, server } = claim;
  const isTeams = claim.setup.scope === 'project';
  const force = circumstances.force || isTeams;

  const handlers = hook ? handlersAt(document, claim.path) : [];
  const commands = { written: commandOf(receipt?.value), wanted: commandOf(value), taken: ourHooks };
  const handler = hook && findHandler(handlers, hook, commands);
  const isRematched = handler !== undefined && !hasMatcher(handler, hook?.matcher);
  // Under another matcher it cannot be mended in place: it goes, and a new one is appended.
  const misplaced = isRematched && force ? [handler] : [];
  const found = hook ? (misplaced.length > 0 ? undefined : handler?.value) : read(document, claim.path);
  const fields = server?.fields ?? (isMap(value) ? { value, seed: {}, implied: [], absent: [] } : undefined);
  const isEdited =
    found !== undefined &&
    receipt &&
    !force &&
    (isRematched || handEdited(found, receipt.value, value, fields?.implied).length > 0);
  const after = isEdited ? found : fields ? merged(found, fields, receipt?.value) : value;

  const path = hook
    ? handlerPath(claim.path, hook.group, found === undefined ? undefined : handler, after)
    : claim.path;
  const older =
    hook && !isEdited
      ? handlers.filter(
          (other) =>
            other !== handler && !ourHooks.includes(hookKey(other.holder, other.value)) && isOlderForm(other, hook),
        )
      : [];
  const edits = [
    ...[...older, ...misplaced].map((other) => removalOf(claim.path, hook?.group, other)),
    ...(hook ? handlerEdits(path, hook.group, found, after) : editsBetween(path, found, after)),
  ];

  // Marked text is ours by its markers, and a teammate's run wrote what a project's file already holds.
  const isOurs =
    kind === 'rules' || (isTeams && edits.length === 0) || circumstances.moved?.some((old) => contains(found, old));
  const adopted = found !== undefined && (receipt ? receipt.adopted : !isOurs);
  const next: Receipt = {
    kind,
    name,
    place,
    path: claim.path,
    ...(claim.tag && { tag: claim.tag }),
    value: isEdited ? receipt.value : value,
    owners,
    ...(hook?.group && { group: hook.group }),
    ...(adopted && { adopted: true }),
    ...(found !== undefined && receipt?.run && { run: receipt.run }),
  };
  const action = isEdited
    ? 'edited'
    : edits.length === 0
      ? 'keep'
      : found === undefined && !isRematched
        ? 'add'
        : receipt || isOurs
          ? 'update'
          : 'adopt';
  return {
    action,
    kind,
    name,
    clients: [],
    place,
    path,
    before: found,
    after,
    edits,
    receipt: { before: receipt, after: next },
    scaffold: claim.scaffold,
    ...(server &&
      action === 'add' &&
      !claim.setup.configFile && { viaCli: { scope: claim.setup.scope, project: claim.setup.project } }),
  };
}

/** The same comparison for a claim that has lost its last owner. `first` is the step that first wrote it. */
export function decideUnwanted(
  receipt: Receipt,
  first: JournalStep | undefined,
  circumstances: Circumstances & { putBack: boolean },
): Step {
  const { document, force, putBack, ourHooks } = circumstances;
  const { kind, name, place, value, group } = receipt;
  const written = commandOf(value);
  const handler =
    kind === 'hook'
      ? findHandler(handlersAt(document, receipt.path), hookMarksOf(receipt), { written, taken: ourHooks })
      : undefined;
  const found = kind === 'hook' ? handler?.value : read(document, receipt.path);
  const step: Step = {
    action: 'keep',
    kind,
    name,
    clients: [],
    place,
    path: receipt.path,
    before: found,
    after: found,
    edits: [],
    receipt: { before: receipt },
  };
  if (found === undefined) return step;

  const original = receipt.adopted && putBack ? (first ? restored(found, value, first.step) : found) : undefined;
  if (equal(found, original)) return step;
  const isRematched = handler && !hasMatcher(handler, hookMarksOf(receipt).matcher);
  if (!force && !place.shared && (isRematched || handEdited(found, value, original, usuallyImplied).length > 0)) {
    // An approval that the user has changed is theirs from then on.
    return kind === 'permission' ? step : { ...step, action: 'edited', receipt: { before: receipt, after: receipt } };
  }
  const path = handler ? handlerPath(receipt.path, group, handler, original) : receipt.path;
  const olderForms =
    handler && putBack && first
      ? reversed(first.step, undefined).edits.filter((each) => each.before === undefined)
      : [];
  const own = handler
    ? handlerEdits(path, groupOf(handler, group), found, original)
    : editsBetween(path, found, original);
  return {
    ...step,
    action: original === undefined ? 'remove' : 'restore',
    path,
    after: original,
    edits: [...own, ...olderForms],
    scaffold: first?.step.scaffold,
    reverses: first?.patches,
    reencode: first && reversed(first.step, undefined).reencode,
  };
}

/** The step that would make a receipt's value stand again. */
export function decideAgain(receipt: Receipt, setup: Setup, circumstances: Circumstances): Step {
  const hook = receipt.kind === 'hook' ? { ...hookMarksOf(receipt), group: receipt.group } : undefined;
  const claim = { ...receipt, owner: receipt.owners[0] as Owner, setup, hook };
  return { ...decideWanted(claim, receipt, receipt.owners, circumstances), clients: clientsOf(receipt.owners) };
}

export function hookKeysOf(hooks: (Claim | Receipt)[]): string[] {
  const group = (each: Claim | Receipt): Group | undefined => ('owners' in each ? each.group : each.hook?.group);
  return hooks.flatMap((each) =>
    each.kind === 'hook' ? [hookKey(group(each)?.fields ?? each.value, each.value)] : [],
  );
}

export function clientsOf(owners: Owner[]): string[] {
  return unique(owners.map((owner) => owner.client));
}

function hookMarksOf({ group, value }: Receipt): HookMarks {
  const matcher = valueAt(group?.fields ?? value, ['matcher']) as string | undefined;
  return { matcher, signature: signatureOf(commandOf(value) ?? ''), replaces: [] };
}

/** A handler changes as a whole, because its command is also how it is found. */
function handlerEdits(path: Path, group: Group | undefined, before: Json | undefined, after: Json | undefined): Edit[] {
  return equal(before, after) ? [] : [{ path, before, after, group }];
}

function removalOf(event: Path, group: Group | undefined, handler: Handler): Edit {
  return { path: handlerPath(event, group, handler, undefined), before: handler.value, group: groupOf(handler, group) };
}

/** The group as it stands in the file, so that undoing a removal brings it back with its own keys. */
function groupOf(handler: Handler, group: Group | undefined): Group | undefined {
  const { hooks: _, ...fields } = handler.holder;
  return group && { ...group, fields: fields as JsonMap };
}
