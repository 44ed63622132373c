import type { Client } from './client.ts';
import { copilotRules } from './copilot.ts';
import type { Dialect } from './dialect.ts';
import { expansions } from './expansion.ts';
import { typedRemote, untypedRemote } from './parts.ts';
import type { PathContext } from './paths.ts';

const editor: Dialect = {
  expansion: expansions.editor,
  stdioType: 'stdio',
  envFileKey: 'envFile',
};

export const cursor: Client = {
  id: 'cursor',
  name: 'Cursor',
  evidence: 'docs',
  desktop: true,
  detect: { commands: ['cursor', 'cursor-agent'] },
  files: { user: (at) => at.home('.cursor/mcp.json'), project: (at) => at.root('.cursor/mcp.json') },
  dialect: { ...editor, ...untypedRemote, login: { clientId: ['auth', 'CLIENT_ID'], scopes: ['auth', 'scopes'] } },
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
    alsoRuns: { client: 'claude-code', scopes: ['user', 'local', 'project'] },
  },
  rules: {
    files: { project: (at) => at.root('.cursor/rules') },
    own: { suffix: '.mdc', frontMatter: 'alwaysApply: true' },
  },
};

function userFolder(at: PathContext, product: string): string {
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
    dialect: {
      ...editor,
      ...typedRemote,
      cwdKey: 'cwd',
      addsKeys: ['gallery', 'version'],
      otherKeys: ['dev', 'sandboxEnabled', 'sandbox'],
    },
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
