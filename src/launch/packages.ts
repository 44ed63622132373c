import { programName } from '../formats/shell.ts';

// The command lines of package runners, such as npx and uvx.

/** A package on npm or PyPI. With no version, it is whichever is newest. */
export interface Package {
  type: 'npm' | 'pypi';
  /** A PyPI name may have extras, as in `notes[cli]`. */
  name: string;
  version?: string;
}

const spellings = {
  npm: /^((?:@[\w~][\w.~-]*\/)?[\w~][\w.~-]*)(?:@([^\s@/:]+))?$/,
  pypi: /^(\w[\w.-]*(?:\[[\w,.-]+\])?)(?:(?:==|@)([^\s@/:=]+))?$/,
};

/** `name`, `name@version` or `name==version`; undefined for anything else, such as a path or a flag. */
export function parsePackage(type: Package['type'], text: string): Package | undefined {
  const [, name, version] = spellings[type].exec(text) ?? [];
  return name === undefined ? undefined : { type, name, version };
}

export function isPinned({ type, version = '' }: Package): boolean {
  return (type === 'npm' ? /^v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$/ : /^v?\d[\w.!+-]*$/).test(version);
}

/** The `npx` or `uvx` command that starts a package. */
export function runnerWords({ type, name, version }: Package): string[] {
  return type === 'npm' ? ['npx', '-y', `${name}@${version}`] : ['uvx', `${name}==${version}`];
}

/** A package, the word that names it, and its runner's own flags. */
export interface NamedPackage {
  found: Package;
  word: string;
  flags: string[];
}

/** The package that a package runner's command line starts. */
export function packageIn(argv: string[]): NamedPackage | undefined {
  const named = packageWord(argv);
  const found = named && parsePackage(named.type, named.spec);
  return found && { found, word: named.word, flags: named.flags };
}

/** On Windows, npx is started as Node with npx's script. */
export function withBareRunner([program = '', ...args]: string[]): string[] {
  return programName(args[0] ?? '') === 'npx-cli.js'
    ? ['npx', ...args.slice(1)]
    : [programName(program).replace('npx-cli.js', 'npx'), ...args];
}

/** The word that names a package, with this version. */
export function withVersion({ found, word }: NamedPackage, version: string): string {
  return found.version === undefined
    ? `${word}${found.type === 'npm' ? '@' : '=='}${version}`
    : word.slice(0, -found.version.length) + version;
}

/** The arguments with their package's word replaced. A later argument may have the same text, and is the server's own. */
export function withVersions(args: string[], versions: Record<string, string>): string[] {
  const at = args.findIndex((word) => Object.hasOwn(versions, word));
  return args.map((word, position) => (position === at ? (versions[word] as string) : word));
}

/** The word that tells a runner what to install. `spec` is that word without its flag, and may be a URL or a path. */
export interface PackageWord {
  type: Package['type'];
  word: string;
  spec: string;
  /** The runner's own flags, and the words after the package. */
  flags: string[];
  rest: string[];
}

export function packageWord(argv: string[]): PackageWord | undefined {
  const line = withBareRunner(argv);
  const [runner = ''] =
    /^(?:npx|bunx|pnpx|uvx|(?:pnpm|yarn) dlx|npm exec|uv tool run|pipx run)(?= )/.exec(line.join(' ')) ?? [];
  if (!runner) return undefined;
  const words = line.slice(runner.split(' ').length);
  const type = /^(?:uv|pipx)/.test(runner) ? 'pypi' : 'npm';
  const naming = type === 'npm' ? /^(?:-p|--package)(?:=|$)/ : /^--(?:from|spec)(?:=|$)/;
  const takesValue =
    /^(?:-[pwi]|--(?:python|with|with-editable|with-requirements|constraints?|overrides?|index|index-url|extra-index-url|default-index|exclude-newer|registry|directory|env-file|cache|cache-dir|loglevel|prefix|userconfig|node-options|before))$/;
  const at = words.findIndex(
    (word, index) => naming.test(word) || (!word.startsWith('-') && !takesValue.test(words[index - 1] ?? '')),
  );
  const word = naming.test(words[at] ?? '') && !words[at]?.includes('=') ? words[at + 1] : words[at];
  if (!word) return undefined;
  const end = words.indexOf(word, at);
  return { type, word, spec: word.replace(naming, ''), flags: words.slice(0, end), rest: words.slice(end + 1) };
}

export function isContainer(command: string | undefined): boolean {
  return /^(?:docker|podman|nerdctl)$/.test(programName(command ?? ''));
}
