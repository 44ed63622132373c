// The other files believe what these oracles say, so here they face configs that mcprig had no hand in.
import { expect, test } from 'vitest';
import { connected } from './support/connected.ts';
import { clients, machine } from './support/machine.ts';
import { trustProject } from './support/trust.ts';
import { witness } from './support/witness.ts';

const mcpServers = (good, dead) => ({ mcpServers: { good, dead } });
const table = (name, { command, args }) =>
  `[mcp_servers.${name}]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}\n`;
const local = ({ command, args }) => ({ type: 'local', command: [command, ...args] });

const configs = {
  'claude-code': ['.claude.json', mcpServers],
  codex: ['.codex/config.toml', (good, dead) => table('good', good) + table('dead', dead)],
  gemini: ['.gemini/settings.json', mcpServers],
  opencode: ['.config/opencode/opencode.json', (good, dead) => ({ mcp: { good: local(good), dead: local(dead) } })],
  qwen: ['.qwen/settings.json', mcpServers],
  copilot: ['.copilot/mcp-config.json', mcpServers],
  cline: ['.cline/data/settings/cline_mcp_settings.json', mcpServers],
};

test.for(clients)('%s tells a server that connects from one that exits at once', async (id) => {
  const box = machine(id);
  const [file, config] = configs[id];
  const dead = witness(box, 'dead');
  box.write(file, config(witness(box).server(), dead.hook()));
  await trustProject(box, id);

  expect(await connected(box, id)).toEqual(['good']);
  expect(dead.starts()).not.toEqual([]);
});
