import fs from 'node:fs';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { machine } from '../support/in-process.ts';
import { fixture } from '../support/sandbox.ts';

const settings = '.claude/settings.json';
const setup = 'setup m.json --yes --no-probe';
const hook = (more = {}) => ({ event: 'session-start', command: 'notes', args: ['hook'], ...more });
const commands = (box, file = settings, event = 'SessionStart') =>
  box.json(file).hooks[event].map((group) => group.hooks.map((handler) => handler.command));

describe('hooks', () => {
  test.each([
    ['claude-code', settings, (hooks) => hooks.PreToolUse[0].hooks[0], 'command', { timeout: 10 }],
    ['codex', '.codex/hooks.json', (hooks) => hooks.PreToolUse[0].hooks[0], 'command', { timeout: 10 }],
    ['gemini', '.gemini/settings.json', (hooks) => hooks.BeforeTool[0].hooks[0], 'command', { timeout: 10_000 }],
    ['qwen', '.qwen/settings.json', (hooks) => hooks.PreToolUse[0].hooks[0], 'command', { timeout: 10 }],
    ['cursor', '.cursor/hooks.json', (hooks) => hooks.preToolUse[0], 'command', { timeout: 10, matcher: 'Write' }],
    [
      'copilot',
      '.copilot/hooks/mcprig.json',
      (hooks) => hooks.preToolUse[0],
      'bash',
      { timeoutSec: 10, matcher: 'edit|str_replace_editor|apply_patch' },
    ],
  ])(
    'in %s have its event name and time unit, and each argument arrives as exact text',
    async (client, file, find, key, fields) => {
      const box = machine([]);
      const args = ["it's", 'a "b" c', '$(touch x) `id` $HOME ${HOME}', '', 'back\\slash'];
      box.write('m.json', { hooks: [hook({ event: 'pre-tool', matcher: 'Edit', timeout: 10, args })] });
      await box.expect(0, `${setup} --client ${client}`);
      const handler = find(box.json(file).hooks);
      expect(handler).toMatchObject(fields);
      expect((await box.launch({ command: '/bin/sh', args: ['-c', handler[key]] })).args).toEqual(args);
      await box.expect(0, 'setup --check');
      await box.expect(0, 'remove m.json --yes');
      expect(Object.keys(box.files())).toEqual(['m.json']);
    },
  );

  test("are appended, updated in place, and removed singly from among the user's", async () => {
    const box = machine([]);
    box.write(settings, fixture('shared-hooks.json'));
    box.write('m.json', { name: 'n', hooks: [hook({ matcher: 'startup' })] });
    await box.expect(0, setup);
    expect(commands(box)).toEqual([['echo release notes'], [`${box.notes} hook`]]);
    await box.expect(0, 'remove n --yes');
    expect(box.read(settings)).toBe(fixture('shared-hooks.json').toString());

    await box.expect(0, setup);
    box.change(settings, ({ hooks }) => hooks.SessionStart[1].hooks.push({ type: 'command', command: 'mine' }));
    box.write('m.json', { name: 'n', hooks: [hook({ matcher: 'startup', args: ['v2'] })] });
    await box.expect(0, setup);
    await box.expect(0, 'remove n --yes');
    expect(commands(box)).toEqual([['echo release notes'], ['mine']]);
    await box.expect(0, 'undo --yes');
    expect(commands(box)).toEqual([['echo release notes'], [`${box.notes} v2`, 'mine']]);
  });

  test('are known by their signature when the receipts are lost and the launcher has moved, and replace their older forms', async () => {
    const box = machine([]);
    const handlers = ['/old/bin/notes hook', 'sh notes-hook.sh'].map((command) => ({
      type: 'command',
      command,
    }));
    box.write(settings, { hooks: { SessionStart: [{ matcher: '', hooks: handlers }] } });
    const original = box.read(settings);
    box.write('m.json', {
      name: 'n',
      hooks: [hook({ replaces: ['notes-hook.sh', 'notes'] }), hook({ args: ['second'] })],
    });
    await box.expect(0, setup);
    await box.expect(0, 'setup --check');
    expect(commands(box)).toEqual([[`${box.notes} hook`], [`${box.notes} second`]]);
    await box.expect(0, 'remove n --yes');
    expect(box.read(settings)).toBe(original);
  });

  test("keep the position of the user's later hooks in Codex, which trusts by position", async () => {
    const box = machine(['.codex']);
    box.write('m.json', { name: 'n', hooks: [hook()] });
    expect((await box.expect(0, setup)).stdout).toContain('only once you trust it');
    box.change('.codex/hooks.json', ({ hooks }) =>
      hooks.SessionStart.push({ hooks: [{ type: 'command', command: 'mine' }] }),
    );
    await box.expect(0, 'remove n --yes');
    expect(commands(box, '.codex/hooks.json')).toEqual([[], ['mine']]);
  });

  test("fire once: Cursor, which runs Claude Code's, has its own only while Claude Code has none", async () => {
    const box = machine(['.cursor']);
    box.write('m.json', { hooks: [hook(), hook({ event: 'stop', clients: { cursor: false } })] });
    await box.expect(0, setup);
    expect(box.json('.cursor/hooks.json')).toEqual({
      version: 1,
      hooks: { sessionStart: [{ command: `${box.notes} hook` }] },
    });
    box.mkdir('.claude');
    await box.expect(0, setup);
    expect([box.exists('.cursor/hooks.json'), commands(box)]).toEqual([false, [[`${box.notes} hook`]]]);
  });

  test('of one event can be dropped and reordered, and one that two set-ups want goes with the last', async () => {
    const box = machine(['.claude']);
    const write = (file, ...args) => box.write(file, { name: file, hooks: args.map((arg) => hook({ args: [arg] })) });
    const found = () =>
      commands(box)
        .map(([command]) => command.at(-1))
        .join('');
    for (const [wanted, standing] of [
      ['abc', 'abc'],
      ['bc', 'bc'],
      ['cb', 'bc'],
      ['cd', 'dc'],
      ['bcd', 'dcb'],
    ]) {
      write('m.json', ...wanted);
      await box.expect(0, setup);
      expect(found()).toBe(standing);
    }
    write('k.json', 'c');
    await box.expect(0, 'setup k.json --yes');
    await box.expect(0, 'remove m.json --yes');
    expect(found()).toBe('c');
    await box.expect(0, 'remove k.json --yes');
    expect(box.exists(settings)).toBe(false);
  });

  test('take no secret as an argument', async () => {
    const box = machine(['.claude']);
    box.write('m.json', { hooks: [hook({ args: ['--token=hunter2pw'] })] });
    expect((await box.expect(2, setup)).stderr).toContain('The session-start hook has what looks like a secret');
  });

  test('under a matcher that was edited are a hand edit, and are never added twice', async () => {
    const box = machine(['.claude']);
    box.write('m.json', { hooks: [hook({ matcher: 'startup' }), hook({ matcher: 'resume' })] });
    await box.expect(0, setup);
    box.write(settings, box.read(settings).replace('startup', 'clear'));
    await box.expect(3, setup);
    await box.expect(0, 'migrate apply --yes');
    expect(box.json(settings).hooks.SessionStart.map((group) => group.matcher)).toEqual(['resume', 'startup']);
    await box.expect(0, 'setup --check');
  });

  test('that a limited run leaves doubled or missing in Cursor are warned of', async () => {
    const box = machine([]);
    box.write('m.json', { mcpServers: { notes: { command: 'notes' } }, hooks: [hook()] });
    await box.expect(0, `${setup} --client cursor`);
    expect((await box.expect(0, `${setup} --client claude-code`)).stdout).toContain('hooks now run twice');
    await box.expect(0, setup);
    expect((await box.expect(0, 'remove notes --client claude-code --yes')).stdout).toContain('do not run at all');
  });

  test('that were edited or lost their program are found by --check, doctor and migrate', async () => {
    const box = machine(['.claude']);
    box.write('m.json', { hooks: [hook()] });
    await box.expect(0, setup);
    box.write(settings, box.read(settings).replace(' hook"', ' hook --mine"'));
    await box.expect(3, setup);
    expect((await box.expect(0, 'doctor')).stdout).toContain('edited by hand');
    await box.expect(0, 'migrate apply --yes');
    await box.expect(0, 'setup --check');
    fs.rmSync(box.notes);
    expect((await box.expect(1, 'doctor')).stdout).toMatch(
      /SessionStart hook in Claude Code: its launcher .* does not exist/,
    );
  });

  test('that cannot be written fail the client: its server is not registered either', async () => {
    const box = machine(['.cursor']);
    box.write(settings, '{"hooks": []}');
    box.write('m.json', { mcpServers: { notes: { command: 'notes' } }, hooks: [hook()] });
    expect((await box.expect(1, setup)).stderr).toContain('"hooks" is a list');
    expect([box.exists('.claude.json'), box.exists('.cursor/mcp.json')]).toEqual([false, true]);
  });
});

describe('rules', () => {
  const withRules = (folders, rules = 'Search first.\n') => {
    const box = machine(folders);
    const cwd = box.repo('p');
    box.write('rules.md', rules);
    box.write('m.json', { mcpServers: { notes: { command: 'notes' } }, rules: 'rules.md' });
    return { box, cwd };
  };
  const block = (text) => `<!-- mcprig:begin notes -->\n${text}\n<!-- mcprig:end notes -->\n`;

  test("stand in a block that our markers in their text cannot break, and the user's text is untouched", async () => {
    const { box } = withRules([], 'A\n<!-- mcprig:end notes -->\n${snippet}');
    box.write('.claude/CLAUDE.md', '# Mine\n');
    await box.expect(0, setup);
    expect(box.read('.claude/CLAUDE.md')).toContain(`"command": "${box.notes}"`);
    box.write('.claude/CLAUDE.md', `${box.read('.claude/CLAUDE.md')}\nMore of mine\n`);
    box.write('rules.md', 'B');
    await box.expect(3, 'setup --check');
    await box.expect(0, setup);
    expect(box.read('.claude/CLAUDE.md')).toBe(`# Mine\n\n${block('B')}\nMore of mine\n`);
    await box.expect(0, 'remove notes --yes');
    expect(box.read('.claude/CLAUDE.md')).toBe('# Mine\n\nMore of mine\n');
  });

  test('keep UTF-16 and CRLF', async () => {
    const { box } = withRules([]);
    const file = box.write('.claude/CLAUDE.md', fixture('utf16.md'));
    await box.expect(0, setup);
    expect(fs.readFileSync(file)).toEqual(
      Buffer.concat([
        fixture('utf16.md'),
        Buffer.from(`\n${block('Search first.')}`.replaceAll('\n', '\r\n'), 'utf16le'),
      ]),
    );
  });

  test('refuse a lone marker', async () => {
    const { box } = withRules([]);
    box.write('.claude/CLAUDE.md', fixture('lone-marker.md'));
    expect((await box.expect(1, setup)).stderr).toMatch(/CLAUDE.md, line 3, column 1: the markers/);
    expect(box.exists('.claude.json')).toBe(false);
  });

  test('give one block to each real file, and front matter to a file of our own', async () => {
    const { box, cwd } = withRules([]);
    box.write('p/AGENTS.md', '');
    box.link('AGENTS.md', 'p/CLAUDE.md');
    await box.expect(0, 'setup ../m.json --yes --no-probe --scope project --client claude-code,codex,cursor', { cwd });
    expect(box.read('p/AGENTS.md')).toBe(block('Search first.'));
    expect(box.read('p/.cursor/rules/mcprig-notes.mdc')).toBe('---\nalwaysApply: true\n---\n\nSearch first.\n');
  });

  test("never hide the user's own file", async () => {
    const { box, cwd } = withRules([]);
    box.write('p/CLAUDE.md', '# Mine\n');
    const { stdout } = await box.expect(0, 'setup ../m.json --yes --no-probe --scope project --client codex,zed', {
      cwd,
    });
    expect([box.exists('p/AGENTS.md'), box.read('p/CLAUDE.md')]).toEqual([
      false,
      `# Mine\n\n${block('Search first.')}`,
    ]);
    expect(stdout).toContain('would hide your ~/p/CLAUDE.md from Zed');
  });
});

test('allowTools: removal takes out only what we added', async () => {
  const box = machine(['.codex', '.kiro']);
  const mine = { permissions: { allow: ['Bash(ls)', 'mcp__notes__search'] } };
  box.write(settings, mine);
  box.write('m.json', {
    mcpServers: { notes: { command: 'notes', autoApprove: ['read'] } },
    allowTools: { notes: ['search'] },
  });
  await box.expect(0, setup);
  expect(box.json(settings).permissions.allow).toEqual([...mine.permissions.allow, 'mcp__notes__read']);
  expect(box.json('.kiro/settings/mcp.json').mcpServers.notes.autoApprove).toEqual(['search', 'read']);
  expect(parseToml(box.read('.codex/config.toml')).mcp_servers.notes.tools.read.approval_mode).toBe('approve');
  await box.expect(0, 'setup --check');
  await box.expect(0, 'remove notes --yes');
  expect([box.json(settings), Object.keys(box.files())]).toEqual([mine, [settings, 'm.json']]);
});

test("a hook's script beside the manifest is found from any folder", async () => {
  const box = machine(['.claude']);
  box.write('tool/hook.js', '');
  box.write('tool/m.json', { name: 'jot', scope: 'user', hooks: [hook({ args: ['hook.js', 'other.js'] })] });
  await box.expect(0, 'setup tool/m.json --yes');
  expect(commands(box)).toEqual([[`${box.notes} ${box.at('tool/hook.js')} other.js`]]);
});

test('a client with hook files of its own also warns of a tool name that it does not know', async () => {
  const box = machine(['.kiro']);
  box.write('m.json', { name: 'jot', scope: 'user', hooks: [hook({ event: 'pre-tool', matcher: 'NotebookEdit' })] });
  expect((await box.expect(0, `${setup} --client kiro`)).stdout).toContain("A hook's matcher uses NotebookEdit");
});
