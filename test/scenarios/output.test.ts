// Output that could not be written is a failure, and text from elsewhere cannot pass for mcprig's own.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { machine } from '../support/machine.ts';
import { binary } from '../support/sandbox.ts';

const file = '.cursor/mcp.json';
const shell = (box, script) => box.start('sh', ['-c', script, binary]).done;

function withServers(count) {
  const box = machine();
  const entries = Array.from({ length: count }, (_, at) => [
    `s${at}`,
    { command: box.notes, args: ['x '.repeat(200)] },
  ]);
  box.write(file, { mcpServers: Object.fromEntries(entries) });
  return box;
}

test
  .runIf(fs.existsSync('/dev/full'))
  .each([
    'export',
    'list',
    'list --json',
    'doctor --json',
    'snippet builtin:memory',
    'add a --dry-run -- notes',
    'completions bash',
    '--help',
  ])('`%s` to a full device exits 1 with a message', async (args) => {
  const { code, stderr } = await shell(withServers(1), `"$0" ${args} > /dev/full`);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/full|space/i)]);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test.each(['export', 'list --json'])('`%s` to a file that is cut short exits 1', async (args) => {
  const { code, stderr } = await shell(withServers(20), `ulimit -f 1; "$0" ${args} > out`);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/\S/)]);
});

test.each(['export', 'list --json'])('`%s` to a closed pipe stays quiet', async (args) => {
  expect((await shell(withServers(300), `{ "$0" ${args}; echo "exit $?" >&2; } | true`)).stderr).toBe('exit 0\n');
});

test.each([
  ['stderr', 'a='],
  ['stdout', 'a='],
  ['stderr', 'token: '],
])('a server that fills its %s with "%s" gets a short, clear failure', async (stream, text) => {
  const box = machine();
  const body = `process.${stream}.write('${text}'.repeat(30000) + '\\n', () => process.exit(7));`;
  box.program(box.notes, process.execPath, body);
  const { output } = await box.expect(1, 'add noisy --yes -- notes');
  expect(output).not.toMatch(/call stack|RangeError/i);
  expect(output).toMatch(/noisy.*(?:exit|standard output)/);
  expect(output.length).toBeLessThan(10_000);
});

test.each([
  ['name', (text) => ({ [text]: { command: '/gone/notes' } })],
  ['command', (text) => ({ a: { command: `/gone/${text}` } })],
])("a line break in a server's %s cannot forge a line", async (_, servers) => {
  const box = machine();
  box.write(file, { mcpServers: { ...servers('x\n✔ forged'), ...servers('y\r✔ forged') } });
  box.write('.gemini/settings.json', { mcpServers: servers('z\n✔ forged') });
  for (const args of ['doctor', 'list', 'migrate status']) {
    expect((await box.run(args)).output, args).not.toMatch(/^\s*✔ forged/m);
  }
});
