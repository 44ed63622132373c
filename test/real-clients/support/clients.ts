// The real clients, one row each. A row has:
//   program   its command, and the installed file behind it
//   env       what keeps it from the network and from leaving processes behind
//   prepare   what a user who has the client already has, before mcprig runs
//   trust     the answer that a user gives when it asks whether to trust the project and its servers
// and one way to make it start its servers:
//   session   the arguments and variables for a session with the mock model at `url`; `address` names a tool to it
//   ask       a command that needs no model
//   open      opens an editor's window
// `showTools` holds a session's options for seeing every tool. `limits` are the client's own, never mcprig's:
//   lacks          the tool filters that it has no setting for
//   toolsUnseen    nothing short of a login or a model's account shows which tools it offers
//   userFileOnly   this program does not read the project's file that its editor extension reads
//   mergesScopes   it merges two entries of one name, where the others choose one
//   noEmptyValues  it leaves out a variable whose value is empty
//   literalHeaders this program does not expand the references in a header that its editor extension does
//   stopsEarly     it may end once it has sent its first request, before it asks for tools
import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import path from 'node:path';
import { parse, stringify } from 'yaml';
import { quietCodex } from './codex.ts';
import { openCode, openZed } from './editors.ts';
import { modules, tools } from './installed.ts';

const platform = `linux-${process.arch}`;
const native = (file) => [path.basename(file), path.join(modules, file)];
const script = (command) => native(`.bin/${command}`);
const prompt = 'Say hello.';
const key = 'not-a-key';

const opencodeSession = (variable) => (url) => {
  const mock = { npm: '@ai-sdk/openai-compatible', options: { baseURL: url, apiKey: key }, models: { mock: {} } };
  return { args: ['run', '-m', 'mock/mock', prompt], env: { [variable]: JSON.stringify({ provider: { mock } }) } };
};

export const rows = {
  'claude-code': {
    program: native(`@anthropic-ai/claude-code-${platform}/claude`),
    env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' },
    limits: { lacks: ['onlyTools'] },
    trust(box) {
      const { projects = {} } = box.exists('.claude.json') ? box.json('.claude.json') : {};
      projects[box.project] = { ...projects[box.project], hasTrustDialogAccepted: true };
      box.amend('.claude.json', { projects });
      box.amend('project/.claude/settings.local.json', { enableAllProjectMcpServers: true });
    },
    address: ({ server, tool }) => ({ name: `mcp__${server}__${tool}` }),
    session: (url) => ({
      args: ['--permission-mode', 'default', '-p', prompt],
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key, ENABLE_TOOL_SEARCH: 'false' },
    }),
  },
  codex: {
    program: script('codex'),
    trust(box) {
      const file = '.codex/config.toml';
      const before = box.exists(file) ? box.read(file) : '';
      box.write(file, `${before}\n[projects."${box.project}"]\ntrust_level = "trusted"\n`);
    },
    address: ({ server, tool }) => ({ namespace: `mcp__${server}`, name: tool }),
    session(url) {
      const settings = ['model=mock', 'model_provider=mock', `model_providers.mock={name="mock",base_url="${url}"}`];
      return { args: ['exec', ...quietCodex, ...settings.flatMap((setting) => ['-c', setting]), prompt] };
    },
  },
  gemini: {
    program: script('gemini'),
    trust: (box) => box.write('.gemini/trustedFolders.json', { [box.project]: 'TRUST_FOLDER' }),
    // With nobody to ask, it offers its model only the tools that are approved.
    showTools: { flags: ['--approval-mode', 'yolo'] },
    address: ({ server, tool }) => ({ name: `mcp_${server}_${tool}` }),
    session(url, box) {
      // The kind of login can be chosen only in the settings.
      box.amend('.gemini/settings.json', { security: { auth: { selectedType: 'gemini-api-key' } } });
      return { args: ['-m', 'mock', '-p', prompt], env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: key } };
    },
  },
  opencode: {
    program: native(`opencode-${platform}/bin/opencode`),
    env: { OPENCODE_DISABLE_MODELS_FETCH: '1' },
    address: ({ server, tool }) => ({ name: `${server}_${tool}` }),
    session: opencodeSession('OPENCODE_CONFIG_CONTENT'),
  },
  qwen: {
    program: script('qwen'),
    trust: (box) => box.exists('project/.qwen/settings.json') && box.client('qwen', ['mcp', 'approve', '--all']),
    // Qwen reaches MCP tools through one bridge tool.
    address: ({ server, tool, input = {} }) => ({
      name: 'tool_call',
      input: { name: `mcp__${server}__${tool}`, arguments: input },
    }),
    session: (url) => ({
      args: ['--auth-type', 'openai', '--approval-mode', 'default', '-p', prompt],
      env: { OPENAI_BASE_URL: url, OPENAI_API_KEY: key, OPENAI_MODEL: 'mock' },
    }),
  },
  copilot: {
    program: native(`@github/copilot-${platform}/copilot`),
    // It unpacks 235 MB of itself on its first start; once is enough.
    env: { COPILOT_OFFLINE: 'true', COPILOT_PKG_CACHE_HOME: path.join(modules, '.cache', 'copilot') },
    trust: (box) => box.write('.copilot/config.json', { trustedFolders: [box.project] }),
    address: ({ server, tool }) => ({ name: `${server}-${tool}` }),
    session: (url) => ({ args: ['-p', prompt], env: { COPILOT_PROVIDER_BASE_URL: url, COPILOT_MODEL: 'mock' } }),
  },
  cline: {
    program: native(`@cline/cli-${platform}/bin/cline`),
    // Otherwise it leaves a daemon running.
    env: { CLINE_SESSION_BACKEND_MODE: 'local', CLINE_NO_AUTO_UPDATE: '1' },
    limits: { literalHeaders: true, lacks: ['denyTools', 'onlyTools'] },
    address: ({ server, tool }) => ({ name: `${server}__${tool}` }),
    async session(url, box) {
      await box.client('cline', ['auth', '-p', 'openai-compatible', '-k', key, '-m', 'mock', '-b', url]);
      return { args: ['--act', '--auto-approve', 'true', prompt] };
    },
  },
  droid: {
    program: native(`@factory/cli-${platform}/bin/droid`),
    // Its first request lacks the tools of servers that are still starting.
    showTools: { request: { name: 'ToolSearch', input: { query: 'read erase', max_results: 20 } } },
    session(baseUrl, box) {
      const model = { model: 'mock', displayName: 'mock', provider: 'generic-chat-completion-api' };
      box.amend('.factory/settings.json', { customModels: [{ ...model, baseUrl, apiKey: key }] });
      return { args: ['exec', '-m', 'custom:mock-0', prompt] };
    },
  },
  kilo: {
    program: native(`@kilocode/cli-${platform}/bin/kilo`),
    env: { KILO_DISABLE_MODELS_FETCH: '1', KILO_DISABLE_AUTOUPDATE: '1' },
    session: opencodeSession('KILO_CONFIG_CONTENT'),
  },
  kimi: {
    program: script('kimi'),
    trust(box) {
      const hash = createHash('sha256').update(box.project).digest('hex').slice(0, 12);
      box.write(`.kimi-code/workspace-trust/wd_project_${hash}`, { root: box.project, trustedAt: Date.now() });
    },
    session(url, box) {
      const provider = `[providers.mock]\ntype = "openai"\nbase_url = "${url}"\napi_key = "${key}"`;
      const model = '[models.mock]\nprovider = "mock"\nmodel = "mock"\nmax_context_size = 100000';
      box.write('.kimi-code/config.toml', `default_model = "mock"\n${provider}\n${model}\n`);
      return { args: ['-p', prompt] };
    },
  },
  crush: {
    program: ['crush', path.join(tools, 'clients/bin/crush')],
    env: { CRUSH_DISABLE_PROVIDER_AUTO_UPDATE: '1', CRUSH_DISABLE_METRICS: '1' },
    // This version ignores `enabled_tools`.
    limits: { mergesScopes: true, lacks: ['onlyTools'] },
    session(url, box) {
      const models = [{ id: 'mock', name: 'mock', context_window: 100_000, default_max_tokens: 1000 }];
      const mock = { type: 'openai-compat', base_url: url, api_key: key, models };
      box.amend('.config/crush/crush.json', { providers: { mock } });
      return { args: ['run', '-q', prompt] };
    },
  },
  continue: {
    program: script('cn'),
    limits: { userFileOnly: true, lacks: ['denyTools', 'onlyTools'] },
    prepare: (box) => box.write('.continue/config.yaml', 'name: mine\nversion: 1.0.0\nschema: v1\n'),
    session(apiBase, box) {
      const file = '.continue/config.yaml';
      const models = [{ name: 'mock', provider: 'openai', model: 'mock', apiBase, apiKey: key }];
      box.write(file, stringify({ ...parse(box.read(file)), models }));
      return { args: ['-p', prompt] };
    },
  },
  // A session of these needs a login.
  augment: { program: script('auggie'), ask: ['tools', 'list'], limits: { toolsUnseen: true, stopsEarly: true } },
  qoder: { program: script('qodercli'), ask: ['mcp', 'list'], limits: { toolsUnseen: true, stopsEarly: true } },
  openclaw: { program: script('openclaw'), ask: ['mcp', 'probe', '--json'] },
  mcporter: { program: script('mcporter'), ask: ['list', '--json'], limits: { noEmptyValues: true } },
  vibe: {
    program: ['vibe', path.join(tools, 'vibe/bin/vibe')],
    limits: { lacks: ['onlyTools'] },
    // Its model finds MCP tools by a search.
    showTools: {
      request: {
        name: 'search_tool_functions',
        input: { mode: 'all_connector_capabilities', connectors: ['mcp_denied'] },
      },
    },
    prepare: (box) => box.write('project/.vibe/config.toml', ''),
    trust: (box) => box.write('.vibe/trusted_folders.toml', `trusted = ["${box.project}"]\n`),
    session(url, box) {
      // While it remembers a server's tools, it does not start the server.
      rmSync(box.at('.vibe/logs/mcp-descriptors'), { recursive: true, force: true });
      const env = {
        VIBE_PROVIDERS: JSON.stringify([{ name: 'mock', api_base: url }]),
        VIBE_MODELS: JSON.stringify([{ name: 'mock', provider: 'mock', alias: 'mock' }]),
        VIBE_ACTIVE_MODEL: 'mock',
      };
      return { args: ['-p', prompt], env };
    },
  },
  zed: {
    program: ['zed', path.join(tools, 'zed/lib/zed/zed-editor')],
    trust: (box) => box.amend('.config/zed/settings.json', { session: { trust_all_worktrees: true } }),
    open: openZed,
    limits: { toolsUnseen: true },
  },
  vscode: {
    program: ['code', path.join(tools, 'code-server/bin/code-server')],
    open: openCode,
    limits: { toolsUnseen: true },
  },
};

/** The clients whose sessions can call a tool. Hooks, rules and memory are tried on these. */
export const agents = Object.keys(rows).filter((id) => rows[id].address);

export async function trustProject(box, id) {
  await rows[id].trust?.(box);
}
