import { stripVTControlCharacters } from 'node:util';
import { codexServers } from './codex.ts';
import { session } from './session.ts';

/** The sorted names of the servers that a real client says it connected to. Options: { cwd, env }. */
export async function connected(box, id, options = {}) {
  return [...new Set(await oracles[id](box, id, options))].sort();
}

// `mcp list` exits 0 even when a server fails, so its output is what counts.
const listed = (pattern) => async (box, id, options) => {
  const { output } = await box.client(id, ['mcp', 'list'], options);
  return [...stripVTControlCharacters(output).matchAll(pattern)].map((match) => match[1]);
};

// For a client with no command that connects: it can offer its model only the tools that a server listed to it.
const offered = (pattern) => async (box, id, options) => {
  const { request } = await session(box, id, options);
  return request.tools.flatMap((tool) => tool.function?.name.match(pattern)?.[1] ?? []);
};

const oracles = {
  'claude-code': listed(/^(\S+): .* - ✔ Connected$/gm),
  async codex(box, _id, options) {
    const servers = await codexServers(box, options);
    return servers.filter(({ tools }) => Object.keys(tools).length > 0).map(({ name }) => name);
  },
  gemini: listed(/^✓ (\S+): .* - Connected$/gm),
  opencode: listed(/✓ (\S+) connected$/gm),
  qwen: listed(/^✓ (\S+): .* - Connected$/gm),
  copilot: offered(/^(\w+)-/),
  cline: offered(/^(\w+?)__/),
};
