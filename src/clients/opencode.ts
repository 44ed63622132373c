import type { Allow, ByScope, Client, Deny, Mention } from './client.ts';
import type { Dialect } from './dialect.ts';
import { expansions } from './expansion.ts';
import { opencodeLogs } from './logs.ts';
import { agentsFile, sameFolders } from './parts.ts';
import type { PathContext } from './paths.ts';
import type { ToolRules } from './tool-rules.ts';
import { plainName } from './tool-rules.ts';

const opencodeDialect: Dialect = {
  expansion: expansions.opencode,
  stdioType: 'local',
  explicit: true,
  commandList: true,
  envKey: 'environment',
  cwdKey: 'cwd',
  timeout: { key: 'timeout', unit: 'milliseconds' },
  login: { clientId: ['oauth', 'clientId'] },
  switchKey: 'enabled',
  http: { type: 'remote' },
  sse: { type: 'remote' },
};

const opencodeFile = (at: PathContext, base: string): string =>
  at.pick(['opencode.json', 'opencode.jsonc'].map((name) => at.join(base, name)));
const opencodeRules = {
  user: (at: PathContext): string[] => [at.xdg('opencode/AGENTS.md'), at.home('.claude/CLAUDE.md')],
  project: (at: PathContext): string[] => ['AGENTS.md', 'CLAUDE.md', 'CONTEXT.md'].map((name) => at.root(name)),
};

/** Its `tools` and `permission` settings name a server's tool as `SERVER_TOOL`. */
const deniedTools: Deny['read'] = (get, server) =>
  ['tools', 'permission'].flatMap((key) =>
    Object.entries(get([key]) ?? {}).flatMap(([pattern, setting]) => {
      if (setting !== false && setting !== 'deny') return [];
      if (pattern.startsWith(`${server}_`)) return [pattern.slice(server.length + 1)];
      return pattern.endsWith('*') && `${server}_`.startsWith(pattern.slice(0, -1)) ? ['*'] : [];
    }),
  );

/** The last rule that matches wins, so these are the tools that are switched on after all were switched off. */
const reenabledTools: Deny['read'] = (get, server) =>
  ['tools', 'permission'].flatMap((key) => {
    const rules = Object.entries(get([key]) ?? {});
    const all = rules.findIndex(([pattern]) => pattern === `${server}_*`);
    return rules
      .slice(all === -1 ? rules.length : all + 1)
      .filter(([pattern, setting]) => pattern.startsWith(`${server}_`) && setting !== false && setting !== 'deny')
      .map(([pattern]) => pattern.slice(server.length + 1));
  });

const toolRule =
  (value: boolean): Allow['place'] =>
  (server, tool) => ({ path: ['tools', `${server}_${tool}`.replaceAll(/[^\w*-]/g, '_')], value });

const toolRules = {
  read: deniedTools,
  place: toolRule(false),
  except: { read: reenabledTools, place: toolRule(true) },
};

/** Renames a `SERVER_TOOL` rule, or a wider `*` rule that would no longer match the server's new name. */
const renameRule: Mention['rename'] = (pattern, from, to) => {
  const [old, next] = [from, to].map((name) => `${plainName(name)}_`) as [string, string];
  if (pattern.startsWith(old)) return next + pattern.slice(old.length);
  const stem = pattern.slice(0, -1);
  return pattern.endsWith('*') && old.startsWith(stem) && !next.startsWith(stem) ? `${next}*` : pattern;
};

const ruleMentions = (files: ByScope): Mention[] =>
  [[], ['agent', '*']].flatMap((above) =>
    ['tools', 'permission'].map((key): Mention => ({ files, keys: [...above, key], inKeys: true, rename: renameRule })),
  );

const opencodeFiles: ByScope = {
  user: (at) => opencodeFile(at, at.xdg('opencode')),
  project: (at) => opencodeFile(at, at.root()),
};

const listRules: ToolRules = {
  dropsServer: ['untyped-root', 'boolean-property'],
  nameFor: (server, tool) => plainName(`${server}_${tool}`),
  keeps: 'last',
};

export const opencode: Client = {
  id: 'opencode',
  name: 'opencode',
  evidence: 'run',
  detect: { commands: ['opencode'] },
  files: opencodeFiles,
  deny: { files: opencodeFiles, ...toolRules },
  mentions: ruleMentions(opencodeFiles),
  alsoReads: { user: (at) => [at.xdg('opencode/opencode.jsonc')], project: (at) => [at.root('opencode.jsonc')] },
  containers: [['mcp', 'servers'], ['mcp']],
  rejects: ['malformedEntry'],
  dialect: opencodeDialect,
  tools: { ...listRules, testedWith: '1.19.5' },
  logs: opencodeLogs,
  oldHandshakeOnly: true,
  rules: {
    files: { user: (at) => at.pick(opencodeRules.user(at)), project: (at) => at.pick(opencodeRules.project(at)) },
    firstOf: opencodeRules,
  },
  skills: { user: (at) => [at.home('.agents'), at.xdg('opencode')], project: ['.agents'] },
};

const kiloFolder = (at: PathContext): string => at.env('KILO_CONFIG_DIR') ?? at.xdg('kilo');

const kiloFiles: ByScope = {
  user: (at) => at.pick(['kilo.json', 'kilo.jsonc', 'config.json'].map((name) => at.join(kiloFolder(at), name))),
  project: (at) =>
    at.pick(['.kilo/kilo.json', '.kilo/kilo.jsonc', 'kilo.json', 'kilo.jsonc'].map((name) => at.root(name))),
};

// Kilo ignores an entry's `cwd`.
const kiloDialect: Dialect = { ...opencodeDialect, cwdKey: undefined };

export const kilo: Client = {
  id: 'kilo',
  name: 'Kilo Code',
  evidence: 'run',
  detect: { commands: ['kilo'] },
  files: kiloFiles,
  deny: { files: kiloFiles, ...toolRules },
  mentions: ruleMentions(kiloFiles),
  containers: [['mcp']],
  dialect: kiloDialect,
  tools: { ...listRules, testedWith: '7.7.7' },
  // A `{env:}` reference in a project's file is a configuration error to Kilo.
  projectDialect: { ...kiloDialect, expansion: { touches: expansions.opencode.touches } },
  rules: agentsFile(kiloFolder),
  skills: sameFolders('.agents', '.claude', '.kilo'),
};
