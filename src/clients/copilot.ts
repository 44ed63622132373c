import type { Client, Rules } from './client.ts';
import type { Dialect } from './dialect.ts';
import { expansions } from './expansion.ts';
import { copilotLogs } from './logs.ts';
import { nameAt } from './mentions.ts';
import { mcpJsonDialect, nameListedAt, typedRemote } from './parts.ts';
import type { PathContext } from './paths.ts';
import { usualToolRules } from './tool-rules.ts';

/** VS Code and Copilot CLI read the same instruction files. */
export const copilotRules: Rules = {
  files: {
    user: (at) => at.moved('COPILOT_HOME', '.copilot', 'instructions'),
    project: (at) => at.root('.github/instructions'),
  },
  own: { suffix: '.instructions.md', frontMatter: 'applyTo: "**"' },
};

const copilotFolder = (at: PathContext, ...parts: string[]): string => at.moved('COPILOT_HOME', '.copilot', ...parts);

export const copilot: Client = {
  id: 'copilot',
  name: 'Copilot CLI',
  evidence: 'run',
  // VS Code creates the folder too, so only the CLI's own files count.
  detect: {
    commands: ['copilot'],
    paths: (at) => ['config.json', 'mcp-config.json'].map((name) => copilotFolder(at, name)),
  },
  files: { user: (at) => copilotFolder(at, 'mcp-config.json'), project: (at) => at.root('.mcp.json') },
  dialect: {
    expansion: expansions.dollar,
    cwdKey: 'cwd',
    timeout: { key: 'timeout', unit: 'milliseconds' },
    stdioType: 'local',
    seed: { tools: ['*'] },
    denyToolsKey: 'excludeTools',
    onlyToolsKey: 'tools',
    ...typedRemote,
  },
  projectDialect: mcpJsonDialect,
  rejects: ['empty'],
  tools: { testedWith: '1.0.102', keeps: 'last' },
  logs: copilotLogs,
  async trust(at, look) {
    const folders = [await look(copilotFolder(at, 'config.json'), 'json', ['trustedFolders'])].flat();
    const trusted = folders.some(
      (folder) => typeof folder === 'string' && at.root('/').startsWith(at.join(folder, '/')),
    );
    return trusted ? undefined : 'Start copilot in this project and trust the folder.';
  },
  switches: (at, { name }) => [nameListedAt(copilotFolder(at, 'settings.json'), ['disabledMcpServers'], name, 'user')],
  mentions: [nameAt({ user: (at) => copilotFolder(at, 'settings.json') }, 'disabledMcpServers', '*')],
  hooks: {
    toolNames: {
      names: {
        Bash: ['bash', 'powershell'],
        Read: ['view'],
        Write: ['create'],
        Edit: ['edit', 'str_replace_editor', 'apply_patch'],
        MultiEdit: ['edit'],
        Glob: ['glob'],
        Grep: ['grep', 'rg'],
        WebFetch: ['web_fetch'],
        WebSearch: ['web_search'],
      },
      mcp: (pattern) => pattern.slice('mcp__'.length).replaceAll('__', '-'),
    },
    files: {
      user: (at) => copilotFolder(at, 'hooks/mcprig.json'),
      project: (at) => at.root('.github/hooks/mcprig.json'),
    },
    events: {
      'session-start': 'sessionStart',
      'session-end': 'sessionEnd',
      'prompt-submit': 'userPromptSubmitted',
      'pre-tool': 'preToolUse',
      'post-tool': 'postToolUse',
      'pre-compact': 'preCompact',
      stop: 'agentStop',
      'subagent-stop': 'subagentStop',
    },
    grouped: false,
    handler: ({ command, timeout, powershell, onWindows }) => ({
      type: 'command',
      ...(powershell ? { powershell: command } : { bash: command, powershell: onWindows }),
      timeoutSec: timeout,
    }),
    scaffold: { version: 1 },
    alsoRuns: { client: 'claude-code', scopes: ['local', 'project'] },
  },
  rules: copilotRules,
  folder: { user: copilotFolder, project: (at) => at.root('.github') },
  settings: { user: (at) => copilotFolder(at, 'settings.json') },
  skills: {
    user: (at) => [at.home('.agents'), copilotFolder(at)],
    project: ['.agents', '.github', '.claude'],
  },
};

const plugin: Dialect = {
  expansion: expansions.unknown,
  stdioType: 'stdio',
  http: {},
  headersPath: ['requestInit', 'headers'],
};

/** What Copilot's plugins for other IDEs have in common. */
const inIde = {
  desktop: true,
  containers: [['servers']],
  dialect: plugin,
} satisfies Partial<Client>;

export const copilotJetBrains: Client = {
  ...inIde,
  id: 'copilot-jetbrains',
  tools: { ...usualToolRules, maxTools: 128 },
  name: 'Copilot for JetBrains',
  evidence: 'reports',
  files: { user: (at) => (at.platform === 'win32' ? at.localApp : at.xdg)('github-copilot/intellij/mcp.json') },
};

export const copilotXcode: Client = {
  ...inIde,
  id: 'copilot-xcode',
  name: 'Copilot for Xcode',
  evidence: 'reports',
  files: { user: (at) => (at.platform === 'darwin' ? at.home('.config/github-copilot/xcode/mcp.json') : '') },
};

export const visualStudio: Client = {
  ...inIde,
  id: 'visual-studio',
  name: 'Visual Studio',
  evidence: 'docs',
  dialect: { expansion: expansions.unknown, stdioType: 'stdio', ...typedRemote },
  // Claude Code would read ~/.mcp.json as a project file, so it is created only when the user names this client.
  detect: {
    paths: (at) =>
      at.platform === 'win32' && at.peek(at.home('.mcp.json'), ['servers']) ? [at.home('.mcp.json')] : [],
  },
  files: { user: (at) => (at.platform === 'win32' ? at.home('.mcp.json') : '') },
};
