import fs from 'node:fs';
import path from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect } from 'vitest';
import which from 'which';
import { installerTools } from '../distribute/release.ts';
import { machine } from '../support/machine.ts';
import { firstRelease } from './build.ts';

const clients = ['claude-code', 'codex', 'continue', 'cursor', 'gemini'];

/** By scope: the folder that its set-ups are made in. */
export const folders = { user: '.', local: 'solo', project: 'team' };

const ownFiles = {
  '.claude.json': '{\n  "numStartups": 41,\n  "mcpServers": {\n    "mine": { "command": "/bin/true" }\n  }\n}\n',
  '.claude/settings.json': '{\n  "permissions": { "allow": ["Bash(ls)"] }\n}\n',
  '.claude/CLAUDE.md': '# Mine\n',
  '.codex/config.toml': '# My settings\nmodel = "small" # the cheap one\n',
  '.config/goose/config.yaml': '# Mine\nGOOSE_MODEL: small\nextensions:\n  developer:\n    type: builtin # keep\n',
  '.continue/config.yaml': 'name: Mine\nversion: 1.0.0\n',
  // The set-up adopts `wiki`, and the saved plan repairs the launcher of `bare`.
  '.cursor/mcp.json': `{
\t"mcpServers": {
\t\t// my own
\t\t"wiki": { "command": "notes", "args": ["old"], "env": { "MINE": "1" } },
\t\t"bare": { "command": "notes", "args": ["bare"] }
\t}
}
`,
  '.gemini/settings.json': '{\r\n  "theme": "dark"\r\n}\r\n',
  'team/AGENTS.md': '# Ours\n',
  'team/.mcp.json': '{\n  "mcpServers": {\n    "ours": { "command": "true" }\n  }\n}\n',
};

/** A machine on which the first release has set up everything that it can. `install` then swaps in another. */
export async function releasedMachine() {
  const box = machine([]);
  const installed = box.at('.local/bin/mcprig');
  box.env.PATH += `:${path.dirname(installed)}:${box.at('toolchain')}`;
  const install = (file) => {
    box.mkdir(path.dirname(installed));
    fs.copyFileSync(file, `${installed}.new`);
    fs.renameSync(`${installed}.new`, installed);
  };
  const run = (args, options?) => box.start(installed, args.split(' '), options).done;
  const expectExit = async (code, args, options?) => {
    const result = await run(args, options);
    expect(result.code, `mcprig ${args}\n${result.output}`).toBe(code);
    return result;
  };
  /** Every file but mcprig's own. */
  const userFiles = () =>
    Object.fromEntries(Object.entries(box.files()).filter(([name]) => !/^\.(?:local|config\/mcprig)\//.test(name)));

  writeInputs(box);
  const original = userFiles();
  install(firstRelease);
  await installPack(box, expectExit);
  for (const [scope, cwd] of Object.entries(folders)) {
    const flags = `--scope ${scope} --client ${clients.join()}${scope === 'user' ? ',goose' : ''} --yes --no-probe`;
    await expectExit(0, `setup ${scope}.json ${flags}`, { cwd, env: { API_KEY: `sk-live-${scope}` } });
    await expectExit(0, `setup builtin:memory ${flags}`, { cwd });
    await callMemory(box, { command: installed, args: ['memory', 'serve'] }, cwd, 'store', {
      content: `The ${scope} password hint is a walrus.`,
    });
  }
  const plan = box.write(path.join(box.base, 'plan.json'), (await expectExit(3, 'migrate plan --json')).stdout);
  return { ...box, run, expect: expectExit, install, userFiles, original, plan };
}

/** Starts a memory server in a folder, and returns one tool's structured result. */
export async function callMemory(box, { command, args }, cwd, name, input) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command, args, cwd: box.at(cwd), env: box.env }));
  try {
    const result = await client.callTool({ name, arguments: input });
    expect(result.isError, JSON.stringify(result)).toBeFalsy();
    return result.structuredContent;
  } finally {
    await client.close();
  }
}

function writeInputs(box) {
  for (const folder of [folders.local, folders.project]) box.repo(folder);
  for (const [name, text] of Object.entries(ownFiles)) box.write(name, text);
  // Its interpreter is on no system's PATH, so its entry needs a PATH of its own.
  box.link(process.execPath, 'toolchain/own-node');
  box.program('toolchain/tool', '/usr/bin/env own-node');
  const userOnly = {
    wiki: { command: 'notes', args: ['wiki'] },
    tool: { command: 'tool' },
    remote: { url: 'http://127.0.0.1:9/mcp', headers: { Authorization: 'Bearer ${REMOTE_TOKEN}' } },
  };
  for (const [scope, folder] of Object.entries(folders)) {
    const name = `notes-${scope}`;
    box.write(`${folder}/rules.md`, `Search ${name} first.\n`);
    box.write(`${folder}/${scope}.json`, {
      name: scope,
      mcpServers: {
        [name]: { command: 'notes', args: [scope], env: { DSN: 'db://me:${API_KEY}@host' }, secrets: ['API_KEY'] },
        ...(scope === 'user' && userOnly),
      },
      hooks: [{ event: 'session-start', command: 'notes', args: ['hook', scope], timeout: 10 }],
      rules: 'rules.md',
      allowTools: { [name]: ['search'] },
    });
  }
}

/** Packs a server, and runs the pack's installer, which keeps the manifest and sets it up. */
export async function installPack(box, expectExit) {
  for (const tool of [...installerTools, 'sha256sum']) box.link(which.sync(tool), path.join(box.bin, tool));
  box.write('../author/rules.md', 'Ask the packed server.\n');
  box.write('../author/mcprig.json', {
    name: 'packed',
    mcpServers: { packed: { command: 'notes', args: ['packed'], secrets: ['API_KEY'] } },
    rules: 'rules.md',
  });
  await expectExit(0, 'pack mcprig.json --base-url https://notes.example --out upload', { cwd: '../author' });
  const upload = box.at('../author/upload');
  const { code, output } = await box.start('sh', [`${upload}/install.sh`, '--no-modify-path', '--yes'], {
    env: { MCPRIG_BASE_URL: upload, API_KEY: 'sk-live-packed' },
  }).done;
  expect(code, output).toBe(0);
}
