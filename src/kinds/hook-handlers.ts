import type { Tree } from '../formats/document.ts';
import { locate, type Path, read } from '../formats/path.ts';
import { programName, splitWords } from '../formats/shell.ts';
import { equal, type Json, type JsonMap, type Key, valueAt, withValue } from '../formats/value.ts';
import { memoize } from '../host/memo.ts';
import { commandKeys, type Handler, handlerCommand, handlersAt, hookWords } from '../inventory/hooks.ts';
import type { Group } from '../store/state.ts';
import { type Edit, reversed } from '../store/step.ts';
import type { Found, Known, Target, Writer } from './kind.ts';

// Clients strip unknown keys from hooks, so mcprig cannot tag its own. It recognises them by their commands.

/** Finds our handler under an event. It changes as a whole, because its command is also how it is found. */
export function findHook(tree: Tree, target: Target, { written, peers }: Known): Found {
  const { path: event, group, replaces = [] } = target;
  const handlers = handlersAt(tree, event);
  const free = handlers.filter((each) => !collectHookKeys(peers).has(hookKey(each.holder, each.value)));
  const isOlderForm = (each: Handler): boolean => replaces.some((text) => each.command.includes(text));
  const matches = (each: Handler): boolean => matcherIn(each.holder) === matcherIn(group?.fields ?? target.value);
  const [wrote, wanted] = [handlerCommand(written), handlerCommand(target.value)];
  const handler =
    handlers.find((each) => matches(each) && each.command === wrote) ??
    handlers.find((each) => matches(each) && each.command === wanted) ??
    // Fallbacks: the launcher moved; the user wrapped the command; an older form; a different matcher.
    free.find((each) => matches(each) && equal(hookSignature(each.command), hookSignature(wanted ?? ''))) ??
    free.find((each) => matches(each) && wrote !== undefined && each.command.includes(wrote)) ??
    free.find((each) => matches(each) && isOlderForm(each)) ??
    free.find((each) => each.command === wrote);

  const isMisplaced = handler !== undefined && !matches(handler);
  const removal = (each: Handler): Edit => ({
    path: handlerPath(event, group, each, undefined),
    before: each.value,
    group: readGroup(each, group),
  });
  return {
    value: handler?.value,
    isMisplaced,
    set(after) {
      const kept = isMisplaced ? undefined : handler;
      const path = handlerPath(event, group, kept, after);
      const gone = [...free.filter((each) => each !== handler && isOlderForm(each)), ...(isMisplaced ? [handler] : [])];
      const own = equal(kept?.value, after) ? [] : [{ path, before: kept?.value, after, group }];
      return { path, edits: [...gone.map(removal), ...own] };
    },
    restore(original, first) {
      const path = handlerPath(event, group, handler, original);
      const olderForms = first ? reversed(first).edits.filter((each) => each.before === undefined) : [];
      const own = { path, before: handler?.value, after: original, group: readGroup(handler as Handler, group) };
      return { path, edits: [own, ...olderForms] };
    },
  };
}

/** Sets or removes a handler. Its group is created with the first handler and removed with the last. */
export function writeHook({ tree, set, created }: Writer, { path, after, group }: Edit): void {
  const groupPath = path.slice(0, -2);
  const keys = group ? locate(tree, groupPath) : [];
  if (group && keys.length < groupPath.length && after !== undefined) {
    set(groupPath, { ...group.fields, hooks: [after] });
    return;
  }
  const lengthAt = (at: Key[]): number => (tree.peek(at) as Json[]).length;
  const isAlone = group && after === undefined && lengthAt([...keys, 'hooks']) === 1;
  const holdsPosition = isAlone && group.positional && keys.at(-1) !== lengthAt(keys.slice(0, -1)) - 1;
  set(isAlone && !holdsPosition ? groupPath : path, after);
  if (holdsPosition) created.placeholders = (created.placeholders ?? 0) + 1;

  // A trailing empty group is not needed as a placeholder.
  const event = groupPath.slice(0, -1);
  while (isAlone && created.placeholders) {
    const groups = read(tree, event) as Json[];
    if (!equal(valueAt(groups.at(-1), ['hooks']), [])) break;
    set([...event, { like: [], last: true }], undefined);
    created.placeholders--;
  }
}

/** A command's program, without its folder, and its arguments. */
export function hookSignature(command: string): string[] {
  const [program = '', ...args] = hookWords(command);
  return [programName(program), ...args];
}

/** `holder` is what carries the matcher: a group, or a handler in a client with no groups. */
function matcherIn(holder: Json | undefined): string {
  const matcher = valueAt(holder, ['matcher']);
  return typeof matcher === 'string' && matcher !== '*' ? matcher : '';
}

/** The keys of all our hooks. */
const collectHookKeys = memoize(
  (peers: Target[]) => new Set(peers.map(({ group, value }) => hookKey(group?.fields ?? value, value))),
);

function hookKey(holder: Json, handler: Json): string {
  return JSON.stringify([matcherIn(holder), handlerCommand(handler)]);
}

/** A path that finds the handler before and after its command changes, and its group once it is gone. */
function handlerPath(event: Path, group: Group | undefined, found: Handler | undefined, next: Json | undefined): Path {
  const pattern = (handler: Json | undefined): JsonMap[] => {
    const key = commandKeys.find((each) => typeof valueAt(handler, [each]) === 'string');
    const args = valueAt(handler, ['args']);
    const exact = Array.isArray(args) && { args: { ...(args as object), length: args.length } };
    return key ? [{ [key]: valueAt(handler, [key]) as string, ...exact }] : [];
  };
  const own = [...pattern(found?.value), ...pattern(next)];
  const holder = found?.holder ?? group?.fields ?? next;
  const matcher = valueAt(holder, ['matcher']) ?? null;
  if (!group) return [...event, { like: own.map((each) => ({ ...each, matcher })) }];
  const siblings = next === undefined && Array.isArray(found?.holder.hooks) ? found.holder.hooks.flatMap(pattern) : [];
  return [
    ...event,
    { like: [...own, ...siblings].map((each) => ({ matcher, hooks: [each] })) },
    'hooks',
    { like: own },
  ];
}

/** Reads the group from the file, so that undoing a removal restores the group's other keys. */
function readGroup(handler: Handler, group: Group | undefined): Group | undefined {
  const { hooks: _, ...fields } = handler.holder;
  return group && { ...group, fields };
}

/** Whether a handler differs from the wanted one only in how its shell command is quoted. */
export function runsSameCommand({ value, holder }: Handler, wanted: Target): boolean {
  const words = (handler: Json): Json[] =>
    commandKeys.map((key) => {
      const line = valueAt(handler, [key]) ?? null;
      // A shell would act on anything but these characters, so such a line must match exactly.
      const isPlain =
        key !== 'powershell' && typeof line === 'string' && /^[\w\s"'@+:,./-]+$/.test(line) && !line.includes('\n');
      return isPlain && valueAt(handler, ['args']) === undefined ? splitWords(line) : line;
    });
  const others = (handler: Json): Json =>
    commandKeys.reduce((rest, key) => withValue(rest, [key], undefined) as Json, handler);
  return (
    matcherIn(holder) === matcherIn(wanted.group?.fields ?? wanted.value) &&
    equal([words(value), others(value)], [words(wanted.value), others(wanted.value)])
  );
}
