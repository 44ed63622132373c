import { isEmpty, valueAt } from '../formats/value.ts';
import type { ByScope, Client } from './client.ts';
import { expansions } from './expansion.ts';
import { claudeEvents, claudeHandler, deniedByPermissions, listedAt, mcpJsonDialect, nameListedAt } from './parts.ts';
import type { PathContext } from './paths.ts';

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

const toolRule = (server: string, tool: string): string => `mcp__${server.replaceAll(/[^\w-]/g, '_')}__${tool}`;

export const claudeCode: Client = {
  id: 'claude-code',
  name: 'Claude Code',
  evidence: 'run',
  detect: { commands: ['claude'], paths: (at) => [userFile(at), folder(at)] },
  files: { user: userFile, local: userFile, project: (at) => at.root('.mcp.json') },
  localKeys: projectKeys,
  dialect: {
    ...mcpJsonDialect,
    expansion: expansions.braces,
    timeout: { key: 'timeout', unit: 'milliseconds' },
    headersCommandKey: 'headersHelper',
  },
  projectDialect: mcpJsonDialect,
  rejects: ['comment', 'trailingComma'],
  safeName: (name) => (name === 'workspace' ? 'workspace_' : name),
  locks: 'empty',
  advice: 'Start a new Claude Code session.',
  async trust(at, look, { scope, name }) {
    const project = await look(userFile(at), 'json', projectKeys(at.root()));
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
  switches: (at, { name, scope, checkout }) => [
    nameListedAt(userFile(at), [...projectKeys(checkout), 'disabledMcpServers'], name, 'project'),
    ...(scope === 'project'
      ? [
          nameListedAt(userFile(at), [...projectKeys(checkout), 'disabledMcpjsonServers'], name),
          nameListedAt(settings.local(at), ['disabledMcpjsonServers'], name),
        ]
      : []),
    {
      file: settings.user(at),
      path: ['deniedMcpServers', { like: [{ serverName: name }] }],
      value: { serverName: name },
    },
  ],
  deny: { files: settings, read: deniedByPermissions, place: listedAt(['permissions', 'deny'], toolRule) },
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
    handler: claudeHandler,
    windowsShell: 'bash',
    projectRoot: '"${CLAUDE_PROJECT_DIR:-.}"',
  },
  rules: {
    files: {
      user: (at) => folder(at, 'CLAUDE.md'),
      local: (at) => at.root('CLAUDE.local.md'),
      project: (at) => at.pick([at.root('CLAUDE.md'), at.root('.claude/CLAUDE.md')]),
    },
  },
  allow: { files: settings, place: listedAt(['permissions', 'allow'], toolRule) },
};

/** The CLI parses the file and writes it out again. Only a file that comes back the same loses nothing. */
function survivesRewrite(text: string): boolean {
  if (text.trim() === '') return true;
  try {
    const value = JSON.parse(text);
    return isEmpty(value) || JSON.stringify(value, null, 2) === text.trimEnd();
  } catch {
    return false;
  }
}

function desktopFolder(at: PathContext): string {
  const local = at.env('LOCALAPPDATA') ?? at.home('AppData/Local');
  const packages = ['Claude_pzs8sxrjxfjjc', 'AnthropicPBC.Claude_fnn82j28hfe8t'];
  // The Microsoft Store build keeps its own copy of the folder, and can ignore the classic one.
  const store = at.platform === 'win32' && packages.map((name) => at.join(local, 'Packages', name)).find(at.exists);
  return at.env('CLAUDE_USER_DATA_DIR') ?? (store ? at.join(store, 'LocalCache/Roaming/Claude') : at.app('Claude'));
}

export const claudeDesktop: Client = {
  id: 'claude-desktop',
  name: 'Claude Desktop',
  evidence: 'docs',
  desktop: true,
  notInWsl: true,
  detect: {
    commands: ['claude-desktop'],
    paths: (at) => [desktopFolder(at), ...(at.platform === 'darwin' ? ['/Applications/Claude.app'] : [])],
  },
  files: { user: (at) => at.join(desktopFolder(at), 'claude_desktop_config.json') },
  dialect: { expansion: expansions.none },
  rejects: ['comment', 'trailingComma', 'bom'],
  inherits: /^(?:HOME|LOGNAME|SHELL|TERM|USER)$/,
  savesOverEdits: true,
  advice:
    'Quit Claude Desktop fully and start it again. While open it may save over this, so then run: mcprig setup --check',
};
