import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import which from 'which';
import packageJson from '../../package.json';
import { binary, root, sandbox } from '../support/sandbox.ts';

/** A sandbox with the system's own Node and npm, not the pinned Node, and a global folder of its own. */
export function npmMachine(env = {}) {
  const box = sandbox({ npm_config_update_notifier: 'false', npm_config_audit: 'false', ...env });
  for (const name of ['node', 'npm', 'npx']) {
    const system = which.sync(name, { all: true }).find((file) => !file.includes(path.join('node_modules', '.bin')));
    fs.symlinkSync(system, path.join(box.bin, name));
  }
  box.env.npm_config_prefix = box.at('global');
  box.env.PATH += `:${box.at('global/bin')}`;
  return { ...box, sh: (line, options?) => box.start('sh', ['-c', line], options).done };
}

export const tarball = `./mcprig-${packageJson.version}.tgz`;

let packed: Buffer;

/** The same, offline, with the packed build in its home folder. */
export async function withTarball() {
  const box = npmMachine({ npm_config_offline: 'true' });
  if (packed) {
    box.write(tarball, packed);
    return box;
  }
  // Without `prepare`, which would build again.
  box.write('source/package.json', { ...packageJson, scripts: {} });
  for (const file of packageJson.files) fs.cpSync(path.join(root, file), box.at(`source/${file}`));
  expect((await box.sh('npm pack ./source')).code).toBe(0);
  fs.rmSync(box.at('source'), { recursive: true });
  packed = fs.readFileSync(box.at(tarball));
  return box;
}

/** Sets up a server that needs a secret, so that its entry has to name this mcprig. Returns that entry. */
export async function expectSetUp(box, command) {
  box.mkdir('.cursor');
  box.write('mcprig.json', {
    mcpServers: { notes: { command: binary, args: ['memory', 'serve'], secrets: ['TOKEN'] } },
  });
  const result = await box.sh(`${command} setup mcprig.json --yes`, { env: { TOKEN: 'a-secret-value' } });
  expect(result.code, result.output).toBe(0);
  const entry = box.json('.cursor/mcp.json').mcpServers.notes;
  expect(entry.args).toContain('run');
  return entry;
}
