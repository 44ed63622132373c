import type { Client } from './client.ts';
import { expansions } from './expansion.ts';
import { mcpJsonDialect, untypedRemote } from './parts.ts';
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
    // It expands only upper-case names, and has no default values.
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
