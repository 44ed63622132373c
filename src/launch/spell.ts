import path from 'node:path';
import type { Dialect, StdioLaunch } from '../clients/dialect.ts';
import { unique } from '../formats/value.ts';
import { Failure } from '../host/failure.ts';
import { folderVariables } from '../host/folders.ts';
import type { Host } from '../host/host.ts';
import type { Launcher } from './resolve.ts';
import { systemFolders } from './search.ts';
import { isBatchFile, survivesCmd } from './windows.ts';
import { unwrap, type Wrapped, wrapperArguments } from './wrapper.ts';

/** Stands for the project's root in a portable launch, until a client's own spelling replaces it. */
export const PROJECT_MARK = '\0';

export interface Spelling {
  dialect: Dialect;
  /** For a file that a team shares. */
  portable: boolean;
  self: () => Launcher;
}

/** The entry that makes a client start exactly this, through `mcprig run` if the client cannot do it alone. */
export function spellLaunch(host: Host, wanted: Wrapped, { dialect, portable, self }: Spelling): StdioLaunch {
  const { touches } = dialect.expansion;
  const variables = Object.entries(wanted.env);
  const moved = variables.filter(([name, value]) => touches.test(value) || dialect.dropsEnv?.test(name));
  const env = Object.fromEntries(variables.filter((entry) => !moved.includes(entry)));
  const texts = [...wanted.argv, ...Object.values(wanted.env), wanted.envFile ?? '', wanted.cwd ?? ''];
  const percent = texts.some((text) => touches.test(text));
  const ownCwd = dialect.cwdKey !== undefined && !percent;
  const isBatch = !portable && host.platform === 'win32' && isBatchFile(wanted.argv[0] ?? '');
  const needsWrapper =
    percent ||
    moved.length + wanted.secrets.length > 0 ||
    wanted.envFile !== undefined ||
    (wanted.cwd !== undefined && !ownCwd) ||
    (isBatch && !survivesCmd(wanted.argv));

  let argv = isBatch ? [path.win32.join(systemFolders(host)[0] ?? '', 'cmd.exe'), '/c', ...wanted.argv] : wanted.argv;
  if (needsWrapper) {
    const mcprig = portable ? ['mcprig'] : wordsOf(self());
    if (mcprig.some((word) => touches.test(word))) {
      throw new Failure(
        `The client would expand part of mcprig's own path, ${mcprig.at(-1)}.`,
        'Install mcprig in another folder.',
      );
    }
    const cwd = ownCwd ? undefined : wanted.cwd;
    argv = [...mcprig, ...wrapperArguments({ ...wanted, env: Object.fromEntries(moved), cwd, percent })];
    if (!portable && wanted.secrets.length > 0) Object.assign(env, folderVariables(host, 'config'));
  }

  const rooted = (text: string): string => text.replaceAll(PROJECT_MARK, () => dialect.projectVariable ?? '.');
  const [command = '', ...args] = argv.map(rooted);
  return {
    transport: 'stdio',
    command,
    args,
    env: Object.fromEntries(Object.entries(env).map(([name, value]) => [name, rooted(value)])),
    ...(ownCwd && wanted.cwd !== undefined && { cwd: rooted(wanted.cwd) }),
  };
}

/** The reverse of `spellLaunch`: what a stored entry starts in the end. */
export function readLaunch({ command, args, env, cwd }: StdioLaunch): Wrapped {
  const viaCmd = /(?:^|[\\/])cmd(?:\.exe)?$/i.test(command) && args[0]?.toLowerCase() === '/c' && args.length > 1;
  const argv = viaCmd ? args.slice(1) : [command, ...args];
  const wrapped = unwrap(argv)?.wrapped;
  if (!wrapped) return { secrets: [], env, cwd, argv };
  return { ...wrapped, env: { ...env, ...wrapped.env }, cwd: wrapped.cwd ?? cwd };
}

export function wordsOf(launcher: Launcher): string[] {
  return [launcher.command, ...launcher.args];
}

/** The variables with a PATH that reaches the launcher's interpreter. A PATH that is there already is extended. */
export function withInterpreterPath(
  host: Host,
  launcher: Launcher,
  env: Record<string, string>,
  existing?: string,
): Record<string, string> {
  if (launcher.path.length === 0) return env;
  const present = (env.PATH ?? existing)?.split(path.delimiter) ?? systemFolders(host);
  const isDefault = env.PATH === undefined && existing === undefined;
  const lacking = launcher.path.filter((folder) => isDefault || !present.includes(folder));
  return { ...env, PATH: unique([...lacking, ...present]).join(path.delimiter) };
}
