import { expect, test } from 'vitest';
import { pathContext } from '../../src/clients/paths.ts';
import { clientById } from '../../src/clients/registry.ts';

const homes = { linux: '/home/me', darwin: '/Users/me', win32: 'C:\\Users\\me' };
const store = 'C:\\Users\\me\\AppData\\Local\\Packages\\AnthropicPBC.Claude_fnn82j28hfe8t';

test.each([
  ['claude-code', 'linux', {}, [], '/home/me/.claude.json'],
  ['claude-code', 'linux', { CLAUDE_CONFIG_DIR: '/c', XDG_CONFIG_HOME: '/x' }, [], '/c/.claude.json'],
  [
    'claude-code',
    'linux',
    { CLAUDE_CONFIG_DIR: ' ' },
    ['/home/me/.claude/.config.json'],
    '/home/me/.claude/.config.json',
  ],
  ['claude-code', 'win32', {}, [], 'C:\\Users\\me\\.claude.json'],
  ['claude-desktop', 'darwin', {}, [], '/Users/me/Library/Application Support/Claude/claude_desktop_config.json'],
  ['claude-desktop', 'linux', { XDG_CONFIG_HOME: '/x' }, [], '/x/Claude/claude_desktop_config.json'],
  ['claude-desktop', 'win32', { AppData: 'D:\\Roaming' }, [], 'D:\\Roaming\\Claude\\claude_desktop_config.json'],
  ['claude-desktop', 'win32', {}, [store], `${store}\\LocalCache\\Roaming\\Claude\\claude_desktop_config.json`],
  ['codex', 'linux', { CODEX_HOME: '~/work' }, [], '/home/me/work/config.toml'],
  ['gemini', 'linux', { GEMINI_CLI_HOME: '/g' }, [], '/g/.gemini/settings.json'],
  ['qwen', 'linux', { QWEN_HOME: '/q' }, [], '/q/settings.json'],
  [
    'opencode',
    'darwin',
    {},
    ['/Users/me/.config/opencode/opencode.jsonc'],
    '/Users/me/.config/opencode/opencode.jsonc',
  ],
  ['vscode', 'darwin', {}, [], '/Users/me/Library/Application Support/Code/User/mcp.json'],
  ['vscode', 'win32', { VSCODE_PORTABLE: 'E:\\code' }, [], 'E:\\code\\user-data\\User\\mcp.json'],
  ['zed', 'darwin', { XDG_CONFIG_HOME: '/x' }, [], '/Users/me/.config/zed/settings.json'],
  ['zed', 'win32', {}, [], 'C:\\Users\\me\\AppData\\Roaming\\Zed\\settings.json'],
  ['goose', 'win32', {}, [], 'C:\\Users\\me\\AppData\\Roaming\\Block\\goose\\config\\config.yaml'],
  ['cline', 'linux', { CLINE_DIR: '/a', CLINE_DATA_DIR: '/b' }, [], '/b/settings/cline_mcp_settings.json'],
  ['crush', 'win32', {}, [], 'C:\\Users\\me\\.config\\crush\\crush.json'],
  ['lm-studio', 'linux', {}, ['/home/me/.cache/lm-studio'], '/home/me/.cache/lm-studio/mcp.json'],
])('%s on %s with %j and %j reads %s', (id, platform, env, present, file) => {
  const disk = { exists: (path) => present.includes(path), firstLine: () => '' };
  expect(
    clientById(id).files.user(pathContext({ platform, env, home: homes[platform], cwd: homes[platform] }, disk)),
  ).toBe(file);
});
