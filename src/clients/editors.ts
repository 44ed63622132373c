import type { Client, Rules } from './client.ts';
import type { Dialect } from './dialect.ts';
import { expansions } from './expansion.ts';
import { listedAt, typedRemote, untypedRemote } from './parts.ts';
import type { Where } from './where.ts';

const editor: Dialect = {
  expansion: expansions.editor,
  stdioType: 'stdio',
  envFileKey: 'envFile',
  projectVariable: '${workspaceFolder}',
};

export const cursor: Client = {
  id: 'cursor',
  name: 'Cursor',
  evidence: 'docs',
  desktop: true,
  detect: { commands: ['cursor', 'cursor-agent'] },
  files: { user: (at) => at.home('.cursor/mcp.json'), project: (at) => at.root('.cursor/mcp.json') },
  dialect: { ...editor, ...untypedRemote },
  hooks: {
    files: { user: (at) => at.home('.cursor/hooks.json'), project: (at) => at.root('.cursor/hooks.json') },
    events: {
      'session-start': 'sessionStart',
      'session-end': 'sessionEnd',
      'prompt-submit': 'beforeSubmitPrompt',
      'pre-tool': 'preToolUse',
      'post-tool': 'postToolUse',
      'pre-compact': 'preCompact',
      stop: 'stop',
    },
    grouped: false,
    handler: ({ command, timeout }) => ({ command, timeout }),
    scaffold: { version: 1 },
    runsClaudeHooks: ['user', 'local', 'project'],
  },
  rules: {
    files: { project: (at) => at.root('.cursor/rules') },
    own: { suffix: '.mdc', frontMatter: 'alwaysApply: true' },
  },
};

/** VS Code and Copilot CLI read the same instruction files. */
export const copilotRules: Rules = {
  files: {
    user: (at) => at.moved('COPILOT_HOME', '.copilot', 'instructions'),
    project: (at) => at.root('.github/instructions'),
  },
  own: { suffix: '.instructions.md', frontMatter: 'applyTo: "**"' },
};

function userFolder(at: Where, product: string): string {
  const portable = at.env('VSCODE_PORTABLE');
  return portable
    ? at.join(portable, 'user-data/User')
    : at.join(at.env('VSCODE_APPDATA') ?? at.app(), product, 'User');
}

function vscodeBuild(id: string, name: string, product: string, command: string): Client {
  return {
    id,
    name,
    evidence: id === 'vscode' ? 'docs' : 'reports',
    desktop: true,
    // A portable folder belongs to one build, and nothing tells which.
    detect: {
      commands: [command],
      paths: (at) => (at.env('VSCODE_PORTABLE') && id !== 'vscode' ? [] : [at.join(userFolder(at, product), '..')]),
    },
    files: { user: (at) => at.join(userFolder(at, product), 'mcp.json'), project: (at) => at.root('.vscode/mcp.json') },
    containers: [['servers']],
    dialect: { ...editor, ...typedRemote, cwdKey: 'cwd' },
    advice: `${name} reloads the file, and asks you to trust a new server.`,
    rules: copilotRules,
  };
}

export const vscode: Client = vscodeBuild('vscode', 'VS Code', 'Code', 'code');
export const vscodeInsiders: Client = vscodeBuild(
  'vscode-insiders',
  'VS Code Insiders',
  'Code - Insiders',
  'code-insiders',
);
export const vscodium: Client = vscodeBuild('vscodium', 'VSCodium', 'VSCodium', 'codium');

function zedFolder(at: Where): string {
  if (at.platform === 'win32') return at.app('Zed');
  if (at.platform === 'darwin') return at.home('.config/zed');
  return at.join(at.env('FLATPAK_XDG_CONFIG_HOME') ?? at.xdg(), 'zed');
}

const zedRules = (at: Where): string[] =>
  [
    '.rules',
    '.cursorrules',
    '.windsurfrules',
    '.clinerules',
    '.github/copilot-instructions.md',
    'AGENT.md',
    'AGENTS.md',
    'CLAUDE.md',
    'GEMINI.md',
  ].map((name) => at.root(name));

export const zed: Client = {
  id: 'zed',
  name: 'Zed',
  evidence: 'docs',
  desktop: true,
  files: { user: (at) => at.join(zedFolder(at), 'settings.json'), project: (at) => at.root('.zed/settings.json') },
  containers: [['context_servers']],
  dialect: { expansion: expansions.unknown, explicit: true, http: {}, timeout: { key: 'timeout', unit: 'seconds' } },
  advice: 'Zed reloads its settings; project settings need a trusted worktree.',
  rules: {
    files: {
      user: (at) => at.join(zedFolder(at), 'AGENTS.md'),
      project: (at) => at.pick(zedRules(at), at.root('AGENTS.md')),
    },
    firstOf: { project: zedRules },
  },
};

const clineFolder = (at: Where, ...parts: string[]): string => at.moved('CLINE_DIR', '.cline', ...parts);

function extensionFolders(at: Where, extension: string): string[] {
  const editors = ['Code', 'Code - Insiders', 'VSCodium', 'Cursor', 'Windsurf'];
  return editors.map((product) => at.app(product, 'User/globalStorage', extension));
}

function clineFile(at: Where): string {
  const name = 'settings/cline_mcp_settings.json';
  const moved = at.env('CLINE_DATA_DIR') ?? at.env('CLINE_DIR');
  const current = at.join(at.env('CLINE_DATA_DIR') ?? clineFolder(at, 'data'), name);
  // Before version 4 the extension kept its own file, which version 4 imports once.
  const old = extensionFolders(at, 'saoudrizwan.claude-dev').map((folder) => at.join(folder, name));
  return at.env('CLINE_MCP_SETTINGS_PATH') ?? (moved ? current : at.pick([current, ...old]));
}

const extension: Dialect = {
  expansion: expansions.editor,
  cwdKey: 'cwd',
  timeout: { key: 'timeout', unit: 'seconds' },
  sse: { type: 'sse' },
};

export const cline: Client = {
  id: 'cline',
  name: 'Cline',
  evidence: 'run',
  detect: { commands: ['cline'], paths: (at) => [clineFolder(at), clineFile(at)] },
  files: { user: clineFile },
  dialect: { ...extension, http: { type: 'streamableHttp' }, untypedIsSse: true, nestedKey: 'transport' },
  rejects: ['comment', 'trailingComma', 'bom'],
  locks: true,
  advice: 'The Cline extension reloads the file; restart the CLI.',
  rules: {
    files: { user: (at) => clineFolder(at, 'rules'), project: (at) => at.root('.cline/rules') },
    own: { suffix: '.md' },
  },
  allow: { place: listedAt(['autoApprove']) },
};

const rooFolder = (at: Where): string =>
  at.pick(['rooveterinaryinc.roo-cline', 'zoocodeorganization.zoo-code'].flatMap((name) => extensionFolders(at, name)));

export const roo: Client = {
  id: 'roo',
  name: 'Roo Code',
  evidence: 'docs',
  desktop: true,
  detect: { paths: (at) => [rooFolder(at)] },
  files: {
    user: (at) => at.join(rooFolder(at), 'settings/mcp_settings.json'),
    project: (at) => at.root('.roo/mcp.json'),
  },
  dialect: { ...extension, http: { type: 'streamable-http' }, projectVariable: '${workspaceFolder}' },
  rejects: ['comment', 'trailingComma', 'bom'],
  advice: 'Roo Code reloads the file.',
  rules: {
    files: { user: (at) => at.home('.roo/rules'), project: (at) => at.root('.roo/rules') },
    own: { suffix: '.md' },
  },
  allow: { place: listedAt(['alwaysAllow']) },
};

const continueFolder = (at: Where, ...parts: string[]): string =>
  at.moved('CONTINUE_GLOBAL_DIR', '.continue', ...parts);

const yamlFilesIn = (at: Where, folder: string): string[] =>
  at.namesIn(folder).flatMap((name) => (/\.ya?ml$/.test(name) ? [at.join(folder, name)] : []));

export const continueDev: Client = {
  id: 'continue',
  name: 'Continue',
  evidence: 'docs',
  desktop: true,
  detect: { paths: (at) => [continueFolder(at)] },
  files: {
    user: (at) => at.pick([continueFolder(at, 'mcpServers/mcprig.yaml'), continueFolder(at, 'config.yaml')]),
    project: (at) => at.root('.continue/mcpServers/mcprig.yaml'),
  },
  alsoReads: {
    user: (at) => [continueFolder(at, 'config.yaml'), ...yamlFilesIn(at, continueFolder(at, 'mcpServers'))],
    project: (at) => yamlFilesIn(at, at.root('.continue/mcpServers')),
  },
  format: 'yaml',
  listed: true,
  variablesAt: 'in ~/.continue/.env',
  scaffold: { name: 'mcprig', version: '1.0.0', schema: 'v1' },
  dialect: {
    expansion: expansions.continue,
    named: true,
    cwdKey: 'cwd',
    http: { type: 'streamable-http' },
    sse: { type: 'sse' },
    headersPath: ['requestOptions', 'headers'],
  },
  rules: {
    files: { user: (at) => continueFolder(at, 'rules'), project: (at) => at.root('.continue/rules') },
    own: { suffix: '.md' },
  },
};

export const windsurf: Client = {
  id: 'windsurf',
  name: 'Windsurf (legacy)',
  evidence: 'reports',
  desktop: true,
  files: {
    user: (at) =>
      at.join(
        at.pick(['windsurf', 'windsurf-next', 'windsurf-insiders'].map((name) => at.home('.codeium', name))),
        'mcp_config.json',
      ),
  },
  dialect: { expansion: expansions.unknown, http: { urlKey: 'serverUrl' }, sse: { urlKey: 'serverUrl' } },
};

const devinFolder = (at: Where): string => (at.platform === 'win32' ? at.app('devin') : at.xdg('devin'));

export const devin: Client = {
  id: 'devin',
  name: 'Devin',
  evidence: 'docs',
  desktop: true,
  detect: { commands: ['devin', 'devin-desktop'] },
  files: {
    user: (at) => at.join(devinFolder(at), 'mcp_config.json'),
    local: (at) => at.root('.devin/mcp_config.local.json'),
    project: (at) => at.root('.devin/mcp_config.json'),
  },
  dialect: { expansion: expansions.editor, typeKey: 'transport', ...typedRemote },
  rules: {
    files: { user: (at) => at.join(devinFolder(at), 'AGENTS.md'), project: (at) => at.root('.devin/rules') },
    own: { suffix: '.md', frontMatter: 'trigger: always_on', scopes: ['project'] },
  },
};

const kiroFolder = (at: Where, ...parts: string[]): string => at.moved('KIRO_HOME', '.kiro', ...parts);

export const kiro: Client = {
  id: 'kiro',
  name: 'Kiro',
  evidence: 'reports',
  desktop: true,
  detect: { commands: ['kiro', 'kiro-cli'], paths: (at) => [kiroFolder(at)] },
  files: { user: (at) => kiroFolder(at, 'settings/mcp.json'), project: (at) => at.root('.kiro/settings/mcp.json') },
  dialect: { expansion: expansions.braces, ...untypedRemote },
  advice: 'Kiro reloads the file.',
  rules: {
    files: { user: (at) => kiroFolder(at, 'steering'), project: (at) => at.root('.kiro/steering') },
    own: { suffix: '.md' },
  },
  allow: { place: listedAt(['autoApprove']) },
};

export const antigravity: Client = {
  id: 'antigravity',
  name: 'Antigravity',
  evidence: 'docs',
  desktop: true,
  detect: { commands: ['agy'], paths: (at) => [at.home('.gemini/config'), at.home('.gemini/antigravity')] },
  files: {
    user: (at) => at.pick([at.home('.gemini/config/mcp_config.json'), at.home('.gemini/antigravity/mcp_config.json')]),
    project: (at) => at.root('.agents/mcp_config.json'),
  },
  dialect: {
    expansion: expansions.unknown,
    cwdKey: 'cwd',
    http: { urlKey: 'serverUrl' },
    sse: { urlKey: 'serverUrl' },
  },
  rules: { files: { user: (at) => at.home('.gemini/GEMINI.md'), project: (at) => at.root('AGENTS.md') } },
};
