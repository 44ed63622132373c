// A pinned interpreter is added to the PATH that the client gives; it does not replace that PATH.
import { expect, test } from 'vitest';
import { machine } from '../support/machine.ts';
import { app } from '../support/sandbox.ts';

const nvm = '.nvm/versions/node/v22.1.0/bin';
const files = { '.cursor/mcp.json': 'mcpServers', [app('Code/User/mcp.json')]: 'servers' };

test.each([
  ['add', 'add s --yes -- tool', {}],
  ['migrate', 'migrate apply --yes', { s: { type: 'stdio', command: 'tool' } }],
])("a server that %s pins under nvm keeps every folder of the client's PATH", async (_, args, servers) => {
  const box = machine([]);
  box.link(process.execPath, `${nvm}/own-node`);
  box.program(`${nvm}/tool`, '/usr/bin/env own-node');
  for (const [file, key] of Object.entries(files)) box.write(file, { [key]: servers });
  await box.expect(0, args, { env: { PATH: `${box.at(nvm)}:${box.bin}` } });

  const clientPath = [box.at('.local/bin'), '/usr/bin', '/bin'];
  for (const [file, key] of Object.entries(files)) {
    const entry = box.json(file)[key].s;
    const { env } = await box.launch({ ...entry, env: { PATH: clientPath.join(':'), ...entry.env } });
    expect(env.PATH.split(':')).toEqual([box.at(nvm), ...clientPath]);
    expect(entry.args.slice(0, 3)).toEqual(['run', '--path', box.at(nvm)]);
  }
  await box.expect(0, 'migrate status');
  await box.expect(0, 'doctor --probe-mcp');
});
