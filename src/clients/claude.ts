import { isEmpty, unique, valueAt } from '../formats/value.ts';
import { pluginServers } from './claude-plugins.ts';
import type { ByScope, Client, Mention } from './client.ts';
import type { Dialect } from './dialect.ts';
import { expansions } from './expansion.ts';
import { claudeCodeLogs, claudeDesktopLogs } from './logs.ts';
import { hookMatchers, nameAt, permissionRules } from './mentions.ts';
import {
  allowedByPermissions,
  claudeEvents,
  claudeHandler,
  deniedByPermissions,
  listedAt,
  mcpJsonDialect,
  nameListedAt,
} from './parts.ts';
import type { PathContext } from './paths.ts';
import { claudeManagedFiles, claudePolicy } from './policies.ts';
import { plainName } from './tool-rules.ts';

const folder = (at: PathContext, ...parts: string[]): string => at.moved('CLAUDE_CONFIG_DIR', '.claude', ...parts);

function userFile(at: PathContext): string {
  const current = at.moved('CLAUDE_CONFIG_DIR', '', '.claude.json');
  return at.pick([folder(at, '.config.json')], current);
}

const settings = {
  user: (at) => folder(at, 'settings.json'),
  local: (at) => at.root('.claude/settings.local.json'),
  project: (at) => at.root('.claude/settings.json'),
} satisfies ByScope;

const projectKeys = (root: string): string[] => [
  'projects',
  /^[A-Za-z]:\\/.test(root) ? root.replaceAll('\\', '/') : root,
];

/**
 * The spellings of a project's path that Claude Code uses as keys. On Windows it writes `C:/...` when started from a
 * terminal, and `c:/...` from VS Code. On macOS it is reported to use NFC.
 */
function spellings(at: PathContext, checkout: string): string[] {
  if (at.platform === 'darwin' && checkout !== checkout.normalize()) {
    const forms = [checkout.normalize(), checkout].filter(
      (each) => at.peek(userFile(at), projectKeys(each)) !== undefined,
    );
    return forms.length > 0 ? forms : [checkout.normalize()];
  }
  if (!/^[A-Za-z]:\\/.test(checkout)) return [checkout];
  const [drive, rest] = [checkout.slice(0, 1), checkout.slice(1)];
  const all = unique([drive, drive.toUpperCase(), drive.toLowerCase()]).map((each) => each + rest);
  const present = all.filter((each) => at.peek(userFile(at), projectKeys(each)) !== undefined);
  return present.length > 0 ? present : [checkout];
}

const keysInUse = (at: PathContext, checkout: string): string[] => projectKeys(spellings(at, checkout)[0] as string);

const toolRule = (server: string, tool: string): string => `mcp__${plainName(server)}__${tool}`;

const ownMcpJsonDialect: Dialect = { ...mcpJsonDialect, ignoresDisabled: true, needsRemoteType: true };

export const claudeCode: Client = {
  id: 'claude-code',
  name: 'Claude Code',
  evidence: 'run',
  detect: { commands: ['claude'], paths: (at) => [userFile(at), folder(at)] },
  files: { user: userFile, local: userFile, project: (at) => at.root('.mcp.json') },
  localKeys: projectKeys,
  spellings,
  neverReads: { ...settings, user: (at) => [settings.user(at), folder(at, '.mcp.json'), folder(at, 'mcp.json')] },
  plugins: (at, look) => pluginServers(at, look, folder(at, 'plugins'), settings),
  startSeconds: 30,
  triesSse: true,
  tools: {
    testedWith: '2.1.358',
    dropsTool: ['untyped-root', 'property-name', 'required-flag', 'boolean-bound', 'unknown-type'],
    nameFor: (server, tool) => toolRule(server, plainName(tool)),
    maxName: 128,
    keeps: 'first',
  },
  policy: (at) => claudePolicy(at, settings),
  logs: claudeCodeLogs,
  dialect: {
    ...ownMcpJsonDialect,
    expansion: expansions.braces,
    timeout: { key: 'timeout', unit: 'milliseconds' },
    headersCommandKey: 'headersHelper',
  },
  projectDialect: ownMcpJsonDialect,
  rejects: ['comment', 'trailingComma'],
  safeName: (name) => (name === 'workspace' ? 'workspace_' : name),
  locks: 'empty',
  advice: 'Start a new Claude Code session.',
  async trust(at, look, { scope, name }) {
    const project = await look(userFile(at), 'json', keysInUse(at, at.root()));
    if (valueAt(project, ['hasTrustDialogAccepted']) !== true)
      return 'Start claude in this project and trust the folder.';
    if (scope === 'local') return undefined;
    const sources = [
      project,
      ...(await Promise.all(Object.values(settings).map((file) => look(file(at), 'json', [])))),
    ];
    const approved = sources.some(
      (source) =>
        valueAt(source, ['enableAllProjectMcpServers']) === true ||
        [valueAt(source, ['enabledMcpjsonServers'])].flat().includes(name),
    );
    return approved ? undefined : `Start claude in this project and approve "${name}" from .mcp.json.`;
  },
  async obstacle(at, look, { name, scope, checkout }) {
    const keys = scope === 'local' && checkout ? spellings(at, checkout).map(projectKeys) : [];
    for (const each of keys.length > 1 ? keys : []) {
      if ((await look(userFile(at), 'json', [...each, 'mcpServers', name])) !== undefined) continue;
      const message = `Claude Code also keeps this project as ${each[1]}, and "${name}" is missing there.`;
      return { level: 'warn', code: 'other-spelling', message, fix: 'Set the server up again to add it to both.' };
    }
    return undefined;
  },
  switches: (at, { name, scope, checkout }) => [
    nameListedAt(userFile(at), [...keysInUse(at, checkout), 'disabledMcpServers'], name, 'project'),
    ...(scope === 'project'
      ? [
          nameListedAt(userFile(at), [...keysInUse(at, checkout), 'disabledMcpjsonServers'], name),
          nameListedAt(settings.local(at), ['disabledMcpjsonServers'], name),
        ]
      : []),
    {
      file: settings.user(at),
      path: ['deniedMcpServers', { like: [{ serverName: name }] }],
      value: { serverName: name },
    },
  ],
  deny: {
    files: settings,
    managed: claudeManagedFiles,
    read: deniedByPermissions,
    place: listedAt(['permissions', 'deny'], toolRule),
  },
  mentions: [
    ...permissionRules(settings),
    hookMatchers(settings),
    ...['enabledMcpjsonServers', 'disabledMcpjsonServers'].map((list) => nameAt(settings, list, '*')),
    ...['allowedMcpServers', 'deniedMcpServers'].map((list) => nameAt(settings, list, '*', 'serverName')),
    ...['disabledMcpServers', 'enabledMcpjsonServers', 'disabledMcpjsonServers'].map(
      (list): Mention => ({ ...nameAt({ user: userFile }, list, '*'), perProject: true }),
    ),
  ],
  cli: {
    command: 'claude',
    add({ name, value, scope, text }) {
      if (scope === 'project' || !/^\w[\w-]*$/.test(name) || !survivesRewrite(text)) return undefined;
      return { args: ['mcp', 'add-json', '-s', scope, name, '-'], input: JSON.stringify(value) };
    },
  },
  hooks: {
    files: settings,
    events: claudeEvents,
    grouped: true,
    handler: (hook) => ({ ...claudeHandler(hook), shell: hook.powershell ? 'powershell' : undefined }),
    takesArgs: true,
    projectRoot: '"${CLAUDE_PROJECT_DIR:-.}"',
  },
  rules: {
    files: {
      user: (at) => folder(at, 'CLAUDE.md'),
      local: (at) => at.root('CLAUDE.local.md'),
      project: (at) => at.pick([at.root('CLAUDE.md'), at.root('.claude/CLAUDE.md')]),
    },
  },
  allow: { files: settings, place: listedAt(['permissions', 'allow'], toolRule), rules: allowedByPermissions },
  settings,
  folder: { user: folder, project: (at) => at.root('.claude') },
  skills: { user: (at) => [folder(at)], project: ['.claude'] },
};

/** The CLI parses the file and rewrites it, so use the CLI only if that round trip leaves the file unchanged. */
function survivesRewrite(text: string): boolean {
  if (text.trim() === '') return true;
  try {
    const value = JSON.parse(text);
    return isEmpty(value) || JSON.stringify(value, null, 2) === text.trimEnd();
  } catch {
    return false;
  }
}

/** The Microsoft Store build reads its own copy of the file if there is one, and else the classic one. */
function desktopFile(at: PathContext): string {
  const name = 'claude_desktop_config.json';
  const moved = at.env('CLAUDE_USER_DATA_DIR');
  if (moved) return at.join(moved, name);
  const packages = at.platform === 'win32' ? ['Claude_pzs8sxrjxfjjc', 'AnthropicPBC.Claude_fnn82j28hfe8t'] : [];
  const store = packages.map((each) => at.localApp('Packages', each)).filter(at.exists);
  return at.pick([...store.map((each) => at.join(each, 'LocalCache/Roaming/Claude', name)), at.app('Claude', name)]);
}

export const claudeDesktop: Client = {
  id: 'claude-desktop',
  name: 'Claude Desktop',
  evidence: 'docs',
  desktop: true,
  notInWsl: true,
  detect: {
    commands: ['claude-desktop'],
    paths: (at) => [at.join(desktopFile(at), '..'), ...(at.platform === 'darwin' ? ['/Applications/Claude.app'] : [])],
  },
  files: { user: desktopFile },
  dialect: { expansion: expansions.none },
  rejects: ['comment', 'trailingComma', 'bom'],
  inherits: /^(?:HOME|LOGNAME|SHELL|TERM|USER)$/,
  savesOverEdits: true,
  logs: claudeDesktopLogs,
  advice:
    'Quit Claude Desktop fully and start it again. It may overwrite this change, so then run: mcprig setup --check',
};
