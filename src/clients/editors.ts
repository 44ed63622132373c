import { compact } from '../formats/value.ts';
import type { Client } from './client.ts';
import { expansions } from './expansion.ts';
import { claudeEvents, listedAt, sameFolders, typedRemote, untypedRemote } from './parts.ts';
import type { PathContext } from './paths.ts';

function zedFolders(at: PathContext): string[] {
  if (at.platform === 'win32') return [at.app('Zed')];
  if (at.platform === 'darwin') return [at.home('.config/zed')];
  return [at.join(at.env('FLATPAK_XDG_CONFIG_HOME') ?? at.xdg(), 'zed'), at.flatpak('dev.zed.Zed', 'zed')];
}

const zedFolder = (at: PathContext): string => at.pick(zedFolders(at));

const zedRules = (at: PathContext): string[] =>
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
  evidence: 'run',
  desktop: true,
  files: { user: (at) => at.join(zedFolder(at), 'settings.json'), project: (at) => at.root('.zed/settings.json') },
  alsoWrites: (at) => zedFolders(at).flatMap((folder) => (at.exists(folder) ? [at.join(folder, 'settings.json')] : [])),
  containers: [['context_servers']],
  dialect: {
    expansion: expansions.unknown,
    explicit: true,
    switchKey: 'enabled',
    otherKeys: ['source', 'settings', 'remote'],
    http: {},
    timeout: { key: 'timeout', unit: 'seconds' },
  },
  advice: 'Zed reloads its settings; project settings need a trusted worktree.',
  rules: {
    files: {
      user: (at) => at.join(zedFolder(at), 'AGENTS.md'),
      project: (at) => at.pick(zedRules(at), at.root('AGENTS.md')),
    },
    firstOf: { project: zedRules },
  },
  skills: sameFolders('.agents'),
};

const continueFolder = (at: PathContext, ...parts: string[]): string =>
  at.moved('CONTINUE_GLOBAL_DIR', '.continue', ...parts);

const yamlFilesIn = (at: PathContext, folder: string): string[] =>
  at.namesIn(folder).flatMap((name) => (/\.ya?ml$/.test(name) ? [at.join(folder, name)] : []));

export const continueDev: Client = {
  id: 'continue',
  name: 'Continue',
  evidence: 'run',
  desktop: true,
  detect: { paths: (at) => [continueFolder(at)] },
  files: {
    // A new config.yaml would hide an older config.json, and would have no model.
    user: (at) => at.pick([continueFolder(at, 'config.yaml')], continueFolder(at, 'mcpServers/mcprig.yaml')),
    project: (at) => at.root('.continue/mcpServers/mcprig.yaml'),
  },
  alsoReads: {
    user: (at) => [continueFolder(at, 'config.yaml'), ...yamlFilesIn(at, continueFolder(at, 'mcpServers'))],
    project: (at) => yamlFilesIn(at, at.root('.continue/mcpServers')),
  },
  format: 'yaml',
  listed: true,
  startSeconds: 20,
  variablesAt: 'in ~/.continue/.env',
  async obstacle(at, _, { file, scope }) {
    if (file === continueFolder(at, 'config.yaml')) return undefined;
    const message = "Only Continue's editor extension reads the mcpServers folder; its CLI (cn) reads config.yaml.";
    const fix =
      scope === 'user'
        ? 'To reach the CLI too, create config.yaml, then run: mcprig setup --all --force'
        : 'For the CLI, use --scope user.';
    return { level: 'info', code: 'unread-file', message, fix };
  },
  scaffold: { name: 'mcprig', version: '1.0.0', schema: 'v1' },
  dialect: {
    expansion: expansions.continue,
    named: true,
    cwdKey: 'cwd',
    http: { type: 'streamable-http' },
    sse: { type: 'sse' },
    headersPath: ['requestOptions', 'headers'],
    otherKeys: ['connectionTimeout', 'apiKey', 'faviconUrl'],
  },
  rules: {
    files: { user: (at) => continueFolder(at, 'rules'), project: (at) => at.root('.continue/rules') },
    own: { suffix: '.md' },
  },
  skills: { user: (at) => [at.home('.continue')], project: ['.continue', '.claude'] },
};

export const windsurf: Client = {
  id: 'windsurf',
  name: 'Windsurf (legacy)',
  evidence: 'docs',
  desktop: true,
  files: {
    user: (at) =>
      at.join(
        at.pick(['windsurf', 'windsurf-next', 'windsurf-insiders'].map((name) => at.home('.codeium', name))),
        'mcp_config.json',
      ),
  },
  dialect: { expansion: expansions.envPrefixed, http: { urlKey: 'serverUrl' }, sse: { urlKey: 'serverUrl' } },
  skills: { user: (at) => [at.home('.codeium/windsurf')], project: ['.windsurf'] },
};

const devinFolder = (at: PathContext): string => (at.platform === 'win32' ? at.app('devin') : at.xdg('devin'));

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
  dialect: {
    expansion: expansions.envPrefixed,
    typeKey: 'transport',
    switchKey: 'disabled',
    login: { clientId: ['oauthClientId'] },
    otherKeys: ['oauthClientSecret', 'oauthResource'],
    ...typedRemote,
  },
  rules: {
    files: { user: (at) => at.join(devinFolder(at), 'AGENTS.md'), project: (at) => at.root('.devin/rules') },
    own: { suffix: '.md', frontMatter: 'trigger: always_on', scopes: ['project'] },
  },
  skills: { user: (at) => [at.xdg('devin')], project: ['.devin'] },
};

const kiroFolder = (at: PathContext, ...parts: string[]): string => at.moved('KIRO_HOME', '.kiro', ...parts);

export const kiro: Client = {
  id: 'kiro',
  name: 'Kiro',
  evidence: 'docs',
  desktop: true,
  detect: { commands: ['kiro', 'kiro-cli'], paths: (at) => [kiroFolder(at)] },
  files: { user: (at) => kiroFolder(at, 'settings/mcp.json'), project: (at) => at.root('.kiro/settings/mcp.json') },
  dialect: {
    // Kiro documents `${NAME}` for its IDE and CLI, but some CLI versions expand only `${env:NAME}` in a header.
    expansion: { ...expansions.braces, reference: /\$\{(?:env:)?(\w+)(?::-([^}]{0,4096}))?\}/g },
    denyToolsKey: 'disabledTools',
    switchKey: 'disabled',
    ...untypedRemote,
  },
  tools: { dropsServer: ['untyped-root', 'root-combinator'] },
  variablesAt: "in your login environment, then approve it in Kiro's IDE. If Kiro's CLI gets a 401, use --via bridge",
  advice: 'Kiro reloads the file.',
  rules: {
    files: { user: (at) => kiroFolder(at, 'steering'), project: (at) => at.root('.kiro/steering') },
    own: { suffix: '.md' },
  },
  allow: { place: listedAt(['autoApprove']) },
  hooks: {
    files: { user: (at) => kiroFolder(at, 'hooks'), project: (at) => at.root('.kiro/hooks') },
    events: { ...claudeEvents, 'session-end': undefined, 'pre-compact': undefined, 'subagent-stop': undefined },
    grouped: false,
    handler: ({ command, timeout }) => ({ action: { type: 'command', command }, timeout }),
    toolNames: {
      names: {
        Bash: ['execute_bash'],
        Read: ['fs_read'],
        Write: ['fs_write'],
        Edit: ['fs_write'],
        MultiEdit: ['fs_write'],
      },
    },
    document: {
      item: (handler, { name, event, matcher }) => compact({ name, trigger: event, matcher, ...handler }),
      whole: (hooks) => ({ version: 'v1', hooks }),
    },
  },
  folder: { user: kiroFolder, project: (at) => at.root('.kiro') },
  skills: { user: (at) => [kiroFolder(at)], project: ['.kiro'] },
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
    denyToolsKey: 'disabledTools',
    switchKey: 'disabled',
    http: { urlKey: 'serverUrl' },
    sse: { urlKey: 'serverUrl' },
  },
  rules: { files: { user: (at) => at.home('.gemini/GEMINI.md'), project: (at) => at.root('AGENTS.md') } },
  skills: { user: (at) => [at.home('.gemini/config')], project: ['.agents'] },
};
