import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { root, sandbox } from '../../support/sandbox.ts';

if (Object.keys(os.networkInterfaces()).join() !== 'lo') {
  throw new Error('The real clients run only in a loopback-only network namespace. Run: npm run test:clients');
}

const modules = path.join(import.meta.dirname, '..', 'node_modules');
const platform = `linux-${process.arch}`;

/** For each client, its command and the installed file behind it. */
export const programs = {
  'claude-code': ['claude', path.join(modules, `@anthropic-ai/claude-code-${platform}/claude`)],
  codex: ['codex', path.join(modules, '.bin/codex')],
  gemini: ['gemini', path.join(modules, '.bin/gemini')],
  opencode: ['opencode', path.join(modules, `opencode-${platform}/bin/opencode`)],
  qwen: ['qwen', path.join(modules, '.bin/qwen')],
  copilot: ['copilot', path.join(modules, `@github/copilot-${platform}/copilot`)],
  cline: ['cline', path.join(modules, `@cline/cli-${platform}/bin/cline`)],
};
export const clients = Object.keys(programs);

export const referenceServer = (name) =>
  path.join(root, 'node_modules', '@modelcontextprotocol', `server-${name}`, 'dist', 'index.js');
export const memoryManifest = { mcpServers: { memory: { command: 'node', args: [referenceServer('memory')] } } };

const clientEnv = {
  NO_COLOR: '1',
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  OPENCODE_DISABLE_MODELS_FETCH: '1',
  COPILOT_OFFLINE: 'true',
  // Copilot unpacks 235 MB of itself on its first start; once is enough.
  COPILOT_PKG_CACHE_HOME: path.join(modules, '.cache', 'copilot'),
  // Otherwise Cline leaves a daemon running.
  CLINE_SESSION_BACKEND_MODE: 'local',
  CLINE_NO_AUTO_UPDATE: '1',
};

/** A sandbox with Node and the given real clients on its PATH, and a git repository at `project`. */
export function machine(...installed) {
  const box = sandbox();
  const tmp = path.join(box.base, 'tmp');
  fs.mkdirSync(tmp);
  const links = [['node', process.execPath], ['bash', '/bin/bash'], ...installed.map((id) => programs[id])];
  for (const [name, target] of links) fs.symlinkSync(target, path.join(box.bin, name));
  const project = box.repo('project');

  /** Runs the built binary, in the project, and fails the test unless that succeeds. */
  const mcprig = async (args, options = {}) => {
    const result = await box.run(args.toSpliced(1, 0, '--yes'), { cwd: project, ...options });
    if (result.code !== 0) throw new Error(`mcprig ${args[0]} exited with ${result.code}:\n${result.output}`);
    return result;
  };

  return {
    ...box,
    mcprig,
    setup: (manifest, flags = [], options = {}) =>
      mcprig(['setup', box.write('manifest.json', manifest), ...flags], options),
    project,
    clientEnv: { ...clientEnv, TMPDIR: tmp },

    /** Runs a real client, by default in the project. */
    client(id, args, { cwd = project, env = {} } = {}) {
      const { child, done } = box.start(programs[id][0], args, { cwd, env: { ...this.clientEnv, ...env } });
      onTestFinished(() => void child.kill());
      return done;
    },
  };
}
