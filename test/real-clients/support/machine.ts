import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { root, sandbox } from '../../support/sandbox.ts';
import { rows } from './clients.ts';

if (Object.keys(os.networkInterfaces()).join() !== 'lo') {
  throw new Error('The real clients run only in a loopback-only network namespace. Run: npm run test:clients');
}

export const referenceServer = (name) =>
  path.join(root, 'node_modules', '@modelcontextprotocol', `server-${name}`, 'dist', 'index.js');
export const memoryManifest = { mcpServers: { memory: { command: 'node', args: [referenceServer('memory')] } } };

/** A sandbox with Node and the given real clients on its PATH, and a git repository at `project`. */
export function machine(...installed) {
  const box = sandbox();
  const tmp = path.join(box.base, 'tmp');
  fs.mkdirSync(tmp);
  const links = [['node', process.execPath], ['bash', '/bin/bash'], ...installed.map((id) => rows[id].program)];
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

    /** Sets top-level keys in a JSON file, which need not exist. */
    amend: (file, keys) => box.write(file, { ...(box.exists(file) && box.json(file)), ...keys }),
    clientEnv: Object.assign({ NO_COLOR: '1', TMPDIR: tmp }, ...installed.map((id) => rows[id].env)),

    /** Runs a real client, by default in the project. */
    client(id, args, { cwd = project, env = {} } = {}) {
      const { child, done } = box.start(rows[id].program[0], args, { cwd, env: { ...this.clientEnv, ...env } });
      onTestFinished(() => void child.kill());
      return done;
    },
  };
}
