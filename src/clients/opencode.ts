import type { Allow, ByScope, Client, Deny } from './client.ts';
import type { Dialect } from './dialect.ts';
import { expansions } from './expansion.ts';
import { agentsFile } from './parts.ts';
import type { PathContext } from './paths.ts';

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

const denyTool: Allow['place'] = (server, tool) => ({
  path: ['tools', `${server}_${tool}`.replaceAll(/[^\w*-]/g, '_')],
  value: false,
});

const opencodeFiles: ByScope = {
  user: (at) => opencodeFile(at, at.xdg('opencode')),
  project: (at) => opencodeFile(at, at.root()),
};

export const opencode: Client = {
  id: 'opencode',
  name: 'opencode',
  evidence: 'run',
  detect: { commands: ['opencode'] },
  files: opencodeFiles,
  deny: { files: opencodeFiles, read: deniedTools, place: denyTool },
  alsoReads: { user: (at) => [at.xdg('opencode/opencode.jsonc')], project: (at) => [at.root('opencode.jsonc')] },
  containers: [['mcp', 'servers'], ['mcp']],
  rejects: ['malformedEntry'],
  dialect: opencodeDialect,
  oldHandshakeOnly: true,
  rules: {
    files: { user: (at) => at.pick(opencodeRules.user(at)), project: (at) => at.pick(opencodeRules.project(at)) },
    firstOf: opencodeRules,
  },
};

const kiloFolder = (at: PathContext): string => at.env('KILO_CONFIG_DIR') ?? at.xdg('kilo');

const kiloFiles: ByScope = {
  user: (at) => at.pick(['kilo.json', 'kilo.jsonc', 'config.json'].map((name) => at.join(kiloFolder(at), name))),
  project: (at) =>
    at.pick(['.kilo/kilo.json', '.kilo/kilo.jsonc', 'kilo.json', 'kilo.jsonc'].map((name) => at.root(name))),
};

export const kilo: Client = {
  id: 'kilo',
  name: 'Kilo Code',
  evidence: 'docs',
  detect: { commands: ['kilo'] },
  files: kiloFiles,
  deny: { files: kiloFiles, read: deniedTools, place: denyTool },
  containers: [['mcp']],
  dialect: opencodeDialect,
  // A `{env:}` reference in a project's file is a configuration error to Kilo.
  projectDialect: { ...opencodeDialect, expansion: { touches: expansions.opencode.touches } },
  rules: agentsFile(kiloFolder),
};
