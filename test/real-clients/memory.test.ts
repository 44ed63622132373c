import { expect, test } from 'vitest';
import { agents, trustProject } from './support/clients.ts';
import { machine } from './support/machine.ts';
import { session } from './support/session.ts';

const server = 'memory';
const fact = 'The staging database listens on port 6543.';
const search = { server, tool: 'search', input: { query: 'staging database' } };
const store = { server, tool: 'store', input: { content: fact } };

// mcprig approves only the read-only tools, and none for Copilot. These flags stand for the user's yes.
const approveStore = {
  'claude-code': ['--allowedTools', `mcp__${server}__store`],
  codex: ['-c', `mcp_servers.${server}.tools.store.approval_mode="approve"`],
};
const approveSearch = { copilot: [`--allow-tool=${server}(search)`] };

async function withMemory(...installed) {
  const box = machine(...installed);
  await box.mcprig(['setup', 'builtin:memory']);
  for (const id of installed) await trustProject(box, id);
  return box;
}

test('what Claude Code stores, every client finds', async () => {
  const box = await withMemory(...agents);

  await session(box, 'claude-code', { call: store, flags: approveStore['claude-code'] });

  for (const id of agents) {
    const { result } = await session(box, id, { call: search, flags: approveSearch[id] });
    expect.soft(result, id).toContain('6543');
  }
});

test('what Codex stores from a subfolder, Claude Code finds in that project and in no other', async () => {
  const box = await withMemory('claude-code', 'codex');
  box.mkdir('project/src');

  await session(box, 'codex', { call: store, flags: approveStore.codex, cwd: 'project/src' });

  expect((await session(box, 'claude-code', { call: search })).result).toContain('6543');
  const elsewhere = await session(box, 'claude-code', { call: search, cwd: box.repo('other') });
  expect(elsewhere.result).toContain(box.at('other'));
  expect(elsewhere.result).not.toContain('6543');
});
