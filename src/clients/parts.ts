import type { Allow, Client, Deny, Hooks, Rules, Switch } from './client.ts';
import type { Dialect } from './dialect.ts';
import { expansions } from './expansion.ts';
import type { PathContext } from './paths.ts';
import { plainName } from './tool-rules.ts';

/** Remote servers carry `type: "http"` or `type: "sse"`. */
export const typedRemote: Pick<Dialect, 'http' | 'sse'> = { http: { type: 'http' }, sse: { type: 'sse' } };

/** Remote servers carry only a `url`; the client finds the transport out. */
export const untypedRemote: Pick<Dialect, 'http' | 'sse'> = { http: {}, sse: {} };

/** The shape of `.mcp.json`. Every client that reads that file must want the same entry in it. */
export const mcpJsonDialect: Dialect = {
  expansion: expansions.dollar,
  stdioType: 'stdio',
  login: { clientId: ['oauth', 'clientId'], callbackPort: ['oauth', 'callbackPort'] },
  ...typedRemote,
};

export const claudeEvents: Hooks['events'] = {
  'session-start': 'SessionStart',
  'session-end': 'SessionEnd',
  'prompt-submit': 'UserPromptSubmit',
  'pre-tool': 'PreToolUse',
  'post-tool': 'PostToolUse',
  'pre-compact': 'PreCompact',
  stop: 'Stop',
  'subagent-stop': 'SubagentStop',
};

export const claudeHandler: Hooks['handler'] = ({ command, args, timeout, async, statusMessage }) => ({
  type: 'command',
  command,
  args,
  timeout,
  async,
  statusMessage,
});

/** Writes a tool rule as one string in the list at `keys`. */
export function listedAt(
  keys: string[],
  spell: (server: string, tool: string) => string = (_, tool) => tool,
): Allow['place'] {
  return (server, tool) => ({ path: [...keys, { like: [spell(server, tool)] }], value: spell(server, tool) });
}

/** AGENTS.md in the client's own folder, and at the project's root. */
export function agentsFile(folder: (at: PathContext) => string): Rules {
  return { files: { user: (at) => at.join(folder(at), 'AGENTS.md'), project: (at) => at.root('AGENTS.md') } };
}

/** An off switch that is the server's name in the list at `keys`. */
export function nameListedAt(file: string, keys: string[], name: string, reach?: Switch['reach']): Switch {
  return { file, path: [...keys, { like: [name] }], value: name, reach };
}

/** The rules in `permissions.allow` that are about a server. */
export const allowedByPermissions: Allow['rules'] = (get, server) => {
  const prefix = `mcp__${plainName(server)}__`;
  const rules = [get(['permissions', 'allow'])]
    .flat()
    .filter((rule) => typeof rule === 'string' && `${rule}__`.startsWith(prefix));
  return rules.map((rule) => ['permissions', 'allow', { like: [rule as string] }]);
};

/** Reads `permissions.deny`, where `mcp__SERVER` denies all of a server's tools and `mcp__SERVER__TOOL` one. */
export const deniedByPermissions: Deny['read'] = (get, server) => {
  const prefix = `mcp__${plainName(server)}__`;
  return [get(['permissions', 'deny'])].flat().flatMap((rule) => {
    if (typeof rule !== 'string') return [];
    return `${rule}__` === prefix ? ['*'] : rule.startsWith(prefix) ? [rule.slice(prefix.length)] : [];
  });
};

/** The variable in which Claude Code tells a header helper the URL that the headers will go to. */
export const HELPER_URL_VARIABLE = 'CLAUDE_CODE_MCP_SERVER_URL';

/** Skill folders that have the same names in the home folder and in a project. */
export function sameFolders(...names: string[]): Client['skills'] {
  return { user: (at) => names.map((name) => at.home(name)), project: names };
}
