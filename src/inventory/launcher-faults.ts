import path from 'node:path';
import type { Client } from '../clients/client.ts';
import { programName, quotePath } from '../formats/shell.ts';
import type { Code } from '../host/codes.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { type Host, tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { exists, isLink, readHead, tryStat } from '../host/read.ts';
import { isPath, missingInterpreter } from '../launch/resolve.ts';
import { executable, findProgram, pathFolders, systemFolders } from '../launch/search.ts';
import { isCachePath } from '../launch/stable.ts';
import type { Scope } from '../manifest/schema.ts';
import type { Context } from './context.ts';

/** Something wrong with an entry, and the step that clears it. */
export function fault(level: 'error' | 'warn', code: Code, message: string, fix: string): Diagnostic {
  return { code, level, subject: {}, message, fix };
}

/** How a program is started: by whom, in which folder, and with which PATH of its own. */
export interface Start {
  client: Client;
  scope: Scope;
  folder: string;
  /** A PATH that replaces the client's. */
  ownPath?: string;
  /** Folders that go before the PATH. */
  before?: string[];
}

const REPAIR = 'Run: mcprig doctor --fix';

/** Finds why a program would not start with only the system PATH, or the entry's own PATH. */
export function launcherFault(context: Context, program: string, start: Start): Diagnostic | undefined {
  const named = isPath(program) ? path.resolve(start.folder, program) : program;
  const found = inspect(context, { program, named, ownPath: start.ownPath, before: start.before });
  if (typeof found !== 'string') return found;
  // A client that was started from this shell does find it. Windows gives every app the user's PATH.
  if (context.host.platform === 'win32' || start.client.loadsShellPath) return undefined;
  return fault(
    start.client.desktop && start.scope !== 'project' ? 'error' : 'warn',
    'needs-shell-path',
    `${found} is found only through this shell's PATH, which an app started from the desktop does not have.`,
    start.scope === 'project' ? 'Start the client from a terminal, or run: mcprig setup --scope local' : REPAIR,
  );
}

type Inspected = Pick<Start, 'ownPath' | 'before'> & { program: string; named: string };

/** Returns a fault, or a string naming the program or interpreter that is found only on this shell's PATH. */
const inspect = memoize(
  ({ host }: Context, { program, named, ownPath, before = [] }: Inspected): Diagnostic | string | undefined => {
    const own = ownPath ? pathFolders({ platform: host.platform, env: { PATH: ownPath } }) : undefined;
    const sure = [...before, ...(own ?? systemFolders(host))];
    const file = isPath(program) ? named : findProgram(host, program, sure);
    if (!file && !own && findProgram(host, program, pathFolders(host))) return `"${program}"`;
    if (!file)
      return fault(
        'error',
        'missing-launcher',
        `its launcher "${program}" was not found on PATH.`,
        'Install it, then run: mcprig doctor --fix',
      );
    if (!executable(host, file)) return notExecutable(host, program, file);

    const shown = tilde(host, file);
    const interpreter = missingInterpreter(host, file, sure);
    if (interpreter && !own && !missingInterpreter(host, file, pathFolders(host)))
      return `its interpreter "${interpreter}"`;
    const pythonHome = /^home *= *(.+)$/m.exec(readHead(venvConfigPath(file), 4096))?.[1]?.trim();
    if ((interpreter && exists(venvConfigPath(file))) || (pythonHome && !exists(pythonHome)))
      return brokenVenv(host, file);
    if (interpreter) {
      const fix = interpreter.endsWith('\r')
        ? 'Save the script with LF line endings.'
        : 'Install it, then run: mcprig doctor --fix';
      return fault(
        'error',
        'missing-interpreter',
        `${shown} needs the interpreter ${JSON.stringify(interpreter)}, which is missing.`,
        fix,
      );
    }
    if (!isCachePath(file) && !file.includes('fnm_multishells')) return undefined;
    return fault('warn', 'temporary-path', `its launcher ${shown} is in a folder that will be deleted.`, REPAIR);
  },
  (inspected) => JSON.stringify(inspected),
);

function notExecutable(host: Host, program: string, file: string): Diagnostic {
  const shown = tilde(host, file);
  if (tryStat(file)?.isDirectory())
    return fault(
      'error',
      'missing-launcher',
      `its launcher ${shown} is a folder.`,
      "Set the entry's command to the program's path.",
    );
  if (exists(file))
    return fault(
      'error',
      'not-executable',
      `its launcher ${shown} is not executable.`,
      `Run: chmod +x ${quotePath(shown)}`,
    );
  if (exists(venvConfigPath(file)) && isLink(file)) return brokenVenv(host, file);
  const needsShell = /^~|^\S+ /.test(program) && !path.isAbsolute(program);
  // Another Python would lack the server's packages.
  const name = programName(file);
  const other = needsShell || name.startsWith('python') ? undefined : findProgram(host, name, pathFolders(host));
  if (other) {
    const fix = `If ${tilde(host, other)} is the same program, run: mcprig doctor --fix`;
    return fault('error', 'missing-launcher', `its launcher ${shown} does not exist.`, fix);
  }
  return fault(
    'error',
    'missing-launcher',
    `its launcher ${needsShell ? program : shown} does not exist.`,
    needsShell
      ? 'Clients use no shell: give the full path, and each argument separately.'
      : 'Reinstall it, then run: mcprig doctor --fix',
  );
}

function venvConfigPath(program: string): string {
  return path.resolve(program, '../../pyvenv.cfg');
}

function brokenVenv(host: Host, program: string): Diagnostic {
  return fault(
    'error',
    'broken-venv',
    `its virtual environment (venv) ${tilde(host, path.dirname(venvConfigPath(program)))} is broken: the Python that it was made from is gone.`,
    'Create the venv again, and reinstall the server in it.',
  );
}
