import path from 'node:path';
import type { ByScope, Client } from '../clients/client.ts';
import type { JsonMap } from '../formats/value.ts';
import { isEmpty, isMap, uniqueBy } from '../formats/value.ts';
import { type Diagnostic, toDiagnostic } from '../host/diagnostic.ts';
import { type Host, tilde } from '../host/host.ts';
import { systemFolders } from '../launch/search.ts';
import type { Scope } from '../manifest/schema.ts';
import { forScope, lookIn, pathsIn, rejection } from './config-files.ts';
import type { Context } from './context.ts';
import { fileFailure } from './files.ts';
import { type Handler, handlersAt, hookWords } from './hooks.ts';
import { fault, launcherFault } from './launcher-faults.ts';
import { knownProjects, type ScannedFile } from './scan.ts';

/** Why a client does not read one of its files, if it does not. */
export function fileFault(host: Host, { client, file, snapshot, failure }: ScannedFile): Diagnostic | undefined {
  const shown = tilde(host, file);
  const refusal = failure ?? (snapshot && rejection(host, client, snapshot));
  if (refusal) return fault('error', refusal.code, refusal.message, refusal.fix ?? 'Correct the file.');
  if (snapshot?.encoding !== 'utf8' && (client.rejects?.includes('bom') || snapshot?.encoding !== 'utf8-bom'))
    return fault(
      'error',
      'rejected-file',
      `${shown} is UTF-16 or starts with a BOM, which ${client.name} does not read.`,
      'Save it as plain UTF-8.',
    );
  if (client.rejects?.includes('empty') && !/\S/.test(snapshot?.document.text ?? ''))
    return fault(
      'error',
      'rejected-file',
      `${shown} is empty, which ${client.name} does not accept.`,
      'Put {} into it, or delete it.',
    );
  return undefined;
}

/** Checks all hooks, since any with a missing program can block every tool call. Returns [label, fault] pairs. */
export async function hookFaults(context: Context, client: Client): Promise<[string, Diagnostic][]> {
  const { host } = context;
  const faults: [string, Diagnostic][] = [];
  for (const { file, project } of existingFiles(context, client.hooks?.document ? undefined : client.hooks?.files)) {
    try {
      const snapshot = await context.open({ file, format: 'json' });
      const refusal = rejection(host, client, snapshot);
      if (refusal) throw refusal;
      const fix = `Reinstall it and run \`mcprig setup --all\`, or take the hook out of ${tilde(host, file)}.`;
      for (const [event, list] of Object.entries(snapshot.document.get(['hooks']) ?? {})) {
        const handlers = Array.isArray(list) ? handlersAt(snapshot.document, ['hooks', event]) : [];
        for (const each of handlers.flatMap((handler) => commandFaults(context, client, handler, project)))
          faults.push([`${event} hook in ${client.name}`, { ...each, level: 'error', fix }]);
      }
    } catch (error) {
      faults.push([`${client.name} hooks`, toDiagnostic(fileFailure(host, { file }, error))]);
    }
  }
  return faults;
}

/** Shell builtins and keywords, which are not looked up on PATH. */
const builtIn =
  /^(?:alias|builtin|case|cd|command|declare|echo|eval|exec|exit|export|false|for|function|hash|if|kill|let|local|printf|pushd|pwd|read|return|set|shift|source|test|time|trap|true|type|ulimit|umask|unset|until|wait|while)$/;

function commandFaults(context: Context, client: Client, { command, value }: Handler, project?: string): Diagnostic[] {
  const { host } = context;
  const isWindows = host.platform === 'win32';
  const isForWindows = value.shell === 'powershell' || (value.command ?? value.bash) === undefined;
  if (isForWindows && !isWindows) return [];
  const [program = '', script = ''] = hookWords(command)
    .map((word) =>
      word
        .replace(/^(?:~|\$HOME|\$\{HOME\})(?=\/)/, () => host.home)
        .replace(/^(?:\.|\$\w+_PROJECT_DIR|\$\{\w+_PROJECT_DIR(?::-\.)?\})(?=\/)/, (written) => project ?? written),
    )
    .map((word, at) => {
      // A project's hooks start in its folder. A bare name there is a script only as an argument.
      const isRelative =
        project &&
        !/[;|&]|^cd /.test(command) &&
        (at === 0 ? /^[\w.][\w.-]*\/[\w./-]+$/ : /^[\w.][\w./-]*$/).test(word);
      return isRelative ? path.resolve(project, word) : word;
    });
  const isPlain = (word: string): boolean => path.isAbsolute(word) && !/[$`*;|&]/.test(word);
  // A name may also be a cmdlet, or a program that the line allows to be missing.
  const isName =
    /^\w[\w.+-]*$/.test(program) &&
    !builtIn.test(program) &&
    !isWindows &&
    !/\|\||\(\)|PATH=.*\$(?!\{?PATH)/.test(command);
  const ownPath = [/^PATH=['"]?([^'"]+)/.exec(command)?.[1], host.env.PATH, ...systemFolders(host)].join(
    path.delimiter,
  );
  const launcher =
    isPlain(program) || isName
      ? launcherFault(context, program, { client, scope: 'user', folder: host.home, ownPath })
      : undefined;
  const isScriptGone =
    isPlain(script) &&
    /\.(?:[cm]?[jt]s|py|sh)$/.test(script) &&
    !context.exists(script) &&
    !/^(?:test|\[\[?|echo)$/.test(program);
  return [
    ...(launcher ? [launcher] : []),
    ...(isScriptGone
      ? [fault('error', 'missing-script', `its script ${tilde(host, script)} does not exist.`, '')]
      : []),
  ];
}

/** A block of servers in a file from which the client loads none. */
export interface UnreadBlock extends ScopedFile {
  servers: JsonMap;
}

export async function findUnreadBlocks(context: Context, client: Client): Promise<UnreadBlock[]> {
  const blocks: UnreadBlock[] = [];
  for (const found of existingFiles(context, client.neverReads)) {
    const servers = await lookIn(context)(found.file, 'json', ['mcpServers']);
    if (isMap(servers) && !isEmpty(servers)) blocks.push({ ...found, servers });
  }
  return blocks;
}

export async function unreadServers(context: Context, client: Client): Promise<[string, Diagnostic][]> {
  return (await findUnreadBlocks(context, client)).map(({ file, servers }) => {
    const message = `${client.name} never reads "mcpServers" in ${tilde(context.host, file)}, so it does not start ${Object.keys(servers).join(', ')} from there.`;
    return [
      `${client.name} settings`,
      fault('warn', 'unread-file', message, 'To move them to a file that it reads, run: mcprig doctor --fix'),
    ];
  });
}

interface ScopedFile {
  file: string;
  scope: Scope;
  project?: string;
}

/** The files in `byScope` that exist, at user scope and in each known project. */
function existingFiles(context: Context, byScope: ByScope<string | string[]> | undefined): ScopedFile[] {
  const files = (['user', 'project', 'local'] as const).flatMap((scope) =>
    (scope === 'user' ? [undefined] : knownProjects(context)).flatMap((project) =>
      [forScope(byScope, scope, pathsIn(context, project)) ?? []]
        .flat()
        .filter(context.exists)
        .map((file) => ({ file, scope, project })),
    ),
  );
  return uniqueBy(files, ({ file }) => file);
}
