// What `doctor` and `list` say of servers outside the usual entries agrees with the client.
import { expect, test } from 'vitest';
import { trustProject } from './support/clients.ts';
import { connected } from './support/connected.ts';
import { machine } from './support/machine.ts';
import { visit } from './support/session.ts';
import { witness } from './support/witness.ts';

test("Claude Code starts a plugin's server, which is listed, and none from settings.json", async () => {
  const box = machine('claude-code');
  const notes = witness(box).server();
  const plugins = [{ name: 'kit', source: './kit' }];
  box.write('shop/.claude-plugin/marketplace.json', { name: 'shop', owner: { name: 'me' }, plugins });
  box.write('shop/kit/.claude-plugin/plugin.json', { name: 'kit', version: '1.0.0' });
  box.write('shop/kit/.mcp.json', { mcpServers: { notes } });
  await box.client('claude-code', ['plugin', 'marketplace', 'add', box.at('shop')]);
  await box.client('claude-code', ['plugin', 'install', 'kit@shop']);
  box.amend('.claude/settings.json', { mcpServers: { stray: notes } });
  await trustProject(box, 'claude-code');

  expect(await connected(box, 'claude-code')).toEqual(['plugin:kit:notes']);
  expect((await box.run('list --json')).json.servers).toMatchObject([{ name: 'plugin:kit:notes', state: 'ok' }]);
  expect((await box.run('doctor')).stdout).toMatch(/never reads.*stray/s);
});

test.for(['gemini', 'qwen'])('%s starts no server that mcp.allowed leaves out, and mcprig warns', async (id) => {
  const box = machine(id);
  box.write(`.${id}/settings.json`, { mcp: { allowed: ['other'] } });
  const [notes, other] = ['notes', 'other'].map((name) => witness(box, name));
  const { output } = await box.setup({ mcpServers: { notes: notes.server(), other: other.server() } });
  await trustProject(box, id);

  for (const server of [notes, other]) server.forget();
  await visit(box, id, { isDone: other.greeted });

  expect([notes.starts().length, other.greeted()]).toEqual([0, true]);
  expect(output.match(/"\w+" is blocked/g)).toEqual(['"notes" is blocked']);
});
