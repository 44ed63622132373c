import fs from 'node:fs';
import path from 'node:path';
import { type ScriptStep, scriptName } from '../distribute/pack-file.ts';
import { decodeContent, type FileTree } from '../formats/content.ts';
import { decode } from '../formats/encoding.ts';
import { quotePosix } from '../formats/shell.ts';
import { type Diagnostic, type Staged, toDiagnostic } from '../host/diagnostic.ts';
import { Failure, interruption } from '../host/failure.ts';
import { type Host, tilde } from '../host/host.ts';
import { exists, MiB, readBytes, readHead } from '../host/read.ts';
import { findProgram, pathFolders } from '../launch/search.ts';
import { layered } from '../launch/wrapper.ts';
import { listDownloads } from '../manifest/downloads.ts';
import { referenceTo } from '../manifest/inputs.ts';
import { dataFolder, expandFor } from '../manifest/variables.ts';
import type { Setup } from '../store/state.ts';

/** The context in which a pack's script runs. It is not a full `Setup`, because a pack may be stored without one. */
export type ScriptPlace = Pick<Setup, 'folder' | 'manifest' | 'project' | 'answers'>;

/** A script's full text, for the preview. Pass the pack's `files` if they are not stored yet. */
export function scriptLines(
  host: Host,
  step: ScriptStep,
  { folder, manifest }: ScriptPlace,
  files?: FileTree,
): string[] {
  const name = scriptName(step, host.platform === 'win32');
  const bytes = files ? files[name] && decodeContent(files[name]).bytes : readBytes(path.join(folder, name), MiB);
  if (!bytes) return [];
  const when = {
    'pre-install': 'Before the install',
    'post-install': 'After the install',
    'on-remove': 'After the removal',
  }[step];
  return [
    `# ${when}, ${manifest.name ?? path.basename(folder)} runs this script:`,
    ...decode(bytes).text.trimEnd().split(/\r?\n/),
  ];
}

/** Runs a stored script, if the pack has one for this step. All that it prints goes to standard error. */
export async function runScript(host: Host, step: ScriptStep, place: ScriptPlace): Promise<void> {
  const { folder, manifest, project } = place;
  const isWindows = host.platform === 'win32';
  const file = path.join(folder, scriptName(step, isWindows));
  if (!exists(file)) return;
  const data = dataFolder(host, manifest);
  fs.mkdirSync(data, { recursive: true, mode: 0o700 });
  const answers = Object.entries(manifest.inputs ?? {}).flatMap(([name, { secret }]) => {
    const answer = expandFor(host, place, referenceTo(name));
    return secret || answer === referenceTo(name)
      ? []
      : [[`MCPRIG_INPUT_${name.replaceAll(/\W/g, '_').toUpperCase()}`, answer]];
  });
  const own = {
    MCPRIG_PACK_DIR: folder,
    MCPRIG_SERVER_DATA: data,
    MCPRIG_PROJECT: project,
    ...Object.fromEntries(answers),
    ...Object.fromEntries(
      listDownloads(host, place).map(({ to, folder: own }) => [
        `MCPRIG_DOWNLOAD_${to.replaceAll(/\W/g, '_').toUpperCase()}`,
        own,
      ]),
    ),
  };
  const powerShell = (): string => findProgram(host, 'pwsh', pathFolders(host)) ?? 'powershell';
  const [program = '', ...args] = isWindows
    ? [powerShell(), '-NoProfile', '-ExecutionPolicy', 'Bypass', '-File', file]
    : readHead(file, 2) === '#!'
      ? [file]
      : ['/bin/sh', file];
  const { execa } = await import('execa');
  const { failed, exitCode, signal, code } = await execa(program, args, {
    cwd: project ?? host.cwd,
    env: layered(host, host.env, own),
    extendEnv: false,
    reject: false,
    cancelSignal: host.signal,
    stdio: ['inherit', 2, 2],
  });
  if (host.signal.aborted) throw interruption();
  if (!failed) return;
  const how = exitCode === undefined ? `(${signal ?? code})` : `with exit code ${exitCode}`;
  const name = manifest.name ?? path.basename(folder);
  const retry = ` To run it again: mcprig setup ${quotePosix(name)} --force`;
  throw new Failure(
    'script-failed',
    `The ${step} script of ${name} failed ${how}.`,
    `See its output above. The script is ${tilde(host, file)}.${step === 'post-install' ? retry : ''}`,
  );
}

/** Runs the script for each of these setups. One that fails does not stop the others. */
export async function runScripts(host: Host, step: ScriptStep, setups: Setup[]): Promise<Staged<undefined>> {
  const diagnostics: Diagnostic[] = [];
  for (const setup of setups)
    await runScript(host, step, setup).catch((error) => diagnostics.push(toDiagnostic(error)));
  return { value: undefined, diagnostics };
}
