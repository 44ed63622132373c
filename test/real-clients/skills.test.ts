import { expect, test } from 'vitest';
import { trustProject } from './support/clients.ts';
import { machine } from './support/machine.ts';
import { session } from './support/session.ts';

const name = 'walrus-notes';
const cases = ['claude-code', 'codex', 'gemini'].flatMap((id) => ['user', 'local'].map((scope) => [id, scope]));

test.for(cases)('%s lists our %s skill to its model', async ([id, scope]) => {
  const box = machine(id);
  box.write(`${name}/SKILL.md`, `---\nname: ${name}\ndescription: Finds notes.\n---\n\nSearch first.\n`);

  await box.setup({ name: 'kit', skills: [name] }, ['--client', id, '--scope', scope]);

  await trustProject(box, id);
  expect((await session(box, id)).context.includes(name)).toBe(true);
});
