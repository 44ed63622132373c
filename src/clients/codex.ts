import type { ByScope, Client } from './client.ts';
import { expansions } from './expansion.ts';
import { hookMatchers } from './mentions.ts';
import { claudeEvents, claudeHandler } from './parts.ts';
import type { PathContext } from './paths.ts';
import { codexPolicy } from './policies.ts';

const folder = (at: PathContext, ...parts: string[]): string => at.moved('CODEX_HOME', '.codex', ...parts);
const instructions = (at: PathContext, base: string): string =>
  at.pick([at.join(base, 'AGENTS.override.md')], at.join(base, 'AGENTS.md'));

const hookFiles: ByScope = { user: (at) => folder(at, 'hooks.json'), project: (at) => at.root('.codex/hooks.json') };

export const codex: Client = {
  id: 'codex',
  name: 'Codex',
  evidence: 'run',
  detect: { commands: ['codex'] },
  files: { user: (at) => folder(at, 'config.toml'), project: (at) => at.root('.codex/config.toml') },
  format: 'toml',
  containers: [['mcp_servers']],
  dialect: {
    expansion: expansions.none,
    cwdKey: 'cwd',
    timeout: { key: 'tool_timeout_sec', unit: 'seconds' },
    startupTimeout: { key: 'startup_timeout_sec', unit: 'seconds' },
    passEnvKey: 'env_vars',
    denyToolsKey: 'disabled_tools',
    onlyToolsKey: 'enabled_tools',
    switchKey: 'enabled',
    login: { clientId: ['oauth', 'client_id'], scopes: ['scopes'] },
    headersCommandKey: 'http_headers_helper',
    otherRemoteKeys: ['http_headers_helper_env_vars', 'oauth_resource', 'auth', 'bearer_token'],
    refusedKeys: { bearer_token: true, http_headers_helper_env_vars: 'http_headers_helper' },
    strictTransports: true,
    otherKeys: [
      'startup_timeout_ms',
      'tool_timeout_ms',
      'required',
      'scopes',
      'tools',
      'default_tools_approval_mode',
      'supports_parallel_tool_calls',
    ],
    http: {},
    headersPath: ['http_headers'],
    bearerPath: ['bearer_token_env_var'],
    headerVariablesKey: 'env_http_headers',
  },
  rejects: ['malformedEntry'],
  // The Codex desktop app writes these entries at each start. Unrelated servers also use the last two names.
  isBuiltIn: (name, command) =>
    name === 'node_repl' ||
    (['computer-use', 'cua_repl'].includes(name) && /SkyComputerUseClient|ChatGPT|Codex/.test(command)),
  safeName: (name) => name.replaceAll(/[^\w:@/.-]+/g, '_'),
  inherits: /^(?:HOME|LANG|LC_ALL|LOGNAME|PATH|SHELL|TERM|TMPDIR|TZ|USER)$/,
  startSeconds: 30,
  tools: { testedWith: '0.177.3', dropsTool: ['required-flag'], keeps: 'first' },
  policy: codexPolicy,
  logs: 'To see server errors, start Codex with RUST_LOG=info and read its standard error.',
  advice: 'Start a new Codex session.',
  async trust(at, look) {
    const level = await look(folder(at, 'config.toml'), 'toml', ['projects', at.root(), 'trust_level']);
    return level === 'trusted' ? undefined : 'Start codex in this project and trust the folder.';
  },
  cli: {
    command: 'codex',
    add({ name, value, scope, text }) {
      const { command, args, env = {}, ...others } = value;
      const isPlain = typeof command === 'string' && Object.keys(others).length === 0 && !name.startsWith('-');
      if (scope !== 'user' || !isPlain || text.includes('\r')) return undefined;
      const variables = Object.entries(env as Record<string, string>).map(([key, each]) => `--env=${key}=${each}`);
      return { args: ['mcp', 'add', name, ...variables, '--', command, ...(args as string[])] };
    },
  },
  mentions: [hookMatchers(hookFiles)],
  hooks: {
    files: hookFiles,
    events: claudeEvents,
    grouped: true,
    handler: claudeHandler,
    positional: true,
    toolNames: { names: { Bash: ['Bash'], Write: ['Write'], Edit: ['Edit'], MultiEdit: ['Edit'] }, mcp: String },
    advice: 'Codex runs a hook only once you trust it: review it with /hooks.',
  },
  rules: { files: { user: (at) => instructions(at, folder(at)), project: (at) => instructions(at, at.root()) } },
  allow: {
    place: (_, tool) => ({
      path: tool === '*' ? ['default_tools_approval_mode'] : ['tools', tool, 'approval_mode'],
      value: 'approve',
    }),
  },
  skills: { user: (at) => [at.home('.agents'), folder(at)], project: ['.agents', '.codex'] },
};
