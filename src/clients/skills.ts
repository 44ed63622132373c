import type { Scope } from '../manifest/schema.ts';
import type { Client } from './client.ts';
import type { PathContext } from './paths.ts';

type Folders = [user: (at: PathContext) => string[], project: string[]];

const inHome =
  (...names: string[]) =>
  (at: PathContext): string[] =>
    names.map((name) => at.home(name));
const own = (name: string, ...others: string[]): Folders => [inHome(name, ...others), [name, ...others]];
const inConfig = (name: string, project: string[]): Folders => [(at) => [at.xdg(name)], project];
const editor: Folders = [inHome('.agents', '.copilot', '.claude'), ['.agents', '.github', '.claude']];

/** By client id: the folders whose `skills/` it reads, for the user and in a project. */
const folders: Record<string, Folders> = {
  'claude-code': [(at) => [at.moved('CLAUDE_CONFIG_DIR', '.claude')], ['.claude']],
  codex: [(at) => [at.home('.agents'), at.moved('CODEX_HOME', '.codex')], ['.agents', '.codex']],
  gemini: [(at) => ['.agents', '.gemini'].map((name) => at.moved('GEMINI_CLI_HOME', '', name)), ['.agents', '.gemini']],
  copilot: [(at) => [at.home('.agents'), at.moved('COPILOT_HOME', '.copilot')], ['.agents', '.github', '.claude']],
  cursor: own('.agents', '.cursor', '.claude', '.codex'),
  ...{ vscode: editor, 'vscode-insiders': editor, vscodium: editor },
  ...{ cline: own('.agents'), zed: own('.agents'), warp: own('.agents'), kimi: own('.agents', '.kimi-code') },
  opencode: [(at) => [at.home('.agents'), at.xdg('opencode')], ['.agents']],
  droid: own('.agents', '.factory'),
  kilo: own('.agents', '.claude', '.kilo'),
  antigravity: [inHome('.gemini/antigravity'), ['.agents']],
  windsurf: [inHome('.codeium/windsurf'), ['.windsurf']],
  continue: [inHome('.continue'), ['.continue', '.claude']],
  ...{
    qwen: own('.qwen'),
    kiro: own('.kiro'),
    roo: own('.roo'),
    junie: own('.junie'),
    augment: own('.augment'),
    vibe: own('.vibe'),
  },
  ...{
    amp: inConfig('agents', ['.agents']),
    goose: inConfig('goose', ['.goose']),
    devin: inConfig('devin', ['.devin']),
  },
  crush: [(at) => [at.xdg('agents'), at.xdg('crush')], []],
};

/** The folders in which a client looks for skills, the most widely read first. */
export function skillFolders({ id }: Client, scope: Scope, at: PathContext): string[] {
  const [user, project] = folders[id] ?? [() => [], []];
  return (scope === 'user' ? user(at) : project.map((name) => at.root(name))).map((folder) =>
    at.join(folder, 'skills'),
  );
}
