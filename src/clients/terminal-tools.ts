import { claudeCode } from './claude.ts';
import type { ByScope, Client } from './client.ts';
import { expansions } from './expansion.ts';
import { agentsFile, claudeEvents, mcpJsonDialect, untypedRemote } from './parts.ts';
import type { PathContext } from './paths.ts';

export const qoder: Client = {
  id: 'qoder',
  name: 'Qoder CLI',
  evidence: 'run',
  detect: { commands: ['qodercli'] },
  files: {
    user: (at) => at.moved('QODER_CONFIG_DIR', '.qoder', 'settings.json'),
    local: (at) => at.root('.qoder/settings.local.json'),
    project: (at) => at.root('.qoder/settings.json'),
  },
  dialect: {
    ...mcpJsonDialect,
    login: undefined,
    cwdKey: 'cwd',
    switchKey: 'disabled',
  },
  oldHandshakeOnly: true,
  inherits: /^(?!.*TOKEN)/,
};

const openclawFolder = (at: PathContext): string =>
  at.env('OPENCLAW_STATE_DIR') ?? at.moved('OPENCLAW_HOME', '', '.openclaw');

export const openclaw: Client = {
  id: 'openclaw',
  name: 'OpenClaw',
  evidence: 'run',
  detect: { commands: ['openclaw'] },
  files: { user: (at) => at.env('OPENCLAW_CONFIG_PATH') ?? at.join(openclawFolder(at), 'openclaw.json') },
  containers: [['mcp', 'servers']],
  dialect: {
    // OpenClaw expands only upper-case names, and has no default values.
    expansion: { ...expansions.braces, reference: /\$\{([A-Z_][A-Z\d_]*)\}/g },
    typeKey: 'transport',
    dropsEnv: /^(?:NODE_OPTIONS|PYTHONPATH)$/,
    cwdKey: 'cwd',
    timeout: { key: 'requestTimeoutMs', unit: 'milliseconds' },
    startupTimeout: { key: 'connectionTimeoutMs', unit: 'milliseconds' },
    switchKey: 'enabled',
    toolsUnder: 'toolFilter',
    denyToolsKey: 'exclude',
    onlyToolsKey: 'include',
    otherKeys: ['supportsParallelToolCalls', 'codex'],
    http: { type: 'streamable-http' },
    sse: { type: 'sse' },
    untypedIsSse: true,
    otherRemoteKeys: ['auth', 'oauth', 'sslVerify', 'clientCert', 'clientKey'],
  },
  inherits: /^(?:HOME|LOGNAME|PATH|SHELL|TERM|USER)$/,
};

function mcporterFile(at: PathContext): string {
  const folders = [...(at.env('XDG_CONFIG_HOME') ? [at.xdg('mcporter')] : []), at.home('.mcporter')];
  const files = folders.flatMap((folder) => ['mcporter.json', 'mcporter.jsonc'].map((name) => at.join(folder, name)));
  return at.env('MCPORTER_CONFIG') ?? at.pick(files);
}

export const mcporter: Client = {
  id: 'mcporter',
  name: 'mcporter',
  evidence: 'run',
  detect: { commands: ['mcporter'] },
  files: { user: mcporterFile, project: (at) => at.root('config/mcporter.json') },
  dialect: {
    expansion: { ...expansions.braces, touches: /\$\{|^\$env:/ },
    cwdKey: 'cwd',
    denyToolsKey: 'blockedTools',
    onlyToolsKey: 'allowedTools',
    login: { clientId: ['oauthClientId'] },
    otherKeys: ['lifecycle'],
    ...untypedRemote,
  },
  startsIn: (at) => at.join(mcporterFile(at), '..'),
  advice: 'mcporter reads the file at each command.',
};

const buddyFolder = (at: PathContext, ...parts: string[]): string =>
  at.moved('CODEBUDDY_CONFIG_DIR', '.codebuddy', ...parts);
const buddySettings: ByScope = {
  user: (at) => buddyFolder(at, 'settings.json'),
  local: (at) => at.root('.codebuddy/settings.local.json'),
  project: (at) => at.root('.codebuddy/settings.json'),
};

export const codeBuddy: Client = {
  id: 'codebuddy',
  name: 'CodeBuddy Code',
  evidence: 'reports',
  detect: { commands: ['codebuddy'], paths: (at) => [buddyFolder(at)] },
  // CodeBuddy reads only the first of these files that exists.
  files: {
    user: (at) => at.pick([buddyFolder(at, '.mcp.json'), buddyFolder(at, 'mcp.json'), at.home('.codebuddy.json')]),
    project: (at) => at.root('.mcp.json'),
  },
  dialect: {
    ...mcpJsonDialect,
    expansion: { ...expansions.braces, reference: /\$\{([A-Z_][A-Z\d_]*)(?::-([^}]{0,4096}))?\}/g },
    login: undefined,
  },
  projectDialect: mcpJsonDialect,
  hooks: {
    files: buddySettings,
    events: claudeEvents,
    grouped: true,
    handler: ({ command, timeout }) => ({ type: 'command', command, timeout }),
  },
  rules: {
    files: {
      user: (at) => buddyFolder(at, 'CODEBUDDY.md'),
      project: (at) => at.pick([at.root('CODEBUDDY.md')], at.root('AGENTS.md')),
    },
  },
  settings: buddySettings,
  folder: { user: buddyFolder, project: (at) => at.root('.codebuddy') },
  skills: { user: (at) => [buddyFolder(at)], project: ['.codebuddy'] },
};

const grokFolder = (at: PathContext, ...parts: string[]): string => at.moved('GROK_HOME', '.grok', ...parts);

export const grok: Client = {
  id: 'grok',
  name: 'Grok Build',
  evidence: 'docs',
  // Another program has the same command and folder.
  detect: { paths: (at) => ['config.toml', 'auth.json', 'bin'].map((name) => grokFolder(at, name)) },
  files: { user: (at) => grokFolder(at, 'config.toml'), project: (at) => at.root('.grok/config.toml') },
  format: 'toml',
  containers: [['mcp_servers']],
  safeName: (name) => name.replaceAll(/[^\w-]+/g, '_'),
  startSeconds: 30,
  dialect: {
    expansion: expansions.braces,
    timeout: { key: 'tool_timeout_sec', unit: 'seconds' },
    startupTimeout: { key: 'startup_timeout_sec', unit: 'seconds' },
    switchKey: 'enabled',
    http: {},
    sse: { type: 'sse' },
  },
  hooks: {
    files: { user: (at) => grokFolder(at, 'hooks/mcprig.json'), project: (at) => at.root('.grok/hooks/mcprig.json') },
    events: claudeEvents,
    grouped: true,
    handler: ({ command, timeout }) => ({ type: 'command', command, timeout }),
    alsoRuns: { client: claudeCode.id, scopes: ['user', 'local', 'project'] },
  },
  rules: agentsFile(grokFolder),
  skills: { user: (at) => [at.home('.agents'), grokFolder(at)], project: ['.agents', '.grok'] },
};

const hermesFolder = (at: PathContext): string =>
  at.env('HERMES_HOME') ??
  (at.platform === 'win32' ? at.pick([at.localApp('hermes'), at.home('.hermes')]) : at.home('.hermes'));

export const hermes: Client = {
  id: 'hermes',
  name: 'Hermes Agent',
  evidence: 'docs',
  files: { user: (at) => at.join(hermesFolder(at), 'config.yaml') },
  format: 'yaml',
  containers: [['mcp_servers']],
  dialect: {
    expansion: { ...expansions.braces, reference: /\$\{(?:env:)?(\w+)\}/g },
    typeKey: 'transport',
    timeout: { key: 'timeout', unit: 'seconds' },
    startupTimeout: { key: 'connect_timeout', unit: 'seconds' },
    switchKey: 'enabled',
    toolsUnder: 'tools',
    denyToolsKey: 'exclude',
    onlyToolsKey: 'include',
    http: {},
    sse: { type: 'sse' },
  },
  skills: { user: (at) => [hermesFolder(at)], project: [] },
};

const piFolder = (at: PathContext): string => at.moved('PI_CODING_AGENT_DIR', '.pi/agent');

export const pi: Client = {
  id: 'pi',
  name: 'pi',
  evidence: 'docs',
  files: { user: (at) => at.join(piFolder(at), 'mcp.json'), project: (at) => at.root('.pi/mcp.json') },
  safeName: (name) => name.replaceAll(/[^\w-]+/g, '_'),
  dialect: {
    // pi runs a value that starts with `!` as a command.
    expansion: { ...expansions.braces, touches: /\$[\w{]|^!/ },
    cwdKey: 'cwd',
    timeout: { key: 'timeout', unit: 'seconds' },
    switchKey: 'enabled',
    otherKeys: ['exposure', 'toolExposure'],
    http: {},
  },
  rules: agentsFile(piFolder),
  skills: { user: (at) => [at.home('.agents'), piFolder(at)], project: ['.agents', '.pi'] },
};
