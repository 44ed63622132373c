import path from 'node:path';
import { programName } from '../formats/shell.ts';
import { folders } from '../host/folders.ts';
import type { Host } from '../host/host.ts';
import type { Package } from './packages.ts';
import { isPinned, parsePackage, runnerWords, withBareRunner } from './packages.ts';

// A pinned `npx` or `uvx` line and the entry that starts its installed package are two spellings of one launch.
// The install's path encodes the whole runner command, so an entry can be decoded even when its install is gone.

/** An `npx` or `uvx` command with an exact version, and only flags that mcprig understands. */
export interface PinnedLine extends Required<Package> {
  /** The package's program, where the line names one. */
  command?: string;
  /** The version that `uvx --python` asks for. */
  python?: string;
  /** The server's own arguments. */
  args: string[];
}

/** Where a process's package is installed. */
export interface Installed {
  /** The folder of all installs. */
  root: string;
  /** The Node that starts an npm package. */
  node?: string;
}

export const START_SCRIPT = 'start.cjs';

const harmlessFlags = { npm: /^(?:-y|--yes|-q|--quiet|--silent)$/, pypi: /^(?:-q|--quiet)$/ };
const packageFlags = { npm: /^(?:-p|--package)$/, pypi: /^--from$/ };

export function installsRoot(host: Host): string {
  return path.join(folders(host).data, 'installs');
}

/** Undefined for any other runner, for a package with no exact version, and for a flag whose effect an install would lose. */
export function readPinnedLine(argv: string[]): PinnedLine | undefined {
  const [runner = '', ...words] = withBareRunner(argv);
  const type = runner === 'npx' ? 'npm' : runner === 'uvx' ? 'pypi' : undefined;
  if (!type) return undefined;
  let [named, python]: (string | undefined)[] = [];
  while (words[0]?.startsWith('-')) {
    const [, flag = '', attached] = /^([^=]*)(?:=(.*))?$/s.exec(words.shift() as string) ?? [];
    if (packageFlags[type].test(flag) && named === undefined) named = attached ?? words.shift();
    else if (type === 'pypi' && /^(?:-p|--python)$/.test(flag)) python = attached ?? words.shift();
    else if (attached !== undefined || !harmlessFlags[type].test(flag)) return undefined;
  }
  const [first = '', ...args] = words;
  const found = parsePackage(type, named ?? first);
  const isPlain = /^\d+(?:\.\d+)*$/.test(python ?? '3') && (named === undefined || /^\w[\w.-]*$/.test(first));
  if (!found || !isPinned(found) || !isPlain) return undefined;
  const isUsual = named === undefined || (type === 'pypi' && first === withoutExtras(found.name));
  return { ...(found as Required<Package>), command: isUsual ? undefined : first, python, args };
}

/** Builds the canonical `npx` or `uvx` command for a pinned package. */
export function runnerLine(line: PinnedLine): string[] {
  const { type, command, python, args } = line;
  const words = runnerWords(line);
  const naming = type === 'npm' ? '--package' : '--from';
  return [
    ...words.slice(0, -1),
    ...(python ? ['--python', python] : []),
    ...(command ? [naming, ...words.slice(-1), command] : words.slice(-1)),
    ...args,
  ];
}

/** As in `npm/@acme+notes@1.2.0`. After `~` comes an npm package's program, or a PyPI package's Python. */
export function installFolder(root: string, { type, name, version, command, python }: PinnedLine): string {
  const variant = type === 'npm' ? command : python;
  return path.join(root, type, `${name.replace('/', '+')}@${version}${variant ? `~${variant}` : ''}`);
}

/** The file that starts the server. */
export function startFile({ platform }: Pick<Host, 'platform'>, root: string, line: PinnedLine): string {
  const program = line.command ?? withoutExtras(line.name);
  const inVenv = platform === 'win32' ? `Scripts/${program}.exe` : `bin/${program}`;
  return path.join(installFolder(root, line), line.type === 'npm' ? START_SCRIPT : inVenv);
}

export function installedArgv(host: Host, { root, node = 'node' }: Installed, line: PinnedLine): string[] {
  // `--` keeps Node from acting on the server's own `--env-file`.
  const interpreter = line.type === 'npm' ? [node, '--'] : [];
  return [...interpreter, startFile(host, root, line), ...line.args];
}

/** The reverse of `installedArgv`. */
export function readInstalled(argv: string[]): { installed: Installed; argv: string[] } | undefined {
  const isNode = programName(argv[0] ?? '') === 'node' && argv[1] === '--';
  const [file = '', ...args] = argv.slice(isNode ? 2 : 0);
  const pattern = isNode
    ? /^(.+[\\/]installs)[\\/]npm[\\/]([^\\/]+)@([^\\/@~]+)(?:~([^\\/]+))?[\\/]start\.cjs$/
    : /^(.+[\\/]installs)[\\/]pypi[\\/]([^\\/]+)@([^\\/@~]+)(?:~([^\\/]+))?[\\/](?:bin|Scripts)[\\/]([^\\/]+?)(?:\.exe)?$/;
  const [, root, name = '', version = '', variant, program] = pattern.exec(file) ?? [];
  if (root === undefined) return undefined;
  const line = readPinnedLine(
    runnerLine(
      isNode
        ? { type: 'npm', name: name.replace('+', '/'), version, command: variant, args }
        : { type: 'pypi', name, version, command: program, python: variant, args },
    ),
  );
  return line && { installed: { root, ...(isNode && { node: argv[0] }) }, argv: runnerLine(line) };
}

/** Converts an installed package's command to the equivalent runner command. Other commands are unchanged. */
export function asRunnerLine(argv: string[]): string[] {
  return readInstalled(argv)?.argv ?? argv;
}

function withoutExtras(name: string): string {
  return name.replace(/\[.*/, '');
}
