import { expect, test } from 'vitest';
import { connected } from './support/connected.ts';
import { machine, memoryManifest } from './support/machine.ts';
import { visit } from './support/session.ts';
import { witness } from './support/witness.ts';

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

test.for([
  ['qoder', 'QODER_CONFIG_DIR', 'moved'],
  ['openclaw', 'OPENCLAW_STATE_DIR', 'moved'],
  ['mcporter', 'XDG_CONFIG_HOME', 'moved'],
  ['mcporter', 'MCPORTER_CONFIG', 'moved/servers.json'],
])('%s starts a server when %s moves its file', async ([id, variable, place]) => {
  const box = machine(id);
  const notes = witness(box);
  box.env[variable] = box.at(place);

  await box.setup({ mcpServers: { notes: notes.server() } });
  await visit(box, id, { isDone: notes.greeted });

  expect(notes.greeted()).toBe(true);
});
