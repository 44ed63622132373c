// Stand-ins that misbehave. The real CLIs are in test/real-clients.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { machine } from '../support/machine.ts';

const existing = { numStartups: 4, mcpServers: { wiki: { command: 'wiki-mcp' } } };

function withClaude(misdeed = '') {
  const box = machine([]);
  box.write('.claude.json', existing, 0o640);
  box.program(
    `${box.bin}/claude`,
    process.execPath,
    `const fs = require('fs'), file = process.env.HOME + '/.claude.json', name = process.argv[6];
     fs.appendFileSync(process.env.HOME + '/../calls', process.argv.slice(2).join(' ') + '\\n');
     if (fs.existsSync(file + '.lock')) process.exit(1);
     const config = JSON.parse(fs.readFileSync(file));
     config.mcpServers[name] = JSON.parse(fs.readFileSync(0));
     ${misdeed}
     fs.writeFileSync(file, JSON.stringify({ ...config, firstStart: 1 }, null, 2));
     fs.chmodSync(file, 0o600);`,
  );
  const calls = () => (box.exists('../calls') ? box.read('../calls').trim().split('\n') : []);
  return { box, calls };
}

const add = 'add notes --yes --no-probe --json -- notes';
const route = ({ json }) => json.clients[0].changes[0].route;

test.each([
  ['works', '', 'claude CLI'],
  ['fails', 'process.exit(1);', 'file edit'],
  ['does nothing and reports success', 'process.exit(0);', 'file edit'],
  ['hangs', 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100000);', 'file edit'],
  ['wrecks the file', 'fs.writeFileSync(file, "{"); process.exit(0);', 'file edit'],
  ['writes a wrong entry', 'config.mcpServers[name].command = "x";', 'claude CLI, then file edit'],
  ["loses the user's server", 'delete config.mcpServers.wiki;', 'claude CLI, then file edit'],
])(
  'when the CLI %s, the entry is right, every value and the mode survive, and the route is told',
  async (_, misdeed, expected) => {
    const { box, calls } = withClaude(misdeed);
    expect(route(await box.expect(0, add))).toBe(expected);
    expect(calls()).toEqual(['mcp add-json -s user notes -']);
    expect(box.json('.claude.json')).toMatchObject({
      numStartups: 4,
      mcpServers: { ...existing.mcpServers, notes: { command: box.notes } },
    });
    expect(box.mode('.claude.json')).toBe(0o640);
    await box.expect(0, 'undo --yes');
    expect(box.json('.claude.json').mcpServers).toEqual(existing.mcpServers);
  },
);

test('a second run, an update and a removal call no CLI', async () => {
  const { box, calls } = withClaude();
  for (const args of [add, add, `${add} v2`, 'remove notes --yes']) await box.expect(0, args);
  expect(calls()).toHaveLength(1);
});

test.each([
  ['CRLF', (text) => text.replaceAll('\n', '\r\n'), ''],
  ['tabs', (text) => text.replaceAll('  ', '\t'), ''],
  ['a 64-bit integer', (text) => text.replace('4', '18446744073709551615'), ''],
  ['--no-host-cli', (text) => text, ' --no-host-cli'],
])('with %s the file is edited instead', async (_, restyle, flag) => {
  const { box, calls } = withClaude();
  fs.writeFileSync(box.at('.claude.json'), restyle(box.read('.claude.json')));
  expect([route(await box.expect(0, add.replace(' --json', ` --json${flag}`))), calls()]).toEqual(['file edit', []]);
});
