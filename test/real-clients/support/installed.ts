// Where the real clients are installed, and at which versions. docs/clients.md is made from `testedVersions`.
import { readFileSync } from 'node:fs';
import path from 'node:path';

const suite = path.join(import.meta.dirname, '..');
export const modules = path.join(suite, 'node_modules');
/** Filled by `.ci/tools`. */
export const tools = path.join(suite, '../../.cache/tools');

const read = (file: string): string => readFileSync(path.join(suite, file), 'utf8');
const pins = (file: string): Record<string, string> =>
  Object.fromEntries(
    read(`pins/${file}`)
      .split('\n')
      .map((line) => line.split(/==?/)),
  );
const npm: Record<string, string> = JSON.parse(read('package.json')).dependencies;
const conda = pins('conda.txt');

/** By client id. */
export const testedVersions: Record<string, string | undefined> = {
  'claude-code': npm['@anthropic-ai/claude-code'],
  codex: npm['@openai/codex'],
  gemini: npm['@google/gemini-cli'],
  opencode: npm['opencode-ai'],
  qwen: npm['@qwen-code/qwen-code'],
  copilot: npm['@github/copilot'],
  cline: npm.cline,
  droid: npm['@factory/cli-linux-x64'],
  kilo: npm['@kilocode/cli-linux-x64'],
  kimi: npm['@moonshot-ai/kimi-code'],
  crush: conda.crush,
  continue: npm['@continuedev/cli'],
  augment: npm['@augmentcode/auggie'],
  qoder: npm['@qoder-ai/qodercli'],
  openclaw: npm.openclaw,
  mcporter: npm.mcporter,
  vibe: pins('vibe.txt')['mistral-vibe'],
  zed: conda.zed,
  vscode: `code-server ${conda['code-server']}`,
};
