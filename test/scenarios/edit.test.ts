import { expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';

const KEY = 'sk-live-0123456789abcdef';
const inCursor = (box) => box.json('.cursor/mcp.json').mcpServers;

test("a hand-made entry's variables change, a secret goes into a private file, and the rest stays", async () => {
  const box = machine();
  box.write('.cursor/mcp.json', { mcpServers: { db: { command: box.notes, env: { OLD: '1', KEPT: '2' }, mine: 3 } } });
  const before = box.files();
  const { output } = await box.expect(0, `edit db --env LOG=debug --env API_KEY=${KEY} --unset OLD --yes`);
  expect(output + box.read('.cursor/mcp.json') + (await box.expect(0, 'history --json')).output).not.toContain(KEY);
  expect([inCursor(box).db.env, inCursor(box).db.mine]).toEqual([{ KEPT: '2', LOG: 'debug' }, 3]);
  expect((await box.launch(inCursor(box).db)).env.API_KEY).toBe(KEY);
  await box.expect(1, 'edit db --env API_KEY=revoked-key --yes');
  await box.expect(0, 'undo --yes');
  expect(box.files()).toEqual(before);
});

test('a new name takes deny rules and switches along', async () => {
  const box = machine([]);
  const entries = { mcpServers: { db: { command: box.notes } } };
  for (const file of ['.claude.json', '.gemini/settings.json']) box.write(file, entries);
  box.write('.claude/settings.json', { permissions: { deny: ['mcp__db__write'] } });
  box.write('.gemini/mcp-server-enablement.json', { db: { enabled: false } });
  await box.expect(0, 'edit db --rename staging --yes --no-probe');
  expect(box.json('.claude/settings.json').permissions.deny).toContain('mcp__staging__write');
  expect(box.json('.gemini/mcp-server-enablement.json')).toEqual({ staging: { enabled: false } });
  expect(Object.keys(box.json('.claude.json').mcpServers)).toEqual(['staging']);
});

test.each([
  [
    '.cursor/mcp.json',
    '{"mcpServers": {\n  "db" /* a */ : {\n    // Why\n    "command": "notes", "n": 1.0\n  },\n  "z": {"command": "z"}\n}}\n',
  ],
  [
    '.codex/config.toml',
    '[mcp_servers.db] # a\n# Why\ncommand = \'notes\'\n\n[mcp_servers.z]\ncommand = "z"\n\n[mcp_servers.db.env]\nA = "1"\n',
  ],
  ['.codex/config.toml', '[mcp_servers]\ndb.command = \'notes\' # Why\ndb.env = { A = "1" }\nz.command = "z"\n'],
  ['.codex/config.toml', 'mcp_servers = { db = { command = \'notes\' }, z = { command = "z" } }\n'],
  [
    '.config/goose/config.yaml',
    "extensions:\n  db: # a\n    # Why\n    name: db\n    type: stdio\n    cmd: 'notes'\n  z:\n    cmd: z\n",
  ],
  [
    '.continue/config.yaml',
    "mcpServers:\n  - name: db # a\n    # Why\n    command: 'notes'\n  - name: z\n    command: z\n",
  ],
])('a renamed entry keeps its place, its spelling and its comments, in %s', async (file, text) => {
  const box = machine([]);
  box.write(file, text);
  await box.expect(0, 'edit db --rename staging --yes --no-probe');
  expect(box.read(file)).toBe(text.replaceAll('db', 'staging'));
  await box.expect(0, 'edit staging --rename prod --env LOG=debug --yes --no-probe');
  expect(box.read(file)).toMatch(/prod[\s\S]*LOG/);
  expect(box.read(file).includes('Why')).toBe(text.includes('Why'));
  for (const _ of [1, 2]) await box.expect(0, 'undo --yes');
  expect(box.read(file)).toBe(text);
});

test("a set-up's server changes in its manifest too, and keeps its secret and the comments there", async () => {
  const box = machine();
  box.write('m.json', '{"mcpServers": {"db": {\n  // Why\n  "command": "notes", "secrets": ["API_KEY"]}}}\n');
  await box.expect(0, 'setup m.json --yes --no-probe', { env: { API_KEY: KEY } });
  const before = box.files();
  await box.expect(0, 'edit db --rename staging --env LOG=debug --yes --no-probe');
  expect(box.read('m.json')).toMatch(/"staging": \{\n {2}\/\/ Why[\s\S]*"LOG": ?"debug"/);
  expect((await box.launch(inCursor(box).staging)).env).toMatchObject({ API_KEY: KEY, LOG: 'debug' });
  await box.expect(0, 'setup m.json --check');
  await box.expect(0, 'undo --yes');
  expect(box.files()).toEqual(before);
});

test('what cannot be done is wrong usage', async () => {
  const box = machine();
  box.write('.cursor/mcp.json', { mcpServers: { notes: { command: 'notes' }, wiki: { url: 'https://w.example' } } });
  for (const [args, message] of [
    ['notes', 'nothing to change'],
    ['notse --env A=1', 'Did you mean "notes"?'],
    ['notes --unset A', 'has no variable A'],
    ['notes --rename wiki', 'has a server "wiki" already'],
    ['notes --env API_KEY=<YOUR_KEY>', 'placeholder'],
    ['wiki --env A=1', 'is a remote server'],
  ])
    expect((await box.expect(2, `edit ${args} --yes`)).stderr).toContain(message);
});
