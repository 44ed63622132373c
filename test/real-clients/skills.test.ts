import { expect, test } from 'vitest';
import { trustProject } from './support/clients.ts';
import { machine } from './support/machine.ts';
import { session } from './support/session.ts';

const description = 'Finds the notes about walruses.';
const cases = ['claude-code', 'codex', 'gemini'].flatMap((id) => ['user', 'local'].map((scope) => [id, scope]));

test.for(cases)('%s lists our %s skill to its model', async ([id, scope]) => {
  const box = machine(id);
  box.write('notes/SKILL.md', `---\nname: notes\ndescription: ${description}\n---\n\nSearch first.\n`);

  await box.setup({ name: 'kit', skills: ['notes'] }, ['--client', id, '--scope', scope]);

  await trustProject(box, id);
  expect((await session(box, id)).context.includes(description)).toBe(true);
});
