import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { root } from '../build/bundle.ts';
import { entryIn, smallConfig } from './configs.ts';
import { type Home, hostClis } from './home.ts';
import type { Job } from './measure.ts';
import { binary, mcprig, type Tool } from './tools.ts';

export const demo: string[] = ['npx', '-y', 'demo-server'];
const realServer = ['node', path.join(root, 'node_modules/@modelcontextprotocol/server-memory/dist/index.js')];

export const bareNode: Job = { argv: [process.execPath, '-e', '0'] };
export const runTrue: Job = { argv: [binary, 'run', '--', 'true'] };

/** A file's text before the run; undefined if there is none yet. */
export type Content = (file: string) => string | undefined;

/** One server, by file edits. */
export function install(tool: Tool, clients: string[], content: Content = smallConfig): Job {
  const files = clients.map((client) => tool.files[client] as string);
  return {
    argv: tool.add('demo', clients, demo),
    prepare: (home) => seed(home, files, content),
    check: (home) => assertWritten(home, files, 'demo-server', content),
  };
}

/** `setup --check` exits 0 only if every client has its entry. */
export function check(clients: string[]): Job {
  const [command, ...args] = demo;
  const files = clients.map((client) => mcprig.files[client] as string);
  return {
    argv: [binary, 'setup', '--check', 'mcprig.json'],
    async prepare(home) {
      seed(home, files, smallConfig);
      home.write('mcprig.json', JSON.stringify({ clients, mcpServers: { demo: { command, args } } }));
      await home.run([binary, 'setup', 'mcprig.json', '--yes', '--no-probe', '--no-host-cli']);
    },
    check: (home) => assertWritten(home, files, 'demo-server'),
  };
}

/** `add` of a real server with the probe, and with or without the clients' own CLIs on PATH. */
export function defaultPath(clients: string[], withClis: boolean): Job {
  const files = clients.map((client) => mcprig.files[client] as string);
  return {
    argv: [binary, 'add', 'demo', '--yes', '--verbose', '--client', clients.join(), '--', ...realServer],
    programs: withClis ? hostClis : {},
    prepare: (home) => seed(home, files, smallConfig),
    check(home, output) {
      assertWritten(home, files, 'server-memory');
      assert.match(output, /\d+ tools/);
      assert.equal(output.match(/(?:claude|codex) CLI/g)?.length ?? 0, withClis ? clients.length : 0, output);
    },
  };
}

/** Each server has arguments of its own, since equal launches are probed once. */
export function doctor(count: number): Job {
  const servers = Array.from({ length: count }, (_, number) => [
    `server-${number}`,
    { command: process.execPath, args: [realServer[1], String(number)] },
  ]);
  return {
    argv: [binary, 'doctor', '--probe-mcp'],
    prepare: (home) => home.write('.cursor/mcp.json', JSON.stringify({ mcpServers: Object.fromEntries(servers) })),
    check: (_, output) => assert.equal(output.match(/\d+ tools/g)?.length, count, output),
  };
}

function seed(home: Home, files: string[], content: Content): void {
  for (const file of files) {
    const text = content(file);
    if (text !== undefined) home.write(file, text);
  }
}

function assertWritten(home: Home, files: string[], argument: string, before: Content = smallConfig): void {
  for (const file of files) {
    // Some clients read both, and the tools differ in which they create.
    const text = home.read(
      existsSync(home.at(file)) ? file : file.replace(/\.json(c?)$/, (_, c) => (c ? '.json' : '.jsonc')),
    );
    assert(JSON.stringify(entryIn(file, text, 'demo'))?.includes(argument), `${file} lacks the entry.`);
    assert(!before(file) || text.includes('dark'), `${file} lost the user's setting.`);
  }
}
