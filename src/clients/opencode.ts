import type { Client } from './client.ts';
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

export const opencode: Client = {
  id: 'opencode',
  name: 'opencode',
  evidence: 'run',
  detect: { commands: ['opencode'] },
  files: { user: (at) => opencodeFile(at, at.xdg('opencode')), project: (at) => opencodeFile(at, at.root()) },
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

export const kilo: Client = {
  id: 'kilo',
  name: 'Kilo Code',
  evidence: 'docs',
  detect: { commands: ['kilo'] },
  files: {
    user: (at) => at.pick(['kilo.json', 'kilo.jsonc', 'config.json'].map((name) => at.join(kiloFolder(at), name))),
    project: (at) =>
      at.pick(['.kilo/kilo.json', '.kilo/kilo.jsonc', 'kilo.json', 'kilo.jsonc'].map((name) => at.root(name))),
  },
  containers: [['mcp']],
  dialect: opencodeDialect,
  // A `{env:}` reference in a project's file is a configuration error to Kilo.
  projectDialect: { ...opencodeDialect, expansion: { touches: expansions.opencode.touches } },
  rules: agentsFile(kiloFolder),
};
