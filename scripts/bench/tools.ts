import path from 'node:path';
import { root } from '../build/bundle.ts';

/** An installer, and how its user asks it for one stdio server. */
export interface Tool {
  name: string;
  /** The user-scope file of each client that the benchmark names, by the tool's id for it. */
  files: Record<string, string>;
  add(server: string, clients: string[], command: string[]): string[];
  /** The command that adds the remote server `demo` with one header. */
  addRemote(client: string, url: string, header: string): string[];
}

/** A copy of dist/mcprig, which main.ts makes. */
export const binary: string = path.join(root, '.cache', 'bench', 'mcprig');
const peers = path.join(import.meta.dirname, 'peers', 'node_modules', '.bin');

const common = {
  'claude-code': '.claude.json',
  codex: '.codex/config.toml',
  cursor: '.cursor/mcp.json',
  goose: '.config/goose/config.yaml',
  opencode: '.config/opencode/opencode.jsonc',
  zed: '.config/zed/settings.json',
};

export const mcprig: Tool = {
  name: 'mcprig',
  // 16 of add-mcp's 22 files, and 6 others in the same formats as the rest of them.
  files: {
    ...common,
    'claude-desktop': '.config/Claude/claude_desktop_config.json',
    gemini: '.gemini/settings.json',
    vscode: '.config/Code/User/mcp.json',
    copilot: '.copilot/mcp-config.json',
    antigravity: '.gemini/config/mcp_config.json',
    cline: '.cline/data/settings/cline_mcp_settings.json',
    kilo: '.config/kilo/kilo.json',
    kimi: '.kimi-code/mcp.json',
    kiro: '.kiro/settings/mcp.json',
    windsurf: '.codeium/windsurf/mcp_config.json',
    roo: '.config/Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json',
    vibe: '.vibe/config.toml',
    droid: '.factory/mcp.json',
    junie: '.junie/mcp/mcp.json',
    qwen: '.qwen/settings.json',
    'lm-studio': '.lmstudio/mcp.json',
  },
  add: (server, clients, command) => [
    binary,
    'add',
    server,
    '--yes',
    '--no-probe',
    '--no-host-cli',
    '--client',
    clients.join(),
    '--',
    ...command,
  ],
  addRemote: (client, url, header) => [binary, 'add', 'demo', url, '-H', header, '-y', '--no-probe', '-c', client],
};

export const addMcp: Tool = {
  name: 'add-mcp',
  files: {
    ...common,
    'claude-desktop': '.config/Claude/claude_desktop_config.json',
    'gemini-cli': '.gemini/settings.json',
    vscode: '.config/Code/User/mcp.json',
    'github-copilot-cli': '.copilot/mcp-config.json',
    antigravity: '.gemini/config/mcp_config.json',
    'cline-cli': '.cline/data/settings/cline_mcp_settings.json',
    'kilo-code': '.config/kilo/kilo.json',
    'kimi-code': '.kimi-code/mcp.json',
    'kiro-cli': '.kiro/settings/mcp.json',
    windsurf: '.codeium/windsurf/mcp_config.json',
    cline: '.config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json',
    'grok-build': '.grok/config.toml',
    fx: '.fx/mcp.json',
    mastracode: '.mastracode/mcp.json',
    mcporter: '.mcporter/mcporter.json',
    pi: '.pi/agent/mcp.json',
  },
  // It splits its command at every space; `--args` is its way to pass an argument whole.
  add: (server, clients, command) => [
    process.execPath,
    path.join(peers, 'add-mcp'),
    command.slice(0, 3).join(' '),
    '-n',
    server,
    '-g',
    '-y',
    ...command.slice(3).flatMap((arg) => ['--args', arg]),
    ...clients.flatMap((client) => ['-a', client]),
  ],
  addRemote: (client, url, header) => [...addMcp.add('demo', [client], [url]), '--header', header],
};

export const installMcp: Tool = {
  name: 'install-mcp',
  files: common,
  // It takes one client, and one command line, in which quotes are all that a user can try.
  add: (server, [client = ''], command) => [
    process.execPath,
    path.join(peers, 'install-mcp'),
    command.map((arg) => (arg.includes(' ') ? `"${arg}"` : arg)).join(' '),
    '--name',
    server,
    '-y',
    '--client',
    client,
  ],
  addRemote: (client, url, header) => [...installMcp.add('demo', [client], [url]), '--oauth=no', '--header', header],
};
