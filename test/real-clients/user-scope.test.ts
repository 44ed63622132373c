import { expect, test } from 'vitest';
import { connected } from './support/connected.ts';
import { clients, machine, memoryManifest } from './support/machine.ts';
import { trustProject } from './support/trust.ts';

async function everyAnswer(box) {
  const answers = {};
  for (const id of clients) answers[id] = await connected(box, id);
  return answers;
}
const fromAll = (answer) => Object.fromEntries(clients.map((id) => [id, answer]));

test('one setup connects all seven clients to server-memory, and one remove disconnects them', async () => {
  const box = machine(...clients);
  for (const id of clients) await trustProject(box, id);

  await box.setup(memoryManifest);
  expect(await everyAnswer(box)).toEqual(fromAll(['memory']));

  // The clients have by now rewritten their own files, which must not look like drift.
  expect(await box.run('setup --check manifest.json')).toMatchObject({ code: 0 });

  await box.mcprig(['remove', 'memory']);
  expect(await everyAnswer(box)).toEqual(fromAll([]));
});

test.for([
  ['claude-code', 'CLAUDE_CONFIG_DIR'],
  ['codex', 'CODEX_HOME'],
  ['gemini', 'GEMINI_CLI_HOME'],
  ['opencode', 'XDG_CONFIG_HOME'],
  ['qwen', 'QWEN_HOME'],
  ['copilot', 'COPILOT_HOME'],
  ['cline', 'CLINE_DIR'],
])('%s connects when %s moves its files', async ([id, variable]) => {
  const box = machine(id);
  box.mkdir('moved');
  box.env[variable] = box.at('moved');
  box.write('moved/.gemini/trustedFolders.json', { [box.home]: 'TRUST_FOLDER' });

  await box.setup(memoryManifest);

  // Claude Code needs no trust in the home folder.
  expect(await connected(box, id, { cwd: box.home })).toEqual(['memory']);
});
