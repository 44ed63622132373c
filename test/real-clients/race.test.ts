import { expect, test } from 'vitest';
import { connected } from './support/connected.ts';
import { machine } from './support/machine.ts';
import { witness } from './support/witness.ts';

const names = (prefix) => Array.from({ length: 6 }, (_, index) => `${prefix}${index}`);

test.for([
  ['by file edits', ['--no-host-cli']],
  ['through the CLI', []],
])('mcprig adding %s while `claude mcp add` runs loses nothing on either side', async ([, flags]) => {
  const box = machine('claude-code');
  const { command, args } = witness(box).server();
  // A long file keeps each writer longer between its read and its write.
  const projects = Object.fromEntries(
    Array.from({ length: 3000 }, (_, n) => [`/srv/${n}`, { allowedTools: ['Read'] }]),
  );
  box.write('.claude.json', { projects });

  let racing = true;
  const ours = Promise.all(
    names('ours').map((name) => box.mcprig(['add', name, '--no-probe', ...flags, '--', command, ...args])),
  ).finally(() => {
    racing = false;
  });
  // Claude Code starts faster than mcprig, so it goes on adding until mcprig is done.
  const added = [];
  const keepAdding = async (lane) => {
    for (let round = 0; racing; round++) {
      const name = `${lane}-${round}`;
      const result = await box.client('claude-code', ['mcp', 'add', '-s', 'user', name, '--', command, ...args]);
      expect(result).toMatchObject({ code: 0 });
      added.push(name);
    }
  };
  await Promise.all([ours, ...['left', 'middle', 'right'].map(keepAdding)]);

  expect(await connected(box, 'claude-code', { cwd: box.home })).toEqual([...names('ours'), ...added].sort());
  expect(Object.keys(box.json('.claude.json').projects)).toEqual(expect.arrayContaining(Object.keys(projects)));
});
