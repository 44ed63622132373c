import type { Tree } from '../formats/document.ts';
import { locate, type Path, read } from '../formats/path.ts';
import { quotePosix, splitWords } from '../formats/shell.ts';
import { isMap, type Json, type JsonMap, valueAt } from '../formats/value.ts';

/** One hook command in a client's file. */
export interface Handler {
  value: JsonMap;
  command: string;
  /** The hook group that contains the handler, or the handler itself if the client has no groups. */
  holder: JsonMap;
}

export const commandKeys: string[] = ['command', 'bash', 'powershell'];

/** A handler's command line. A program with `args` is joined into the equivalent shell line. */
export function handlerCommand(handler: Json | undefined): string | undefined {
  const command = commandKeys.map((key) => valueAt(handler, [key])).find((value) => typeof value === 'string');
  const args = valueAt(handler, ['args']);
  return command !== undefined && Array.isArray(args)
    ? [command, ...args].map((word) => quotePosix(String(word))).join(' ')
    : command;
}

export function handlersAt(document: Tree, event: Path): Handler[] {
  locate(document, [...event, { like: [] }]); // Refuses an event that is not a list.
  const holders = [read(document, event) ?? []].flat().filter(isMap);
  return holders.flatMap((holder) =>
    (Array.isArray(holder.hooks) ? holder.hooks : [holder]).flatMap((value) => {
      const command = handlerCommand(value);
      return command === undefined ? [] : [{ value: value as JsonMap, command, holder }];
    }),
  );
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
