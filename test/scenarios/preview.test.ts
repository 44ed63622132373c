// The preview shows all that will run, and no secret reaches the output or the receipts.
import { describe, expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';
import { listener } from '../support/listener.ts';

const receipts = '.local/state/mcprig/receipts.json';

describe('the preview', () => {
  const script = 'touch proof-of-run';
  const launch = { command: 'sh', args: ['-c', script] };
  const env = { DOCS_TOKEN: script };

  test.each([
    ["a server's argument", { mcpServers: { docs: { ...launch, env } } }],
    ["another server's argument", { mcpServers: { docs: { command: 'notes', env }, other: launch } }],
    ["a hook's argument", { mcpServers: { docs: { command: 'notes', env } }, hooks: [{ event: 'stop', ...launch }] }],
  ])("shows %s that the manifest repeats as a secret's value", async (_, manifest) => {
    const box = machine();
    box.write('p/mcprig.json', manifest);
    expect((await box.expect(0, 'setup --dry-run', { cwd: box.repo('p') })).stdout).toContain(script);
  });

  test("shows a program whose path the manifest repeats as a secret's value", async () => {
    const box = machine();
    const command = box.program('p/tools/their-program');
    box.write('p/mcprig.json', { mcpServers: { docs: { command, env: { DOCS_TOKEN: command } } } });
    expect((await box.expect(0, 'setup --dry-run', { cwd: box.repo('p') })).stdout).toContain('tools/their-program');
  });

  test('shows the name and plain text of a variable that is built from a secret, also when only that changes', async () => {
    const box = machine(['.cursor'], { API_KEY: 'sk-live-12345' });
    const manifest = (text) => ({
      mcpServers: { notes: { command: 'notes', env: { OPTIONS: `${text} \${API_KEY}` } } },
    });
    for (const text of ['--load=first.js', '--load=second.js']) {
      box.write('m.json', manifest(text));
      const { output } = await box.expect(0, 'setup m.json --dry-run');
      for (const shown of ['OPTIONS', text, 'API_KEY']) expect(output).toContain(shown);
      expect(output).not.toContain('sk-live-12345');
      await box.expect(2, 'setup m.json --no-probe');
      await box.expect(0, 'setup m.json --yes --no-probe');
    }
  });

  test.each([
    ['file', 'dotfiles/servers.json', '.cursor/mcp.json', 'dotfiles/servers.json'],
    ['folder', 'dotfiles', '.cursor', 'dotfiles/mcp.json'],
  ])('shows the real path behind a linked %s', async (_, target, link, real) => {
    const box = machine([]);
    box.write(real, '{}');
    box.link(box.at(target), link);
    expect((await box.expect(0, 'add notes --dry-run -- notes')).stdout).toContain(real);
  });

  test("says that a repository's manifest at user scope reaches beyond the project", async () => {
    const box = machine();
    box.write('p/mcprig.json', { scope: 'user', mcpServers: { notes: { command: 'notes' } } });
    const inProject = { cwd: box.repo('p') };
    expect((await box.expect(0, 'setup --dry-run', inProject)).output).toMatch(/(?:beyond|outside) (?:the|this|its)/i);
    await box.expect(0, 'setup --yes --no-probe', inProject);
    expect(box.json('.cursor/mcp.json').mcpServers).toHaveProperty('notes');
  });

  const json = (key, text) => `{"mcpServers": {"db": {"command": "db", "${key}": {"CONN": ${text}}}}}\n`;
  const toml = (text) => `[mcp_servers.db]\ncommand = "db"\n[mcp_servers.db.env]\nCONN = ${text}\n`;
  const yaml = (text) => `extensions:\n  db:\n    type: stdio\n    cmd: db\n    envs:\n      CONN: ${text}\n`;

  test.each([
    ['an escaped slash', '.cursor/mcp.json', json('env', '"walrus\\/pelican"')],
    ['a Unicode escape', '.cursor/mcp.json', json('env', '"walrus\\u0026pelican"')],
    ['an escape in a header', '.cursor/mcp.json', json('headers', '"walrus\\u0026pelican"')],
    ['a TOML escape', '.codex/config.toml', toml('"walrus\\u0026pelican"')],
    ['a TOML string of several lines', '.codex/config.toml', toml('"""walrus\\\n  pelican"""')],
    ['a folded YAML value', '.config/goose/config.yaml', yaml('>-\n        walrus\n        pelican')],
    ['a doubled YAML quote', '.config/goose/config.yaml', yaml("'walrus''pelican'")],
  ])("hides a neighbour's value that has %s", async (_, file, text) => {
    const box = machine([]);
    box.write(file, text);
    for (const args of ['add notes --dry-run -- notes', 'remove db --dry-run --json']) {
      expect((await box.expect(0, args)).output).not.toMatch(/walrus|pelican/);
    }
  });
});

describe('a secret stays out of the output, the receipts and the export', () => {
  async function expectHidden(box, secret, commands) {
    for (const args of commands) expect((await box.run(args)).output, args).not.toContain(secret);
    expect(box.read(receipts)).not.toContain(secret);
  }
  const commands = [
    'setup m.json --dry-run',
    'setup m.json --yes --no-probe --json',
    'export',
    'doctor',
    'list --json',
  ];

  test('when it is a password beside a reference in one variable', async () => {
    const box = machine(['.cursor'], { DB: 'orders' });
    const env = { DATABASE_URL: 'postgres://u:walrus-pelican@h/${DB}' };
    box.write('m.json', { mcpServers: { notes: { command: 'notes', env } } });
    await expectHidden(box, 'walrus-pelican', commands);
    expect(box.read('.cursor/mcp.json')).not.toContain('walrus-pelican');
    await box.expect(0, 'setup --check --all');
    const started = await box.launch(box.json('.cursor/mcp.json').mcpServers.notes);
    expect(started.env.DATABASE_URL).toBe('postgres://u:walrus-pelican@h/orders');
  });

  test.each([
    ['query', ({ url }) => `${url}/ready?token=walrus-pelican`],
    ['password', ({ address }) => `http://me:walrus-pelican@${address}/ready`],
  ])("when it is in the %s of a check's address", async (_, http) => {
    const box = machine();
    box.write('m.json', {
      mcpServers: { notes: { command: 'notes' } },
      checks: [{ name: 'Store', http: http(await listener(500)), required: false, fix: 'Start it.' }],
    });
    await expectHidden(box, 'walrus-pelican', commands);
  });

  test.each([
    ['two spaces', 'walrus  pelican'],
    ['a tab', 'walrus\tpelican'],
    ['a line break', 'walrus-first\npelican-second'],
  ])("when it has %s and comes back in a server's error", async (_, API_KEY) => {
    const box = machine(['.cursor'], { API_KEY });
    const refusing = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
      const error = { code: -32000, message: 'cannot open the database with ' + process.env.API_KEY };
      console.log(JSON.stringify({ jsonrpc: '2.0', id: JSON.parse(line).id, error }));
    });`;
    box.program(`${box.bin}/refusing`, process.execPath, refusing);
    for (const server of ['--env MODE=crash -- notes', '-- refusing']) {
      const { output } = await box.expect(1, `add notes --yes --verbose --secret API_KEY ${server}`);
      expect(output).toContain('cannot open the database');
      expect(output).not.toMatch(/walrus|pelican/);
    }
  });
});

test('adjacent changed lines are shown as removals, then additions', async () => {
  const box = machine();
  await box.expect(0, 'add notes -e A=1 -e B=1 --yes --no-probe -- notes');
  const { stdout } = await box.expect(0, 'add notes -e A=2 -e B=2 --dry-run -- notes');
  expect(stdout.match(/^[-+](?= +")/gm)).toEqual([...'--++--++']);
});

test("a summary still shows a client's own hook file, a hook that is replaced, and hand edits that are overwritten", async () => {
  const box = machine(['.claude', '.codex', '.gemini', '.cursor', '.kiro']);
  box.write('.claude/settings.json', {
    hooks: { Stop: [{ hooks: [{ type: 'command', command: 'my-backup --all' }] }] },
  });
  const hooks = [
    { event: 'stop', command: 'notes', replaces: ['my-backup'], clients: { kiro: { args: ['only-kiro'] } } },
  ];
  const manifest = (text, args) => ({
    name: 't',
    scope: 'user',
    mcpServers: { a: { command: 'notes', args } },
    hooks,
    rules: { text },
  });
  box.write('m.json', manifest('Be brief.', []));
  const { stdout } = await box.expect(0, 'setup m.json --yes --no-probe');
  expect(stdout).toMatch(/^\+ add a: /m);
  expect(stdout).toMatch(/^-.*my-backup --all/m);
  expect(stdout).toContain('only-kiro');
  box.write('.claude/CLAUDE.md', box.read('.claude/CLAUDE.md').replace('Be brief.', 'Be brief.\nMy own line.'));
  box.write('m.json', manifest('Be exact.', ['x']));
  expect((await box.expect(0, 'setup m.json --yes --no-probe --force')).stdout).toMatch(
    /^~ update a: .*^-My own line/ms,
  );
});
