import { quotePosix } from '../formats/shell.ts';
import { isMap } from '../formats/value.ts';
import type { ByScope, Client, Switch } from './client.ts';
import type { Dialect } from './dialect.ts';
import { expansions } from './expansion.ts';
import { hookMatchers, inToolNames, nameAt, permissionRules } from './mentions.ts';
import {
  allowedByPermissions,
  claudeEvents,
  deniedByPermissions,
  listedAt,
  nameListedAt,
  typedRemote,
} from './parts.ts';
import type { PathContext } from './paths.ts';
import { geminiPolicy } from './policies.ts';

const family: Dialect = {
  expansion: expansions.dollar,
  cwdKey: 'cwd',
  timeout: { key: 'timeout', unit: 'milliseconds' },
  otherKeys: ['trust', 'authProviderType', 'targetAudience', 'targetServiceAccount'],
  denyToolsKey: 'excludeTools',
  onlyToolsKey: 'includeTools',
  login: { clientId: ['oauth', 'clientId'], scopes: ['oauth', 'scopes'] },
};

/** If `mcp.allowed` is set, the client starts only the servers on it. The project's list replaces the user's. */
function allowList(
  settings: ByScope,
  isUserListIgnored?: (at: PathContext) => boolean | undefined,
): Client['obstacle'] {
  return async (at, look, { name, checkout }) => {
    for (const file of [checkout && settings.project?.(at), settings.user?.(at)]) {
      const allowed = file ? await look(file, 'json', ['mcp', 'allowed']) : undefined;
      if (!Array.isArray(allowed)) continue;
      if (allowed.length === 0 || allowed.includes(name)) return undefined;
      if (file === settings.user?.(at) && isUserListIgnored?.(at)) return undefined;
      const message = `"${name}" is blocked: the setting mcp.allowed does not list it.`;
      return { level: 'warn', code: 'not-allowed', message, fix: `Add it to that list in ${file}.` };
    }
    return undefined;
  };
}

/** A project's list of excluded servers joins the user's, so it can switch a user-scope server off there. */
function excludedInProject(settings: ByScope, at: PathContext, name: string, applies: boolean): Switch[] {
  return applies ? [nameListedAt(settings.project?.(at) as string, ['mcp', 'excluded'], name, 'project')] : [];
}

const folder = (at: PathContext, ...parts: string[]): string => at.moved('GEMINI_CLI_HOME', '', '.gemini', ...parts);
const geminiSettings: ByScope = {
  user: (at) => folder(at, 'settings.json'),
  project: (at) => at.root('.gemini/settings.json'),
};

const policyFiles = (at: PathContext): string[] =>
  at.namesIn(folder(at, 'policies')).flatMap((name) => (name.endsWith('.toml') ? [folder(at, 'policies', name)] : []));

/** Gemini CLI cuts the middle out of a tool name that is longer than 63 characters. */
function toolName(server: string, tool: string): string {
  const name = `mcp_${server}_${tool}`.replaceAll(/[^\w.-]/g, '_');
  return name.length > 63 ? `${name.slice(0, 30)}...${name.slice(-30)}` : name;
}

export const gemini: Client = {
  id: 'gemini',
  name: 'Gemini CLI',
  evidence: 'run',
  detect: {
    commands: ['gemini'],
    // Antigravity uses the same folder, so if Antigravity is installed, look for Gemini's settings file instead.
    paths: (at) => [
      ['config', 'antigravity'].some((name) => at.exists(folder(at, name))) ? folder(at, 'settings.json') : folder(at),
    ],
  },
  files: geminiSettings,
  dialect: { ...family, ...typedRemote, alsoAccepts: [{ urlKey: 'httpUrl' }, {}] },
  rejects: ['trailingComma', 'bom', 'empty'],
  oldHandshakeOnly: true,
  inherits: /^(?!.*(?:TOKEN|SECRET|PASSWORD|KEY|AUTH|CREDENTIAL|CERT))/,
  advice: 'Restart Gemini CLI. It starts servers only in folders that you trust.',
  async trust(at, look) {
    const folders = await look(folder(at, 'trustedFolders.json'), 'json', []);
    const trusted = Object.entries(isMap(folders) ? folders : {}).some(
      ([path, level]) =>
        level !== 'DO_NOT_TRUST' && at.root('/').startsWith(at.join(path, level === 'TRUST_PARENT' ? '..' : '', '/')),
    );
    return trusted ? undefined : 'Start gemini in this project and trust the folder.';
  },
  obstacle: allowList(geminiSettings, (at) => geminiPolicy(at, geminiSettings)?.cancelsOwnList),
  tools: {
    testedWith: '0.72.0',
    dropsServer: ['untyped-root', 'boolean-property', 'array-output'],
    nameFor: toolName,
    keeps: 'last',
  },
  policy: (at) => geminiPolicy(at, geminiSettings),
  logs: 'To see server errors in the session, start Gemini CLI with --debug.',
  switches: (at, { name, isUsersInProject }) => [
    {
      file: folder(at, 'mcp-server-enablement.json'),
      path: [name.toLowerCase()],
      value: { enabled: false },
      reach: 'user',
    },
    nameListedAt(folder(at, 'settings.json'), ['mcp', 'excluded'], name),
    ...excludedInProject(geminiSettings, at, name, isUsersInProject),
  ],
  mentions: [
    ...['allowed', 'excluded'].map((list) => nameAt(geminiSettings, 'mcp', list, '*')),
    hookMatchers(geminiSettings, (text, from, to) =>
      inToolNames(text, from, to).replaceAll(`mcp_${from}_`, () => `mcp_${to}_`),
    ),
    {
      files: { user: (at) => folder(at, 'mcp-server-enablement.json') },
      keys: [],
      inKeys: true,
      rename: (text, from, to) => (text === from.toLowerCase() ? to.toLowerCase() : text),
    },
    { ...nameAt({ user: policyFiles }, 'rule', '*', 'mcpName'), format: 'toml' },
  ],
  hooks: {
    files: geminiSettings,
    events: {
      ...claudeEvents,
      'prompt-submit': 'BeforeAgent',
      'pre-tool': 'BeforeTool',
      'post-tool': 'AfterTool',
      'pre-compact': 'PreCompress',
      stop: 'AfterAgent',
      'subagent-stop': undefined,
    },
    grouped: true,
    handler: ({ command, timeout }) => ({ type: 'command', command, timeout: timeout && Math.ceil(timeout * 1000) }),
    toolNames: {
      names: {
        Bash: ['run_shell_command'],
        Read: ['read_file'],
        Write: ['write_file'],
        Edit: ['replace'],
        MultiEdit: ['replace'],
        Glob: ['glob'],
        Grep: ['grep_search'],
        WebFetch: ['web_fetch'],
        WebSearch: ['google_web_search'],
      },
      mcp: (pattern) => pattern.replaceAll('__', '_'),
    },
    exactMatchers: ['SessionStart', 'SessionEnd', 'PreCompress'],
    expands: true,
  },
  rules: { files: { user: (at) => folder(at, 'GEMINI.md'), project: (at) => at.root('GEMINI.md') } },
  // Its `tools.allowed` setting is deprecated, and it does not load a project's policies.
  allow: {
    files: { user: (at) => folder(at, 'policies/mcprig.toml') },
    format: 'toml',
    place: (mcpName, toolName) => ({
      path: ['rule', { like: [{ mcpName, toolName }] }],
      value: { mcpName, toolName, decision: 'allow', priority: 100 },
    }),
  },
  skills: { user: (at) => [at.moved('GEMINI_CLI_HOME', '', '.agents'), folder(at)], project: ['.agents', '.gemini'] },
};

const qwenSettings: ByScope = {
  user: (at) => at.moved('QWEN_HOME', '.qwen', 'settings.json'),
  project: (at) => at.root('.qwen/settings.json'),
};

export const qwen: Client = {
  id: 'qwen',
  name: 'Qwen Code',
  evidence: 'run',
  detect: { commands: ['qwen'] },
  files: qwenSettings,
  dialect: { ...family, http: { urlKey: 'httpUrl' }, sse: {} },
  rejects: ['trailingComma', 'empty'],
  oldHandshakeOnly: true,
  trust: async (_, __, { name }) =>
    `If qwen shows "${name}" as pending, approve it with: qwen mcp approve ${quotePosix(name)}`,
  switches: (at, { name, isUsersInProject }) => [
    nameListedAt(qwenSettings.user?.(at) as string, ['mcp', 'excluded'], name, 'user'),
    ...excludedInProject(qwenSettings, at, name, isUsersInProject),
  ],
  obstacle: allowList(qwenSettings),
  tools: { testedWith: '0.24.4', dropsServer: ['untyped-root'], keeps: 'none' },
  logs: 'To see server errors, start Qwen Code with QWEN_CODE_DEBUG=1.',
  deny: { files: qwenSettings, read: deniedByPermissions },
  mentions: [
    ...['allowed', 'excluded'].map((list) => nameAt(qwenSettings, 'mcp', list, '*')),
    ...permissionRules(qwenSettings),
    hookMatchers(qwenSettings),
  ],
  hooks: {
    files: qwenSettings,
    events: claudeEvents,
    grouped: true,
    handler: ({ command, timeout, async, statusMessage, powershell }) => ({
      type: 'command',
      command,
      // Qwen Code reads a value of 1000 or more as milliseconds.
      timeout: timeout && timeout >= 1000 ? timeout * 1000 : timeout,
      async,
      statusMessage,
      shell: powershell ? 'powershell' : undefined,
    }),
    expands: true,
  },
  rules: {
    files: {
      user: (at) => at.moved('QWEN_HOME', '.qwen', 'QWEN.md'),
      local: (at) => at.root('.qwen/QWEN.local.md'),
      project: (at) => at.root('QWEN.md'),
    },
  },
  allow: {
    files: qwenSettings,
    place: listedAt(['permissions', 'allow'], (server, tool) => `mcp__${server}__${tool}`),
    rules: allowedByPermissions,
  },
  skills: { user: (at) => [at.moved('QWEN_HOME', '.qwen')], project: ['.qwen'] },
};
