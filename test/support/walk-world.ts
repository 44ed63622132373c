// The machine that a random walk acts on, and the bytes in it that are not mcprig's.
import fs from 'node:fs';
import path from 'node:path';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { expect } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { machine } from './in-process.ts';
import { app } from './sandbox.ts';

export const clients = ['claude-code', 'codex', 'gemini', 'cursor', 'vscode', 'goose'];
export const secret = 'sk-live-walrus-pelican';

// A "|" marks where mcprig may write. What stands between two marks must stay whole, and in its order.
const homeFiles = {
  '.claude.json':
    '{|\n  "numStartups": 18446744073709551615,\n  "mcpServers": {|\n    "mine": { "command": "/bin/true",   "args": [] }|\n  }|\n}\n',
  '.claude/settings.json':
    '{|\n\t"permissions": {"allow": [|"Bash(ls)"|]},\n\t"hooks": {|"Stop": [|{"hooks": [|{"type": "command", "command": "/bin/true"}|]}|]|}|\n}',
  '.claude/CLAUDE.md': '# Mine\r\n\r\nNo final line break  |',
  '.codex/config.toml':
    "# Mine\nmodel   = 'small'  # cheap\n|\n[mcp_servers.mine]\ncommand = '/bin/true'\n|\n[tui]   # last\ntheme = \"dark\"\n|",
  '.codex/AGENTS.md': 'Be brief.\n\n\n|',
  '.gemini/settings.json':
    '{|\r\n    // Mine\r\n    "theme" : "caf\\u00e9",\r\n    "mcpServers": {|\r\n        "c": { "command": "/bin/true", "trust": true },|\r\n        "last": {"command": "/bin/true"}|\r\n    }|\r\n}\r\n',
  '.cursor/mcp.json': '{ "mcpServers": {|  |}| }',
  [app('Code/User/mcp.json')]: '// Mine\n{|\n  "inputs": [ /* none */ ],|\n}\n',
  '.config/goose/config.yaml':
    '# Mine\nGOOSE_MODEL:   "small"   # cheap\nextensions:\n|    developer:\n        enabled: true\n        type: builtin\n        available_tools: [shell,   edit]\n|\n# Last\naccount: 12345678901234567890\n|',
};
const projectFiles = {
  '.mcp.json': '{"mcpServers":{|"theirs":{"command":"true"}|}}',
  '.vscode/mcp.json': '{|\n\t/* Ours */\n\t"servers": {|\n\t|}|\n}\n',
  '.codex/config.toml': '# Ours\napproval_policy = "never"|',
  'AGENTS.md': '# Agents\n\n* one\n|',
  'CLAUDE.md': '\n|',
};

const parsers = {
  '.json'(text) {
    const errors = [];
    const value = parseJsonc(text, errors, { allowTrailingComma: true });
    if (errors.length > 0) throw new Error(`invalid JSON at ${errors[0].offset}:\n${text}`);
    return value;
  },
  '.toml': parseToml,
  '.yaml': parseYaml,
};
export const parseConfig = (name, text) => parsers[path.extname(name)]?.(text);

/** Two projects in a home folder. Each file above is there with the given probability. */
export function walkWorld(random, fullness) {
  const box = machine(['.claude', '.codex', '.gemini', '.cursor', app('Code/User'), '.config/goose'], {
    API_KEY: secret,
  });
  const world = {
    box,
    home: box.home,
    /** Folder names by project; a move changes the name. */
    folders: { p: 'p', q: 'q' },
    /** Pieces of text by file, each as { project?, name, pieces }. */
    foreign: [],
    at: (project, name = '') => path.join(world.home, project ? world.folders[project] : '', name),
    files: () => box.files(world.home),

    expectForeignBytes() {
      for (const { project, name, pieces } of world.foreign) {
        const file = world.at(project, name);
        let rest = fs.readFileSync(file, 'utf8');
        for (const piece of pieces) {
          expect(rest, `foreign bytes of ${file}`).toContain(piece);
          rest = rest.slice(rest.indexOf(piece) + piece.length);
        }
      }
    },
  };

  const seed = (project, files) => {
    for (const [name, marked] of Object.entries(files)) {
      if (!random.chance(fullness)) continue;
      box.write(world.at(project, name), marked.replaceAll('|', ''));
      // The entry "c" is there to be merged into, and bare whitespace gives way to a first entry.
      const pieces = marked.split('|').filter((piece) => piece.trim() && !piece.includes('"c"'));
      world.foreign.push({ project, name, pieces });
    }
  };
  seed(undefined, homeFiles);
  for (const project of Object.keys(world.folders)) {
    box.repo(project);
    seed(project, projectFiles);
    box.git(project, 'add', '.');
    const name = '.git/info/exclude';
    box.write(world.at(project, name), '# Mine\n*.swp');
    world.foreign.push({ project, name, pieces: ['# Mine\n*.swp'] });
  }
  return world;
}

/** A small seeded generator (mulberry32), so that a seed gives the same walk everywhere. */
export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
  const pick = (items) => items[Math.floor(next() * items.length)];
  return {
    pick,
    chance: (probability) => next() < probability,
    /** At least one of the items. */
    some(items) {
      const sure = pick(items);
      return items.filter((item) => next() < 0.45 || item === sure);
    },
  };
}
