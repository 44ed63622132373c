import path from 'node:path';
import type { ServerSpec } from '../clients/spec.ts';
import type { Code } from '../host/codes.ts';
import type { Diagnostic } from '../host/diagnostic.ts';
import { attempt } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { tilde } from '../host/host.ts';
import { memoize } from '../host/memo.ts';
import { exists, readHead } from '../host/read.ts';
import { decodeLaunch, toArgv, withInterpreter } from '../launch/encode.ts';
import type { Installed, PinnedLine } from '../launch/installed.ts';
import { installFolder, installsRoot, readPinnedLine, runnerLine, startFile } from '../launch/installed.ts';
import { findPackageTool } from '../launch/package-tools.ts';
import type { Package } from '../launch/packages.ts';
import type { Launcher } from '../launch/resolve.ts';
import { missingInterpreter, resolveLauncher } from '../launch/resolve.ts';
import { executable, findProgram, systemFolders } from '../launch/search.ts';
import type { ProcessSpec } from '../launch/wrapper.ts';
import type { Context } from './context.ts';
import { fault } from './launcher-faults.ts';

// Whether a pinned package can be installed, and whether its install still works.

/** One installed package, as an entry names it. */
export interface Install extends Installed {
  line: PinnedLine;
  folder: string;
}

/** In an install with a native module, this file records the module version of the Node that built it. */
export const ABI_FILE = 'node-abi';

/** These variables can make a runner use different packages or a different interpreter than the user's shell does. */
const runnerVariables = /^(?:PATH$|npm_|UV_|NODE_AUTH_TOKEN$)/i;

export function findProcessInstall({ installed, argv }: ProcessSpec): Install | undefined {
  const line = installed && readPinnedLine(argv);
  return installed && line && { ...installed, line, folder: installFolder(installed.root, line) };
}

export function installIn(spec: ServerSpec | undefined): Install | undefined {
  return spec?.launch.transport === 'stdio' ? findProcessInstall(decodeLaunch(spec.launch)) : undefined;
}

export function installLabel({ line }: Install): string {
  return `${line.name} ${line.version}`;
}

/** The probe verifies a new install, so a run that does not probe does not install. */
export function mayInstall({ options }: Context): boolean {
  return options.install !== false && options.probe && options.mode !== 'check';
}

/** The same process, started from an install. Undefined if that might behave differently from the runner. */
export function withInstall(
  context: Context,
  process: ProcessSpec,
  secretNames: string[],
  project?: string,
): ProcessSpec | undefined {
  const { host } = context;
  const line = readPinnedLine(process.argv);
  const names = [...Object.keys(process.env), ...secretNames];
  if (!line || names.some((name) => runnerVariables.test(name))) return undefined;
  const hasOwnSettings = [process.cwd, project].some((folder) => folder && context.exists(path.join(folder, '.npmrc')));
  const tools = findTools(context, line.type, process.argv[0] as string);
  if (!tools || (line.type === 'npm' && hasOwnSettings)) return undefined;
  const { node } = tools;
  return {
    ...process,
    argv: runnerLine(line),
    path: node?.path.length ? node.path : undefined,
    installed: { root: installsRoot(host), ...(node && { node: node.command }) },
  };
}

/** Finds the tools for an install. Undefined unless the npm or uv that mcprig would call is in the runner's folder. */
const findTools = memoize(
  ({ host }: Context, type: Package['type'], program: string): { node?: Launcher } | undefined => {
    const find = (...candidates: string[]): Launcher | undefined =>
      attempt(() => resolveLauncher(host, candidates, { folder: host.home }));
    const [runner, tool] = [find(program), findPackageTool(host, type)];
    if (!runner || !tool || path.dirname(runner.command) !== path.dirname(tool.command)) return undefined;
    if (type === 'pypi') return {};
    const node = find(findProgram(host, 'node', [...runner.path, ...systemFolders(host)]) ?? 'node');
    return node && { node };
  },
);

/** The reverse of `withInstall`. */
export function withRunner({ host }: Context, { installed, ...process }: ProcessSpec): ProcessSpec {
  if (!installed) return process;
  const [program = '', ...args] = process.argv;
  const launcher = resolveLauncher(host, [program], { folder: host.home });
  return withInterpreter({ ...process, path: undefined, argv: [...toArgv(launcher), ...args] }, launcher);
}

/** Falls back to the package runner if an install would behave differently, or this run may not create it. */
export function withoutNewInstall(context: Context, process: ProcessSpec): ProcessSpec {
  const install = findProcessInstall(process);
  const isKept =
    install &&
    !Object.keys(process.env).some((name) => runnerVariables.test(name)) &&
    context.options.install !== false &&
    (mayInstall(context) || !findInstallFault(context, install));
  return isKept ? process : withRunner(context, process);
}

/** Why an install cannot start its server. */
export const findInstallFault: (context: Context, install: Install) => Diagnostic | undefined = memoize(
  ({ host }: Context, install: Install) => {
    const { root, line, folder, node } = install;
    const broken = (code: Code, message: string): Diagnostic =>
      fault('error', code, message, 'Run: mcprig doctor --fix');
    const own = `its install of ${installLabel(install)}`;
    const files = [
      startFile(host, root, line),
      ...(node ? [path.join(folder, 'node_modules', line.name, 'package.json')] : []),
    ];
    if (!files.every(exists)) return broken('missing-install', `${own} is missing from ${tilde(host, root)}.`);
    if (!node) {
      const home = /^home *= *(.+)$/m.exec(readHead(path.join(folder, 'pyvenv.cfg'), 4096))?.[1]?.trim() ?? '';
      const starts =
        executable(host, path.join(startFile(host, root, line), '../python')) &&
        !missingInterpreter(host, startFile(host, root, line), systemFolders(host));
      return exists(home) && starts
        ? undefined
        : broken('broken-venv', `the Python that ${own} was made with is gone.`);
    }
    if (!executable(host, node))
      return broken('missing-interpreter', `the Node that starts ${own}, ${tilde(host, node)}, is gone.`);
    const built = readHead(path.join(folder, ABI_FILE), 16);
    return built && built !== moduleVersion(host, node)
      ? broken('native-module', `${own} has a native module that was built for another version of Node.`)
      : undefined;
  },
  (install) => JSON.stringify({ ...install, line: { ...install.line, args: [] } }),
);

/** Node's `NODE_MODULE_VERSION`, which a native module must match. */
export function moduleVersion(host: Host, node: string): string {
  const { spawnSync } = require('node:child_process') as typeof import('node:child_process');
  const options = { cwd: host.home, env: host.env, encoding: 'utf8', timeout: 10_000, windowsHide: true } as const;
  return spawnSync(node, ['-p', 'process.versions.modules'], options).stdout?.trim() ?? '';
}
