import { expect, test } from 'vitest';
import { agents, trustProject } from './support/clients.ts';
import { machine } from './support/machine.ts';
import { session } from './support/session.ts';
import { witness } from './support/witness.ts';

const ours = 'Search the notes before answering.';
const theirs = 'Always answer in French.';

function setUpRules(box, ...flags) {
  box.write('rules.md', `${ours}\n`);
  return box.setup({ mcpServers: { notes: witness(box).server() }, rules: 'rules.md' }, flags);
}

/** What the client sends to its model, which is the only place where a rule matters. */
async function createContext(box, id) {
  await trustProject(box, id);
  return (await session(box, id)).context;
}

// Where the user already keeps instructions. Codex's would hide a new AGENTS.md, and a new one would hide opencode's.
const ownFiles = {
  'claude-code': '.claude/CLAUDE.md',
  codex: '.codex/AGENTS.override.md',
  gemini: '.gemini/GEMINI.md',
  opencode: '.claude/CLAUDE.md',
  qwen: '.qwen/QWEN.md',
  copilot: '.copilot/copilot-instructions.md',
  cline: '.cline/rules/mine.md',
};

test.for(agents)("%s gives its model our user rules beside the user's own", async (id) => {
  const box = machine(id);
  box.write(ownFiles[id], `${theirs}\n`);

  await setUpRules(box, '--client', id);

  const context = await createContext(box, id);
  expect({ ours: context.includes(ours), theirs: context.includes(theirs) }).toEqual({ ours: true, theirs: true });
});

test.for(agents.filter((id) => id !== 'cline'))('%s gives its model our local rules', async (id) => {
  const box = machine(id);

  await setUpRules(box, '--scope', 'local');

  expect((await createContext(box, id)).includes(ours)).toBe(true);
});
