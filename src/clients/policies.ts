import { programName } from '../formats/shell.ts';
import type { Json, JsonMap } from '../formats/value.ts';
import { equal, isMap, valueAt } from '../formats/value.ts';
import { matchesWildcard } from '../formats/words.ts';
import { attempt } from '../host/failure.ts';
import type { ByScope } from './client.ts';
import type { PathContext } from './paths.ts';
import type { Candidate, ManagedPolicy } from './policy.ts';

// Reads the admin policy files that limit a client's servers. Cloud, MDM and Windows registry policies are not read.

/** The policy folder on each platform. `MCPRIG_SYSTEM_ROOT` replaces the root folder, for testing a policy. */
function systemFolder(
  at: PathContext,
  linux: string,
  mac: string,
  windows: [variable: string, usual: string, below: string],
): string {
  const [variable, usual, below] = windows;
  const root = at.env('MCPRIG_SYSTEM_ROOT');
  if (at.platform === 'win32') return at.join(root ?? at.env(variable) ?? usual, below);
  return at.join(root ?? '/', at.platform === 'darwin' ? mac : linux);
}

interface Listed {
  file: string;
  rule: JsonMap;
}

function claudeFolder(at: PathContext): string {
  return systemFolder(at, 'etc/claude-code', 'Library/Application Support/ClaudeCode', [
    'ProgramFiles',
    'C:\\Program Files',
    'ClaudeCode',
  ]);
}

export function claudeManagedFiles(at: PathContext): string[] {
  const folder = claudeFolder(at);
  const parts = at.namesIn(at.join(folder, 'managed-settings.d')).filter((name) => /^[^.].*\.json$/.test(name));
  return ['managed-settings.json', ...parts.map((name) => `managed-settings.d/${name}`)].map((name) =>
    at.join(folder, name),
  );
}

export function claudePolicy(at: PathContext, own: ByScope): ManagedPolicy | undefined {
  const managed = claudeManagedFiles(at);
  const users = [own.user, ...(at.root() === '.' ? [] : [own.project, own.local])].map((file) => file?.(at) as string);
  const withList = (files: string[], key: string): string[] =>
    files.filter((file) => Array.isArray(at.peek(file, [key])));
  const rulesIn = (files: string[], key: string): Listed[] =>
    withList(files, key).flatMap((file) =>
      (at.peek(file, [key]) as Json[])
        .filter(isMap)
        .flatMap((rule) => (Object.keys(rule).length === 1 ? [{ file, rule }] : [])),
    );

  const isManagedOnly = managed.some((file) => at.peek(file, ['allowManagedMcpServersOnly']) === true);
  const allowing = withList(isManagedOnly ? managed : [...managed, ...users], 'allowedMcpServers');
  const allowed = rulesIn(allowing, 'allowedMcpServers');
  // A name on the user's own denylist just disables that server, and is not treated as a policy.
  const denied = rulesIn([...managed, ...users], 'deniedMcpServers').filter(
    ({ file, rule }) => file !== users[0] || !rule.serverName,
  );
  const exclusive =
    [at.join(claudeFolder(at), 'managed-mcp.json')].find(at.exists) ??
    managed.find((file) =>
      [at.peek(file, ['strictPluginOnlyCustomization'])].flat().some((each) => each === true || each === 'mcp'),
    );
  if (!exclusive && allowing.length + denied.length === 0) return undefined;

  const matches = (
    { serverName, serverCommand, serverUrl }: JsonMap,
    { name, argv, url }: Candidate,
    isDenial = false,
    isWidened = false,
  ): boolean => {
    const words = (list: string[]): string[] =>
      isWidened ? list.map((word, position) => (position === 0 ? programName(word) : word)) : list;
    if (Array.isArray(serverCommand)) return argv !== undefined && equal(words(serverCommand.map(String)), words(argv));
    return typeof serverUrl === 'string'
      ? url !== undefined && matchesUrl(serverUrl, url, isDenial)
      : serverName === name;
  };
  return {
    findDenial: (server, isWidened) => denied.find(({ rule }) => matches(rule, server, true, isWidened))?.file,
    findOmission(server) {
      if (exclusive) return exclusive;
      const specific = allowed.filter(({ rule }) => (server.argv ? rule.serverCommand : rule.serverUrl));
      return (specific.length > 0 ? specific : allowed).some(({ rule }) => matches(rule, server))
        ? undefined
        : allowing[0];
    },
    // A project's files may be untrusted, so they never decide which program is used.
    programsFor: () =>
      allowed.flatMap(({ file, rule }) =>
        Array.isArray(rule.serverCommand) && !users.includes(file, 1) ? [String(rule.serverCommand[0])] : [],
      ),
  };
}

/** A pattern with no path matches any path, and a host ending in `*` any port. A denial matches with any query. */
function matchesUrl(pattern: string, address: string, isDenial: boolean): boolean {
  const [, scheme, host = '', rest] = /^([^/]*):\/\/([^/]*)(.*)$/s.exec(pattern) ?? [];
  const url = URL.parse(address);
  if (pattern === '*' || !url || scheme === undefined) return pattern === '*';
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  const hosts = [url.host, `${url.hostname}:${port}`].map((each) => each.replace(/\.(?=:|$)/, ''));
  const paths = [url.pathname + url.search, ...(isDenial ? [url.pathname] : [])];
  return (
    matchesWildcard(scheme.toLowerCase(), url.protocol.slice(0, -1)) &&
    hosts.some((each) => matchesWildcard(host.toLowerCase(), each)) &&
    (!rest || paths.some((each) => matchesWildcard(rest, each)))
  );
}

export function codexPolicy(at: PathContext): ManagedPolicy | undefined {
  const file = at.join(
    systemFolder(at, 'etc/codex', 'etc/codex', ['ProgramData', 'C:\\ProgramData', 'OpenAI/Codex']),
    'requirements.toml',
  );
  const servers = at.peek(file, ['mcp_servers']);
  if (!isMap(servers)) return undefined;
  const identity = (name: string, ...keys: string[]): Json | undefined => valueAt(servers, [name, 'identity', ...keys]);
  const programOf = (name: string): Json | undefined =>
    identity(name, 'command', 'executable') ?? identity(name, 'command');
  const isListed = ({ name, argv, url }: Candidate): boolean => {
    if (!argv) return matchesText(identity(name, 'url'), url);
    const [program, ...args] = argv;
    const rules = isMap(identity(name, 'command')) ? [identity(name, 'command', 'args') ?? []].flat() : undefined;
    return (
      program === programOf(name) &&
      (!rules || (rules.length === args.length && args.every((arg, position) => matchesText(rules[position], arg))))
    );
  };
  return {
    findDenial: () => undefined,
    findOmission: (server) => (isListed(server) ? undefined : file),
    programsFor: (name) => [programOf(name)].filter((program) => typeof program === 'string'),
  };
}

function matchesText(rule: Json | undefined, text: string): boolean {
  if (!isMap(rule)) return rule === text;
  if (rule.match === 'regex') return attempt(() => new RegExp(`^(?:${rule.expression})$`).test(text)) ?? false;
  return rule.match === 'prefix' ? text.startsWith(String(rule.value)) : rule.value === text;
}

export function geminiPolicy(at: PathContext, own: ByScope): (ManagedPolicy & { cancelsOwnList: boolean }) | undefined {
  const folder = systemFolder(at, 'etc/gemini-cli', 'Library/Application Support/GeminiCli', [
    'ProgramData',
    'C:\\ProgramData',
    'gemini-cli',
  ]);
  const system = at.env('GEMINI_CLI_SYSTEM_SETTINGS_PATH') ?? at.join(folder, 'settings.json');
  const files = [
    system,
    at.env('GEMINI_CLI_SYSTEM_DEFAULTS_PATH') ?? at.join(system, '../system-defaults.json'),
  ].filter(at.exists);
  if (files.length === 0) return undefined;
  const listIn = (file: string, key: string): Json[] | undefined => [at.peek(file, ['mcp', key])].find(Array.isArray);
  const lists = [...files, own.user?.(at) as string]
    .map((file) => listIn(file, 'allowed'))
    .filter((list) => list !== undefined);
  // Gemini CLI uses the intersection of all lists, and starts every server if that is empty.
  const isRestricted = lists[0]?.some((name) => lists.every((list) => list.includes(name)));
  return {
    cancelsOwnList: !isRestricted,
    findDenial: ({ name }) =>
      files.find(
        (file) => listIn(file, 'excluded')?.includes(name) || (file === system && at.peek(file, ['mcpServers', name])),
      ),
    findOmission: ({ name }) =>
      isRestricted ? files.find((file) => listIn(file, 'allowed')?.includes(name) === false) : undefined,
    programsFor: () => [],
  };
}
