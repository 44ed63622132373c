import type { Document } from '../formats/document.ts';
import { locate, type Path, read } from '../formats/edit.ts';
import { splitWords } from '../formats/shell.ts';
import { equal, isMap, type Json, type JsonMap, valueAt } from '../formats/value.ts';
import { programName } from '../launch/resolve.ts';
import type { HookMarks } from './claim.ts';
import type { Group } from './state.ts';

/** One hook command in a client's file. */
export interface Handler {
  value: JsonMap;
  command: string;
  /** Its group, or itself in a client with no groups. */
  holder: JsonMap;
}

const commandKeys = ['command', 'bash', 'powershell'];

export function commandOf(handler: Json | undefined): string | undefined {
  return commandKeys.map((key) => valueAt(handler, [key])).find((value) => typeof value === 'string');
}

export function handlersAt(document: Document, event: Path): Handler[] {
  locate(document, [...event, { like: [] }]); // Refuses an event that is not a list.
  const holders = [read(document, event) ?? []].flat().filter(isMap);
  return holders.flatMap((holder) =>
    (Array.isArray(holder.hooks) ? holder.hooks : [holder]).flatMap((value) => {
      const command = commandOf(value);
      return command === undefined ? [] : [{ value: value as JsonMap, command, holder }];
    }),
  );
}

/**
 * Our handler: the one that we wrote, the one that we want, one with the same program and arguments from a launcher
 * that has moved, an older form, or ours under a matcher that was edited. `taken` holds the keys of all our hooks.
 */
export function findHandler(
  handlers: Handler[],
  marks: HookMarks,
  commands: { written?: string; wanted?: string; taken: string[] },
): Handler | undefined {
  const { written, wanted, taken } = commands;
  const candidates = handlers.filter((handler) => hasMatcher(handler, marks.matcher));
  const isFree = (handler: Handler): boolean => !taken.includes(hookKey(handler.holder, handler.value));
  const free = candidates.filter(isFree);
  return (
    candidates.find((handler) => handler.command === written) ??
    candidates.find((handler) => handler.command === wanted) ??
    free.find((handler) => equal(signatureOf(handler.command), marks.signature)) ??
    free.find((handler) => written !== undefined && handler.command.includes(written)) ??
    free.find((handler) => isOlderForm(handler, marks)) ??
    handlers.filter(isFree).find((handler) => handler.command === written)
  );
}

/** Tells hooks apart by matcher and command. `holder` is what carries the matcher. */
export function hookKey(holder: Json | undefined, handler: Json): string {
  return JSON.stringify([normal(valueAt(holder, ['matcher'])), commandOf(handler)]);
}

export function hasMatcher(handler: Handler, matcher: string | undefined): boolean {
  return normal(handler.holder.matcher) === normal(matcher);
}

export function isOlderForm(handler: Handler, marks: HookMarks): boolean {
  return marks.replaces.some((text) => handler.command.includes(text));
}

/** A path that finds the handler before and after its command changes, and its group once it is gone. */
export function handlerPath(
  event: Path,
  group: Group | undefined,
  found: Handler | undefined,
  next: Json | undefined,
): Path {
  const pattern = (handler: Json | undefined): JsonMap[] => {
    const key = commandKeys.find((each) => typeof valueAt(handler, [each]) === 'string');
    return key ? [{ [key]: commandOf(handler) as string }] : [];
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

/** The words of a hook's command line, without the assignments before them. */
export function hookWords(command: string): string[] {
  const call = /^(?:\$env:PATH = .*?; )?& (.*)$/s.exec(command)?.[1];
  const words =
    call === undefined
      ? splitWords(command, !/^"?[A-Za-z]:\\/.test(command))
      : splitWords(call.replaceAll("''", `'"'"'`), false);
  return words.slice(
    Math.max(
      0,
      words.findIndex((word) => !/^\w+=/.test(word)),
    ),
  );
}

export function signatureOf(command: string): string[] {
  const [program = '', ...args] = hookWords(command);
  return [programName(program), ...args];
}

function normal(matcher: Json | undefined): string {
  return typeof matcher === 'string' && matcher !== '*' ? matcher : '';
}
