import fs from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { trustProject } from './support/clients.ts';
import { connected } from './support/connected.ts';
import { machine } from './support/machine.ts';
import { witness } from './support/witness.ts';

test.for(['codex', 'claude-code'])("%s gives a server with a pinned interpreter the user's whole PATH", async (id) => {
  const box = machine(id);
  const server = witness(box);
  const [script, ...args] = server.server().args;
  const nvm = box.at('.nvm/versions/node/v22.1.0/bin');
  box.write(`${nvm}/tool`, `#!/usr/bin/env own-node\nimport('${pathToFileURL(script)}');\n`, 0o755);
  fs.symlinkSync(process.execPath, `${nvm}/own-node`);

  await box.setup({ mcpServers: { pinned: { command: 'tool', args } } }, [], { env: { PATH: `${nvm}:${box.bin}` } });
  server.forget();
  await trustProject(box, id);

  const folders = [box.at('.local/bin'), box.bin];
  expect(await connected(box, id, { env: { PATH: folders.join(':') } })).toEqual(['pinned']);
  expect(server.starts()[0].env.PATH.split(':')).toEqual(expect.arrayContaining([nvm, ...folders]));
});
