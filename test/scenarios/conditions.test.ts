// `when`, alternatives, files, `$add`, `replaces` and custom clients, each through the check, removal and undo.
import { expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';
import { skillText } from '../support/repositories.ts';
import { MACHINE_FILE } from '../support/sandbox.ts';

const OTHER = process.platform === 'darwin' ? 'linux' : 'darwin';
const SETUP = 'setup kit/kit.json --yes';

function withKit(manifest, folders = ['.claude', '.cursor'], env = {}) {
  const box = machine(folders, env);
  box.write('kit/kit.json', { name: 'kit', scope: 'user', ...manifest });
  box.write('kit/pdf/SKILL.md', skillText('pdf'));
  box.write('kit/agent.md', 'An agent.');
  const written = () =>
    Object.fromEntries(Object.entries(box.files()).filter(([file]) => !/^kit|^\.config\/mcprig|^\.local/.test(file)));
  return { ...box, written, notesIn: (file = '.cursor/mcp.json') => box.json(file).mcpServers.notes };
}

test('an answer switches every kind of part on and off', async () => {
  const when = { input: { EXTRAS: 'yes' } };
  const box = withKit({
    inputs: { EXTRAS: { choices: ['yes', 'no'], default: 'no' } },
    mcpServers: { notes: { command: 'notes' }, more: { command: 'notes', when } },
    hooks: [{ event: 'subagent-stop', command: 'notes', statusMessage: 'Saving', when }],
    rules: { text: 'Use notes.', when },
    skills: [{ path: 'pdf', when }],
    files: { 'claude-code': { 'agents/a.md': { path: 'agent.md', when } } },
    settings: { 'claude-code': { model: { $value: 'opus', when } } },
    allowTools: { notes: [{ tools: ['echo'], when }] },
  });
  await box.expect(0, SETUP);
  const plain = box.written();
  expect(Object.keys(plain)).toEqual(['.claude.json', '.cursor/mcp.json']);
  await box.expect(0, `${SETUP} --input EXTRAS=yes`);
  expect(box.json('.claude/settings.json')).toMatchObject({
    hooks: { SubagentStop: [{ hooks: [{ statusMessage: 'Saving' }] }] },
    model: 'opus',
    permissions: { allow: ['mcp__notes__echo'] },
  });
  expect(Object.keys(box.written())).toEqual(
    expect.arrayContaining(['.claude/CLAUDE.md', '.claude/agents/a.md', '.claude/skills/pdf/SKILL.md']),
  );
  expect(Object.keys(box.json('.cursor/mcp.json').mcpServers)).toEqual(['notes', 'more']);
  await box.expect(0, 'setup --check');
  await box.expect(0, 'doctor');
  await box.expect(0, `${SETUP} --input EXTRAS=no`);
  expect(box.written()).toEqual(plain);
});

test('of a server’s alternatives, the first that applies and is found is taken, and only its inputs are needed', async () => {
  const box = withKit({
    inputs: { MODE: { choices: ['local', 'remote'], default: 'local' }, HOST: {} },
    mcpServers: {
      notes: [
        { when: { input: { MODE: 'remote' } }, url: 'https://${input:HOST}/mcp' },
        { when: { platform: [OTHER] }, command: 'notes', args: ['other'] },
        { command: 'faster', args: ['fast'] },
        { when: { client: ['cursor'] }, command: 'notes', args: ['for-cursor'] },
        { command: 'notes', args: ['fallback'], env: { A: 'b' } },
      ],
    },
  });
  await box.expect(0, SETUP);
  expect([box.notesIn().args, box.notesIn().env, box.notesIn('.claude.json').args]).toEqual([
    ['for-cursor'],
    undefined,
    ['fallback'],
  ]);
  await box.expect(0, 'setup --check');
  expect((await box.expect(2, 'edit notes --env B=c --yes')).output).toContain('alternatives');
  await box.expect(0, 'disable notes --yes');
  await box.expect(0, 'enable notes --yes');
  box.program(`${box.bin}/faster`);
  await box.expect(3, 'setup --check');
  await box.expect(0, 'setup --yes');
  expect(box.notesIn().args).toEqual(['fast']);
  expect((await box.expect(1, `${SETUP} --input MODE=remote`)).output).toContain('the input HOST');
  await box.expect(0, `${SETUP} --input MODE=remote --input HOST=notes.invalid --no-probe`);
  expect(box.notesIn()).toEqual({ url: 'https://notes.invalid/mcp' });
  await box.expect(0, `${SETUP} --input MODE=local`);
  await box.expect(0, `${SETUP} --input MODE=remote --input HOST=notes.invalid --no-probe`);
  await box.expect(0, 'setup --check');
});

test('an alternative gets its secret, and the machine’s file keeps its list', async () => {
  const box = machine(['.cursor'], { NOTES_KEY: 'key-0123456789' });
  const notes = [{ command: 'absent' }, { command: 'notes', secrets: ['NOTES_KEY'] }];
  box.write(MACHINE_FILE, { mcpServers: { notes, far: { command: 'absent', when: { platform: [OTHER] } } } });
  const text = box.read(MACHINE_FILE);
  await box.expect(0, 'setup --yes');
  expect((await box.launch(box.json('.cursor/mcp.json').mcpServers.notes)).env.NOTES_KEY).toBe('key-0123456789');
  expect(box.read(MACHINE_FILE)).toBe(text);
  await box.expect(0, 'disable notes --yes');
  expect(box.json(MACHINE_FILE).mcpServers.notes).toEqual(notes.map((each) => ({ ...each, disabled: true })));
  await box.expect(0, 'enable notes --yes');
  await box.expect(0, 'setup --check');
});

test.each([
  [{ mcpServers: { notes: [{ command: 'notes' }, { comand: 'x' }] } }, 'Did you mean "command"'],
  [{ hooks: [{ event: 'stop', command: 'notes', when: { input: { A: 'b' } } }] }, 'not under "inputs"'],
  [{ hooks: [{ event: 'stop', command: 'notes', when: { client: ['curser'] } }] }, 'Did you mean "cursor"'],
  [{ settings: { cursor: { a: { $add: 'x' } } } }, 'needs a list'],
  [{ files: { 'claude-code': { '../.bashrc': 'agent.md' } } }, 'not inside'],
  [{ files: { 'claude-code': { '/etc/x': 'agent.md' } } }, 'not inside'],
  [{ files: { 'claude-code': { 'Settings.json': 'agent.md' } } }, 'manages through another manifest key'],
  [{ files: { cursor: { 'mcp.json': 'agent.md' } } }, 'manages through another manifest key'],
  [{ files: { cursor: { 'a.md': '../.cursor' } } }, 'leads out'],
  [{ skills: [{ path: 'pdf', replaces: ['../projects'] }] }, 'leads out'],
  [{ rules: { text: 'x', replaces: ['settings.json'] } }, 'not a Markdown file'],
  [
    { skills: ['pdf'], customClients: { a: { like: 'cursor', user: '${home}/.config/mcprig/x.json' } } },
    "one of mcprig's own files",
  ],
  [{ skills: ['pdf'], customClients: { a: { like: 'cursor', user: '${home}/../x.json' } } }, 'must be a path'],
])('%j is refused', async (manifest, cause) => {
  const box = withKit(manifest);
  const { code, output } = await box.run(SETUP);
  expect([code === 0, output]).toEqual([false, expect.stringContaining(cause)]);
});

test('$add puts an item beside the user’s, and takes only that out', async () => {
  const box = withKit({ settings: { opencode: { plugin: { $add: ['kit', 'theirs'] } } } }, []);
  const before = box.read(box.write('.config/opencode/opencode.json', { plugin: ['mine', 'theirs'] }));
  await box.expect(0, SETUP);
  expect(box.json('.config/opencode/opencode.json').plugin).toEqual(['mine', 'theirs', 'kit']);
  await box.expect(0, 'setup --check');
  await box.expect(0, 'remove kit --yes');
  expect(box.read('.config/opencode/opencode.json')).toBe(before);
});

test('a setting can name a file in the client’s own folder, and old copies of a skill go from all its folders', async () => {
  const box = withKit(
    {
      files: { codex: { 'a.md': 'agent.md' } },
      settings: { codex: { instructions_file: '${clientDir}/a.md' } },
      skills: [{ path: 'pdf', replaces: ['pdf'] }],
    },
    ['cx'],
  );
  for (const folder of ['.agents', 'cx']) box.write(`${folder}/skills/pdf/SKILL.md`, 'Old.');
  await box.expect(0, SETUP, { env: { CODEX_HOME: box.at('cx') } });
  expect(box.written()).toEqual({
    '.agents/skills/pdf/SKILL.md': skillText('pdf'),
    'cx/a.md': 'An agent.',
    'cx/config.toml': `instructions_file = "${box.at('cx/a.md')}"\n`,
  });
});

test('replaces takes an old skill, file and rules file over, and undo gives them back', async () => {
  const box = withKit(
    {
      skills: [{ path: 'pdf', replaces: ['pdf', 'old-pdf'] }],
      files: { 'claude-code': { 'agents/a.md': { path: 'agent.md', replaces: ['agents/a.md'] } } },
      rules: { text: 'Use it.', replaces: ['rules/kit.md'] },
    },
    ['.claude'],
  );
  for (const file of [
    'skills/pdf/SKILL.md',
    'skills/pdf/stale.md',
    'skills/old-pdf/SKILL.md',
    'rules/kit.md',
    'agents/a.md',
  ])
    box.write(`.claude/${file}`, 'Old.');
  const before = box.written();
  await box.expect(0, SETUP);
  expect(box.written()).toEqual({
    '.claude/CLAUDE.md': expect.any(String),
    '.claude/agents/a.md': 'An agent.',
    '.claude/skills/pdf/SKILL.md': skillText('pdf'),
  });
  await box.expect(0, 'setup --check');
  await box.expect(0, 'undo --yes');
  expect(box.written()).toEqual(before);
  await box.expect(0, SETUP);
  await box.expect(0, 'remove kit --yes');
  expect(box.written()).toEqual({});
});

test('a custom client gets its own set-up and no other, and every command knows it', async () => {
  const customClients = { acme: { like: 'codex', user: '${home}/.acme/config.toml', rules: '${home}/.acme/RULES.md' } };
  const box = withKit({ customClients, mcpServers: { notes: { command: 'notes' } }, rules: { text: 'Use it.' } }, [
    '.acme',
    '.cursor',
  ]);
  await box.expect(0, `${SETUP} --client acme`);
  await box.expect(0, 'add other --yes -- notes');
  await box.expect(0, 'sync other --yes');
  expect(box.read('.acme/config.toml').match(/^\[.*/gm)).toEqual(['[mcp_servers.notes]']);
  expect((await box.expect(0, 'list --client acme --json')).json.servers).toMatchObject([
    { name: 'notes', managed: true },
  ]);
  await box.expect(0, 'setup --check');
  await box.expect(0, 'doctor');
  await box.expect(0, 'remove kit --yes');
  expect(box.files('.acme')).toEqual({});
  await box.expect(2, 'list --client acme');
  await box.expect(0, 'history');
  await box.expect(0, 'undo --yes');
  expect(box.read('.acme/RULES.md')).toContain('Use it.');
});

test('the newer clients get servers and hooks in their own spelling', async () => {
  const box = withKit(
    {
      mcpServers: { notes: { command: 'notes', env: { A: '!date' } } },
      hooks: [{ event: 'pre-tool', command: 'notes', matcher: 'Bash', timeout: 5 }],
    },
    ['.codebuddy', '.grok/bin', '.hermes', '.pi/agent', '.kiro', '.copilot'],
  );
  await box.expect(0, `${SETUP} --client codebuddy,grok,hermes,pi,kiro,vscode,copilot`);
  expect([
    box.notesIn('.codebuddy/.mcp.json').command,
    box.read('.grok/config.toml'),
    box.read('.hermes/config.yaml'),
  ]).toEqual([
    box.notes,
    expect.stringContaining('[mcp_servers.notes]'),
    expect.stringMatching(/^mcp_servers:\n {2}notes:/),
  ]);
  expect(box.notesIn('.pi/agent/mcp.json').env?.A).toBeUndefined();
  expect((await box.launch(box.notesIn('.pi/agent/mcp.json'))).env.A).toBe('!date');
  expect(box.json('.kiro/hooks/mcprig-kit.json')).toEqual({
    version: 'v1',
    hooks: [
      {
        name: 'mcprig-kit-1',
        trigger: 'PreToolUse',
        matcher: expect.stringContaining('execute_bash'),
        action: { type: 'command', command: box.notes },
        timeout: 5,
      },
    ],
  });
  expect(box.json('.copilot/hooks/mcprig.json').hooks.preToolUse).toHaveLength(1);
  await box.expect(0, 'setup --check');
  await box.expect(0, 'doctor');
  await box.expect(0, 'remove kit --yes');
  expect(box.written()).toEqual({});
});

test('a hook that is kept from Cursor is said to run there all the same', async () => {
  const box = withKit({ hooks: [{ event: 'stop', command: 'notes', clients: { cursor: false } }] });
  expect((await box.expect(0, SETUP)).stdout).toMatch(/Cursor: It runs Claude Code's hooks, so it also runs/);
});

test('secret set stores an optional key that had no answer', async () => {
  const box = withKit({
    inputs: { NOTES_KEY: { secret: true, required: false } },
    mcpServers: { notes: { command: 'notes', env: { NOTES_KEY: '${input:NOTES_KEY}' } } },
  });
  await box.expect(0, SETUP);
  await box.expect(0, 'secret set notes NOTES_KEY', { input: 'key-0123456789\n' });
  expect((await box.launch(box.notesIn())).env.NOTES_KEY).toBe('key-0123456789');
  await box.expect(0, 'setup --check');
});
