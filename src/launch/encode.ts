import path from 'node:path';
import type { Dialect } from '../clients/dialect.ts';
import { literalPart, PROJECT } from '../clients/references.ts';
import { cmdMetacharacters } from '../clients/shell-line.ts';
import { mapTexts, type StdioLaunch } from '../clients/spec.ts';
import { unique } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { folderVariables } from '../host/folders.ts';
import type { Host } from '../host/host.ts';
import { installedArgv, readInstalled, readPinnedLine } from './installed.ts';
import type { Launcher } from './resolve.ts';
import { systemFolders } from './search.ts';
import { isBatchFile, survivesCmd } from './windows.ts';
import { type ProcessSpec, percentEncoded, unwrap, wrapperArguments } from './wrapper.ts';

export interface Encoder {
  dialect: Dialect;
  /** For a file that a team shares. */
  portable: boolean;
  self: Launcher;
}

/** The entry that makes a client start exactly this, through `mcprig run` if the client cannot do it alone. */
export function encodeLaunch(host: Host, process: ProcessSpec, { dialect, portable, self }: Encoder): StdioLaunch {
  const wanted = { ...process, argv: startedArgv(host, process) };
  const isExpanded = (text: string): boolean => dialect.expansion.touches.test(literalPart(text));
  const variables = Object.entries(wanted.env);
  const moved = variables.filter(([name, value]) => isExpanded(value) || dialect.dropsEnv?.test(name));
  const env = Object.fromEntries(variables.filter((entry) => !moved.includes(entry)));
  const texts = [
    ...wanted.argv,
    ...Object.values(wanted.env),
    ...(wanted.path ?? []),
    wanted.envFile ?? '',
    wanted.cwd ?? '',
  ];
  const sign = dialect.shell === 'cmd' ? cmdMetacharacters : dialect.expandsTilde ? /^~(?=\/)/g : /(?!)/g;
  const isAltered = (word: string): boolean =>
    word.search(sign) !== -1 || (dialect.shell === 'cmd' && /^$|%/.test(word));
  const { argv: words, path: folders = [], envFile, cwd: folder } = wanted;
  const percent =
    texts.some(isExpanded) ||
    [...words, ...folders, envFile ?? '-', dialect.shell ? '-' : (folder ?? '-')].some(isAltered);
  const ownCwd = dialect.cwdKey !== undefined && !percent && !wanted.inProject;
  const isBatch = !portable && host.platform === 'win32' && isBatchFile(wanted.argv[0] ?? '');
  const needsWrapper =
    percent ||
    moved.length + wanted.secrets.length > 0 ||
    wanted.envFile !== undefined ||
    wanted.path !== undefined ||
    wanted.inProject ||
    (dialect.splitsCommand && words.length === 1 && /\s/.test(words[0] as string) && !isBatch) ||
    (wanted.cwd !== undefined && !ownCwd) ||
    (isBatch && !survivesCmd(wanted.argv));

  let argv = isBatch ? [path.win32.join(systemFolders(host)[0] ?? '', 'cmd.exe'), '/c', ...wanted.argv] : wanted.argv;
  if (needsWrapper) {
    const mcprig = portable ? ['mcprig'] : toArgv(self);
    if (mcprig.some(isExpanded)) {
      throw new Failure(
        'unsupported',
        `The client would expand part of mcprig's own path, ${mcprig.at(-1)}.`,
        'Install mcprig in another folder.',
      );
    }
    const cwd = ownCwd ? undefined : wanted.cwd;
    const own = wrapperArguments({ ...wanted, env: Object.fromEntries(moved), cwd, percent });
    argv = [...mcprig, ...(percent ? own.map((word) => word.replaceAll(sign, percentEncoded)) : own)];
    if (!portable && wanted.secrets.length > 0) Object.assign(env, folderVariables(host, 'config'));
  }

  const [command = '', ...args] = argv;
  const launch: StdioLaunch = {
    transport: 'stdio',
    command,
    args,
    env,
    ...(ownCwd && wanted.cwd !== undefined && { cwd: wanted.cwd }),
  };
  return dialect.expansion.editorVariables || !portable
    ? launch
    : mapTexts(launch, (text) => text.replaceAll(PROJECT, '.'));
}

/** The reverse of `encodeLaunch`: what a stored entry starts in the end. */
export function decodeLaunch({ command, args, env, cwd }: StdioLaunch): ProcessSpec {
  const viaCmd = /(?:^|[\\/])cmd(?:\.exe)?$/i.test(command) && args[0]?.toLowerCase() === '/c' && args.length > 1;
  const argv = viaCmd ? args.slice(1) : [command, ...args];
  const wrapped = unwrap(argv)?.wrapped;
  if (!wrapped) return { secrets: [], env, cwd, argv, ...readInstalled(argv) };
  return { ...wrapped, env: { ...env, ...wrapped.env }, cwd: wrapped.cwd ?? cwd, ...readInstalled(wrapped.argv) };
}

/** The command line that really runs. */
export function startedArgv(host: Host, { argv, installed }: ProcessSpec): string[] {
  const line = installed && readPinnedLine(argv);
  return installed && line ? installedArgv(host, installed, line) : argv;
}

export function toArgv(launcher: Launcher): string[] {
  return [launcher.command, ...launcher.args];
}

/**
 * Makes a process find its launcher's interpreter. A PATH variable would replace the client's own, so the folder is put
 * before that at each start. Only a PATH that the entry has already (`existing`) is extended.
 */
export function withInterpreter(process: ProcessSpec, launcher: Launcher, existing?: string): ProcessSpec {
  if (launcher.path.length === 0 || process.installed) return process;
  const present = (process.env.PATH ?? existing)?.split(path.delimiter);
  if (!present) return { ...process, path: launcher.path };
  const lacking = launcher.path.filter((folder) => !present.includes(folder));
  return { ...process, env: { ...process.env, PATH: unique([...lacking, ...present]).join(path.delimiter) } };
}

/** Whether a project-scope process uses project-relative paths, and so fails when started in a subfolder. */
export function needsProjectRoot({ argv, env, cwd, envFile }: ProcessSpec): boolean {
  const isRelative = (text: string): boolean => text.includes(PROJECT) || /^(?:--[\w-]+=)?\.\.?(?:$|[\\/])/.test(text);
  const script = argv.slice(1).find((word) => !word.startsWith('-')) ?? '';
  return (
    [...argv, ...Object.values(env), cwd ?? '', envFile ?? ''].some(isRelative) ||
    /^(?![\\/@]|\w+:)\S+\.(?:[cm]?[jt]s|py|rb|sh|jar)$/.test(script)
  );
}
