import { expect, test } from 'vitest';
import { trustProject } from './support/clients.ts';
import { machine } from './support/machine.ts';
import { session } from './support/session.ts';
import { witness } from './support/witness.ts';

test.for(['claude-code', 'codex', 'gemini', 'qwen'])('%s runs an allowed tool unasked, and no other', async (id) => {
  const box = machine(id);
  const notes = witness(box);
  await box.setup({ mcpServers: { notes: notes.server() }, allowTools: { notes: ['look_up'] } });
  await trustProject(box, id);

  for (const tool of ['look_up', 'wipe_out']) await session(box, id, { call: { server: 'notes', tool } });

  expect(notes.calls()).toEqual(['look_up']);
});

test('codex runs any tool unasked when all are allowed', async () => {
  const box = machine('codex');
  const notes = witness(box);
  await box.setup({ mcpServers: { notes: notes.server() }, allowTools: { notes: ['*'] } });

  await session(box, 'codex', { call: { server: 'notes', tool: 'wipe_out' } });

  expect(notes.calls()).toEqual(['wipe_out']);
});
