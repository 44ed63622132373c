import fs from 'node:fs';
import { expect, test } from 'vitest';
import { agents, trustProject } from './support/clients.ts';
import { connected } from './support/connected.ts';
import { machine } from './support/machine.ts';
import { witness } from './support/witness.ts';

// Cline has no project file.
const withProjectFiles = agents.filter((id) => id !== 'cline');

test.for(withProjectFiles)('%s connects at local scope in that project only, and git sees no change', async (id) => {
  const box = machine(id);

  await box.setup({ mcpServers: { notes: witness(box).server() } }, ['--scope', 'local']);
  expect(box.git('project', 'status', '--porcelain')).toBe('');

  await trustProject(box, id);
  expect(await connected(box, id)).toEqual(['notes']);
  expect(await connected(box, id, { cwd: box.repo('other') })).toEqual([]);
});

test('Claude Code finds a local server from a subfolder and from a linked worktree', async () => {
  const box = machine('claude-code');
  box.mkdir('project/src');
  box.git('project', 'commit', '--allow-empty', '-m', 'First');
  box.git('project', 'worktree', 'add', '../linked');

  await box.setup({ mcpServers: { notes: witness(box).server() } }, ['--scope', 'local'], { cwd: 'linked' });
  await trustProject(box, 'claude-code');

  for (const cwd of ['project/src', 'linked']) expect(await connected(box, 'claude-code', { cwd })).toEqual(['notes']);
});

test.for(withProjectFiles)('%s connects at project scope in a clone on a machine without mcprig', async (id) => {
  const author = machine();
  const manifest = { scope: 'project', clients: [id], mcpServers: { notes: { command: 'notes-server' } } };
  await author.mcprig(['setup', author.write('project/mcprig.json', manifest), '--no-probe']);
  author.git('project', 'add', '.');
  author.git('project', 'commit', '-m', 'Share the server');

  const colleague = machine(id);
  colleague.git('project', 'pull', author.project);
  fs.rmSync(author.home, { recursive: true });
  const { command, args } = witness(colleague).server();
  colleague.write(`${colleague.bin}/notes-server`, `#!/bin/sh\nexec ${command} '${args.join("' '")}'\n`, 0o755);
  await trustProject(colleague, id);

  expect(await connected(colleague, id)).toEqual(['notes']);
});
