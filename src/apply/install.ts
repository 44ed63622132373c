import fs from 'node:fs';
import path from 'node:path';
import { programName } from '../formats/shell.ts';
import { isMap, unique, valueAt } from '../formats/value.ts';
import { printable } from '../formats/words.ts';
import { attempt, Failure } from '../host/failure.ts';
import type { Env, Host } from '../host/host.ts';
import { exists, isOccupied, namesIn, readHead } from '../host/read.ts';
import { retryWhileBusy } from '../host/write.ts';
import type { Install } from '../inventory/installs.ts';
import { ABI_FILE, installLabel, moduleVersion } from '../inventory/installs.ts';
import { openDisk } from '../launch/disk.ts';
import { START_SCRIPT, startFile } from '../launch/installed.ts';
import { dataInInstall, INSTALLED_MARK } from '../launch/package-data.ts';
import { packageTools, runPackageTool } from '../launch/package-tools.ts';
import { redact } from '../secrets/redact.ts';

// Installs a pinned package with the user's own npm or uv. It is built in a hidden folder, and appears with one rename.

const TIME_LIMIT_MS = 15 * 60_000;
const QUOTED_LINES = 8;

/** Matches a hidden build folder, whose name contains the id of the process that builds in it. */
export const BUILD_FOLDER: RegExp = /^\.build-(\d+)-/;

type Run = (args: string[], env?: Env) => Promise<void>;

/** `onProgress` gets each line that npm or uv prints about its work. */
export async function installPackage(host: Host, install: Install, onProgress: (line: string) => void): Promise<void> {
  const { folder, line, node } = install;
  fs.mkdirSync(path.dirname(folder), { recursive: true, mode: 0o700 });
  const build = fs.mkdtempSync(path.join(folder, `../.build-${process.pid}-`));
  const run: Run = async (args, env) => {
    let said = '';
    const onErrorText = (text: string): void => {
      said = (said + text).slice(-16_384);
      onProgress(printable(redact(said.trimEnd().split('\n').at(-1) ?? ''), 70));
    };
    const first = node ? [path.dirname(node)] : [];
    const { ok, timedOut } = await runPackageTool(host, line, args, {
      env,
      first,
      onErrorText,
      timeoutMs: TIME_LIMIT_MS,
    });
    const errors = said
      .split('\n')
      .filter((each) => each.trim() && !/^npm (?:http|notice|warn)|A complete log/.test(each));
    if (!ok) throw failure(install, timedOut ? 'it took over 15 minutes' : `${packageTools[line.type]} failed`, errors);
  };
  try {
    const built = node ? await buildWithNpm(host, install, build, run) : await buildWithUv(host, install, build, run);
    fs.writeFileSync(path.join(built, INSTALLED_MARK), '');
    // A repair keeps the files that the server has added to its broken install.
    for (const file of dataInInstall(folder)) {
      const copy = path.join(built, path.relative(folder, file));
      if (exists(copy)) continue;
      fs.cpSync(file, copy);
      fs.utimesSync(copy, new Date(), new Date(Date.now() + 1000));
    }
    publish(built, folder, build);
  } catch (error) {
    removeFolder(build);
    throw error;
  }
  if (node) removeFolder(build);
}

async function buildWithNpm(host: Host, install: Install, build: string, run: Run): Promise<string> {
  const {
    line: { name, version },
    node,
  } = install;
  const prefix = path.join(build, 'new');
  fs.mkdirSync(prefix);
  fs.writeFileSync(path.join(prefix, 'package.json'), '{ "private": true }\n');
  await run([
    'install',
    `${name}@${version}`,
    `--prefix=${prefix}`,
    '--global=false',
    '--save-exact',
    '--no-audit',
    '--no-fund',
    '--loglevel=http',
  ]);
  const program = findBin(install, prefix);
  fs.writeFileSync(path.join(prefix, START_SCRIPT), startScript(program, readHead(path.join(prefix, program), 512)));
  if (hasNativeModule(prefix)) fs.writeFileSync(path.join(prefix, ABI_FILE), moduleVersion(host, node as string));
  return prefix;
}

/** The file that npx would start, from the install's folder. */
function findBin(install: Install, prefix: string): string {
  const { name, command } = install.line;
  const own = `node_modules/${name}`;
  const bin = openDisk().peek(path.join(prefix, own, 'package.json'), ['bin']);
  const unscoped = name.replace(/.*\//, '');
  const bins = isMap(bin) ? bin : { [unscoped]: bin ?? null };
  const [only, other] = unique(Object.values(bins));
  const file = command === undefined && other === undefined ? only : valueAt(bins, [command ?? unscoped]);
  if (typeof file !== 'string' || !exists(path.join(prefix, own, file)))
    throw failure(install, 'it has no program to start');
  return path.posix.join(own, file);
}

/**
 * Does what npx does, with no second process: puts the package's programs and this Node first on PATH, and runs the
 * program as the main module. A program that is not a plain Node script is started as a child.
 */
function startScript(program: string, head: string): string {
  const interpreter = /^#!\s*(?:\S*\/env\s+(?:-S\s+)?)?(.+)/.exec(head)?.[1]?.trim().split(/\s+/) ?? [];
  const isPlain = interpreter.length > 0 ? programName(interpreter.join(' ')) === 'node' : /\.[cm]?js$/.test(program);
  const start = isPlain
    ? `process.argv[1] = program;
require('node:module').runMain();`
    : `const [command, ...args] = [...${JSON.stringify(interpreter)}, program, ...process.argv.slice(2)];
const child = require('node:child_process').spawn(command, args, { stdio: 'inherit' });
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
child.on('exit', (code) => process.exit(code ?? 1));`;
  return `// Written by mcprig.
const { delimiter, dirname, join } = require('node:path');
const program = join(__dirname, ${JSON.stringify(program)});
process.env.PATH = [join(__dirname, 'node_modules/.bin'), dirname(process.execPath), process.env.PATH].filter(Boolean).join(delimiter);
${start}
`;
}

/**
 * Whether a native module is tied to one Node version. Node-API modules work in every version, and a package chooses
 * among its own prebuilt modules at start-up, so neither counts.
 */
function hasNativeModule(prefix: string): boolean {
  return fs
    .readdirSync(prefix, { recursive: true, withFileTypes: true })
    .filter((each) => each.isFile() && each.name.endsWith('.node'))
    .map((each) => path.join(each.parentPath, each.name))
    .some((file) => !/[\\/]prebuilds[\\/]/.test(file) && !fs.readFileSync(file).includes('napi_'));
}

/** A virtual environment cannot be moved, so it stays in the build folder, and the install is a link to it. */
async function buildWithUv(host: Host, install: Install, build: string, run: Run): Promise<string> {
  const { root, folder, line } = install;
  const [tools, link] = [path.join(build, 'tools'), path.join(build, 'new')];
  await run(
    [
      'tool',
      'install',
      `${line.name}==${line.version}`,
      '--compile-bytecode',
      ...(line.python ? [`--python=${line.python}`] : []),
    ],
    {
      UV_TOOL_DIR: tools,
      UV_TOOL_BIN_DIR: path.join(build, 'bin'),
    },
  );
  const venv = path.join(tools, namesIn(tools).find((name) => !name.startsWith('.')) ?? '');
  const program = path.join(venv, path.relative(folder, startFile(host, root, line)));
  if (!exists(program)) throw failure(install, `it has no program ${path.basename(program)}`);
  // uvx puts the environment's programs first on PATH. A .pth file, which Python runs at start-up, does the same.
  const libraries = ['Lib', ...namesIn(path.join(venv, 'lib')).map((name) => `lib/${name}`)];
  for (const packages of libraries.map((each) => path.join(venv, each, 'site-packages')).filter(exists))
    fs.writeFileSync(
      path.join(packages, 'mcprig-path.pth'),
      "import os, sys; os.environ['PATH'] = os.path.dirname(sys.executable) + os.pathsep + os.environ.get('PATH', os.defpath)\n",
    );
  fs.symlinkSync(venv, link, 'junction');
  return link;
}

/** Moves the build into place. An existing broken install is first moved into the build folder, then deleted. */
function publish(built: string, folder: string, build: string): void {
  const old = path.join(build, 'old');
  if (isOccupied(folder)) retryWhileBusy(() => fs.renameSync(folder, old));
  retryWhileBusy(() => fs.renameSync(built, folder));
  removeFolder(old);
}

/** What cannot be deleted now, such as a running program on Windows, is left for a later run. */
export function removeFolder(folder: string): void {
  attempt(() => fs.rmSync(folder, { recursive: true, force: true }));
}

function failure(install: Install, cause: string, said: string[] = []): Failure {
  const quoted = said.slice(-QUOTED_LINES).map((line) => `\n  | ${printable(redact(line))}`);
  return new Failure(
    'install-failed',
    `${installLabel(install)} could not be installed: ${cause}.${quoted.join('')}`,
    'Check your connection and the version. To use its npx or uvx line instead, run `mcprig update` or `mcprig setup` with --no-install.',
  );
}
