import path from 'node:path';
import { shellScriptAt } from '../formats/shell.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { note } from '../host/diagnostic.ts';
import type { Host } from '../host/host.ts';
import { isContainer } from '../launch/packages.ts';
import { isRunner } from './pasted.ts';

// A path that the user types after `add NAME --` starts in the current folder. A client starts the server elsewhere.

const relative = /^(--?[\w-]+=)?(\.\.?(?:[\\/].*|:\/.*)?)$/s;

/** Anchors `.`, `./x` and `../x` to the current folder, except in containers, shell scripts and after `--cwd` etc. */
export function withTypedPaths(host: Host, command: string, args: string[]): string[] {
  const changesFolder = args.findIndex((arg) => /^(?:-C|--(?:directory|cwd|prefix|dir))(?:=|$)/.test(arg));
  return args.map((arg, at) => {
    if (isContainer(command) && args[at - 1] === '--mount')
      return arg.replace(/(?<=(?:^|,)(?:src|source)=)[^,]*/, (source) => typedPath(host, source));
    const isElsewhere = isContainer(command)
      ? !/^(?:-v|--volume|--env-file)(?:=|$)/.test(arg.startsWith('-') ? arg : (args[at - 1] ?? ''))
      : at + 1 >= shellScriptAt([command, ...args]) ||
        (changesFolder !== -1 && isRunner(command) && at > changesFolder + Number(!args[changesFolder]?.includes('=')));
    return isElsewhere ? arg : typedPath(host, arg);
  });
}

/** `${manifestDir}` is the folder in which `add` ran, and follows that folder when it moves. */
export function typedPath(host: Host, text: string): string {
  const [, flag = '', written] = relative.exec(text) ?? [];
  if (written === undefined) return text;
  return (
    flag +
    (written.startsWith('..')
      ? path.resolve(
          host.cwd,
          written.replace(/^\.\.:/, () => `${path.dirname(host.cwd)}:`),
        )
      : `\${manifestDir}${written.slice(1)}`)
  );
}

/** Makes a `./` or `../` path absolute, for a value that is written directly into an entry. */
export function absoluteIfRelative(host: Host, text: string): string {
  return /^\.\.?(?:$|[\\/])/.test(text) ? path.resolve(host.cwd, text) : text;
}

export function tildeWarnings(server: string, texts: string[]): Diagnostic[] {
  return texts
    .filter((text) => /^(?:--?[\w-]+=)?~(?:$|\/)/.test(text))
    .map((text) =>
      note(
        'warn',
        'relative-path',
        `${server}: "${text}" is passed as it is, and few servers expand ~. For your home folder, write \${home}.`,
      ),
    );
}
