import { describe, expect, test } from 'vitest';
import { clients } from '../../src/clients/registry.ts';
import { machine } from '../support/in-process.ts';
import { app } from '../support/sandbox.ts';
import { hasTerminal, session } from '../support/terminal.ts';

const KEY = 'sk-live-0123456789abcdef';

function messy() {
  const box = machine(['.claude']);
  box.write('.copilot/mcp-config.json', { mcpServers: {} });
  const notes = (...args) => ({ command: box.notes, args });
  box.write('.claude.json', { mcpServers: { db: notes('--prod'), fine: notes() } });
  box.write('.gemini/settings.json', { mcpServers: { db: notes('--prod'), fine: notes() } });
  const db = { ...notes('--staging'), env: { API_KEY: KEY } };
  box.write('.cursor/mcp.json', { mcpServers: { db, gone: { command: '/gone/server' } } });
  box.write('.codex/config.toml', '[mcp_servers.fine]\ncommand = "notes"\nenabled = false\n');
  return box;
}

describe.runIf(hasTerminal)('list in a terminal', () => {
  test('is a grid of what is missing, off, different and broken; in a pipe it is rows', async () => {
    const box = messy();
    expect((await session(box, 'list')).screen.split('\r\n').slice(0, 4)).toEqual([
      '      claude-code  codex  gemini  cursor  copilot',
      'db    ✔            ·      ✔       ≠       ·',
      'fine  ✔            ○      ✔       ·       ·',
      'gone  ·            ·      ·       ✖       ·',
    ]);
    expect((await box.expect(0, 'list')).stdout).toMatch(/^CLIENT +SERVER +SCOPE +MANAGED +STATE\n/);
  });

  test('fits 80 columns with every client and a long name', async () => {
    const box = machine([]);
    const ids = clients.map(({ id }) => id).filter((id) => !/xcode|visual-studio/.test(id));
    await box.expect(0, `add ${'long-'.repeat(9)}name --client ${ids} --yes --no-probe -- notes`);
    const lines = (await session(box, 'list')).screen.split('\r\n');
    expect(lines.filter(({ length }) => length > 80)).toEqual([]);
    expect(ids.filter((id) => !lines.some((line) => line.endsWith(` ${id}`)))).toEqual([]);
  });
});

test("show gives the variants, their files and the secrets' names", async () => {
  const box = messy();
  const { stdout } = await box.expect(0, 'show db');
  expect(stdout).toMatch(/--prod[\s\S]*~\/.claude.json[\s\S]*--staging[\s\S]*API_KEY: in plain text in Cursor's file/);
  const { json, output } = await box.expect(0, 'show db --json');
  expect(json).toMatchObject({ differences: ['the arguments', 'the variable API_KEY'], missing: ['codex', 'copilot'] });
  expect(stdout + output + (await box.expect(0, 'export --from cursor')).output).not.toContain(KEY);
});

test('doctor gives one verdict for each server, by its worst fault, and the faults first', async () => {
  const box = messy();
  const desktop = box.write(`${app('Claude')}/claude_desktop_config.json`, { mcpServers: {} });
  for (const file of ['.claude.json', desktop])
    box.change(file, ({ mcpServers }) => Object.assign(mcpServers, { bare: { command: 'notes' } }));
  const { stdout } = await box.expect(1, 'doctor --probe-mcp');
  expect(stdout.match(/^\S (?:db|fine|gone|bare)\b/gm).map(([sign]) => sign)).toEqual(['✖', '✖', '!', '–']);
  expect(stdout).toContain('mcprig remove gone');
  expect(stdout).not.toMatch(/Note:|sk-live/);
});

test("a variable's name and a reference to one are not taken for secrets", async () => {
  const box = machine([]);
  box.write(
    '.config/goose/config.yaml',
    `extensions:\n  a: {name: a, type: stdio, cmd: ${box.notes}, args: [], enabled: true, env_keys: [A_TOKEN]}\n`,
  );
  const args = ['https://w.example/mcp', '--header', 'Authorization: Bearer ${AUTH_TOKEN}'];
  box.write('.cursor/mcp.json', { mcpServers: { b: { command: box.notes, args } } });
  const { stdout } = await box.expect(0, 'doctor');
  expect(stdout).toContain('needs the variable A_TOKEN');
  expect(stdout).not.toContain('plain text');
});

test('history has the runs that undo can reverse, and secret list has only names', async () => {
  const box = machine();
  await box.expect(0, `add notes --env API_KEY=${KEY} --yes --no-probe -- notes`);
  await box.expect(0, 'disable notes --yes');
  const commands = async () => (await box.expect(0, 'history --json')).json.runs.map(({ command }) => command);
  expect(await commands()).toEqual(['disable notes', 'add notes']);
  expect((await box.expect(0, 'secret list')).stdout).toMatch(/^notes +API_KEY +value +cursor\n$/m);
  await box.expect(0, 'undo --yes');
  expect(await commands()).toEqual(['add notes']);
});
