import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { type Entry, entryIn } from './configs.ts';
import { type Home, withHome } from './home.ts';
import { demo } from './jobs.ts';
import type { Tool } from './tools.ts';

/** One tool and one client's file, in a fresh home folder. */
interface Trial {
  tool: Tool;
  home: Home;
  /** The file's absolute path. */
  file: string;
  text(): string;
  /** Resolves to the exit code. */
  add(server?: string, command?: string[]): Promise<number>;
  /** Undefined also if the file no longer parses. */
  entry(server?: string): Entry | undefined;
  /** Adds the server, and tells whether the tool succeeded, the entry is there, and so are these texts. */
  addsKeeping(...texts: string[]): Promise<boolean>;
}

interface Case {
  title: string;
  /** By default Cursor, with the file `plain`. */
  client?: string;
  before?: string;
  passes(trial: Trial): Promise<boolean>;
}

const other = { command: 'other-server', args: ['--keep'] };
const plain = `${JSON.stringify({ theme: 'dark', mcpServers: { other } }, null, 2)}\n`;
const malformed = plain.slice(0, -12);
const PARALLEL_RUNS = 16;

/** The table of the safety cases. The same code judges every tool. */
export async function safetyRows(tools: Tool[]): Promise<string[][]> {
  const rows: string[][] = [];
  for (const each of cases) {
    const row = [each.title];
    for (const tool of tools) row.push(await verdict(tool, each));
    rows.push(row);
  }
  const totals = tools.map((_, at) => `**${rows.filter((row) => row[at + 1] === 'pass').length} of ${rows.length}**`);
  return [['Case', ...tools.map(({ name }) => name)], ...rows, ['**Passed**', ...totals]];
}

async function verdict(tool: Tool, { client = 'cursor', before = plain, passes }: Case): Promise<string> {
  const file = tool.files[client];
  if (!file) return 'n/a';
  return withHome(async (home) => {
    home.write(file, before);
    const trial: Trial = {
      tool,
      home,
      file: home.at(file),
      text: () => home.read(file),
      add: async (server = 'demo', command = demo) => (await home.run(tool.add(server, [client], command))).exitCode,
      entry(server = 'demo') {
        try {
          return entryIn(file, trial.text(), server);
        } catch {
          return undefined;
        }
      },
      addsKeeping: async (...texts) =>
        (await trial.add()) === 0 && trial.entry() !== undefined && texts.every((text) => trial.text().includes(text)),
    };
    return (await passes(trial)) ? 'pass' : 'fail';
  });
}

const cases: Case[] = [
  {
    title: 'A server that does not start is refused',
    async passes({ tool, home, text }) {
      // The stand-in for npx exits at once.
      const { exitCode } = await home.run(tool.add('demo', ['cursor'], demo).filter((word) => word !== '--no-probe'));
      return exitCode !== 0 && text() === plain;
    },
  },
  {
    title: "A header's key stays out of the client's file",
    async passes({ tool, home, text, entry }) {
      const key = 'sk-live-0123456789abcdef';
      const { exitCode } = await home.run(tool.addRemote('cursor', 'https://wiki.example/mcp', `X-Api-Key: ${key}`));
      assert(exitCode === 0 && entry(), `${tool.name} did not add the remote server.`);
      return !text().includes(key);
    },
  },
  {
    title: 'Comments stay in JSONC, also among the servers',
    client: 'opencode',
    before:
      '{\n  // My theme\n  "theme": "dark",\n  "mcp": {\n    // My server\n    "other": { "type": "local", "command": ["other-server"] }\n  }\n}\n',
    passes: (trial) => trial.addsKeeping('// My theme', '// My server', 'other-server'),
  },
  {
    title: 'Comments stay in TOML',
    client: 'codex',
    before: '# My model\nmodel = "large"\n\n[mcp_servers.other]\ncommand = "other-server" # My server\n',
    passes: (trial) => trial.addsKeeping('# My model', '# My server', 'other-server'),
  },
  {
    title: 'Comments stay in YAML',
    client: 'goose',
    before:
      '# My model\nGOOSE_MODEL: large\nextensions:\n  other:\n    cmd: other-server # My server\n    type: stdio\n',
    passes: (trial) => trial.addsKeeping('# My model', '# My server', 'other-server'),
  },
  {
    title: "A re-install keeps the user's own keys and variables in the entry",
    async passes(trial) {
      await trial.add();
      const edited = { ...trial.entry(), env: { MY_MODE: 'my-value' }, myKey: 'my-setting' };
      fs.writeFileSync(trial.file, JSON.stringify({ mcpServers: { demo: edited } }, null, 2));
      await trial.add();
      return ['demo-server', 'my-value', 'my-setting'].every((text) => JSON.stringify(trial.entry())?.includes(text));
    },
  },
  {
    title: 'A malformed file is left alone, with a nonzero exit',
    before: malformed,
    passes: async (trial) => (await trial.add()) !== 0 && trial.text() === malformed,
  },
  {
    title: 'A file with a BOM keeps its settings',
    before: `\ufeff${plain}`,
    passes: (trial) => trial.addsKeeping('dark', 'other-server'),
  },
  {
    title: 'CRLF and tabs stay, on new lines too',
    before: plain.replaceAll('  ', '\t').replaceAll('\n', '\r\n'),
    passes: async (trial) => (await trial.addsKeeping('\r\n\t"theme"')) && !/(?<!\r)\n|^\t* /m.test(trial.text()),
  },
  {
    title: 'A linked file stays a link',
    async passes(trial) {
      fs.renameSync(trial.file, trial.home.at('dotfile.json'));
      fs.symlinkSync(trial.home.at('dotfile.json'), trial.file);
      return (await trial.addsKeeping('other-server')) && fs.lstatSync(trial.file).isSymbolicLink();
    },
  },
  {
    title: 'Mode 0600 stays',
    async passes(trial) {
      fs.chmodSync(trial.file, 0o600);
      return (await trial.addsKeeping()) && (fs.statSync(trial.file).mode & 0o777) === 0o600;
    },
  },
  {
    title: "64-bit integers stay exact, also in another server's entry",
    before:
      '{\n  "userId": 9007199254740993,\n  "mcpServers": {\n    "other": { "command": "other-server", "guild": 1234567890123456789 }\n  }\n}\n',
    passes: (trial) => trial.addsKeeping('9007199254740993', '1234567890123456789'),
  },
  {
    title: 'A second run does not touch the file',
    async passes(trial) {
      if (!(await trial.addsKeeping())) return false;
      fs.utimesSync(trial.file, 1000, 1000);
      return (await trial.addsKeeping()) && fs.statSync(trial.file).mtimeMs === 1_000_000;
    },
  },
  {
    title: `${PARALLEL_RUNS} parallel runs leave ${PARALLEL_RUNS} entries, 3 times out of 3`,
    async passes(trial) {
      for (const round of [1, 2, 3]) {
        const servers = Array.from({ length: PARALLEL_RUNS }, (_, number) => `demo-${round}-${number}`);
        await Promise.all(servers.map((server) => trial.add(server)));
        if (![...servers, 'other'].every((server) => trial.entry(server))) return false;
      }
      return true;
    },
  },
  {
    title: 'An unwritable file gives a nonzero exit',
    async passes(trial) {
      fs.chmodSync(trial.file, 0o444);
      return (await trial.add()) !== 0 && trial.text() === plain;
    },
  },
  {
    title: 'The launcher is written as an absolute path',
    passes: async (trial) => (await trial.addsKeeping()) && path.isAbsolute(String(trial.entry()?.command)),
  },
  {
    title: 'An argument with spaces stays one argument',
    async passes(trial) {
      const command = [...demo, '/srv/My Notes'];
      return (await trial.add('demo', command)) === 0 && isDeepStrictEqual(trial.entry()?.args, command.slice(1));
    },
  },
  {
    title: 'The old file is backed up',
    async passes({ addsKeeping, home }) {
      if (!(await addsKeeping())) return false;
      const names = fs.readdirSync(home.at('.'), { recursive: true, encoding: 'utf8' });
      return names.some((name) => fs.statSync(home.at(name)).isFile() && home.read(name) === plain);
    },
  },
];
