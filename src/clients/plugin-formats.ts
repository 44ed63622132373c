import type { Json, JsonMap } from '../formats/value.ts';
import { compact, isMap } from '../formats/value.ts';
import type { Input } from '../manifest/schema.ts';
import { claudeCode } from './claude.ts';
import type { Client } from './client.ts';
import { codex } from './codex.ts';
import { gemini, qwen } from './gemini.ts';
import { codeBuddy } from './terminal-tools.ts';

/** The layout of one client's plugins. Paths are relative to the plugin's folder. */
export interface PluginFormat {
  client: Client;
  manifest: string;
  /** Paths that identify a folder as a plugin even if it has no manifest. */
  markers?: string[];
  /** The file with its servers, besides those in the manifest. */
  servers?: string;
  /** The clients that pass hooks the same input, and so can run this plugin's hooks. */
  hooksFor: Client[];
  /** Converts a hook's timeout to seconds. */
  hookSeconds: (timeout: number) => number;
  /** Plugin folders that are copied into the client's folder of the same name, with their file extension. */
  parts: Record<string, { ending: string; isNamespaced?: true }>;
  /** Maps the plugin's variables to mcprig manifest variables. */
  variables: Record<string, string>;
  /** The values that it asks the user for. */
  options: (manifest: JsonMap) => PluginOption[];
  /** The file with its instructions for the model. */
  context?: (manifest: JsonMap) => Json;
  /** Plugin features that mcprig does not support, as manifest keys or as paths. */
  others: string[];
}

export interface PluginOption {
  name: string;
  input: Input;
  /** How the plugin's texts refer to it, and the variable in which its programs get it. */
  reference: string;
  variable: string;
  /** Each of its servers gets that variable. */
  isForServers?: true;
}

const claudeVariables = { CLAUDE_PLUGIN_ROOT: '${manifestDir}', CLAUDE_PLUGIN_DATA: '${dataDir}' };

const claudePlugin: PluginFormat = {
  client: claudeCode,
  manifest: '.claude-plugin/plugin.json',
  markers: ['hooks/hooks.json', 'commands', 'agents'],
  servers: '.mcp.json',
  hooksFor: [claudeCode, codex, qwen, codeBuddy],
  hookSeconds: Number,
  parts: { commands: { ending: '.md', isNamespaced: true }, agents: { ending: '.md' } },
  variables: { ...claudeVariables, CLAUDE_PROJECT_DIR: '${workspaceFolder}' },
  options: ({ userConfig }) =>
    Object.entries(isMap(userConfig) ? userConfig : {}).map(([name, option]) => {
      const { description, title, sensitive, required, default: initial } = isMap(option) ? option : ({} as JsonMap);
      const input = compact({
        description: description ?? title,
        secret: sensitive || undefined,
        required: required === true ? undefined : false,
        default: initial?.toString(),
      });
      return { name, input, reference: `user_config.${name}`, variable: `CLAUDE_PLUGIN_OPTION_${name.toUpperCase()}` };
    }),
  others: ['lspServers', 'outputStyles', 'dependencies', '.lsp.json', 'output-styles', 'monitors'],
};

export const pluginFormats: [PluginFormat, ...PluginFormat[]] = [
  claudePlugin,
  {
    ...claudePlugin,
    client: codex,
    manifest: '.codex-plugin/plugin.json',
    markers: undefined,
    parts: {},
    variables: { ...claudeVariables, PLUGIN_ROOT: '${manifestDir}', PLUGIN_DATA: '${dataDir}' },
    others: ['apps'],
  },
  {
    client: gemini,
    manifest: 'gemini-extension.json',
    hooksFor: [gemini],
    hookSeconds: (milliseconds) => milliseconds / 1000,
    parts: { commands: { ending: '.toml' }, agents: { ending: '.md' } },
    variables: { extensionPath: '${manifestDir}', workspacePath: '${workspaceFolder}', '/': '/', pathSeparator: '/' },
    options: ({ settings }) =>
      [settings]
        .flat()
        .filter(isMap)
        .map(({ envVar, name, description, sensitive }) => ({
          name: String(envVar),
          input: compact({ description: description ?? name, secret: sensitive || undefined, required: false }),
          reference: String(envVar),
          variable: String(envVar),
          isForServers: true,
        })),
    context: ({ contextFileName }) => contextFileName ?? 'GEMINI.md',
    others: ['excludeTools', 'themes', 'policies'],
  },
];

export const marketplaceFiles: string[] = ['.claude-plugin/marketplace.json', '.agents/plugins/marketplace.json'];

/** The variables that a plugin's Markdown uses to refer to the plugin's own folders. */
export const variablesInMarkdown: Record<string, string> = claudeVariables;
