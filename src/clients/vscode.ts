import { valueAt } from '../formats/value.ts';
import type { ByScope, Client, Hooks } from './client.ts';
import { copilot, copilotRules } from './copilot.ts';
import type { Dialect } from './dialect.ts';
import { expansions } from './expansion.ts';
import { cursorLogs } from './logs.ts';
import { sameFolders, typedRemote, untypedRemote } from './parts.ts';
import type { PathContext } from './paths.ts';
import { usualToolRules } from './tool-rules.ts';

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
  loadsShellPath: true,
  detect: { commands: ['cursor', 'cursor-agent'] },
  tools: { ...usualToolRules, nameFor: (server, tool) => server + tool, maxName: 59 },
  logs: cursorLogs,
  files: { user: (at) => at.home('.cursor/mcp.json'), project: (at) => at.root('.cursor/mcp.json') },
  dialect: {
    ...editor,
    ...untypedRemote,
    splitsCommand: true,
    login: { clientId: ['auth', 'CLIENT_ID'], scopes: ['auth', 'scopes'] },
  },
  hooks: {
    toolNames: {
      names: {
        Bash: ['Shell'],
        Read: ['Read'],
        Write: ['Write'],
        Edit: ['Write'],
        MultiEdit: ['Write'],
        Grep: ['Grep'],
      },
    },
    files: { user: (at) => at.home('.cursor/hooks.json'), project: (at) => at.root('.cursor/hooks.json') },
    events: {
      'session-start': 'sessionStart',
      'session-end': 'sessionEnd',
      'prompt-submit': 'beforeSubmitPrompt',
      'pre-tool': 'preToolUse',
      'post-tool': 'postToolUse',
      'pre-compact': 'preCompact',
      stop: 'stop',
      'subagent-stop': 'subagentStop',
    },
    grouped: false,
    handler: ({ command, timeout }) => ({ command, timeout }),
    scaffold: { version: 1 },
    alsoRuns: {
      client: 'claude-code',
      scopes: ['user', 'local', 'project'],
      needs: 'the setting "Include third-party Plugins, Skills, and other configs"',
    },
  },
  rules: {
    files: { project: (at) => at.root('.cursor/rules') },
    own: { suffix: '.mdc', frontMatter: 'alwaysApply: true' },
  },
  skills: sameFolders('.agents', '.cursor', '.claude', '.codex'),
};

/** The names by which one build is known. */
interface Build {
  product: string;
  command: string;
  /** The build's folder in the remote home folder, under SSH, WSL or a container. */
  server: string;
  flatpak: string;
}

const builds = {
  stable: { product: 'Code', command: 'code', server: '.vscode-server', flatpak: 'com.visualstudio.code' },
  insiders: {
    product: 'Code - Insiders',
    command: 'code-insiders',
    server: '.vscode-server-insiders',
    flatpak: 'com.visualstudio.code.insiders',
  },
  codium: { product: 'VSCodium', command: 'codium', server: '.vscodium-server', flatpak: 'com.vscodium.codium' },
} satisfies Record<string, Build>;

/** The folders that may hold a build's `User` folder, the desktop's first. */
function dataFolders(at: PathContext, { product, server, flatpak }: Build): string[] {
  const portable = at.env('VSCODE_PORTABLE');
  if (portable) return [at.join(portable, 'user-data')];
  const desktop = at.join(at.env('VSCODE_APPDATA') ?? at.app(), product);
  return [desktop, at.flatpak(flatpak, product), at.home(server, 'data')];
}

/** Where the Flatpak and remote installations keep their extensions' data. */
export function otherStorageFolders(at: PathContext): string[] {
  return Object.values(builds).flatMap(({ product, server, flatpak }) => [
    at.flatpak(flatpak, product, 'User/globalStorage'),
    at.home(server, 'data/User/globalStorage'),
  ]);
}

/** The default profile's file, and that of each profile that does not share it. */
function profileFiles(at: PathContext, folder: string): string[] {
  const profiles = [at.peek(at.join(folder, 'User/globalStorage/storage.json'), ['userDataProfiles'])].flat();
  const own = profiles.flatMap((profile) => {
    const location = valueAt(profile, ['location']);
    const isOwn =
      typeof location === 'string' && /^[\w-]+$/.test(location) && !valueAt(profile, ['useDefaultFlags', 'mcp']);
    return isOwn ? [at.join(folder, 'User/profiles', location)] : [];
  });
  return [at.join(folder, 'User'), ...own.filter(at.exists)].map((each) => at.join(each, 'mcp.json'));
}

const sharedHooks = copilot.hooks as Hooks;

function vscodeBuild(id: string, name: string, build: Build): Client {
  const foldersOf = (at: PathContext): string[] => dataFolders(at, build);
  const files: ByScope = {
    user: (at) => at.join(at.pick(foldersOf(at)), 'User/mcp.json'),
    project: (at) => at.root('.vscode/mcp.json'),
  };
  return {
    id,
    name,
    evidence: build === builds.stable ? 'run' : 'reports',
    desktop: true,
    loadsShellPath: true,
    appendsPath: true,
    triesSse: true,
    tools: { dropsTool: ['no-items', 'required-flag', 'boolean-bound', 'unknown-type'], maxTools: 128 },
    logs: 'To see server errors, open the Output panel and select "MCP: NAME".',
    startsIn: (at) => at.home(),
    // A portable folder does not say which build it belongs to, so assume the stable one.
    detect: {
      commands: [build.command],
      paths: (at) => (at.env('VSCODE_PORTABLE') && build !== builds.stable ? [] : foldersOf(at)),
    },
    files,
    neverReads: files,
    alsoWrites: (at) =>
      foldersOf(at)
        .filter(at.exists)
        .flatMap((folder) => profileFiles(at, folder)),
    containers: [['servers']],
    dialect: {
      ...editor,
      ...typedRemote,
      savesSseAsHttp: true,
      expandsTilde: true,
      cwdKey: 'cwd',
      addsKeys: ['gallery', 'version'],
      otherKeys: ['dev', 'sandboxEnabled', 'sandbox'],
      sandboxKeys: ['sandboxEnabled', 'sandbox'],
    },
    advice: `${name} reloads the file, and asks you to trust a new server.`,
    rules: copilotRules,
    // VS Code reads Copilot CLI's hook files in the same format, so the two clients share each hook.
    hooks: {
      ...sharedHooks,
      events: { ...sharedHooks.events, 'session-end': undefined },
      alsoRuns: undefined,
      ignoresMatchers: true,
    },
    settings: {
      user: (at) => at.join(at.pick(foldersOf(at)), 'User/settings.json'),
      project: (at) => at.root('.vscode/settings.json'),
    },
    skills: {
      user: (at) => ['.agents', '.copilot', '.claude'].map((name) => at.home(name)),
      project: ['.agents', '.github', '.claude'],
    },
  };
}

export const vscode: Client = vscodeBuild('vscode', 'VS Code', builds.stable);
export const vscodeInsiders: Client = vscodeBuild('vscode-insiders', 'VS Code Insiders', builds.insiders);
export const vscodium: Client = vscodeBuild('vscodium', 'VSCodium', builds.codium);
