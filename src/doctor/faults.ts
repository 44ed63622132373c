import fs from 'node:fs';
import path from 'node:path';
import { isSwitchedOff, type StdioLaunch, wrongType } from '../clients/dialect.ts';
import { shadowedBy, trustOwed } from '../engine/inert.ts';
import { handEdited, usuallyImplied } from '../engine/merge.ts';
import type { Run } from '../engine/run.ts';
import type { Entry } from '../engine/scan.ts';
import { asFailure } from '../host/failure.ts';
import { type Env, type Host, tilde } from '../host/host.ts';
import { exists, readHead, statOf } from '../host/read.ts';
import { type Expanded, expandEntry } from '../launch/as-client.ts';
import { isPath, missingInterpreter, programName } from '../launch/resolve.ts';
import { executable, findProgram, pathFolders, systemFolders } from '../launch/search.ts';
import { readLaunch } from '../launch/spell.ts';
import { isCachePath } from '../launch/stable.ts';
import { readEnvFile, unwrap } from '../launch/wrapper.ts';
import type { Server } from '../manifest/schema.ts';
import type { Fault } from './check.ts';
import { secretFaults } from './secret-faults.ts';

const REPAIR = 'Run: mcprig migrate apply';

/** All that can be told of an entry without starting it. `declared` is its server in a manifest, if one has it. */
export async function faultsOf(run: Run, entry: Entry, declared?: Server): Promise<Fault[]> {
  const { host } = run;
  const file = tilde(host, entry.at.place.file);
  if (entry.project && !exists(entry.project)) {
    return [
      {
        status: 'warn',
        state: 'project gone',
        detail: "its project's folder is gone.",
        fix: `If it is gone for good, delete the project from ${file}.`,
      },
    ];
  }
  const expanded = expandEntry(host, entry, host.env);
  if (!expanded)
    return [
      {
        status: 'fail',
        state: 'malformed',
        detail: 'it has neither a command nor a URL.',
        fix: `Correct it in ${file}.`,
      },
    ];

  const { launch } = expanded;
  const faults = launch.transport === 'stdio' ? startFaults(host, entry, { ...expanded, launch }) : [];
  const isBadUrl = launch.transport !== 'stdio' && expanded.unset.length === 0 && !/^https?:\/\/\S+$/.test(launch.url);
  const malformed = isBadUrl
    ? 'its URL does not start with http:// or https://'
    : wrongType(entry.dialect, entry.value);
  if (malformed)
    faults.push({
      status: isBadUrl ? 'fail' : 'warn',
      state: 'malformed',
      detail: `${malformed}.`,
      fix: `Correct it in ${file}.`,
    });
  if (launch.transport !== 'stdio' && !entry.dialect.http) {
    faults.push({
      status: 'fail',
      state: 'unsupported',
      detail: `${entry.client.name} takes only stdio servers in this file.`,
      fix: `Run: mcprig remove ${entry.name} --client ${entry.client.id}`,
    });
  }
  faults.push(...(await secretFaults(run, entry, expanded, declared)));
  if (entry.receipt && handEdited(entry.value, entry.receipt.value, undefined, usuallyImplied).length > 0) {
    faults.push({
      status: 'warn',
      state: 'edited',
      detail: 'it was edited by hand after mcprig wrote it.',
      fix: 'See: mcprig migrate plan',
    });
  }
  const winner = await shadowedBy(run, entry.client, entry);
  if (winner) {
    faults.push({
      status: 'warn',
      state: 'shadowed',
      detail: `it is shadowed: the ${winner}-scope entry of the same name wins in this project.`,
      fix: `To use this one, run: mcprig remove ${entry.name} --scope ${winner}`,
    });
  }
  const owed = await trustOwed(run, entry.client, entry);
  if (owed)
    faults.push({
      status: 'warn',
      state: 'needs trust',
      detail: 'it starts only once you have approved it.',
      fix: owed,
    });
  // An entry that is switched off harms nothing until it is switched on.
  return isSwitchedOff(entry.value)
    ? faults.map((fault) => (fault.state === 'plain secret' ? fault : { ...fault, status: 'warn' }))
    : faults;
}

function startFaults(host: Host, entry: Entry, { launch, envFile }: Expanded<StdioLaunch>): Fault[] {
  const wrapped = readLaunch(launch);
  const base = path.resolve(entry.project ?? path.parse(host.home).root, wrapped.cwd ?? '');
  const self = unwrap([launch.command, ...launch.args])?.self ?? [];
  // As in `env KEY=VALUE npx ...`.
  const afterEnv =
    programName(wrapped.argv[0] ?? '') === 'env'
      ? wrapped.argv.slice(1).find((word) => !/^(?!PATH=)\w+=/.test(word))
      : undefined;
  const programs = [
    ...self.slice(0, 1),
    wrapped.argv[0] ?? '',
    ...(afterEnv && !/^-|=/.test(afterEnv) ? [afterEnv] : []),
  ];
  const faults = programs.flatMap((program) => launcherFaults(host, entry, program, { base, env: wrapped.env }));

  const gone = (what: string, file: string, fix: string): Fault => ({
    status: 'fail',
    state: `missing ${what}`,
    detail: `its ${what} ${tilde(host, file)} does not exist.`,
    fix,
  });
  if (!exists(base)) faults.push(gone('folder', base, 'Create it, or correct the entry.'));
  const isInterpreter = /^(?:node|bun|tsx|python[\d.]*)$/.test(programName(wrapped.argv[0] ?? ''));
  const script = [...self.slice(1), wrapped.argv[1] ?? ''].find(
    (word) =>
      /^[^-@].*\.(?:[cm]?[jt]s|py|jar)$/.test(word) &&
      (path.isAbsolute(word) || isInterpreter) &&
      !exists(path.resolve(base, word)),
  );
  if (script)
    faults.push(
      gone(
        'script',
        path.resolve(base, script),
        path.isAbsolute(script)
          ? `Reinstall it, or correct its path${entry.setup ? ' and run: mcprig setup' : '.'}`
          : 'Give its full path: a client starts servers in a folder of its own choice.',
      ),
    );

  const flagged = wrapped.argv.flatMap(
    (word, at) => /^--env-file=(.+)/.exec(word)?.[1] ?? (wrapped.argv[at - 1] === '--env-file' ? word : []),
  );
  for (const file of [envFile, wrapped.envFile, ...flagged].flatMap((each) =>
    each ? [path.resolve(base, each)] : [],
  )) {
    const isOptional = entry.scope === 'project' && wrapped.envFile !== undefined;
    if (!exists(file))
      faults.push({
        ...gone('env file', file, `Create it${entry.setup ? ', or run: mcprig setup --all' : '.'}`),
        status: isOptional ? 'warn' : 'fail',
      });
    try {
      if (!flagged.includes(file)) readEnvFile(host, file);
    } catch (error) {
      const { message, fix = '' } = asFailure(error);
      faults.push({ status: 'fail', state: 'bad env file', detail: message, fix });
    }
  }
  return faults;
}

/** What keeps a program from starting where only a system PATH, or the entry's own, is there. */
export function launcherFaults(
  host: Host,
  entry: Pick<Entry, 'client' | 'scope'>,
  program: string,
  { base, env }: { base: string; env: Env },
): Fault[] {
  const own = env.PATH ? pathFolders({ platform: host.platform, env }) : undefined;
  const sure = own ?? systemFolders(host);
  const fail = (state: string, detail: string, fix: string): Fault[] => [{ status: 'fail', state, detail, fix }];
  // A client that was started from this shell does find it. Windows gives every app the user's PATH.
  const onlyInShell = (what: string): Fault[] =>
    host.platform === 'win32'
      ? []
      : [
          {
            status: entry.client.desktop && entry.scope !== 'project' ? 'fail' : 'warn',
            state: 'needs shell PATH',
            detail: `${what} is found only through this shell's PATH, which an app started from the desktop does not have.`,
            fix:
              entry.scope === 'project'
                ? 'Start the client from a terminal, or run: mcprig setup --scope local'
                : REPAIR,
          },
        ];

  let file = path.resolve(base, program);
  if (!isPath(program)) {
    const found = findProgram(host, program, sure);
    if (!found && !own && findProgram(host, program, pathFolders(host))) return onlyInShell(`"${program}"`);
    if (!found)
      return fail(
        'missing launcher',
        `its launcher "${program}" was not found on PATH.`,
        `Install it, then run: mcprig migrate apply`,
      );
    file = found;
  }
  const shown = tilde(host, file);
  const venv = path.resolve(file, '../../pyvenv.cfg');
  const brokenVenv = (): Fault[] =>
    fail(
      'broken venv',
      `its virtual environment (venv) ${tilde(host, path.dirname(venv))} is broken: the Python that it was made from is gone.`,
      'Create the venv again, and reinstall the server in it.',
    );
  if (!executable(host, file)) {
    if (statOf(file)?.isDirectory())
      return fail('missing launcher', `its launcher ${shown} is a folder.`, 'Name the program in the entry.');
    if (exists(file))
      return fail('not executable', `its launcher ${shown} is not executable.`, `Run: chmod +x ${shown}`);
    if (exists(venv) && fs.lstatSync(file, { throwIfNoEntry: false })) return brokenVenv();
    const isShellish = /^~|^\S+ /.test(program) && !path.isAbsolute(program);
    return fail(
      'missing launcher',
      `its launcher ${isShellish ? program : shown} does not exist.`,
      isShellish
        ? 'Clients use no shell: give the full path, and each argument separately.'
        : 'Reinstall it, then run: mcprig migrate apply',
    );
  }

  const interpreter = missingInterpreter(host, file, sure);
  if (interpreter && !own && !missingInterpreter(host, file, pathFolders(host)))
    return onlyInShell(`its interpreter "${interpreter}"`);
  const pythonHome = /^home *= *(.+)$/m.exec(readHead(venv, 4096))?.[1]?.trim();
  if ((interpreter && exists(venv)) || (pythonHome && !exists(pythonHome))) return brokenVenv();
  if (interpreter)
    return fail(
      'missing interpreter',
      `${shown} needs the interpreter ${JSON.stringify(interpreter)}, which is missing.`,
      interpreter.endsWith('\r')
        ? 'Save the script with LF line endings.'
        : 'Install it, then run: mcprig migrate apply',
    );
  if (!isCachePath(file) && !file.includes('fnm_multishells')) return [];
  return [
    {
      status: 'warn',
      state: 'temporary path',
      detail: `its launcher ${shown} lies in a folder that will be deleted.`,
      fix: REPAIR,
    },
  ];
}
