import path from 'node:path';
import type { Client } from '../clients/client.ts';
import { unique } from '../formats/value.ts';
import { type Diagnostic, errorOf } from '../host/diagnostic.ts';
import { type Host, tilde } from '../host/host.ts';
import { scopes } from '../manifest/schema.ts';
import { forScope, pathsIn, rejection } from './config-files.ts';
import type { Context } from './context.ts';
import { fileFailure } from './files.ts';
import { handlersAt, hookWords } from './hooks.ts';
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

/** A hook whose program is gone can block every tool call, whoever installed it. Each fault comes with what it is about. */
export async function hookFaults(context: Context, client: Client): Promise<[string, Diagnostic][]> {
  const { host } = context;
  const files = scopes.flatMap((scope) =>
    (scope === 'user' ? [undefined] : knownProjects(context)).flatMap(
      (project) => forScope(client.hooks?.files, scope, pathsIn(context, project)) ?? [],
    ),
  );
  const faults: [string, Diagnostic][] = [];
  for (const file of unique(files).filter(context.exists)) {
    try {
      const snapshot = await context.open({ file, format: 'json' });
      const refusal = rejection(host, client, snapshot);
      if (refusal) throw refusal;
      const fix = `Reinstall it and run \`mcprig setup --all\`, or take the hook out of ${tilde(host, file)}.`;
      for (const [event, list] of Object.entries(snapshot.document.get(['hooks']) ?? {})) {
        const handlers = Array.isArray(list) ? handlersAt(snapshot.document, ['hooks', event]) : [];
        for (const each of handlers.flatMap(({ command }) => commandFaults(context, client, command)))
          faults.push([`${event} hook in ${client.name}`, { ...each, level: 'error', fix }]);
      }
    } catch (error) {
      faults.push([`${client.name} hooks`, errorOf(fileFailure(host, { file }, error))]);
    }
  }
  return faults;
}

function commandFaults(context: Context, client: Client, command: string): Diagnostic[] {
  const { host } = context;
  const [program = '', script = ''] = hookWords(command).map((word) => word.replace(/^~(?=\/)/, () => host.home));
  const isPlain = (word: string): boolean => path.isAbsolute(word) && !/[$`*;|&]/.test(word);
  // Its shell has PATH, and the command may add to it, so only what it names by path can be judged.
  const ownPath = [/^PATH=['"]?([^'"]+)/.exec(command)?.[1], host.env.PATH].join(path.delimiter);
  const launcher = isPlain(program)
    ? launcherFault(context, program, { client, scope: 'user', folder: host.home, ownPath })
    : undefined;
  const isScriptGone = isPlain(script) && /\.(?:[cm]?[jt]s|py|sh)$/.test(script) && !context.exists(script);
  return [
    ...(launcher ? [launcher] : []),
    ...(isScriptGone
      ? [fault('error', 'missing-script', `its script ${tilde(host, script)} does not exist.`, '')]
      : []),
  ];
}
