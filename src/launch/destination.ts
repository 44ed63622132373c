import { programName, shellScriptAt, splitWords } from '../formats/shell.ts';
import { pathPattern } from '../manifest/variables.ts';
import { asRunnerLine } from './installed.ts';
import type { PackageWord } from './packages.ts';
import { isContainer, packageWord, parsePackage } from './packages.ts';

// A destination is who receives a secret: a remote server's origin, or a local one's package, image or program.
// It does not depend on the version, the arguments or the launcher's path.
// Secret files store these strings, so their format must never change.

const references = /\0[^\0]*\0|\$\{[^{}]*\}|\{\{[^{}]*\}\}/g;
const projectReferences = /\0project:\0|\$\{(?:project|workspaceFolder)\}/g;
/** The folder of one version of a pack. */
const packBuild = /[\\/]\.builds[\\/][^\\/]+/;
/** Packages and programs that only start the script or the package which follows them. */
const scriptRunners = /^(?:tsx|ts-node|vite-node|mcp|fastmcp)$/;
const packageHosts = /^(?:@smithery\/cli|mcp-get|@michaellatman\/mcp-get)$/;
/** These put secrets into the environment of the command after `--`. */
const envLoaders = /^(?:op|doppler|infisical|dotenvx?|dotenv-cli|@dotenvx\/dotenvx|mise|aws-vault)$/;
const proxies = /^(?:npm|pypi|program):(?:mcp-remote|mcp-proxy|supergateway)$/;
const interpreters =
  /^(?:node(?:js)?|bun|deno|tsx|ts-node|python[\d.]*w?|py|ruby|php|perl|java|dotnet|(?:ba|z|da)?sh|pwsh|powershell)$/;
/** These run a command of the user's: `uv run server.py`. */
const projectRunners = /^(?:uv|poetry|pipenv|pdm|pixi|conda|dotnet|go|cargo|npm|pnpm|yarn)$/;
const takesValue =
  /^(?:-[rWXCp]|-cp|-classpath|--(?:require|import|loader|env-file|config|directory|project|prefix|dir|cwd|python|with(?:-[a-z]+)?|max-[a-z-]+-size|conditions|extra|group|package|manifest-path|name))$/;
const genericScripts = /^(?:index|main|__main__|server|cli|app|run|start|stdio|mcp|mcp[-_]server|dev|serve)$/;
const genericFolders = /^(?:dist|build|out|src|lib|bin|esm|cjs|target|release|debug|current|latest|\.*|\*|[a-z]:)$/i;
/** The flags of `docker run` that take no value. Every other flag takes one. */
const containerSwitches =
  /^(?:-[itdPq]+|--(?:rm|interactive|tty|detach|init|privileged|read-only|quiet|publish-all|no-healthcheck|oom-kill-disable|sig-proxy|env-host|replace))$/;

/** As in `node .` */
const PROJECT_ITSELF = 'script:.';

/** The origin of a URL. A reference in its host counts by its name, since its value is not known here. */
export function remoteDestination(url: string): string {
  const named = url.replaceAll(references, (each) => `var-${/(\w+)(?::-[^}\0]*)?[}\0]+$/.exec(each)?.[1]}`);
  const address = named.replace(/(?<=^\w+:\/\/[^/?@]*):var-\w+(?=$|[/?])/, ':0');
  const origin = URL.canParse(address) ? new URL(address).origin : 'null';
  return origin === 'null' ? `url:${named.split(/[/?]/)[0]}` : origin;
}

/** What a command line starts. `project` is left out of a script's path, since worktrees and clones have other names. */
export function localDestination(words: string[], project?: string): string {
  const inProject = project ? pathPattern(project) : /(?!)/g;
  const argv = asRunnerLine(words).map((word) =>
    word
      .replace(packBuild, '')
      .replaceAll(inProject, '.')
      .replaceAll(projectReferences, '.')
      .replaceAll(references, '*'),
  );
  const found = started(argv);
  const isProxy = proxies.test(found) || (found === 'program:mcprig' && words.includes('bridge'));
  if (!isProxy) return found.includes('*') ? `${found.replaceAll('*', '')}*` : found;
  const url = words.find((word) => /^https?:\/\//.test(word));
  return url && !/^https?:\/\/[^/]*[\0{]/.test(url) ? remoteDestination(url) : `${found}*`;
}

/** Whether a secret that was stored for the `given` destinations may go to all the `wanted` ones. */
export function covers(given: string[], wanted: string[]): boolean {
  return wanted.every((each) => given.includes(each));
}

/**
 * Like `covers`, for a process that is about to start. By then the client has filled in the references, which a stored
 * destination marks with `*`, and it is no longer known which part of a script's path is the project.
 */
export function coversProcess(given: string[], actual: string): boolean {
  const script = (destination: string): string => destination.replace(/^script:.*\//, 'script:');
  const isProject = (each: string): boolean => each === PROJECT_ITSELF && actual.startsWith('script:');
  return given.some((each) => script(each) === script(actual) || isProject(each) || each.endsWith('*'));
}

/** Describes destinations in words, for messages. */
export function describeDestinations(destinations: string[]): string {
  const nouns: Record<string, string> = {
    npm: 'the npm package',
    pypi: 'the PyPI package',
    nuget: 'the NuGet package',
  };
  const describe = (destination: string): string =>
    destination
      .replace(/^(?!https?:)(\w+):/, (_, kind: string) => `${nouns[kind] ?? `the ${kind}`} `)
      .replace(/\*$/, '');
  return destinations.map(describe).join(' and ') || 'no known server';
}

function started(argv: string[]): string {
  const [command = '', ...args] = argv;
  const program = programName(command).toLowerCase();
  const inner = innerCommand(program, argv);
  if (inner?.length) return started(inner);
  if (/^np[mx]-cli\.js$/.test(programName(args[0] ?? '')))
    return started([programName(args[0] ?? '').slice(0, 3), ...args.slice(1)]);
  if (program === 'bun' && args[0] === 'x') return started(['bunx', ...args.slice(1)]);
  const named = packageWord(argv);
  const hosted = named ? hostedBy(packageName(named), named.rest) : hostedBy(program, args);
  if (hosted) return hosted;
  if (named) return packageDestination(named);
  const action = args.findIndex((arg) => arg === 'run' || arg === 'exec');
  if (isContainer(program) && action !== -1) {
    const rest = args.slice(action + 1);
    const [image = ''] = operands(
      rest,
      (flag) => !containerSwitches.test(flag) && /^(?:-\w|-[it]+[a-z]|--[\w-]+)$/.test(flag),
    );
    return `image:${image.replace(/^docker\.io\/(?:library\/)?|(?::[^/:@]+)?(?:@.*)?$/g, '')}`;
  }
  const [first, ...afterFirst] = operands(args, (flag) => takesValue.test(flag));
  if (program === 'dnx' && first) return `nuget:${first.replace(/@.*/, '').toLowerCase()}`;
  if (program === 'ssh' && first)
    return `program:ssh ${operands(args, (flag) => /^-[bcDEeFIiJLlmOopRSw]$/.test(flag))[0]}`;
  const isProjectRun = projectRunners.test(program) && first === 'run';
  const isInline = args.some((arg, at) => /^-[ce]$|^--eval$/.test(arg) && args[at + 1] === first);
  const folder = args.find((_, at) => /^(?:-C|--(?:directory|project|prefix|dir|cwd))$/.test(args[at - 1] ?? ''));
  const [script = folder && '.', ...rest] =
    first === 'run' ? operands(afterFirst, (flag) => takesValue.test(flag)) : [first, ...afterFirst];
  if (script?.startsWith('npm:')) return `npm:${packageName({ type: 'npm', spec: script.slice(4) })}`;
  if (!script || isInline || !(isProjectRun || interpreters.test(program))) return `program:${withoutVersion(program)}`;
  if (isProjectRun && (interpreters.test(script) || scriptRunners.test(script)))
    return started([script, ...(rest as string[])]);
  // A Go module is fetched by its address.
  if (program === 'go' && script.includes('@')) return `program:${script.replace(/@.*/, '')}`;
  return scriptDestination(folder ? `${folder}/${script}` : script);
}

/** The destination behind a tool that only starts something else. */
function hostedBy(tool: string, args: string[]): string | undefined {
  if (envLoaders.test(tool) && args.includes('--')) return started(args.slice(args.indexOf('--') + 1));
  if (tool === 'supergateway' && args.includes('--stdio'))
    return started(splitWords(args[args.indexOf('--stdio') + 1] ?? ''));
  const [target] = args.filter((arg) => !/^(?:-|run$|dev$)/.test(arg));
  if (target && packageHosts.test(tool)) return `npm:${tool} ${target}`;
  return target && scriptRunners.test(tool) ? scriptDestination(target.replace(/:\w+$/, '')) : undefined;
}

/** A package of the same name from another registry is another package. So is a second one that is installed beside it. */
function packageDestination(named: PackageWord): string {
  const { type, spec, flags, rest } = named;
  if (/^(?:file:|[.*~]|[\\/]|[A-Za-z]:[\\/])/.test(spec)) return scriptDestination(spec.replace(/^file:/, ''));
  // If a flag such as `--package` gives the package, more runner flags may follow it.
  const naming = /^(?:-p|--package|--from|--spec)(?:=|$)/;
  const own = naming.test(named.word)
    ? [...flags, ...rest]
    : naming.test(flags.at(-1) ?? '')
      ? [...flags.slice(0, -1), ...rest]
      : flags;
  const words = own.flatMap((word) => /^(--[\w-]+)=(.*)$/s.exec(word)?.slice(1) ?? word);
  const valuesOf = (flag: RegExp): string[] =>
    words.filter((word, at) => flag.test(words[at - 1] ?? '') && !word.startsWith('-'));
  const others = type === 'npm' ? valuesOf(/^(?:-p|--package)$/).map((each) => packageName({ type, spec: each })) : [];
  const registries = valuesOf(/^--(?:registry|index|index-url|extra-index-url|default-index)$/).map(remoteDestination);
  return [`${type}:${[packageName(named), ...others].join(' and ')}`, ...registries].join(' from ');
}

/** The command that `env`, `cmd /c`, `wsl` or a shell's script starts in the end. */
function innerCommand(program: string, argv: string[]): string[] | undefined {
  const fromProgram = (words: string[]): string[] => {
    const at = words.findIndex((word) => !/^(?:-|\w+=|exec$)/.test(word));
    return at === -1 ? [] : words.slice(at);
  };
  if (program === 'env') return fromProgram(argv.slice(1));
  if (program === 'wsl') return operands(argv.slice(1), (flag) => /^(?:-[du]|--(?:distribution|user|cd))$/.test(flag));
  if (program === 'cmd' && /^\/c$/i.test(argv[1] ?? ''))
    return argv.length === 3 ? splitWords(argv[2] ?? '', false) : argv.slice(2);
  if (program === 'ssh' || shellScriptAt(argv) !== 1) return undefined;
  const script = argv[argv.findIndex((flag) => /^-(?:[a-z]*c|Command)$/.test(flag)) + 1] ?? '';
  return fromProgram(splitWords(script.split(/&&|;|\n/).findLast((part) => part.trim()) ?? ''));
}

/** The arguments from the first one that is neither a flag nor a flag's value. */
function operands(args: string[], hasValue: (flag: string) => boolean): string[] {
  const at = args.findIndex((arg, index) => !arg.startsWith('-') && !hasValue(args[index - 1] ?? ''));
  return at === -1 ? [] : args.slice(at);
}

/** A package's name, or the address that it is installed from, without its version. */
function packageName({ type, spec }: Pick<PackageWord, 'type' | 'spec'>): string {
  const [, target] = /^(?:@[^/]+\/)?[^@/:]+ ?@ ?(?:npm:|(?=[a-z+]+:|\w[\w-]*\/))(.+)$/.exec(spec) ?? [];
  if (target) return packageName({ type, spec: target });
  const name =
    parsePackage(type, spec)?.name ?? /^((?:@[\w.~-]+\/)?[\w.~-]+)(?:\[.*\])?(?:[<>=~!]|@[\^~<>=*\d])/.exec(spec)?.[1];
  if (name === undefined) return spec.replace(/\/\/[^/]*@/, '//').replace(/(?<=[^/:])(?:#.*|@[^/]*)$/, '');
  return type === 'npm' ? name : name.replace(/\[.*/, '').replaceAll(/[_.]+/g, '-').toLowerCase();
}

/** Many scripts are called `index.js` or `server.py`, so a generic name is qualified with its folder. */
function scriptDestination(script: string): string {
  const [, installed] = /^.*node_modules[\\/]((?:@[^\\/]+[\\/])?[^.\\/][^\\/]*)/.exec(script) ?? [];
  const [file, ...folders] = script
    .split(/[\\/]/)
    .filter((part) => !/^\.?$/.test(part))
    .reverse();
  if (file === undefined) return PROJECT_ITSELF;
  const name = withoutVersion(file.replace(/\.(?:[cm]?[jt]s|py|rb|php|pl|sh|ps1|jar|dll|go)$/, ''));
  if (name === 'mcprig') return 'program:mcprig';
  if (installed) return `npm:${installed.replace('\\', '/')}`;
  const folder = genericScripts.test(name) && folders.map(withoutVersion).find((each) => !genericFolders.test(each));
  return `script:${folder ? `${folder}/` : ''}${name}`;
}

function withoutVersion(name: string): string {
  return name.replace(/(?:^|[-_@])v?\d+(?:\.\d+)+.*$|(?<=^python)[\d.]+$|^v?\d+$/, '');
}
