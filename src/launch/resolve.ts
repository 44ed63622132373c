import fs from 'node:fs';
import path from 'node:path';
import { quotePath } from '../formats/shell.ts';
import { unique } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { absolutePath, type Host, tilde } from '../host/host.ts';
import { exists, readHead, realPath, tryStat } from '../host/read.ts';
import { findInterpreters } from './interpreter.ts';
import { executable, findProgram, pathFolders, systemFolders, usualFolders } from './search.ts';
import { behindShim, isCachePath, stableAlias } from './stable.ts';
import { isBatchFile, isOnWindowsDrive, scriptOfShim } from './windows.ts';

/** A command that starts without the shell's help. */
export interface Launcher {
  /** Absolute, with links not followed. */
  command: string;
  /** Arguments that come first, such as the script of a Windows shim. */
  args: string[];
  /** Folders that PATH needs besides the system's. */
  path: string[];
}

export interface Lookup {
  /** Where a relative path starts. */
  folder: string;
  project?: string;
}

/** The first of the candidates, names or paths, that exists on this machine. */
export function resolveLauncher(host: Host, candidates: string[], lookup: Lookup): Launcher {
  const asPath = (candidate: string): string => absolutePath(host, lookup.folder, candidate);
  const real = (file: string | undefined): string | undefined =>
    file && behindShim(host, file, lookup.project ?? host.cwd);
  const find = (name: string, first: string[] = []): string | undefined =>
    real(
      findProgram(host, name, [...first, ...lastingPath(host)]) ??
        findProgram(host, name, [...besideInterpreters(host), ...usualFolders(host, lookup.project)]),
    );

  for (const candidate of candidates) {
    const found = isPath(candidate) ? real(executable(host, asPath(candidate))) : find(candidate);
    if (!found) continue;
    if (isCachePath(found)) throw cachePathFailure(host, found);
    return launcherAt(host, stableAlias(host, found), find);
  }
  throw notFound(host, candidates, candidates.filter(isPath).map(asPath));
}

export function cachePathFailure(host: Host, file: string): Failure {
  const fix = 'Install the server, or start it through its package runner (npx, uvx).';
  return new Failure('temporary-path', `${tilde(host, file)} is in a cache that may be emptied at any time.`, fix);
}

/** Whether a launcher that was recorded earlier can still start. */
export function stillWorks(host: Host, launcher: Launcher): boolean {
  const folders = [...launcher.path, ...systemFolders(host)];
  return (
    executable(host, launcher.command) !== undefined &&
    launcher.args.every((arg) => !path.isAbsolute(arg) || exists(arg)) &&
    missingInterpreter(host, launcher.command, folders) === undefined
  );
}

/** The interpreter that a script names and that these PATH folders do not supply. */
export function missingInterpreter(host: Host, script: string, folders: string[]): string | undefined {
  if (host.platform === 'win32') return undefined;
  return findInterpreters(script).find(
    (name) => !(isPath(name) ? executable(host, name) : findProgram(host, name, folders)),
  );
}

export function isPath(command: string): boolean {
  return /[\\/]/.test(command);
}

function launcherAt(
  host: Host,
  command: string,
  find: (name: string, first: string[]) => string | undefined,
): Launcher {
  const beside = [path.dirname(command)];
  if (host.platform === 'win32') {
    if (!isBatchFile(command)) return { command, args: [], path: [] };
    const script = scriptOfShim(command, readHead(command, 8192));
    const found = script && exists(script) ? find('node.exe', beside) : undefined;
    if (!script || !found) return { command, args: [], path: [] };
    const node = stableAlias(host, found);
    return { command: node, args: [script], path: [path.dirname(node)] };
  }

  const folders = findInterpreters(command).flatMap((name) => {
    const found = isPath(name) ? executable(host, name) : find(name, beside);
    if (!found) {
      const fix = name.endsWith('\r')
        ? 'Save the script with LF line endings.'
        : 'Install it, or reinstall the server or its virtual environment.';
      throw new Failure(
        'missing-interpreter',
        `${tilde(host, command)} needs the interpreter ${JSON.stringify(name)}, which was not found.`,
        fix,
      );
    }
    const system = findProgram(host, name, systemFolders(host));
    // A link may select another environment, as a venv's python does. Only the system's own needs no PATH entry.
    const isSystem =
      isPath(name) || (system && realPath(system) === realPath(found) && !exists(path.join(found, '../../pyvenv.cfg')));
    return isSystem ? [] : [path.dirname(stableAlias(host, found))];
  });
  return { command, args: [], path: unique(folders) };
}

/** PATH without what npx puts on it for one run, and without Windows' programs under WSL. */
function lastingPath(host: Host): string[] {
  return pathFolders(host).filter((folder) => !isCachePath(`${folder}/`) && !isOnWindowsDrive(host.env, folder));
}

/** pip puts console scripts beside the interpreter, which a link on PATH may point into. */
function besideInterpreters(host: Host): string[] {
  return ['python3', 'python'].flatMap((name) => {
    const found = findProgram(host, name, lastingPath(host));
    if (!found) return [];
    const folder = path.dirname(found);
    const isLink = fs.lstatSync(found).isSymbolicLink();
    return [isLink ? path.dirname(path.resolve(folder, fs.readlinkSync(found))) : path.join(folder, 'Scripts')];
  });
}

function notFound(host: Host, candidates: string[], paths: string[]): Failure {
  const unusable = paths.find(exists);
  if (unusable) {
    const shown = tilde(host, unusable);
    if (tryStat(unusable)?.isDirectory())
      return new Failure('missing-launcher', `${shown} is a folder, not a program.`, "Give the program's path.");
    return new Failure('not-executable', `${shown} is not executable.`, `Run: chmod +x ${quotePath(shown)}`);
  }
  const where = paths.length === candidates.length ? '' : ' on PATH or in the usual install folders';
  const names = candidates.map((candidate) => `"${candidate}"`).join(' or ');
  const hasArguments = candidates.some((candidate) => /^[^\s\\/]+\s|\s(?:-|[.~]?\/)/.test(candidate));
  const fix = hasArguments
    ? 'Give the program alone as the command, and each argument separately.'
    : 'Install it, or give its full path.';
  return new Failure('missing-launcher', `The command ${names} was not found${where}.`, fix);
}
